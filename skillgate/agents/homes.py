"""What a private home gets of the user's real one: some settings, the logins, and the programs behind shims."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import json5

from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import parsed
from skillgate.encoding import decode
from skillgate.repo import programs
from skillgate.runners import program_variable
from skillgate.skills.nested import as_map

# Where the clouds' SDKs look for a login.
CLOUD_LOGINS = (".aws", ".azure", ".config/gcloud")
# Folders in those that hold thousands of files, and no login.
_BULKY = ("logs", "cliextensions", "commands", "telemetry", "virtenv")
# What the agents start: npm's scripts need the first, and OpenCode the others.
_HELPERS = ("node", "rg", "git")
# Some versions of asdf give their whole path.
_ASDF_CALL = re.compile(rb'(?m)^exec "?(.*asdf)"? exec ')


def commented_json(text: str) -> Any:
    return json5.loads(text) if text.strip() else {}


def user_config(file: Path, parse: Callable[[str], Any] = commented_json) -> dict[str, Any]:
    """Reads a file of settings. A broken one raises `NoAnswer`, as another provider or model might be measured."""
    try:
        return as_map(parse(decode(file.read_bytes())))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise NoAnswer(failure(Cause.BAD_CONFIG, f"{file}: {error}")) from error


def picked(config: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: config[key] for key in keys if key in config}


def under(real: Path, names: Iterable[str], private: str = "") -> dict[Path, Path]:
    """Each name's place in a private home, with the user's file or folder that belongs there."""
    return {Path(private, name): real / name for name in names}


@contextlib.contextmanager
def lent(logins: Mapping[Path, Path], home: Path) -> Iterator[None]:
    """Lends the user's login files to a private home, and then gives back what the agent has written to them.

    A refreshed token has to reach the user's file, as the old one then fails. If that file has changed too, it stays.
    """
    loans = []
    for place, real in logins.items():
        for file, private in share(real, home / place):
            # One that cannot be read is the agent's to complain of.
            with contextlib.suppress(OSError):
                loans.append((file, private, private.read_bytes()))
    try:
        yield
    finally:
        for file, private, before in loans:
            with contextlib.suppress(OSError):
                after = private.read_bytes()
                # The agent may have been killed in mid-write.
                is_whole = bool(after) and (parsed(after) is not None or parsed(before) is None)
                if after != before and is_whole and file.read_bytes() == before:
                    file.write_bytes(after)


def share(real: Path, private: Path) -> list[tuple[Path, Path]]:
    """Ties a file or folder to a private place, as closely as the system allows. Gives each file with its stand-in."""
    if not real.exists():
        return []
    real = real.resolve()
    private.parent.mkdir(parents=True, exist_ok=True)
    try:
        private.symlink_to(real)
    except OSError:
        # Windows allows these only to an administrator, or in developer mode.
        if real.is_dir():
            inside = [path for path in real.iterdir() if path.name not in _BULKY]
            return [pair for path in inside for pair in share(path, private / path.name)]
        if real.is_file():
            try:
                os.link(real, private)
            except OSError:
                shutil.copy(real, private)
    return [(real, private)] if real.is_file() else []


def past_shims(runner: str, program: str, timeout: float) -> tuple[str, str]:
    """The program itself, and a PATH on which it, or a script that starts it, meets no shim of asdf or mise first.

    A shim looks for its program in the home, so a private one fails it. It is not given the real home's folders
    instead, as mise would then set the user's variables over those of the run.
    """
    ahead: list[str] = []
    shim_folders: list[str] = []
    for file in dict.fromkeys([program, *map(programs.find, (runner, *_HELPERS))]):
        if file and (manager := _manager_of(Path(file))):
            shim_folders.append(os.path.dirname(file))
            ahead += _folder_behind(Path(file), manager, timeout)
    others = [folder for folder in programs.safe_path() if folder not in shim_folders]
    if manager := _manager_of(Path(program)):
        # Where the manager has no version of it, a shim starts the next one on PATH.
        itself = programs.find(Path(program).stem, [*ahead, *others])
        if not itself:
            problem = f"{program} is a shim, and {Path(manager).stem} has no version of it for your home folder"
            mend = f"Choose one there, or point {program_variable(runner)} at the program itself"
            raise NoAnswer(Failure(Cause.NO_AGENT, f"{problem}. {mend}"))
        program = itself
    return program, os.pathsep.join(dict.fromkeys([*ahead, *others, *shim_folders]))


def _manager_of(file: Path) -> str | None:
    """The program of asdf or mise, if the file is its shim."""
    target = file.resolve()
    if target.stem == "mise":
        return str(target)
    if file.parent.name == "shims" and file.parent.parent.name == "mise":
        # On Windows, its shims are not links.
        return programs.find("mise")
    if target.parent.name == "shims":
        with target.open("rb") as script:
            if call := _ASDF_CALL.search(script.read(8192)):
                return programs.find(os.fsdecode(call[1]))
    return None


def _folder_behind(shim: Path, manager: str, timeout: float) -> list[str]:
    """Asks the manager, in the home: a repository's files could make it name any program, or run one."""
    try:
        done = subprocess.run(
            [manager, "which", shim.stem],
            cwd=Path.home(),
            env=os.environ | {"PWD": str(Path.home()), "PATH": os.pathsep.join(programs.safe_path())},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    file = os.fsdecode(done.stdout).strip()
    return [os.path.dirname(file)] if os.path.isabs(file) else []
