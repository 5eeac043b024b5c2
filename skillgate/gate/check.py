"""The gate: changes, plan, collect, judge, record."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import Snapshots
from skillgate.gate.general_findings import GeneralFindings
from skillgate.gate.judging import Judging
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.request import Request
from skillgate.gate.selection import Selected, select
from skillgate.gate.spending import Spending
from skillgate.lint.findings import Finding

if TYPE_CHECKING:
    from skillgate.measure.budget import Budget
    from skillgate.measure.harness import Progress


def check(snapshots: Snapshots, request: Request, progress: "Progress", budget: "Budget | None" = None) -> Checked:
    """Each runner has its own listings, and so its own changes. They take turns, under the same limits.

    `budget` is that of a command which has more to pay for than this check.
    """
    by_runner = [Changes(snapshots._replace(settings=settings)) for settings in snapshots.settings.by_runner()]
    selections = [select(changes, request) for changes in by_runner]
    by_runner[0].read_ahead([item.folder for item in selections[0]])
    general = GeneralFindings(by_runner[0], selections[0], request)
    spending = Spending(snapshots.settings, progress, budget, is_dry=request.dry_run)

    outcomes: list[Outcome] = []
    findings: list[Finding] = []
    for changes, selection in zip(by_runner, selections, strict=True):
        with Judging(changes, request, spending.harness(changes.settings)) as judging:
            for outcome in _outcomes(selection, judging):
                outcomes.append(outcome)
                findings += judging.findings(outcome.plan.selected)

    checked = Checked(
        request=request,
        changes=by_runner[0],
        findings=findings,
        outcomes=outcomes,
        spent=spending.spent,
        estimate=spending.estimate,
        absences=spending.absences,
    )
    if request.save and not request.dry_run:
        from skillgate.gate.saving import save

        checked = save(checked)
    return replace(checked, findings=general.added_to(findings))


def _outcomes(selection: Sequence[Selected], judging: Judging) -> list[Outcome]:
    if not judging.request.save:
        return judging.with_takers(selection)
    from skillgate.gate.saving import judge_for_saving

    return judge_for_saving(selection, judging)
