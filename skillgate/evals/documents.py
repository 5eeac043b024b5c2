"""The formats of eval files, each read into plain lists and dicts."""

import io
import json
import re
from collections.abc import Callable, Collection
from typing import Any

from skillgate.skills import nodes
from skillgate.skills.faults import Fault, Unreadable, likely_cause, not_utf8, position

MOST_BYTES = 5 * 1024 * 1024


def decode(content: bytes) -> str:
    if len(content) > MOST_BYTES:
        raise nodes.TooComplex("it is over 5 MiB")
    return content.decode("utf-8-sig")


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
        keys = [key for key, _ in pairs]
        raise Unreadable(f'the key "{next(key for key in keys if keys.count(key) > 1)}" stands twice in one object')
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_unique)


def _json(text: str, start: int = 0) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON: {error.msg}", start + error.pos) from error
    except (RecursionError, ValueError) as error:
        raise nodes.TooComplex("it is nested too deeply, or holds an endless number", start) from error


def _json_lines(text: str) -> Any:
    return [_json(line[0], line.start()) for line in re.finditer(r"[^\r\n]+", text) if line[0].strip()]


def _yaml_root(text: str) -> nodes.Node | None:
    try:
        root = nodes.parse(text)
    except nodes.TooComplex:
        raise
    except Unreadable as error:
        raise Unreadable(f"it is not valid YAML: {error}", error.offset) from error
    if root and (repeated := root.repeated_keys()):
        raise Unreadable(f'the key "{repeated[0].text}" stands twice in one map', repeated[0].start)
    return root


def other_yaml(text: str) -> Any:
    """Another tool's file means what YAML makes of it, comments and all."""
    root = _yaml_root(text)
    return root and root.data()


def _yaml(text: str) -> Any:
    root = _yaml_root(text)
    if root is None:
        return None
    if cut := _cut_by_comment(root, text):
        raise Unreadable(f'YAML drops all after "{cut.text[-40:]}" as a comment. Put the text in quotes', cut.end)
    return root.data()


def _cut_by_comment(node: nodes.Node, text: str) -> nodes.Node | None:
    """Plain words followed by ` #12`, which is no comment as people write those."""
    if node.kind != "scalar":
        return next((cut for item in node.items if (cut := _cut_by_comment(item, text))), None)
    is_cut = not node.style and " " in node.text and re.match(r" #\w", text[node.end : node.end + 3])
    return node if is_cut else None


def _csv(text: str, headers: Collection[str]) -> Any:
    """The header is the first row that names a query column, and its separator is the file's."""
    import csv

    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
        header: list[str] = []
        rows = []
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if not header:
                    header = cells if len(cells) > 1 and any(normal_key(c) in headers for c in cells) else []
                elif any(cells[len(header) :]):
                    raise csv.Error(f'it has more cells than the header. Quote text that holds "{separator}"')
                elif any(cells) and cells != header:
                    cells += [""] * len(header)
                    rows.append(_unique([pair for pair in zip(header, cells, strict=False) if pair[0]]))
        except csv.Error as error:
            if header:
                offset = sum(map(len, text.splitlines(keepends=True)[: reader.line_num - 1]))
                raise Unreadable(f"a row is not valid CSV: {error}", offset) from error
        if header:
            return rows
    raise Unreadable('no row names a "query" column. Add a header such as: query,should_trigger')


def _toml(text: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        offset = sum(map(len, text.splitlines(keepends=True)[: int(line[1]) - 1])) if line else 0
        raise Unreadable(f"it is not valid TOML: {error}", offset) from error
    except (RecursionError, ValueError) as error:
        raise nodes.TooComplex("it is nested too deeply, or holds an endless number") from error


_READERS: dict[str, Callable[[str], Any]] = {
    "json": _json,
    "jsonl": _json_lines,
    "ndjson": _json_lines,
    "yaml": _yaml,
    "yml": _yaml,
    "toml": _toml,
}


def parse(path: str, text: str, headers: Collection[str]) -> Any:
    suffix = path.rpartition(".")[2].lower()
    if not text.strip():
        raise Unreadable("it is empty")
    if suffix in ("csv", "tsv"):
        return _csv(text, headers)
    if suffix not in _READERS and not text.lstrip().startswith(("[", "{")):
        raise Unreadable(other_format(path))
    return _READERS.get(suffix, _json)(text)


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
        return not has_labels and bool(re.search(rb"""type["']?:\s*["']?(not-)?skill-used|__expected""", content))
    return path.endswith((".yaml", ".yml")) and bool(re.search(rb"(?m)^tests:[\s\[\"'-]*file://", content))
