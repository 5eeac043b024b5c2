"""What format 1 holds: a survey of each entry, and the rule by which two of them are compared."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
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
        return self.entry.name if self.entry else ""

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
        return Tally(sum(hits[:wanted]), wanted) if wanted <= len(hits) else None

    def takers(self, key: Key) -> Counter[str]:
        """What was chosen in the runs that missed a positive."""
        tally = self.tally(key, True)
        if not tally or tally.hits == tally.runs:
            return Counter()
        counted = zip(self.runs[key][: tally.runs], self.hits(key), strict=False)
        return Counter(name for chosen, hit in counted if not hit for name in chosen)

    def taken_by(self, key: Key, label: bool) -> tuple[str, ...]:
        return tuple(name for name, _ in self.takers(key).most_common()) if label else ()

    def holds(self, labels: Labels) -> bool:
        return all(self.tally(key, label) for key, label in labels.items())

    def is_zero(self, labels: Labels) -> bool:
        return is_zero([tally for key, label in labels.items() if label and (tally := self.tally(key, True))])

    def shares_context(self, other: "Survey") -> bool:
        return self.agent.is_same(other.agent) and self.siblings_digest == other.siblings_digest

    def measurement(self) -> Measurement:
        cases = {}
        for key, label in self.labels.items():
            if tally := self.tally(key, label):
                taken_by = self.taken_by(key, label)
                went_to = (
                    first_choices(self.runs[key][: tally.runs], missing=key.owner or self.name) if taken_by else {}
                )
                cases[key] = Measured(label, tally, taken_by, went_to)
        return Measurement(self.entry, self.agent, self.siblings, "", cases)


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
    # The probes that can convict. None where nothing changed, so that nothing can have been taken.
    suspects: Sequence[Key] | None
    baseline_is_zero: bool = False

    @property
    def mixes_contexts(self) -> bool:
        return bool(self.before and not self.before.shares_context(self.after))

    def reading(self, labels: Labels, standard: Standard) -> Reading:
        cases = [self._case(key, label) for key, label in labels.items()]
        if self.suspects is not None:
            cases += [self._probe(key, is_suspect=key in self.suspects) for key in self.after.probes]
        marked = tuple(cases) if self.after.is_zero(labels) else tallies.by_survey(cases, standard)
        return Reading(marked, baseline_is_zero=self.baseline_is_zero, agent=self.after.agent)

    def _case(self, key: Key, label: bool) -> CaseResult:
        old = self.before.tally(key, label) if self.before and self.before.entry else None
        return CaseResult(key.prompt, label, old, self.after.tally(key, label), self.after.taken_by(key, label))

    def _probe(self, key: Key, *, is_suspect: bool) -> CaseResult:
        after = self.after
        old = self.before.tally(key, True) if self.before and is_suspect else None
        stolen = after.takers(key)[after.name]
        return CaseResult(key.prompt, True, old, after.tally(key, True), after.taken_by(key, True), key.owner, stolen)


def suspects(survey: Survey, is_owned: Callable[[Key], bool]) -> list[Key]:
    """Probes taken so often that a sound baseline would convict. Only those were run on the baseline."""
    found = []
    for key in survey.probes:
        tally = survey.tally(key, True)
        kept = Tally(tally.runs - survey.takers(key)[survey.name], tally.runs) if tally else None
        if kept and fisher.is_lost(Tally(3, 3), kept) and is_owned(key):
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
    after = next((survey for survey in known if survey.entry == new and survey.holds(labels)), None)
    if not after:
        return None
    taken = suspects(after, is_owned)
    probes = dict.fromkeys(taken, True)
    was_zero = _was_zero(old, labels, zeros)
    if old and not was_zero and (labels or probes):
        before = _baseline(known, old, {**labels, **probes}, after)
        if not before:
            return None
        was_zero = before.is_zero(labels)
        if not was_zero:
            return Found(after, before, taken)
    if not probes:
        return Found(after, None, taken, was_zero)
    alone = _baseline(known, None, probes, after)
    return Found(after, alone, taken, was_zero) if alone else None


def _baseline(known: Sequence[Survey], entry: Entry | None, labels: Labels, after: Survey) -> Survey | None:
    whole = [survey for survey in known if survey.entry == entry and survey.holds(labels)]
    return min(whole, key=lambda survey: not survey.shares_context(after), default=None)


def _was_zero(entry: Entry | None, labels: Labels, zeros: Iterable[Zero]) -> bool:
    positives = {key.prompt for key, label in labels.items() if label}
    if not entry or not positives:
        return False
    return any(zero.entry == digest(format1_fields(entry)) and positives <= set(zero.positives) for zero in zeros)
