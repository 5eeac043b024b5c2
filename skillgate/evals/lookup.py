"""The names by which a suite can mean each skill."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from skillgate.evals.scenarios import Expectation
from skillgate.repo.snapshot import above, basename, parent, under
from skillgate.skills.discovery import Discovery
from skillgate.skills.groups import Groups


class Callees:
    def __init__(self, found: Discovery, groups: Callable[[], Groups]) -> None:
        self._found = found
        self._groups = groups
        self._declared: dict[str, str] = {}
        self._spellings: dict[tuple[str, str], list[str]] = {}

    def name(self, folder: str) -> str:
        return basename(folder) or self._declared_name(folder)

    def _declared_name(self, folder: str) -> str:
        if folder not in self._declared:
            self._declared[folder] = self._found.read(folder).names[-1]
        return self._declared[folder]

    def near(self, start: str) -> list[str]:
        """The skills of the nearest folder, from `start` upwards, that holds or loads any."""
        for top in (start, *above(start)):
            if top and top in self._found.files:
                return [top]
            mounts = (mount for found in self._groups().mounts.values() for mount in found)
            folders = {folder for folder in self._found.files if under(folder, top)}
            folders.update(mount.folder for mount in mounts if under(mount.place, top))
            if folders:
                return sorted(folders)
        return []

    def meeting(self, expectation: Expectation, near: Sequence[str]) -> list[str]:
        """A pattern that is a skill's whole name means that skill, though it would match longer names too."""
        if named := self._called(expectation.written):
            return [folder for folder in named if folder in near] or named
        # The last way reads each skill's file, for a frontmatter name that is not the folder's.
        for folders, name_of in ((near, self.name), (self._found.files, self.name), (near, self._declared_name)):
            if found := [folder for folder in folders if any(map(expectation.is_met, self._calls(folder, name_of)))]:
                return found
        return []

    def _called(self, written: str) -> list[str]:
        """Another plugin's skill of the same name is not this one."""
        prefix, _, name = written.removeprefix("/").rpartition(":")
        if not re.fullmatch(r"[\w.-]*", prefix):
            return []
        folders = self._by_name.get(name, [])
        return [folder for folder in folders if not prefix or prefix in (self._groups().prefixes(folder) or {prefix})]

    def _calls(self, folder: str, name_of: Callable[[str], str]) -> list[str]:
        name = name_of(folder)
        if (folder, name) not in self._spellings:
            # `claude plugin eval` takes a folder with no manifest for a plugin of that folder's name.
            prefixes = self._groups().prefixes(folder) or {name, basename(parent(parent(folder))) or name}
            self._spellings[folder, name] = [name, *(f"{prefix}:{name}" for prefix in sorted(prefixes))]
        return self._spellings[folder, name]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for folder in self._found.files:
            places = [basename(mount.place) for mount in self._groups().mounts.get(folder, ())]
            for name in {self.name(folder), *filter(None, places)}:
                by_name.setdefault(name, []).append(folder)
        return by_name

    def in_path(self, path: str, near: Sequence[str]) -> list[str]:
        """The skill that the innermost of its folders is named after."""
        for step in reversed(path.split("/")[:-1]):
            if found := [folder for folder in self._by_name.get(step, ()) if folder in near]:
                return found
        return []

    def in_text(self, text: str, near: Sequence[str]) -> list[str]:
        words = set(re.findall(r"[\w-]+", text))
        return [folder for folder in near if self.name(folder) in words]
