"""The one loop that spends runs."""

from collections.abc import Callable, Sequence, Set

from skillgate.agents.run import Entries
from skillgate.gate.forecast import Forecast, forecast
from skillgate.judge.question import Question
from skillgate.judge.result import FAILING
from skillgate.judge.verdict import NO_MATCHES, Matches, judge, next_runs, still_open
from skillgate.measure.evidence import Evidence
from skillgate.measure.source import Source

# A forecast plays every question to its end, which takes too long to do after each run.
_RUNS_BETWEEN_FORECASTS = 8

# Gives the questions that some evidence leads to. The same question is always the same object.
Inquiry = Callable[[Evidence], Sequence[Question]]


def collect(
    questions: Sequence[Question],
    source: Source,
    matches: Matches = NO_MATCHES,
    if_passing: Set[Question] = frozenset(),
) -> Evidence:
    """`if_passing` are those of the questions whose answers are of no use once another has failed."""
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


def _finish(inquiry: Inquiry, source: Source, matches: Matches) -> Evidence:
    source.finish()
    if source.lacks_the_need:
        source.state_the_need(forecast(inquiry(source.evidence), source, matches).need)
    return source.evidence


def _spend(inquiry: Inquiry, later: Sequence[Question], source: Source, matches: Matches) -> None:
    """Until the questions are answered. Meanwhile, idle workers take the runs that are likely to be wanted next."""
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


def foresee(questions: Sequence[Question], source: Source, matches: Matches = NO_MATCHES) -> Forecast:
    """What `collect` would have to spend, once the cache has given what it holds."""
    listings = _listings(questions, matches)
    while (wanted := next_runs(questions, source.evidence, matches).due) and source.reuse(wanted, listings):
        pass
    return forecast(questions, source, matches)


def _listings(questions: Sequence[Question], matches: Matches) -> dict[str, Entries]:
    return {
        name: entries
        for question in still_open(questions, matches)
        for name, entries in question.trial.listings.items()
    }
