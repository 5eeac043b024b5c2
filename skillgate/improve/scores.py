"""How one description does on each of a subject's cases, as skill-creator's scripts score it."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from skillgate.evals.prompts import query_of, split_prompt, with_history
from skillgate.gate.collect import collect, foresee
from skillgate.improve.subject import Subject
from skillgate.judge.question import Question
from skillgate.judge.result import Tally
from skillgate.judge.survey import Schedule
from skillgate.judge.verdict import NO_MATCHES, Matches, judge
from skillgate.measure.evidence import Obstacle
from skillgate.measure.rates import Need
from skillgate.measure.source import Source
from skillgate.skills.skill import Entry
from skillgate.triggers.ranking import Ranking

_OUTCOMES = {True: "pass", False: "FAIL", None: "inconclusive"}


class Score(NamedTuple):
    """Of one case."""

    prompt: str
    should_trigger: bool
    # The hit rate at which the case counts as triggered.
    threshold: float
    # It has no runs if they stayed inconclusive.
    tally: Tally = Tally(0, 0)

    @property
    def query(self) -> str:
        return query_of(self.prompt)

    @property
    def rate(self) -> float | None:
        if not self.tally.runs:
            return None
        return self.tally.rate

    @property
    def passes(self) -> bool | None:
        if self.rate is None:
            return None
        is_triggered = self.rate > 0 and self.rate >= self.threshold
        return is_triggered == self.should_trigger

    @property
    def is_dead(self) -> bool:
        return not self.tally.good(self.should_trigger).hits

    def line(self) -> str:
        label = "positive" if self.should_trigger else "negative"
        return f"  {_OUTCOMES[self.passes]}  {self.tally}  {label}: {with_history(self.prompt)}"

    def data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"query": self.query, "should_trigger": self.should_trigger}
        data |= split_prompt(self.prompt).names
        data |= {"trigger_rate": self.rate, "triggers": self.tally.hits, "runs": self.tally.runs, "pass": self.passes}
        return data


def count_passes(scores: Iterable[Score]) -> int:
    return sum(score.passes is True for score in scores)


def has_true_positive(scores: Iterable[Score]) -> bool:
    return any(score.should_trigger and score.passes for score in scores)


def by_model(
    subject: Subject, entry: Entry, source: Source, *, schedule: Schedule, threshold: float, dead: Collection[str] = ()
) -> tuple[list[Score], Obstacle | None]:
    """With the first obstacle that left a case without runs. `dead` are the prompts that never had a good run."""
    questions = _questions(subject, entry, schedule, dead)
    answers = judge(questions, collect(questions, source))
    scores = []
    obstacle = None
    for (prompt, item), question in zip(subject.by_prompt.items(), questions, strict=True):
        answer = answers[question]
        score = Score(prompt, item.case.should_trigger, threshold)
        if answer.cases and answer.cases[0].candidate:
            score = score._replace(tally=answer.cases[0].candidate)
        scores.append(score)
        obstacle = obstacle or answer.obstacle
    return scores, obstacle


def by_matcher(subject: Subject, *, threshold: float) -> list[Score]:
    catalog = subject.catalog
    ranking = Ranking(catalog.siblings(subject.skill.folder, subject.listings.group.path), catalog.settings)
    scores = []
    for case in subject.cases:
        allowed = subject.listings.group.alternatives(subject.skill.name, case.prompt) if case.should_trigger else ()
        is_hit = not {subject.skill.name, *allowed}.isdisjoint(ranking.chosen(subject.skill, case))
        tally = Tally(hits=int(is_hit), runs=1)
        scores.append(Score(prompt=case.prompt, should_trigger=case.should_trigger, threshold=threshold, tally=tally))
    return scores


def need(subject: Subject, entry: Entry, source: Source, schedule: Schedule, beside: Matches = NO_MATCHES) -> Need:
    """The runs that `by_model` would take, apart from those that the questions `beside` it take anyway."""
    theirs = foresee(list(beside), source, beside).need
    both = foresee([*beside, *_questions(subject, entry, schedule)], source, beside).need
    return both._replace(runs=both.runs - theirs.runs, expected_runs=both.expected_runs - theirs.expected_runs)


def _questions(subject: Subject, entry: Entry, schedule: Schedule, dead: Collection[str] = ()) -> list[Question]:
    """Each case is a question of its own, so that one with no answer leaves the others their figures."""

    def if_it_revives(hits: Sequence[bool], should_trigger: bool) -> int:
        """More runs tell bad luck from a failure, and of a dead case that is known."""
        first = schedule((), should_trigger)
        if should_trigger in hits[:first]:
            return schedule(hits, should_trigger)
        return first

    return [
        subject.survey(entry, {prompt: item}, if_it_revives if prompt in dead else schedule)
        for prompt, item in subject.by_prompt.items()
    ]
