"""What a recording holds, whichever format it was read from, and what those of two snapshots say of a skill's past."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from skillgate.judge.question import Comparison, Measurement, Question
from skillgate.judge.standard import MIN_RECALL, Acceptance, Standard
from skillgate.measure.digests import digest, entry_digest
from skillgate.recordings import format1
from skillgate.skills.skill import Entry


class Beside(NamedTuple):
    """The siblings that an entry was recorded beside."""

    # Their entries' digests.
    entries: frozenset[str]
    # Whether those were all. Of a group that is too large for one listing, they are the listed ones.
    is_whole: bool


class Ancestor(NamedTuple):
    # None for the group without the skill, and for a zero, which stands for the same.
    entry: Entry | None
    # A digest of the cases and the model of the comparisons since, if they all had the same.
    terms: str = ""


class Track(NamedTuple):
    """One runner's part of a recording. No runner's figures stand in for another's."""

    # Of the entry that was last recorded.
    current: Measurement | None = None
    # Of the last entry that passed. Only while `current` has not.
    cleared: Measurement | None = None
    # Of the entry that did best. Only where that is an earlier one than the last to pass.
    best: Measurement | None = None
    # Earlier entries against the current one.
    comparisons: tuple[Comparison, ...] = ()
    accepted: tuple[Acceptance, ...] = ()
    # The skill's `paths` when it was recorded.
    paths: tuple[str, ...] = ()
    # For `current`. The first releases did not record it.
    beside: Beside | None = None
    # By their digest, oldest first: the entries that the last to pass descends from by passed comparisons.
    lineage: Mapping[str, Ancestor] = {}
    # The names that a plugin or a link has listed it by, each with the latest that has passed against it.
    renamed: Mapping[str, str] = {}
    # Digests of the entries that fired on no drafted case. An edit of one owes no draft.
    silent: tuple[str, ...] = ()
    # What format 1 held. It is kept for as long as the entry stays the same.
    surveys: format1.Surveys | None = None

    @property
    def reference(self) -> Measurement | None:
        """What an edit that went around the hook answers to."""
        return self.cleared or self.current

    @property
    def mark(self) -> Measurement | None:
        """What every edit is also held to, so that small losses add up."""
        return self.best or self.reference

    @property
    def measurements(self) -> list[Measurement]:
        found = list(filter(None, (self.current, self.cleared, self.best)))
        if self.surveys:
            found += [survey.measurement for survey in self.surveys.baselines]
        return found

    def is_of(self, entry: Entry | None) -> bool:
        """Whether that entry was the last to be recorded, by whichever model."""
        return self.current is not None and self.current.entry == entry

    def has_met(self, digest: str) -> bool:
        """Whether it was recorded beside that entry."""
        return self.beside is not None and digest in self.beside.entries

    def has_missed(self, sibling: Entry) -> bool:
        """Whether it is known to have been recorded before that entry of a sibling was there."""
        if not self.current or not self.beside or self.has_met(entry_digest(sibling)):
            return False
        return self.beside.is_whole or sibling.name in self.current.siblings

    def uncleared(self, entry: Entry | None) -> Measurement | None:
        """The measurement that `entry` has not been cleared against."""
        reference = self.reference
        if reference and (reference.entry != entry or reference.among):
            return reference
        return None


NO_TRACK = Track()

# By runner.
Recording = Mapping[str, Track]


def digests_of(entry: Entry | None) -> tuple[str, str]:
    """An entry's name in format 2, and in format 1."""
    return entry_digest(entry), format1.name_of(entry)


def terms_of(question: Question, pinned_model: str | None) -> str:
    """What a comparison was made on, as a lineage keeps it."""
    return digest([sorted((case.prompt, case.should_trigger) for case in question.cases), pinned_model])


class History(NamedTuple):
    """For one runner."""

    # In the candidate, and in the baseline.
    own: Track
    committed: Track
    pinned_model: str | None = None

    def current(self, entry: Entry | None) -> Measurement | None:
        """The candidate's last measurement, if it is of this entry and model. Its siblings may have changed."""
        return self._first_of(entry, [self.own.current])

    def _first_of(self, entry: Entry | None, measurements: Iterable[Measurement | None]) -> Measurement | None:
        for found in filter(None, measurements):
            if found.entry == entry and found.agent.suits(self.pinned_model):
                return found
        return None

    @property
    def measurements(self) -> list[Measurement]:
        """Of any model, the newest first."""
        return self.own.measurements + self.committed.measurements

    def baseline(self, entry: Entry | None) -> Measurement | None:
        """The counts of an old side."""
        if not entry:
            return None
        return self._first_of(entry, [self.committed.current, *self.measurements])

    def comparisons(self, entry: Entry) -> list[Comparison]:
        """Those of this entry, by this model."""
        if not self.current(entry):
            return []
        return [found for found in self.own.comparisons if found.agent.suits(self.pinned_model)]

    def comparisons_for(self, question: Question) -> list[Comparison]:
        """Those of its two entries. One from another group serves only while its own has none."""
        before = entry_digest(question.before)
        recorded = self.comparisons(question.entry)
        matching = [found for found in recorded if found.purpose == question.purpose and found.before == before]
        return [found for found in matching if found.sides.group == question.group] or matching

    @property
    def is_renewed(self) -> bool:
        """Whether the skill was measured since the baseline."""
        return self.own.current != self.committed.current

    def uncleared(self, entry: Entry | None) -> Measurement | None:
        """The measurement that `entry` has not been cleared against, if it went around the hook or was refused."""
        if committed := self.committed.uncleared(entry):
            return committed
        own = self.own
        if own is not self.committed and not own.is_of(entry):
            was_compared = any(found.before == entry_digest(entry) for found in own.comparisons)
            if was_compared or any(found.entry == entry for found in own.measurements):
                # A recording of an edit that was then undone is no baseline for anything.
                return None
        return own.uncleared(entry)

    def is_spent(self, given: Acceptance) -> bool:
        """One that the baseline already holds was about an earlier change."""
        return any(given.identity == other.identity for other in self.committed.accepted)

    def standard(self, entry: Entry | None, against: Collection[str], *, is_recheck: bool) -> Standard:
        """The acceptances in force. `against` has the digests that they may know the old entry by."""
        accepted = []
        for given in self.own.accepted:
            is_its_baseline = any(name in against for name in given.against)
            # In format 1, an acceptance has no candidate, and names every baseline that it is for.
            applies = is_its_baseline or bool(given.candidate)
            if self.is_spent(given):
                applies = is_its_baseline and is_recheck
            if applies:
                accepted.append(given)
            elif MIN_RECALL in given.losses:
                accepted.append(given._replace(losses={MIN_RECALL: None}, against=()))
        is_accepted = any(
            given.candidate == entry_digest(entry) and given.against and given.is_of_runs for given in accepted
        )
        return Standard(accepted=tuple(accepted), is_accepted=is_accepted)

    def mark(self, *, is_recheck: bool) -> Measurement | None:
        """The best entry. It is the baseline's, so that a change cannot lower it, except by an acceptance."""
        if is_recheck:
            return self.own.mark or self.committed.mark
        if any(given.is_of_runs and not self.is_spent(given) for given in self.own.accepted):
            return self.own.mark
        return self.committed.mark
