"""Rules for the name and description, and for valid YAML that agents misread."""

import re
import unicodedata
from collections.abc import Iterator

from skillgate.skills.faults import Fault, quoted
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.nodes import Node
from skillgate.skills.skill import ENTRY_CAP, Skill

MOST_DESCRIPTION = 1024
MOST_NAME = 64
ENTRY_TEXTS = ("description", "when_to_use")

_FIX = "Put it in quotes: skillgate lint --fix"
_TYPE_NAMES = {"bool": "a boolean", "int": "a number", "float": "a number", "timestamp": "a date", "null": "null"}
_BEFORE_A_COMMENT = re.compile(r"[ \t]+(?=#)|[ \t]*\r?\n[ \t]+(?=#\w)")


def type_name(node: Node) -> str:
    return _TYPE_NAMES.get(node.type, f"a {node.type}")


def duplicate_keys(skill: Skill) -> Iterator[Fault]:
    assert skill.block.root
    for key in skill.block.root.repeated_keys():
        message = f"{key.text} stands twice, and agents read only the last. Remove one."
        yield skill.block.fault("duplicate-key", message, key, key.text)


def name(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    node = block.fields.get("name") or block.fields.get("skill_name")
    folder = skill.names[0]
    if node is None or node.type == "null" or (node.kind == "scalar" and not node.text.strip()):
        yield block.fault("name-missing", f"there is no name. Add: name: {folder}", node)
        return
    written = unicodedata.normalize("NFKC", node.text)
    is_folder = written == unicodedata.normalize("NFKC", folder)
    if not is_name(written):
        mend = f"Write: name: {folder}" if is_name(folder) else "Rename it, and its folder."
        what = quoted(node.text) if node.kind == "scalar" else type_name(node)
        message = f"the name is {what}, not 1 to {MOST_NAME} lower-case letters, digits and single hyphens."
        yield block.fault("name-invalid", f"{message} {mend}", node)
    elif skill.folder and not is_folder:
        message = f"the name is {quoted(written)}, but the folder is {quoted(folder)}. Make them the same."
        yield block.fault("name-mismatch", message, node)


def is_name(text: str) -> bool:
    # The spec allows letters of any script, and those may carry combining marks.
    letters = text if text.isascii() else "".join(c for c in text if not unicodedata.category(c).startswith("M"))
    return len(text) <= MOST_NAME and text == text.lower() and all(map(str.isalnum, letters.split("-")))


def description(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    node = block.fields.get("description")
    if node and comment_after(block, node):
        return
    if node is None or node.type == "null" or (node.kind == "scalar" and not node.text.strip()):
        message = "there is no description, so agents have nothing to choose by. Say what it does and when."
        yield block.fault("description-missing", message, node)
    elif node.type != "str":
        message = f"YAML reads the description as {type_name(node)}. Write it as text, in quotes."
        yield block.fault("description-not-text", message, node)
    elif (length := len(node.text.strip())) > MOST_DESCRIPTION:
        excess = length - MOST_DESCRIPTION
        message = f"the description has {length:,} characters; the most is {MOST_DESCRIPTION:,}. Cut {excess:,}."
        yield block.fault("description-too-long", message, node)


def comment_after(block: Frontmatter, node: Node) -> int | None:
    """Where the comment that cuts an unquoted value starts, on its own line or on a wrapped one."""
    if node.kind != "scalar" or node.style:
        return None
    found = _BEFORE_A_COMMENT.match(block.text, node.end)
    return found.end() if found else None


def loses_prefix(block: Frontmatter, node: Node) -> bool:
    """Whether a first word such as `&foo` or `!foo` is taken as an anchor or a tag."""
    is_used = f"*{node.prefix[1:]}" in block.text or node.prefix.startswith("tag:")
    return node.kind == "scalar" and not node.style and bool(node.prefix) and not is_used


def misreadings(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    for key in ENTRY_TEXTS:
        node = block.fields.get(key)
        if node is None:
            continue
        if at := comment_after(block, node):
            message = f'" #" starts a comment, so {key} ends there. {_survives(node.text)} {_FIX}'
            yield block.fault("description-cut", message, at, f"{key} #")
        elif loses_prefix(block, node):
            message = f"YAML drops the first word of {key}, {node.prefix}. {_survives(node.text)} {_FIX}"
            yield block.fault("description-cut", message, node, f"{key} prefix")
    for key, node in block.fields.items():
        if node.style in ('"', "'") and (at_margin := re.search(r"\n(?=\S)", block.text[node.start : node.end])):
            message = f"Claude Code cannot read {key}, as its quoted text goes on unindented. Indent this line."
            yield block.fault("frontmatter-invalid", message, node.start + at_margin.end(), key)


def dashes(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    cut = block.text.find("---", 3)
    if cut < 0:
        return
    cause = 'Claude Code ends the frontmatter at this "---".'
    for key in ENTRY_TEXTS:
        node = block.fields.get(key)
        if node and node.start <= cut < node.end:
            seen = block.as_claude_reads().string(key)
            left = _survives(seen) if seen else "Agents see a line of what follows instead."
            mend = "Reword it, or escape it: skillgate lint --fix"
            yield block.fault("description-cut", f"{cause} {left} {mend}", cut, f"{key} ---")
            return
    read = block.as_claude_reads().fields
    keys = (
        "name",
        *ENTRY_TEXTS,
        "disable-model-invocation",
        "paths",
        "allowed-tools",
        "user-invocable",
        "hooks",
    )
    lost = [key for key in keys if key in block.fields and (key not in read or block.fields[key].end > cut + 1)]
    if lost:
        yield block.fault("frontmatter-cut", f"{cause} It loses {', '.join(lost)}. Remove the dashes.", cut)


def _survives(text: str) -> str:
    text = " ".join(text.split())
    return f'Agents see only "{text if len(text) <= 200 else "..." + text[-200:]}".' if text else "Agents see none."


def cap(skill: Skill) -> Iterator[Fault]:
    if skill.listed and len(skill.listed.text) * 4 > ENTRY_CAP:
        shown = skill.listed.text.replace("<", "&lt;").replace(">", "&gt;")
        length = len(shown.encode("utf-16-le")) // 2
        if length > ENTRY_CAP:
            message = (
                f"description and when_to_use come to {length:,} characters, and Claude Code lists "
                f"the first {ENTRY_CAP:,}. Cut {length - ENTRY_CAP:,}."
            )
            yield skill.block.fault("entry-truncated", message, skill.block.fields.get("description"))
