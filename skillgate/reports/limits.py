"""What a call would cost, and the ways through for one that is over max-runs, max-cost or max-time."""

import math
from collections.abc import Iterator, Sequence

from skillgate.errors import PASSED
from skillgate.gate.outcome import Checked, one_a_skill
from skillgate.gate.request import Mode
from skillgate.measure.cost import Estimate
from skillgate.measure.evidence import Obstacle, Stop
from skillgate.reports import commands, costs
from skillgate.reports.reasons import of_obstacle
from skillgate.reports.result import Note, Result
from skillgate.settings import HEADROOM, SPENDING_LIMIT, Settings

# For a single skill, proving a loss takes more than the headroom.
_LEAST_SPARE_RUNS = 120
_AMPLE_SECONDS = 3600


def of_dry_run(estimate: Estimate, settings: Settings, absences: Sequence[Obstacle], *more: Note) -> Result:
    """A result with an estimate and no verdict. `absences` say why an agent could not be started."""
    runs, cost = estimate.expected
    texts = []
    if runs:
        texts += [f"It could not be measured here: {of_obstacle(absence)}." for absence in absences]
        if cost.usd is None:
            texts.append(f"The cost is in tokens, as {costs.no_price(estimate.model_names)}.")
        else:
            source = "what earlier runs here used" if estimate.is_from_runs else "the size of the requests"
            texts.append(f"The cost is from {source}, at the list price of {estimate.model_names}.")
        is_too_costly = settings.max_cost is not None and cost.usd is not None and cost.usd > settings.max_cost
        if is_too_costly or runs > settings.run_limit(runs):
            flags = commands.flags(_raised_limits(estimate, settings))
            texts.append(f"That is over the limit. To finish in one call, add: {flags}")
    return Result(exit_code=PASSED, skills=(), notes=[*map(Note, texts), *more], estimate=estimate)


def with_the_mend(obstacle: Obstacle, settings: Settings) -> str:
    """The obstacle and, if it is a limit, the flags that raise it. For the commands that report in one line."""
    if not obstacle.is_limit or not obstacle.estimate:
        return of_obstacle(obstacle)
    return f"{of_obstacle(obstacle)}. To finish, add: {commands.flags(_limits_past(obstacle, settings))}"


def notes(checked: Checked) -> Iterator[Note]:
    """What to do about a limit that stopped a check, once for all of its skills."""
    request, settings, spent = checked.request, checked.changes.settings, checked.spent
    if settings.max_cost is not None and spent.runs and spent.cost.usd is None:
        yield Note("Warning: max-cost did not apply to the runs for which no price is known. Only max-runs did.")
    if not checked.limited:
        return
    obstacle = checked.limited[0].overall.obstacle
    assert obstacle and obstacle.estimate
    holds_a_commit = request.in_commit and checked.exit_code != PASSED
    if holds_a_commit and request.reuses and obstacle.stop is Stop.MAX_TIME:
        yield Note("Finished runs are kept. Run the same git commit command again, and it resumes from here.")
        return

    state = ""
    if (skills := len(one_a_skill(checked.limited))) > 1:
        state += f"That is for {skills:,} skills. "
    if not spent.runs:
        state += "Nothing was spent. "
    if request.is_foreign:
        state += "This branch has commits from elsewhere, so its settings raise no limit. "
    limits = _limits_past(obstacle, settings)

    if request.in_action:
        inputs = " and ".join(f"{commands.flag_name(name)}: {value}" for name, value in limits.items())
        place = "the settings" if "max_time" in limits else "the step's inputs"
        advice = f"To measure it here, set {inputs} in {place}, or split it with the shard input."
        if request.cache and spent.runs:
            advice += " The pull request's next job goes on from the runs that were finished."
        yield Note(state + advice)
        yield _record_instead(checked, obstacle.estimate)
        return

    if request.staged and request.reuses:
        advice = "Measure it with a higher limit, and the commit will reuse those runs:"
    elif not spent.runs:
        advice = "Raise the limit:"
    elif request.reuses:
        advice = "The next call goes on from here. To finish in one:"
    else:
        advice = "This call reuses no run, so the next starts over. Raise the limit:"
    if request.staged and any(outcome.scope.is_rechecked for outcome in checked.limited):
        # The hook's paths brought these unchanged skills in, and the printed command has no paths.
        request = request._replace(all=True)
    yield Note(state + advice, commands.again(request, limits))
    if request.mode is Mode.LIVE and not request.all:
        yield _record_instead(checked, obstacle.estimate)


def _record_instead(checked: Checked, estimate: Estimate) -> Note:
    request = checked.request
    base = checked.changes.snapshots.base
    settings_of_record = checked.changes.settings._replace(max_runs=SPENDING_LIMIT)
    command = commands.skillgate(
        "record",
        "--all" if request.all else "",
        commands.base_flag(base) if request.base and base else "",
        commands.agent_flags(request.flags),
        commands.flags(_raised_limits(estimate, settings_of_record)),
    )
    text = "Or record it where an agent answers, and commit the recordings"
    if request.mode is Mode.LIVE:
        auto = "mode: auto" if request.in_action else "--mode auto"
        text += f". They count with {auto}, not in live mode"
    return Note(f"{text}:", command)


def _limits_past(obstacle: Obstacle, settings: Settings) -> dict[str, float]:
    """The limits under which a call that met this limit gets its verdict."""
    assert obstacle.estimate
    if obstacle.stop is Stop.MAX_TIME:
        return {"max_time": max(math.ceil(obstacle.limit * HEADROOM), _AMPLE_SECONDS)}
    if obstacle.stop is Stop.MAX_RUNS:
        # A default has grown no further than the first estimate let it.
        settings = settings._replace(max_runs=int(obstacle.limit))
    return _raised_limits(obstacle.estimate, settings)


def _raised_limits(estimate: Estimate, settings: Settings) -> dict[str, float]:
    """For each limit that is too low: a value under which the call gets its verdict."""
    runs, cost = estimate.expected
    with_headroom = max(runs * HEADROOM, runs + _LEAST_SPARE_RUNS)
    enough_runs = math.ceil(with_headroom / 10) * 10
    limits: dict[str, float] = {}
    if enough_runs > settings.run_limit(runs):
        limits["max_runs"] = enough_runs
    if settings.max_cost is not None:
        expected_usd = cost.usd or 0
        enough_usd = max(math.ceil(expected_usd * enough_runs / max(runs, 1)), 1)
        if enough_usd > settings.max_cost:
            limits["max_cost"] = enough_usd
    return limits
