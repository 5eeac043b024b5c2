"""A commit, the index or the work tree, as a snapshot."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Protocol

from skillgate.repo import links
from skillgate.repo.snapshot import Kind, Snapshot, join, read_disk

# By path, git's own "<mode> <object id>". A file that differs from the index has a mode and no id.
# It stays one text, as taking thousands of them apart would slow every commit.
Files = dict[str, str]

FILE_MODE = "100644"
LINK_MODE = "120000"
SUBMODULE_MODE = "160000"
# By the start of the mode. The rest holds the permissions.
_KINDS: dict[str, Kind] = {"100": "file", "120": "link", "160": "submodule"}


def object_id(file: str) -> str:
    return file[7:]


class Objects(Protocol):
    """What a tree needs of its repository."""

    root: str
    expected: list[Callable[[], Iterable[str]]]

    def blob(self, blob_id: str) -> bytes: ...

    def read_ahead(self, blob_ids: Iterable[str]) -> None: ...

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

    def _blob_id(self, path: str) -> str:
        """Empty for a link, and for a file that is missing or that git has not seen."""
        if self._own_kind(path) != "file":
            return ""
        return object_id(self._files[path])

    def has_same_file(self, path: str, other: "Tree", other_path: str) -> bool:
        """By git's ids alone, so it is false for a file that git has not seen, and for a link."""
        if not self._blob_id(path):
            return False
        return self._files[path] == other._files.get(other_path)

    def read_ahead(self, paths: Iterable[str]) -> None:
        """Those that are missing are passed over."""
        self._repository.read_ahead(filter(None, map(self._blob_id, paths)))

    def expect(self, may_be_read: Callable[[str], bool]) -> None:
        """Of its files, by path. That costs nothing unless a partial clone turns out to lack one."""

        def blob_ids() -> Iterable[str]:
            of_links = [object_id(self._files[link]) for link in self.links]
            of_files = map(self._blob_id, filter(may_be_read, self._files))
            return filter(None, [*of_links, *of_files])

        self._repository.expected.append(blob_ids)

    def holding(self, words: Iterable[str], pathspec: str, *, every: bool) -> Callable[[], set[str] | None]:
        """Starts a search for the files with any or every word. Git does that faster than they can be read."""
        if not self._name:
            return set
        options = []
        for word in words:
            options += ["-e", os.fsdecode(word.encode())]
        if every:
            options.append("--all-match")
        return self._repository.grep(self._name, options, pathspec)

    @cached_property
    def _links_and_submodules(self) -> list[str]:
        return [path for path, file in self._files.items() if not file.startswith("100")]

    @cached_property
    def links(self) -> list[str]:
        return [path for path in self._links_and_submodules if self._own_kind(path) == "link"]

    def is_submodule(self, path: str) -> bool:
        return self._own_kind(path) == "submodule"

    @cached_property
    def submodules(self) -> dict[str, str]:
        """Their commits, by path. One that was opened is a folder like any other."""
        return {path: object_id(self._files[path]) for path in filter(self.is_submodule, self._links_and_submodules)}

    def has_path_with(self, word: str) -> bool:
        return word in self._every_path

    @cached_property
    def _every_path(self) -> str:
        return "\0".join(self._files)

    def with_submodule(self, path: str, files: Files) -> "Tree":
        inner = {f"{path}/{name}": file for name, file in files.items()}
        outer = {name: file for name, file in self._files.items() if name != path}
        return Tree(self._repository, outer | inner, self._name)

    def with_contents(self, contents: Mapping[str, bytes]) -> "Tree":
        """As it would be if these were written."""
        return Tree(self._repository, self._files | dict.fromkeys(contents, FILE_MODE), self._name, contents)

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self._files)

    def _paths_below(self, folder: str) -> list[str]:
        if not folder:
            return self._paths
        # "0" is the character after "/".
        return self._paths[bisect_left(self._paths, folder + "/") : bisect_left(self._paths, folder + "0")]

    def _is_folder(self, path: str) -> bool:
        """Git lists no folders. A path is one if a file lies below it."""
        if not path:
            return True
        return bisect_left(self._paths, path + "/") < bisect_left(self._paths, path + "0")

    def _own_kind(self, path: str) -> Kind | None:
        """Of what git lists."""
        return _KINDS.get(self._files.get(path, "")[:3])

    def kind(self, path: str) -> Kind | None:
        if kind := self._own_kind(path):
            return kind
        if self._is_folder(path):
            return "folder"
        return None

    def resolve(self, path: str) -> str | None:
        # Git holds nothing behind a link, so a file or folder that it knows has none in its path.
        if self.kind(path) in ("file", "folder"):
            return path
        return super().resolve(path)

    def walk(self, folder: str) -> Iterator[tuple[str, Kind]]:
        files = self._files
        return iter([(path, _KINDS[files[path][:3]]) for path in self._paths_below(folder)])

    def _children(self, folder: str) -> Mapping[str, Kind]:
        start = len(join(folder, ""))
        children: dict[str, Kind] = {}
        for path, kind in self.walk(folder):
            name, is_deeper, _ = path[start:].partition("/")
            children[name] = "folder" if is_deeper else kind
        return children

    def _content(self, path: str, limit: int | None) -> bytes:
        if path in self._contents:
            return self._contents[path][:limit]
        if blob_id := object_id(self._files[path]):
            return self._repository.blob(blob_id)[:limit]
        return read_disk(os.path.join(self.root, path), limit)

    def link_text(self, path: str) -> str:
        if object_id(self._files[path]):
            return os.fsdecode(self._content(path, None))
        return links.target(os.path.join(self.root, path))
