"""The hook that git itself runs: whether there is one, and how to get it."""

import os
import re
import shlex
import sys
from itertools import product

from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.repo import files, programs
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Snapshot, holds, read_disk
from skillgate.setup import frameworks
from skillgate.setup.frameworks import Config
from skillgate.setup.texts import without_comments

_LEFTHOOK_FILES = [
    f"{place}lefthook{kind}.{suffix}"
    for place, kind, suffix in product(("", ".", ".config/"), ("", "-local"), ("yml", "yaml", "toml", "json", "jsonc"))
]


def config_in_force(repository: Repository, snapshot: Snapshot) -> Config:
    named = _config_named_in(_script(_path(repository)), snapshot)
    if named and snapshot.read(named.path) is not None:
        return named
    return frameworks.found_in(snapshot)


def is_installed(repository: Repository, snapshot: Snapshot) -> bool:
    path = _path(repository)
    script = _script(path)
    if not script:
        return False
    if "hook-impl" in script:
        return _framework_runs_it(path, script, snapshot)
    if "call_lefthook" in script:
        return any(_calls_it(snapshot, name) for name in _LEFTHOOK_FILES)
    if "skillgate" in script:
        return True
    is_huskys = ".husky" in path.split(os.sep)
    return is_huskys and _calls_it(snapshot, ".husky/pre-commit")


def _framework_runs_it(path: str, script: str, snapshot: Snapshot) -> bool:
    """The script is pre-commit's or prek's. They also run the hook that they replaced."""
    config = _config_named_in(script, snapshot) or frameworks.found_in(snapshot)
    return frameworks.has_hook(config, snapshot) or "skillgate" in _script(f"{path}.legacy")


def _calls_it(snapshot: Snapshot, path: str) -> bool:
    return "skillgate" in without_comments(snapshot.text(path))


def _script(path: str) -> str:
    """Empty unless git would run it."""
    if not os.path.isfile(path) or not os.access(path, os.X_OK):
        return ""
    return without_comments(decode(read_disk(path, None), lossy=True))


def _config_named_in(script: str, snapshot: Snapshot) -> Config | None:
    named = re.search(r"""hook-impl .*--config=["']?([^\s"')]+)""", script)
    if not named:
        return None
    return frameworks.at(named[1].removeprefix("./"), snapshot)


def framework_for(config: Config) -> str:
    """The program that is to run it, whether or not that is installed."""
    has_prek_alone = programs.find("prek") and not programs.find("pre-commit")
    if has_prek_alone or config != frameworks.USUAL:
        return "prek"
    return "pre-commit"


def how_to_install(config: Config, snapshot: Snapshot) -> str:
    """A command that works on this machine as it is."""
    framework = framework_for(config)
    if not programs.find(framework):
        return "skillgate init --git-hook"
    if frameworks.has_hook(config, snapshot):
        return f"{framework} install"
    return "skillgate init"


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
