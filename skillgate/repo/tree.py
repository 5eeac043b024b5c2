"""A commit, the index or the work tree, as a snapshot. Submodules can be opened into it."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from skillgate.repo import links
from skillgate.repo.snapshot import Kind, Snapshot, join, read_disk

if TYPE_CHECKING:
    from skillgate.repo.git import Repository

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


class Tree(Snapshot):
    def __init__(
        self, repository: "Repository", files: Files, name: str | None, contents: Mapping[str, bytes] = {}
    ) -> None:
        """`name` is what `git grep` calls it. `contents` stand in for those files."""
        self.root = repository.root
        self._repository = repository
        self._files = files
        self._name = name
        self._contents = contents

    def with_contents(self, contents: Mapping[str, bytes]) -> "Tree":
        """As it would be if these were written."""
        return Tree(self._repository, self._files | dict.fromkeys(contents, FILE_MODE), self._name, contents)

    def with_submodule(self, path: str, files: Files) -> "Tree":
        inner = {f"{path}/{name}": file for name, file in files.items()}
        outer = {name: file for name, file in self._files.items() if name != path}
        return Tree(self._repository, outer | inner, self._name)

    def kind(self, path: str) -> Kind | None:
        if path in self._files:
            return _KINDS[self._files[path][:3]]
        # Git lists no folders. A path is one if a file lies below it.
        if not path or self._indexes_below(path):
            return "folder"
        return None

    def resolve(self, path: str) -> str | None:
        # A content that stands in is read at the path that it was given for, even if that lies behind a link.
        return path if path in self._contents else super().resolve(path)

    def walk(self, folder: str) -> Iterator[tuple[str, Kind]]:
        for index in self._indexes_below(folder):
            path = self._paths[index]
            yield path, _KINDS[self._files[path][:3]]

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self._files)

    def _indexes_below(self, folder: str) -> range:
        """Into `_paths`."""
        if not folder:
            return range(len(self._paths))
        # "0" is the character after "/".
        return range(bisect_left(self._paths, folder + "/"), bisect_left(self._paths, folder + "0"))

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

    # What git can tell without a file being read

    @cached_property
    def links(self) -> list[str]:
        return [path for path, file in self._files.items() if file.startswith(LINK_MODE)]

    @cached_property
    def submodules(self) -> dict[str, str]:
        """Their commits, by path. One that was opened is a folder like any other."""
        return {path: object_id(file) for path, file in self._files.items() if file.startswith(SUBMODULE_MODE)}

    def is_submodule(self, path: str) -> bool:
        return self._files.get(path, "").startswith(SUBMODULE_MODE)

    def differences(self, other: "Tree") -> set[str]:
        return {path for path, _ in self._files.items() ^ other._files.items()}

    def has_same_file(self, path: str, other: "Tree", other_path: str) -> bool:
        """By git's ids alone, so it is false for a file that git has not seen, and for a link."""
        if self.kind(path) != "file" or not object_id(self._files[path]):
            return False
        return self._files[path] == other._files.get(other_path)

    def has_path_with(self, word: str) -> bool:
        return word in self._every_path

    @cached_property
    def _every_path(self) -> str:
        return "\0".join(self._files)

    def grep(self, words: Iterable[str], pathspec: str, *, every: bool) -> set[str] | None:
        """The files with any or every word, or None if git cannot say. It finds them faster than they can be read."""
        if not self._name:
            return set()
        return self._repository.grep(self._name, words, pathspec, every=every)

    def expect(self, may_be_read: Callable[[str], bool]) -> None:
        """Says which files may be read, so that a partial clone fetches them at once when it turns out to lack one."""

        def blob_ids() -> Iterable[str]:
            paths = [path for path, kind in self.walk("") if kind == "link" or (kind == "file" and may_be_read(path))]
            return filter(None, (object_id(self._files[path]) for path in paths))

        self._repository.expected.append(blob_ids)


class Opened(NamedTuple):
    candidate: Tree
    others: list[Tree]
    # Submodules that the trees differ in, and that could not be compared; and those that are the same and missing.
    uncompared: list[str]
    missing: list[str]


def opened(repository: "Repository", candidate: Tree, others: Sequence[Tree]) -> Opened:
    """The trees with their submodules' files as their own, where those commits are at hand."""
    trees = [candidate, *others]
    uncompared: list[str] = []
    missing: list[str] = []
    done: set[str] = set()
    # One that was opened may have submodules of its own.
    while waiting := {path for tree in trees for path in tree.submodules} - done:
        path = min(waiting)
        done.add(path)
        commits = [tree.submodules.get(path) for tree in trees]
        files = {commit: repository.submodule_files(path, commit) for commit in filter(None, commits)}
        if commits[0] and None in files.values():
            if len(set(commits)) == 1:
                missing.append(path)
            else:
                uncompared.append(path)
        # A tree whose commit is not at hand gets the candidate's files, so that nothing there looks new or deleted.
        stand_in = files[commits[0]] if commits[0] else {}
        if stand_in is None:
            continue
        for index, commit in enumerate(commits):
            if commit:
                own = files[commit]
                trees[index] = trees[index].with_submodule(path, stand_in if own is None else own)
    return Opened(candidate=trees[0], others=trees[1:], uncompared=uncompared, missing=missing)
