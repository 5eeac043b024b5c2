"""Adding generated files to the commit that git is making, from its pre-commit hook.

No edit of the user's is staged or overwritten, and the commit may still be aborted afterwards.
"""

import contextlib
import json
import os
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path

import psutil

from skillgate.repo import files
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder, read_disk, under

# By path. None removes the file.
Contents = Mapping[str, bytes | None]

# The stashes of lefthook and lint-staged, which remove them afterwards.
_STASHES_IN_GIT = ("info/lefthook-unstaged.patch", "lint-staged_unstaged.patch")
# The variable that names a hook manager's home, the home's usual name, and the stash of one process. These are kept.
_STASHES_IN_A_HOME = (
    ("PRE_COMMIT_HOME", "pre-commit", "patch*-{pid}"),
    ("PREK_HOME", "prek", "patches/*-{pid}.patch"),
)


class Hindrance(Enum):
    IGNORED = auto()
    # Behind a link, or in a submodule.
    ELSEWHERE = auto()
    EDITED = auto()


class Commit:
    def __init__(self, repository: Repository, contents: Contents) -> None:
        """`contents` are all that may be added."""
        self._repository = repository
        self._contents = contents
        index = os.environ["GIT_INDEX_FILE"]
        # `git commit PATH` makes the commit from an index that it then drops. The next real one waits in its lock.
        self._is_partial = os.path.basename(index).startswith("next-index-")
        # pre-commit and prek fail a hook after which `git diff` shows something else than before.
        self._is_diff_watched = bool(os.environ.get("PRE_COMMIT"))
        self._log = os.path.join(repository.git_dir, "skillgate", "added.json")

        submodules = Folder(repository.root).declared_submodules()
        self._elsewhere = {
            path
            for path in contents
            if os.path.realpath(self._place(path)) != self._place(path) or any(under(path, sub) for sub in submodules)
        }
        paths = [path for path in contents if path not in self._elsewhere]
        self._ignored = repository.ignored_among(paths)
        self._old = repository.staged_ids()
        self._stashed = _stashed_paths(repository)
        self._on_disk = repository.file_ids([path for path in paths if os.path.isfile(self._place(path))])
        # By path: the blob that was staged when this hook last wrote the file, and the blob that it wrote.
        self._added_earlier: dict[str, list[str | None]] = {}
        with contextlib.suppress(OSError, ValueError, TypeError), open(self._log, "rb") as file:
            self._added_earlier = dict(json.load(file))

    def _place(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._repository.root, path))

    def _holds_no_edit(self, path: str, blob_id: str | None) -> bool:
        """What an aborted commit left behind is no edit of the user's, if it was made from what is staged now."""
        old = self._old.get(path)
        # On a disk that ignores case, a file that is being renamed is at its new place already.
        renamed = (self._old.get(other) for other, content in self._contents.items() if content is None)
        return blob_id in (None, old, *renamed) or self._added_earlier.get(path) == [old, blob_id]

    def is_edited(self, path: str) -> bool:
        """Whether the file in the work tree has to stay as it is."""
        if path in self._stashed:
            return True
        if self._holds_no_edit(path, self._on_disk.get(path)):
            return False
        return read_disk(self._place(path)).replace(b"\r\n", b"\n") != self._contents[path]

    def hindrance(self, path: str) -> Hindrance | None:
        """Why it cannot be added."""
        if path in self._elsewhere:
            return Hindrance.ELSEWHERE
        if path in self._ignored:
            return Hindrance.IGNORED
        if self._is_diff_watched and not self._is_partial and self.is_edited(path):
            return Hindrance.EDITED
        return None

    def add(self, paths: list[str]) -> list[str]:
        """Writes and stages them. Gives those that were only staged, as the work tree has edits of them."""
        repository = self._repository
        edited = list(filter(self.is_edited, paths))
        new: dict[str, str | None] = dict.fromkeys(paths)
        written = []
        # Removals go first: on a disk that ignores case, a file's old name may also be its new one.
        for path in sorted(paths, key=lambda path: self._contents[path] is not None):
            content = self._contents[path]
            if path in edited:
                new[path] = None if content is None else repository.store(path, content)
            elif content is None:
                files.remove(self._place(path))
            else:
                files.write_generated(self._place(path), content)
                written.append(path)
        new |= repository.file_ids(written, store=True)
        log = self._added_earlier | {path: [self._old.get(path), new[path]] for path in written}
        files.write(self._log, json.dumps(log).encode())

        repository.stage(new)
        real_index = os.path.join(repository.git_dir, "index.lock")
        if self._is_partial and os.path.exists(real_index):
            staged = repository.staged_ids(real_index)
            repository.stage({p: new[p] for p in paths if self._holds_no_edit(p, staged.get(p))}, real_index)
        if self._is_partial and self._is_diff_watched:
            # The mark is dropped with this index.
            repository.hide_from_diff([path for path in edited if new[path]])
        return edited


def _stashed_paths(repository: Repository) -> set[str]:
    """The files whose unstaged edits a hook manager has taken out of the work tree, to put back after the hooks.

    It keeps them as a patch. If a hook writes to one of these files, the patch fails, and every edit in it is left out.
    """
    patches = [path for path in map(repository.git_path, _STASHES_IN_GIT) if os.path.isfile(path)]
    caches = {os.environ.get("XDG_CACHE_HOME"), os.environ.get("LOCALAPPDATA"), os.path.expanduser("~/.cache")}
    for process in psutil.Process().parents():
        for variable, name, pattern in _STASHES_IN_A_HOME:
            homes = [os.environ.get(variable), *(os.path.join(cache, name) for cache in caches if cache)]
            for home in filter(None, homes):
                for patch in Path(os.path.expanduser(home)).glob(pattern.format(pid=process.pid)):
                    # An older one is of an earlier process with that id. The start is known to the second.
                    if patch.stat().st_mtime > process.create_time() - 2:
                        patches.append(str(patch.absolute()))
    return {path for patch in patches for path in repository.paths_in_patch(patch)}
