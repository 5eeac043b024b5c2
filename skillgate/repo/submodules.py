"""Submodules, whose files count as the repository's own where their commits are at hand."""

from collections.abc import Sequence
from typing import NamedTuple

from skillgate.repo.git import Repository
from skillgate.repo.tree import Tree


class Opened(NamedTuple):
    candidate: Tree
    others: list[Tree]
    # Submodules that the trees differ in, and that could not be compared; and those that are the same and missing.
    uncompared: list[str]
    missing: list[str]


def opened(repository: Repository, candidate: Tree, others: Sequence[Tree]) -> Opened:
    """A tree whose commit is not at hand gets the candidate's files, so that nothing there looks new or deleted."""
    trees = [candidate, *others]
    uncompared: list[str] = []
    missing: list[str] = []
    done: set[str] = set()
    # A submodule may have submodules of its own.
    while paths := sorted({path for tree in trees for path in tree.submodules} - done):
        done.update(paths)
        for path in paths:
            commits = [tree.submodules.get(path) for tree in trees]
            files = {commit: repository.submodule_files(path, commit) for commit in commits if commit}
            if commits[0] and None in files.values():
                (missing if len(set(commits)) == 1 else uncompared).append(path)
            if commits[0] and files[commits[0]] is None:
                continue
            stand_in = files[commits[0]] if commits[0] else None
            for index, commit in enumerate(commits):
                if commit:
                    own = files[commit]
                    trees[index] = trees[index].with_submodule(path, (stand_in if own is None else own) or {})
    return Opened(trees[0], trees[1:], uncompared, missing)
