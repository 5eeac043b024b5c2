"""The files that a pattern stands for: one of the `evals` setting, or a reference in a promptfoo configuration."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest

from skillgate.evals.filenames import is_data
from skillgate.repo.snapshot import Snapshot, above, basename, join, parent
from skillgate.skills.globs import glob


def steps_of(pattern: str) -> list[str]:
    return [step for step in pattern.replace("\\", "/").split("/") if step not in ("", ".")]


def files(snapshot: Snapshot, steps: Sequence[str], marks: Mapping[str, str]) -> list[str]:
    """Finds the pattern's files, and links that lead nowhere. A folder that is spelt out stands for the files in it.

    `marks` gives the text for `{name}` and `{dir}`.

    Each step is matched by itself. One glob of the whole pattern would miss the files behind a linked folder, and
    would ignore the letter case of steps that are spelt out.
    """
    paths = [""]
    steps = [step for step, next_step in zip_longest(steps, steps[1:]) if not step == next_step == "**"]
    for step, next_step in zip_longest(steps, steps[1:]):
        folders = paths if len(paths) < 2 else _each_once(snapshot, paths, is_deep=step == "**")
        if step == "**":
            child = _plain_name(next_step, marks)
            paths = [path for folder in folders for path in _folders_by_child(snapshot, folder).get(child, ())]
        elif _is_glob(step):
            escaped = {mark: re.sub(r"([*?\[\]{}])", r"\\\1", text) for mark, text in marks.items()}
            pattern = glob(_filled_in(step, escaped))
            paths = [
                join(folder, name)
                for folder in folders
                for name, kind in snapshot.children(folder).items()
                if pattern.matches(name) and (next_step or kind != "folder")
            ]
        elif name := _filled_in(step, marks):
            paths = [join(folder, name) for folder in folders]
        else:
            # It is the `{dir}` of a skill at the root.
            paths = folders
    return [file for path in paths for file in _files_at(snapshot, path)]


def _each_once(snapshot: Snapshot, paths: Sequence[str], *, is_deep: bool) -> list[str]:
    """Keeps one way to each folder. Links and `**` can give many, and each further step would multiply them.

    Where the next step `is_deep`, a folder below another is left out too.
    """
    by_target: dict[str, str] = {}
    for path in paths:
        if (target := snapshot.resolve(path)) is not None:
            by_target.setdefault(target, path)
    return [path for target, path in by_target.items() if not is_deep or by_target.keys().isdisjoint(above(target))]


def _plain_name(step: str | None, marks: Mapping[str, str]) -> str:
    """The name that a folder has to hold for `step` to lead anywhere from it. Empty if there is no one such name."""
    if step is None or step == ".." or _is_glob(step):
        return ""
    return _filled_in(step, marks).partition("/")[0]


@lru_cache(maxsize=16)
def _folders_by_child(snapshot: Snapshot, top: str) -> dict[str, list[str]]:
    """`top` and the folders below it, by each name that they hold. All of them hold "".

    Without this, `**/{name}.json` would search the whole repository once for each skill. No link is followed, so that a
    file is found once.
    """
    by_child: dict[str, list[str]] = {}
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        children = snapshot.children(folder)
        for name in ("", *children):
            by_child.setdefault(name, []).append(folder)
        waiting += reversed([join(folder, name) for name in children if children[name] == "folder" and name != ".git"])
    return by_child


def _files_at(snapshot: Snapshot, path: str) -> list[str]:
    target = snapshot.resolve(path)
    if target is None:
        is_dead_link = basename(path) in snapshot.children(parent(path))
        return [path] if is_dead_link else []
    if snapshot.kind(target) != "folder":
        return [path]
    return [join(path, name) for name, kind in snapshot.children(path).items() if kind != "folder"]


def _is_glob(step: str) -> bool:
    return bool(re.search(r"[*?\[]|\{[^{}]*,", step))


def _filled_in(step: str, marks: Mapping[str, str]) -> str:
    for mark, text in marks.items():
        step = step.replace(mark, text)
    return step


def names_outright(steps: Sequence[str], marks: Mapping[str, str], path: str) -> bool:
    """Whether a file that the pattern matches can only have been meant. `*.json` may match results too."""
    if not steps:
        return False
    last = _filled_in(steps[-1], marks)
    if "*" not in last:
        return _is_glob(last) or basename(path) == last
    # Nobody writes `*.md` or `*.txt` to catch files of data.
    has_suffix = "." in last and not last.endswith("*")
    return has_suffix and not is_data(path)


def missing_file(snapshot: Snapshot, steps: Sequence[str]) -> str | None:
    """The path of the one file that the pattern spells out, if it is not there."""
    if not steps or any(map(_is_glob, steps)):
        return None
    path = "/".join(steps)
    has_suffix = "." in steps[-1][1:]
    if has_suffix and snapshot.resolve(path) is None:
        return path
    return None


def may_match(pattern: str, path: str) -> bool:
    """Whether the pattern gives this path to some skill."""
    wide = _filled_in("/".join(steps_of(pattern)), {"{name}": "*", "{dir}": "**"})
    return glob(f"./{wide}").matches(path)
