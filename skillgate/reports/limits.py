"""A call that is over max-runs or max-cost, and the ways through."""

import math
from collections.abc import Iterator, Sequence

from skillgate.errors import PASSED
from skillgate.gate.outcome import Checked, one_a_skill
from skillgate.gate.request import Mode
from skillgate.measure.cost import Estimate
from skillgate.measure.obstacle import Obstacle
from skillgate.reports import commands, costs
from skillgate.reports.obstacles import of_obstacle
from skillgate.reports.result import Note, Result
from skillgate.settings import SPENDING_LIMIT, Settings

# The estimate is for a change that passes. Proving a loss takes about twice that, and more for a single skill.
_HEADROOM, _LEAST_HEADROOM = 2, 120


def raised(estimate: Estimate, settings: Settings) -> dict[str, float]:
    """Values under which the call gets a verdict, for the limits that are lower."""
    runs, cost = estimate.expected
    enough = math.ceil(max(runs * _HEADROOM, runs + _LEAST_HEADROOM) / 10) * 10
    flags: dict[str, float] = {}
    if enough > settings.max_runs:
        flags["max_runs"] = enough
    if settings.max_cost is not None:
        usd = math.ceil((cost.usd or 0) * enough / max(runs, 1)) or 1
        if usd > settings.max_cost:
            flags["max_cost"] = usd
    return flags


def with_the_mend(obstacle: Obstacle, settings: Settings) -> str:
    """For the commands that report in one line."""
    if not obstacle.is_limit or not obstacle.estimate:
        return of_obstacle(obstacle)
    return (
        f"{of_obstacle(obstacle)}. To finish, add: {' '.join(commands.of_values(raised(obstacle.estimate, settings)))}"
    )


def notes(checked: Checked) -> Iterator[Note]:
    settings, request = checked.changes.settings, checked.request
    if settings.max_cost is not None and checked.spent.cost.usd is None:
        yield Note("Warning: max-cost did not apply to the runs for which no price is known. Only max-runs did.")
    if not checked.limited:
        return
    obstacle = checked.limited[0].overall.obstacle
    assert obstacle and obstacle.estimate
    flags = raised(obstacle.estimate, settings)
    lead = _lead(checked)
    if request.in_action:
        inputs = " and ".join(f"{name.replace('_', '-')}: {value}" for name, value in flags.items())
        yield Note(f"{lead}To measure it here, set {inputs} in the step's inputs, or split it with the shard input.")
        yield _record_instead(checked, obstacle.estimate)
        return
    if request.staged and any(outcome.plan.is_held for outcome in checked.limited):
        request = request._replace(all=True)
    yield Note(f"{lead}{_raise_it(checked)}", commands.again(request, flags))
    if request.mode is Mode.LIVE and not request.all:
        yield _record_instead(checked, obstacle.estimate)


def _lead(checked: Checked) -> str:
    skills = len(one_a_skill(checked.limited))
    waiting = f"That is for {skills:,} skills. " if skills > 1 else ""
    return waiting if checked.spent.runs else f"{waiting}Nothing was spent. "


def _raise_it(checked: Checked) -> str:
    request = checked.request
    if request.staged and request.reuses:
        return "Measure it with a higher limit, and the commit will reuse those runs:"
    if not checked.spent.runs:
        return "Raise the limit:"
    if request.reuses:
        return "The next call goes on from here. To finish in one:"
    return "This call reuses no run, so the next starts over. Raise the limit:"


def _record_instead(checked: Checked, estimate: Estimate) -> Note:
    request, commit = checked.request, checked.changes.snapshots.base
    limits = checked.changes.settings._replace(max_runs=SPENDING_LIMIT)
    scope = ["--all"] if request.all else []
    if request.base and commit:
        scope.append(commands.base_of(commit))
    options = [*scope, *commands.of_agent(request.flags), *commands.of_values(raised(estimate, limits))]
    text = "Or record it where an agent answers, and commit the recordings"
    if request.mode is Mode.LIVE:
        auto = "mode: auto" if request.in_action else "--mode auto"
        text += f". They count with {auto}, not in live mode"
    return Note(f"{text}:", " ".join(["skillgate record", *options]))


def of_dry_run(estimate: Estimate, settings: Settings, absences: Sequence[Obstacle], *more: Note) -> Result:
    """It gives no verdict."""
    return Result(PASSED, skills=(), notes=[*_of_estimate(estimate, settings, absences), *more], estimate=estimate)


def _of_estimate(estimate: Estimate, settings: Settings, absences: Sequence[Obstacle]) -> Iterator[Note]:
    """What the figures rest on, and whether the limits allow them."""
    runs, cost = estimate.expected
    if not runs:
        return
    for absence in absences:
        yield Note(f"It could not be measured here: {of_obstacle(absence)}.")
    if cost.usd is None:
        yield Note(f"The cost is in tokens, as {costs.no_price(estimate.model_names)}.")
    else:
        basis = "what earlier runs here used" if estimate.is_from_runs else "the size of the requests"
        yield Note(f"The cost is from {basis}, at the list price of {estimate.model_names}.")
    is_too_costly = settings.max_cost is not None and (cost.usd or 0) > settings.max_cost
    if runs > settings.max_runs or is_too_costly:
        flags = " ".join(commands.of_values(raised(estimate, settings)))
        yield Note(f"That is over the limit. To finish in one call, add: {flags}")
