"""The files that a promptfoo configuration refers to."""

import csv
import io
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from skillgate.evals import documents, places
from skillgate.evals.scenarios import Reading, Skipped, Unusable
from skillgate.repo.snapshot import join, under
from skillgate.skills.faults import Unreadable, quoted
from skillgate.skills.nested import as_list

SCHEME = "file://"
EMPTY = "it holds no test"
_EXPECTED = r"__expected\d*"
_CODE = r".*\.(?:[cm]?[jt]s|py|rb|go|sh)(?::[\w.]+)?|(?:exec|python|golang):.*"


def paths(reading: Reading, reference: str, folder: str) -> list[str]:
    """A reference counts from `folder`, and may be a glob."""
    written = reference.removeprefix(SCHEME)
    if re.fullmatch(_CODE, written):
        raise Unusable(f"{quoted(reference)} is a script, which is never run")
    path = posixpath.normpath(join(folder, written))
    if "://" in written or written.startswith("/") or under(path, ".."):
        raise Unusable(f"{quoted(reference)} lies outside the repository")
    found = sorted(places.expand(reading.snapshot, path.split("/"), {}))
    if not found:
        raise Unusable(f"{quoted(reference)} names no file in the repository")
    return found


def text(reading: Reading, path: str) -> str:
    try:
        return documents.decode(reading.content(path) or b"")
    except (UnicodeDecodeError, Unreadable) as error:
        raise Unusable(f"{path} cannot be read: {reading.fault(path, error).message.rstrip('.')}") from error


def data(reading: Reading, path: str) -> Any:
    """None, and a note in the reading, if it cannot be parsed."""
    try:
        parsed = _parse(path, documents.decode(reading.content(path) or b""))
    except (UnicodeDecodeError, Unreadable) as error:
        fault, rough = reading.fault(path, error), reading.rough_text(path)
        reading.skipped.append(Skipped(path, fault.message, rough, fault if "skill-used" in rough else None))
        return None
    if not parsed:
        reading.skipped.append(Skipped(path, EMPTY))
    return parsed


def _parse(path: str, content: str) -> Any:
    if not content.strip():
        return None
    if path.lower().endswith((".yaml", ".yml")):
        return documents.other_yaml(content)
    if path.lower().endswith(".csv"):
        return _table(content)
    return documents.parse(path, content, ())


def _table(content: str) -> list[dict[str, Any]]:
    try:
        rows = list(csv.DictReader(io.StringIO(content, newline=""), restval="", strict=True))
    except csv.Error as error:
        raise Unreadable(f"it is not valid CSV: {error}") from error
    if "skill-used" in content and not (rows and any(re.fullmatch(_EXPECTED, (key or "").strip()) for key in rows[0])):
        raise Unreadable("promptfoo finds no __expected column. Put the header in the first line, with commas")
    if any(None in row for row in rows):
        raise Unreadable("a row has more cells than the header. Quote text that holds a comma")
    cells = ({key.strip(): value for key, value in row.items()} for row in rows if any(row.values()))
    return list(map(_test_of_row, cells))


def _test_of_row(row: dict[str, str]) -> dict[str, Any]:
    """Columns are variables, but for `__expected`, `__expected1` and so on, which hold `type: value`."""
    cells = (value.partition(":") for key, value in row.items() if re.fullmatch(_EXPECTED, key))
    return {
        "vars": {key: value for key, value in row.items() if not key.startswith("__")},
        "assert": [{"type": kind.strip(), "value": value.strip()} for kind, _, value in cells],
        "options": {"prefix": row.get("__prefix"), "suffix": row.get("__suffix")},
    }


def prompts(reading: Reading, reference: str, folder: str) -> Iterator[str]:
    for path in paths(reading, reference, folder):
        content = text(reading, path)
        if path.endswith((".json", ".yaml", ".yml")):
            yield chat_turn(data(reading, path))
        elif path.endswith(".txt"):
            yield from filter(str.strip, re.split(r"^---[ \t]*\r?$", content, flags=re.MULTILINE))
        else:
            yield content


def chat_turn(messages: Any) -> str:
    """A system message is left out, as a case is put to the agent with its own."""
    turns = [turn for turn in as_list(messages) if isinstance(turn, dict)]
    texts = [turn.get("content") for turn in turns if turn.get("role") != "system"]
    if len(texts) != 1 or not isinstance(texts[0], str):
        raise Unusable("its prompt is not one message of the user's")
    return texts[0]
