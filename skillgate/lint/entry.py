"""Rules for the name and the description."""

import re
import unicodedata
from collections.abc import Iterator

from skillgate.skills.faults import Fault, quoted
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.nodes import Node
from skillgate.skills.skill import ENTRY_CAP, Skill, js_length

MOST_DESCRIPTION = 1024
MOST_NAME = 64
ENTRY_TEXTS = ("description", "when_to_use")

_TYPE_NAMES = {"bool": "a boolean", "int": "a number", "float": "a number", "timestamp": "a date", "null": "null"}
_BEFORE_A_COMMENT = re.compile(r"[ \t]+(?=#)|[ \t]*\r?\n[ \t]+(?=#\w)")


def type_name(node: Node) -> str:
    return _TYPE_NAMES.get(node.type, f"a {node.type}")


def shown(node: Node, width: int = 70) -> str:
    """A value as a message names it."""
    if node.kind == "scalar":
        return quoted(node.text, width)
    return type_name(node)


def name(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    # `skill_name` is reported as a near miss, and one mistake needs one finding.
    node = block.fields.get("name") or block.fields.get("skill_name")
    folder = skill.names[0]
    if node is None or node.is_blank:
        yield block.fault("name-missing", f"there is no name. Add: name: {folder}", node)
        return
    written = unicodedata.normalize("NFKC", node.text)
    if not is_name(written):
        yield block.fault("name-invalid", _why_invalid(node, folder), node)
    elif skill.folder and written != unicodedata.normalize("NFKC", folder):
        message = f"the name is {quoted(written)}, but the folder is {quoted(folder)}. Make them the same."
        yield block.fault("name-mismatch", message, node)


def _why_invalid(node: Node, folder: str) -> str:
    problem = f"the name is {shown(node)}, not 1 to {MOST_NAME} lower-case letters, digits and single hyphens."
    if is_name(folder):
        return f"{problem} Write: name: {folder}"
    return f"{problem} Rename it, and its folder."


def is_name(text: str) -> bool:
    if len(text) > MOST_NAME or text != text.lower():
        return False
    if not text.isascii():
        # The spec allows letters of any script, and those may carry combining marks.
        text = "".join(letter for letter in text if not unicodedata.category(letter).startswith("M"))
    return all(map(str.isalnum, text.split("-")))


def description(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    node = block.fields.get("description")
    if node and comment_after(block, node):
        # What is left of it says nothing of what was meant, and `description-cut` reports that.
        return
    if node is None or node.is_blank:
        message = "there is no description, so agents have nothing to choose by. Say what it does and when."
        yield block.fault("description-missing", message, node)
        return
    length = len(node.text.strip())
    if node.type != "str":
        message = f"YAML reads the description as {type_name(node)}. Write it as text, in quotes."
        yield block.fault("description-not-text", message, node)
    elif length > MOST_DESCRIPTION:
        excess = length - MOST_DESCRIPTION
        message = f"the description has {length:,} characters; the most is {MOST_DESCRIPTION:,}. Cut {excess:,}."
        yield block.fault("description-too-long", message, node)


def comment_after(block: Frontmatter, node: Node) -> int | None:
    """Where the comment that cuts an unquoted value starts, on its own line or on a wrapped one."""
    if not node.is_plain:
        return None
    found = _BEFORE_A_COMMENT.match(block.text, node.end)
    if not found:
        return None
    return found.end()


def cap(skill: Skill) -> Iterator[Fault]:
    entry = skill.listed
    if entry is None:
        return
    length = _length_in_claude(entry.text)
    if length > ENTRY_CAP:
        message = (
            f"description and when_to_use come to {length:,} characters, and Claude Code lists "
            f"the first {ENTRY_CAP:,}. Cut {length - ENTRY_CAP:,}."
        )
        yield skill.fault_at_description("entry-truncated", message)


def _length_in_claude(text: str) -> int:
    """Claude Code escapes angle brackets, and then counts as JavaScript does."""
    return js_length(text.replace("<", "&lt;").replace(">", "&gt;"))
