"""A read-only tree of files. Paths are relative, with `/`; the root is the empty path."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Literal

from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.repo import links

Kind = Literal["file", "link", "folder", "submodule"]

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


def path_in(folder: str, written: str) -> str | None:
    """The path that a file means by `written`, or None if that leaves `folder`. It looks at no file, and so no link."""
    path = posixpath.normpath(join(folder, written))
    if path == ".":
        path = ""
    if written.startswith("/") or under(path, "..") or not under(path, folder):
        return None
    return path


def holds(folder: str, place: str) -> bool:
    """`under`, for absolute paths on disk."""
    return os.path.join(place, "").startswith(os.path.join(folder, ""))


def read_disk(path: str, limit: int | None = None) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError as error:
        raise SkillgateError(f"cannot read {path}: {error.strerror}") from error


class Snapshot(ABC):
    """`resolve` alone follows its links, and never out of the tree."""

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

    def skips_something_in(self, folder: str) -> bool:
        """Whether `walk` passes over something there that can be read all the same."""
        return False

    def resolve(self, path: str) -> str | None:
        """`path` with its links followed, or None if it leads nowhere or out of the tree."""
        real = ""
        followed = 0
        # A stack: the next name is the last.
        todo = path.split("/")[::-1]
        while todo:
            name = todo.pop()
            if name in ("", "."):
                continue
            if name == "..":
                if not real:
                    return None
                real = parent(real)
                continue
            step = join(real, name)
            match self.kind(step):
                case None:
                    return None
                case "submodule":
                    # What lies in it is not known.
                    return step
                case "link":
                    target = self.link_text(step)
                    followed += 1
                    if followed > links.MOST_LINKS or posixpath.isabs(target) or os.path.isabs(target):
                        return None
                    todo += reversed(target.split("/"))
                case _:
                    real = step
        return real

    def children(self, folder: str) -> Mapping[str, Kind]:
        real = self.resolve(folder)
        if real is None or self.kind(real) != "folder":
            return {}
        return self._children(real)

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        real = self.resolve(path)
        if not real or self.kind(real) != "file":
            return None
        return self._content(real, limit)

    def text(self, path: str) -> str:
        """Empty for a missing file. It is to be searched or shown, and never written back."""
        return decode(self.read(path) or b"", lossy=True)

    def declared_submodules(self) -> list[str]:
        """Their paths, whether or not they are checked out."""
        settings = (line.partition("=") for line in self.text(".gitmodules").splitlines())
        return [value.strip().strip('"') for key, _, value in settings if key.strip() == "path"]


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
        if not path:
            return "folder"
        folder, _, name = path.rpartition("/")
        return self._children(folder).get(name)

    def walk(self, folder: str) -> Iterator[tuple[str, Kind]]:
        waiting = [folder]
        while waiting:
            current = waiting.pop()
            children = self._children(current)
            if ".git" in children and self._is_foreign(current):
                continue
            for name, kind in children.items():
                path = join(current, name)
                if name in NEVER_ENTERED or path in self.skip:
                    continue
                if kind == "folder":
                    waiting.append(path)
                else:
                    yield path, kind

    def skips_something_in(self, folder: str) -> bool:
        return any(under(path, folder) for path in self.skip)

    def _is_foreign(self, folder: str) -> bool:
        if not folder or self.submodules is None:
            return False
        return not any(under(folder, submodule) for submodule in self.submodules)

    def _children(self, folder: str) -> Mapping[str, Kind]:
        if folder not in self._listings:
            self._listings[folder] = self._list(folder)
        return self._listings[folder]

    def _list(self, folder: str) -> dict[str, Kind]:
        """Sockets and devices are left out."""
        found: dict[str, Kind] = {}
        try:
            with os.scandir(f"{self.root}/{folder}") as entries:
                for entry in entries:
                    if entry.is_file(follow_symlinks=False):
                        found[entry.name] = "link" if join(folder, entry.name) in self._text_links else "file"
                    elif entry.is_dir(follow_symlinks=False):
                        found[entry.name] = "folder"
                    elif entry.is_symlink():
                        found[entry.name] = "link"
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise SkillgateError(f"cannot list {error.filename}: {error.strerror}") from error
        return found

    @cached_property
    def _text_links(self) -> frozenset[str]:
        return links.as_text(self.root)

    def _content(self, path: str, limit: int | None) -> bytes:
        return read_disk(f"{self.root}/{path}", limit)

    def link_text(self, path: str) -> str:
        return links.target(f"{self.root}/{path}")
