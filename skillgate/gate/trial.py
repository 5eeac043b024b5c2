"""Getting the two measurements of a comparison: from recordings where they match, else from the agent."""

from functools import cached_property

from skillgate.errors import Unmeasured
from skillgate.gate import fixed, pairs
from skillgate.gate.pairs import Baseline, Pair
from skillgate.gate.request import Request
from skillgate.gate.result import Verdict
from skillgate.gate.siblings import Siblings
from skillgate.gate.stored import Stored
from skillgate.gate.verdict import Standard
from skillgate.measure.measurement import Context, Measurement, Question, Questions, digest
from skillgate.measure.recording import Zero
from skillgate.measure.sampler import Job, Sampler
from skillgate.skills.skill import Entry


class Trial:
    """One candidate entry, compared with any number of baselines. Mirrors share one."""

    def __init__(
        self,
        entry: Entry,
        first: Baseline,
        stored: Stored,
        siblings: Siblings,
        sampler: Sampler | None,
        request: Request,
    ) -> None:
        self.entry = entry
        self._first = first
        self._stored = stored
        self._siblings = siblings
        self._sampler = sampler
        self._request = request
        # Newest first.
        self._known: list[Measurement] = []
        self._zeros: list[Zero] = []
        self._asked: dict[Question, bool] = {}
        self._live: list[Measurement] = []
        self.after: Measurement | None = None

    def offer(self, stored: Stored) -> None:
        if self._request.reuses:
            self._known += stored.measurements
            self._zeros += stored.own.zeros

    def is_live(self, pair: Pair) -> bool:
        return any(found is pair.after or found is pair.before for found in self._live)

    def least_runs(self, baseline: Baseline) -> int:
        if not self._sampler:
            return 0
        questions = fixed.questions(baseline.cases)
        jobs = []
        try:
            if not self._recorded_candidate(baseline, questions):
                jobs.append(self._candidate_job(questions))
            old = baseline.entry
            if old and not self._is_zero(old, questions) and not self._find(old, questions):
                jobs.append(self._job(old, questions))
            return sum(self._sampler.least_runs(job) for job in jobs if job.questions)
        except Unmeasured:
            return 0

    def compare(self, baseline: Baseline, standard: Standard) -> Pair | None:
        """None if the skill has no case, and its siblings none either."""
        questions = fixed.questions(baseline.cases)
        self._asked = questions | self._asked
        after = self._recorded_candidate(baseline, questions) or self._measure_candidate(questions)
        if not after:
            return None
        self.after = after
        pair = self._pair(baseline, after, None)
        if not pair.mixes_contexts or pair.judge(standard._replace(min_recall=0)).verdict is not Verdict.REGRESSION:
            return pair
        # Another context may clear a change, never convict it.
        assert pair.before
        differences = pair.before.context.differences(after.context)
        try:
            self.after = self._measure(self._candidate_job(questions))
            return self._pair(baseline, self.after, self.after.context)
        except Unmeasured as error:
            raise Unmeasured(
                f"it looks like a regression, but the baseline is from another context ({', '.join(differences)}) "
                f"and must be measured again; {error}"
            ) from error

    def again(self, baseline: Baseline) -> Measurement:
        """A second measurement of the candidate that shares no run with the first."""
        self.after = self._measure(Job(self.entry, self._staged, fixed.questions(baseline.cases), reuse=False))
        return self.after

    def _recorded_candidate(self, baseline: Baseline, questions: Questions) -> Measurement | None:
        found = self._find(self.entry, questions, prefer=self.after.context if self.after else None)
        # One that was stored as a baseline has no probes.
        if found and not found.probes and self._request.complete and baseline.probed and self._probes:
            return None
        return found

    def _measure_candidate(self, questions: Questions) -> Measurement | None:
        try:
            job = self._candidate_job(questions)
            return self._measure(job) if job.questions else None
        except Unmeasured as error:
            raise self._explained(error, self.entry, questions) from error

    def _pair(self, baseline: Baseline, after: Measurement, context: Context | None) -> Pair:
        questions = fixed.questions(baseline.cases)
        suspects = pairs.suspects(after) if baseline.probed else []
        probes = {probe: True for probe in suspects if self._siblings.still_owns(probe)}
        void = frozenset(after.probes.keys() - probes.keys())
        old = baseline.entry
        is_zero = bool(old and self._is_zero(old, questions))
        if old and not is_zero and (questions or probes):
            before = self._obtain(old, {**questions, **probes}, after, context)
            if not before.is_zero(questions):
                return Pair(baseline, after, before, void=void)
            is_zero = True
        return Pair(baseline, after, self._obtain(None, probes, after, context) if probes else None, is_zero, void)

    def _is_zero(self, entry: Entry, questions: Questions) -> bool:
        positives = {question.query for question, label in questions.items() if label}
        return bool(positives) and any(z.entry == digest(entry) and positives <= set(z.positives) for z in self._zeros)

    def _find(self, entry: Entry | None, questions: Questions, prefer: Context | None = None) -> Measurement | None:
        whole = [found for found in self._known if found.entry == entry and not found.lacks(questions)]
        return min(whole, key=lambda found: found.context != prefer, default=None)

    def _obtain(
        self, entry: Entry | None, questions: Questions, after: Measurement, only: Context | None
    ) -> Measurement:
        found = self._find(entry, questions, prefer=after.context)
        if found and only in (None, found.context):
            return found
        try:
            return self._measure(self._job(entry, questions))
        except Unmeasured as error:
            raise (error if found else self._explained(error, entry, questions)) from None

    def _explained(self, error: Unmeasured, entry: Entry | None, questions: Questions) -> Unmeasured:
        if not self._request.reuses or self._find(entry, questions):
            return error
        return Unmeasured(f"{self._stored.mismatch(entry, questions)}; {error}")

    @property
    def _ready(self) -> Sampler:
        """Asked before the siblings are read, which in a large catalog is the costly part."""
        if not self._sampler:
            raise Unmeasured("replay starts no agent")
        _ = self._sampler.harness.runner
        return self._sampler

    @cached_property
    def _earlier(self) -> Measurement | None:
        return next((found for found in self._known if found.entry == self.entry), None)

    @cached_property
    def _probes(self) -> dict[Question, bool]:
        wanted = self._first.probed or self._request.save
        return self._siblings.probes(self.entry, self._first.entry, self._earlier) if wanted else {}

    @cached_property
    def _staged(self) -> tuple[Entry, ...]:
        return self._siblings.staged(fixed.questions(self._first.cases) | self._probes, self._earlier)

    def _job(self, entry: Entry | None, questions: Questions) -> Job:
        _ = self._ready
        return Job(entry, self._staged, questions, tuple(self._known), reuse=self._request.reuses)

    def _candidate_job(self, questions: Questions) -> Job:
        _ = self._ready
        return self._job(self.entry, {**self._asked, **questions, **self._probes})

    def _measure(self, job: Job) -> Measurement:
        found = self._ready.measure(job)
        same = next((known for known in self._known if known == found), None)
        if same is None:
            self._known.insert(0, found)
            self._live.append(found)
        return same or found
