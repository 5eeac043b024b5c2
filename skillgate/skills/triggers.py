"""Trigger fields: the globs and keywords of a skill, in each of the forms that hosts use."""

import re
from typing import NamedTuple

from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.nodes import Node

# A word with a star beside a dot or slash, or one that ends in a slash. Phrases have spaces.
_LIKE_A_GLOB = r"(?=\S*+\Z).*(?:\*[./*]|[./]\*|./\Z)"


class Triggers(NamedTuple):
    files: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()

    @property
    def empty(self) -> bool:
        return not self.files and not self.keywords

    def same_as(self, other: "Triggers") -> bool:
        return set(self.files) == set(other.files) and set(self.keywords) == set(other.keywords)


class Item(NamedTuple):
    # None where something other than text was written.
    text: str | None
    node: Node


class Field(NamedTuple):
    """Items of one sort that stand side by side under one key."""

    name: str
    holds_globs: bool
    items: list[Item]


def read(block: Frontmatter) -> Triggers:
    globs: list[str] = []
    keywords: list[str] = []
    for field in fields(block):
        texts = globs if field.holds_globs else keywords
        texts += (item.text for item in field.items if item.text)
    by_folded_case = {keyword.casefold(): keyword for keyword in keywords}
    return Triggers(tuple(dict.fromkeys(globs)), tuple(by_folded_case.values()))


def paths(block: Frontmatter) -> tuple[str, ...]:
    """Claude Code's `paths`, which keeps a skill unlisted until a matching file is read."""
    return tuple(item.text for item in items(block.fields.get("paths")) if item.text)


def fields(block: Frontmatter) -> list[Field]:
    found = [
        Field("trigger_files", True, items(block.fields.get("trigger_files"))),
        Field("trigger_keywords", False, items(block.fields.get("trigger_keywords"))),
    ]
    found += _of_both_sorts("triggers", block.fields.get("triggers"))
    for key in ("metadata", "routing"):
        if key in block.fields:
            found += _of_both_sorts(f"{key}.triggers", block.fields[key].get("triggers"))
    return found


def _of_both_sorts(name: str, node: Node | None) -> list[Field]:
    """A map of `files` and `keywords`, or one list in which the two are mixed."""
    if node is None:
        return []
    if node.kind == "map":
        globs = items(node.get("files"))
        keywords = items(node.get("keywords"))
        return [Field(f"{name}.files", True, globs), Field(f"{name}.keywords", False, keywords)]
    return [Field(name, bool(re.match(_LIKE_A_GLOB, item.text or "")), [item]) for item in items(node)]


def items(node: Node | None) -> list[Item]:
    """Of a list, or of a text with commas."""
    if node is None or node.type == "null":
        return []
    if node.kind == "list":
        return [Item(_text(item), item) for item in node.items]
    if node.type != "str":
        return [Item(None, node)]
    return [Item(part.strip(), node) for part in _split(node.text.strip().removesuffix(","))]


def _split(text: str) -> list[str]:
    """A comma inside braces belongs to its glob."""
    parts = []
    start = depth = 0
    for mark in re.finditer("[{},，、]", text):
        if mark[0] == "{":
            depth += 1
        elif mark[0] == "}":
            depth = max(depth - 1, 0)
        elif not depth:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [*parts, text[start:]]


def _text(node: Node) -> str | None:
    if node.type == "str":
        return node.text.strip()
    if node.kind == "scalar" and not node.text:
        return ""
    return None
