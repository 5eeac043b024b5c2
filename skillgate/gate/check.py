"""The gate: changes, plan, collect, judge, record."""

from dataclasses import replace
from typing import TYPE_CHECKING

from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import Snapshots
from skillgate.gate.general_findings import GeneralFindings
from skillgate.gate.outcome import Checked
from skillgate.gate.request import Request
from skillgate.gate.selection import select
from skillgate.gate.spending import Spending
from skillgate.gate.turns import take_turns

if TYPE_CHECKING:
    from skillgate.measure.budget import Budget
    from skillgate.measure.harness import Progress


def check(snapshots: Snapshots, request: Request, progress: "Progress", budget: "Budget | None" = None) -> Checked:
    """`budget` is that of a command which has more to pay for than this check."""
    # Each runner has its own listings, and so its own changes.
    by_runner = [Changes(snapshots._replace(settings=settings)) for settings in snapshots.settings.by_runner()]
    selections = [select(changes, request) for changes in by_runner]
    by_runner[0].read_ahead([item.folder for item in selections[0]])
    general = GeneralFindings(by_runner[0], selections[0], request)
    spending = Spending(snapshots.settings, progress, budget, is_dry=request.dry_run)
    checked = take_turns(by_runner, selections, request, spending)
    return replace(checked, findings=general.added_to(checked.findings))
