"""Giving a field of a SKILL.md another text, in the form in which the field is written."""

import difflib
import re
import textwrap
from collections.abc import Callable

from skillgate.skills import frontmatter
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.nodes import Node
from skillgate.skills.skill import reflow

# By the scalar's opening mark: how a word is written in it.
_SPELLINGS: dict[str, Callable[[str], str]] = {
    "'": lambda word: word.replace("'", "''"),
    '"': lambda word: frontmatter.quote(word)[1:-1],
}


def reworded(content: bytes, key: str, value: str) -> bytes | None:
    """Every other byte is kept. Where its form cannot hold the text, it gets double quotes. None if neither works."""
    block = frontmatter.parse(content)
    if not block.root:
        return None
    if key not in block.fields:
        candidates = [_with_field(content, block, key, value)]
    else:
        in_its_form = _in_its_form(content, block, block.fields[key], value)
        candidates = [in_its_form, frontmatter.with_value(content, key, value)]
    for candidate in candidates:
        if _reads_back(candidate, block, key, value):
            return candidate
    return None


def _reads_back(content: bytes, old: Frontmatter, key: str, value: str) -> bool:
    """Whether Claude Code finds that text in the field, and the other fields are as they were."""
    block = frontmatter.parse(content)
    node = block.as_claude_reads().fields.get(key)
    if node is None or node.type != "str":
        return False
    return reflow(node.text) == value and _other_fields(block, key) == _other_fields(old, key)


def _other_fields(block: Frontmatter, key: str) -> dict[str, object]:
    return {name: node.data() for name, node in block.fields.items() if name != key}


def _with_field(content: bytes, block: Frontmatter, key: str, value: str) -> bytes:
    ending = frontmatter.line_ending(block.text)
    return frontmatter.with_block(content, block, f"{block.text}{key}: {frontmatter.quote(value)}{ending}")


def _in_its_form(content: bytes, block: Frontmatter, node: Node, value: str) -> bytes:
    start, end = _span_of_words(block, node)
    spell = _SPELLINGS.get(node.style, str)
    written = block.text[start:end]
    text = _with_words(written, [spell(word) for word in value.split()])
    if line_break := re.search(r"\r?\n +", block.text[node.start : end]):
        column = start - block.text.rfind("\n", 0, start) - 1
        text = _wrapped(text, written, column, line_break[0])
    return frontmatter.with_block(content, block, block.text[:start] + text + block.text[end:])


def _span_of_words(block: Frontmatter, node: Node) -> tuple[int, int]:
    """Without the quotes, or the header line of a block."""
    if node.style in _SPELLINGS:
        return node.start + 1, node.end - 1
    words = block.written(node)
    if node.style:
        words = words.partition("\n")[2].lstrip()
    start = node.end - len(words)
    return start, start + len(words.rstrip())


def _with_words(written: str, words: list[str]) -> str:
    """The words that stay keep the spaces and line breaks before them."""
    spaced = re.findall(r"(\s*)(\S+)", written)
    spaces = [" "] * len(words)
    matcher = difflib.SequenceMatcher(None, [word for _, word in spaced], words, autojunk=False)
    for step, old_start, old_end, start, end in matcher.get_opcodes():
        if step in ("equal", "replace"):
            for old, new in zip(range(old_start, old_end), range(start, end), strict=False):
                spaces[new] = spaced[old][0] or " "
    return "".join(space + word for space, word in zip(spaces, words, strict=True)).lstrip()


def _wrapped(text: str, written: str, column: int, line_break: str) -> str:
    """A text of several lines gets none that is longer than its longest was. The first starts at `column`."""
    if "\n" not in written:
        return text
    ending = line_break.rstrip(" ")
    indent = line_break.lstrip("\r\n")
    width = max(len(line) for line in (" " * column + written).splitlines())
    lines = []
    for line in (" " * column + text).split(ending):
        if len(line) <= width:
            lines.append(line)
            continue
        lines += textwrap.wrap(line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    return ending.join(lines)[column:]
