"""The paths that a pattern stands for."""

import re
from collections.abc import Iterator, Mapping, Sequence

from skillgate.repo.snapshot import Snapshot, join
from skillgate.skills.globs import glob


def steps(pattern: str) -> list[str]:
    return [step for step in pattern.replace("\\", "/").split("/") if step not in ("", ".")]


def is_glob(step: str) -> bool:
    return bool(re.search(r"[*?\[]|\{[^}]*,", step))


def files_in(snapshot: Snapshot, folder: str) -> list[str]:
    return [join(folder, name) for name, kind in snapshot.children(folder).items() if kind != "folder"]


def expand(snapshot: Snapshot, parts: Sequence[str], values: Mapping[str, str], folder: str = "") -> Iterator[str]:
    """Files, and links that lead nowhere. A folder that is spelt out stands for the files in it."""
    if not parts:
        real = snapshot.resolve(folder)
        if real is not None and snapshot.kind(real) == "folder":
            yield from files_in(snapshot, folder)
        elif real is not None or is_listed(snapshot, folder):
            yield folder
        return
    part, *rest = parts
    if part == "**":
        yield from expand(snapshot, rest, values, folder)
        for name, kind in snapshot.children(folder).items():
            if kind == "folder" and name != ".git":
                yield from expand(snapshot, parts, values, join(folder, name))
        return
    is_wild = is_glob(part)
    for mark, value in values.items():
        part = part.replace(mark, re.sub(r"([*?\[\]{}])", r"\\\1", value) if is_wild else value)
    if not is_wild:
        yield from expand(snapshot, rest, values, join(folder, part) if part else folder)
        return
    for name, kind in snapshot.children(folder).items():
        if glob(part).matches(name) and (rest or kind != "folder"):
            yield from expand(snapshot, rest, values, join(folder, name))


def is_listed(snapshot: Snapshot, path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return name in snapshot.children(folder)
