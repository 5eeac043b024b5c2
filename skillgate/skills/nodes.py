"""YAML as a tree that remembers where and how each value was written.

It is built from the parser's events, not by `yaml.load`, so that depth and aliases are bounded before they
cost anything, repeated keys stay visible, and no tag is ever acted on.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import yaml

from skillgate.skills.faults import TooComplex, Unreadable
from skillgate.skills.nested import one_or_many

MOST_DEPTH = 40
MOST_ALIASED = 100_000

_TOO_DEEP = f"it is nested more than {MOST_DEPTH} levels deep"
_MERGE_KEY = "<<"
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# By a plain scalar's first character: the types other than text that it may have, each with its pattern.
_IMPLICIT = yaml.resolver.Resolver.yaml_implicit_resolvers


class Node(NamedTuple):
    kind: Literal["scalar", "list", "map"]
    start: int
    end: int
    text: str = ""
    # "" for a plain scalar, else its opening mark: a quote, `|` or `>`. "[" for a collection in brackets.
    style: str = ""
    # A map's keys and values alternate.
    items: Sequence["Node"] = ()
    # The anchor or tag written before the value.
    prefix: str = ""

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        if self.kind != "map":
            return []
        return list(zip(self.items[::2], self.items[1::2], strict=True))

    @property
    def type(self) -> str:
        """What a YAML loader makes of it: str, null, bool, int, float, timestamp, list or map."""
        if self.kind != "scalar":
            return self.kind
        if self.style:
            return "str"
        for tag, pattern in _IMPLICIT.get(self.text[:1], ()):
            if pattern.match(self.text):
                return tag.rpartition(":")[2]
        return "str"

    @property
    def is_plain(self) -> bool:
        """Whether it is a scalar with no quotes, `|` or `>`."""
        return self.kind == "scalar" and not self.style

    @property
    def is_blank(self) -> bool:
        if self.kind != "scalar":
            return False
        return not self.text.strip() or self.type == "null"

    def get(self, key: str) -> "Node | None":
        """Of a key that stands twice, the last value."""
        for name, value in reversed(self.pairs):
            if name.text == key:
                return value
        return None

    def data(self) -> Any:
        """Plain lists, dicts, None and text. `No` and `0` stay text, for the reader to interpret."""
        if self.kind == "scalar":
            return None if self.type == "null" else self.text
        if self.kind == "list":
            return [item.data() for item in self.items]
        own = {key.text: value.data() for key, value in self.pairs}
        inherited = one_or_many(own.get(_MERGE_KEY))
        if not all(isinstance(item, dict) for item in inherited):
            return own
        del own[_MERGE_KEY]
        # Of several, the first wins.
        return {key: value for item in (*reversed(inherited), own) for key, value in item.items()}

    def repeated_keys(self) -> list["Node"]:
        """At any depth."""
        repeated = []
        seen = set()
        for key, _ in self.pairs:
            if key.text in seen and key.text != _MERGE_KEY:
                repeated.append(key)
            seen.add(key.text)
        for item in self.items:
            repeated += item.repeated_keys()
        return repeated


def parse(text: str) -> Node | None:
    """The one document in `text`, or None if it is empty."""
    try:
        documents = _Composer(text).documents()
    except yaml.MarkedYAMLError as error:
        offset = error.problem_mark.index if error.problem_mark else 0
        # libyaml reads ahead, and may meet its own limit before ours. Only its message tells that from other errors.
        if "nesting" in str(error.problem):
            raise TooComplex(_TOO_DEEP, offset) from error
        raise Unreadable(str(error.problem), offset) from error
    except yaml.reader.ReaderError as error:
        character = chr(error.character) if isinstance(error.character, int) and error.character >= 0 else "\0"
        raise Unreadable(f"it holds the control character {character!r}", max(text.find(character), 0)) from error
    if not documents:
        return None
    if len(documents) > 1:
        raise Unreadable("it holds more than one YAML document", documents[1].start)
    return documents[0]


class _Composer:
    """Makes nodes of the parser's events. A document's root is at depth 1."""

    def __init__(self, text: str) -> None:
        self._next_event = _Parser(text).get_event
        self._anchors: dict[str, Node] = {}
        self._aliased_size = 0

    def documents(self) -> list[Node]:
        roots = []
        while event := self._next_event():
            if isinstance(event, yaml.NodeEvent):
                roots.append(self._node(event, depth=1))
        return roots

    def _node(self, event: Any, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        start, end = event.start_mark.index, event.end_mark.index
        prefix = f"&{event.anchor}" if event.anchor else event.tag or ""
        if isinstance(event, yaml.ScalarEvent):
            node = Node("scalar", start, end, text=event.value, style=event.style or "", prefix=prefix)
        else:
            if depth > MOST_DEPTH:
                raise TooComplex(_TOO_DEEP, start)
            items = []
            while isinstance(inner := self._next_event(), yaml.NodeEvent):
                items.append(self._node(inner, depth + 1))
            style = "[" if event.flow_style else ""
            kind: Literal["map", "list"] = "map" if isinstance(event, yaml.MappingStartEvent) else "list"
            node = Node(kind, start, inner.end_mark.index, style=style, items=items, prefix=prefix)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any, depth: int) -> Node:
        offset = event.start_mark.index
        if event.anchor not in self._anchors:
            raise Unreadable(f"*{event.anchor} is read as an alias, and has no anchor", offset)
        node = self._anchors[event.anchor]
        self._aliased_size += _size(node)
        if self._aliased_size > MOST_ALIASED or depth + _height(node) > MOST_DEPTH:
            raise TooComplex("its aliases expand too far", offset)
        return node


def _size(node: Node) -> int:
    """In nodes, once its aliases are written out. A hundred characters count as one more."""
    return 1 + len(node.text) // 100 + sum(map(_size, node.items))


def _height(node: Node) -> int:
    return 1 + max(map(_height, node.items), default=0)
