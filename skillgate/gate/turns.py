"""The runners of a check take turns at judging its skills, under the same limits."""

from collections.abc import Callable, Sequence

from skillgate.changes.changes import Changes
from skillgate.gate.judging import Judging
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.request import Request
from skillgate.gate.selection import Selected
from skillgate.gate.spending import Spending
from skillgate.lint.findings import Finding

_Selection = Sequence[Selected]


def take_turns(
    by_runner: Sequence[Changes], selections: Sequence[_Selection], request: Request, spending: Spending
) -> Checked:
    """Recordings are saved at the end, if that is asked for. Its findings are only those about single skills."""
    if not request.save:
        return _checked(by_runner, selections, request, spending, Judging.with_takers)
    from skillgate.gate import saving

    checked = _checked(by_runner, selections, request, spending, saving.judge_for_saving)
    if request.dry_run:
        return checked
    return saving.save(checked)


def _checked(
    by_runner: Sequence[Changes],
    selections: Sequence[_Selection],
    request: Request,
    spending: Spending,
    turn: Callable[[Judging, _Selection], list[Outcome]],
) -> Checked:
    outcomes: list[Outcome] = []
    findings: list[Finding] = []
    for changes, selection in zip(by_runner, selections, strict=True):
        with Judging(changes, request, spending.harness(changes.settings)) as judging:
            for outcome in turn(judging, selection):
                outcomes.append(outcome)
                findings += judging.findings(outcome.plan.selected)
    return Checked(
        request=request,
        changes=by_runner[0],
        findings=findings,
        outcomes=outcomes,
        spent=spending.spent,
        estimate=spending.estimate,
        absences=spending.absences,
    )
