"""Giving a field of a SKILL.md another text, in the form in which the field is written."""

import re
import textwrap
from collections.abc import Callable

from skillgate.skills import alignment, frontmatter
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.nodes import Node
from skillgate.skills.skill import reflow

# The anchor or tag before a value, and any comments between them.
_PREFIX = r"(?:[&!]\S*+\s++(?:#.*+\s++)*+)+"
# Each new line would repeat a deeper one.
_MOST_INDENT = 40
# By the scalar's opening mark: how a word is written in it.
_SPELLINGS: dict[str, Callable[[str], str]] = {
    "'": lambda word: word.replace("'", "''"),
    '"': lambda word: frontmatter.quote(word)[1:-1],
}


def reworded(content: bytes, key: str, value: str) -> bytes | None:
    """The file with another text in this field, and every other byte as it was.

    Where the field's form cannot hold the text, it gets double quotes. None if neither reads back.
    """
    block = frontmatter.parse(content)
    if not block.root:
        return None
    if key not in block.fields:
        line = f"{key}: {frontmatter.quote(value)}{frontmatter.line_ending(block.text)}"
        candidates = [frontmatter.with_block(content, block, block.text + line)]
    else:
        node = block.fields[key]
        if node.kind != "scalar" and "#" in block.written(node):
            # A comment between the items of a list would be lost with them.
            return None
        if node.prefix and (prefix := re.match(_PREFIX, block.written(node))):
            node = node._replace(start=node.start + prefix.end())
        candidates = [_in_its_form(content, block, node, value), in_quotes(content, block, node, value)]
    return next((candidate for candidate in candidates if _reads_back(candidate, block, key, value)), None)


def in_quotes(content: bytes, block: Frontmatter, node: Node, value: str) -> bytes:
    """The file with this value in double quotes. A comment on the header line of a block stays, after them."""
    # A block's span takes in the line breaks after it.
    written = block.written(node).rstrip()
    quoted = frontmatter.quote(value)
    if node.style in ("|", ">") and (comment := re.match(r"\S+([ \t]+#[^\r\n]*)", written)):
        quoted += comment[1]
    if not written:
        quoted = f" {quoted}"
    text = block.text[: node.start] + quoted + block.text[node.start + len(written) :]
    return frontmatter.with_block(content, block, text)


def _reads_back(content: bytes, old: Frontmatter, key: str, value: str) -> bool:
    """Whether Claude Code finds that text in the field, and the other fields are as they were."""
    block = frontmatter.parse(content)
    node = block.as_claude_reads().fields.get(key)
    if node is None or node.type != "str":
        return False
    others, old_others = (
        {name: field.data() for name, field in side.fields.items() if name != key} for side in (block, old)
    )
    return reflow(node.text) == value and others == old_others


def _in_its_form(content: bytes, block: Frontmatter, node: Node, value: str) -> bytes:
    """The file with only the value's words replaced: its quotes, or the header line of a block, stay."""
    if node.style in _SPELLINGS:
        start, end = node.start + 1, node.end - 1
    else:
        words = block.written(node)
        if node.style:
            words = words.partition("\n")[2].lstrip()
        start = node.end - len(words)
        end = start + len(words.rstrip())
    spell = _SPELLINGS.get(node.style, str)
    written = block.text[start:end]
    text = _with_words(written, [spell(word) for word in value.split()])
    if line_break := re.search(r"\r?\n +", block.text[node.start : end]):
        column = start - block.text.rfind("\n", 0, start) - 1
        text = _wrapped(text, written, column, line_break[0])
    return frontmatter.with_block(content, block, block.text[:start] + text + block.text[end:])


def _with_words(written: str, words: list[str]) -> str:
    """Joins the words. Those that stay, or take another's place, keep the spaces and line breaks before them."""
    spaced = re.findall(r"(\s*)(\S+)", written.rstrip())
    spaces = [" "] * len(words)
    matches = alignment.common([word for _, word in spaced], words)
    for olds, news, match in alignment.gaps(matches, len(spaced), len(words)):
        kept = [(match.a + step, match.b + step) for step in range(match.size)]
        for old, new in [*zip(olds, news, strict=False), *kept]:
            spaces[new] = spaced[old][0] or " "
    return "".join(space + word for space, word in zip(spaces, words, strict=True)).lstrip()


def _wrapped(text: str, written: str, column: int, line_break: str) -> str:
    """Breaks the lines that are longer than the longest was, if there were several. The first starts at `column`."""
    ending = line_break.rstrip(" ")
    indent = line_break.lstrip("\r\n")
    if "\n" not in written or len(indent) > _MOST_INDENT:
        return text
    width = max(len(line) for line in (" " * column + written).splitlines())
    lines = []
    for line in (" " * column + text).split(ending):
        if len(line) <= width:
            lines.append(line)
            continue
        lines += textwrap.wrap(line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    return ending.join(lines)[column:]
