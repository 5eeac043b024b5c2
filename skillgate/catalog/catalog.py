"""The skills of one snapshot. Paths are found at once; a file is read only when it is asked for."""

import copy
from collections.abc import Iterable, Mapping
from functools import cached_property

from skillgate.errors import SkillgateError
from skillgate.evals.evalsets import EvalSet
from skillgate.evals.finder import Finder
from skillgate.repo.snapshot import Snapshot, above, basename, parent
from skillgate.runners import CLAUDE, LOADERS
from skillgate.settings import Settings
from skillgate.skills.discovery import Discovery
from skillgate.skills.groups import Groups
from skillgate.skills.skill import Skill


class Catalog:
    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        *,
        within: Iterable[str] = ("",),
        like: "Catalog | None" = None,
        is_for_runner: bool = False,
    ) -> None:
        """`like` differs from it in nothing but the text of skills' files, so its search and its suites serve.

        Skills are read as Claude Code lists them. With `is_for_runner`, as the agent of the settings' runner does.
        """
        self.snapshot = snapshot
        self.settings = settings
        self.found: Discovery
        if like:
            self.found = like.found.for_snapshot(snapshot)
        else:
            self.found = Discovery(snapshot, settings.exclude, within)
        # Each skill's file, by its folder.
        self.files = self.found.files
        self._skills: dict[str, Skill] = {}
        self._views: dict[str, Skill] = {}
        self._is_for_runner = is_for_runner
        self._eval_sets: dict[str, EvalSet] = {}
        self.finder: Finder = Finder(self.found, settings.evals, self.is_skill_name, lambda: self.groups)
        if like and self.found.suite_files:
            self.finder.suites.readings = like.finder.suites.readings

    def is_skill_name(self, name: str) -> bool:
        return name in self._names

    @cached_property
    def _names(self) -> set[str]:
        folders = set(self.files)
        # Lint may have been pointed at one skill of several.
        for above_a_skill in set(map(parent, self.files)):
            if basename(above_a_skill) == "skills":
                folders.update(self.snapshot.children(above_a_skill))
        return set(map(self.found.name, folders))

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.found, self.settings.groups)

    def siblings(self, folder: str, group: str) -> list[Skill]:
        return [self.skill(other) for other in self.groups.members[group].values() if other != folder]

    def for_runner(self, settings: Settings) -> "Catalog":
        """`settings` differ in the runner alone, so the two catalogs share the files that either has parsed."""
        other = copy.copy(self)
        other.settings = settings
        other._views = {}
        other._is_for_runner = True
        return other

    def by_runner(self) -> list["Catalog"]:
        return list(map(self.for_runner, self.settings.by_runner()))

    def skill(self, folder: str) -> Skill:
        if not self._is_for_runner or self.settings.loader is LOADERS[CLAUDE]:
            return self.as_written(folder)
        if folder not in self._views:
            from skillgate.skills.views import as_listed

            self._views[folder] = as_listed(self.as_written(folder), self.settings.loader, self.snapshot)
        return self._views[folder]

    def as_written(self, folder: str) -> Skill:
        """The same whatever the runner."""
        if folder not in self._skills:
            skill = self.found.read(folder)
            if self.settings.groups and folder in self.groups.qualified:
                skill = skill.named(self.groups.qualified[folder])
            self._skills[folder] = skill
        return self._skills[folder]

    def is_read(self, folder: str) -> bool:
        return folder in self._skills

    def read_ahead(self, folders: Iterable[str]) -> None:
        """These skills will be asked for."""
        self.snapshot.read_ahead(self.files[folder] for folder in folders if not self.is_read(folder))

    def skills(self) -> list[Skill]:
        return [self.skill(folder) for folder in self.files]

    def eval_set(self, folder: str) -> EvalSet:
        if folder not in self._eval_sets:
            self._eval_sets[folder] = self.finder.eval_set(self.as_written(folder))
        return self._eval_sets[folder]

    def with_eval_sets(self, by_folder: Mapping[str, EvalSet]) -> "Catalog":
        other = copy.copy(self)
        other._eval_sets = {**self._eval_sets, **by_folder}
        return other

    def without_evals(self) -> list[Skill]:
        """The skills that a model may choose and no eval set gates."""
        return [skill for skill in self.skills() if not skill.disabled and not self.eval_set(skill.folder).files]

    def forget(self, folder: str) -> None:
        """Lets one pass over a large catalog run in constant memory."""
        self._skills.pop(folder, None)
        self._eval_sets.pop(folder, None)
        self.finder.forget()

    def named(self, name: str) -> list[str]:
        """The folders of the skills that go by it: as a folder, in the frontmatter, or as `plugin:skill`."""
        prefix, _, bare = name.rpartition(":")
        folders = self._with_bare_name(bare)
        if not prefix:
            return folders
        return [folder for folder in folders if prefix in self.groups.prefixes(folder)]

    def _with_bare_name(self, name: str) -> list[str]:
        """The skills' files are read only if no folder has that name."""
        folders = [folder for folder in self.files if basename(folder) == name]
        if folders:
            return folders
        return [folder for folder in self.files if name in self.as_written(folder).names]

    def no_skill(self, given: str) -> SkillgateError:
        import difflib

        known = set(self.files)
        if "/" not in given:
            known = set(map(self.found.name, known))
        near = difflib.get_close_matches(given, sorted(known), n=1, cutoff=0.75)
        mend = f'Did you mean "{near[0]}"?' if near else "See: skillgate list"
        return SkillgateError(f"no skill at {given}, and none of that name. {mend}")

    def owner(self, path: str) -> str | None:
        """The folder of the skill that holds `path`, or that it is a link to."""
        for place in (path, *above(path)):
            if place in self.files:
                return place
            if place in self.found.aliases:
                return self.found.aliases[place]
        return None
