"""The configuration of pre-commit and prek: which file is in force, and the hook's entry in it."""

import contextlib
import json
import re
from collections.abc import Iterator
from itertools import pairwise, product, takewhile
from typing import Any, NamedTuple

from skillgate.errors import SkillgateError
from skillgate.repo import programs, toml
from skillgate.repo.snapshot import Snapshot
from skillgate.setup.configs import scalar, with_lines
from skillgate.setup.pin import Pin
from skillgate.skills import nodes
from skillgate.skills.faults import TooComplex, Unreadable, position
from skillgate.skills.nested import as_list, as_map, value_at


class FrameworkFile(NamedTuple):
    path: str
    # In a manifest: the table that holds `repos`.
    table: tuple[str, ...] = ()

    @property
    def is_toml(self) -> bool:
        return self.path.endswith(".toml")


# The only one that pre-commit reads unasked.
_USUAL = FrameworkFile(".pre-commit-config.yaml")
# prek reads the first of these, and passes over the rest.
_CONFIGS = (
    FrameworkFile("prek.toml"),
    _USUAL,
    FrameworkFile(".pre-commit-config.yml"),
    FrameworkFile("pyproject.toml", ("tool", "prek")),
    FrameworkFile("Cargo.toml", ("package", "metadata", "prek")),
    FrameworkFile("Cargo.toml", ("workspace", "metadata", "prek")),
)
# Of YAML: not a blank line, a comment, or one of the marks around a document.
_LINE_OF_DATA = r"^(?!---\s|\.\.\.(?:\s|$)|%)(?P<indent> *)[^\s#].*\n?"
_LINE_OF_THE_ID = r"""^[^#\n]*\bid["']? *[:=]\s*["']?skillgate["']?\s*([,}#]|$)"""
_HOOK = {"id": "skillgate"}
# In either format.
_LINES_OF_AN_ENTRY = 4
# TOML's is a ValueError.
_PARSE_ERRORS = (Unreadable, ValueError)


def found_in(snapshot: Snapshot) -> FrameworkFile:
    """The file that is read when none is named. The usual one, if there is none yet."""
    return next((config for config in _CONFIGS if _is_there(config, snapshot)), _USUAL)


def at(path: str, snapshot: Snapshot) -> FrameworkFile:
    """A file that the user chose."""
    known = (config for config in _CONFIGS if config.path == path and _is_there(config, snapshot))
    return next(known, FrameworkFile(path))


def _is_there(config: FrameworkFile, snapshot: Snapshot) -> bool:
    if not config.table:
        return snapshot.read(config.path) is not None
    text = snapshot.text(config.path)
    try:
        return value_at(toml.loads(text), *config.table) is not None
    except ValueError:
        # prek reads a newer TOML than Python does.
        return f"[{'.'.join(config.table)}" in text


def program_for(config: FrameworkFile) -> str:
    """The framework that is to read it, whether or not that is installed."""
    has_prek_alone = programs.find("prek") and not programs.find("pre-commit")
    return "prek" if has_prek_alone or config != _USUAL else "pre-commit"


def has_hook(config: FrameworkFile, snapshot: Snapshot) -> bool:
    return bool(re.search(_LINE_OF_THE_ID, snapshot.text(config.path), re.MULTILINE))


