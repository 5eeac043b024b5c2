"""Why a skill that was not refused should be recorded even so."""

from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.plan import Plan
from skillgate.judge.result import Key
from skillgate.runners import MATCHER


def why_to_record(outcome: Outcome, checked: Checked) -> str:
    """Empty if a later replay has all that it needs."""
    plan = outcome.plan
    if checked.request.save or outcome.is_on_drafted_cases:
        return ""
    if plan.is_invalid or plan.runner == MATCHER:
        return ""
    if outcome.live_runs:
        return _why_to_record_these_runs(plan, checked)
    if plan.change.misplaced and len(checked.misplaced) == 1:
        return "Its recording still has the old name. Move it:"
    if lacking := _cases_not_recorded(plan):
        return f"The recording lacks {lacking} of the cases. Add them:"
    return ""


def _why_to_record_these_runs(plan: Plan, checked: Checked) -> str:
    is_replayable = all(task.replay for task in plan.tasks)
    if plan.change.cases and checked.request.reuses and not is_replayable:
        return "CI cannot replay this until it is recorded, which reuses these runs:"
    return ""


def _cases_not_recorded(plan: Plan) -> int:
    if not plan.is_rechecked and not plan.change.cases_changed:
        return 0
    current = plan.history().current(plan.change.after.listed)
    if not current:
        return 0
    return sum(Key(prompt) not in current.cases for prompt in plan.change.labels)
