"""The programs behind the shims of asdf and mise. A shim looks for its program in the home, so a private one fails it.

It is not given the real home's folders instead, as mise would then set the user's variables over those of the run.
"""

import os
import re
import subprocess
from pathlib import Path

from skillgate.agents.causes import Cause, Failure, NoAnswer
from skillgate.repo import programs
from skillgate.runners import program_variable

# What the agents start: npm's scripts need the first, and OpenCode the others.
_HELPERS = ("node", "rg", "git")
# Older versions give their whole path.
_ASDF_CALL = re.compile(rb'(?m)^exec "?(.*asdf)"? exec ')


def bypassed(runner: str, program: str, timeout: float) -> tuple[str, str]:
    """The program itself, and a PATH on which it, or a script that starts it, meets no shim first."""
    ahead: list[str] = []
    shim_folders: list[str] = []
    for file in dict.fromkeys([program, *map(programs.find, (runner, *_HELPERS))]):
        if file and (manager := _manager_of(Path(file))):
            shim_folders.append(os.path.dirname(file))
            ahead += _folder_behind(Path(file), manager, timeout)
    others = [folder for folder in programs.safe_path() if folder not in shim_folders]
    path = [*ahead, *others, *shim_folders]
    if manager := _manager_of(Path(program)):
        # Where the manager has no version of it, a shim starts the next one on PATH.
        itself = programs.find(Path(program).stem, [*ahead, *others])
        if not itself:
            problem = f"{program} is a shim, and {Path(manager).stem} has no version of it for your home folder"
            mend = f"Choose one there, or point {program_variable(runner)} at the program itself"
            raise NoAnswer(Failure(Cause.NO_AGENT, f"{problem}. {mend}"))
        program = itself
    return program, os.pathsep.join(dict.fromkeys(path))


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
    """The manager is asked in the home, as a repository's files could make it name any program, or run one."""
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
