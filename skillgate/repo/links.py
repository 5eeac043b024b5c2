"""Links on disk. With `core.symlinks=false`, as on Windows, git writes each as a text file that holds its target."""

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
        link = _text_link_on_the_way(place)
        if not link:
            break
        place = os.path.realpath(os.path.join(os.path.dirname(link), target(link)) + place.removeprefix(link))
    return place


def _text_link_on_the_way(place: str) -> str | None:
    """Nothing lies behind one, so it can only be the last thing on the way that exists."""
    while not os.path.lexists(place) and place != os.path.dirname(place):
        place = os.path.dirname(place)
    if not os.path.isfile(place):
        return None
    root = os.path.dirname(place)
    while not os.path.exists(os.path.join(root, ".git")) and root != os.path.dirname(root):
        root = os.path.dirname(root)
    if os.path.relpath(place, root).replace(os.sep, "/") in as_text(root):
        return place
    return None
