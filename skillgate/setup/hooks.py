"""The hook that git itself runs: whether there is one, and how to get it."""

import os
import re
from itertools import product

from skillgate.encoding import decode
from skillgate.repo import programs
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Snapshot, read_disk
from skillgate.setup import frameworks
from skillgate.setup.frameworks import Config
from skillgate.setup.plain_hook import hook_path
from skillgate.setup.texts import without_comments

_LEFTHOOK_FILES = [
    f"{place}lefthook{kind}.{suffix}"
    for place, kind, suffix in product(("", ".", ".config/"), ("", "-local"), ("yml", "yaml", "toml", "json", "jsonc"))
]


def config_in_force(repository: Repository, snapshot: Snapshot) -> Config:
    named = _config_named_in(_script(hook_path(repository)), snapshot)
    if named and snapshot.read(named.path) is not None:
        return named
    return frameworks.found_in(snapshot)


def is_installed(repository: Repository, snapshot: Snapshot) -> bool:
    path = hook_path(repository)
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


def has_a_framework(repository: Repository) -> bool:
    """Whether git runs pre-commit or prek."""
    return "hook-impl" in _script(hook_path(repository))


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
