"""One skill, before and after."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from skillgate.catalog.catalog import Catalog
from skillgate.changes.cases import LeftOut, MergedCase, labels, left_out, merge, required
from skillgate.changes.unloading import Loss
from skillgate.errors import SkillgateError
from skillgate.evals.evalsets import EvalSet
from skillgate.judge.result import Key
from skillgate.recordings import store
from skillgate.recordings.recording import Recording
from skillgate.settings import Settings
from skillgate.skills.mounts import Mount
from skillgate.skills.skill import Entry, Skill
from skillgate.skills.triggers import Triggers


@dataclass(frozen=True, kw_only=True, eq=False)
class Change:
    """One skill, as the baseline and the candidate have it."""

    catalog: Catalog
    after: Skill
    # The baseline's catalog; while a merge is committed, that of the parent which the skill comes from.
    origin: Catalog
    # None for a new skill.
    before: Skill | None
    old_settings: Settings
    # Whether git knows them to be the same on both sides. Then they are read once, or not at all.
    has_same_eval_files: bool
    # The groups that it has come into from elsewhere, and the places in which it no longer loads.
    entered: Collection[str] = ()
    losses: Sequence[Loss] = ()
    # The groups in which its plugin or its link has a new name, each with how the agent came by it before.
    relisted: Mapping[str, Mount]
    # Where the candidate's recording may lie, its rightful place first; and where the baseline's does.
    recording_paths: tuple[str, ...]
    old_recording_path: str
    has_same_recording: bool

    @property
    def folder(self) -> str:
        return self.after.folder

    @cached_property
    def settings(self) -> Settings:
        """Those that it is judged by. A change cannot loosen the gate for a skill that it also edits."""
        settings = self.catalog.settings
        if self.before and (self.changes_listing or self.triggers_changed):
            return settings.no_looser_than(self.old_settings)
        return settings

    @property
    def evals(self) -> EvalSet:
        return self.catalog.eval_set(self.folder)

    @cached_property
    def old_evals(self) -> EvalSet:
        if not self.before:
            return EvalSet()
        if self.has_same_eval_files and not self.is_renamed:
            return self.evals
        return self.origin.eval_set(self.before.folder)

    @cached_property
    def cases(self) -> tuple[MergedCase, ...]:
        return merge(self.old_evals.cases, self.evals.cases)

    @property
    def labels(self) -> dict[str, bool]:
        """Of its present cases that the runner is given, by prompt."""
        return labels(self.evals.cases, self.catalog.settings)

    @cached_property
    def left_out(self) -> LeftOut:
        return left_out(self.cases, self.evals, self.catalog.settings)

    @property
    def old_entry(self) -> Entry | None:
        return self.before.listed if self.before else None

    @property
    def entry_changed(self) -> bool:
        return self.after.listed != self.old_entry

    @property
    def changes_listing(self) -> bool:
        return self.entry_changed or any(map(self.changes_listing_of, [*self.entered, *self.relisted]))

    def changes_listing_of(self, group: str) -> bool:
        if self.entry_changed:
            return True
        return (group in self.entered or group in self.relisted) and self.after.listed is not None

    def renaming(self, group: str) -> tuple[str, str] | None:
        """The name that the model saw there and the one that it sees now, if its plugin or its link is renamed."""
        mount = self.catalog.groups.mount(self.folder, group)
        if group not in self.relisted or not mount or not self.old_entry or not self.after.listed:
            return None
        return self.relisted[group].listed(self.old_entry).listed_name, mount.listed(self.after.listed).listed_name

    @property
    def groups(self) -> Sequence[str]:
        return self.catalog.groups.distinct(self.folder)

    @cached_property
    def hiding_losses(self) -> Sequence[Loss]:
        """Those that are regressions. They hide nothing from a skill with no positive case, or one hidden already."""
        losses = [loss for loss in self.losses if loss.hides]
        return losses if losses and self.old_entry and self.written_positives else ()

    @property
    def written_positives(self) -> list[MergedCase]:
        """Hiding a skill from these is refused with no run. A draft that nobody has reviewed cannot do that."""
        if self.evals.draft:
            return []
        return [item for item in self.cases if item.case.should_trigger]

    @property
    def old_triggers(self) -> Triggers:
        return self.before.triggers if self.before else Triggers()

    @cached_property
    def triggers_changed(self) -> bool:
        if self.after.is_command or (self.before and self.before.block.text == self.after.block.text):
            return False
        return not self.after.triggers.same_as(self.old_triggers)

    @property
    def cases_changed(self) -> bool:
        return not self.has_same_eval_files and self.evals.cases != self.old_evals.cases

    @cached_property
    def newly_required(self) -> frozenset[Key]:
        """The cases that the change demands to be good, and that the baseline did not."""
        if not self.cases_changed:
            return frozenset()
        old = {(case.prompt, case.should_trigger) for case in self.old_evals.cases if case.required}
        return required(case for case in self.evals.cases if (case.prompt, case.should_trigger) not in old)

    @property
    def deletes_eval_set(self) -> bool:
        """It may also be emptied, moved away, or taken out of the settings."""
        return self.cases_changed and not self.evals.cases and not self.evals.unreadable

    @property
    def is_renamed(self) -> bool:
        return bool(self.before and self.before.folder != self.after.folder)

    @property
    def is_only_moved(self) -> bool:
        """Its name, its frontmatter and its eval files are as they were."""
        if not self.before or not self.is_renamed:
            return False
        return self.before.block is self.after.block and self.has_same_eval_files

    @property
    def can_be_drafted_for(self) -> bool:
        """Whether the model sees a change to a skill that has no case, or only shared ones that pass without it."""
        if not self.after.listed or self.after.is_command or not self.changes_listing:
            return False
        return not any(item.case.needs_its_skill for item in self.cases) and self.catalog.lacks_own_cases(self.folder)

    @property
    def needs_recording(self) -> bool:
        """Whether its recording has to follow the change."""
        return self.changes_listing or self.cases_changed or self.is_renamed

    @property
    def misplaced(self) -> list[str]:
        """Files under an old name that hold its recording."""
        return [path for path in self.recording_paths[1:] if self.catalog.snapshot.kind(path)]

    @property
    def recording_path(self) -> str:
        """Where its recording lies, else where the baseline's did."""
        return next(filter(self.catalog.snapshot.kind, self.recording_paths), self.old_recording_path)

    def read_recording(self) -> Recording:
        """Raises if it is corrupt."""
        return self.recording

    @cached_property
    def recording(self) -> Recording:
        for path in self.recording_paths:
            if found := store.read(self.catalog.snapshot, path):
                return found
        return {}

    @cached_property
    def old_recording(self) -> Recording:
        if self.has_same_recording:
            return self.recording
        try:
            return store.read(self.origin.snapshot, self.old_recording_path)
        except SkillgateError:
            # This may be the change that mends it.
            return {}
