"""Which skills a suite means, by a name, a pattern, or where it lies. Skills are given by their folders."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from skillgate.evals.cases import without_plugin
from skillgate.evals.scenarios import Expectation
from skillgate.repo.snapshot import above, basename, parent, under
from skillgate.skills.discovery import Discovery
from skillgate.skills.groups import Groups


class SkillLookup:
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
            if folders := self._below(top):
                return sorted(folders)
        return []

    def _below(self, top: str) -> set[str]:
        folders = {folder for folder in self._found.files if under(folder, top)}
        for mounts in self._groups().mounts.values():
            folders.update(mount.folder for mount in mounts if under(mount.place, top) and not mount.command)
        return folders

    def meant_by(self, expectation: Expectation, near: Sequence[str]) -> list[str]:
        """A pattern that is a skill's whole name means that skill, though it would match longer names too."""
        named = self._named(expectation.written)
        if named:
            return [folder for folder in named if folder in near] or named
        if found := self._matching(expectation, near, self.name):
            return found
        if found := self._matching(expectation, self._found.files, self.name):
            return found
        # This reads each skill's file, for a frontmatter name that is not the folder's.
        return self._matching(expectation, near, self._declared_name)

    def knows(self, written: str) -> bool:
        """Whether it is a skill's whole name."""
        if without_plugin(written) in self._by_name:
            return bool(self._named(written))
        return without_plugin(written) in self._declared_names

    @cached_property
    def _declared_names(self) -> set[str]:
        return set(map(self._declared_name, self._found.files))

    def _named(self, written: str) -> list[str]:
        prefix, _, name = written.removeprefix("/").rpartition(":")
        if not re.fullmatch(r"[\w.-]*", prefix):
            return []
        folders = self._by_name.get(name, [])
        if not prefix:
            return folders
        return [folder for folder in folders if self._may_have_prefix(folder, prefix)]

    def _may_have_prefix(self, folder: str, prefix: str) -> bool:
        """Another plugin's skill of the same name may not. One that is in no plugin may have any."""
        prefixes = self._groups().prefixes(folder)
        return not prefixes or prefix in prefixes

    def _matching(self, expectation: Expectation, folders: Iterable[str], name_of: Callable[[str], str]) -> list[str]:
        return [folder for folder in folders if any(map(expectation.is_met, self._calls(folder, name_of(folder))))]

    def _calls(self, folder: str, name: str) -> list[str]:
        """The names by which an agent may call the skill: bare, and as `plugin:skill`."""
        if (folder, name) not in self._spellings:
            prefixes = self._groups().prefixes(folder)
            if not prefixes:
                # `claude plugin eval` takes a folder with no manifest for a plugin of that folder's name.
                prefixes = {name, basename(parent(parent(folder))) or name}
            self._spellings[folder, name] = [name, *(f"{prefix}:{name}" for prefix in sorted(prefixes))]
        return self._spellings[folder, name]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """A skill also goes by the name of each link to it."""
        by_name: dict[str, list[str]] = {}
        for folder in self._found.files:
            mounted_as = [basename(mount.place) for mount in self._groups().mounts.get(folder, ())]
            for name in {self.name(folder), *filter(None, mounted_as)}:
                by_name.setdefault(name, []).append(folder)
        return by_name

    def in_path(self, path: str, near: Sequence[str]) -> list[str]:
        """The skill that the innermost of its folders is named after."""
        for step in reversed(path.split("/")[:-1]):
            found = [folder for folder in self._by_name.get(step, ()) if folder in near]
            if found:
                return found
        return []

    def in_text(self, text: str) -> set[str]:
        return {folder for word in set(re.findall(r"[\w-]+", text)) for folder in self._by_name.get(word, ())}
