"""Format 1: a survey of each entry, and the rule by which two of them are compared. No other module knows either.

The surveys are kept as they are inside a file of format 2. They are not paired when they are read, because the two
that answer a range may lie in the recordings of two commits.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from skillgate.agents.run import Agent, Chosen
from skillgate.judge import tallies, verdict
from skillgate.judge.question import Measured, Measurement, Question, Reading
from skillgate.judge.result import CaseResult, Key, Tally, first_choices, is_zero
from skillgate.judge.standard import Acceptance, Standard
from skillgate.judge.survey import adaptive
from skillgate.measure.digests import digest
from skillgate.recordings.fields import AgentJson, EntryJson, Json, KeyJson, Names
from skillgate.skills.skill import Entry

Labels = Mapping[Key, bool]


def _fields(entry: Entry) -> tuple[str, ...]:
    return entry.name, entry.description, entry.when_to_use, entry.alias


def name_of(entry: Entry | None) -> str:
    """The digest that this format knows an entry by."""
    return digest(entry and _fields(entry))


class _Setting(AgentJson, kw_only=True, frozen=True):
    siblings: Names
    siblings_digest: str


class _SurveyedCase(KeyJson, kw_only=True, frozen=True):
    should_trigger: bool
    hits: int
    runs: int
    chosen: tuple[Chosen, ...]


class Survey(Json, frozen=True, dict=True):
    # None stands for the siblings alone, which is what a new skill's probes are compared with.
    entry: EntryJson | None
    context: _Setting
    cases: tuple[_SurveyedCase, ...]

    def __post_init__(self) -> None:
        for case in self.cases:
            hits = self._hits(case.key)
            if not hits or (case.hits, case.runs) != (sum(hits), len(hits)):
                raise ValueError(f"{case.hits}/{case.runs} hits are impossible for the runs of {case.query!r}")

    @cached_property
    def listed(self) -> Entry | None:
        return self.entry.read() if self.entry else None

    @property
    def name(self) -> str:
        return self.entry.name if self.entry else ""

    @property
    def agent(self) -> Agent:
        return self.context.read()

    @cached_property
    def _runs(self) -> dict[Key, tuple[Chosen, ...]]:
        return {case.key: case.chosen for case in self.cases}

    @property
    def own(self) -> dict[Key, bool]:
        """Its cases that have all their runs."""
        return {key: found.should_trigger for key, found in self.measurement.cases.items() if not key.owner}

    @property
    def probes(self) -> list[Key]:
        return [key for key in self._runs if key.owner]

    def _hits(self, key: Key) -> list[bool]:
        return [(key.owner or self.name) in chosen for chosen in self._runs.get(key, ())]

    def tally(self, key: Key, label: bool) -> Tally | None:
        """None if the survey would have made more runs."""
        hits = self._hits(key)
        wanted = adaptive(hits, label)
        if wanted > len(hits):
            return None
        return Tally(sum(hits[:wanted]), wanted)

    def result(self, key: Key, label: bool) -> CaseResult:
        tally = self.tally(key, label)
        target = key.owner or self.name
        misses = [chosen for chosen in self._runs[key][: tally.runs] if target not in chosen] if tally and label else []
        takers = Counter(chain.from_iterable(misses))
        return CaseResult(
            prompt=key.prompt,
            should_trigger=label,
            baseline=None,
            candidate=tally,
            taken_by=tuple(name for name, _ in takers.most_common()),
            went_to=first_choices(misses, missing=target),
            owner=key.owner,
            stolen=takers[self.name],
        )

    @cached_property
    def measurement(self) -> Measurement:
        cases = {}
        for case in self.cases:
            found = self.result(case.key, case.should_trigger)
            if found.candidate:
                cases[case.key] = Measured(case.should_trigger, found.candidate, found.taken_by, found.went_to)
        return Measurement(self.listed, self.agent, self.context.siblings, listing="", cases=cases)

    def is_zero(self, labels: Labels) -> bool:
        positives = [self.tally(key, True) for key, label in labels.items() if label]
        return is_zero(list(filter(None, positives)))

    def is_among(self, siblings: Iterable[Entry]) -> bool:
        return digest(list(map(_fields, siblings))) == self.context.siblings_digest

    def shares_context(self, other: "Survey") -> bool:
        return self.agent.is_same(other.agent) and self.context.siblings_digest == other.context.siblings_digest

    def suspects(self, is_probe: Callable[[Key], bool]) -> list[Key]:
        """Probes taken so often that they are lost if the baseline kept them. Only those were run on the baseline."""
        found = []
        for key in self.probes:
            probe = self.result(key, True)
            runs = probe.candidate.runs if probe.candidate else 0
            if runs and tallies.is_lost(Tally(3, 3), Tally(runs - probe.stolen, runs)) and is_probe(key):
                found.append(key)
        return found


class _Zero(Json, frozen=True):
    """The digest of an entry that measured zero. It lets a replay judge the repair as a new skill."""

    entry: str
    positives: Names


class Surveys(Json, frozen=True):
    current: Survey
    # What `current` answers to in a check of all skills.
    baseline: Survey | None = None
    # HEAD's and the merge base's, where they are other entries.
    others: tuple[Survey, ...] = ()
    zeros: tuple[_Zero, ...] = ()

    @property
    def baselines(self) -> list[Survey]:
        return [survey for survey in (self.baseline, *self.others) if survey]

    def cleared(self, accepted: Sequence[Acceptance]) -> Measurement | None:
        """The baseline, if the current entry was refused. The format does not say, so the two are compared again."""
        if not self.baseline:
            return None
        name = name_of(self.baseline.listed)
        standard = Standard(accepted=tuple(given for given in accepted if name in given.against))
        found = _SurveyPair(self.current, self.baseline, self.current.suspects(lambda probe: True))
        if verdict.decide(found.reading(self.current.own, standard).cases, standard).has_loss:
            return self.baseline.measurement.without_probes()
        return None


class _SurveyPair(NamedTuple):
    """The two surveys of a comparison."""

    after: Survey
    # For a new skill, that of its siblings alone, if it was needed.
    before: Survey | None
    # The probes whose loss can refuse the edit. None where nothing changed, so that nothing can have been taken.
    suspects: Sequence[Key] | None
    baseline_is_zero: bool = False

    def reading(self, labels: Labels, standard: Standard) -> Reading:
        cases = []
        for key, label in labels.items():
            old = self.before.tally(key, label) if self.before and self.before.entry else None
            cases.append(self.after.result(key, label)._replace(baseline=old))
        if self.suspects is not None:
            for key in self.after.probes:
                old = self.before.tally(key, True) if self.before and key in self.suspects else None
                cases.append(self.after.result(key, True)._replace(baseline=old))
        if not self.after.is_zero(labels):
            cases = list(tallies.by_survey(cases, standard))
        return Reading(tuple(cases), baseline_is_zero=self.baseline_is_zero, agent=self.after.agent)


class SurveyReplay:
    """The surveys of one skill in two snapshots. Each method gives the survey of its entry, and what that shows."""

    def __init__(
        self, own: Surveys | None, committed: Surveys | None, pinned_model: str | None, is_probe: Callable[[Key], bool]
    ) -> None:
        self._own = own
        self._is_probe = is_probe
        self._known = []
        for surveys in filter(None, (own, committed)):
            self._known += [found for found in (surveys.current, *surveys.baselines) if found.agent.suits(pinned_model)]

    def of_change(self, question: Question) -> tuple[Survey, Reading] | None:
        labels = {case.key: case.should_trigger for case in question.cases}
        pair = self._pair(question, labels)
        if not pair or not (reading := _reading(pair, labels, question)):
            return None
        edits = {case.key: case.edit for case in question.cases}
        cases = tuple(case._replace(edit=edits.get(case.key, case.edit)) for case in reading.cases)
        return pair.after, reading._replace(cases=cases)

    def of_recheck(self, question: Question) -> tuple[Survey, Reading] | None:
        """On the recorded cases. One that was added since the baseline counts towards recall alone."""
        if not self._own:
            return None
        labels = self._own.current.own
        if question.before:
            old = self.survey_of(question.before)
            labels = {key: label for key, label in labels.items() if old and old.tally(key, label)}
        pair: _SurveyPair | None = _SurveyPair(self._own.current, None, None)
        if question.before or self._own.baseline:
            pair = self._pair(question, labels)
        if not pair or not (reading := _reading(pair, pair.after.own, question)):
            return None
        return pair.after, reading

    def survey_of(self, entry: Entry | None) -> Survey | None:
        return next(iter(self._holding(entry, {})), None)

    def _holding(self, entry: Entry | None, labels: Labels) -> list[Survey]:
        of_entry = [survey for survey in self._known if survey.listed == entry]
        return [survey for survey in of_entry if all(survey.tally(key, label) for key, label in labels.items())]

    def _pair(self, question: Question, labels: Labels) -> _SurveyPair | None:
        after = next(iter(self._holding(question.entry, labels)), None)
        if not after:
            return None
        suspects = after.suspects(self._is_probe)
        probes = dict.fromkeys(suspects, True)
        was_zero = False
        if question.before and (labels or probes):
            positives = {key.prompt for key, label in labels.items() if label}
            zeros = [zero for zero in (self._own.zeros if self._own else ()) if zero.entry == name_of(question.before)]
            was_zero = bool(positives) and any(positives <= set(zero.positives) for zero in zeros)
            if not was_zero:
                before = max(
                    self._holding(question.before, {**labels, **probes}), key=after.shares_context, default=None
                )
                if not before:
                    return None
                if not before.is_zero(labels):
                    return _SurveyPair(after, before, suspects)
                was_zero = True
        # It is judged as a new skill. Only its suspect probes have an old side: the siblings alone.
        if not suspects:
            return _SurveyPair(after, None, suspects, was_zero)
        alone = max(self._holding(None, probes), key=after.shares_context, default=None)
        return _SurveyPair(after, alone, suspects, was_zero) if alone else None


def _reading(pair: _SurveyPair, labels: Labels, question: Question) -> Reading | None:
    """Surveys by two agents, or among other siblings, may clear a change but not refuse it."""
    reading = pair.reading(labels, question.standard)
    found = verdict.decide(reading.cases, question.standard, baseline_is_zero=reading.baseline_is_zero)
    if found.has_loss and pair.before and not pair.before.shares_context(pair.after):
        return None
    return reading
