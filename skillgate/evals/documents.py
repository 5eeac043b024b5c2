"""The syntaxes of eval files, each read into plain lists and dicts. To add one, write a function and its row.

Every commit asks `SYNTAXES` which files may matter, so YAML and TOML are imported only when a file is read.
"""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from skillgate.encoding import decode
from skillgate.skills.faults import Fault, TooComplex, Unreadable, likely_cause, not_utf8, position

if TYPE_CHECKING:
    from skillgate.skills.nodes import Node

MOST_BYTES = 5 * 1024 * 1024
SEPARATORS = ",;\t|"
_MOST_CELLS = 100_000
_TOO_COMPLEX = "it is nested too deeply, or holds an endless number"
_T = TypeVar("_T")


def text_of(content: bytes) -> str:
    if len(content) > MOST_BYTES:
        raise TooComplex("it is over 5 MiB")
    return decode(content)


def parse(path: str, text: str, is_header: Callable[[list[str]], bool] = any) -> Any:
    """Reads a file's text into lists and dicts, or raises `Unreadable`. `is_header` is asked of a table's rows."""
    if not text.strip():
        raise Unreadable("it is empty")
    syntax = syntax_of(path)
    if syntax and syntax.is_table:
        return syntax.read(text, is_header)
    if syntax:
        return syntax.read(text)
    # A file with a suffix that is not known may still hold JSON.
    if text.lstrip().startswith(("[", "{")):
        return _json(text)
    raise Unreadable(other_format(path))


def syntax_of(path: str) -> "Syntax | None":
    return next((syntax for syntax in SYNTAXES if path.lower().endswith(syntax.suffixes)), None)


def other_format(path: str) -> str:
    """Says why a file of no known syntax is not read, and what to do."""
    if path.lower().endswith(".txt"):
        return "its name gives its lines no label. Name it should-trigger.txt or should-not-trigger.txt"
    *others, last = (syntax.title for syntax in SYNTAXES)
    return f"skillgate does not read cases in this format. Save them as {', '.join(others)} or {last}"


def fault_of(error: UnicodeDecodeError | Unreadable, text: str) -> Fault:
    if isinstance(error, UnicodeDecodeError):
        return not_utf8(error)
    if isinstance(error, TooComplex):
        return Fault("evals-too-large", f"{error}. Make it smaller.", *position(text, error.offset))
    return Fault("evals-unreadable", f"{error}.{likely_cause(text, error.offset)}", *position(text, error.offset))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Makes a dict of the pairs, and refuses a key that stands twice."""
    found = dict(pairs)
    if len(found) < len(pairs):
        repeated = next(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
        raise Unreadable(f'the key "{repeated}" stands twice in one object')
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_unique)


def _json(text: str, start: int = 0) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON: {error.msg}", start + error.pos) from error
    except (RecursionError, ValueError) as error:
        raise TooComplex(_TOO_COMPLEX, start) from error


def _json_lines(text: str) -> Any:
    """Reads a value a line. The format has no comments, but people write them, and some save a JSON list as it."""
    if re.match(r"\s*\[[ \t]*[\r\n]", text):
        return _json(text)
    lines = (line for line in re.finditer(r"[^\r\n]+", text) if line[0].strip())
    return [_json(line[0], line.start()) for line in lines if not line[0].lstrip().startswith(("//", "#"))]


def yaml(text: str, *, is_another_tools: bool = False) -> Any:
    """Reads YAML, and refuses text that a comment cuts short. Another tool's file means what YAML makes of it."""
    from skillgate.skills import nodes

    try:
        root = nodes.parse(text)
    except TooComplex:
        raise
    except Unreadable as error:
        raise Unreadable(f"it is not valid YAML: {error}", error.offset) from error
    if root is None:
        return None
    if repeated := root.repeated_keys():
        raise Unreadable(f'the key "{repeated[0].text}" stands twice in one map', repeated[0].start)
    if not is_another_tools and (cut := next(_cut_by_comment(root, text), None)):
        raise Unreadable(f'YAML drops all after "{cut.text[-40:]}" as a comment. Put the text in quotes', cut.end)
    return root.data()


def _cut_by_comment(node: "Node", text: str) -> Iterator["Node"]:
    """Finds plain words followed by ` #12`, which is no comment as people write those."""
    if node.kind != "scalar":
        for item in node.items:
            yield from _cut_by_comment(item, text)
    elif not node.style and " " in node.text and re.match(r" #\w", text[node.end : node.end + 3]):
        yield node


def _toml(text: str) -> Any:
    from tomllib import TOMLDecodeError

    from skillgate.repo import toml

    try:
        return toml.loads(text)
    except TOMLDecodeError as error:
        # Before Python 3.14, only its message has the line.
        line = re.search(r"at line (\d+)", str(error))
        offset = _start_of_line(text, int(line[1])) if line else 0
        raise Unreadable(f"it is not valid TOML: {error}", offset) from error
    except ValueError as error:
        raise TooComplex(_TOO_COMPLEX) from error


def _table(text: str, is_header: Callable[[list[str]], bool]) -> list[dict[str, str]]:
    """Reads the rows below the first that names a query column. That row's separator is the file's.

    Empty rows, repeats of the header, a closing fence of Markdown and columns with no name are left out.
    """
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
        rows = (list(map(str.strip, row)) for row in reader)
        try:
            header = next(cells for cells in rows if len(cells) > 1 and is_header(cells))
            break
        except (csv.Error, StopIteration):
            continue
    else:
        raise Unreadable('no row names a "query" column. Add a header such as: query,should_trigger')

    items = []
    try:
        for cells in within_most_cells(filter(any, rows), len(header)):
            if any(cells[len(header) :]):
                raise csv.Error(f'it has more cells than the header. Quote text that holds "{separator}"')
            if cells not in (header, ["```"]):
                items.append(_unique([(key, cell) for key, cell in zip_longest(header, cells, fillvalue="") if key]))
    except csv.Error as error:
        raise Unreadable(f"a row is not valid CSV: {error}", _start_of_line(text, reader.line_num)) from error
    return items


def within_most_cells(rows: Iterable[_T], width: int) -> Iterator[_T]:
    """Passes a table's rows on until they are too many. A short row counts in full, as it is filled up."""
    for count, row in enumerate(rows, start=1):
        if count * width > _MOST_CELLS:
            raise TooComplex(f"it has over {_MOST_CELLS:,} cells")
        yield row


def _start_of_line(text: str, number: int) -> int:
    return sum(map(len, text.splitlines(keepends=True)[: number - 1]))


class Syntax(NamedTuple):
    title: str
    suffixes: tuple[str, ...]
    # It takes the file's text, and gives lists and dicts or raises `Unreadable`.
    read: Callable[..., Any]
    # Then `read` also takes a function that tells which row is the header.
    is_table: bool = False


SYNTAXES = (
    Syntax("JSON", (".json",), _json),
    Syntax("JSON Lines", (".jsonl", ".ndjson"), _json_lines),
    Syntax("YAML", (".yaml", ".yml"), yaml),
    Syntax("TOML", (".toml",), _toml),
    Syntax("CSV", (".csv",), _table, is_table=True),
    Syntax("TSV", (".tsv",), _table, is_table=True),
)
