"""Recordings as files: where each belongs, and its bytes."""

import json
import re
from typing import Any

import msgspec

from skillgate.errors import SkillgateError
from skillgate.measure.digests import digest
from skillgate.recordings.fields import AcceptanceJson, Json, Names
from skillgate.recordings.format1 import Surveys
from skillgate.recordings.format2 import TrackJson
from skillgate.recordings.recording import Recording, Track
from skillgate.repo.snapshot import Snapshot
from skillgate.skills.names import RECORDINGS

VERSION = 2
# No rule makes a tenth as many runs of a case. The work of judging and showing a case grows with the number.
MOST_RUNS = 1000
_MOST_DIGITS = 15
_MOST_SHOWN = 200

# These keep to one line, as does each item of the lists among them, so that a diff shows what moved.
_ONE_LINE = ("agent", "usage", "cases", "took", "beside", "lineage", "among")


class _File(Json, frozen=True):
    version: int
    runners: Any = None


class _Decisions(Json, frozen=True):
    """What a section of format 1 has beside its surveys."""

    accepted: tuple[AcceptanceJson, ...] = ()
    paths: Names = ()


def path_of(folder: str) -> str:
    """One flat, visible file a skill. No two folders share a name."""
    name = folder.replace("%", "%25").replace("+", "%2B").replace("/", "+")
    if not name:
        name = "_root"
    elif name.startswith((".", "_")):
        name = f"_{name}"
    if len(name.encode(errors="replace")) > 200:
        name = f"{digest(folder)}{name[-40:]}"
    return f"{RECORDINGS}/{name}.json"


def is_of_a_skill_in(path: str, folder: str) -> bool:
    """Whether that is where the recording of this folder belongs, or of one below it."""
    return path == path_of(folder) or path.startswith(path_of(f"{folder}/").removesuffix(".json"))


def name_in(path: str) -> str:
    """The name of the folder that `path_of` was given, where it needed no escape."""
    return path.removeprefix(f"{RECORDINGS}/").removesuffix(".json").rpartition("+")[2]


def read(snapshot: Snapshot, path: str) -> Recording:
    content = snapshot.read(path)
    return {} if content is None else parse(path, content)


def has_conflict(content: bytes) -> bool:
    return bool(re.search(rb"^(<{7}|>{7}) ", content, re.MULTILINE))


def parse(path: str, content: bytes) -> Recording:
    try:
        file = msgspec.convert(json.loads(content, parse_int=_number, object_hook=_with_few_runs), _File)
        if file.version > VERSION:
            raise SkillgateError(
                f"{path} is in format version {file.version}, newer than the {VERSION} that this skillgate reads. "
                "Upgrade skillgate."
            )
        sections = msgspec.convert(file.runners, dict[str, dict[str, Any]])
        if file.version == 2:
            return {runner: msgspec.convert(section, TrackJson).read() for runner, section in sections.items()}
        if file.version == 1:
            return {runner: _of_format_1(section) for runner, section in sections.items()}
        raise ValueError(f"there is no format version {file.version}")
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        if has_conflict(content):
            raise SkillgateError(f"{path} holds merge conflict markers. To join its sides: skillgate record") from error
        mend = "Restore it from git, or delete it and run: skillgate record --all"
        raise SkillgateError(f"{path} is corrupt: {_problem(error)}. {mend}") from error


def _number(digits: str) -> int:
    if len(digits) > _MOST_DIGITS:
        raise ValueError(f"a number has {len(digits):,} digits")
    return int(digits)


def _with_few_runs(found: dict[str, Any]) -> dict[str, Any]:
    runs = found.get("runs")
    if isinstance(runs, int) and runs > MOST_RUNS:
        raise ValueError(f"a case has {runs:,} runs, and the limit is {MOST_RUNS:,}")
    return found


def _problem(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deep"
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8 text"
    problem = re.sub(r"Object missing required field `(\w+)`", r"'\1' is missing", str(error))
    if len(problem) > _MOST_SHOWN:
        return f"{problem[:_MOST_SHOWN]} .."
    return problem


def _of_format_1(section: dict[str, Any]) -> Track:
    decisions = msgspec.convert(section, _Decisions)
    accepted = tuple(given.read() for given in decisions.accepted)
    if "current" not in section:
        return Track(accepted=accepted, paths=decisions.paths)
    surveys = msgspec.convert(section, Surveys)
    return Track(
        current=surveys.current.measurement,
        cleared=surveys.cleared(accepted),
        accepted=accepted,
        paths=decisions.paths,
        surveys=surveys,
    )


def dump(folder: str, recording: Recording) -> bytes:
    tracks = {runner: msgspec.to_builtins(TrackJson.of(recording[runner])) for runner in sorted(recording)}
    text = _lines({"version": VERSION, "skill": folder or ".", "runners": tracks})
    return f"{text}\n".encode(errors="backslashreplace")


def _lines(value: Any, indent: str = "", key: str = "") -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value and key not in _ONE_LINE:
        items = [f"{inner}{json.dumps(name)}: {_lines(item, inner, name)}" for name, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list | tuple) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _lines(item, inner, key) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
