"""The skills and commands of one snapshot. Paths are found at once; a file is read only when it is asked for."""

import copy
import difflib
from collections.abc import Iterable, Mapping
from functools import cached_property

from skillgate.errors import SkillgateError
from skillgate.evals import filenames
from skillgate.evals.evalsets import OWN, EvalSet
from skillgate.evals.finder import Finder
from skillgate.repo.snapshot import Snapshot, above, basename, parent
from skillgate.runners import listing_agent
from skillgate.settings import Settings
from skillgate.skills.discovery import Discovery
from skillgate.skills.groups import Groups
from skillgate.skills.lineups import Lineups
from skillgate.skills.mounts import Mounts
from skillgate.skills.policies import Ban
from skillgate.skills.skill import Skill, load_command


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
            self.found = Discovery(snapshot, settings.exclude, within, filenames.starts_suite)
        # Each skill's file, by its folder.
        self.files = self.found.files
        self._like = like
        self._skills: dict[str, Skill] = {}
        self._views: dict[str, Skill] = {}
        self._is_for_runner = is_for_runner
        self._eval_sets: dict[str, EvalSet] = {}
        self.finder: Finder = Finder(
            self.found, settings.evals, settings.eval_keys, self.is_skill_name, lambda: self.groups
        )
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
    def _mounts(self) -> Mounts:
        if self._like:
            return self._like._mounts
        return Mounts(self.found)

    @cached_property
    def lineups(self) -> Lineups:
        return Lineups(self.snapshot, self._mounts, self._read)

    @property
    def commands(self) -> dict[str, str]:
        """Each command's file, by itself, as it has no folder to go by."""
        return self._mounts.commands

    @cached_property
    def listable(self) -> dict[str, str]:
        return self.files | self.commands

    @cached_property
    def groups(self) -> Groups:
        """Those of the settings' runner."""
        return Groups(self.found, self.settings.groups, self.lineups, listing_agent(self.settings.runner))

    def bans(self, folder: str) -> list[Ban]:
        """Why agents that find the skill do not let the model use it, whatever the runner."""
        return self.lineups.bans(folder)

    def skills_in(self, group: str) -> list[str]:
        """The folders of its members that are not commands."""
        return [folder for folder in self.groups.members.get(group, {}).values() if folder in self.files]

    def siblings(self, folder: str, group: str) -> list[Skill]:
        return [self.skill(other) for other in self.groups.members[group].values() if other != folder]

    def for_runner(self, settings: Settings) -> "Catalog":
        """`settings` differ in the runner alone, so the two catalogs share the files that either has parsed."""
        other = copy.copy(self)
        other.settings = settings
        other._views = {}
        other._is_for_runner = True
        if listing_agent(settings.runner) != listing_agent(self.settings.runner):
            vars(other).pop("groups", None)
        return other

    def by_runner(self) -> list["Catalog"]:
        return list(map(self.for_runner, self.settings.by_runner()))

    def skill(self, folder: str) -> Skill:
        agent = listing_agent(self.settings.runner)
        if not self._is_for_runner or not agent:
            return self.as_written(folder)
        if folder not in self._views:
            self._views[folder] = self._qualified(self.lineups.view(folder, agent))
        return self._views[folder]

    def as_written(self, folder: str) -> Skill:
        """The same whatever the runner."""
        return self._qualified(self._read(folder))

    def _qualified(self, skill: Skill) -> Skill:
        if self.settings.groups and skill.folder in self.groups.qualified:
            return skill.named(self.groups.qualified[skill.folder])
        return skill

    def _read(self, folder: str) -> Skill:
        if folder in self._skills:
            return self._skills[folder]
        if folder in self.files:
            skill = self.found.read(folder)
        else:
            # The last is a project's, if any is.
            mount = self._mounts.by_folder[folder][-1]
            content = self.snapshot.read(folder) or b""
            skill = load_command(folder, content, mount.command, is_of_a_plugin=bool(mount.plugin))
        self._skills[folder] = skill
        return skill

    def body(self, folder: str) -> str:
        skill = self.as_written(folder)
        return skill.block.body_in(self.snapshot.text(skill.file))

    def is_read(self, folder: str) -> bool:
        return folder in self._skills

    def skills(self) -> list[Skill]:
        return [self.skill(folder) for folder in self.files]

    def eval_set(self, folder: str) -> EvalSet:
        if folder not in self.files and folder in self.commands:
            return EvalSet()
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

    def lacks_own_cases(self, folder: str) -> bool:
        """Whether it has no case, or only shared ones that pass without it. Such a skill can have cases drafted."""
        evals = self.eval_set(folder)
        if evals.unreadable or evals.conflicts or any(case.needs_its_skill for case in evals.cases):
            return False
        places = self.finder.places(folder, self.skill(folder).names)
        return not evals.cases or {place.path for place in places if place.reach != OWN} >= set(evals.files)

    def forget(self, folder: str) -> None:
        """Lets one pass over a large catalog run in constant memory."""
        self._skills.pop(folder, None)
        self._eval_sets.pop(folder, None)
        self.finder.forget()

    def named(self, name: str) -> list[str]:
        """The folders of the skills that go by it: as a folder, in the frontmatter, or as `plugin:skill`."""
        prefix, _, bare = name.rpartition(":")
        folders = [folder for folder in self.files if basename(folder) == bare]
        # The skills' files are read only if no folder has that name.
        folders = folders or [folder for folder in self.files if bare in self.as_written(folder).names]
        return [folder for folder in folders if not prefix or prefix in self.groups.prefixes(folder)]

    def no_skill(self, given: str) -> SkillgateError:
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
