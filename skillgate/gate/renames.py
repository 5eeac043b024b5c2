"""Following a skill through a rename: from one snapshot to the next, and to a recording that stayed behind."""

from functools import cached_property
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.measure import store
from skillgate.measure.recording import Recording, name_in, path_of
from skillgate.repo.snapshot import parent
from skillgate.skills.names import RECORDINGS


class _Marks(NamedTuple):
    """What a skill is known by, wherever it lies."""

    names: set[str]
    description: str
    positives: set[str]
    # Skills that it was seen beside, so that it cannot have become one of them.
    beside: tuple[str, ...] = ()


def _marks(catalog: Catalog, folder: str) -> _Marks:
    skill = catalog.skill(folder)
    positives = {case.query for case in catalog.eval_set(folder).cases if case.should_trigger}
    return _Marks(set(skill.names), skill.entry.description if skill.entry else "", positives)


def _pair(new: dict[str, _Marks], old: dict[str, _Marks]) -> dict[str, str]:
    """Old keys by new ones. Two are one skill if they share a name, most cases or the description."""
    likeness = []
    for key, now in new.items():
        for other, was in old.items():
            shared = len(now.positives & was.positives) / max(min(len(now.positives), len(was.positives)), 1)
            signs = (
                bool(now.names & was.names),
                shared > 0.5,
                bool(now.description) and now.description == was.description,
            )
            if any(signs) and now.names.isdisjoint(was.beside):
                likeness.append((signs, shared, key, other))
    found: dict[str, str] = {}
    taken = set()
    for *_, key, other in sorted(likeness, reverse=True):
        if key not in found and other not in taken:
            found[key] = other
            taken.add(other)
    return found


def renames(before: Catalog, after: Catalog) -> dict[str, str]:
    """Old folders by new ones."""
    gone = [folder for folder in before.files if folder not in after.files]
    added = [folder for folder in after.files if folder not in before.files]
    if not gone or not added:
        return {}
    return _pair({folder: _marks(after, folder) for folder in added}, {old: _marks(before, old) for old in gone})


class Shelf:
    """Where each skill's recording lies in one snapshot."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def path(self, folder: str) -> str:
        own = path_of(folder)
        return own if self._holds(own) else self.left_behind.get(folder, own)

    def _holds(self, path: str) -> bool:
        return self._catalog.snapshot.resolve(path) is not None

    @cached_property
    def _unclaimed(self) -> list[str]:
        """An excluded skill keeps its own."""
        catalog = self._catalog
        folders = [*catalog.files, *map(parent, catalog.excluded)]
        present = {f"{RECORDINGS}/{name}" for name in catalog.snapshot.children(RECORDINGS) if name.endswith(".json")}
        return sorted(present - set(map(path_of, folders)))

    @cached_property
    def left_behind(self) -> dict[str, str]:
        """Recordings that still have a skill's old name, by its folder."""
        old = {path: marks for path in self._unclaimed if (marks := self._recorded_marks(path))}
        bare = [folder for folder in self._catalog.files if not self._holds(path_of(folder))] if old else []
        return _pair({folder: _marks(self._catalog, folder) for folder in bare}, old)

    @property
    def orphans(self) -> list[str]:
        """Recordings of skills that are gone."""
        kept = set(self.left_behind.values())
        return [path for path in self._unclaimed if path not in kept]

    def read(self, path: str) -> Recording | None:
        """None if it is unreadable, which stops a check only where a skill claims the file."""
        try:
            return store.read(self._catalog.snapshot, path)
        except SkillgateError:
            return None

    def _recorded_marks(self, path: str) -> _Marks | None:
        recording = self.read(path)
        if recording is None:
            return _Marks({name_in(path)}, "", set())
        for track in recording.values():
            if (found := track.current) and (entry := found.entry):
                positives = {question.query for question, label in found.cases.items() if label}
                names = {entry.name, entry.alias or entry.name}
                return _Marks(names, entry.description, positives, found.context.siblings)
        return None
