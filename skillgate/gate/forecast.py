"""How many more runs the tasks will take: their own rule is played on imagined runs."""

import statistics
from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillgate.agents.run import Chosen, Run
from skillgate.judge import survey
from skillgate.judge.rule import next_runs
from skillgate.judge.task import Purpose, Task
from skillgate.measure.evidence import Slot
from skillgate.measure.rates import Need
from skillgate.measure.source import Source
from skillgate.skills.listing import text_length

# How many times more runs the noise of real models takes, in the simulation of `make noise`.
NOISE_OF_PAIRS = 1.27
NOISE_OF_A_SURVEY = 1.4
# For a harmless edit of ten positives and ten negatives, with no recording and no probe.
RUNS_OF_AN_EDIT = 65
_SURVEYED = (Purpose.NEW, Purpose.SURVEY, Purpose.DRIFT)

# What the agent chooses, by listing and query.
_Answers = Mapping[tuple[str, str], Chosen]


class Forecast(NamedTuple):
    need: Need
    # Each slot that is likely still to be filled, with the first task that wants it.
    slots: Mapping[Slot, Task]


def forecast(tasks: Sequence[Task], source: Source) -> Forecast:
    good = _good_answers(tasks)
    if_good = _play(tasks, source, good)
    likely = if_good
    so_far = _usual_answers(source.runs)
    if any(chosen != good.get(key, ()) for key, chosen in so_far.items()):
        # A case that has begun to fail is likely to go on so. Either way can be the shorter one.
        likely = _play(tasks, source, {**good, **so_far})
    least = (_runs_by_task(if_good) & _runs_by_task(likely)).total()
    expected = round(sum(len(slot.listings) * _noise(task, slot) for slot, task in likely.items()))
    return Forecast(Need(least, expected, _mean_size(likely)), likely)


def _runs_by_task(slots: Mapping[Slot, Task]) -> Counter[Task]:
    runs: Counter[Task] = Counter()
    for slot, task in slots.items():
        runs[task] += len(slot.listings)
    return runs


def _play(tasks: Sequence[Task], source: Source, answers: _Answers) -> dict[Slot, Task]:
    """The slots that the tasks would want if the agent gave these answers, each with the first task to want it."""
    imagined: dict[Slot, tuple[Run, ...]] = {}
    evidence = source.evidence._replace(runs=ChainMap(imagined, source.runs), stop=None)
    slots = {}
    for task in tasks:
        while wanted := next_runs([task], evidence):
            source.load(wanted)
            for slot in wanted:
                if slot not in source.runs:
                    imagined[slot] = tuple(Run(answers.get((listing, slot.prompt), ())) for listing in slot.listings)
                    slots[slot] = task
    return slots


def _good_answers(tasks: Sequence[Task]) -> _Answers:
    """Those of an agent whose every run is good."""
    names: dict[tuple[str, str], set[str]] = {}
    for comparison in filter(None, (task.comparison for task in tasks)):
        for case in comparison.cases:
            if case.should_trigger:
                names.setdefault((comparison.sides.old, case.prompt), set()).add(case.old_name)
                names.setdefault((comparison.sides.new, case.prompt), set()).add(case.name)
    return {key: tuple(sorted(found)) for key, found in names.items()}


def _usual_answers(runs: Mapping[Slot, tuple[Run, ...]]) -> _Answers:
    answers: dict[tuple[str, str], list[Chosen]] = {}
    for slot, found in runs.items():
        for listing, run in zip(slot.listings, found, strict=True):
            answers.setdefault((listing, slot.prompt), []).append(run.chosen)
    return {key: statistics.mode(found) for key, found in answers.items()}


def _noise(task: Task, slot: Slot) -> float:
    is_probe = task.name not in slot.watched
    is_pair = len(slot.listings) > 1
    if is_probe or is_pair:
        return 1
    if task.purpose not in _SURVEYED:
        return NOISE_OF_PAIRS
    if survey.adapts(task.schedule):
        return NOISE_OF_A_SURVEY
    return 1


def _mean_size(slots: Mapping[Slot, Task]) -> int:
    """Of a run's listing and prompt, in characters."""
    lengths: dict[str, int] = {}
    total = 0
    for slot, task in slots.items():
        listing = slot.listings[-1]
        if listing not in lengths:
            lengths[listing] = text_length(task.listings[listing])
        total += lengths[listing] + len(slot.prompt)
    return total // max(len(slots), 1)
