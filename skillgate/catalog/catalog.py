"""The skills of one snapshot. Paths are found at once; a file is read only when it is asked for."""

import re
from collections.abc import Iterable
from functools import cached_property

from skillgate.evals.evalsets import EvalSet, Finder
from skillgate.repo.snapshot import Snapshot, basename, join, parent
from skillgate.settings import Settings
from skillgate.skills import skill as skills
from skillgate.skills.globs import glob
from skillgate.skills.groups import group_of, groups
from skillgate.skills.names import is_skill_file
from skillgate.skills.skill import FILE_NAME, Skill


class Catalog:
    def __init__(self, snapshot: Snapshot, settings: Settings, *, within: Iterable[str] = ("",)) -> None:
        self.snapshot = snapshot
        self.settings = settings
        # Each skill's file, by its folder.
        self.files: dict[str, str] = {}
        self.excluded: list[str] = []
        # Links to skills, with the folder of the skill that each stands for.
        self.aliases: dict[str, str] = {}
        self.dead_links: list[str] = []
        # Markdown files that lie directly in Claude Code's skills folder.
        self.loose: list[str] = []
        self._exclude = [glob(text) for text in settings.exclude]
        self._suspect = re.compile("|".join(re.escape(pattern.literal) for pattern in self._exclude))
        self._skills: dict[str, Skill] = {}
        self._eval_sets: dict[str, EvalSet] = {}
        self.finder = Finder(snapshot, settings.evals, self.is_skill_name)
        self._discover(within)

    def _discover(self, within: Iterable[str]) -> None:
        links = []
        for scope in within:
            kind = self.snapshot.kind(scope)
            for path, found in self.snapshot.walk(scope) if kind == "folder" else [(scope, kind)]:
                if found == "link":
                    links.append(path)
                elif path[-3:] not in (".md", ".MD", ".Md"):
                    continue
                elif is_skill_file(path):
                    self._add(path)
                elif parent("/" + path).endswith("/.claude/skills"):
                    self.loose += [] if self._is_excluded(path) else [path]
        targets = {file: folder for folder, file in self.files.items()}
        for link in sorted(links):
            if not self._is_excluded(link):
                self._follow(link, targets)
        self.files = dict(sorted(self.files.items()))

    def _is_excluded(self, path: str) -> bool:
        return any(pattern.matches(path) for pattern in self._exclude)

    def _add(self, file: str) -> None:
        folder = parent(file)
        if self._suspect.search(file.lower()) and (self._is_excluded(file) or (folder and self._is_excluded(folder))):
            self.excluded.append(file)
        elif folder not in self.files or basename(file) == FILE_NAME:
            self.files[folder] = file

    def _follow(self, link: str, targets: dict[str, str]) -> None:
        real = self.snapshot.resolve(link)
        if real is None:
            self.dead_links.append(link)
            return
        file = link if is_skill_file(link) else join(link, FILE_NAME)
        target = self.snapshot.resolve(file)
        if target is None or self.snapshot.kind(target) != "file":
            return
        if target in targets:
            self.aliases[link] = targets[target]
        else:
            # What it leads to is no skill where it lies, so the skill is here.
            targets[target] = parent(file)
            self._add(file)

    def is_skill_name(self, name: str) -> bool:
        return name in self._names

    @cached_property
    def _names(self) -> set[str]:
        folders = set(self.files)
        # Lint may have been pointed at one skill of several.
        for group in {parent(folder) for folder in self.files if folder}:
            children = self.snapshot.children(group) if basename(group) == "skills" else ()
            folders.update(children)
        return {basename(folder) for folder in folders}

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """Skills' folders by their group."""
        return groups(self.files)

    def siblings(self, folder: str) -> list[str]:
        return [other for other in self.groups[group_of(folder)] if other != folder]

    def skill(self, folder: str) -> Skill:
        if folder not in self._skills:
            file = self.files[folder]
            self._skills[folder] = skills.load(file, self.snapshot.read(file) or b"", root=self.snapshot.root)
        return self._skills[folder]

    def skills(self) -> list[Skill]:
        return [self.skill(folder) for folder in self.files]

    def eval_set(self, folder: str) -> EvalSet:
        if folder not in self._eval_sets:
            self._eval_sets[folder] = self.finder.eval_set(self.skill(folder))
        return self._eval_sets[folder]

    def without_evals(self) -> list[Skill]:
        """The skills that a model may choose and no eval set gates."""
        return [skill for skill in self.skills() if not skill.disabled and not self.eval_set(skill.folder).files]

    def forget(self, folder: str) -> None:
        """Lets one pass over a large catalog run in constant memory."""
        self._skills.pop(folder, None)
        self._eval_sets.pop(folder, None)

    def owner(self, path: str) -> str | None:
        """The folder of the skill that holds `path`, or that it is a link to."""
        while True:
            if path in self.files:
                return path
            if path in self.aliases:
                return self.aliases[path]
            if not path:
                return None
            path = parent(path)
