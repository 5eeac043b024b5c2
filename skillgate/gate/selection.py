"""Which skills a call is about."""

import os
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillgate.changes.changes import Changes
from skillgate.gate.arguments import named_skills
from skillgate.gate.request import Request
from skillgate.repo.snapshot import basename


class Selected(NamedTuple):
    folder: str
    # Whether the user pointed at it.
    is_named: bool = False
    # Whether it is checked against its recording if its entry is the same.
    is_rechecked: bool = False
    # Set where it is in the call only because of another skill, so that `--accept` is not for it.
    is_drawn_in: bool = False
    # The name of the base that decides its verdict. "" is the call's own baseline.
    base: str = ""


def select(changes: Changes, request: Request) -> list[Selected]:
    named = named_skills(changes, request)
    if not request.is_narrowed:
        return _to_judge(changes.after.files, named, changes, request)
    selected = _to_judge([folder for folder in changes.after.files if folder in named], named, changes, request)
    if request.accept or request.is_thorough:
        selected += _changed_siblings(changes, selected)
    return selected


def _to_judge(folders: Iterable[str], named: set[str], changes: Changes, request: Request) -> list[Selected]:
    """Of these skills: those that the change touches, and those that are checked against their recording."""
    if request.shard:
        folders = [folder for folder in folders if is_in_shard(folder, request.shard)]
    if request.all:
        return [Selected(folder, is_named=True, is_rechecked=True) for folder in folders]
    selected = []
    for folder in folders:
        is_named = folder in named
        is_rechecked = _is_rechecked(folder, changes, is_named=is_named)
        if is_rechecked or changes.is_touched(folder):
            selected.append(Selected(folder, is_named=is_named, is_rechecked=is_rechecked))
    return selected


def _is_rechecked(folder: str, changes: Changes, *, is_named: bool) -> bool:
    """Whether it was named though its file is the same, or the change writes or deletes its recording."""
    if is_named and not changes.is_edited(folder):
        return True
    return folder in changes.rerecorded


def _changed_siblings(changes: Changes, selected: Sequence[Selected]) -> list[Selected]:
    """A theft may show only in the comparison of the changed sibling that suffers it."""
    paths: set[str] = set()
    for item in selected:
        change = changes.of(item.folder)
        paths.update(filter(change.changes_listing_of, change.groups))
    folders: set[str] = set()
    for group in map(changes.group, sorted(paths)):
        folders.update(group.folders[name] for name in group.changed if group.positives(name))
    folders.difference_update(item.folder for item in selected)
    return [Selected(folder, is_drawn_in=True) for folder in sorted(folders)]


def is_in_shard(folder: str, shard: tuple[int, int] | None) -> bool:
    if not shard:
        return True
    index, count = shard
    # By name, so that mirrors meet in one shard and share their runs.
    return zlib.crc32(os.fsencode(basename(folder))) % count == index - 1
