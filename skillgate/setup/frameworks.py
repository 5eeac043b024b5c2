"""The configuration of pre-commit and prek: which file is in force, and the hook's entry in it."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, product, takewhile
from typing import Any, NamedTuple

from skillgate.errors import SkillgateError
from skillgate.repo import toml
from skillgate.repo.snapshot import Snapshot
from skillgate.setup.source import Source
from skillgate.setup.texts import scalar, with_lines
from skillgate.skills import nodes
from skillgate.skills.faults import Unreadable, position
from skillgate.skills.nested import as_list, as_map, value_at


class Config(NamedTuple):
    path: str
    # In a manifest: the table that holds `repos`.
    table: tuple[str, ...] = ()

    @property
    def is_toml(self) -> bool:
        return self.path.endswith(".toml")


# The only one that pre-commit reads unasked.
USUAL = Config(".pre-commit-config.yaml")
# prek reads the first of these, and passes over the rest.
_CONFIGS = (
    Config("prek.toml"),
    USUAL,
    Config(".pre-commit-config.yml"),
    Config("pyproject.toml", ("tool", "prek")),
    Config("Cargo.toml", ("package", "metadata", "prek")),
    Config("Cargo.toml", ("workspace", "metadata", "prek")),
)
# Of YAML: not a blank line, a comment, or one of the marks around a document.
_LINE_OF_DATA = r"^(?!---\s|\.\.\.(?:\s|$)|%)(?P<indent> *)[^\s#].*\n?"
_LINE_OF_THE_ID = r"""^[^#\n]*\bid["']? *[:=]\s*["']?skillgate["']?\s*([,}#]|$)"""
_HOOK = {"id": "skillgate"}
# In either format.
_LINES_OF_AN_ENTRY = 4
# TOML's is a ValueError.
_PARSE_ERRORS = (Unreadable, ValueError)


def found_in(snapshot: Snapshot) -> Config:
    """The usual one, if there is none yet."""
    for config in _CONFIGS:
        if _is_there(config, snapshot):
            return config
    return USUAL


def at(path: str, snapshot: Snapshot) -> Config:
    """A file that the user chose."""
    for config in _CONFIGS:
        if config.path == path and _is_there(config, snapshot):
            return config
    return Config(path)


def _is_there(config: Config, snapshot: Snapshot) -> bool:
    if not config.table:
        return snapshot.read(config.path) is not None
    text = snapshot.text(config.path)
    try:
        return value_at(toml.loads(text), *config.table) is not None
    except ValueError:
        # prek reads a newer TOML than Python does.
        return f"[{'.'.join(config.table)}" in text


def has_hook(config: Config, snapshot: Snapshot) -> bool:
    return bool(re.search(_LINE_OF_THE_ID, snapshot.text(config.path), re.MULTILINE))


def with_hook(config: Config, text: str, source: Source) -> str:
    """The entry is spliced into the text, as a library that wrote the file anew would lose its comments and layout."""
    try:
        before = _parse(config, text)
    except _PARSE_ERRORS as error:
        raise _by_hand(_why_unreadable(config, text, error), config, source) from error
    edited = _toml_with_hook(config, text, source) if config.is_toml else _yaml_with_hook(text, source)
    if not _gains_only_the_entry(config, before, edited, source):
        raise _by_hand(f"{config.path} has a layout that cannot be added to safely", config, source)
    return edited


def without_hook(config: Config, text: str) -> str:
    """The entry's lines go, or the hook's one if the user has added others to it. Comments among them stay."""
    with contextlib.suppress(*_PARSE_ERRORS):
        wanted = _less_the_hook(config, _parse(config, text))
        for edited in _without_lines(config, text):
            if not config.is_toml and value_at(wanted, "repos") == []:
                edited = re.sub(r"""(?m)^( *["']?repos["']? *:)""", r"\1 []", edited, count=1)
            with contextlib.suppress(*_PARSE_ERRORS):
                if _less_the_hook(config, _parse(config, edited)) == wanted:
                    return edited
    raise SkillgateError(f"{config.path} was left as it is, as you have changed the hook there. Take it out by hand.")


def _without_lines(config: Config, text: str) -> Iterator[str]:
    """Less those that end with the hook's: an entry's, and then that one alone."""
    lines = list(re.finditer(_LINE_OF_DATA, text, re.MULTILINE))
    ends = [number + 1 for number, line in enumerate(lines) if re.search(_LINE_OF_THE_ID, line[0])]
    for end, length in product(ends, (_LINES_OF_AN_ENTRY, 1)):
        gone = lines[max(end - length, 0) : end]
        head = text[: gone[0].start()]
        if config.is_toml:
            # The blank line that set the entry apart.
            head = re.sub(r"(?m)^\r?\n\Z", "", head)
        between = (text[one.end() : other.start()] for one, other in pairwise(gone))
        yield head + "".join(between) + text[gone[-1].end() :]


def _less_the_hook(config: Config, data: Any) -> Any:
    """A parsed file. An entry that had no other hook goes too."""
    table = as_map(value_at(data, *config.table))
    repos = []
    for entry in as_list(table.get("repos")):
        hooks = as_list(value_at(entry, "hooks"))
        if hooks != [_HOOK]:
            repos.append({**as_map(entry), "hooks": [hook for hook in hooks if hook != _HOOK]})
    table["repos"] = repos
    return data


def holds_nothing(text: str) -> bool:
    """As a file that `init` made does, once its hook is out."""
    return text.strip() in ("", "repos: []")


def _why_unreadable(config: Config, text: str, error: Exception) -> str:
    if not isinstance(error, Unreadable) or isinstance(error, nodes.TooComplex):
        return f"{config.path} cannot be read here: {error}"
    line, _ = position(text, error.offset)
    return f"{config.path}:{line} is not valid YAML: {error}"


def _gains_only_the_entry(config: Config, data: Any, edited: str, source: Source) -> bool:
    """`data` is the text before the edit, parsed. The entry is added to it."""
    table = value_at(data, *config.table)
    if not isinstance(table, dict):
        return False
    entry = {"repo": source.address, "rev": source.revision, "hooks": [_HOOK]}
    table["repos"] = [*as_list(table.get("repos")), entry]
    try:
        return bool(_parse(config, edited) == data)
    except _PARSE_ERRORS:
        return False


def _parse(config: Config, text: str) -> Any:
    if config.is_toml:
        return toml.loads(text)
    root = nodes.parse(text)
    return (root and root.data()) or {}


def _by_hand(problem: str, config: Config, source: Source) -> SkillgateError:
    if config.is_toml:
        entry = f"{{ {', '.join(_toml_fields(source))} }}"
    else:
        entry = f"{{repo: {json.dumps(source.address)}, rev: {scalar(source.revision)}, hooks: [{{id: skillgate}}]}}"
    return SkillgateError(f"{problem}. Add this to its repos by hand, and run init again: {entry}")


def _toml_fields(source: Source) -> list[str]:
    address = json.dumps(source.address, ensure_ascii=False)
    revision = json.dumps(source.revision, ensure_ascii=False)
    return [f"repo = {address}", f"rev = {revision}", 'hooks = [{ id = "skillgate" }]']


def _toml_with_hook(config: Config, text: str, source: Source) -> str:
    header = f"[[{'.'.join((*config.table, 'repos'))}]]"
    return with_lines(text, len(text), ["", header, *_toml_fields(source)])


def _yaml_with_hook(text: str, source: Source) -> str:
    """By lines: a parser's positions do not tell where an alias stands."""
    entry = [
        f"- repo: {scalar(source.address)}",
        f"  rev: {scalar(source.revision)}",
        "  hooks:",
        "    - id: skillgate",
    ]
    key_and_entry = ["repos:", *_indented(entry, "  ")]
    lines = list(re.finditer(_LINE_OF_DATA, text, re.MULTILINE))
    if not lines:
        return with_lines(text, len(text), key_and_entry)
    margin = lines[0]["indent"]
    for number, line in enumerate(lines):
        if re.match(rf"""{margin}["']?repos["']? *:""", line[0]):
            return _with_last_item(text, line, lines[number + 1 :], entry)
    return with_lines(text, lines[-1].end(), _indented(key_and_entry, margin))


def _with_last_item(text: str, key: re.Match[str], later_lines: list[re.Match[str]], item: list[str]) -> str:
    """`key` is the line that starts the list."""
    margin = key["indent"]
    of_the_list = list(takewhile(lambda line: line[0].startswith((f"{margin} ", f"{margin}-")), later_lines))
    if of_the_list:
        return with_lines(text, of_the_list[-1].end(), _indented(item, of_the_list[0]["indent"]))
    key_with_no_value = re.sub(r": *(\[ *\]|null|~)", ":", key[0], count=1)
    head = text[: key.start()] + key_with_no_value
    return with_lines(head + text[key.end() :], len(head), _indented(item, f"{margin}  "))


def _indented(lines: Sequence[str], indent: str) -> list[str]:
    return [indent + line for line in lines]
