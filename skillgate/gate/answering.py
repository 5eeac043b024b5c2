"""Giving a task its answer from the recordings if they are current, and otherwise what it needs to be measured."""

from collections.abc import Sequence
from dataclasses import replace

from skillgate.gate import tally_replay
from skillgate.gate.replay import Replay
from skillgate.gate.staging import Cases, Staging
from skillgate.judge.result import Key
from skillgate.judge.task import Comparison, Purpose, Reading, Task
from skillgate.recordings.history import History


def answered(task: Task, cases: Cases, history: History, staging: Staging, *, has_entered: bool) -> Task:
    """Recorded pairs are tried first, then surveys of format 1, then the tallies of two separate measurements.

    `has_entered` is whether the skill came into this group from another.
    """
    replay = Replay(history, staging)
    is_newcomer = has_entered and task.purpose is Purpose.NEW
    recorded = replay.of_pairs(task, cases)
    if not recorded and history.surveys:
        from skillgate.gate.surveys import SurveyReplay

        recorded = _if_of_this_group(SurveyReplay(history, staging).of_change(task, cases), is_newcomer=is_newcomer)
    if recorded and not recorded.is_outdated:
        return replace(task, replay=recorded)
    if not recorded:
        recorded = _if_of_this_group(tally_replay.cleared(task, cases, history, staging), is_newcomer=is_newcomer)
    task = replace(task, replay=recorded)
    if task.before:
        task = replace(task, earlier=history.measurement(task.before))
    return _continuing(task, cases, staging, replay)


def _if_of_this_group(reading: Reading | None, *, is_newcomer: bool) -> Reading | None:
    """What a skill did in its old group says nothing of what it takes in the new one."""
    if is_newcomer and reading and reading.is_outdated:
        return None
    return reading


def _continuing(task: Task, cases: Cases, staging: Staging, replay: Replay) -> Task:
    """Measurable, with whatever runs are recorded for the same two listings."""
    recorded = replay.matching(task)
    siblings = recorded[0].sides.siblings if recorded else None
    taken = _taken_probes(replay.comparisons)
    task = staging.measurable(task, cases, with_probes=task.purpose.has_probes, siblings=siblings, also=taken)
    comparison = task.comparison
    assert comparison
    if not comparison.cases:
        return replace(task, comparison=None)
    for found in recorded:
        if found.sides.has_listings_of(comparison.sides):
            return replace(task, comparison=comparison._replace(agent=found.agent, runs=found.runs, usage=found.usage))
    return task


def _taken_probes(comparisons: Sequence[Comparison]) -> list[Key]:
    """A theft must not drop out of sight because other queries have come nearer."""
    taken = []
    for comparison in comparisons:
        taken += [charge.key for charge in comparison.charges]
        taken += [key for key, runs in comparison.runs.items() if key.owner and runs.pairs]
    return taken
