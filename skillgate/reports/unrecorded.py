"""Why a skill that was not refused should be recorded even so."""

from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.scope import Scope
from skillgate.judge.result import Key
from skillgate.runners import MATCHER


def why_to_record(outcome: Outcome, checked: Checked) -> str:
    """Empty if a later replay has all that it needs."""
    scope = outcome.scope
    request = checked.request
    if outcome.is_on_drafted_cases or scope.is_invalid or scope.runner == MATCHER:
        return ""
    if request.stages and outcome.folder not in checked.left_out:
        # The commit carries its recording, or the next try will. Only added cases are left to the user.
        if scope.change.changes_listing or scope.completes:
            return ""
        return _of_added_cases(scope)
    if request.save and not request.stages:
        return ""
    is_replayable = not any(answer.gap for answer in outcome.answers) and not scope.undrafted
    if outcome.live_runs or scope.undrafted:
        if request.reuses and not is_replayable:
            return "CI cannot replay this until it is recorded, which reuses these runs:"
        return ""
    if scope.change.misplaced and len(checked.misplaced) == 1:
        return "Its recording still has the old name. Move it:"
    return _of_added_cases(scope)


def _of_added_cases(scope: Scope) -> str:
    if lacking := _cases_not_recorded(scope):
        return f"The recording lacks {lacking} of the cases. Add them:"
    return ""


def _cases_not_recorded(scope: Scope) -> int:
    if not scope.is_rechecked and not scope.change.cases_changed:
        return 0
    current = scope.history().current(scope.change.after.listed)
    if not current:
        return 0
    return sum(Key(prompt) not in current.cases for prompt in scope.change.labels)
