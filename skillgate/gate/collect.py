"""The one loop that spends runs, and the forecast of how many it will take."""

import statistics
from collections import ChainMap, Counter
from collections.abc import Callable, Mapping, Sequence, Set
from typing import NamedTuple

from skillgate.agents.run import Chosen, Entries, Run
from skillgate.judge import survey
from skillgate.judge.question import Purpose, Question, Rule
from skillgate.judge.result import FAILING
from skillgate.judge.verdict import NO_MATCHES, Matches, judge, next_runs, still_open
from skillgate.measure.evidence import Evidence, Slot
from skillgate.measure.rates import Need
from skillgate.measure.source import Source
from skillgate.skills.listing import text_length

# A forecast plays every question to its end, which takes too long to do after each run.
_RUNS_BETWEEN_FORECASTS = 8

# Gives the questions that some evidence leads to. The same question is always the same object.
Inquiry = Callable[[Evidence], Sequence[Question]]


# How many times more runs the noise of real models takes: the mean of the two profiles of `make noise`.
NOISE_OF_PAIRS = 1.45
NOISE_WITH_THE_OLD_SIDE_UNKNOWN = 1.85
NOISE_OF_A_SURVEY = 1.55
# For a harmless edit of ten positives and ten negatives, with no recording and no probe.
RUNS_OF_AN_EDIT = 57
RUNS_OF_A_DRAFTED_EDIT = 73


def collect(
    questions: Sequence[Question],
    source: Source,
    matches: Matches = NO_MATCHES,
    if_passing: Set[Question] = frozenset(),
) -> Evidence:
    """Gets the runs that answer the questions. Those `if_passing` are of no use once another has failed."""
    deciding = [question for question in questions if question not in if_passing]
    later = [question for question in questions if question in if_passing]
    _spend(lambda _: deciding, later, source, matches)
    if later and all(answer.verdict not in FAILING for answer in judge(deciding, source.evidence, matches).values()):
        _spend(lambda _: questions, [], source, matches)
    return _finish(lambda _: questions, source, matches)


def pursue(inquiry: Inquiry, source: Source) -> Evidence:
    """As `collect`, where each answer may raise the next question. None waits for those beside it."""
    _spend(inquiry, [], source, NO_MATCHES)
    return _finish(inquiry, source, NO_MATCHES)


