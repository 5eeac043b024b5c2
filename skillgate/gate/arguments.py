"""The skills that the paths and names on a check's command line stand for. They are looked up in the snapshots."""

import os
from collections.abc import Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.changes.changes import Changes
from skillgate.gate.request import Request
from skillgate.repo.snapshot import holds, under


def named_skills(changes: Changes, request: Request) -> set[str]:
    """Their folders."""
    folders: set[str] = set()
    for given in request.paths:
        folders.update(_meant_by(given, changes, is_from_a_hook=request.staged))
    return folders


def _meant_by(given: str, changes: Changes, *, is_from_a_hook: bool) -> list[str]:
    for path in _as_paths(given, changes.snapshots.repository.root):
        found = _skills_at(path, changes)
        if found is not None:
            return found
    # A hook passes whatever its pattern matched.
    if is_from_a_hook:
        return []
    if named := changes.after.named(given):
        return named
    raise changes.after.no_skill(given)


def _as_paths(given: str, root: str) -> Iterator[str]:
    """It counts from the current folder, else from the root, as in printed commands. Links are followed second."""
    for start in (os.path.realpath(os.curdir), root):
        written = os.path.normpath(os.path.join(start, given))
        for place in (written, os.path.realpath(written)):
            if holds(root, place):
                yield place[len(root) + 1 :].replace(os.sep, "/")


def _skills_at(path: str, changes: Changes) -> list[str] | None:
    """None if the path has nothing to do with a skill. Empty if its skill is excluded, or gone."""
    after = changes.after
    if found := _at_or_below(path, after):
        return found
    if any(under(file, path) for file in after.found.excluded):
        return []
    if found := _owners(path, after):
        return found
    if changes.before.owner(path):
        return []
    return None


def _at_or_below(path: str, catalog: Catalog) -> list[str]:
    # The root stands for every skill, even if it is one itself.
    if path and path in catalog.files:
        return [path]
    if catalog.snapshot.kind(path) != "folder":
        return []
    below = [folder for folder in catalog.files if under(folder, path)]
    linked = [folder for link, folder in catalog.found.aliases.items() if under(link, path)]
    return below + linked


def _owners(path: str, catalog: Catalog) -> list[str]:
    """The skill whose folder it lies in, else those whose eval set it is a part of."""
    owner = catalog.owner(path)
    if owner is not None and catalog.snapshot.resolve(path):
        return [owner]
    return [folder for folder in catalog.files if path in catalog.eval_set(folder).files]
