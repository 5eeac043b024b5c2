"""Findings, and how a lint rule is declared: in the decorator of the function that checks it.

    @FRONTMATTER.check(warning("description-short", "The description has under five words"))
    def _short(skill: Skill) -> Iterator[Fault]:
        if len(skill.block.string("description").split()) < 5:
            yield skill.fault_at_description("description-short", "it says too little. Say what it does and when.")

`fields.py` has the checks of a frontmatter, and `places.py` those of where files lie. `rules.py` has the rest.
"""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, ParamSpec, TypeVar

ERROR = "error"
WARNING = "warning"

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Finding(NamedTuple):
    path: str
    line: int
    column: int
    rule: str
    severity: str
    message: str
    subject: str = ""


class LintRule(NamedTuple):
    name: str
    severity: str
    # What it finds.
    summary: str


def error(name: str, summary: str) -> LintRule:
    return LintRule(name, ERROR, summary)


def warning(name: str, summary: str) -> LintRule:
    return LintRule(name, WARNING, summary)


class Checks(Generic[_P, _T]):
    """The checks of one kind of thing, and their rules. They all take the same arguments, and yield what they find."""

    def __init__(self) -> None:
        self.rules: list[LintRule] = []
        self._checks: list[Callable[_P, Iterator[_T]]] = []

    def check(self, *rules: LintRule) -> Callable[[Callable[_P, Iterator[_T]]], Callable[_P, Iterator[_T]]]:
        """Adds the decorated function, and declares its rules. A rule that two checks report is declared once."""
        self.rules += rules

        def add(check: Callable[_P, Iterator[_T]]) -> Callable[_P, Iterator[_T]]:
            self._checks.append(check)
            return check

        return add

    def run(self, *args: _P.args, **kwargs: _P.kwargs) -> list[_T]:
        return [found for check in self._checks for found in check(*args, **kwargs)]
