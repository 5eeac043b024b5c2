"""Skills that stay parsed in a long-running process, and follow their files."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skillgate.catalog.project import from_root, projects, whole_project
from skillgate.repo.snapshot import Folder
from skillgate.skills import skill as skills
from skillgate.skills.skill import Skill
from skillgate.triggers.matcher import Match, Matcher


class _Shelved(NamedTuple):
    root: str
    skill: Skill
    stamp: tuple[int, int, int] | None


def _stamp(root: str, file: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(f"{root}/{file}")
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class Library:
    def __init__(self, roots: Sequence[str]) -> None:
        self._roots = roots
        self.discover()

    def discover(self) -> list[Skill]:
        catalogs = [project.catalog() for project in projects(self._roots)] if self._roots else [whole_project()]
        self._settings = catalogs[0].settings
        self._root = catalogs[0].snapshot.root
        # Of two skills with one name, the first found is served.
        self._shelf: dict[str, _Shelved] = {}
        for catalog in catalogs:
            for folder, file in catalog.files.items():
                stamp = _stamp(catalog.snapshot.root, file)
                skill = catalog.skill(folder)
                self._shelf.setdefault(skill.name, _Shelved(catalog.snapshot.root, skill, stamp))
        self._matcher: Matcher | None = None
        return [item.skill for item in self._shelf.values()]

    def _refresh(self) -> None:
        for name, item in self._shelf.items():
            if (stamp := _stamp(item.root, item.skill.file)) != item.stamp:
                content = Folder(item.root).read(item.skill.file) or b""
                self._shelf[name] = _Shelved(item.root, skills.load(item.skill.file, content, root=item.root), stamp)
                self._matcher = None

    def detect(self, files: Sequence[str], text: str, limit: int | None) -> list[Match]:
        self._refresh()
        self._matcher = self._matcher or Matcher((item.skill for item in self._shelf.values()), self._settings)
        return self._matcher.detect([from_root(file, self._root) for file in files], text, limit)

    def get(self, name: str) -> tuple[Skill, bytes] | None:
        """The name is only ever looked up, never made into a path."""
        self._refresh()
        item = self._shelf.get(name)
        content = item and Folder(item.root).read(item.skill.file)
        return (item.skill, content) if item and content else None
