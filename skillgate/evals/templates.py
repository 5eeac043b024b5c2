"""promptfoo's templates, as far as they only put variables in. Anything more is code, which is never run."""

import re
from collections.abc import Mapping
from typing import Any

from skillgate.evals.scenarios import Unusable
from skillgate.skills.faults import quoted

_MOST_CHARACTERS = 100_000
_MOST_DEPTH = 5
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_VARIABLE = re.compile(r"\{\{\s*([A-Za-z_]\w*(?:\.\w+)*)((?:\s*\|\s*(?:trim|safe))*)\s*\}\}")


def render(template: str, variables: Mapping[str, Any], depth: int = 0) -> str:
    """A variable's value is a template too."""
    if depth > _MOST_DEPTH:
        raise Unusable("its variables refer to each other without end")
    size = 0

    def fill_in(tag: re.Match[str]) -> str:
        nonlocal size
        text = _text_of_tag(tag[0], variables, depth)
        # An empty tag counts too, or millions of them could be filled in.
        size += len(text) + 1
        if size > _MOST_CHARACTERS:
            raise Unusable(f"its prompt grows beyond {_MOST_CHARACTERS:,} characters")
        return text

    return _TAG.sub(fill_in, template)


def _text_of_tag(tag: str, variables: Mapping[str, Any], depth: int) -> str:
    is_comment = tag.startswith("{#")
    if is_comment:
        return ""
    found = _VARIABLE.fullmatch(tag)
    if not found:
        raise Unusable(f"{quoted(tag, 40)} is template code, which is never run")
    name, filters = found.groups()
    text = render(_as_text(_value(name, variables)), variables, depth + 1)
    if "trim" in filters:
        return text.strip()
    return text


def _value(name: str, variables: Mapping[str, Any]) -> Any:
    value: Any = variables
    for key in name.split("."):
        if not isinstance(value, Mapping) or key not in value:
            raise Unusable(f"its template needs the variable {name}, which the test does not set")
        value = value[key]
    if isinstance(value, list | dict):
        raise Unusable(f"the variable {name} is not text")
    return value


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if value is None:
        return ""
    return str(value)
