"""Unstaged edits that a hook manager has taken out of the work tree, and puts back after the hooks.

It keeps them as a patch. If a hook writes to one of these files, the patch fails, and every edit in it is left out.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from skillgate.repo.git import Repository

# Those of lefthook and lint-staged, which remove them afterwards.
_IN_GIT = ("info/lefthook-unstaged.patch", "lint-staged_unstaged.patch")
# The variable that names a manager's home, the home's usual name, and the patch of one process. These are kept.
_IN_A_HOME = (("PRE_COMMIT_HOME", "pre-commit", "patch*-{pid}"), ("PREK_HOME", "prek", "patches/*-{pid}.patch"))


def stashed_paths(repository: Repository) -> set[str]:
    patches = [*filter(os.path.isfile, map(repository.git_path, _IN_GIT)), *_of_the_processes_above()]
    return {path for patch in patches for path in repository.paths_in_patch(patch)}


def _of_the_processes_above() -> Iterator[str]:
    # A replay that adds nothing to a commit does not wait for it.
    import psutil

    caches = {os.environ.get("XDG_CACHE_HOME"), os.environ.get("LOCALAPPDATA"), os.path.expanduser("~/.cache")}
    for process in psutil.Process().parents():
        for variable, name, pattern in _IN_A_HOME:
            homes = [os.environ.get(variable), *(os.path.join(cache, name) for cache in caches if cache)]
            for home in filter(None, homes):
                for patch in Path(os.path.expanduser(home)).glob(pattern.format(pid=process.pid)):
                    # An older one is of an earlier process with that id. The start is known to the second.
                    if patch.stat().st_mtime > process.create_time() - 2:
                        yield str(patch.absolute())
