"""The YAML block at the top of a SKILL.md: finding it, parsing it, and writing a value back."""

import codecs
import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from skillgate.encoding import decode
from skillgate.skills import nodes
from skillgate.skills.faults import Fault, TooComplex, Unreadable, likely_cause, not_utf8, position
from skillgate.skills.nodes import Node

MOST_BYTES = 64 * 1024
FENCE = "---"

_OPENING = re.compile(r"---[ \t]*\r?\n")
_CLOSING = re.compile(r"\n---[ \t]*\r?$", re.MULTILINE)
_HAS_MARK = Fault(
    "byte-order-mark", "a byte-order mark hides the frontmatter from some agents. Remove it: skillgate lint --fix"
)
_TOO_LARGE = Fault("frontmatter-too-large", "the frontmatter is over 64 KiB. Move long text into the body.")


class Frontmatter(NamedTuple):
    # The file up to its closing fence, without a byte-order mark. Offsets of nodes count into it.
    text: str = ""
    root: Node | None = None
    fields: Mapping[str, Node] = {}
    faults: tuple[Fault, ...] = ()

    def fault(self, rule: str, message: str, at: Node | int | None = None, subject: str = "") -> Fault:
        line, column = self.position(at)
        return Fault(rule=rule, message=message, line=line, column=column, subject=subject)

    def position(self, at: Node | int | None) -> tuple[int, int]:
        """The line and column of a node or an offset. With neither, those of the file's start."""
        if isinstance(at, Node):
            return position(self.text, at.start)
        return position(self.text, at or 0)

    def has_fault(self, rule: str) -> bool:
        return any(fault.rule == rule for fault in self.faults)

    def body_in(self, file_text: str) -> str:
        if self.has_fault("frontmatter-missing"):
            return file_text.strip()
        # The block's text ends before its closing fence.
        return file_text[len(self.text) :].partition("\n")[2].strip()

    def string(self, key: str) -> str:
        node = self.fields.get(key)
        if node is None or node.type == "null":
            return ""
        return node.text

    def written(self, node: Node) -> str:
        """The node's own characters in the file, with its quotes and line breaks."""
        return self.text[node.start : node.end]

    @property
    def cut(self) -> int | None:
        """The offset at which Claude Code ends the block early: the first `---`, even in the middle of a line."""
        offset = self.text.find(FENCE, len(FENCE))
        if offset < 0:
            return None
        return offset

    def would_cut(self, node: Node) -> bool:
        """Whether Claude Code would end the block inside this value, if it read so far."""
        return FENCE in self.written(node)

    def as_claude_reads(self) -> "Frontmatter":
        cut = self.cut
        if cut is None:
            return self
        return _parse_block(self.text[:cut])


def parse(content: bytes) -> Frontmatter:
    """Never fails: what is wrong with the file stands in `faults`."""
    has_mark = content.startswith(codecs.BOM_UTF8)
    faults = []
    try:
        text = decode(content)
    except UnicodeDecodeError as error:
        fault = not_utf8(error)
        if has_mark and fault.line == 1:
            # The error counts from behind the mark.
            fault = fault._replace(column=fault.column + 1)
        # The frontmatter may well end before the bad byte.
        text = decode(content.removesuffix(error.object[error.start :]))
        if not _CLOSING.search(text):
            return Frontmatter(decode(content[:MOST_BYTES], lossy=True), faults=(fault,))
        faults.append(fault)
    if has_mark:
        faults.append(_HAS_MARK)

    opening = _OPENING.match(text)
    closing = _CLOSING.search(text, opening.end() - 1) if opening else None
    if not closing:
        # What has a fence near its top may be meant as frontmatter, so a change to it must show.
        kept = text[:MOST_BYTES] if FENCE in text[:200] else ""
        return Frontmatter(kept, faults=(*faults, Fault("frontmatter-missing", _why_no_block(text))))
    block = text[: closing.start() + 1]
    if len(block.encode()) > MOST_BYTES:
        return Frontmatter(block[:MOST_BYTES], faults=(*faults, _TOO_LARGE))
    return _parse_block(block, tuple(faults))


def _why_no_block(text: str) -> str:
    if _OPENING.match(text):
        return "the frontmatter is never closed. End it with a line that holds only ---"
    if text.startswith("---\r"):
        return "lines end in a bare carriage return. Save the file with LF or CRLF line endings."
    if re.search(r"^\s*---\s*\n\s*[\w-]+:", text[:2000], re.MULTILINE):
        return "agents see no frontmatter, as something stands before the opening ---. Make it the first line."
    return "there is no frontmatter. Start the file with a name and a description between two --- lines."


def _parse_block(text: str, faults: tuple[Fault, ...] = ()) -> Frontmatter:
    """`faults` are those of the file around it."""
    try:
        # To YAML the opening fence is the start of a document, so its offsets are the file's.
        root = nodes.parse(text)
        if root is None or root.type == "null":
            root = Node("map", 0, 0)
        if root.kind != "map":
            raise Unreadable("it is not a list of `key: value` lines", root.start)
        return Frontmatter(text, root, {key.text: value for key, value in root.pairs}, faults)
    except TooComplex as error:
        fault = Fault("frontmatter-too-large", f"{error}. Write the values out.", *position(text, error.offset))
    except Unreadable as error:
        message = f"the frontmatter is not valid YAML: {error}.{likely_cause(text, error.offset)}"
        fault = Fault("frontmatter-invalid", message, *position(text, min(error.offset, len(text) - 1)))
    return Frontmatter(text, faults=(*faults, fault))


def quote(value: str) -> str:
    """`value` as a YAML string that every loader reads back unchanged."""
    literal = json.dumps(value, ensure_ascii=False)
    literal = re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", literal)
    # In a long row of dashes, the first pass leaves new groups of three.
    while FENCE in literal:
        literal = literal.replace(FENCE, r"-\u002d-")
    return literal


def without_mark(content: bytes) -> bytes:
    return re.sub(rb"\A(?:\xef\xbb\xbf)+", b"", content)


def line_ending(text: str) -> str:
    """The one that `text` ends in."""
    return "\r\n" if text.endswith("\r\n") else "\n"


def with_block(content: bytes, block: Frontmatter, text: str) -> bytes:
    return content.replace(block.text.encode(), text.encode(), 1)
