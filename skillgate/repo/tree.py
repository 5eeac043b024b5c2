"""A commit, the index or the work tree, as a snapshot."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Protocol

from skillgate.repo.snapshot import Kind, Snapshot, join, read_disk

# A file is "<mode> <object id>". One that differs from the index has a mode and no id.
Files = dict[str, str]

_KINDS: dict[str, Kind] = {"100": "file", "120": "link", "160": "submodule"}


class Objects(Protocol):
    """What a tree needs of its repository."""

    root: str
    expected: list[Callable[[], Iterable[str]]]

    def blob(self, object_id: str) -> bytes: ...

    def read_ahead(self, object_ids: Iterable[str]) -> None: ...

    def grep(self, where: str, options: Iterable[str], pathspec: str) -> Callable[[], set[str] | None]: ...


class Tree(Snapshot):
    def __init__(self, repository: Objects, files: Files, name: str | None, contents: Mapping[str, bytes] = {}) -> None:
        """`name` is what `git grep` calls it. `contents` stand in for those files."""
        self._contents = contents
        self._name = name
        self.root = repository.root
        self._repository = repository
        self._files = files

    def differences(self, other: "Tree") -> set[str]:
        return {path for path, _ in self._files.items() ^ other._files.items()}

    def has_same_file(self, path: str, other: "Tree", other_path: str) -> bool:
        """By git's ids alone, so it is false for a file that git has not seen, and for a link."""
        file = self._files.get(path, "")
        return file.startswith("100") and bool(file[7:]) and file == other._files.get(other_path)

    def read_ahead(self, paths: Iterable[str]) -> None:
        """These files will be read. Those that are missing are passed over."""
        files = (self._files.get(path, "") for path in paths)
        self._repository.read_ahead(file[7:] for file in files if file.startswith("100") and file[7:])

    def expect(self, may_be_read: Callable[[str], bool]) -> None:
        """Of its files, by path. That costs nothing unless a partial clone turns out to lack one."""

        def object_ids() -> Iterator[str]:
            for path, file in self._files.items():
                is_wanted = file.startswith("120") or (file.startswith("100") and may_be_read(path))
                if is_wanted and file[7:]:
                    yield file[7:]

        self._repository.expected.append(object_ids)

    def holding(self, words: Iterable[str], pathspec: str, *, every: bool) -> Callable[[], set[str] | None]:
        """Starts a search for the files with any or every word. Git does that faster than they can be read."""
        options = [part for word in words for part in ("-e", os.fsdecode(word.encode()))] + ["--all-match"] * every
        return self._repository.grep(self._name, options, pathspec) if self._name else set

    @cached_property
    def links(self) -> list[str]:
        return [path for path, file in self._files.items() if file[:3] == "120"]

    def has_path_with(self, word: str) -> bool:
        return word in self._every_path

    @cached_property
    def _every_path(self) -> str:
        return "\0".join(self._files)

    def is_submodule(self, path: str) -> bool:
        return self._files.get(path, "").startswith("160")

    @cached_property
    def submodules(self) -> dict[str, str]:
        """Their commits, by path. One that was opened is a folder like any other."""
        return {path: file[7:] for path, file in self._files.items() if file[:3] == "160"}

    def with_submodule(self, path: str, files: Files) -> "Tree":
        inner = {f"{path}/{name}": file for name, file in files.items()}
        outer = {name: file for name, file in self._files.items() if name != path}
        return Tree(self._repository, outer | inner, self._name)

    def with_contents(self, contents: Mapping[str, bytes]) -> "Tree":
        """As it would be if these were written."""
        return Tree(self._repository, self._files | dict.fromkeys(contents, "100644"), self._name, contents)

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self._files)

    def _below(self, folder: str) -> range:
        if not folder:
            return range(len(self._paths))
        # "0" is the character after "/".
        return range(bisect_left(self._paths, folder + "/"), bisect_left(self._paths, folder + "0"))

    def kind(self, path: str) -> Kind | None:
        if file := self._files.get(path):
            return _KINDS[file[:3]]
        return "folder" if not path or self._below(path) else None

    def resolve(self, path: str) -> str | None:
        # Git holds nothing behind a link, so a listed file has none in its path.
        return path if self._files.get(path, "").startswith("100") else super().resolve(path)

    def walk(self, folder: str) -> Iterator[tuple[str, Kind]]:
        below, files = self._below(folder), self._files
        return iter([(path, _KINDS[files[path][:3]]) for path in self._paths[below.start : below.stop]])

    def _children(self, folder: str) -> Mapping[str, Kind]:
        start = len(join(folder, ""))
        parts = ((path[start:].partition("/"), kind) for path, kind in self.walk(folder))
        return {name: "folder" if deeper else kind for (name, deeper, _), kind in parts}

    def _content(self, path: str, limit: int | None) -> bytes:
        if path in self._contents:
            return self._contents[path][:limit]
        if object_id := self._files[path][7:]:
            return self._repository.blob(object_id)[:limit]
        return read_disk(os.path.join(self.root, path), limit)

    def link_text(self, path: str) -> str:
        if self._files[path][7:]:
            return os.fsdecode(self._content(path, None))
        return os.readlink(os.path.join(self.root, path)).replace(os.sep, "/")
