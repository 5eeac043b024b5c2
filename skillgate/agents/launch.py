"""Where an agent's program is, and the variables that it is started with."""

import os
from collections.abc import Mapping
from pathlib import Path

from skillgate.agents.causes import Cause, Failure, NoAnswer
from skillgate.repo import programs
from skillgate.runners import program_variable


def find(runner: str) -> str:
    """The program's absolute path. Raises `NoAnswer`."""
    variable = program_variable(runner)
    named = os.environ.get(variable, "")
    if program := _look_up(named or runner):
        return os.path.abspath(program)
    if named:
        raise NoAnswer(Failure(Cause.NO_AGENT, f"{variable} names {named}, which is no program"))
    raise NoAnswer(Failure(Cause.NO_AGENT, f"no {runner} on PATH"))


def _look_up(name: str) -> str | None:
    is_a_path = bool(os.path.dirname(name))
    if is_a_path:
        return programs.find(name, [os.getcwd()])
    return programs.find(name)


def environment(changes: Mapping[str, str | None], home: Path, project: Path) -> dict[str, str]:
    """The user's variables with these changes. None removes one."""
    # A killed agent leaves sockets and probes behind, and a stale PWD can win over the real folder.
    temporary = home / "tmp"
    temporary.mkdir()
    places = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)) | {"PWD": str(project)}
    merged = {**os.environ, **changes, **places, "FORCE_COLOR": None}
    # An agent starts programs too, and its folder holds a pull request's files.
    merged["PATH"] = os.pathsep.join(programs.safe_path(merged.get("PATH")))
    merged["NoDefaultCurrentDirectoryInExePath"] = "1"
    return {name: value for name, value in merged.items() if value is not None and not name.startswith("GIT_")}
