"""Submodules, whose files count as the repository's own where their commits are at hand."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillgate.repo.git import Repository
from skillgate.repo.tree import Files, Tree


class Opened(NamedTuple):
    candidate: Tree
    others: list[Tree]
    # Submodules that the trees differ in, and that could not be compared; and those that are the same and missing.
    uncompared: list[str]
    missing: list[str]


def opened(repository: Repository, candidate: Tree, others: Sequence[Tree]) -> Opened:
    trees = [candidate, *others]
    uncompared: list[str] = []
    missing: list[str] = []
    done: set[str] = set()
    while path := _next_submodule(trees, done):
        done.add(path)
        commits = [tree.submodules.get(path) for tree in trees]
        files = {commit: repository.submodule_files(path, commit) for commit in filter(None, commits)}
        trees = _with_files(trees, path, files)
        is_in_candidate = commits[0] is not None
        if not is_in_candidate or None not in files.values():
            continue
        if len(set(commits)) == 1:
            missing.append(path)
        else:
            uncompared.append(path)
    return Opened(candidate=trees[0], others=trees[1:], uncompared=uncompared, missing=missing)


def _next_submodule(trees: list[Tree], done: set[str]) -> str | None:
    """One that was opened may have submodules of its own."""
    paths = set().union(*(tree.submodules for tree in trees))
    return min(paths - done, default=None)


def _with_files(trees: list[Tree], path: str, files: Mapping[str, Files | None]) -> list[Tree]:
    """A tree whose commit is not at hand gets the candidate's files, so that nothing there looks new or deleted."""
    candidates_commit = trees[0].submodules.get(path)
    stand_in = files[candidates_commit] if candidates_commit else {}
    if stand_in is None:
        return trees
    filled = []
    for tree in trees:
        if path in tree.submodules:
            own = files[tree.submodules[path]]
            tree = tree.with_submodule(path, stand_in if own is None else own)
        filled.append(tree)
    return filled