def _spend(inquiry: Inquiry, later: Sequence[Question], source: Source, matches: Matches) -> None:
    """Spends until the questions are answered. Idle workers take the runs that are likely to be wanted next."""
    budget = source.harness.budget
    answered: set[Question] = set()
    next_forecast = 0
    while True:
        questions = [question for question in inquiry(source.evidence) if question not in answered]
        runs = next_runs(questions, source.evidence, matches)
        if not runs.due:
            return
        if source.reuse(runs.due, _listings(questions, matches)):
            continue
        if not source.is_controlled:
            source.open(forecast([*questions, *later], source, matches).need)
            continue
        # From here on, no answered question loses its runs to another model.
        answered |= set(questions).difference(runs.unanswered)
        if budget.runs >= next_forecast:
            need = forecast([*runs.unanswered, *later], source, matches).need
            if not next_forecast:
                budget.make_room(source.estimate(need))
            source.expect(need)
            next_forecast = budget.runs + max(_RUNS_BETWEEN_FORECASTS, need.runs // 4)

        ahead = runs.ahead
        if likely := source.likely_evidence:
            # A miss is the longest of runs, and the one that calls for more. Those need not wait for its last word.
            following = [question for question in inquiry(likely) if question not in answered]
            then = next_runs(following, likely, matches)
            ahead = then.due | then.ahead
            questions += following
        ahead |= next_runs(later, source.evidence, matches).due
        source.spend(runs.due, ahead, _listings([*questions, *later], matches))


def _finish(inquiry: Inquiry, source: Source, matches: Matches) -> Evidence:
    source.finish()
    if source.lacks_the_need:
        source.state_the_need(forecast(inquiry(source.evidence), source, matches).need)
    return source.evidence


def _listings(questions: Sequence[Question], matches: Matches) -> dict[str, Entries]:
    return {
        name: entries
        for question in still_open(questions, matches)
        for name, entries in question.trial.listings.items()
    }


class Forecast(NamedTuple):
    need: Need
    # Each slot that is likely still to be filled, with the first question that wants it.
    slots: Mapping[Slot, Question]


def foresee(questions: Sequence[Question], source: Source, matches: Matches = NO_MATCHES) -> Forecast:
    """What `collect` would have to spend, once the cache has given what it holds."""
    listings = _listings(questions, matches)
    while (wanted := next_runs(questions, source.evidence, matches).due) and source.reuse(wanted, listings):
        pass
    return forecast(questions, source, matches)


def forecast(questions: Sequence[Question], source: Source, matches: Matches = NO_MATCHES) -> Forecast:
    """How many more runs the questions will take: their own rule is played on imagined runs."""
    # The choices of an agent whose every run is good.
    owners: dict[tuple[str, str], set[str]] = {}
    for trial in (question.trial for question in still_open(questions, matches)):
        for case in trial.cases:
            if case.should_trigger:
                owners.setdefault((trial.sides.old, case.prompt), set()).add(case.old_name)
                owners.setdefault((trial.sides.new, case.prompt), set()).add(case.name)
    good = {key: tuple(sorted(names)) for key, names in owners.items()}
    likely = if_good = _play(questions, matches, source, good)

    # A case that has begun to fail is likely to go on so. Either way can be the shorter one.
    seen: dict[tuple[str, str], list[Chosen]] = {}
    for slot, runs in source.runs.items():
        for listing, run in zip(slot.listings, runs, strict=True):
            seen.setdefault((listing, slot.prompt), []).append(run.chosen)
    usual = {key: statistics.mode(choices) for key, choices in seen.items()}
    if any(chosen != good.get(key, ()) for key, chosen in usual.items()):
        likely = _play(questions, matches, source, good | usual)
    if not likely:
        return Forecast(Need(), likely)

    runs_if_good = Counter(question for slot, question in if_good.items() for _ in slot.listings)
    likely_runs = Counter(question for slot, question in likely.items() for _ in slot.listings)
    expected = round(sum(len(slot.listings) * _noise(question, slot) for slot, question in likely.items()))
    asked = {(listing, slot.prompt) for slot in likely for listing in slot.listings}
    listings = {slot.listings[-1]: question.trial.listings[slot.listings[-1]] for slot, question in likely.items()}
    lengths = {listing: text_length(entries) for listing, entries in listings.items()}
    of_listings = sum(lengths[slot.listings[-1]] for slot in likely)
    of_histories = sum(len(turn.content) for slot in likely for turn in slot.context.history.turns)
    of_queries = of_histories + sum(len(slot.prompt) for slot in likely)
    need = Need(
        runs=(runs_if_good & likely_runs).total(),
        expected_runs=expected,
        characters=(of_listings + of_queries) // len(likely),
        new_queries=len(asked) / expected,
        new_listings=len({listing for listing, _ in asked}) / expected,
        of_the_query=of_queries // len(likely),
    )
    return Forecast(need, likely)


def _play(
    questions: Sequence[Question], matches: Matches, source: Source, choices: Mapping[tuple[str, str], Chosen]
) -> dict[Slot, Question]:
    """The slots that the questions would want, given the agent's choices by listing and query."""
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


def _noise(question: Question, slot: Slot) -> float:
    """How many runs of a real model stand for this imagined one."""
    is_probe = question.name not in slot.watched
    if is_probe or len(slot.listings) > 1:
        return 1
    if question.purpose is Purpose.NEW or not question.purpose.has_two_sides:
        return NOISE_OF_A_SURVEY if survey.adapts(question.schedule) else 1
    is_known = question.rule is Rule.BOTH_SIDES or question.trial.earlier
    return NOISE_OF_PAIRS if is_known else NOISE_WITH_THE_OLD_SIDE_UNKNOWN
