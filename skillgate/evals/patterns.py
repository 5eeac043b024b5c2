"""The files that a pattern stands for: one of the `evals` setting, or a reference in a promptfoo configuration."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, zip_longest

from skillgate.repo.snapshot import Snapshot, above, basename, join, parent
from skillgate.skills import names
from skillgate.skills.globs import glob


def steps_of(pattern: str) -> list[str]:
    return [step for step in pattern.replace("\\", "/").split("/") if step not in ("", ".")]


def files(snapshot: Snapshot, steps: Sequence[str], marks: Mapping[str, str]) -> list[str]:
    """With links that lead nowhere. A folder that is spelt out stands for the files in it.

    `marks` gives the text for `{name}` and `{dir}`.

    Each step is matched by itself. One glob of the whole pattern would miss the files behind a linked folder, and
    would ignore the letter case of steps that are spelt out.
    """
    paths = [""]
    steps = [step for step, next_step in zip_longest(steps, steps[1:]) if not step == next_step == "**"]
    for step, next_step in zip_longest(steps, steps[1:]):
        folders = paths if len(paths) < 2 else _each_once(snapshot, paths, is_deep=step == "**")
        paths = []
        for folder in folders:
            if step == "**":
                paths += _at_any_depth(snapshot, folder, _plain_name(next_step, marks))
            elif _is_glob(step):
                paths += _matching(snapshot, folder, step, marks, is_last=next_step is None)
            else:
                paths.append(_spelt_out(folder, step, marks))
    return list(chain.from_iterable(_files_at(snapshot, path) for path in paths))


def _each_once(snapshot: Snapshot, paths: Sequence[str], *, is_deep: bool) -> list[str]:
    """Many ways can lead to one folder, by links or by `**`, and each further step would multiply them.

    Where the next step `is_deep`, a folder below another is left out too.
    """
    by_target: dict[str, str] = {}
    for path in paths:
        if (target := snapshot.resolve(path)) is not None:
            by_target.setdefault(target, path)
    return [path for target, path in by_target.items() if not is_deep or by_target.keys().isdisjoint(above(target))]


def _spelt_out(folder: str, step: str, marks: Mapping[str, str]) -> str:
    name = _filled_in(step, marks)
    if not name:
        # It is the `{dir}` of a skill at the root.
        return folder
    return join(folder, name)


def _matching(snapshot: Snapshot, folder: str, step: str, marks: Mapping[str, str], *, is_last: bool) -> list[str]:
    pattern = glob(_filled_in(step, {mark: _escaped(text) for mark, text in marks.items()}))
    children = snapshot.children(folder)
    matching = list(filter(pattern.matches, children))
    if is_last:
        matching = [name for name in matching if children[name] != "folder"]
    return [join(folder, name) for name in matching]


def _plain_name(step: str | None, marks: Mapping[str, str]) -> str:
    """The name that a folder has to hold for `step` to lead anywhere from it. Empty if there is no one such name."""
    if step is None or step == ".." or _is_glob(step):
        return ""
    return _filled_in(step, marks).partition("/")[0]


def _at_any_depth(snapshot: Snapshot, top: str, name: str) -> list[str]:
    """Of `top` and the folders below it, those that hold `name`. With no name, all."""
    return _folders_by_child(snapshot, top).get(name, [])


@lru_cache(maxsize=16)
def _folders_by_child(snapshot: Snapshot, top: str) -> dict[str, list[str]]:
    """Without this, `**/{name}.json` would search the whole repository once for each skill."""
    by_child: dict[str, list[str]] = {}
    for folder in _with_folders_below(snapshot, top):
        for name in ("", *snapshot.children(folder)):
            by_child.setdefault(name, []).append(folder)
    return by_child


def _with_folders_below(snapshot: Snapshot, folder: str) -> Iterator[str]:
    """No link is followed, so that a file is found once."""
    yield folder
    for name, kind in snapshot.children(folder).items():
        if kind == "folder" and name != ".git":
            yield from _with_folders_below(snapshot, join(folder, name))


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


def _escaped(text: str) -> str:
    return re.sub(r"([*?\[\]{}])", r"\\\1", text)


def names_outright(steps: Sequence[str], marks: Mapping[str, str], path: str) -> bool:
    """Whether a file that the pattern matches can only have been meant. `*.json` may match results too."""
    if not steps:
        return False
    last = _filled_in(steps[-1], marks)
    if "*" not in last:
        return _is_glob(last) or basename(path) == last
    # Nobody writes `*.md` or `*.txt` to catch files of data.
    has_suffix = "." in last and not last.endswith("*")
    return has_suffix and not names.is_data(path)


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
    """For any skill."""
    wide = _filled_in("/".join(steps_of(pattern)), {"{name}": "*", "{dir}": "**"})
    return glob(f"./{wide}").matches(path)
