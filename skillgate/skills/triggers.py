"""Trigger fields: the globs and keywords of a skill, in each of the forms that hosts use."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.nodes import Node


class Triggers(NamedTuple):
    files: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()

    @property
    def empty(self) -> bool:
        return not self.files and not self.keywords

    def same_as(self, other: "Triggers") -> bool:
        return set(self.files) == set(other.files) and set(self.keywords) == set(other.keywords)


class Item(NamedTuple):
    field: str
    is_glob: bool
    # None where something other than text was written.
    text: str | None
    node: Node


def read(block: Frontmatter) -> Triggers:
    found = [item for item in items(block) if item.text]
    return Triggers(
        tuple(dict.fromkeys(str(item.text) for item in found if item.is_glob)),
        tuple({str(item.text).casefold(): str(item.text) for item in found if not item.is_glob}.values()),
    )


def items(block: Frontmatter) -> Iterator[Item]:
    yield from _items("trigger_files", block.fields.get("trigger_files"), is_glob=True)
    yield from _items("trigger_keywords", block.fields.get("trigger_keywords"), is_glob=False)
    metadata, routing = block.fields.get("metadata"), block.fields.get("routing")
    places = {
        "triggers": block.fields.get("triggers"),
        "metadata.triggers": metadata and metadata.get("triggers"),
        "routing.triggers": routing and routing.get("triggers"),
    }
    for field, node in places.items():
        if not node:
            continue
        if node.kind == "map":
            yield from _items(f"{field}.files", node.get("files"), is_glob=True)
            yield from _items(f"{field}.keywords", node.get("keywords"), is_glob=False)
        else:
            # One list holds both sorts. A star or a slash-ended word is a glob; phrases have spaces.
            for item in _items(field, node, is_glob=False):
                yield item._replace(is_glob=bool(re.fullmatch(r"\S*(\*[./*]|[./]\*)\S*|\S+/", item.text or "")))


def paths(block: Frontmatter) -> tuple[str, ...]:
    """Claude Code's `paths`, which keeps a skill unlisted until a matching file is read."""
    return tuple(item.text for item in _items("paths", block.fields.get("paths"), is_glob=True) if item.text)


def _items(field: str, node: Node | None, *, is_glob: bool) -> Iterator[Item]:
    if node is None or node.type == "null":
        return
    if node.kind == "list":
        for item in node.items:
            text = item.text.strip() if item.type == "str" or (item.kind == "scalar" and not item.text) else None
            yield Item(field, is_glob, text, item)
    elif node.type == "str":
        # A comma inside braces belongs to its glob.
        for part in re.split(r"[,，、](?![^{]*\})", node.text.strip().removesuffix(",")):
            yield Item(field, is_glob, part.strip(), node)
    else:
        yield Item(field, is_glob, None, node)
