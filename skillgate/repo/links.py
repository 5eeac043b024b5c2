"""Links on disk. With `core.symlinks=false`, as on Windows, git writes each as a text file that holds its target.

Paths that a user gives, or that are written to, may lead anywhere and need not exist, so the system resolves them.
Those that a repository's files give are resolved by their snapshot.
"""

import os
import subprocess
from functools import lru_cache

from skillgate.errors import SkillgateError
from skillgate.repo import programs

MOST_LINKS = 16
# A hook's variables would lead git to the same repository from inside a submodule.
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def as_text(root: str) -> frozenset[str]:
    """The paths at which git takes a file for a link, in submodules too. None unless `root` is a repository's."""
    try:
        # Git replaces its index and its configuration to write them, which marks their folder.
        written = os.stat(os.path.join(root, ".git")).st_mtime_ns
    except OSError:
        return frozenset()
    return _as_text(os.path.abspath(root), written)


@lru_cache(maxsize=64)
def _as_text(root: str, written: int) -> frozenset[str]:
    if _git(root, "config", "--bool", "core.symlinks").strip() != "false":
        return frozenset()
    links = set()
    for entry in _git(root, "ls-files", "--stage", "-z").split("\0"):
        path = entry.partition("\t")[2]
        if entry.startswith("120000"):
            links.add(path)
        elif entry.startswith("160000"):
            links.update(f"{path}/{link}" for link in as_text(os.path.join(root, path)))
    return frozenset(links)


def _git(root: str, *args: str) -> str:
    """Empty where git cannot say, as `lint` works without it."""
    program = programs.find("git")
    if not program:
        return ""
    environment = {name: value for name, value in os.environ.items() if name not in _OF_ONE_REPOSITORY}
    try:
        done = subprocess.run(
            [program, *args], cwd=root, env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError:
        return ""
    return os.fsdecode(done.stdout)


def target(place: str) -> str:
    """Of a link of either kind."""
    try:
        if os.path.islink(place):
            return os.readlink(place).replace(os.sep, "/")
        with open(place, "rb") as file:
            return os.fsdecode(file.read(4096).partition(b"\0")[0])
    except OSError as error:
        raise SkillgateError(f"cannot read {place}: {error.strerror}") from error


def realpath(path: str) -> str:
    """`os.path.realpath` for links of either kind."""
    place = os.path.realpath(path)
    for _ in range(MOST_LINKS):
        # Nothing lies behind a text link, so only the last thing on the way that exists can be one.
        last = place
        while not os.path.lexists(last) and last != os.path.dirname(last):
            last = os.path.dirname(last)
        root = nearest_with(".git", os.path.dirname(last)) if os.path.isfile(last) else None
        if not root or os.path.relpath(last, root).replace(os.sep, "/") not in as_text(root):
            break
        place = os.path.realpath(os.path.join(os.path.dirname(last), target(last)) + place.removeprefix(last))
    return place


def nearest_with(name: str, folder: str) -> str | None:
    """That folder, or the first above it, which holds something of that name."""
    while not os.path.exists(os.path.join(folder, name)):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder
