"""Skills that stay parsed in a long-running process, and follow their files."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skillgate.catalog.project import from_root, projects, whole_project
from skillgate.repo import links
from skillgate.repo.snapshot import Folder
from skillgate.skills import skill as skills
from skillgate.skills.skill import Skill
from skillgate.triggers.matcher import Matcher, TriggerMatch


class _Stamp(NamedTuple):
    """What an edit changes, and so does an editor that replaces the file."""

    modified: int
    size: int
    inode: int


def _stamp(root: str, file: str) -> _Stamp | None:
    try:
        status = os.stat(links.realpath(f"{root}/{file}") if links.as_text(root) else f"{root}/{file}")
    except OSError:
        return None
    return _Stamp(status.st_mtime_ns, status.st_size, status.st_ino)


class _Loaded(NamedTuple):
    root: str
    skill: Skill
    # Taken before the file is read, so that an edit in between is noticed the next time.
    stamp: _Stamp | None

    def content(self) -> bytes:
        """As it is on disk. Empty if the file is gone."""
        return Folder(self.root).read(self.skill.file) or b""


class Library:
    def __init__(self, roots: Sequence[str]) -> None:
        self._roots = roots
        self.discover()

    def discover(self) -> list[Skill]:
        """Search the folders again, and give every skill."""
        catalogs = [project.catalog() for project in projects(self._roots)] if self._roots else [whole_project()]
        self._settings = catalogs[0].settings
        self._root = catalogs[0].snapshot.root
        # Of two skills with one name, the first found is served.
        self._by_name: dict[str, _Loaded] = {}
        for catalog in catalogs:
            for folder, file in catalog.files.items():
                stamp = _stamp(catalog.snapshot.root, file)
                skill = catalog.skill(folder)
                self._by_name.setdefault(skill.name, _Loaded(catalog.snapshot.root, skill, stamp))
        self._matcher: Matcher | None = None
        return self._skills()

    def detect(self, files: Sequence[str], text: str, limit: int | None) -> list[TriggerMatch]:
        self._reload_edited()
        if self._matcher is None:
            self._matcher = Matcher(self._skills(), self._settings)
        return self._matcher.detect([from_root(file, self._root) for file in files], text, limit)

    def get(self, name: str) -> tuple[Skill, bytes] | None:
        """A skill and its file's content. The name is only ever looked up, never made into a path."""
        self._reload_edited()
        loaded = self._by_name.get(name)
        if loaded and (content := loaded.content()):
            return loaded.skill, content
        return None

    def _skills(self) -> list[Skill]:
        return [loaded.skill for loaded in self._by_name.values()]

    def _reload_edited(self) -> None:
        for name, loaded in self._by_name.items():
            stamp = _stamp(loaded.root, loaded.skill.file)
            if stamp != loaded.stamp:
                skill = skills.load(loaded.skill.file, loaded.content(), root=loaded.root)
                self._by_name[name] = _Loaded(loaded.root, skill, stamp)
                self._matcher = None
