"""Where a skill's eval files lie."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from skillgate.evals import keys
from skillgate.evals.evalsets import GIVEN, OWN, SHARED, Reach
from skillgate.repo.snapshot import Snapshot, basename, join, parent
from skillgate.skills import names


class Place(NamedTuple):
    path: str
    reach: Reach = OWN
    is_in_settings: bool = False
    # Whether the settings spell it out. Then it is read, or it is an error.
    is_named: bool = False
    # Of the skill whose own it is.
    skill_names: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The file's name without its skill's, which says nothing about the file."""
        return names.neutral(self.path, self.skill_names)

    @property
    def is_required(self) -> bool:
        """Whether it has to be an eval set."""
        return self.is_named or names.is_trigger_set(self.name)


class Places:
    """It goes by names alone, and opens no file."""

    def __init__(self, snapshot: Snapshot, patterns: Sequence[str], is_skill_name: Callable[[str], bool]) -> None:
        self._snapshot = snapshot
        self._patterns = patterns
        self._is_skill_name = is_skill_name
        self._given: dict[str, list[Place]] = {}
        self._candidates: dict[tuple[str, tuple[str, ...]], list[Place]] = {}

    def places(self, folder: str, skill_names: Iterable[str]) -> list[Place]:
        """The files to read for the skill in `folder`."""
        return [place for place in self.candidates(folder, skill_names) if self.is_to_be_read(place)]

    def candidates(self, folder: str, skill_names: Iterable[str]) -> list[Place]:
        """The same, with the files in those places that are in no format of eval sets."""
        key = (folder, tuple(skill_names))
        if key not in self._candidates:
            self._candidates[key] = self._search(*key)
        return self._candidates[key]

    def forget(self) -> None:
        self._candidates.clear()

    def is_to_be_read(self, place: Place) -> bool:
        return place.is_named or self.can_read(place.path)

    def can_read(self, path: str) -> bool:
        return names.is_data(path) or self._label_of_lines(path) is not None

    def _label_of_lines(self, path: str) -> bool | None:
        """What a text file's name says of its lines. `triggers.txt` says it only beside a file of negatives."""
        meaning = keys.name_meaning(basename(path), self._is_skill_name)
        if meaning is None:
            return None
        if meaning.is_bare and not self._has_negatives(parent(path)):
            return None
        return meaning.should_trigger

    def _has_negatives(self, folder: str) -> bool:
        meanings = (keys.name_meaning(name, self._is_skill_name) for name in self._snapshot.children(folder))
        return any(meaning and not meaning.should_trigger for meaning in meanings)

    def _search(self, folder: str, skill_names: tuple[str, ...]) -> list[Place]:
        """A file that is found in several ways counts as it was found first."""
        found: dict[str, Place] = {}
        for name in skill_names:
            for pattern in self._patterns:
                for place in self.of_pattern(pattern, folder, name):
                    found.setdefault(place.path, place)
        for path in self._own_files(folder, skill_names):
            found.setdefault(path, Place(path, skill_names=skill_names))
        for path in self._top_evals.get("", ()):
            found.setdefault(path, Place(path, SHARED))
        return sorted(found.values())

    def _own_files(self, folder: str, skill_names: tuple[str, ...]) -> list[str]:
        paths = [path for path in self._files_in(folder) if names.hints_at_evals(basename(path))]
        paths += self._files_in(join(folder, "evals"))
        for name in skill_names:
            paths += self._top_evals.get(name, ())
        return paths

    def _files_in(self, folder: str) -> list[str]:
        return [join(folder, name) for name, kind in self._snapshot.children(folder).items() if kind != "folder"]

    @cached_property
    def _top_evals(self) -> dict[str, list[str]]:
        """The repository's `evals/`, by the skill that a folder or file is named after. "" is for all."""
        by_name: dict[str, list[str]] = {}
        for name in self._snapshot.children("evals"):
            path = f"evals/{name}"
            stem, dot, _ = name.partition(".")
            if files := self._files_in(path):
                by_name.setdefault(name, []).extend(files)
            elif dot and self._is_skill_name(stem):
                by_name.setdefault(stem, []).append(path)
            elif names.hints_at_evals(name):
                by_name.setdefault("", []).append(path)
        return by_name

    def of_pattern(self, pattern: str, folder: str, name: str) -> list[Place]:
        """What one pattern of the `evals` setting gives to the skill of that folder and name."""
        if "{name}" in pattern or "{dir}" in pattern:
            found = self._matches(pattern, OWN, {"{name}": name, "{dir}": folder})
            return [place._replace(skill_names=(name,)) for place in found]
        if pattern not in self._given:
            self._given[pattern] = self._matches(pattern, GIVEN, {}) or self._missing(pattern)
        return self._given[pattern]

    def _matches(self, pattern: str, reach: Reach, marks: dict[str, str]) -> list[Place]:
        from skillgate.evals import patterns

        steps = patterns.steps_of(pattern)
        return [
            Place(path, reach, is_in_settings=True, is_named=patterns.names_outright(steps, marks, path))
            for path in patterns.files(self._snapshot, steps, marks)
        ]

    def _missing(self, pattern: str) -> list[Place]:
        """A file that the settings spell out for every skill has to be there."""
        from skillgate.evals import patterns

        path = patterns.missing_file(self._snapshot, patterns.steps_of(pattern))
        if path is None:
            return []
        return [Place(path, GIVEN, is_in_settings=True, is_named=True)]
