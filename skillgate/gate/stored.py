"""What the recordings in the two snapshots say about one skill."""

from dataclasses import dataclass
from functools import cached_property

from skillgate.errors import SkillgateError
from skillgate.gate.changes import Change
from skillgate.gate.pairs import stored_pair
from skillgate.gate.result import Verdict
from skillgate.gate.verdict import Standard
from skillgate.measure import store
from skillgate.measure.measurement import Measurement, Questions, digest
from skillgate.measure.recording import Acceptance, Recording, Track
from skillgate.repo.snapshot import Snapshot
from skillgate.settings import Settings
from skillgate.skills.skill import Entry


@dataclass(frozen=True)
class Stored:
    change: Change
    candidate: Snapshot
    settings: Settings

    @cached_property
    def recording(self) -> Recording:
        """The candidate's. After a rename it may still lie under the old name."""
        return next((found for path in self.change.recordings if (found := store.read(self.candidate, path))), {})

    @cached_property
    def old_recording(self) -> Recording:
        if self.change.origin.snapshot is self.candidate:
            return self.recording
        try:
            return store.read(self.change.origin.snapshot, self.change.old_recording)
        except SkillgateError:
            # This may be the change that mends it.
            return {}

    @property
    def own(self) -> Track:
        return self.recording.get(self.settings.runner, Track())

    @property
    def committed(self) -> Track:
        return self.old_recording.get(self.settings.runner, Track())

    @property
    def everything(self) -> list[Measurement]:
        return self.own.measurements + self.committed.measurements

    @property
    def measurements(self) -> list[Measurement]:
        return [found for found in self.everything if found.context.suits(self.settings.model)]

    def acceptances(self, runner: str, baseline: object, *, judged_again: bool) -> tuple[Acceptance, ...]:
        """For a new change, one that the baseline already holds was about an earlier change."""
        spent = () if judged_again else self.old_recording.get(runner, Track()).accepted
        return _in_force(self.recording.get(runner, Track()), baseline, spent)

    def committed_debt(self, entry: Entry | None) -> Measurement | None:
        return _debt(self.committed, entry)

    def debt(self, entry: Entry | None) -> Measurement | None:
        """The measurement that `entry` has not yet been cleared against, if it went around the hook."""
        owed = self.committed_debt(entry)
        own = self.own
        if owed or own is self.committed or not own.current:
            return owed
        # A recording of an edit that was then taken back holds nobody to anything.
        taken_back = own.current.entry != entry and any(found.entry == entry for found in own.measurements)
        return None if taken_back else _debt(own, entry)

    def mismatch(self, entry: Entry | None, questions: Questions) -> str:
        """Which input keeps the recordings from answering for this entry."""
        path = next(filter(self.candidate.kind, self.change.recordings), self.change.old_recording)
        side = "this" if entry == self.change.after.listed else "the baseline's"
        everything = self.everything
        if not everything:
            runners = sorted({*self.recording, *self.old_recording} - {self.settings.runner, "triggers"})
            if runners:
                return f"{path} was made with the runner {runners[0]}, not {self.settings.runner}"
            return "there is no recording"
        same = [found for found in everything if found.entry == entry]
        if matching := [found for found in same if found.context.suits(self.settings.model)]:
            lacking = min((found.lacks(questions) for found in matching), key=len)
            more = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
            return f'{path} lacks the query "{lacking[0].query[:60]}"{more} for {side} description'
        if same:
            return f"{path} was made with the model {same[0].context.model}, not {self.settings.model}"
        recorded = everything[0].entry
        if not entry or not recorded:
            return f"{path} lacks the siblings' runs without this skill"
        differing = [key for key, old, new in zip(Entry._fields, recorded, entry, strict=True) if old != new]
        what = " and ".join(dict.fromkeys(key.replace("alias", "name") for key in differing))
        return f"{path} is of another {what} than {side} one"


def _in_force(track: Track, baseline: object, spent: tuple[Acceptance, ...] = ()) -> tuple[Acceptance, ...]:
    found = []
    for given in track.accepted:
        if given not in spent and digest(baseline) in given.against:
            found.append(given)
        elif given.under_min_recall:
            found.append(given._replace(cases=(), hidden=()))
    return tuple(found)


def fails(track: Track) -> bool:
    """Whether the stored pair is a regression that nobody accepted."""
    if not track.current or not track.baseline:
        return False
    standard = Standard(accepted=_in_force(track, track.baseline.entry))
    return stored_pair(track.current, track.baseline).judge(standard).verdict is Verdict.REGRESSION


def _debt(track: Track, entry: Entry | None) -> Measurement | None:
    owed = track.baseline if fails(track) else track.current
    return owed if owed and owed.entry != entry else None
