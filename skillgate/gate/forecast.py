"""How many more runs the questions will take: their own rule is played on imagined runs."""

import statistics
from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillgate.agents.run import Chosen, Run
from skillgate.judge import survey
from skillgate.judge.question import Purpose, Question, Rule
from skillgate.judge.verdict import NO_MATCHES, Matches, next_runs, still_open
from skillgate.measure.evidence import Slot
from skillgate.measure.rates import Need
from skillgate.measure.source import Source
from skillgate.skills.listing import text_length

# How many times more runs the noise of real models takes: the mean of the two profiles of `make noise`.
NOISE_OF_PAIRS = 1.45
NOISE_WITH_THE_OLD_SIDE_UNKNOWN = 1.85
NOISE_OF_A_SURVEY = 1.55
# For a harmless edit of ten positives and ten negatives, with no recording and no probe.
RUNS_OF_AN_EDIT = 57
RUNS_OF_A_DRAFTED_EDIT = 73
_SURVEYED = (Purpose.NEW, Purpose.SURVEY, Purpose.DRIFT, Purpose.REQUIRED)

# What the agent chooses, by listing and query.
_Choices = Mapping[tuple[str, str], Chosen]


class Forecast(NamedTuple):
    need: Need
    # Each slot that is likely still to be filled, with the first question that wants it.
    slots: Mapping[Slot, Question]


def forecast(questions: Sequence[Question], source: Source, matches: Matches = NO_MATCHES) -> Forecast:
    good = _good_choices(still_open(questions, matches))
    if_good = _play(questions, matches, source, good)
    likely = if_good
    so_far = _usual_choices(source.runs)
    if any(chosen != good.get(key, ()) for key, chosen in so_far.items()):
        # A case that has begun to fail is likely to go on so. Either way can be the shorter one.
        likely = _play(questions, matches, source, {**good, **so_far})
    least = (_runs_by_question(if_good) & _runs_by_question(likely)).total()
    expected = round(sum(len(slot.listings) * _noise(question, slot) for slot, question in likely.items()))
    need = Need(least, expected, _mean_size(likely))
    if expected:
        asked = {(listing, slot.prompt) for slot in likely for listing in slot.listings}
        listings = {listing for listing, _ in asked}
        need = need._replace(
            new_queries=len(asked) / expected,
            new_listings=len(listings) / expected,
            of_the_query=sum(map(_prompt_size, likely)) // len(likely),
        )
    return Forecast(need, likely)


def _runs_by_question(slots: Mapping[Slot, Question]) -> Counter[Question]:
    runs: Counter[Question] = Counter()
    for slot, question in slots.items():
        runs[question] += len(slot.listings)
    return runs


def _play(questions: Sequence[Question], matches: Matches, source: Source, choices: _Choices) -> dict[Slot, Question]:
    """The slots that the questions would want if the agent chose so, each with the first question to want it."""
    imagined: dict[Slot, tuple[Run, ...]] = {}
    evidence = source.evidence._replace(runs=ChainMap(imagined, source.runs), stop=None)
    slots = {}
    for question in questions:
        while wanted := next_runs([question], evidence, matches).due:
            source.load(wanted)
            for slot in wanted:
                if slot not in source.runs:
                    imagined[slot] = tuple(Run(choices.get((listing, slot.prompt), ())) for listing in slot.listings)
                    slots[slot] = question
    return slots


def _good_choices(questions: Sequence[Question]) -> _Choices:
    """Those of an agent whose every run is good."""
    names: dict[tuple[str, str], set[str]] = {}
    for trial in (question.trial for question in questions):
        for case in trial.cases:
            if case.should_trigger:
                names.setdefault((trial.sides.old, case.prompt), set()).add(case.old_name)
                names.setdefault((trial.sides.new, case.prompt), set()).add(case.name)
    return {key: tuple(sorted(found)) for key, found in names.items()}


def _usual_choices(runs: Mapping[Slot, tuple[Run, ...]]) -> _Choices:
    choices: dict[tuple[str, str], list[Chosen]] = {}
    for slot, found in runs.items():
        for listing, run in zip(slot.listings, found, strict=True):
            choices.setdefault((listing, slot.prompt), []).append(run.chosen)
    return {key: statistics.mode(found) for key, found in choices.items()}


def _noise(question: Question, slot: Slot) -> float:
    is_probe = question.name not in slot.watched
    is_pair = len(slot.listings) > 1
    if is_probe or is_pair:
        return 1
    if question.purpose not in _SURVEYED:
        is_known = question.rule is Rule.BOTH_SIDES or question.trial.earlier
        return NOISE_OF_PAIRS if is_known else NOISE_WITH_THE_OLD_SIDE_UNKNOWN
    if survey.adapts(question.schedule):
        return NOISE_OF_A_SURVEY
    return 1


def _mean_size(slots: Mapping[Slot, Question]) -> int:
    """Of a run's listing and prompt, in characters."""
    lengths: dict[str, int] = {}
    total = 0
    for slot, question in slots.items():
        listing = slot.listings[-1]
        if listing not in lengths:
            lengths[listing] = text_length(question.trial.listings[listing])
        total += lengths[listing] + _prompt_size(slot)
    return total // max(len(slots), 1)


def _prompt_size(slot: Slot) -> int:
    return len(slot.prompt) + sum(len(turn.content) for turn in slot.context.history.turns)
