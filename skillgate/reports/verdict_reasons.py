"""The words after a verdict that say why it was given, such as "recall 100% -> 50%"."""

from skillgate.agents.run import Agent
from skillgate.changes.change import Change
from skillgate.changes.losses import describe
from skillgate.gate.outcome import Outcome
from skillgate.judge.question import Measurement, Purpose, Sides
from skillgate.judge.result import FAILING, Figures, Status, Verdict
from skillgate.judge.verdict import Answer, Ground
from skillgate.reports.obstacles import of_obstacle
from skillgate.reports.plain import count, percent
from skillgate.skills.faults import first_few

_WITHOUT_FIGURES = {
    Ground.ZERO: "no positive case fires",
    Ground.ZERO_ON_BOTH_SIDES: "no positive case fires, before or after the change",
    Ground.NO_CASES: "no eval set, so it is not gated",
    Ground.TAKES_NOTHING: "this command takes no query from a skill",
    Ground.UNREADABLE_CASES: "its eval set cannot be read",
    Ground.UNREADABLE_PROBES: "a sibling's eval set cannot be read",
    Ground.MISSING_SIBLINGS: "it has siblings in a submodule that is not here",
    Ground.UNDRAFTED: "the model's draft of its cases is unusable",
    Ground.NO_FILES: "it cannot be judged without its workspaces, and this runner has no files",
    Ground.NO_HISTORY: "it cannot be judged without its histories, and this runner takes no earlier turns",
    Ground.TORN_CASES: "no positive case is left to put to a model",
    Ground.DELETED_CASES: "this change leaves it with no eval set, and require-evals is set",
    Ground.NO_DESCRIPTION: "an agent finds no description to choose by",
    Ground.NOT_RECORDED: "not recorded",
    Ground.LINT_ERROR: "a new lint error, so no run was spent",
    Ground.NOT_INVOCABLE: "the model may not invoke it",
    Ground.UNASKED: "the agent sees this change, and no case could be put to it",
    Ground.NOTHING_CHANGED: "nothing that affects triggering changed",
}
HIDING_FIELDS = {Ground.DISABLED: "disable-model-invocation", Ground.OUT_OF_PATHS: "paths"}
_AGAINST = {Purpose.BEST: " against its best description", Purpose.MOVED: " against its figures before the move"}


def in_outcome(answer: Answer, outcome: Outcome) -> str:
    """For one of an outcome's answers. It can name the skill's files and its group, which `reason` cannot."""
    change = outcome.change
    if answer.ground is Ground.UNREADABLE_CASES:
        return f"{change.evals.unreadable[0]} cannot be read, so the eval set is not known"
    if answer.ground is Ground.UNREADABLE_PROBES:
        return (
            f"{first_few(list(answer.unreadable), 3)} cannot be read, so the queries that it could take are not known"
        )
    if answer.ground is Ground.MISSING_SIBLINGS:
        return f"it has siblings in the submodule {answer.unreadable[0]}, which is not here"
    if answer.ground is Ground.UNDRAFTED and outcome.scope.undrafted:
        return f"the model's draft of its cases is unusable: {outcome.scope.undrafted.problem.removesuffix('.')}"
    if answer.ground is Ground.OBSTACLE and not answer.question and not outcome.is_limited:
        return f"it has no case, and none could be drafted; {reason(answer)}"
    if answer.ground is Ground.DROPPED:
        return f"{change.catalog.settings.loader.title} does not list this file: {change.after.dropped}"
    if answer.ground is Ground.UNLOADED:
        return _with_acceptances(_why_unloaded(answer, change), answer)
    if answer.question and len(change.groups) > 1 and answer.verdict in FAILING:
        return f"in {answer.question.group}, {reason(answer)}"
    return reason(answer)


def reason(answer: Answer) -> str:
    if answer.verdict is Verdict.DRIFT:
        return f"{_rates(answer)} since it was recorded: {_cause_of_drift(answer)}"
    if answer.ground in _WITHOUT_FIGURES:
        return _WITHOUT_FIGURES[answer.ground]
    if answer.obstacle:
        return of_obstacle(answer.obstacle)
    if answer.ground is Ground.FELL_TO_ZERO:
        return f"{_rates(answer)}: no positive case fires any more"
    if answer.ground in HIDING_FIELDS:
        words = f"{HIDING_FIELDS[answer.ground]} now hides the skill from {_positive_cases(answer)}"
    else:
        words = _by_figures(answer)
    return _with_acceptances(words, answer)


def _why_unloaded(answer: Answer, change: Change) -> str:
    causes = "; ".join(describe(loss, change.after.name) for loss in change.hiding_losses)
    return f"{causes}, which hides it from {_positive_cases(answer)}"


def _positive_cases(answer: Answer) -> str:
    return count(len(answer.cases), "positive case")


def _with_acceptances(words: str, answer: Answer) -> str:
    if answer.verdict is not Verdict.ACCEPTED:
        return words
    reasons = dict.fromkeys(acceptance.reason for acceptance in answer.accepted)
    return f"{words}: {'; '.join(reasons)}"


def _by_figures(answer: Answer) -> str:
    parts = []
    if answer.question and answer.question.purpose is Purpose.REQUIRED:
        # Its other cases were not run, so there is no recall to give.
        if not answer.unmet:
            parts.append(f"it meets {count(len(answer.cases), 'required case')}")
    elif rates := _rates(answer):
        if answer.question:
            rates += _AGAINST.get(answer.question.purpose, "")
        parts.append(rates)
    if answer.under is not None:
        parts.append(f"under min-recall {percent(answer.under)}")
    if answer.unmet:
        parts.append(f"it fails {count(len(answer.unmet), 'required case')}")
    fallen = [case for case in answer.cases if case.owner and case.status in (Status.LOST, Status.ACCEPTED)]
    if siblings := sorted({case.owner for case in fallen if case.should_trigger}):
        parts.append(f"it takes queries from {', '.join(siblings)}")
    if siblings := sorted({case.owner for case in fallen if not case.should_trigger}):
        parts.append(f"queries that it had go to {', '.join(siblings)}, where they are negatives")
    return ", ".join(parts) or _where_its_queries_went(answer)


def _where_its_queries_went(answer: Answer) -> str:
    """For a skill that is left with no case of its own to give a figure."""
    takers = {name for case in answer.cases if case.status is Status.HANDED_OVER for name in case.taken_by}
    return f"its queries went to {', '.join(sorted(takers))}" if takers else "no case of its own was measured"


def _rates(answer: Answer) -> str:
    """Recall, and the rate of false triggers where there are any or the skill has only negative cases."""
    after = answer.candidate
    if not after:
        return ""
    sides: list[Figures] = list(filter(None, [answer.baseline, after]))
    recall = f"recall {_from_to([side.recall for side in sides])}"
    false_triggers = f"false triggers {_from_to([side.false_trigger_rate for side in sides])}"
    if after.recall is None:
        return false_triggers
    if any(side.false_trigger_rate for side in sides):
        return f"{recall}, {false_triggers}"
    return recall


def _from_to(rates: list[float | None]) -> str:
    return " -> ".join(percent(rate) for rate in rates if rate is not None)


def _cause_of_drift(answer: Answer) -> str:
    assert answer.question and answer.reading and answer.reading.agent
    trial = answer.question.trial
    assert trial.earlier
    if change := agent_change(trial.earlier.agent, answer.reading.agent):
        return f"the agent changed, not the description ({change})"
    if not _has_the_same_siblings(trial.earlier, trial.sides):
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
    if then.settings != now.settings:
        changes.append("other settings for effort or thinking")
    return ", ".join(changes)
