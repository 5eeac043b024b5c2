"""The hook that git itself runs: whether there is one, and how to get it."""

import os
import shlex
import shutil
import sys

from skillgate.errors import SkillgateError
from skillgate.repo import files
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Snapshot, holds, read_disk
from skillgate.setup import configs

PLAIN = "skillgate init --git-hook"
_MANAGERS = (".husky/pre-commit", "lefthook.yml")


def is_configured(snapshot: Snapshot) -> bool:
    return configs.has_hook((snapshot.read(configs.HOOKS_FILE) or b"").decode(errors="replace"))


def is_installed(repository: Repository, snapshot: Snapshot) -> bool:
    path = _path(repository)
    if not os.path.isfile(path):
        return False
    script = read_disk(path, None)
    managed = b"".join(snapshot.read(name) or b"" for name in _MANAGERS)
    return b"skillgate" in script + managed or (is_configured(snapshot) and b"pre_commit" in script)


def how_to_install(snapshot: Snapshot) -> str:
    """A command that works on this machine as it is."""
    if not shutil.which("pre-commit"):
        return PLAIN
    return "pre-commit install" if is_configured(snapshot) else "skillgate init"


def write_plain(repository: Repository) -> str:
    """Its path. It names this Python, as an editor that commits may not have skillgate on its PATH."""
    path = _path(repository)
    by_hand = "Have it run: skillgate check --staged"
    if os.path.lexists(path):
        raise SkillgateError(f"{path} is there already, and was left as it is. {by_hand}")
    if not holds(os.path.realpath(repository.common_dir), os.path.realpath(path)):
        raise SkillgateError(f"core.hooksPath makes {path} the hook, which others may share. {by_hand}")
    # -P keeps the repository's own files from being imported.
    script = f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m skillgate check --staged\n"
    files.write(path, os.fsencode(script))
    os.chmod(path, 0o755)
    return path


def _path(repository: Repository) -> str:
    return os.path.normpath(repository.git_path("hooks/pre-commit"))
