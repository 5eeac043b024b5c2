"""What differs between two snapshots, in skills and groups."""

from collections.abc import Iterable
from functools import cached_property

from skillgate.catalog.catalog import Catalog
from skillgate.changes.change import Change
from skillgate.changes.group import Group
from skillgate.changes.loading import Loading
from skillgate.changes.locations import Locations
from skillgate.changes.renames import renames
from skillgate.changes.snapshots import Snapshots, is_recording
from skillgate.recordings.store import path_of
from skillgate.repo.snapshot import above, basename, join, parent
from skillgate.repo.tree import Tree
from skillgate.skills import names
from skillgate.skills.skill import FILE_NAME, Skill


class Changes:
    """The catalogs of both sides, for one runner. A skill is read only when it is asked for, as a `Change`."""

    def __init__(self, snapshots: Snapshots, after: Catalog | None = None) -> None:
        """`after` is the candidate's catalog, if it has been read already."""
        self.snapshots = snapshots
        self.settings = settings = snapshots.settings
        self.old_settings = snapshots.old_settings
        self.after = after or Catalog(snapshots.candidate, settings, is_for_runner=True)
        # A change to `evals` or `eval-keys` must not drop the baseline's cases.
        places = tuple(dict.fromkeys(settings.evals + self.old_settings.evals))
        with_old_evals = settings._replace(evals=places, eval_keys=self.old_settings.eval_keys)
        self._has_new_keys = settings.eval_keys != self.old_settings.eval_keys
        like = self.after if self._are_only_texts_changed() else None
        self.before = Catalog(snapshots.baseline, with_old_evals, like=like, is_for_runner=True)
        self.parents = [Catalog(tree, with_old_evals, is_for_runner=True) for tree in snapshots.merging]
        self.locations = {catalog: Locations(catalog) for catalog in (self.after, self.before, *self.parents)}
        self.renames = renames(self.before, self.after)
        self._obeys_policy = names.CODEX_POLICY in settings.loader.obeys
        self._has_new_settings = any(path.endswith(settings.loader.settings) for path in snapshots.changed)
        self._changes: dict[str, Change] = {}
        self._groups: dict[str, Group] = {}
        self.loading = Loading(snapshots, self.before, self.after, self.parents, self.renames)

    def since(self, commit: str | None) -> "Changes":
        """The same candidate against another baseline."""
        return Changes(self.snapshots.against(commit), self.after)

    def of(self, folder: str) -> Change:
        if folder not in self._changes:
            self._changes[folder] = self._change(folder)
        return self._changes[folder]

    def group(self, path: str) -> Group:
        if path not in self._groups:
            folders = self.after.groups.members[path].values()
            touched = {member: self.of(member) for member in folders if self.is_touched(member)}
            self._groups[path] = Group(
                path, self.after, touched, self.loading.departed(path), self.locations[self.after]
            )
        return self._groups[path]

    def groups_of(self, folder: str) -> list[Group]:
        return [self.group(path) for path in self.after.groups.distinct(folder)]

    def is_touched(self, folder: str) -> bool:
        """Whether its SKILL.md differs, the places that it loads in, or its eval set."""
        if self.is_edited(folder) or self.loading.differs(folder):
            return True
        return self._evals_may_differ and folder in self.after.files and self._evals_differ(folder)

    def is_edited(self, folder: str) -> bool:
        file = self.after.listable[folder]
        if file in self.snapshots.changed or folder in self.snapshots.changed:
            return True
        if self.before.listable.get(folder) != file:
            return True
        if self._obeys_policy and join(folder, names.CODEX_POLICY) in self.snapshots.changed:
            return True
        # The agent's settings can cut an entry, and turn it on or off.
        return self._has_new_settings and self.before.skill(folder).listed != self.after.skill(folder).listed

    @cached_property
    def rerecorded(self) -> set[str]:
        """The skills whose recording this change writes or deletes, under whichever name it lies."""
        paths = set(filter(is_recording, self.snapshots.changed))
        for tree in self.snapshots.merging:
            paths &= self.snapshots.candidate.differences(tree)
        if not paths:
            return set()
        found = {folder for folder in self.after.listable if path_of(folder) in paths}
        found |= {folder for folder, old in self.renames.items() if path_of(old) in paths}
        for folder in found:
            paths -= {path_of(folder), path_of(self.renames.get(folder, folder))}
        if paths:
            # The rest may lie under a name from before an earlier rename.
            for catalog in (self.before, self.after):
                found |= {folder for folder, path in self.locations[catalog].left_behind.items() if path in paths}
        return found

    @property
    def removed(self) -> list[str]:
        kept = set(self.renames.values())
        return [folder for folder in self.before.files if folder not in self.after.files and folder not in kept]

    @cached_property
    def unstaged(self) -> set[str]:
        """The paths in which the work tree differs from the candidate."""
        on_disk = self.snapshots._replace(candidate=self.snapshots.repository.work_tree()).with_submodules()
        return on_disk.candidate.differences(self.snapshots.candidate)

    def old_skill(self, folder: str) -> Skill:
        """The baseline's, without parsing a second time what did not change."""
        if folder in self.after.listable and not self.is_edited(folder):
            return self.after.skill(folder)
        return self.before.skill(folder)

    def tree_of(self, catalog: Catalog) -> Tree:
        """Of a skill's origin."""
        trees = (self.snapshots.candidate, self.snapshots.baseline, *self.snapshots.merging)
        return trees[[self.after, self.before, *self.parents].index(catalog)]

    def not_excluded(self, submodules: Iterable[str]) -> list[str]:
        is_excluded = self.after.found.is_excluded
        return [path for path in submodules if not is_excluded(path) and not is_excluded(join(path, FILE_NAME))]

    def missing_in(self, group: str) -> list[str]:
        """The submodules that are not at hand, and that lie in the group's folder or are linked there."""
        missing = self.not_excluded(self.snapshots.missing)
        if not missing:
            return []
        plugins = [plugin for plugin in self.after.found.plugins.found if group == f"plugin:{plugin.name}"]
        folders = {group, *(path for plugin in plugins for path in plugin.paths)}
        places = [place for place in (*missing, *self.after.found.links) if {place, parent(place)} & folders]
        reached = set(map(self.after.snapshot.resolve, places))
        return [submodule for submodule in missing if submodule in reached]

    def _change(self, folder: str) -> Change:
        after = self.after.skill(folder)
        origin, old_folder = self._origin(after)
        before = None
        if (old_file := origin.listable.get(old_folder)) is not None:
            has_same_name = basename(old_folder) == basename(folder) and not after.is_command
            if has_same_name and self._files_decide and self._is_same_file(origin, old_file, after.file):
                before = after._replace(folder=old_folder, file=old_file)
            else:
                before = origin.skill(old_folder)

        locations = self.locations[self.after]
        old_recording = self.locations[origin].path(old_folder)
        paths = [path_of(folder), path_of(old_folder)]
        if not any(map(locations.holds, paths)):
            paths.append(locations.path(folder))
        if old_recording not in paths and old_recording in locations.orphans:
            # This change made it unrecognisable, but the baseline knows whose it is.
            paths.append(old_recording)
        recording = next(filter(locations.holds, paths), None)
        has_same_recording = origin is self.after or (
            recording is not None and self._is_same_file(origin, old_recording, recording)
        )

        losses = self.loading.losses(folder)
        return Change(
            catalog=self.after,
            after=after,
            origin=origin,
            before=before,
            old_settings=self.old_settings,
            has_same_eval_files=self._has_same_eval_files(origin, before, after),
            entered=self.loading.entered(folder, losses),
            losses=losses,
            relisted=self.loading.relisted(folder),
            recording_paths=tuple(dict.fromkeys(paths)),
            old_recording_path=old_recording,
            has_same_recording=has_same_recording,
        )

    def _origin(self, skill: Skill) -> tuple[Catalog, str]:
        """Where the skill comes from. In a merge, that is the parent that it was taken from; among equals, HEAD."""
        if not self.snapshots.changed:
            return self.after, skill.folder
        sides = [(self.before, self.renames.get(skill.folder, skill.folder))]
        if not self.parents:
            return sides[0]
        sides += [(catalog, skill.folder) for catalog in self.parents]
        return max(sides, key=lambda side: self._likeness(skill, *side))

    def _likeness(self, skill: Skill, catalog: Catalog, folder: str) -> tuple[bool, ...]:
        """The greater, the likelier it is that the skill was taken from there."""
        if folder not in catalog.listable or catalog.skill(folder).entry != skill.entry:
            return ()
        has_same_frontmatter = catalog.skill(folder).block.text == skill.block.text
        has_same_cases = catalog.eval_set(folder) == self.after.eval_set(skill.folder)
        return folder == skill.folder, has_same_frontmatter, has_same_cases

    def _is_same_file(self, origin: Catalog, old: str, new: str) -> bool:
        """What git knows to be the same is not parsed twice. That halves the work of a bulk change."""
        return origin is self.before and self.snapshots.baseline.has_same_file(old, self.snapshots.candidate, new)

    @cached_property
    def _files_decide(self) -> bool:
        """Whether the agent lists a file the same way on both sides, wherever it lies."""
        trees = (self.snapshots.baseline, self.snapshots.candidate)
        has_settings = any(tree.has_path_with(name) for tree in trees for name in self.settings.loader.settings)
        return not has_settings and not self._obeys_policy

    def _has_same_eval_files(self, origin: Catalog, before: Skill | None, after: Skill) -> bool:
        if before is None or before.names != after.names:
            return False
        if origin is self.after or after.is_command:
            return True
        if self._has_new_keys or not self._has_same_suite_cases(origin, before.folder, after.folder):
            return False
        old = origin.finder.places(before.folder, before.names)
        new = self.after.finder.places(after.folder, after.names)
        return len(old) == len(new) and all(
            was.reach == now.reach == "own"
            and basename(was.path) == basename(now.path)
            and self._is_same_file(origin, was.path, now.path)
            and not self.after.finder.refers_to_others(now.path)
            for was, now in zip(old, new, strict=True)
        )

    def _has_same_suite_cases(self, origin: Catalog, old_folder: str, folder: str) -> bool:
        if not origin.found.suite_files and not self.after.found.suite_files:
            return True
        return origin.finder.suites.files_for(old_folder) == self.after.finder.suites.files_for(folder)

    def _are_only_texts_changed(self) -> bool:
        """Whether only recordings differ, and files of skills that were there before. Most changes are like that."""
        if self._other_changed_files:
            return False
        baseline, candidate = self.snapshots.baseline, self.snapshots.candidate
        for path in filter(names.is_skill_file, self.snapshots.changed):
            # What is only a page now may have been a skill.
            if basename(path) != FILE_NAME or path in self.after.found.pages:
                return False
            if not baseline.kind(path) == candidate.kind(path) == "file":
                return False
        return True

    @cached_property
    def _evals_may_differ(self) -> bool:
        if self.old_settings.evals != self.settings.evals or self._has_new_keys:
            return True
        changed = self._other_changed_files
        # A suite can refer to a file of any name.
        if changed and self.after.found.suite_files:
            return True
        return any(self.snapshots.may_be_evals(path) or basename(path) == "evals" for path in changed)

    @cached_property
    def _other_changed_files(self) -> list[str]:
        """Those that are neither a skill's file nor a recording."""
        return [path for path in self.snapshots.changed if not names.is_skill_file(path) and not is_recording(path)]

    def _evals_differ(self, folder: str) -> bool:
        # Only a skill at the root has to be read for its name, until one of its files turns out changed.
        skill_names = [basename(folder)] if folder else self.after.skill(folder).names
        old = self.before.finder.places(folder, skill_names)
        new = self.after.finder.places(folder, skill_names)
        has_same_files = old == new and not any(self._may_differ(place.path) for place in new)
        if has_same_files and not self._has_new_keys and self._has_same_suite_cases(self.before, folder, folder):
            return False
        return self.before.eval_set(folder) != self.after.eval_set(folder)

    def _may_differ(self, eval_file: str) -> bool:
        """It, or a workspace that it names."""
        if eval_file in self.snapshots.changed:
            return True
        if parent(eval_file) not in self._changed_folders:
            return False
        return self.after.finder.may_name_a_folder(eval_file) or self.before.finder.may_name_a_folder(eval_file)

    @cached_property
    def _changed_folders(self) -> set[str]:
        return {folder for path in self._other_changed_files for folder in above(parent(path))}
