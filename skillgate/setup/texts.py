"""Searching the text of the user's configuration files, and editing it."""

import codecs
import json
import re
from collections.abc import Callable, Iterable

from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.repo import files
from skillgate.repo.snapshot import Snapshot
from skillgate.skills import nodes


def edit(snapshot: Snapshot, path: str, change: Callable[[str], str]) -> None:
    content = snapshot.read(path) or b""
    try:
        text = decode(content)
    except UnicodeDecodeError as error:
        raise SkillgateError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    edited = change(text).encode()
    if content.startswith(codecs.BOM_UTF8):
        edited = codecs.BOM_UTF8 + edited
    files.write(files.inside(snapshot.root, path), edited)


def without_comments(text: str) -> str:
    """Those of shell scripts, YAML and TOML."""
    return re.sub(r"(^|\s)#.*", "", text, flags=re.MULTILINE)


def scalar(text: str) -> str:
    """Quoted only where YAML would read it as something else, as it would a commit of digits alone."""
    if _needs_quotes(text):
        return json.dumps(text)
    return text


def _needs_quotes(text: str) -> bool:
    if not re.fullmatch(r"[\w/][\w./:@+-]*\w", text):
        return True
    # Other parsers take more of these for numbers than PyYAML does.
    if re.fullmatch(r"[\d.e_]+", text):
        return True
    node = nodes.parse(text)
    return node is None or node.type != "str"


def with_lines(text: str, offset: int, lines: Iterable[str]) -> str:
    """They are put in at the start of a line or at the end of the text, with its own line endings."""
    newline = "\r\n" if "\r\n" in text else "\n"
    head = text[:offset]
    if head and not head.endswith("\n"):
        head += newline
    return head + "".join(line + newline for line in lines) + text[offset:]
