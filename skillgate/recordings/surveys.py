"""What format 1 holds: a survey of each entry, and the rule by which two of them are compared."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from skillgate.agents.run import Agent, Chosen
from skillgate.judge import fisher, tallies
from skillgate.judge.result import CaseResult, Key, Tally, is_zero
from skillgate.judge.standard import Standard
from skillgate.judge.survey import adaptive
from skillgate.judge.task import Measured, Measurement, Reading, first_choices
from skillgate.measure.digests import digest, format1_fields
from skillgate.skills.skill import Entry

Labels = Mapping[Key, bool]


class Survey(NamedTuple):
    # None stands for the siblings alone, which is what a new skill's probes are compared with.
    entry: Entry | None
    agent: Agent
    siblings: tuple[str, ...]
    siblings_digest: str
    labels: Labels
    runs: Mapping[Key, tuple[Chosen, ...]]

    @property
    def name(self) -> str:
        if not self.entry:
            return ""
        return self.entry.name

    @property
    def own(self) -> dict[Key, bool]:
        """Its cases that have all their runs."""
        return {key: label for key, label in self.labels.items() if not key.owner and self.tally(key, label)}

    @property
    def probes(self) -> list[Key]:
        return [key for key in self.labels if key.owner]

    def hits(self, key: Key) -> list[bool]:
        target = key.owner or self.name
        return [target in chosen for chosen in self.runs.get(key, ())]

    def tally(self, key: Key, label: bool) -> Tally | None:
        """None if the survey would have made more runs."""
        hits = self.hits(key)
        wanted = adaptive(hits, label)
        if wanted > len(hits):
            return None
        return Tally(sum(hits[:wanted]), wanted)

    def _misses(self, key: Key) -> list[Chosen]:
        """Of the runs of a positive that count."""
        tally = self.tally(key, True)
        if not tally:
            return []
        target = key.owner or self.name
        return [chosen for chosen in self.runs[key][: tally.runs] if target not in chosen]

    def takers(self, key: Key) -> Counter[str]:
        """What was chosen in the runs that missed a positive."""
        return Counter(chain.from_iterable(self._misses(key)))

    def taken_by(self, key: Key, label: bool) -> tuple[str, ...]:
        if not label:
            return ()
        return tuple(name for name, _ in self.takers(key).most_common())

    def holds(self, labels: Labels) -> bool:
        return all(self.tally(key, label) for key, label in labels.items())

    def is_zero(self, labels: Labels) -> bool:
        positives = [self.tally(key, True) for key, label in labels.items() if label]
        return is_zero(list(filter(None, positives)))

    def shares_context(self, other: "Survey") -> bool:
        return self.agent.is_same(other.agent) and self.siblings_digest == other.siblings_digest

    def measurement(self) -> Measurement:
        cases = {}
        for key, label in self.labels.items():
            if tally := self.tally(key, label):
                cases[key] = self._measured(key, label, tally)
        return Measurement(entry=self.entry, agent=self.agent, siblings=self.siblings, listing="", cases=cases)

    def _measured(self, key: Key, label: bool, tally: Tally) -> Measured:
        taken_by = self.taken_by(key, label)
        if not taken_by:
            return Measured(label, tally)
        went_to = first_choices(self._misses(key), missing=key.owner or self.name)
        return Measured(should_trigger=label, tally=tally, taken_by=taken_by, went_to=went_to)


class Zero(NamedTuple):
    """The digest of an entry that measured zero. It lets a replay judge the repair as a new skill."""

    entry: str
    positives: tuple[str, ...]


class Surveys(NamedTuple):
    current: Survey
    # What `current` answers to in a check of all skills.
    baseline: Survey | None = None
    # HEAD's and the merge base's, where they are other entries.
    others: tuple[Survey, ...] = ()
    zeros: tuple[Zero, ...] = ()

    @property
    def baselines(self) -> list[Survey]:
        return [survey for survey in (self.baseline, *self.others) if survey]


class Found(NamedTuple):
    """The two surveys of a comparison."""

    after: Survey
    # For a new skill, that of its siblings alone, if it was needed.
    before: Survey | None
    # The probes whose loss can refuse the edit. None where nothing changed, so that nothing can have been taken.
    suspects: Sequence[Key] | None
    baseline_is_zero: bool = False

    @property
    def mixes_contexts(self) -> bool:
        return bool(self.before and not self.before.shares_context(self.after))

    def reading(self, labels: Labels, standard: Standard) -> Reading:
        cases = [self._case(key, label) for key, label in labels.items()]
        if self.suspects is not None:
            cases += [self._probe(key, is_suspect=key in self.suspects) for key in self.after.probes]
        if not self.after.is_zero(labels):
            cases = list(tallies.by_survey(cases, standard))
        return Reading(tuple(cases), baseline_is_zero=self.baseline_is_zero, agent=self.after.agent)

    def _case(self, key: Key, label: bool) -> CaseResult:
        old = None
        if self.before and self.before.entry:
            old = self.before.tally(key, label)
        return CaseResult(
            prompt=key.prompt,
            should_trigger=label,
            baseline=old,
            candidate=self.after.tally(key, label),
            taken_by=self.after.taken_by(key, label),
        )

    def _probe(self, key: Key, *, is_suspect: bool) -> CaseResult:
        old = None
        if self.before and is_suspect:
            old = self.before.tally(key, True)
        stolen = self.after.takers(key)[self.after.name]
        return self._case(key, True)._replace(baseline=old, owner=key.owner, stolen=stolen)


def suspects(survey: Survey, is_owned: Callable[[Key], bool]) -> list[Key]:
    """Probes taken so often that they count as lost if the baseline kept them. Only those were run on the baseline."""
    found = []
    for key in survey.probes:
        tally = survey.tally(key, True)
        if not tally:
            continue
        kept = Tally(tally.runs - survey.takers(key)[survey.name], tally.runs)
        if fisher.is_lost(Tally(3, 3), kept) and is_owned(key):
            found.append(key)
    return found


def find(
    known: Sequence[Survey],
    zeros: Iterable[Zero],
    entries: tuple[Entry | None, Entry],
    labels: Labels,
    is_owned: Callable[[Key], bool],
) -> Found | None:
    """The surveys of the old entry and the new one that hold these cases."""
    old, new = entries
    of_the_new = _surveys_of(new, labels, known)
    if not of_the_new:
        return None
    after = of_the_new[0]
    found = Found(after=after, before=None, suspects=suspects(after, is_owned))
    needed = {**labels, **_probes(found)}
    if not old or not needed:
        return _as_a_new_skill(found, known)
    if _was_zero(old, labels, zeros):
        return _as_a_new_skill(found._replace(baseline_is_zero=True), known)
    before = _baseline(known, old, needed, after)
    if not before:
        return None
    if before.is_zero(labels):
        return _as_a_new_skill(found._replace(baseline_is_zero=True), known)
    return found._replace(before=before)


def _probes(found: Found) -> Labels:
    return dict.fromkeys(found.suspects or (), True)


def _as_a_new_skill(found: Found, known: Sequence[Survey]) -> Found | None:
    """Only its suspect probes have an old side: the siblings alone."""
    if not found.suspects:
        return found
    alone = _baseline(known, None, _probes(found), found.after)
    if not alone:
        return None
    return found._replace(before=alone)


def _surveys_of(entry: Entry | None, labels: Labels, known: Sequence[Survey]) -> list[Survey]:
    return [survey for survey in known if survey.entry == entry and survey.holds(labels)]


def _baseline(known: Sequence[Survey], entry: Entry | None, labels: Labels, after: Survey) -> Survey | None:
    """One that was made by the same agent among the same siblings, if there is one."""
    return max(_surveys_of(entry, labels, known), key=lambda survey: survey.shares_context(after), default=None)


def _was_zero(entry: Entry, labels: Labels, zeros: Iterable[Zero]) -> bool:
    positives = {key.prompt for key, label in labels.items() if label}
    if not positives:
        return False
    name = digest(format1_fields(entry))
    return any(zero.entry == name and positives <= set(zero.positives) for zero in zeros)
