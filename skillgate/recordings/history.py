"""What the recordings of the two snapshots say of a skill: what it answers to, and what was accepted."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from skillgate.judge.standard import Acceptance
from skillgate.judge.task import Measurement
from skillgate.measure.digests import digest, entry_digest, format1_fields
from skillgate.recordings.track import Track
from skillgate.skills.skill import Entry

if TYPE_CHECKING:
    from skillgate.recordings.surveys import Survey


def digests_of(entry: Entry | None) -> tuple[str, str]:
    """An entry's name in format 2, and in format 1."""
    return entry_digest(entry), digest(format1_fields(entry))


class History(NamedTuple):
    """For one runner."""

    # In the candidate, and in the baseline.
    own: Track
    committed: Track
    pinned_model: str | None = None

    def suits(self, found: "Measurement | Survey") -> bool:
        return found.agent.suits(self.pinned_model)

    def current(self, entry: Entry | None) -> Measurement | None:
        """The candidate's last measurement, if it is of this entry and model."""
        return self._first_of(entry, [self.own.current])

    def _first_of(self, entry: Entry | None, measurements: Iterable[Measurement | None]) -> Measurement | None:
        for found in filter(None, measurements):
            if found.entry == entry and self.suits(found):
                return found
        return None

    @property
    def measurements(self) -> list[Measurement]:
        """Of any model, the newest first."""
        if self.own is self.committed:
            return self.own.measurements
        return self.own.measurements + self.committed.measurements

    def measurement(self, entry: Entry | None) -> Measurement | None:
        latest = self._first_of(entry, [self.own.current, self.committed.current])
        return latest or self._first_of(entry, self.measurements)

    @property
    def surveys(self) -> list["Survey"]:
        found = []
        for surveys in filter(None, (self.own.surveys, self.committed.surveys)):
            found += [surveys.current, *surveys.baselines]
        return list(filter(self.suits, found))

    def committed_pending_baseline(self, entry: Entry | None) -> Measurement | None:
        return _pending_baseline(self.committed, entry)

    def pending_baseline(self, entry: Entry | None) -> Measurement | None:
        """The measurement that `entry` has not been cleared against, if it went around the hook or was refused."""
        if committed := self.committed_pending_baseline(entry):
            return committed
        if self.own is not self.committed and self._was_taken_back(entry):
            return None
        return _pending_baseline(self.own, entry)

    def _was_taken_back(self, entry: Entry | None) -> bool:
        """A recording of an edit that was then undone is no baseline for anything."""
        own = self.own
        if not own.current or own.current.entry == entry:
            return False
        was_compared = any(found.before == entry_digest(entry) for found in own.comparisons)
        return was_compared or any(found.entry == entry for found in own.measurements)

    def is_spent(self, given: Acceptance) -> bool:
        """One that the baseline already holds was about an earlier change."""
        return any(given.identity == other.identity for other in self.committed.accepted)

    def in_force(self, against: Collection[str], *, is_rechecked: bool) -> tuple[Acceptance, ...]:
        """`against` names the baseline. `is_rechecked` is whether an earlier change is being judged again."""
        found = []
        for given in self.own.accepted:
            if self._covers(given, against, is_rechecked=is_rechecked):
                found.append(given)
            elif given.under_min_recall:
                found.append(given._replace(cases={}, hidden=(), unloaded=(), against=()))
        return tuple(found)

    def _covers(self, given: Acceptance, against: Collection[str], *, is_rechecked: bool) -> bool:
        is_its_baseline = any(name in against for name in given.against)
        if self.is_spent(given):
            return is_rechecked and is_its_baseline
        # In format 1, an acceptance names every baseline that it is for.
        return is_its_baseline or bool(given.candidate)

    def mark(self, *, is_rechecked: bool) -> Measurement | None:
        """The best entry. It is the baseline's, so that a change cannot lower it, except by an acceptance."""
        if is_rechecked:
            return self.own.mark or self.committed.mark
        if any(map(self._moves_the_mark, self.own.accepted)):
            return self.own.mark
        return self.committed.mark

    def _moves_the_mark(self, given: Acceptance) -> bool:
        """A new acceptance does, unless it is of a skill that was hidden or unloaded."""
        if given.hidden or given.unloaded:
            return False
        return not self.is_spent(given)


def _pending_baseline(track: Track, entry: Entry | None) -> Measurement | None:
    reference = track.reference
    if reference and reference.entry != entry:
        return reference
    return None
