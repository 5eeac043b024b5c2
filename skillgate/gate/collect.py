"""The one loop that spends runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from skillgate.judge.rule import next_runs
from skillgate.judge.task import Task
from skillgate.measure.evidence import Evidence

if TYPE_CHECKING:
    from skillgate.measure.source import Source


def collect(tasks: Sequence[Task], source: "Source") -> Evidence:
    listings = {name: entries for task in tasks for name, entries in task.listings.items()}
    while wanted := next_runs(tasks, source.evidence):
        source.fetch(wanted, listings)
    source.confirm()
    return source.evidence
