"""One skill, as one call sees it against one base."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import NOTHING
from skillgate.gate.listings import Listings
from skillgate.gate.request import Request, Selected
from skillgate.measure.digests import entry_digest
from skillgate.measure.evidence import Obstacle
from skillgate.recordings.recording import NO_TRACK, History, Recording
from skillgate.runners import MATCHER


class Undrafted(NamedTuple):
    """Why a skill was not judged on drafted cases. One of these is set."""

    obstacle: Obstacle | None = None
    # What is wrong with the model's reply.
    problem: str = ""
    # The old description does not fire on them.
    is_zero: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Scope:
    request: Request
    # Every skill of the call, by its folder, and this one.
    selection: Mapping[str, Selected]
    selected: Selected
    # The base's name, and the changes since.
    base: str
    changes: Changes
    # See `share_listings`.
    shared_listings: Callable[[int, str], Listings]
    # Stands for the candidate's recording, once that has a new acceptance.
    amended: Recording | None = None
    # The change brings a lint error, so nothing else is judged.
    is_invalid: bool = False
    undrafted: Undrafted | None = None

    @cached_property
    def change(self) -> Change:
        return self.changes.of(self.selected.folder)

    def listings(self, group: str) -> Listings:
        return self.shared_listings(self.change.settings.probes, group)

    @property
    def commit(self) -> str | None:
        return self.changes.snapshots.base

    @property
    def runner(self) -> str:
        return self.changes.settings.runner

    @property
    def decides(self) -> bool:
        """Whether its base gives the skill its verdict. The others are asked for the recording's sake."""
        return self.base == self.selected.base

    @cached_property
    def completes(self) -> bool:
        """Whether the call is to bring the recording of an unchanged entry up to date."""
        change = self.change
        is_asked_for = self.request.complete or self.selected.is_completed
        if not is_asked_for or not self.decides or change.changes_listing:
            return False
        if self.request.accept and change.before:
            has_other_fields = change.before.paths != change.after.paths or change.triggers_changed
            if has_other_fields or change.hiding_losses:
                # What those lose is accepted with no agent.
                return False
        return self.selected.is_named or self.selected.is_rechecked or change.needs_recording

    @cached_property
    def is_rechecked(self) -> bool:
        """Whether its entry is the same, and it is checked against its recording."""
        is_asked_for = self.selected.is_rechecked or self.completes or not self.decides
        return is_asked_for and not self.change.changes_listing

    @property
    def owes_a_draft(self) -> bool:
        """Whether it has no case to be judged on, and the settings call for drafted ones."""
        change = self.change
        if change.settings.on_no_evals != "draft" or self.runner == MATCHER or not change.can_be_drafted_for:
            return False
        if self.commit in (None, NOTHING) or not self.decides or self.is_invalid:
            return False
        # Only a draft that is saved meets that demand.
        if change.settings.require_evals and not self.request.saves_in_place:
            return False
        if self.undrafted:
            return not self.undrafted.is_zero
        return not self.request.reuses or entry_digest(change.old_entry) not in self.history().own.silent

    @property
    def recording(self) -> Recording:
        return self.change.recording if self.amended is None else self.amended

    def history(self, runner: str | None = None) -> History:
        runner = runner or self.runner
        own = self.recording.get(runner, NO_TRACK)
        return History(own, self.change.old_recording.get(runner, NO_TRACK), self.changes.settings.model)


def share_listings(changes: Changes, selected: Container[str]) -> Callable[[int, str], Listings]:
    """The listings that the skills of a call have in common, by the most probes and the group's path."""

    @cache
    def of_group(most_probes: int, path: str) -> Listings:
        group = changes.group(path)
        judged = {name for name in group.changed if group.folders[name] in selected}
        return Listings(group, most_probes=most_probes, judged=judged)

    return of_group
