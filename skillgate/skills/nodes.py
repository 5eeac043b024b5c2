"""YAML as a tree that remembers where and how each value was written.

It is built from the parser's events, not by `yaml.load`, so that depth and aliases are bounded before they
cost anything, repeated keys stay visible, and no tag is ever acted on.
"""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml

from skillgate.skills.faults import Unreadable

MOST_DEPTH = 40
MOST_ALIASED = 100_000

_TOO_DEEP = f"it is nested more than {MOST_DEPTH} levels deep"
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_IMPLICIT: dict[str, list[tuple[str, re.Pattern[str]]]] = yaml.resolver.Resolver.yaml_implicit_resolvers
_OPENS: dict[type, Literal["map", "list"]] = {yaml.MappingStartEvent: "map", yaml.SequenceStartEvent: "list"}
_CLOSES = (yaml.MappingEndEvent, yaml.SequenceEndEvent)


class TooComplex(Unreadable):
    pass


@dataclass(slots=True)
class Node:
    kind: Literal["scalar", "list", "map"]
    start: int
    end: int
    text: str = ""
    # "" for a plain scalar, else its opening mark: a quote, `|` or `>`. "[" for a collection in brackets.
    style: str = ""
    # A map's keys and values alternate.
    items: list["Node"] = field(default_factory=list)
    # The anchor or tag written before the value.
    prefix: str = ""

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        return list(zip(self.items[::2], self.items[1::2], strict=True)) if self.kind == "map" else []

    @property
    def type(self) -> str:
        """What a YAML loader makes of it: str, null, bool, int, float, timestamp, list or map."""
        if self.kind != "scalar":
            return self.kind
        for tag, pattern in () if self.style else _IMPLICIT.get(self.text[:1], ()):
            if pattern.match(self.text):
                return tag.rpartition(":")[2]
        return "str"

    def get(self, key: str) -> "Node | None":
        return next((value for name, value in reversed(self.pairs) if name.text == key), None)

    def data(self) -> Any:
        """Plain lists, dicts, None and text. `No` and `0` stay text, for the reader to interpret."""
        if self.kind == "list":
            return [item.data() for item in self.items]
        if self.kind == "map":
            own = {key.text: value.data() for key, value in self.pairs}
            merged = own.pop("<<") if isinstance(own.get("<<"), dict) else {}
            return merged | own
        return None if self.type == "null" else self.text

    def repeated_keys(self) -> list["Node"]:
        repeated = []
        if self.kind == "map":
            seen: set[str] = set()
            for key in self.items[::2]:
                if key.text in seen and key.text != "<<":
                    repeated.append(key)
                seen.add(key.text)
        for item in self.items:
            if item.items:
                repeated += item.repeated_keys()
        return repeated


def parse(text: str) -> Node | None:
    """The one document in `text`, or None if it is empty."""
    try:
        return _compose(_Parser(text))
    except yaml.MarkedYAMLError as error:
        offset = error.problem_mark.index if error.problem_mark else 0
        # libyaml reads ahead, and may meet its own limit before ours.
        if "nesting" in str(error.problem):
            raise TooComplex(_TOO_DEEP, offset) from error
        raise Unreadable(str(error.problem), offset) from error
    except yaml.reader.ReaderError as error:
        found = chr(error.character) if isinstance(error.character, int) and error.character >= 0 else "\0"
        raise Unreadable(f"it holds the control character {found!r}", max(text.find(found), 0)) from error


def _compose(parser: Any) -> Node | None:
    top = Node("list", 0, 0)
    stack = [top]
    anchors: dict[str, Node] = {}
    aliased = 0
    while event := parser.get_event():
        sort = type(event)
        if sort is yaml.ScalarEvent:
            node = Node("scalar", event.start_mark.index, event.end_mark.index, event.value, event.style or "")
            if event.anchor or event.tag:
                node.prefix = _prefix(event)
        elif sort in _OPENS:
            if len(stack) > MOST_DEPTH:
                raise TooComplex(_TOO_DEEP, event.start_mark.index)
            style = "[" if event.flow_style else ""
            stack.append(Node(_OPENS[sort], event.start_mark.index, 0, "", style, [], _prefix(event)))
            continue
        elif sort in _CLOSES:
            node = stack.pop()
            node.end = event.end_mark.index
        elif sort is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise Unreadable(f"*{event.anchor} is read as an alias, and has no anchor", event.start_mark.index)
            node = anchors[event.anchor]
            size, depth = _extent(node)
            aliased += size
            if aliased > MOST_ALIASED or len(stack) + depth > MOST_DEPTH:
                raise TooComplex("its aliases expand too far", event.start_mark.index)
        else:
            continue
        if node.prefix and node.prefix[0] == "&":
            anchors[node.prefix[1:]] = node
        stack[-1].items.append(node)
    if len(top.items) > 1:
        raise Unreadable("it holds more than one YAML document", top.items[1].start)
    return top.items[0] if top.items else None


def _prefix(event: Any) -> str:
    return f"&{event.anchor}" if event.anchor else event.tag or ""


def _extent(node: Node) -> tuple[int, int]:
    """Its size and depth once its aliases are written out."""
    inner = list(map(_extent, node.items))
    return 1 + len(node.text) // 100 + sum(size for size, _ in inner), 1 + max((depth for _, depth in inner), default=0)
