"""A read-only tree of files. Paths are relative, with `/`; the root is the empty path."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Literal

from skillgate.encoding import decode
from skillgate.errors import SkillgateError

Kind = Literal["file", "link", "folder", "submodule"]

_MOST_LINKS = 16
NEVER_ENTERED = frozenset({".git", ".skillgate", "node_modules", "site-packages", "__pycache__"})


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def basename(path: str) -> str:
    return path.rpartition("/")[2]


def above(path: str) -> Iterator[str]:
    """The folders that it lies in, from its parent up to the root."""
    while path:
        path = parent(path)
        yield path


def under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def holds(folder: str, place: str) -> bool:
    """`under`, for absolute paths on disk."""
    return os.path.join(place, "").startswith(os.path.join(folder, ""))


class Snapshot(ABC):
    """Links are followed here and nowhere else, and never out of the tree."""

    root: str

    @abstractmethod
    def kind(self, path: str) -> Kind | None:
        """What stands at `path`, which has no link among its folders."""

    @abstractmethod
    def walk(self, folder: str) -> Iterator[tuple[str, Kind]]:
        """Every file and link below `folder`."""

    @abstractmethod
    def _children(self, folder: str) -> Mapping[str, Kind]: ...

    @abstractmethod
    def _content(self, path: str, limit: int | None) -> bytes: ...

    @abstractmethod
    def link_text(self, path: str) -> str: ...

    def resolve(self, path: str) -> str | None:
        """`path` with its links followed, or None if it leads nowhere or out of the tree."""
        done, links = "", 0
        todo = path.split("/")[::-1]
        while todo:
            name = todo.pop()
            if name in ("", "."):
                continue
            if name == "..":
                if not done:
                    return None
                done = parent(done)
                continue
            step = join(done, name)
            kind = self.kind(step)
            if kind is None or (kind == "submodule" and todo):
                return step if kind else None
            if kind != "link":
                done = step
                continue
            target = self.link_text(step)
            links += 1
            if links > _MOST_LINKS or posixpath.isabs(target) or os.path.isabs(target):
                return None
            todo += target.split("/")[::-1]
        return done

    def children(self, folder: str) -> Mapping[str, Kind]:
        real = self.resolve(folder)
        return self._children(real) if real is not None and self.kind(real) == "folder" else {}

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        real = self.resolve(path)
        return self._content(real, limit) if real and self.kind(real) == "file" else None

    def text(self, path: str) -> str:
        """Empty for a missing file. It is to be searched or shown, and never written back."""
        return decode(self.read(path) or b"", lossy=True)

    def declared_submodules(self) -> list[str]:
        """Their paths, whether or not they are checked out."""
        settings = (line.partition("=") for line in self.text(".gitmodules").splitlines())
        return [value.strip().strip('"') for key, _, value in settings if key.strip() == "path"]


def read_disk(path: str, limit: int | None) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            # Asking for its size takes one read, where asking for all takes four calls. A pipe has no size.
            size = os.fstat(file.fileno()).st_size
            return file.read(min(size, limit or size) or -1)
    except OSError as error:
        raise SkillgateError(f"cannot read {path}: {error.strerror}") from error


class Folder(Snapshot):
    """A folder on disk, listed only as far as it is asked about."""

    def __init__(self, root: str) -> None:
        self.root = root
        # What `walk` passes over.
        self.skip: Collection[str] = ()
        # If it is a repository: its submodules. Git sees nothing of any other repository inside it.
        self.submodules: Collection[str] | None = None
        self._listings: dict[str, dict[str, Kind]] = {}

    def kind(self, path: str) -> Kind | None:
        folder, _, name = path.rpartition("/")
        return self._children(folder).get(name) if path else "folder"

    def resolve(self, path: str) -> str | None:
        # Only real folders are ever listed, so what lies in a listed one has no link in its path.
        folder, _, name = path.rpartition("/")
        return path if self._listings.get(folder, {}).get(name) in ("file", "folder") else super().resolve(path)

    def walk(self, folder: str) -> Iterator[tuple[str, Kind]]:
        waiting = [folder]
        while waiting:
            prefix = join(waiting[-1], "")
            children = self._children(waiting.pop())
            if ".git" in children and self._is_foreign(prefix[:-1]):
                continue
            for name, kind in children.items():
                if name in NEVER_ENTERED or (path := prefix + name) in self.skip:
                    continue
                if kind == "folder":
                    waiting.append(path)
                else:
                    yield path, kind

    def _is_foreign(self, folder: str) -> bool:
        if not folder or self.submodules is None:
            return False
        return not any(under(folder, submodule) for submodule in self.submodules)

    def _children(self, folder: str) -> Mapping[str, Kind]:
        if folder not in self._listings:
            try:
                with os.scandir(f"{self.root}/{folder}") as entries:
                    found = {entry.name: kind for entry in entries if (kind := _kind(entry))}
            except (FileNotFoundError, NotADirectoryError):
                found = {}
            except OSError as error:
                raise SkillgateError(f"cannot list {error.filename}: {error.strerror}") from error
            self._listings[folder] = found
        return self._listings[folder]

    def _content(self, path: str, limit: int | None) -> bytes:
        return read_disk(f"{self.root}/{path}", limit)

    def link_text(self, path: str) -> str:
        return os.readlink(f"{self.root}/{path}").replace(os.sep, "/")


def _kind(entry: os.DirEntry[str]) -> Kind | None:
    if entry.is_file(follow_symlinks=False):
        return "file"
    if entry.is_dir(follow_symlinks=False):
        return "folder"
    return "link" if entry.is_symlink() else None
