"""promptfoo's templates, as far as they only put variables in. Anything more is code, which is never run."""

import re
from collections.abc import Callable
from typing import Any

from skillgate.evals.tools import NoCase, SuiteReading
from skillgate.skills.faults import quoted

_MOST_CHARACTERS = 100_000
_MOST_DEPTH = 10
_ENDS = {"{{": "}}", "{%": "%}", "{#": "#}"}
# A tag that is never closed takes the rest, which stays text. So no later one is searched for its end again.
_TAG = re.compile("|".join(rf"{re.escape(start)}.*?(?:{end}|\Z)" for start, end in _ENDS.items()), re.DOTALL)
_VARIABLE = re.compile(r"\{\{\s*([A-Za-z_]\w*(?:\.\w+)*)((?:\s*\|\s*(?:trim|safe))*)\s*\}\}")


class Renderer:
    """For one test's variables. A variable's value is a template too, and is filled in once."""

    def __init__(self, variables: dict[str, Any], load: Callable[[str, Any], Any], reading: SuiteReading) -> None:
        """`load` takes a variable's name and value. So a variable's file is read only if a template uses it."""
        self._variables = variables
        self._load = load
        self._reading = reading
        self._texts: dict[str, str] = {}

    def render(self, template: str, depth: int = 0) -> str:
        if depth > _MOST_DEPTH:
            raise NoCase("its variables refer to each other without end")
        self._reading.spend(0, characters=len(template))
        size = len(template)

        def fill_in(tag: re.Match[str]) -> str:
            nonlocal size
            text = self._text_of_tag(tag[0], depth)
            self._reading.spend(characters=len(text))
            size += len(text) - len(tag[0])
            if size > _MOST_CHARACTERS:
                raise NoCase(f"its prompt grows beyond {_MOST_CHARACTERS:,} characters")
            return text

        return _TAG.sub(fill_in, template)

    def _text_of_tag(self, tag: str, depth: int) -> str:
        if not tag.endswith(_ENDS[tag[:2]], 2):
            return tag
        if tag.startswith("{#"):
            return ""
        found = _VARIABLE.fullmatch(tag)
        if not found:
            raise NoCase(f"{quoted(tag, 40)} is template code, which is never run")
        name, filters = found.groups()
        if name not in self._texts:
            self._texts[name] = self.render(self._value(name), depth + 1)
        if "trim" in filters:
            return self._texts[name].strip()
        return self._texts[name]

    def _value(self, name: str) -> str:
        """The text that a name such as `user.city` stands for."""
        value: Any = self._variables
        for key in name.split("."):
            if not isinstance(value, dict) or key not in value:
                raise NoCase(f"its template needs the variable {name}, which the test does not set")
            value = self._load(key, value[key]) if value is self._variables else value[key]
        if isinstance(value, list | dict):
            raise NoCase(f"the variable {name} is not text")
        if isinstance(value, bool):
            return str(value).lower()
        return "" if value is None else str(value)
