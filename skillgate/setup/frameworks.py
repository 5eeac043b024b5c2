"""The configuration of pre-commit and prek: which file is in force, and the hook's entry in it."""

import json
import re
import tomllib
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import yaml

from skillgate.errors import SkillgateError
from skillgate.repo.snapshot import Snapshot
from skillgate.setup.source import Source
from skillgate.setup.texts import scalar, with_lines
from skillgate.skills.nested import value_at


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


def found_in(snapshot: Snapshot) -> Config:
    """The usual one, if there is none yet."""
    return next((config for config in _CONFIGS if _is_there(config, snapshot)), USUAL)


def at(path: str, snapshot: Snapshot) -> Config:
    """A file that the user chose."""
    known = (config for config in _CONFIGS if config.path == path and _is_there(config, snapshot))
    return next(known, Config(path))


def _is_there(config: Config, snapshot: Snapshot) -> bool:
    if not config.table:
        return snapshot.read(config.path) is not None
    text = snapshot.text(config.path)
    try:
        return value_at(tomllib.loads(text), *config.table) is not None
    except tomllib.TOMLDecodeError:
        # prek reads a newer TOML than Python does.
        return f"[{'.'.join(config.table)}" in text


def has_hook(config: Config, snapshot: Snapshot) -> bool:
    entry = r"""^[^#\n]*\bid["']? *[:=]\s*["']?skillgate["']?\s*([,}#]|$)"""
    return bool(re.search(entry, snapshot.text(config.path), re.MULTILINE))


def with_hook(config: Config, text: str, source: Source) -> str:
    """The entry is spliced in, so that comments and layout stay. It must read as the old text plus that entry."""
    try:
        wanted = _parse(config, text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise _by_hand(f"{config.path}:{line} is not valid YAML: {error.problem}", config, source) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise _by_hand(f"{config.path} cannot be read here: {error}", config, source) from error
    edited = _toml_with_hook(config, text, source) if config.is_toml else _yaml_with_hook(text, source)
    try:
        table = value_at(wanted, *config.table)
        entry = {"repo": source.address, "rev": source.revision, "hooks": [{"id": "skillgate"}]}
        table["repos"] = [*(table.get("repos") or ()), entry]
        is_right = _parse(config, edited) == wanted
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, RecursionError):
        is_right = False
    if not is_right:
        raise _by_hand(f"{config.path} has a layout that cannot be added to safely", config, source)
    return edited


def _parse(config: Config, text: str) -> Any:
    return tomllib.loads(text) if config.is_toml else yaml.safe_load(text) or {}


def _by_hand(problem: str, config: Config, source: Source) -> SkillgateError:
    if config.is_toml:
        entry = f"{{ {', '.join(_toml_fields(source))} }}"
    else:
        entry = f"{{repo: {json.dumps(source.address)}, rev: {scalar(source.revision)}, hooks: [{{id: skillgate}}]}}"
    return SkillgateError(f"{problem}. Add this to its repos by hand, and run init again: {entry}")


def _toml_fields(source: Source) -> list[str]:
    address, revision = (json.dumps(text, ensure_ascii=False) for text in (source.address, source.revision))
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
    # Not blank lines, comments, or the marks around a document.
    lines = list(re.finditer(r"^(?!---\s|\.\.\.(?:\s|$)|%)(?P<indent> *)[^\s#].*\n?", text, re.MULTILINE))
    margin = lines[0]["indent"] if lines else ""
    key = next((line for line in lines if re.match(rf"""{margin}["']?repos["']? *:""", line[0])), None)
    if not key:
        end = lines[-1].end() if lines else len(text)
        return with_lines(text, end, _indented(["repos:", *_indented(entry, "  ")], margin))
    items = list(
        takewhile(lambda line: line[0].startswith((f"{margin} ", f"{margin}-")), lines[lines.index(key) + 1 :])
    )
    if items:
        return with_lines(text, items[-1].end(), _indented(entry, items[0]["indent"]))
    head = text[: key.start()] + re.sub(r": *(\[ *\]|null|~)", ":", key[0], count=1)
    return with_lines(head + text[key.end() :], len(head), _indented(entry, f"{margin}  "))


def _indented(lines: Sequence[str], indent: str) -> list[str]:
    return [indent + line for line in lines]
