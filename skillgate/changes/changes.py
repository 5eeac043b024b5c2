"""What differs between two snapshots, in skills and groups."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from skillgate.catalog.catalog import Catalog
from skillgate.changes.change import Change
from skillgate.changes.group import Group
from skillgate.changes.loading import Loading
from skillgate.changes.locations import Locations
from skillgate.changes.renames import renames
from skillgate.changes.snapshots import Snapshots, is_recording
from skillgate.evals.places import Place
from skillgate.recordings.store import path_of
from skillgate.repo.snapshot import above, basename, join, parent
from skillgate.repo.tree import Tree
from skillgate.skills import names
from skillgate.skills.skill import FILE_NAME, Skill

# Fewer skills than this are read as quickly one by one.
_MANY = 50


class Changes:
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

    def _are_only_texts_changed(self) -> bool:
        """Those of skills that were there before, and of recordings. Most changes are like that."""
        if self._other_changed_files:
            return False
        return all(map(self._is_edited_in_place, filter(names.is_skill_file, self.snapshots.changed)))

    def _is_edited_in_place(self, path: str) -> bool:
        # What is only a page now may have been a skill.
        if basename(path) != FILE_NAME or path in self.after.found.pages:
            return False
        return self.snapshots.baseline.kind(path) == self.snapshots.candidate.kind(path) == "file"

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

    def is_touched(self, folder: str) -> bool:
        """Whether its SKILL.md differs, the places that it loads in, or its eval set."""
        if self.is_edited(folder) or self.loading.differs(folder):
            return True
        return self._evals_may_differ and folder in self.after.files and self._evals_differ(folder)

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

    def _has_same_suite_cases(self, origin: Catalog, old_folder: str, folder: str) -> bool:
        if not origin.found.suite_files and not self.after.found.suite_files:
            return True
        return origin.finder.suites.files_for(old_folder) == self.after.finder.suites.files_for(folder)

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
        folders: set[str] = set()
        for path in self._other_changed_files:
            folders.update(above(parent(path)))
        return folders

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
        return found | self._left_behind_in(paths)

    def _left_behind_in(self, paths: set[str]) -> set[str]:
        """The skills whose recording lies in one of these files, under a name from before an earlier rename."""
        if not paths:
            return set()
        left_behind = [
            *self.locations[self.before].left_behind.items(),
            *self.locations[self.after].left_behind.items(),
        ]
        return {folder for folder, path in left_behind if path in paths}

    @cached_property
    def unstaged(self) -> set[str]:
        """The paths in which the work tree differs from the candidate."""
        on_disk = self.snapshots._replace(candidate=self.snapshots.repository.work_tree()).with_submodules()
        return on_disk.candidate.differences(self.snapshots.candidate)

    @property
    def removed(self) -> list[str]:
        kept = set(self.renames.values())
        return [folder for folder in self.before.files if folder not in self.after.files and folder not in kept]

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

    def old_skill(self, folder: str) -> Skill:
        """The baseline's, without parsing a second time what did not change."""
        if folder in self.after.listable and not self.is_edited(folder):
            return self.after.skill(folder)
        return self.before.skill(folder)

    def read_ahead(self, folders: Sequence[str]) -> None:
        """The files of these skills, where there are so many that it saves time."""
        if len(folders) < _MANY or self._changes:
            return
        files = [self.after.listable[folder] for folder in folders]
        wanted = list(files)
        for folder in folders:
            # Of a skill that only moved, nothing else is read.
            if folder and folder not in self.renames:
                wanted += [*self._likely_eval_files(folder), path_of(folder)]
        self.snapshots.candidate.read_ahead(wanted)
        self.snapshots.baseline.read_ahead(self.snapshots.changed.intersection(files))

    def _likely_eval_files(self, folder: str) -> list[str]:
        below = self.snapshots.candidate.walk(folder)
        return [path for path, _ in below if names.is_data(path) and names.hints_at_evals(path)]

    def of(self, folder: str) -> Change:
        if folder not in self._changes:
            self._changes[folder] = self._change(folder)
        return self._changes[folder]

    def _change(self, folder: str) -> Change:
        after = self.after.skill(folder)
        origin, old_folder = self._origin(after)
        before = self._before(origin, old_folder, after)
        old_recording = self.locations[origin].path(old_folder)
        paths = self._recording_paths(folder, old_folder, old_recording)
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
            recording_paths=paths,
            old_recording_path=old_recording,
            has_same_recording=self._has_same_recording(origin, old_recording, paths),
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

    def _before(self, origin: Catalog, folder: str, after: Skill) -> Skill | None:
        if folder not in origin.listable:
            return None
        file = origin.listable[folder]
        has_same_name = basename(folder) == basename(after.folder) and not after.is_command
        if has_same_name and self._files_decide and self._is_same_file(origin, file, after.file):
            return after._replace(folder=folder, file=file)
        return origin.skill(folder)

    def _has_same_eval_files(self, origin: Catalog, before: Skill | None, after: Skill) -> bool:
        if before is None or before.names != after.names:
            return False
        if origin is self.after or after.is_command:
            return True
        if self._has_new_keys or not self._has_same_suite_cases(origin, before.folder, after.folder):
            return False
        old = origin.finder.places(before.folder, before.names)
        new = self.after.finder.places(after.folder, after.names)
        return len(old) == len(new) and all(map(partial(self._is_same_set, origin), old, new))

    def _is_same_set(self, origin: Catalog, old: Place, new: Place) -> bool:
        is_read_alike = old.reach == new.reach == "own" and basename(old.path) == basename(new.path)
        if not is_read_alike:
            return False
        if not self._is_same_file(origin, old.path, new.path):
            return False
        return not self.after.finder.refers_to_others(new.path)

    def _has_same_recording(self, origin: Catalog, old: str, paths: Sequence[str]) -> bool:
        if origin is self.after:
            return True
        new = next(filter(self.locations[self.after].holds, paths), None)
        return new is not None and self._is_same_file(origin, old, new)

    def _recording_paths(self, folder: str, old_folder: str, old_recording: str) -> tuple[str, ...]:
        locations = self.locations[self.after]
        paths = [path_of(folder), path_of(old_folder)]
        if not any(map(locations.holds, paths)):
            paths.append(locations.path(folder))
        if old_recording not in paths and old_recording in locations.orphans:
            # This change made it unrecognisable, but the baseline knows whose it is.
            paths.append(old_recording)
        return tuple(dict.fromkeys(paths))

    def tree_of(self, catalog: Catalog) -> Tree:
        """Of a skill's origin."""
        trees = (self.snapshots.candidate, self.snapshots.baseline, *self.snapshots.merging)
        return trees[[self.after, self.before, *self.parents].index(catalog)]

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
