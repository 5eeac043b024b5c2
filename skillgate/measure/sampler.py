"""Measuring an entry: taking what is already paid for, and running the rest."""

import json
from collections import Counter, deque
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from skillgate.agents.causes import Failure, Reach
from skillgate.agents.run import Entries, Run
from skillgate.errors import Unmeasured
from skillgate.measure.cache import Cache
from skillgate.measure.harness import Harness, Workers
from skillgate.measure.measurement import Chosen, Context, Measurement, Question, Questions, digest
from skillgate.measure.sampling import Plan, adaptive
from skillgate.skills.skill import Entry

_ATTEMPTS = 3
# This many inconclusive runs in a row are an outage, not bad luck with one query.
_OUTAGE = 8


class Incomplete(Unmeasured):
    """Some cases stayed without an answer. What was measured comes along."""

    def __init__(self, reason: str, measurement: Measurement) -> None:
        super().__init__(reason)
        self.measurement = measurement


class Job(NamedTuple):
    entry: Entry | None
    siblings: tuple[Entry, ...]
    questions: Questions
    # Earlier measurements to build on. Only those of this entry and context are used.
    earlier: tuple[Measurement, ...] = ()
    plan: Plan = adaptive
    reuse: bool = True

    @property
    def listing(self) -> Entries:
        return tuple(sorted([*self.siblings, self.entry] if self.entry else self.siblings))


@dataclass
class _Sheet:
    """A job's runs so far. Each run has its number before it starts, so that quick ones are not favoured."""

    job: Job
    blank: Measurement
    key: str
    runs: dict[Question, dict[int, Chosen]] = field(default_factory=dict)

    def series(self, question: Question) -> tuple[Chosen, ...]:
        done = self.runs.get(question, {})
        return tuple(done[number] for number in range(next(n for n in range(len(done) + 1) if n not in done)))

    def due(self, question: Question) -> list[int]:
        hits = [self.blank.target(question) in chosen for chosen in self.series(question)]
        wanted = self.job.plan(hits, self.job.questions[question])
        return [number for number in range(wanted) if number not in self.runs.get(question, ())]

    def measurement(self, labels: Questions) -> Measurement:
        runs = {question: series for question in self.runs if (series := self.series(question))}
        return Measurement(self.blank.entry, self.blank.context, {q: labels[q] for q in runs}, runs)


class Sampler:
    def __init__(self, harness: Harness, cache: Cache) -> None:
        self.harness = harness
        self.cache = cache
        self.inconclusive: Counter[Question] = Counter()
        self._failures_in_a_row = 0
        # Runs that the progress display was told of before their jobs began.
        self._announced = 0

    def context(self, job: Job) -> Context:
        settings = self.harness.settings
        agent = self.harness.agent(job.listing)
        names = tuple(sibling.name for sibling in job.siblings)
        return Context(settings.runner, agent.model, agent.version, names, digest(job.siblings), settings.model)

    def least_runs(self, job: Job) -> int:
        sheet, _ = self._open(job)
        return sum(len(sheet.due(question)) for question in job.questions)

    def announce(self, runs: int) -> None:
        """Say what the whole call will cost at the least, and refuse at once if that is too much."""
        self.harness.afford(runs)
        if runs and not self.harness.failure:
            limit = self.harness.settings.max_runs
            self.harness.progress.notice(f"measuring: at least {runs + 1} runs, and at most {limit}")
            self.harness.progress.expect(runs)
            self._announced += runs
            self.cache.drop_old()

    def measure(self, job: Job) -> Measurement:
        sheet, labels = self._open(job)
        waiting = deque((question, number) for question in job.questions for number in sheet.due(question))
        if waiting:
            try:
                self.harness.prepare(job.listing)
            except Unmeasured as error:
                raise Incomplete(str(error), sheet.measurement(labels)) from error
            known = min(self._announced, len(waiting))
            self._announced -= known
            self.harness.progress.expect(len(waiting) - known)
            if problem := self._run(sheet, waiting):
                raise Incomplete(problem, sheet.measurement(labels))
        return sheet.measurement(labels)

    def _open(self, job: Job) -> tuple[_Sheet, Questions]:
        context = self.context(job)
        key = digest([context.runner, context.model, context.agent_version, context.siblings_digest, job.entry])
        sheet = _Sheet(job, Measurement(job.entry, context, {}, {}), key)
        cached = self.cache.read(key) if job.reuse else {}
        for question in job.questions if cached else ():
            found = {number: cached.get(_slot(question, number)) for number in range(64)}
            sheet.runs[question] = {n: tuple(run) for n, run in found.items() if isinstance(run, list)}
        labels: dict[Question, bool] = {}
        for earlier in reversed(job.earlier):
            if (earlier.entry, earlier.context) == (job.entry, context):
                labels |= earlier.labels
                for question, runs in earlier.runs.items():
                    sheet.runs[question] = sheet.runs.get(question, {}) | dict(enumerate(runs))
        return sheet, labels | dict(job.questions)

    def _run(self, sheet: _Sheet, waiting: deque[tuple[Question, int]]) -> str | None:
        """Work until every case is done or given up. Returns why one was given up."""
        harness, workers = self.harness, Workers()
        tickets: list[tuple[Question, int]] = []
        asked = set(waiting)
        attempts: Counter[tuple[Question, int]] = Counter()
        given_up: dict[Question, Failure] = {}

        def fill() -> None:
            while waiting and workers.busy < harness.settings.workers:
                question, _ = task = waiting.popleft()
                if question in given_up:
                    continue
                try:
                    harness.charge()
                except Unmeasured:
                    waiting.appendleft(task)
                    return
                tickets.append(task)
                work = partial(harness.runner.run, sheet.job.listing, question.query, (sheet.blank.target(question),))
                workers.start(len(tickets) - 1, work)

        fill()
        for ticket, run in workers.finished():
            question, number = task = tickets[ticket]
            self._watch(run)
            if isinstance(run, Failure):
                self.inconclusive[question] += 1
                attempts[task] += 1
                if run.cause.worth_retrying and attempts[task] < _ATTEMPTS:
                    waiting.append(task)
                else:
                    given_up[question] = run
            else:
                sheet.runs.setdefault(question, {})[number] = run.chosen
                self.cache.add(sheet.key, _slot(question, number), run.chosen)
                more = [(question, n) for n in sheet.due(question) if (question, n) not in asked]
                asked.update(more)
                waiting.extend(more)
                harness.progress.expect(len(more))
                harness.progress.advance()
            fill()
        for question, run in given_up.items():
            return f'runs of "{question.query[:60]}" stayed inconclusive, {run.explanation}'
        return harness.failure if waiting else None

    def _watch(self, run: Run | Failure) -> None:
        if isinstance(run, Run) or run.cause.reach is Reach.QUERY:
            self._failures_in_a_row = 0
            return
        self._failures_in_a_row += 1
        if run.cause.reach is Reach.CALL or self._failures_in_a_row >= _OUTAGE:
            self.harness.stop(f"runs stayed inconclusive, {run.explanation}")


def _slot(question: Question, number: int) -> str:
    return json.dumps([*question, number])
