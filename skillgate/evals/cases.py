"""Cases, and a file of them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import NamedTuple

from skillgate.evals.prompts import NO_WORKSPACE, Workspace, prompt_of
from skillgate.skills.faults import Fault, position

# In place of a row's skill. A key that is not in the table is a skill's name or a group's; whoever knows the
# skills can tell.
UNKNOWN_KEY, EVERY_SKILL = "?", "*"


class Case(NamedTuple):
    query: str
    should_trigger: bool
    files: tuple[str, ...] = ()
    workspace: Workspace = NO_WORKSPACE
    # It must be good, whatever the baseline did.
    required: bool = False

    @property
    def prompt(self) -> str:
        return prompt_of(self.query, self.workspace.name)

    def in_workspace(self, workspace: Workspace) -> "Case":
        """For trigger fields and `paths`, its files are the ones at hand, unless the case names others."""
        return self._replace(workspace=workspace, files=self.files or tuple(path for path, _ in workspace.files))


class Row(NamedTuple):
    case: Case
    # The skill that the file says it is for.
    skill: str | None = None
    # Set where the case names the skill that should win: to any other skill's own set it is a negative.
    routed: bool = False


def plain_rows(queries: Iterable[str], labels: Iterable[bool]) -> list[Row]:
    """Made without the classes' own constructors, which are slow enough to show in the time of `lint`."""
    cases = map(tuple.__new__, repeat(Case), zip(queries, labels, repeat(()), repeat(NO_WORKSPACE), repeat(False)))
    return list(map(tuple.__new__, repeat(Row), zip(cases, repeat(None), repeat(False))))


@dataclass(slots=True)
class EvalFile:
    path: str
    text: str = ""
    rows: list[Row] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    # The skill named at the top of the file.
    skill: str | None = None
    unreadable: bool = False
    # How many of its prompts have no label, and for each of a suite's tests that gives no case, why.
    unlabelled: int = 0
    skipped: list[str] = field(default_factory=list)
    # Why it was taken for something else than an eval set.
    doubt: str = ""
    # Then it is read as a suite.
    is_promptfoo: bool = False

    def without_rows(self) -> "EvalFile":
        return replace(self, rows=[], skipped=list(self.skipped))

    def fault(self, rule: str, message: str, near: str = "", *, last: bool = False) -> Fault:
        """A fault at the place where the text `near` stands."""
        spellings = (near[:40], json.dumps(near[:40], ensure_ascii=False)[1:-1], json.dumps(near[:40])[1:-1])
        offset = max((self.text.rfind if last else self.text.find)(spelling) for spelling in spellings)
        return Fault(rule, message, *position(self.text, max(offset, 0) if near else 0), near)

    def refuse(self, fault: Fault) -> None:
        self.rows, self.faults, self.unreadable = [], [fault], True


def as_query(written: object) -> str:
    """Empty if it is blank, or is not text."""
    if not isinstance(written, str) or not _is_text(written):
        return ""
    return written.replace("\r\n", "\n").strip()


def _is_text(query: str) -> bool:
    """JSON can spell half of a surrogate pair, which no API accepts."""
    return query.isascii() or not any("\ud800" <= character <= "\udfff" for character in query)
