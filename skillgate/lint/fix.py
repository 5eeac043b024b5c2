"""Mends that have one right answer. Every other byte of the file is kept."""

import re
from collections.abc import Callable, Iterable

from skillgate.lint.fields import ENTRY_TEXTS, comment_after, is_name, loses_prefix
from skillgate.runners import LOADERS
from skillgate.skills import flaws, frontmatter
from skillgate.skills.frontmatter import FENCE
from skillgate.skills.rewording import in_quotes
from skillgate.skills.skill import FALSE_WORDS, FILE_NAME, TRUE_WORDS, Skill, load

_TEXT_KEYS = (*ENTRY_TEXTS, "argument-hint", "compatibility", "license")
# A top-level key, with a value on its own line or the next, and the indented lines that continue it.
_FIELD = re.compile(
    r"^(?P<key>[\w-]+):(?:[ \t]+|[ \t]*\r?\n[ \t]+)(?P<value>\S[^\r\n]*(?:(?:[ \t]*\r?\n)+[ \t]+\S[^\r\n]*)*)",
    re.MULTILINE,
)
# Signs that a value is more than text that lacks its quotes.
_NO_PLAIN_TEXT = (
    # A further line that is a key, an item of a list, or a comment.
    r"\n[^\S\n]*([a-z_-]+:(\s|$)|- |# )",
    # A control character.
    r"[\x00-\x08\x0b\x0c\x0e-\x1f]",
    # The next field, which a lost line break has joined on.
    r"\W(license|metadata|compatibility|allowed-tools):\s",
)


def fixed(content: bytes, file: str = FILE_NAME, agents: Iterable[str] = ()) -> bytes:
    """Mends a skill's file. What Claude Code reads well is left alone, unless one of `agents` would drop the file."""
    content = _for_every_agent(content)
    for agent in agents:
        content = _for_agent(content, file, agent)
    return content


def _for_every_agent(content: bytes) -> bytes:
    """Removes a byte-order mark, puts misread values in quotes, and escapes dashes that would end the block."""
    if frontmatter.parse(content).has_fault("not-utf8"):
        return content
    content = frontmatter.without_mark(content)
    block = frontmatter.parse(content)
    with_quotes = frontmatter.with_block(content, block, _FIELD.sub(_quoted_if_misread, block.text))
    if frontmatter.parse(with_quotes).root is None:
        return content
    content = with_quotes
    for key in ENTRY_TEXTS:
        block = frontmatter.parse(content)
        node = block.fields.get(key)
        if node and node.kind == "scalar" and block.would_cut(node) and FENCE in node.text and not node.prefix:
            content = in_quotes(content, block, node, node.text)
    return content


def _quoted_if_misread(field: re.Match[str]) -> str:
    key = field["key"]
    value = field["value"].rstrip(" \t")
    before = field[0].removesuffix(field["value"])
    after = field["value"].removeprefix(value)
    if not _is_misread(key, value, field[0]) or not _is_plain_text(key, value, on_next_line="\n" in before):
        return field[0]
    # Between double quotes, line breaks fold as they do in plain text, so they stay as they are.
    lines_and_breaks = re.split(r"((?<![ \t])[ \t]*\r?\n\s*)", value)
    lines_and_breaks[::2] = [frontmatter.quote(line)[1:-1] for line in lines_and_breaks[::2]]
    return f'{before}"{"".join(lines_and_breaks)}"{after}'


def _is_misread(key: str, value: str, field: str) -> bool:
    alone = frontmatter.parse(f"{FENCE}\n{field}\n{FENCE}".encode())
    node = alone.fields.get(key)
    if node is None:
        # An alias is invalid alone, and may be right beside its anchor.
        may_be_an_alias = value.startswith("*") and key not in _TEXT_KEYS
        return not may_be_an_alias
    if key not in ENTRY_TEXTS:
        return False
    return comment_after(alone, node) is not None or loses_prefix(alone, node)


def _is_plain_text(key: str, value: str, *, on_next_line: bool) -> bool:
    """Whether it is text, and cannot have been meant as structure, a comment, or quotes that went wrong."""
    lines = f"\n{value}" if on_next_line else value
    if any(re.search(sign, lines) for sign in _NO_PLAIN_TEXT):
        return False
    if value[0] in "\"'":
        # Text may start with a quotation, as `"Quick" edits` does.
        is_closed_early = value[0] in value[1:] and not value.endswith(value[0])
        return key in _TEXT_KEYS and is_closed_early and " #" not in value
    is_block_comment_or_alias = re.match(r"[|>]|# |\*[\w-]+$", value)
    if is_block_comment_or_alias:
        return False
    may_be_structure = on_next_line or value[0] in "[{&!" or " #" in value
    return key in _TEXT_KEYS or not may_be_structure


def _for_agent(content: bytes, file: str, agent: str) -> bytes:
    """Mends the flaws for which the agent drops the file, one by one, until it meets one with no right answer."""
    while True:
        skill = load(file, content)
        drop = flaws.drop(skill, LOADERS[agent])
        if drop is None or drop.flaw not in _FOR_AGENTS or skill.block.root is None:
            return content
        text = _FOR_AGENTS[drop.flaw](skill, drop.key)
        if text is None or text == skill.block.text:
            return content
        content = frontmatter.with_block(content, skill.block, text)


def _replaced(skill: Skill, key: str, value: str) -> str:
    node = skill.block.fields[key]
    text = skill.block.text
    return text[: node.start] + value + text[node.end :]


def _as_text(skill: Skill, key: str) -> str | None:
    """Quotes the very characters that were written. A list is meant as text only where it is a hint in brackets."""
    node = skill.block.fields[key]
    written = skill.block.written(node)
    is_a_hint = key == "argument-hint" and node.style == "["
    if node.kind != "scalar" and not is_a_hint:
        return None
    if "\n" in written or node.prefix:
        return None
    return _replaced(skill, key, frontmatter.quote(written))


def _as_boolean(skill: Skill, key: str) -> str | None:
    node = skill.block.fields[key]
    word = node.text.lower()
    if node.prefix or node.style in ("|", ">"):
        return None
    if word in TRUE_WORDS:
        return _replaced(skill, key, "true")
    if word in FALSE_WORDS:
        return _replaced(skill, key, "false")
    return None


def _with_name(skill: Skill, key: str) -> str | None:
    """Adds the folder's name, as the spec allows no other."""
    if not skill.folder or not is_name(skill.name):
        return None
    opening, line_break, rest = skill.block.text.partition("\n")
    opening += line_break
    starts_at_margin = re.match(r"[\w#]", rest)
    if key in skill.block.fields or not starts_at_margin:
        return None
    return f"{opening}name: {skill.name}{frontmatter.line_ending(opening)}{rest}"


# By flaw. Each gives the block's new text, or None.
_FOR_AGENTS: dict[str, Callable[[Skill, str], str | None]] = {
    **dict.fromkeys(("typed-description", "dated-description", "typed-name", "hint-not-text"), _as_text),
    **dict.fromkeys(("no-name", "no-name-line"), _with_name),
    "flag-not-boolean": _as_boolean,
}
