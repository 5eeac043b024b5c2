"""Mends that have one right answer. Every other byte of the file is kept."""

import re
from collections.abc import Callable, Iterable

from skillgate.lint.entry import ENTRY_TEXTS, comment_after, is_name, loses_prefix
from skillgate.runners import LOADERS
from skillgate.skills import flaws, frontmatter
from skillgate.skills.skill import FALSE_WORDS, FILE_NAME, TRUE_WORDS, Skill, load

_TEXT_KEYS = (*ENTRY_TEXTS, "argument-hint", "compatibility", "license")
# A top-level key, with a value on its own line or the next, and the indented lines that continue it.
_FIELD = re.compile(
    r"^(?P<key>[\w-]+):(?:[ \t]+|[ \t]*\r?\n[ \t]+)(?P<value>\S[^\r\n]*(?:(?:[ \t]*\r?\n)+[ \t]+\S[^\r\n]*)*)",
    re.MULTILINE,
)


def fixed(content: bytes, file: str = FILE_NAME, agents: Iterable[str] = ()) -> bytes:
    content = _read_alike(content)
    for agent in agents:
        while (mended := _for_agent(content, load(file, content), agent)) != content:
            content = mended
    return content


def _for_agent(content: bytes, skill: Skill, agent: str) -> bytes:
    """One step. These are left alone where no such agent is named, as Claude Code reads them well."""
    drop = flaws.drop(skill, LOADERS[agent])
    if not drop or drop.flaw not in _FOR_AGENTS or not skill.block.root:
        return content
    text = _FOR_AGENTS[drop.flaw](skill, drop.key)
    return frontmatter.with_block(content, skill.block, text) if text else content


def _replaced(skill: Skill, key: str, value: str) -> str:
    node, text = skill.block.fields[key], skill.block.text
    return text[: node.start] + value + text[node.end :]


def _as_text(skill: Skill, key: str) -> str | None:
    """The very characters that were written. A list of texts is meant as one only where it is a hint in brackets."""
    node = skill.block.fields[key]
    written = skill.block.text[node.start : node.end]
    is_a_hint = key == "argument-hint" and node.style == "["
    if "\n" in written or node.prefix or not (node.kind == "scalar" or is_a_hint):
        return None
    return _replaced(skill, key, frontmatter.quote(written))


def _as_boolean(skill: Skill, key: str) -> str | None:
    node = skill.block.fields[key]
    word = node.text.lower()
    if word not in TRUE_WORDS + FALSE_WORDS or node.prefix or node.style in ("|", ">"):
        return None
    return _replaced(skill, key, "true" if word in TRUE_WORDS else "false")


def _with_name(skill: Skill, key: str) -> str | None:
    """The spec allows no other than the folder's."""
    block = skill.block
    opening, line_break, rest = block.text.partition("\n")
    if not skill.folder or not is_name(skill.name) or key in block.fields or not re.match(r"[\w#]", rest):
        return None
    ending = "\r\n" if opening.endswith("\r") else "\n"
    return f"{opening}{line_break}name: {skill.name}{ending}{rest}"


# By flaw. Each gives the block's new text, or None.
_FOR_AGENTS: dict[str, Callable[[Skill, str], str | None]] = {
    **dict.fromkeys(("typed-description", "dated-description", "typed-name", "hint-not-text"), _as_text),
    **dict.fromkeys(("no-name", "no-name-line"), _with_name),
    "flag-not-boolean": _as_boolean,
}


def _read_alike(content: bytes) -> bytes:
    block = frontmatter.parse(content)
    if any(fault.rule == "not-utf8" for fault in block.faults):
        return content
    while content.startswith(frontmatter.BOM.encode()):
        content = content[3:]
    block = frontmatter.parse(content)
    mended = frontmatter.with_block(content, block, _FIELD.sub(_quoted_if_misread, block.text))
    block = frontmatter.parse(mended)
    if block.root is None:
        return content
    for key in ENTRY_TEXTS:
        node = block.fields.get(key)
        if node and node.kind == "scalar" and "---" in block.text[node.start : node.end] and not node.prefix:
            mended = frontmatter.with_value(mended, key, node.text)
    return mended


def _quoted_if_misread(field: re.Match[str]) -> str:
    key, value = field["key"], field["value"].rstrip(" \t")
    alone = frontmatter.parse(f"---\n{field[0]}\n---".encode())
    node = alone.fields.get(key)
    if node:
        misread = key in ENTRY_TEXTS and (comment_after(alone, node) or loses_prefix(alone, node))
    else:
        misread = not value.startswith("*") or key in _TEXT_KEYS
    if not misread or not _is_plain_text(key, value, on_next_line="\n" in field[0][: -len(field["value"])]):
        return field[0]
    # Between double quotes, line breaks fold as they do in plain text.
    lines = re.split(r"([ \t]*\r?\n\s*)", value)
    inner = "".join(part if index % 2 else frontmatter.quote(part)[1:-1] for index, part in enumerate(lines))
    return f'{field[0][: -len(field["value"])]}"{inner}"{field["value"][len(value) :]}'


def _is_plain_text(key: str, value: str, *, on_next_line: bool) -> bool:
    """False where the author may have meant structure, a comment, or quotes that went wrong."""
    if re.search(r"\n\s*([a-z_-]+:(\s|$)|- |# )", "\n" * on_next_line + value):
        return False
    if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", value):
        return False
    # A lost line break has joined the next field on.
    if re.search(r"\W(license|metadata|compatibility|allowed-tools):\s", value):
        return False
    if value[0] in "\"'":
        return key in _TEXT_KEYS and value[0] in value[1:] and value[-1] != value[0] and " #" not in value
    if re.match(r"[|>]|# |\*[\w-]+$", value):
        return False
    return key in _TEXT_KEYS or not (on_next_line or value[0] in "[{&!" or " #" in value)
