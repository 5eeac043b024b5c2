"""Recordings as files."""

import json
import re
from collections.abc import Callable
from typing import Any

from skillgate.errors import SkillgateError
from skillgate.recordings import format2
from skillgate.recordings.fields import typed
from skillgate.recordings.track import Recording, Track
from skillgate.repo.snapshot import Snapshot

VERSION = 2

# These keep to one line, as does each item of the two lists, so that a diff shows the cases that moved.
_ONE_LINE = ("agent", "usage", "cases", "took")


def read(snapshot: Snapshot, path: str) -> Recording:
    content = snapshot.read(path)
    return {} if content is None else parse(path, content)


def parse(path: str, content: bytes) -> Recording:
    mend = "Restore it from git, or delete it and run: skillgate record --all"
    try:
        data = json.loads(content)
        version = typed(data["version"], int)
        if version > VERSION:
            raise SkillgateError(
                f"{path} is in format version {version}, newer than the {VERSION} that this skillgate reads. "
                "Upgrade skillgate."
            )
        read_track = _reader(version)
        return {runner: read_track(track) for runner, track in data["runners"].items()}
    except KeyError as error:
        raise SkillgateError(f"{path} is corrupt: {error} is missing. {mend}") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        if re.search(rb"^(<{7}|>{7}) ", content, re.MULTILINE):
            mend = "Keep either side whole, then run: skillgate record"
            raise SkillgateError(f"{path} holds merge conflict markers. {mend}") from error
        raise SkillgateError(f"{path} is corrupt: {error}. {mend}") from error


def _reader(version: int) -> Callable[[Any], Track]:
    if version == 2:
        return format2.read_track
    if version == 1:
        from skillgate.recordings import format1

        return format1.read_track
    raise ValueError(f"there is no format version {version}")


def dump(folder: str, recording: Recording) -> bytes:
    tracks = {runner: format2.write_track(recording[runner]) for runner in sorted(recording)}
    text = _lines({"version": VERSION, "skill": folder or ".", "runners": tracks})
    return f"{text}\n".encode(errors="backslashreplace")


def _lines(value: Any, indent: str = "", key: str = "") -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value and key not in _ONE_LINE:
        items = [f"{inner}{json.dumps(name)}: {_lines(item, inner, name)}" for name, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _lines(item, inner, key) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
