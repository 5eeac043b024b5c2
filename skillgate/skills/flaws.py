"""What is wrong with a file in the eyes of some agents. Each agent's row in runners.py names those that it minds."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from skillgate.repo.snapshot import basename
from skillgate.runners import Loader
from skillgate.skills import frontmatter, nodes
from skillgate.skills.faults import Unreadable
from skillgate.skills.nodes import Node
from skillgate.skills.skill import FILE_NAME, Skill

# A key at the margin, with every line up to the next.
_FIELD = re.compile(r"^([\w-]+):(?=\s)(.*?)(?=^[\w-]+:\s|\Z)", re.MULTILINE | re.DOTALL)


class Reading(NamedTuple):
    """The frontmatter, field by field. Where it is no valid YAML, some agents still read most of it."""

    skill: Skill
    # The rules of the faults that its parser found.
    faults: frozenset[str] = frozenset()
    # Empty where there is no block to read.
    text: str = ""
    fields: Mapping[str, Node] = {}
    # For each field that is no valid YAML, the name of its flaw.
    broken: Mapping[str, str] = {}
    repeated: tuple[str, ...] = ()

    def type(self, key: str) -> str:
        """As in YAML 1.2, which these agents read: there `yes` and `1:30` are text."""
        node = self.fields.get(key)
        if not node:
            return "str" if key in self.broken or not self.text else "missing"
        is_a_word = node.type == "bool" and node.text.lower() not in ("true", "false")
        is_a_time = node.type in ("int", "float") and ":" in node.text
        return "str" if is_a_word or is_a_time else node.type


def _read(skill: Skill) -> Reading:
    block = skill.block
    faults = frozenset(fault.rule for fault in block.faults)
    if "not-utf8" in faults and "\0" in block.text:
        return Reading(skill, faults | {"utf-16"})
    if "not-utf8" in faults:
        block = frontmatter.parse(block.text.encode() + b"---")
        faults |= {fault.rule for fault in block.faults}
    if block.root:
        return Reading(skill, faults, block.text, block.fields, {}, tuple(k.text for k in block.root.repeated_keys()))
    return _line_by_line(skill, faults, block.text) if "frontmatter-invalid" in faults else Reading(skill, faults)


def _line_by_line(skill: Skill, faults: frozenset[str], text: str) -> Reading:
    fields, broken, keys = {}, {}, []
    for field in _FIELD.finditer(text):
        key = field[1]
        keys.append(key)
        if node := _value(field[0], key):
            fields[key] = node
        else:
            broken[key] = _flaw_of(key, re.sub(r"(?m)^#.*", "", f"{key}:{field[2]}").rstrip())
    repeated = tuple(key for key in keys if keys.count(key) > 1)
    return Reading(skill, faults, text, fields, broken or {"the frontmatter": "bad-yaml"}, repeated)


def _value(field: str, key: str) -> Node | None:
    try:
        root = nodes.parse(field)
    except Unreadable:
        return None
    return root and root.get(key)


def _flaw_of(key: str, field: str) -> str:
    """Codex and OpenCode try again with quotes around some values, each by rules of its own."""
    first, is_wrapped, _ = field.partition(":")[2].partition("\n")
    first = first.strip()
    if not first:
        return _flaw_below(key, field)
    is_marked = first.startswith(("[", "{", "@", "`"))
    if first.startswith(('"', "'")):
        return "bad-yaml"
    if ":" not in first:
        return "leading-mark" if is_marked and not is_wrapped else "bad-yaml"
    if is_wrapped or not (": " in first or is_marked):
        return "bad-yaml" if "-" in key else "wrapped-colon"
    return "inner-value" if "-" in key else "colon"


def _flaw_below(key: str, field: str) -> str:
    """For a field whose value starts on the next line."""
    if re.fullmatch(r"[^\n]*(\n\t[\w-]+: [^\n:]*)+", field):
        return "tabs"
    as_if_quoted = re.sub(r"(?m)^( +[\w-]+: )([^\"'\n].*: |[\[{@`]).*", r"\1text", field)
    return "inner-value" if _value(as_if_quoted, key) else "bad-yaml"


# Each gives the key at fault, "" for the file as a whole, or None.
_Find = Callable[[Reading], str | None]


def _fault(rule: str) -> _Find:
    return lambda reading: "" if rule in reading.faults else None


def _broken(flaw: str) -> _Find:
    return lambda reading: next((key for key, found in reading.broken.items() if found == flaw), None)


def _is(key: str, *types: str) -> _Find:
    return lambda reading: key if reading.type(key) in types else None


def _twice(*keys: str) -> _Find:
    return lambda reading: next((key for key in reading.repeated if key in keys or not keys), None)


def _no_boolean(reading: Reading) -> str | None:
    flags = reading.fields.keys() & {"disable-model-invocation", "user-invocable"}
    return next((key for key in sorted(flags) if reading.type(key) != "bool"), None)


def _is_odd_metadata(node: Node) -> bool:
    short = node.get("short-description")
    return node.type not in ("map", "null") or bool(short and short.kind != "scalar")


def _field(key: str, is_flawed: Callable[[Node], object]) -> _Find:
    return lambda reading: key if key in reading.fields and is_flawed(reading.fields[key]) else None


def _no_line(key: str) -> _Find:
    """Where YAML gives it nothing, Gemini CLI looks for the line, in any case."""

    def find(reading: Reading) -> str | None:
        is_there = key in reading.fields or re.search(rf"^\s*{key}:", reading.text, re.MULTILINE | re.IGNORECASE)
        return key if reading.text and not is_there else None

    return find


class Flaw(NamedTuple):
    find: _Find
    why: str
    mend: str


_TYPED = ("bool", "int", "float")
_QUOTE, _DESCRIBE, _NAME = "Put the value in quotes", "Say what it does and when", "Add one"
_NOT_TEXT = "YAML does not read {key} as text"

# An agent is told of the first that it minds.
FLAWS = {
    "file-name": Flaw(
        lambda reading: "" if basename(reading.skill.file) != FILE_NAME else None,
        f"it is not spelt {FILE_NAME}",
        "Rename it with git mv",
    ),
    "utf-16": Flaw(_fault("utf-16"), "it is UTF-16", "Save it as UTF-8"),
    "not-utf8": Flaw(_fault("not-utf8"), "it is not UTF-8", "Save it as UTF-8"),
    "byte-order-mark": Flaw(_fault("byte-order-mark"), "it starts with a byte-order mark", "Remove that"),
    "no-frontmatter": Flaw(
        _fault("frontmatter-missing"), "it has no frontmatter", "Make --- its first line, and close the block with ---"
    ),
    "bad-yaml": Flaw(_broken("bad-yaml"), "{key} is not valid YAML", "Mend its quotes or its indentation"),
    "colon": Flaw(_broken("colon"), "{key} holds a colon, and has no quotes", _QUOTE),
    "wrapped-colon": Flaw(_broken("wrapped-colon"), "{key} holds a colon, and has no quotes", _QUOTE),
    "inner-value": Flaw(_broken("inner-value"), "{key} holds a value that is no valid YAML without quotes", _QUOTE),
    "tabs": Flaw(_broken("tabs"), "{key} is indented with tabs", "Use spaces"),
    "leading-mark": Flaw(_broken("leading-mark"), "{key} starts with a mark of YAML, and has no quotes", _QUOTE),
    "duplicate-key": Flaw(_twice(), "{key} stands twice", "Remove one"),
    "duplicate-field": Flaw(_twice("name", "description", "metadata"), "{key} stands twice", "Remove one"),
    "no-description": Flaw(_is("description", "missing"), "it has no description", _DESCRIBE),
    "no-description-line": Flaw(_no_line("description"), "it has no description", _DESCRIBE),
    "null-description": Flaw(_is("description", "null"), "its description is empty", _DESCRIBE),
    "empty-description": Flaw(
        _field("description", lambda node: node.type == "null" or (node.kind == "scalar" and not node.text.strip())),
        "its description is empty",
        _DESCRIBE,
    ),
    "structured-description": Flaw(_is("description", "list", "map"), _NOT_TEXT, "Write it as text, in quotes"),
    "typed-description": Flaw(_is("description", *_TYPED), _NOT_TEXT, _QUOTE),
    "dated-description": Flaw(_is("description", "timestamp"), _NOT_TEXT, _QUOTE),
    "tagged-description": Flaw(_field("description", lambda node: node.prefix.startswith("!")), _NOT_TEXT, _QUOTE),
    "long-description": Flaw(
        _field("description", lambda node: len(node.text.strip().encode("utf-16-le", "replace")) > 2 * 1024),
        "its description is over 1,024 characters, where an emoji counts as two",
        "Shorten it",
    ),
    "no-name": Flaw(_is("name", "missing"), "it has no name", _NAME),
    "no-name-line": Flaw(_no_line("name"), "it has no name", _NAME),
    "null-name": Flaw(_is("name", "null"), "its name is empty", "Write its folder's"),
    "typed-name": Flaw(_is("name", *_TYPED), _NOT_TEXT, _QUOTE),
    "structured-name": Flaw(_is("name", "list", "map"), _NOT_TEXT, "Write its folder's"),
    "long-name": Flaw(_field("name", lambda node: len(node.text) > 64), "its name is over 64 characters", "Shorten it"),
    "odd-name": Flaw(
        _field("name", lambda node: not re.fullmatch(r"[A-Za-z0-9][\w .:-]*", node.text.strip(), re.ASCII)),
        "its name is not a letter or digit of ASCII, then only those and . : _ -",
        "Rename it, and its folder",
    ),
    "hint-not-text": Flaw(_is("argument-hint", *_TYPED, "list", "map"), _NOT_TEXT, _QUOTE),
    "flag-not-boolean": Flaw(_no_boolean, "{key} is no plain true or false", "Write one of those"),
    "odd-tools": Flaw(_is("allowed-tools", *_TYPED, "map"), _NOT_TEXT, "Write a list of tools"),
    "odd-metadata": Flaw(_field("metadata", _is_odd_metadata), "{key} is no map of texts", "Write key: value lines"),
}


class Drop(NamedTuple):
    flaw: str
    key: str

    @property
    def why(self) -> str:
        return FLAWS[self.flaw].why.format(key=self.key)


def drop(skill: Skill, loader: Loader) -> Drop | None:
    """Why that agent leaves the skill out, if it does."""
    reading, minded = _read(skill), loader.drops.split()
    for name, flaw in FLAWS.items():
        if name in minded and (key := flaw.find(reading)) is not None:
            return Drop(name, key)
    return None