def with_hook(config: FrameworkFile, text: str, pin: Pin) -> str:
    """Splices the hook's entry into the text, and reads the result back to see that nothing else has changed.

    A library that wrote the file anew would lose its comments and layout.
    """
    if config.is_toml:
        address, revision = (json.dumps(value, ensure_ascii=False) for value in (pin.address, pin.revision))
        fields = [f"repo = {address}", f"rev = {revision}", 'hooks = [{ id = "skillgate" }]']
        edited = with_lines(text, len(text), ["", f"[[{'.'.join((*config.table, 'repos'))}]]", *fields])
        entry = f"{{ {', '.join(fields)} }}"
    else:
        edited = _yaml_with_hook(text, pin)
        entry = f"{{repo: {json.dumps(pin.address)}, rev: {scalar(pin.revision)}, hooks: [{{id: skillgate}}]}}"
    by_hand = f"Add this to its repos by hand, and run init again: {entry}"

    try:
        wanted = _parse(config, text)
    except (TooComplex, ValueError) as error:
        raise SkillgateError(f"{config.path} cannot be read here: {error}. {by_hand}") from error
    except Unreadable as error:
        line, _ = position(text, error.offset)
        raise SkillgateError(f"{config.path}:{line} is not valid YAML: {error}. {by_hand}") from error
    table = value_at(wanted, *config.table)
    if isinstance(table, dict):
        table["repos"] = [*as_list(table.get("repos")), {"repo": pin.address, "rev": pin.revision, "hooks": [_HOOK]}]
        with contextlib.suppress(*_PARSE_ERRORS):
            if _parse(config, edited) == wanted:
                return edited
    raise SkillgateError(f"{config.path} has a layout that cannot be added to safely. {by_hand}")


def _yaml_with_hook(text: str, pin: Pin) -> str:
    """Makes the entry the last of `repos`. It goes by lines, as a parser does not tell where an alias stands."""

    def entry(indent: str) -> list[str]:
        fields = [f"- repo: {scalar(pin.address)}", f"  rev: {scalar(pin.revision)}", "  hooks:", "    - id: skillgate"]
        return [indent + line for line in fields]

    lines = list(re.finditer(_LINE_OF_DATA, text, re.MULTILINE))
    if not lines:
        return with_lines(text, len(text), ["repos:", *entry("  ")])
    margin = lines[0]["indent"]
    key = next((line for line in lines if re.match(rf"""{margin}["']?repos["']? *:""", line[0])), None)
    if not key:
        return with_lines(text, lines[-1].end(), [f"{margin}repos:", *entry(f"{margin}  ")])
    later_lines = lines[lines.index(key) + 1 :]
    if of_the_list := list(takewhile(lambda line: line[0].startswith((f"{margin} ", f"{margin}-")), later_lines)):
        return with_lines(text, of_the_list[-1].end(), entry(of_the_list[0]["indent"]))
    # The key may have an empty value, which has to go.
    head = text[: key.start()] + re.sub(r": *(\[ *\]|null|~)", ":", key[0], count=1)
    return with_lines(head + text[key.end() :], len(head), entry(f"{margin}  "))


def without_hook(config: FrameworkFile, text: str) -> str:
    """Takes out the entry's lines, or the hook's one if the user has added others to it. Comments among them stay."""
    with contextlib.suppress(*_PARSE_ERRORS):
        wanted = _data_without_hook(config, text)
        for edited in _cuts(config, text):
            if not config.is_toml and value_at(wanted, "repos") == []:
                edited = re.sub(r"""(?m)^( *["']?repos["']? *:)""", r"\1 []", edited, count=1)
            with contextlib.suppress(*_PARSE_ERRORS):
                if _data_without_hook(config, edited) == wanted:
                    return edited
    raise SkillgateError(f"{config.path} was left as it is, as you have changed the hook there. Take it out by hand.")


def _cuts(config: FrameworkFile, text: str) -> Iterator[str]:
    """The text without the lines that end with the hook's: first a whole entry's, and then that one alone."""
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


def _data_without_hook(config: FrameworkFile, text: str) -> Any:
    """Parses the text, and drops the hook. An entry that had no other hook goes too."""
    data = _parse(config, text)
    table = as_map(value_at(data, *config.table))
    repos = []
    for entry in as_list(table.get("repos")):
        hooks = as_list(value_at(entry, "hooks"))
        if hooks != [_HOOK]:
            repos.append({**as_map(entry), "hooks": [hook for hook in hooks if hook != _HOOK]})
    table["repos"] = repos
    return data


def _parse(config: FrameworkFile, text: str) -> Any:
    if config.is_toml:
        return toml.loads(text)
    root = nodes.parse(text)
    return (root and root.data()) or {}
