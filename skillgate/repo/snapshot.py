"""A read-only tree of files. Paths are relative, with `/`; the root is the empty path."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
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

    def skips_something_in(self, folder: str) -> bool:
        """Whether `walk` passes over something there that can be read all the same."""
        return False

    def resolve(self, path: str) -> str | None:
        """`path` with its links followed, or None if it leads nowhere or out of the tree."""
        real = ""
        followed = 0
        # The next name is the last.
        todo = _names(path)
        while todo:
            name = todo.pop()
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
                    if followed > links.MOST_LINKS or _is_absolute(target):
                        return None
                    todo += _names(target)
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

    def read_ahead(self, paths: Iterable[str]) -> None:  # noqa: B027
        """These files will be read. That is of use where asking for many at once is quicker."""

    def text(self, path: str) -> str:
        """Empty for a missing file. It is to be searched or shown, and never written back."""
        return decode(self.read(path) or b"", lossy=True)

    def declared_submodules(self) -> list[str]:
        """Their paths, whether or not they are checked out."""
        settings = (line.partition("=") for line in self.text(".gitmodules").splitlines())
        return [value.strip().strip('"') for key, _, value in settings if key.strip() == "path"]


def _names(path: str) -> list[str]:
    """Last first."""
    return [name for name in reversed(path.split("/")) if name not in ("", ".")]


def _is_absolute(path: str) -> bool:
    return posixpath.isabs(path) or os.path.isabs(path)


def read_disk(path: str, limit: int | None) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            # Asking for its size takes one read, where asking for all takes four calls. A pipe has no size.
            size = os.fstat(file.fileno()).st_size
            if not size:
                return file.read()
            return file.read(min(size, limit or size))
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
        if not path:
            return "folder"
        folder, _, name = path.rpartition("/")
        return self._children(folder).get(name)

    def resolve(self, path: str) -> str | None:
        # Only real folders are ever listed, so what lies in a listed one has no link in its path.
        folder, _, name = path.rpartition("/")
        if self._listings.get(folder, {}).get(name) in ("file", "folder"):
            return path
        return super().resolve(path)

    def walk(self, folder: str) -> Iterator[tuple[str, Kind]]:
        waiting = [folder]
        while waiting:
            current = waiting.pop()
            children = self._children(current)
            if ".git" in children and self._is_foreign(current):
                continue
            prefix = join(current, "")
            for name, kind in children.items():
                path = prefix + name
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
            listing = self._listings[folder] = _list(f"{self.root}/{folder}")
            if self._text_links:
                files = [name for name, kind in listing.items() if kind == "file"]
                listing.update({name: "link" for name in files if join(folder, name) in self._text_links})
        return self._listings[folder]

    @cached_property
    def _text_links(self) -> frozenset[str]:
        return links.as_text(self.root)

    def _content(self, path: str, limit: int | None) -> bytes:
        return read_disk(f"{self.root}/{path}", limit)

    def link_text(self, path: str) -> str:
        return links.target(f"{self.root}/{path}")


def _list(folder: str) -> dict[str, Kind]:
    """Sockets and devices are left out."""
    found: dict[str, Kind] = {}
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    found[entry.name] = "file"
                elif entry.is_dir(follow_symlinks=False):
                    found[entry.name] = "folder"
                elif entry.is_symlink():
                    found[entry.name] = "link"
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise SkillgateError(f"cannot list {error.filename}: {error.strerror}") from error
    return found
