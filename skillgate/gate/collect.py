"""The one loop that spends runs."""

from collections.abc import Sequence, Set

from skillgate.agents.run import Entries
from skillgate.gate.forecast import Forecast, forecast
from skillgate.gate.outcome import FAILING
from skillgate.judge.question import Question
from skillgate.judge.rule import NO_MATCHES, Matches, judge, next_runs, still_open
from skillgate.measure.evidence import Evidence
from skillgate.measure.source import Source

# A forecast plays every question to its end, which takes too long to do after each run.
_RUNS_BETWEEN_FORECASTS = 8


def collect(
    questions: Sequence[Question],
    source: Source,
    matches: Matches = NO_MATCHES,
    if_passing: Set[Question] = frozenset(),
) -> Evidence:
    """`if_passing` are those of the questions whose answers are of no use once another has failed."""
    deciding = [question for question in questions if question not in if_passing]
    later = [question for question in questions if question in if_passing]
    _spend(deciding, later, source, matches)
    if later and all(answer.verdict not in FAILING for answer in judge(deciding, source.evidence, matches).values()):
        _spend(questions, [], source, matches)
    source.finish()
    if source.lacks_the_need:
        source.state_the_need(forecast(questions, source, matches).need)
    return source.evidence


def _spend(questions: Sequence[Question], later: Sequence[Question], source: Source, matches: Matches) -> None:
    """Until the questions are answered. Meanwhile, idle workers take the runs that those for later want next."""
    listings = _listings([*questions, *later], matches)
    budget = source.harness.budget
    unanswered = questions
    next_forecast = 0
    while (runs := next_runs(unanswered, source.evidence, matches)).due:
        if source.reuse(runs.due, listings):
            continue
        if not source.is_controlled:
            source.open(forecast([*questions, *later], source, matches).need)
            continue
        # From here on, no answered question loses its runs to another model.
        unanswered = runs.unanswered
        if budget.runs >= next_forecast:
            need = forecast([*unanswered, *later], source, matches).need
            if not next_forecast:
                budget.make_room(source.estimate(need))
            source.expect(need)
            next_forecast = budget.runs + max(_RUNS_BETWEEN_FORECASTS, need.runs // 4)
        source.spend(runs.due, runs.ahead | next_runs(later, source.evidence, matches).due, listings)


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
