"""Where each skill's recording lies in one snapshot. After a rename, it may have stayed behind."""

from functools import cached_property

from skillgate.catalog.catalog import Catalog
from skillgate.changes.renames import Marks, by_marks, marks_of
from skillgate.errors import SkillgateError
from skillgate.recordings import store
from skillgate.recordings.recording import Recording
from skillgate.recordings.store import is_of_a_skill_in, name_in, path_of
from skillgate.repo.snapshot import parent
from skillgate.skills.names import RECORDINGS


class Locations:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._recordings: dict[str, Recording] = {}

    def path(self, folder: str) -> str:
        own = path_of(folder)
        if self.holds(own):
            return own
        return self.left_behind.get(folder, own)

    def holds(self, path: str) -> bool:
        return self._catalog.snapshot.resolve(path) is not None

    @cached_property
    def unclaimed(self) -> set[str]:
        """Files under no skill's name. An excluded skill keeps its own, as does one in a missing submodule."""
        catalog = self._catalog
        folders = [*catalog.listable, *map(parent, catalog.found.excluded)]
        present = {f"{RECORDINGS}/{name}" for name in catalog.snapshot.children(RECORDINGS) if name.endswith(".json")}
        unclaimed = present - set(map(path_of, folders))
        if not unclaimed:
            return unclaimed
        for submodule in catalog.snapshot.declared_submodules():
            if not catalog.snapshot.children(submodule):
                unclaimed = {path for path in unclaimed if not is_of_a_skill_in(path, submodule)}
        return unclaimed

    @cached_property
    def left_behind(self) -> dict[str, str]:
        """Recordings that still have a skill's old name, by its folder."""
        old = {path: marks for path in sorted(self.unclaimed) if (marks := self._recorded_marks(path))}
        if not old:
            return {}
        bare = [folder for folder in self._catalog.listable if not self.holds(path_of(folder))]
        return by_marks({folder: marks_of(self._catalog, folder) for folder in bare}, old)

    @property
    def orphans(self) -> list[str]:
        """Recordings of skills that are gone."""
        return sorted(self.unclaimed - set(self.left_behind.values()))

    def read(self, path: str) -> Recording | None:
        """None if it is unreadable, which stops a check only where a skill claims the file."""
        try:
            return store.read(self._catalog.snapshot, path)
        except SkillgateError:
            return None

    def recording(self, folder: str) -> Recording:
        """Of a sibling, so one that is unreadable counts as none."""
        if folder not in self._recordings:
            self._recordings[folder] = self.read(self.path(folder)) or {}
        return self._recordings[folder]

    def _recorded_marks(self, path: str) -> Marks | None:
        recording = self.read(path)
        if recording is None:
            # Its file's name is all there is to tell whose it is.
            return Marks(names={name_in(path).casefold()}, description="", texts=set())
        for track in recording.values():
            if (current := track.current) and (entry := current.entry):
                return Marks(
                    names={name.casefold() for name in (entry.name, entry.alias) if name},
                    description=entry.description,
                    texts={prompt for prompt, measured in current.own.items() if measured.should_trigger},
                    beside=tuple(map(str.casefold, current.siblings)),
                    is_command=path.endswith(".md.json"),
                )
        return None
