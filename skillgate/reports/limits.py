"""A call that is over max-runs, max-cost or max-time, and the ways through."""

import math
from collections.abc import Iterator, Mapping, Sequence

from skillgate.errors import PASSED
from skillgate.gate.outcome import Checked, one_a_skill
from skillgate.gate.request import Mode
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.evidence import Obstacle, Stop
from skillgate.reports import commands, costs
from skillgate.reports.obstacles import of_obstacle
from skillgate.reports.result import Note, Result
from skillgate.settings import HEADROOM, SPENDING_LIMIT, Settings

# For a single skill, proving a loss takes more than the headroom.
_LEAST_SPARE_RUNS = 120
_AMPLE_SECONDS = 3600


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


def _limits_past(obstacle: Obstacle, settings: Settings) -> dict[str, float]:
    """Those under which a call that met this limit gets its verdict."""
    assert obstacle.estimate
    if obstacle.stop is Stop.MAX_TIME:
        return {"max_time": max(math.ceil(obstacle.limit * HEADROOM), _AMPLE_SECONDS)}
    if obstacle.stop is Stop.MAX_RUNS:
        # A default has grown no further than the first estimate let it.
        settings = settings._replace(max_runs=int(obstacle.limit))
    return _raised_limits(obstacle.estimate, settings)


def _raising_flags(estimate: Estimate, settings: Settings) -> str:
    return commands.flags(_raised_limits(estimate, settings))


def with_the_mend(obstacle: Obstacle, settings: Settings) -> str:
    """The obstacle and, if it is a limit, the flags that raise it. For the commands that report in one line."""
    if not obstacle.is_limit or not obstacle.estimate:
        return of_obstacle(obstacle)
    return f"{of_obstacle(obstacle)}. To finish, add: {commands.flags(_limits_past(obstacle, settings))}"


def notes(checked: Checked) -> Iterator[Note]:
    if checked.changes.settings.max_cost is not None and checked.spent.cost.usd is None:
        yield Note("Warning: max-cost did not apply to the runs for which no price is known. Only max-runs did.")
    if not checked.limited:
        return
    obstacle = checked.limited[0].overall.obstacle
    assert obstacle and obstacle.estimate
    limits = _limits_past(obstacle, checked.changes.settings)
    holds_a_commit = checked.request.in_commit and checked.exit_code != PASSED
    if checked.request.in_action:
        yield from _in_the_action(checked, obstacle.estimate, limits)
    elif holds_a_commit and checked.request.reuses and obstacle.stop is Stop.MAX_TIME:
        yield Note("Finished runs are kept. Run the same git commit command again, and it resumes from here.")
    else:
        yield from _on_the_command_line(checked, obstacle.estimate, limits)


def _in_the_action(checked: Checked, estimate: Estimate, limits: Mapping[str, float]) -> Iterator[Note]:
    inputs = " and ".join(f"{commands.flag_name(name)}: {value}" for name, value in limits.items())
    place = "the settings" if "max_time" in limits else "the step's inputs"
    advice = f"To measure it here, set {inputs} in {place}, or split it with the shard input."
    if checked.request.cache and checked.spent.runs:
        advice += " The pull request's next job goes on from the runs that were finished."
    yield _after_the_state(checked, advice)
    yield _record_instead(checked, estimate)


def _on_the_command_line(checked: Checked, estimate: Estimate, limits: Mapping[str, float]) -> Iterator[Note]:
    request = checked.request
    if request.staged and any(outcome.scope.is_rechecked for outcome in checked.limited):
        # The hook's paths brought these unchanged skills in, and the printed command has no paths.
        request = request._replace(all=True)
    command = commands.again(request, limits)
    yield _after_the_state(checked, _how_to_go_on(checked), command)
    if request.mode is Mode.LIVE and not request.all:
        yield _record_instead(checked, estimate)


def _after_the_state(checked: Checked, advice: str, command: str = "") -> Note:
    """The advice, led by how many skills wait and whether anything was spent."""
    sentences = []
    skills = len(one_a_skill(checked.limited))
    if skills > 1:
        sentences.append(f"That is for {skills:,} skills.")
    if not checked.spent.runs:
        sentences.append("Nothing was spent.")
    if checked.request.is_foreign:
        sentences.append("This branch has commits from elsewhere, so its settings raise no limit.")
    return Note(" ".join([*sentences, advice]), command)


def _how_to_go_on(checked: Checked) -> str:
    request = checked.request
    if request.staged and request.reuses:
        return "Measure it with a higher limit, and the commit will reuse those runs:"
    if not checked.spent.runs:
        return "Raise the limit:"
    if request.reuses:
        return "The next call goes on from here. To finish in one:"
    return "This call reuses no run, so the next starts over. Raise the limit:"


def _record_instead(checked: Checked, estimate: Estimate) -> Note:
    request = checked.request
    base = checked.changes.snapshots.base
    options = []
    if request.all:
        options.append("--all")
    if request.base and base:
        options.append(commands.base_flag(base))
    options.append(commands.agent_flags(request.flags))
    limits_of_record = checked.changes.settings._replace(max_runs=SPENDING_LIMIT)
    options.append(_raising_flags(estimate, limits_of_record))

    text = "Or record it where an agent answers, and commit the recordings"
    if request.mode is Mode.LIVE:
        auto = "mode: auto" if request.in_action else "--mode auto"
        text += f". They count with {auto}, not in live mode"
    return Note(f"{text}:", commands.skillgate("record", *options))


def of_dry_run(estimate: Estimate, settings: Settings, absences: Sequence[Obstacle], *more: Note) -> Result:
    """A result with an estimate and no verdict. `absences` say why an agent could not be started."""
    notes = [*_of_estimate(estimate, settings, absences), *more]
    return Result(exit_code=PASSED, skills=(), notes=notes, estimate=estimate)


def _of_estimate(estimate: Estimate, settings: Settings, absences: Sequence[Obstacle]) -> Iterator[Note]:
    if not estimate.expected.runs:
        return
    for absence in absences:
        yield Note(f"It could not be measured here: {of_obstacle(absence)}.")
    yield _what_the_cost_rests_on(estimate)
    if _is_over_a_limit(estimate.expected, settings):
        yield Note(f"That is over the limit. To finish in one call, add: {_raising_flags(estimate, settings)}")


def _what_the_cost_rests_on(estimate: Estimate) -> Note:
    models = estimate.model_names
    if estimate.expected.cost.usd is None:
        return Note(f"The cost is in tokens, as {costs.no_price(models)}.")
    if estimate.is_from_runs:
        return Note(f"The cost is from what earlier runs here used, at the list price of {models}.")
    return Note(f"The cost is from the size of the requests, at the list price of {models}.")


def _is_over_a_limit(expected: Amount, settings: Settings) -> bool:
    if expected.runs > settings.run_limit(expected.runs):
        return True
    if settings.max_cost is None or expected.cost.usd is None:
        return False
    return expected.cost.usd > settings.max_cost
