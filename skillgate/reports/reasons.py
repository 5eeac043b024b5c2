"""The line that says why a judgement has its verdict."""

from skillgate.changes.change import Change
from skillgate.changes.losses import describe
from skillgate.judge.result import Status, Verdict
from skillgate.judge.task import Purpose, Task
from skillgate.judge.verdict import Ground, Judgement
from skillgate.reports.obstacles import agent_change, of_obstacle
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
_HIDING_FIELDS = {Ground.DISABLED: "disable-model-invocation", Ground.OUT_OF_PATHS: "paths"}
_AGAINST = {Purpose.BEST: " against its best description", Purpose.MOVED: " against its description before the move"}


def reason(judgement: Judgement, task: Task | None = None) -> str:
    if task and judgement.verdict is Verdict.DRIFT:
        return f"{_movement(judgement)} since it was recorded: {_cause_of_drift(judgement, task)}"
    if judgement.ground in _WITHOUT_FIGURES:
        return _WITHOUT_FIGURES[judgement.ground]
    if judgement.obstacle:
        return of_obstacle(judgement.obstacle)
    if judgement.ground is Ground.FELL_TO_ZERO:
        return f"{_movement(judgement)}: no positive case fires any more"
    if judgement.ground in _HIDING_FIELDS:
        found = f"{hiding_field(judgement)} now hides the skill from {count(len(judgement.cases), 'positive case')}"
    else:
        found = _figures(judgement, task)
    return _with_acceptances(found, judgement)


def of_losses(judgement: Judgement, change: Change) -> str:
    causes = "; ".join(describe(loss, change.after.name) for loss in change.hiding_losses)
    return _with_acceptances(f"{causes}, which hides it from {count(len(judgement.cases), 'positive case')}", judgement)


def _with_acceptances(found: str, judgement: Judgement) -> str:
    if judgement.verdict is not Verdict.ACCEPTED:
        return found
    return f"{found}: {'; '.join(dict.fromkeys(given.reason for given in judgement.accepted))}"


def hiding_field(judgement: Judgement) -> str:
    return _HIDING_FIELDS[judgement.ground]


def _figures(judgement: Judgement, task: Task | None) -> str:
    parts = []
    if judgement.candidate:
        parts.append(_movement(judgement) + (_AGAINST.get(task.purpose, "") if task else ""))
    if judgement.under is not None:
        parts.append(f"under min-recall {percent(judgement.under)}")
    if judgement.unmet:
        parts.append(f"it fails {count(len(judgement.unmet), 'required case')}")
    owners = {case.owner for case in judgement.cases if case.status in (Status.LOST, Status.ACCEPTED)}
    if owners := owners - {""}:
        parts.append(f"it takes queries from {', '.join(sorted(owners))}")
    return ", ".join(parts) or "its queries went to its siblings"


def _movement(judgement: Judgement) -> str:
    before, after = judgement.baseline, judgement.candidate
    if not after:
        return ""
    parts = []
    if after.recall is not None:
        old_recall = f"{percent(before.recall)} -> " if before else ""
        parts.append(f"recall {old_recall}{percent(after.recall)}")
    if after.recall is None or after.false_trigger_rate or (before and before.false_trigger_rate):
        old_rate = f"{percent(before.false_trigger_rate)} -> " if before else ""
        parts.append(f"false triggers {old_rate}{percent(after.false_trigger_rate)}")
    return ", ".join(parts)


def _cause_of_drift(judgement: Judgement, task: Task) -> str:
    recorded, reading = task.earlier, judgement.reading
    assert recorded and reading and reading.agent and task.comparison
    if change := agent_change(recorded.agent, reading.agent):
        return f"the agent changed, not the description ({change})"
    sides = task.comparison.sides
    is_same_listing = recorded.siblings == sides.siblings if recorded.is_of_format_1 else recorded.listing == sides.new
    if not is_same_listing:
        return "its siblings changed, not its description"
    return "the same model now answers otherwise"
