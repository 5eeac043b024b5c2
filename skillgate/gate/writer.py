"""Writing and removing the files of recordings, and saving drafted sets."""

import contextlib
import os
from collections.abc import Collection

from skillgate.changes.change import Change
from skillgate.changes.locations import Locations
from skillgate.errors import SkillgateError
from skillgate.gate.drafting import sets
from skillgate.recordings import store
from skillgate.recordings.paths import path_of
from skillgate.recordings.track import Recording
from skillgate.repo import files
from skillgate.skills.names import RECORDINGS


class Writer:
    def __init__(self, root: str) -> None:
        self._root = root
        self.written: list[str] = []
        self.saved_sets: list[str] = []
        # By the name that git knows: the right one, which differs from it in letter case alone.
        self.miscased: dict[str, str] = {}

    def write(self, change: Change, recording: Recording) -> None:
        path = path_of(change.folder)
        files.write(files.inside(self._root, path), store.dump(change.folder, recording))
        self.written.append(path)
        for old in change.misplaced:
            if self._is_same_file(old, path):
                self.miscased[old] = path
            else:
                self._remove(old)

    def write_draft(self, change: Change) -> None:
        """The work tree may hold a set that the index or the commit lacks. That one stays."""
        if not sets.is_taken(self._root, change.folder):
            sets.write(self._root, change.folder, change.evals.cases)
            self.saved_sets.append(sets.target(change.folder))

    def remove_orphans(self, locations: Locations, claimed: Collection[str]) -> None:
        for path in locations.orphans:
            # An unreadable one may be a renamed skill's.
            if path not in claimed and locations.read(path) is not None:
                self._remove(path)

    def _is_same_file(self, one: str, other: str) -> bool:
        """On a disk that ignores case, removing the old name would remove what was just written."""
        places = [os.path.join(self._root, path) for path in (one, other)]
        return all(map(os.path.exists, places)) and os.path.samefile(*places)

    def _remove(self, path: str) -> None:
        # The folder is resolved, not the file: removing a link must not remove what it leads to.
        place = os.path.join(files.inside(self._root, RECORDINGS), path.partition("/")[2])
        try:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(place)
                self.written.append(path)
        except OSError as error:
            raise SkillgateError(f"cannot remove {path}: {error.strerror}") from error
