"""What is wrong with a file in the eyes of some agents. Each agent's row in runners.py names those that it minds."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from skillgate.runners import Loader
from skillgate.skills import frontmatter, nodes
from skillgate.skills.faults import Unreadable
from skillgate.skills.frontmatter import FENCE
from skillgate.skills.nodes import Node
from skillgate.skills.skill import FILE_NAME, Skill, js_length

# A key at the margin, with every line up to the next.
_FIELD = re.compile(r"^([\w-]+):(?=\s)(.*?)(?=^[\w-]+:\s|\Z)", re.MULTILINE | re.DOTALL)
# What no plain text of YAML starts with.
_MARKS = ("[", "{", "@", "`")


class Drop(NamedTuple):
    flaw: str
    key: str

    @property
    def why(self) -> str:
        return FLAWS[self.flaw].why.format(key=self.key)


def drop(skill: Skill, loader: Loader, *, forgiven: Collection[str] = ()) -> Drop | None:
    """Why that agent leaves the skill out, if it does."""
    minded = set(loader.drops.split()).difference(forgiven)
    parsed = _parse(skill)
    for name, flaw in FLAWS.items():
        if name in minded and (key := flaw.find(parsed)) is not None:
            return Drop(name, key)
    return None


class Parsed(NamedTuple):
    """The frontmatter, field by field. Where it is no valid YAML, some agents still read most of it."""

    skill: Skill
    # The rules of the faults that its parser found.
    faults: Collection[str]
    # Empty where there is no block to read.
    text: str = ""
    fields: Mapping[str, Node] = {}
    # For each field that is no valid YAML, the name of its flaw.
    broken: Mapping[str, str] = {}
    repeated: tuple[str, ...] = ()

    def type(self, key: str) -> str:
        """As in YAML 1.2, which these agents read: there `yes` and `1:30` are text."""
        node = self.fields.get(key)
        if node is None:
            is_unreadable = key in self.broken or not self.text
            # What cannot be read has a flaw of its own, and is not missing as well.
            return "str" if is_unreadable else "missing"
        if node.type == "bool" and node.text.lower() not in ("true", "false"):
            return "str"
        if node.type in ("int", "float") and ":" in node.text:
            return "str"
        return node.type


def _parse(skill: Skill) -> Parsed:
    block = skill.block
    faults = {fault.rule for fault in block.faults}
    if "not-utf8" in faults:
        if "\0" in block.text:
            return Parsed(skill, faults | {"utf-16"})
        # Some agents replace the bad bytes, as this text does, and read on.
        block = frontmatter.parse(f"{block.text}{FENCE}".encode())
        faults |= {fault.rule for fault in block.faults}
    if block.root:
        repeated = tuple(key.text for key in block.root.repeated_keys())
        return Parsed(skill=skill, faults=faults, text=block.text, fields=block.fields, repeated=repeated)
    if "frontmatter-invalid" in faults:
        return Parsed(skill, faults, block.text, *_line_by_line(block.text))
    return Parsed(skill, faults)


@lru_cache(maxsize=8)
def _line_by_line(text: str) -> tuple[Mapping[str, Node], Mapping[str, str], tuple[str, ...]]:
    """The fields, the broken ones and the repeated ones. Each agent asks for the same."""
    fields = {}
    broken = {}
    keys: Counter[str] = Counter()
    for field in _FIELD.finditer(text):
        key = field[1]
        keys[key] += 1
        if node := _value(field[0], key):
            fields[key] = node
        else:
            without_comments = re.sub(r"(?m)^#.*", "", field[0])
            broken[key] = _flaw_of(key, without_comments.rstrip())
    if not broken:
        broken["the frontmatter"] = "bad-yaml"
    repeated = tuple(key for key, count in keys.items() if count > 1)
    return fields, broken, repeated


def _value(field: str, key: str) -> Node | None:
    try:
        root = nodes.parse(field)
    except Unreadable:
        return None
    return root.get(key) if root else None


def _flaw_of(key: str, field: str) -> str:
    """Of a field that is no valid YAML. Codex and OpenCode try again with quotes around some values."""
    value = field.partition(":")[2]
    first_line = value.partition("\n")[0].strip()
    is_wrapped = "\n" in value
    if not first_line:
        if re.fullmatch(r"[^\n]*(\n\t[\w-]+: [^\n:]*)+", field):
            return "tabs"
        as_if_quoted = re.sub(r"(?m)^( +[\w-]+: )([^\"'\n].*: |[\[{@`]).*", r"\1text", field)
        return "inner-value" if _value(as_if_quoted, key) else "bad-yaml"
    if first_line.startswith(('"', "'")):
        return "bad-yaml"
    if ":" not in first_line:
        return "leading-mark" if first_line.startswith(_MARKS) and not is_wrapped else "bad-yaml"
    codex_mends = (": " in first_line or first_line.startswith(_MARKS)) and not is_wrapped
    opencode_mends = "-" not in key
    if codex_mends:
        return "colon" if opencode_mends else "inner-value"
    return "wrapped-colon" if opencode_mends else "bad-yaml"


# Each gives the key at fault, or None. The empty key stands for the file as a whole.
_Find = Callable[[Parsed], str | None]


def _misspelt(parsed: Parsed) -> str | None:
    return "" if parsed.skill.is_misspelt else None


def _fault(rule: str) -> _Find:
    return lambda parsed: "" if rule in parsed.faults else None


def _broken(flaw: str) -> _Find:
    return lambda parsed: next((key for key, found in parsed.broken.items() if found == flaw), None)


def _twice(*keys: str) -> _Find:
    """One of these, or without them any."""
    return lambda parsed: next((key for key in parsed.repeated if not keys or key in keys), None)


def _is(key: str, *types: str) -> _Find:
    return lambda parsed: key if parsed.type(key) in types else None


def _field(key: str, is_flawed: Callable[[Node], bool]) -> _Find:
    return lambda parsed: key if key in parsed.fields and is_flawed(parsed.fields[key]) else None


def _no_line(key: str) -> _Find:
    """Where YAML gives it nothing, Gemini CLI looks for the line, in any case."""
    line = rf"(?im)^[^\S\n]*{key}:"
    return lambda parsed: key if parsed.text and key not in parsed.fields and not re.search(line, parsed.text) else None


def _no_boolean(parsed: Parsed) -> str | None:
    flags = ("disable-model-invocation", "user-invocable")
    return next((key for key in flags if key in parsed.fields and parsed.type(key) != "bool"), None)


def _is_odd_metadata(node: Node) -> bool:
    if node.type not in ("map", "null"):
        return True
    short = node.get("short-description")
    return short is not None and short.kind != "scalar"


class Flaw(NamedTuple):
    find: _Find
    why: str
    mend: str


_TYPED = ("bool", "int", "float")
QUOTE = "Put the value in quotes"
_DESCRIBE = "Say what it does and when"
_NAME = "Add one"
_NOT_TEXT = "YAML does not read {key} as text"

# An agent is told of the first that it minds.
FLAWS = {
    "file-name": Flaw(_misspelt, f"it is not spelt {FILE_NAME}", "Rename it with git mv"),
    "utf-16": Flaw(_fault("utf-16"), "it is UTF-16", "Save it as UTF-8"),
    "not-utf8": Flaw(_fault("not-utf8"), "it is not UTF-8", "Save it as UTF-8"),
    "byte-order-mark": Flaw(_fault("byte-order-mark"), "it starts with a byte-order mark", "Remove that"),
    "no-frontmatter": Flaw(
        _fault("frontmatter-missing"), "it has no frontmatter", "Make --- its first line, and close the block with ---"
    ),
    "bad-yaml": Flaw(_broken("bad-yaml"), "{key} is not valid YAML", "Mend its quotes or its indentation"),
    "colon": Flaw(_broken("colon"), "{key} holds a colon, and has no quotes", QUOTE),
    "wrapped-colon": Flaw(_broken("wrapped-colon"), "{key} holds a colon, and has no quotes", QUOTE),
    "inner-value": Flaw(_broken("inner-value"), "{key} holds a value that is no valid YAML without quotes", QUOTE),
    "tabs": Flaw(_broken("tabs"), "{key} is indented with tabs", "Use spaces"),
    "leading-mark": Flaw(_broken("leading-mark"), "{key} starts with a mark of YAML, and has no quotes", QUOTE),
    "duplicate-key": Flaw(_twice(), "{key} stands twice", "Remove one"),
    "duplicate-field": Flaw(_twice("name", "description", "metadata"), "{key} stands twice", "Remove one"),
    "no-description": Flaw(_is("description", "missing"), "it has no description", _DESCRIBE),
    "no-description-line": Flaw(_no_line("description"), "it has no description", _DESCRIBE),
    "null-description": Flaw(_is("description", "null"), "its description is empty", _DESCRIBE),
    "empty-description": Flaw(_field("description", lambda node: node.is_blank), "its description is empty", _DESCRIBE),
    "structured-description": Flaw(_is("description", "list", "map"), _NOT_TEXT, "Write it as text, in quotes"),
    "typed-description": Flaw(_is("description", *_TYPED), _NOT_TEXT, QUOTE),
    "dated-description": Flaw(_is("description", "timestamp"), _NOT_TEXT, QUOTE),
    "tagged-description": Flaw(_field("description", lambda node: node.prefix.startswith("!")), _NOT_TEXT, QUOTE),
    "long-description": Flaw(
        _field("description", lambda node: js_length(node.text.strip()) > 1024),
        "its description is over 1,024 characters, where an emoji counts as two",
        "Shorten it",
    ),
    "no-name": Flaw(_is("name", "missing"), "it has no name", _NAME),
    "no-name-line": Flaw(_no_line("name"), "it has no name", _NAME),
    "null-name": Flaw(_is("name", "null"), "its name is empty", "Write its folder's"),
    "typed-name": Flaw(_is("name", *_TYPED), _NOT_TEXT, QUOTE),
    "structured-name": Flaw(_is("name", "list", "map"), _NOT_TEXT, "Write its folder's"),
    "long-name": Flaw(_field("name", lambda node: len(node.text) > 64), "its name is over 64 characters", "Shorten it"),
    "odd-name": Flaw(
        _field("name", lambda node: not re.fullmatch(r"[A-Za-z0-9][\w .:-]*", node.text.strip(), re.ASCII)),
        "its name is not a letter or digit of ASCII, then only those and . : _ -",
        "Rename it, and its folder",
    ),
    "hint-not-text": Flaw(_is("argument-hint", *_TYPED, "list", "map"), _NOT_TEXT, QUOTE),
    "flag-not-boolean": Flaw(_no_boolean, "{key} is no plain true or false", "Write one of those"),
    "odd-tools": Flaw(_is("allowed-tools", *_TYPED, "map"), _NOT_TEXT, "Write a list of tools"),
    "odd-metadata": Flaw(_field("metadata", _is_odd_metadata), "{key} is no map of texts", "Write key: value lines"),
}
