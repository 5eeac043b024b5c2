"""Cases, and a file of them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.skills.faults import Fault, first_few, position, quoted

MOST_CASES = 2000
# How often a file's cases may name a skill or a file.
MOST_LABELS = 50_000
# In place of a row's skill: a negative that names no skill is one for all.
EVERY_SKILL = "*"
# Before a row's skill: the row stood under this key, which may be a skill's name or only a heading.
UNKNOWN_KEY = "?"
_MOST_NAMED = 5


class Case(NamedTuple):
    query: str
    should_trigger: bool
    files: tuple[str, ...] = ()
    context: Context = NO_CONTEXT
    # It must be good, whatever the baseline did.
    required: bool = False
    # For a positive that allows any of several skills: their names. A run that chooses one of them is a hit.
    alternatives: tuple[str, ...] = ()

    @property
    def prompt(self) -> str:
        return self.context.prompt(self.query)

    @property
    def needs_its_skill(self) -> bool:
        """Whether it is a positive that no other skill can meet."""
        return self.should_trigger and not self.alternatives

    def in_context(self, context: Context) -> "Case":
        """Gives it a context. For trigger fields and `paths`, the workspace's files stand in if it names none."""
        at_hand = tuple(path for path, _ in context.workspace.files)
        return self._replace(context=context, files=self.files or at_hand)


class Row(NamedTuple):
    """A case as a file holds it."""

    case: Case
    # The skill that the file says it is for.
    skill: str | None = None
    # The case names the skill that should be chosen. In any other skill's own file, that makes it a negative.
    is_routed: bool = False
    # Which of the file's items it comes from. One that names several skills gives a row for each.
    number: int = 0


@dataclass
class EvalFile:
    """What was read from one file."""

    path: str
    text: str = ""
    rows: list[Row] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    # The skill named at the top of the file.
    skill: str | None = None
    # Its cases are unknown, or only some are known.
    unreadable: bool = False
    # Its prompts that have no label.
    unlabelled: list[str] = field(default_factory=list)
    # For each of its tests that gives no case, why.
    skipped: list[str] = field(default_factory=list)
    # Set where it was taken for something else than an eval set.
    why_no_set: str = ""
    # Where it gives no case, and would with more spellings for its keys: a sentence with the setting for those.
    hint: str = ""
    # Then it is read as a suite.
    is_promptfoo: bool = False

    @cached_property
    def by_name(self) -> dict[str, list[Row]]:
        """Its finished rows, by their skill without a plugin's prefix. A thousand skills may read one file."""
        by_name: dict[str, list[Row]] = {}
        for row in self.rows:
            written = row.skill or ""
            mark = UNKNOWN_KEY if written.startswith(UNKNOWN_KEY) else ""
            by_name.setdefault(mark + without_plugin(written.removeprefix(mark)), []).append(row)
        return by_name

    @cached_property
    def unknown_keys(self) -> list[str]:
        return [name for name in self.by_name if name.startswith(UNKNOWN_KEY)]

    @property
    def named_skills(self) -> set[str]:
        """Each name that may be a skill's, without a plugin's prefix."""
        written = {self.skill, *(row.skill for row in self.rows)}
        return {without_plugin(name.lstrip(UNKNOWN_KEY)) for name in written if name}

    def fault(self, rule: str, message: str, near: str = "", *, last: bool = False) -> Fault:
        """Makes a fault at the first, or the last, place where the text `near` stands."""
        offset = 0
        if words := near[:40]:
            spellings = {words, json.dumps(words, ensure_ascii=False)[1:-1], json.dumps(words)[1:-1]}
            offset = max(0, *map(self.text.rfind if last else self.text.find, spellings))
        return Fault(rule, message, *position(self.text, offset), subject=near)

    def refuse(self, fault: Fault) -> None:
        self.rows = []
        self.faults = [fault]
        self.unreadable = True


def named_rows(what: str, queries: Sequence[str]) -> str:
    """Says why some of a file's rows are no cases, with enough to find them."""
    return f"{what}: {first_few([quoted(query, 50) for query in queries], _MOST_NAMED)}"


def without_plugin(name: str) -> str:
    """`pdf`, for `office:pdf`."""
    return name.rpartition(":")[2]


def as_query(written: object) -> str:
    """Trims a query. It is empty if it is blank, or is not text."""
    # JSON can spell half of a surrogate pair, which no API accepts.
    if not isinstance(written, str) or (not written.isascii() and re.search("[\ud800-\udfff]", written)):
        return ""
    return written.replace("\r\n", "\n").strip()
