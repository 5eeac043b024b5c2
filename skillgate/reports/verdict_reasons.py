"""The words after a verdict that say why it was given, such as "recall 100% -> 50%"."""

from skillgate.agents.run import Agent
from skillgate.changes.change import Change
from skillgate.changes.losses import describe
from skillgate.gate.outcome import FAILING, Outcome
from skillgate.judge.result import Figures, Status, Verdict
from skillgate.judge.task import Measurement, Purpose, Sides, Task
from skillgate.judge.verdict import Ground, Judgement
from skillgate.reports.plain import count, percent

_WITHOUT_FIGURES = {
    Ground.ZERO: "no positive case fires",
    Ground.ZERO_ON_BOTH_SIDES: "no positive case fires, before or after the change",
    Ground.NO_CASES: "no eval set, so it is not gated",
    Ground.UNREADABLE_CASES: "its eval set cannot be read",
    Ground.NO_FILES: "it cannot be judged without its workspaces, and this runner has no files",
    Ground.TORN_CASES: "no positive case is left to put to a model",
    Ground.DELETED_CASES: "this change leaves it with no eval set, and require-evals is set",
    Ground.NO_DESCRIPTION: "an agent finds no description to choose by",
    Ground.NOT_RECORDED: "not recorded",
    Ground.LINT_ERROR: "a new lint error, so no run was spent",
    Ground.NOT_INVOCABLE: "the model may not invoke it",
    Ground.NOTHING_CHANGED: "nothing that affects triggering changed",
}
HIDING_FIELDS = {Ground.DISABLED: "disable-model-invocation", Ground.OUT_OF_PATHS: "paths"}
_AGAINST = {Purpose.BEST: " against its best description", Purpose.MOVED: " against its description before the move"}


def in_outcome(judgement: Judgement, outcome: Outcome) -> str:
    """For one of an outcome's judgements. It can name the skill's files and its group, which `reason` cannot."""
    change = outcome.plan.change
    if judgement.ground is Ground.UNREADABLE_CASES:
        return f"{change.evals.unreadable[0]} cannot be read, so the eval set is not known"
    if judgement.ground is Ground.DROPPED:
        return f"{change.catalog.settings.loader.title} does not list this file: {change.after.dropped}"
    if judgement.ground is Ground.UNLOADED:
        return _with_acceptances(_why_unloaded(judgement, change), judgement)

    deciding = outcome.deciding
    if not deciding or judgement is not deciding.judgement:
        return reason(judgement)
    words = reason(judgement, deciding.task)
    if len(change.groups) > 1 and judgement.verdict in FAILING:
        return f"in {deciding.task.group}, {words}"
    return words


def reason(judgement: Judgement, task: Task | None = None) -> str:
    if task and judgement.verdict is Verdict.DRIFT:
        return f"{_rates(judgement)} since it was recorded: {_cause_of_drift(judgement, task)}"
    if judgement.ground in _WITHOUT_FIGURES:
        return _WITHOUT_FIGURES[judgement.ground]
    if judgement.obstacle:
        from skillgate.reports.obstacles import of_obstacle

        return of_obstacle(judgement.obstacle)
    if judgement.ground is Ground.FELL_TO_ZERO:
        return f"{_rates(judgement)}: no positive case fires any more"
    if judgement.ground in HIDING_FIELDS:
        words = f"{HIDING_FIELDS[judgement.ground]} now hides the skill from {_positive_cases(judgement)}"
    else:
        words = _by_figures(judgement, task)
    return _with_acceptances(words, judgement)


def _why_unloaded(judgement: Judgement, change: Change) -> str:
    causes = "; ".join(describe(loss, change.after.name) for loss in change.hiding_losses)
    return f"{causes}, which hides it from {_positive_cases(judgement)}"


def _positive_cases(judgement: Judgement) -> str:
    return count(len(judgement.cases), "positive case")


def _with_acceptances(words: str, judgement: Judgement) -> str:
    if judgement.verdict is not Verdict.ACCEPTED:
        return words
    reasons = dict.fromkeys(acceptance.reason for acceptance in judgement.accepted)
    return f"{words}: {'; '.join(reasons)}"


def _by_figures(judgement: Judgement, task: Task | None) -> str:
    parts = []
    if rates := _rates(judgement):
        if task:
            rates += _AGAINST.get(task.purpose, "")
        parts.append(rates)
    if judgement.under is not None:
        parts.append(f"under min-recall {percent(judgement.under)}")
    if judgement.unmet:
        parts.append(f"it fails {count(len(judgement.unmet), 'required case')}")
    if siblings := _siblings_that_lose(judgement):
        parts.append(f"it takes queries from {', '.join(siblings)}")
    return ", ".join(parts) or "its queries went to its siblings"


def _siblings_that_lose(judgement: Judgement) -> list[str]:
    lost = [case for case in judgement.cases if case.status in (Status.LOST, Status.ACCEPTED)]
    return sorted({case.owner for case in lost if case.owner})


def _rates(judgement: Judgement) -> str:
    """Recall, and the rate of false triggers where there are any or the skill has only negative cases."""
    after = judgement.candidate
    if not after:
        return ""
    sides: list[Figures] = list(filter(None, [judgement.baseline, after]))
    recall = "recall " + " -> ".join(percent(side.recall) for side in sides)
    false_triggers = "false triggers " + " -> ".join(percent(side.false_trigger_rate) for side in sides)
    if after.recall is None:
        return false_triggers
    if any(side.false_trigger_rate for side in sides):
        return f"{recall}, {false_triggers}"
    return recall


def _cause_of_drift(judgement: Judgement, task: Task) -> str:
    assert task.earlier and task.comparison
    assert judgement.reading and judgement.reading.agent
    if change := agent_change(task.earlier.agent, judgement.reading.agent):
        return f"the agent changed, not the description ({change})"
    if not _has_the_same_siblings(task.earlier, task.comparison.sides):
        return "its siblings changed, not its description"
    return "the same model now answers otherwise"


def _has_the_same_siblings(recorded: Measurement, today: Sides) -> bool:
    if recorded.is_of_format_1:
        return recorded.siblings == today.siblings
    return recorded.listing == today.new


def agent_change(then: Agent, now: Agent) -> str:
    """Empty if it is the same agent and model."""
    changes = []
    old_model, new_model = then.models(now)
    if old_model != new_model:
        changes.append(f"model {old_model} -> {new_model}")
    if then.version != now.version:
        changes.append(f"agent version {then.version} -> {now.version}")
    return ", ".join(changes)
