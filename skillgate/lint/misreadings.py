"""Rules for valid YAML that agents read otherwise than its author meant."""

import re
from collections.abc import Iterator

from skillgate.lint.entry import ENTRY_TEXTS, comment_after
from skillgate.skills.faults import Fault
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.nodes import Node
from skillgate.skills.skill import Skill, reflow

_QUOTE = "Put it in quotes: skillgate lint --fix"
_CUT = 'Claude Code ends the frontmatter at this "---".'
# Losing one of these changes what Claude Code does.
_WEIGHTY_KEYS = ("name", *ENTRY_TEXTS, "disable-model-invocation", "paths", "allowed-tools", "user-invocable", "hooks")


def duplicate_keys(skill: Skill) -> Iterator[Fault]:
    assert skill.block.root
    for key in skill.block.root.repeated_keys():
        message = f"{key.text} stands twice, and agents read only the last. Remove one."
        yield skill.block.fault("duplicate-key", message, key, key.text)


def lost_words(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    for key in ENTRY_TEXTS:
        node = block.fields.get(key)
        if node is None:
            continue
        if comment := comment_after(block, node):
            message = f'" #" starts a comment, so {key} ends there. {_what_is_left(node.text)} {_QUOTE}'
            yield block.fault("description-cut", message, comment, f"{key} #")
        elif loses_prefix(block, node):
            message = f"YAML drops the first word of {key}, {node.prefix}. {_what_is_left(node.text)} {_QUOTE}"
            yield block.fault("description-cut", message, node, f"{key} prefix")


def loses_prefix(block: Frontmatter, node: Node) -> bool:
    """Whether a first word such as `&foo` or `!foo` is taken as an anchor or a tag."""
    if not node.prefix or not node.is_plain:
        return False
    is_standard_tag = node.prefix.startswith("tag:")
    has_alias = f"*{node.prefix[1:]}" in block.text
    return not is_standard_tag and not has_alias


def unindented_quotes(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    for key, node in block.fields.items():
        if node.style not in ('"', "'"):
            continue
        if at_margin := re.search(r"\n(?=\S)", block.written(node)):
            message = f"Claude Code cannot read {key}, as its quoted text goes on unindented. Indent this line."
            yield block.fault("frontmatter-invalid", message, node.start + at_margin.end(), key)


def dashes(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    cut = block.cut
    if cut is None:
        return
    for key in ENTRY_TEXTS:
        node = block.fields.get(key)
        if node and node.start <= cut < node.end:
            yield block.fault("description-cut", _of_cut_text(block, key), cut, f"{key} ---")
            return
    if lost := _lost_keys(block, cut):
        yield block.fault("frontmatter-cut", f"{_CUT} It loses {', '.join(lost)}. Remove the dashes.", cut)


def _of_cut_text(block: Frontmatter, key: str) -> str:
    seen = block.as_claude_reads().string(key)
    left = _what_is_left(seen) if seen else "Agents see a line of what follows instead."
    return f"{_CUT} {left} Reword it, or escape it: skillgate lint --fix"


def _lost_keys(block: Frontmatter, cut: int) -> list[str]:
    """Those that Claude Code reads in part, or not at all."""
    read = block.as_claude_reads().fields
    written = [key for key in _WEIGHTY_KEYS if key in block.fields]
    return [key for key in written if key not in read or block.fields[key].end > cut + 1]


def _what_is_left(text: str) -> str:
    text = reflow(text)
    if not text:
        return "Agents see none."
    if len(text) > 200:
        text = f"...{text[-200:]}"
    return f'Agents see only "{text}".'
