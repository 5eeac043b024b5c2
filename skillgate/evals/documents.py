"""The formats of eval files, each read into plain lists and dicts."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Any, TypeVar

from skillgate.encoding import decode
from skillgate.skills import nodes
from skillgate.skills.faults import Fault, Unreadable, likely_cause, not_utf8, position

MOST_BYTES = 5 * 1024 * 1024
SEPARATORS = ",;\t|"
_MOST_CELLS = 100_000
_Row = TypeVar("_Row")
_TOO_COMPLEX = "it is nested too deeply, or holds an endless number"


def text_of(content: bytes) -> str:
    if len(content) > MOST_BYTES:
        raise nodes.TooComplex("it is over 5 MiB")
    return decode(content)


def fault_of(error: UnicodeDecodeError | Unreadable, text: str) -> Fault:
    if isinstance(error, UnicodeDecodeError):
        return not_utf8(error)
    if isinstance(error, nodes.TooComplex):
        return Fault("evals-too-large", f"{error}. Make it smaller.", *position(text, error.offset))
    return Fault("evals-unreadable", f"{error}.{likely_cause(text, error.offset)}", *position(text, error.offset))


def normal_key(key: str) -> str:
    return "".join(key.split()).replace("_", "").replace("-", "").lower()


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise Unreadable(f'the key "{_first_repeated(pairs)}" stands twice in one object')
    return found


def _first_repeated(pairs: list[tuple[str, Any]]) -> str:
    counts = Counter(key for key, _ in pairs)
    return next(key for key, count in counts.items() if count > 1)


_DECODER = json.JSONDecoder(object_pairs_hook=_unique)


def _json(text: str, start: int = 0) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON: {error.msg}", start + error.pos) from error
    except (RecursionError, ValueError) as error:
        raise nodes.TooComplex(_TOO_COMPLEX, start) from error


def _json_lines(text: str) -> Any:
    """The format has no comments, but people write them. Some also save a JSON list under its suffix."""
    if re.match(r"\s*\[[ \t]*[\r\n]", text):
        return _json(text)
    lines = (line for line in re.finditer(r"[^\r\n]+", text) if line[0].strip())
    return [_json(line[0], line.start()) for line in lines if not line[0].lstrip().startswith(("//", "#"))]


def _yaml_root(text: str) -> nodes.Node | None:
    try:
        root = nodes.parse(text)
    except nodes.TooComplex:
        raise
    except Unreadable as error:
        raise Unreadable(f"it is not valid YAML: {error}", error.offset) from error
    if root is None:
        return None
    if repeated := root.repeated_keys():
        raise Unreadable(f'the key "{repeated[0].text}" stands twice in one map', repeated[0].start)
    return root


def other_yaml(text: str) -> Any:
    """Another tool's file means what YAML makes of it, comments and all."""
    root = _yaml_root(text)
    if root is None:
        return None
    return root.data()


def _yaml(text: str) -> Any:
    root = _yaml_root(text)
    if root is None:
        return None
    if cut := next(_cut_by_comment(root, text), None):
        raise Unreadable(f'YAML drops all after "{cut.text[-40:]}" as a comment. Put the text in quotes', cut.end)
    return root.data()


def _cut_by_comment(node: nodes.Node, text: str) -> Iterator[nodes.Node]:
    """Plain words followed by ` #12`, which is no comment as people write those."""
    if node.kind != "scalar":
        for item in node.items:
            yield from _cut_by_comment(item, text)
        return
    is_plain_words = not node.style and " " in node.text
    if is_plain_words and re.match(r" #\w", text[node.end : node.end + 3]):
        yield node


def _csv(text: str, is_header: Callable[[list[str]], bool]) -> Any:
    """The header is the first row that names a query column, and its separator is the file's."""
    import csv

    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
        rows = (list(map(str.strip, row)) for row in reader)
        try:
            header = next((cells for cells in rows if len(cells) > 1 and is_header(cells)), None)
        except csv.Error:
            continue
        if header is None:
            continue
        try:
            return _items_below(header, rows, separator)
        except (csv.Error, ValueError) as error:
            raise Unreadable(f"a row is not valid CSV: {error}", _start_of_line(text, reader.line_num)) from error
    raise Unreadable('no row names a "query" column. Add a header such as: query,should_trigger')


def _items_below(header: list[str], rows: Iterable[list[str]], separator: str) -> list[dict[str, str]]:
    """Empty rows, repeats of the header, a closing fence of Markdown and columns with no name are left out."""
    items = []
    for cells in within_most_cells(filter(any, rows), len(header)):
        if any(cells[len(header) :]):
            raise ValueError(f'it has more cells than the header. Quote text that holds "{separator}"')
        if cells not in (header, ["```"]):
            pairs = zip_longest(header, cells, fillvalue="")
            items.append(_unique([(key, cell) for key, cell in pairs if key]))
    return items


def within_most_cells(rows: Iterable[_Row], width: int) -> Iterator[_Row]:
    """A short row is filled up to the header's width."""
    for count, row in enumerate(rows, start=1):
        if count * width > _MOST_CELLS:
            raise nodes.TooComplex(f"it has over {_MOST_CELLS:,} cells")
        yield row


def _start_of_line(text: str, number: int) -> int:
    return sum(map(len, text.splitlines(keepends=True)[: number - 1]))


def _toml(text: str) -> Any:
    import tomllib

    from skillgate.repo import toml

    try:
        return toml.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Before Python 3.14, only its message has the line.
        line = re.search(r"at line (\d+)", str(error))
        offset = _start_of_line(text, int(line[1])) if line else 0
        raise Unreadable(f"it is not valid TOML: {error}", offset) from error
    except (RecursionError, ValueError) as error:
        raise nodes.TooComplex(_TOO_COMPLEX) from error


_READERS: dict[str, Callable[[str], Any]] = {
    "json": _json,
    "jsonl": _json_lines,
    "ndjson": _json_lines,
    "yaml": _yaml,
    "yml": _yaml,
    "toml": _toml,
}


def parse(path: str, text: str, is_header: Callable[[list[str]], bool] = any) -> Any:
    """By the file's suffix. One that is not known may still hold JSON. `is_header` is asked of a table's rows."""
    if not text.strip():
        raise Unreadable("it is empty")
    suffix = path.rpartition(".")[2].lower()
    if suffix in _READERS:
        return _READERS[suffix](text)
    if suffix in ("csv", "tsv"):
        return _csv(text, is_header)
    if text.lstrip().startswith(("[", "{")):
        return _json(text)
    raise Unreadable(other_format(path))


def other_format(path: str) -> str:
    if path.lower().endswith(".txt"):
        return "its name gives its lines no label. Name it should-trigger.txt or should-not-trigger.txt"
    return "skillgate does not read cases in this format. Save them as JSON, JSON Lines, YAML, TOML, CSV or TSV"


def is_promptfoo(path: str, content: bytes) -> bool:
    """Whatever its name, by an assertion that only promptfoo has, or by a configuration's list of test files."""
    if len(content) > MOST_BYTES:
        return False
    if b"skill-used" in content:
        has_labels = re.search(rb"""(?i)should[_-]?trigger["']?:""", content)
        if has_labels:
            return False
        return bool(re.search(rb"""type["']?:\s*["']?(not-)?skill-used|__expected""", content))
    if not path.endswith((".yaml", ".yml")):
        return False
    return bool(re.search(rb"(?m)^tests:[\s\[\"'-]*file://", content))
