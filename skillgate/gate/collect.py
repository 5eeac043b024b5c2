"""The one loop that spends runs."""

from collections.abc import Sequence

from skillgate.agents.run import Entries
from skillgate.gate.forecast import Forecast, forecast
from skillgate.judge.rule import next_runs
from skillgate.judge.task import Task
from skillgate.measure.evidence import Evidence
from skillgate.measure.source import Source


def collect(tasks: Sequence[Task], source: Source) -> Evidence:
    listings = _listings(tasks)
    while wanted := next_runs(tasks, source.evidence):
        if not source.reuse(wanted, listings):
            need, slots = forecast(tasks, source)
            # A task that follows another can be due now, and yet not be in the forecast.
            skills = {slot: slots[slot].name if slot in slots else "" for slot in wanted}
            source.spend(skills, listings, need)
    source.confirm()
    if source.lacks_the_need:
        source.state_the_need(forecast(tasks, source).need)
    return source.evidence


def foresee(tasks: Sequence[Task], source: Source) -> Forecast:
    """What `collect` would have to spend, once the cache has given what it holds."""
    listings = _listings(tasks)
    while (wanted := next_runs(tasks, source.evidence)) and source.reuse(wanted, listings):
        pass
    return forecast(tasks, source)


def _listings(tasks: Sequence[Task]) -> dict[str, Entries]:
    return {name: entries for task in tasks for name, entries in task.listings.items()}
