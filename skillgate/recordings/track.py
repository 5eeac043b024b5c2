"""What a recording holds, whichever format it was read from."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from skillgate.judge.standard import Acceptance
from skillgate.judge.task import Comparison, Measurement

if TYPE_CHECKING:
    from skillgate.recordings.surveys import Surveys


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
    # What format 1 held. It is kept for as long as the entry stays the same.
    surveys: "Surveys | None" = None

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
            found += [survey.measurement() for survey in self.surveys.baselines]
        return found


# By runner.
Recording = Mapping[str, Track]
