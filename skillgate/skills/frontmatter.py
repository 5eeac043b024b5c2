"""The YAML block at the top of a SKILL.md: finding it, parsing it, and writing a value back."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from skillgate.skills import nodes
from skillgate.skills.faults import Fault, Unreadable, likely_cause, not_utf8, position
from skillgate.skills.nodes import Node

MOST_BYTES = 64 * 1024
BOM = "\ufeff"

_OPENING = re.compile(r"---[ \t]*\r?\n")
_CLOSING = re.compile(r"\n---[ \t]*\r?$", re.MULTILINE)


class Frontmatter(NamedTuple):
    # The file up to its closing fence, without a byte-order mark. Offsets of nodes count into it.
    text: str = ""
    root: Node | None = None
    fields: Mapping[str, Node] = {}
    faults: tuple[Fault, ...] = ()

    def fault(self, rule: str, message: str, at: Node | int | None = None, subject: str = "") -> Fault:
        offset = at.start if isinstance(at, Node) else at or 0
        return Fault(rule, message, *position(self.text, offset), subject)

    def string(self, key: str) -> str:
        node = self.fields.get(key)
        return node.text if node and node.type != "null" else ""

    def as_claude_reads(self) -> "Frontmatter":
        """Claude Code ends the block at the first `---`, even in the middle of a line."""
        cut = self.text.find("---", 3)
        return self if cut < 0 else _parse_block(self.text[:cut], [])


def parse(content: bytes) -> Frontmatter:
    faults = []
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        faults.append(not_utf8(error))
        # The frontmatter may well end before the bad byte.
        text = content[: error.start].decode()
        if not _CLOSING.search(text):
            return Frontmatter(content[:MOST_BYTES].decode(errors="replace"), faults=tuple(faults))
    if text.startswith(BOM):
        message = "a byte-order mark hides the frontmatter from some agents. Remove it: skillgate lint --fix"
        faults.append(Fault("byte-order-mark", message))
        text = text[1:]
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end() - 1)
    if not closing:
        misplaced = text[:MOST_BYTES] if "---" in text[:200] else ""
        return Frontmatter(misplaced, faults=(*faults, _no_block(text, opened=bool(opening))))
    text = text[: closing.start() + 1]
    if len(text.encode()) > MOST_BYTES:
        message = "the frontmatter is over 64 KiB. Move long text into the body."
        return Frontmatter(text[:MOST_BYTES], faults=(*faults, Fault("frontmatter-too-large", message)))
    return _parse_block(text, faults)


def _no_block(text: str, *, opened: bool) -> Fault:
    if opened:
        message = "the frontmatter is never closed. End it with a line that holds only ---"
    elif text.startswith("---\r"):
        message = "lines end in a bare carriage return. Save the file with LF or CRLF line endings."
    elif re.search(r"^\s*---\s*\n\s*[\w-]+:", text[:2000], re.MULTILINE):
        message = "agents see no frontmatter, as something stands before the opening ---. Make it the first line."
    else:
        message = "there is no frontmatter. Start the file with a name and a description between two --- lines."
    return Fault("frontmatter-missing", message)


def _parse_block(text: str, faults: list[Fault]) -> Frontmatter:
    try:
        # To YAML the opening fence is the start of a document, so its offsets are the file's.
        root = nodes.parse(text)
        if root is None or root.type == "null":
            root = Node("map", 0, 0)
        if root.kind != "map":
            raise Unreadable("it is not a list of `key: value` lines", root.start)
    except nodes.TooComplex as error:
        fault = Fault("frontmatter-too-large", f"{error}. Write the values out.", *position(text, error.offset))
    except Unreadable as error:
        message = f"the frontmatter is not valid YAML: {error}.{likely_cause(text, error.offset)}"
        fault = Fault("frontmatter-invalid", message, *position(text, min(error.offset, len(text) - 1)))
    else:
        return Frontmatter(text, root, {key.text: value for key, value in root.pairs}, tuple(faults))
    return Frontmatter(text, faults=(*faults, fault))


def quote(value: str) -> str:
    """`value` as a YAML string that every loader reads back unchanged."""
    literal = json.dumps(value, ensure_ascii=False)
    literal = re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", literal)
    return literal.replace("---", r"-\u002d-").replace("---", r"-\u002d-")


def with_value(content: bytes, key: str, value: str) -> bytes:
    """The file with one existing field replaced, and every other byte kept."""
    block = parse(content)
    node = block.fields[key]
    # A block scalar's span takes in the line breaks after it.
    end = node.start + len(block.text[node.start : node.end].rstrip())
    return with_block(content, block, block.text[: node.start] + quote(value) + block.text[end:])


def with_block(content: bytes, block: Frontmatter, text: str) -> bytes:
    return content.replace(block.text.encode(), text.encode(), 1)
