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
    parts, end, size = [], 0, 0
    for tag in _TAG.finditer(template):
        parts += [template[end : tag.start()], _value(tag[0], variables, depth)]
        end = tag.end()
        size += len(parts[-1]) + 1
        if size > _MOST_CHARACTERS:
            raise Unusable(f"its prompt grows beyond {_MOST_CHARACTERS:,} characters")
    return "".join(parts) + template[end:]


def _value(tag: str, variables: Mapping[str, Any], depth: int) -> str:
    if tag.startswith("{#"):
        return ""
    found = _VARIABLE.fullmatch(tag)
    if not found:
        raise Unusable(f"{quoted(tag, 40)} is template code, which is never run")
    value: Any = variables
    for key in found[1].split("."):
        if not isinstance(value, Mapping) or key not in value:
            raise Unusable(f"its template needs the variable {found[1]}, which the test does not set")
        value = value[key]
    if isinstance(value, list | dict):
        raise Unusable(f"the variable {found[1]} is not text")
    text = render(_as_text(value), variables, depth + 1)
    return text.strip() if "trim" in found[2] else text


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
