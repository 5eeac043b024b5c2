"""The files that a promptfoo configuration refers to."""

import csv
import io
import posixpath
import re
from collections.abc import Iterable
from typing import Any

from skillgate.evals import documents, patterns
from skillgate.evals.scenarios import Skipped, SuiteReading, Unusable
from skillgate.repo.snapshot import join, under
from skillgate.skills.faults import Unreadable, quoted
from skillgate.skills.nested import as_list

SCHEME = "file://"
_STEPS_OF_A_SEARCH = 10
_EXPECTED = r"__expected\d*"
_CODE = r".*\.(?:[cm]?[jt]s|py|rb|go|sh)(?::[\w.]+)?|(?:exec|python|golang):.*"


def one_or_many(value: Any) -> list[Any]:
    """Wherever promptfoo takes a list, it takes a lone item too."""
    if isinstance(value, list):
        return value
    if value is None:
        return []
    return [value]


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(SCHEME)


def paths(reading: SuiteReading, reference: str, folder: str) -> list[str]:
    """A reference counts from `folder`, and may be a glob."""
    key = ("paths", reference, folder)
    if key not in reading.known:
        reading.spend(_STEPS_OF_A_SEARCH, characters=len(reference))
        reading.known[key] = _search(reading, reference, folder)
    found: list[str] = reading.known[key]
    reading.spend(len(found))
    return found


def _search(reading: SuiteReading, reference: str, folder: str) -> list[str]:
    written = reference.removeprefix(SCHEME)
    if re.fullmatch(_CODE, written):
        raise Unusable(f"{quoted(reference)} is a script, which is never run")
    path = posixpath.normpath(join(folder, written))
    if "://" in written or written.startswith("/") or under(path, ".."):
        raise Unusable(f"{quoted(reference)} lies outside the repository")
    found = sorted(patterns.files(reading.snapshot, path.split("/"), {}))
    if not found:
        raise Unusable(f"{quoted(reference)} names no file in the repository")
    return found


def text(reading: SuiteReading, path: str) -> str:
    content = reading.content(path) or b""
    reading.spend(characters=len(content))
    try:
        return documents.text_of(content)
    except (UnicodeDecodeError, Unreadable) as error:
        raise Unusable(f"{path} cannot be read: {reading.fault(path, error).message.rstrip('.')}") from error


def data(reading: SuiteReading, path: str) -> Any:
    """None, and a note in the reading, if it cannot be parsed."""
    if ("data", path) not in reading.known:
        reading.known["data", path] = _read(reading, path)
    return reading.known["data", path]


def _read(reading: SuiteReading, path: str) -> Any:
    try:
        parsed = _parse(path, documents.text_of(reading.content(path) or b""))
    except (UnicodeDecodeError, Unreadable) as error:
        rough = reading.rough_text(path)
        reading.skip_broken(path, error, rough, is_about_skills="skill-used" in rough)
        return None
    if not parsed:
        reading.skipped.append(Skipped(path, "it holds no test", is_empty_file=True))
    return parsed


def _parse(path: str, content: str) -> Any:
    if not content.strip():
        return None
    if path.lower().endswith((".yaml", ".yml")):
        return documents.other_yaml(content)
    if path.lower().endswith(".csv"):
        return _table(content)
    return documents.parse(path, content)


def _table(content: str) -> list[dict[str, Any]]:
    try:
        reader = csv.DictReader(io.StringIO(content, newline=""), restval="", strict=True)
        rows = list(documents.within_most_cells(reader, len(reader.fieldnames or ())))
    except csv.Error as error:
        raise Unreadable(f"it is not valid CSV: {error}") from error
    if "skill-used" in content and not _has_expected_column(rows):
        raise Unreadable("promptfoo finds no __expected column. Put the header in the first line, with commas")
    tests = []
    for row in rows:
        # The reader puts the cells that are left over under the key None.
        if None in row:
            raise Unreadable("a row has more cells than the header. Quote text that holds a comma")
        if any(row.values()):
            tests.append(_test_of_row(row))
    return tests


def _has_expected_column(rows: list[dict[Any, Any]]) -> bool:
    if not rows:
        return False
    return any(re.fullmatch(_EXPECTED, key.strip()) for key in rows[0] if key)


def _test_of_row(written: dict[str, str]) -> dict[str, Any]:
    """Columns are variables, but for `__expected`, `__expected1` and so on, which hold `type: value`."""
    row = {key.strip(): cell for key, cell in written.items()}
    variables = {}
    assertions = []
    for key, cell in row.items():
        if re.fullmatch(_EXPECTED, key):
            kind, _, value = cell.partition(":")
            assertions.append({"type": kind.strip(), "value": value.strip()})
        elif not key.startswith("__"):
            variables[key] = cell
    options = {"prefix": row.get("__prefix"), "suffix": row.get("__suffix")}
    return {"vars": variables, "assert": assertions, "options": options}


def prompts(reading: SuiteReading, path: str) -> Iterable[str]:
    content = text(reading, path)
    if path.endswith((".json", ".yaml", ".yml")):
        return [_users_message(data(reading, path))]
    if path.endswith(".txt"):
        return filter(str.strip, re.split(r"^---[ \t]*\r?$", content, flags=re.MULTILINE))
    return [content]


def _users_message(messages: Any) -> str:
    """A system message is left out, as a case is put to the agent with its own."""
    turns = [turn for turn in as_list(messages) if isinstance(turn, dict)]
    texts = [turn.get("content") for turn in turns if turn.get("role") != "system"]
    if len(texts) != 1 or not isinstance(texts[0], str):
        raise Unusable("its prompt is not one message of the user's")
    return texts[0]
