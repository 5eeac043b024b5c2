"""Which skills a call is about."""

import os
import zlib
from typing import NamedTuple

from skillgate.changes.changes import Changes
from skillgate.gate.request import Request
from skillgate.repo.snapshot import basename, holds, under


class Selected(NamedTuple):
    folder: str
    # Whether the user pointed at it.
    is_named: bool = False
    # Whether it is held to its recording if its entry is the same.
    is_held: bool = False
    # Set where it is in the call only because of another skill, so that `--accept` is not for it.
    is_drawn_in: bool = False
    # The name of the base that decides its verdict. "" is the call's own baseline.
    base: str = ""


def select(changes: Changes, request: Request) -> list[Selected]:
    named = {folder for path in request.paths for folder in _skills_at(path, changes, request)}
    selected = []
    for folder in changes.after.files:
        is_named = folder in named
        if request.is_narrowed and not is_named:
            continue
        is_held = request.all or (is_named and not changes.is_edited(folder)) or folder in changes.rerecorded
        if (is_held or changes.is_touched(folder)) and is_in_shard(folder, request.shard):
            selected.append(Selected(folder, is_named or request.all, is_held))
    if request.is_narrowed and (request.accept or request.is_thorough):
        selected += _witnesses(changes, selected)
    return selected


def _witnesses(changes: Changes, selected: list[Selected]) -> list[Selected]:
    """A theft may show only in the comparison of the changed sibling that suffers it."""
    folders: set[str] = set()
    for item in selected:
        change = changes.of(item.folder)
        for group in map(changes.group, filter(change.changes_listing_of, change.groups)):
            folders.update(group.folders[name] for name in group.changed if group.positives(name))
    folders.difference_update(item.folder for item in selected)
    return [Selected(folder, is_drawn_in=True) for folder in sorted(folders)]


def is_in_shard(folder: str, shard: tuple[int, int] | None) -> bool:
    if not shard:
        return True
    index, count = shard
    # By name, so that mirrors meet in one shard and share their runs.
    return zlib.crc32(os.fsencode(basename(folder))) % count == index - 1


def _skills_at(given: str, changes: Changes, request: Request) -> list[str]:
    """A path counts from the current folder, else from the root, as it does in printed commands. Else it is a name."""
    root = changes.snapshots.repository.root
    places = []
    for start in (os.path.realpath(os.curdir), root):
        place = os.path.normpath(os.path.join(start, given))
        places += [place, os.path.realpath(place)]
    for place in places:
        if holds(root, place):
            found = _skills_of(place[len(root) + 1 :].replace(os.sep, "/"), changes)
            if found is not None:
                return found
    # A hook passes whatever its pattern matched.
    if request.staged:
        return []
    if named := changes.after.named(given):
        return named
    raise changes.after.no_skill(given)


def _skills_of(path: str, changes: Changes) -> list[str] | None:
    """None if the path has nothing to do with a skill. One that is excluded, or gone, gives none."""
    after = changes.after
    if path and path in after.files:
        return [path]
    if after.snapshot.kind(path) == "folder":
        below = [folder for folder in after.files if under(folder, path)]
        below += [folder for link, folder in after.found.aliases.items() if under(link, path)]
        if below:
            return below
    if any(under(file, path) for file in after.found.excluded):
        return []
    owner = after.owner(path)
    if owner is not None and after.snapshot.resolve(path):
        return [owner]
    if owners := [folder for folder in after.files if path in after.eval_set(folder).files]:
        return owners
    return [] if changes.before.owner(path) else None
