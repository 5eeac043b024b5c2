"""A result in words, ready for any format.

A commit that touches no skill loads this module, so it imports nothing of skillgate.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from skillgate.judge.result import CaseResult, Figures, Verdict
    from skillgate.lint.checks import Finding
    from skillgate.measure.cost import Amount, Estimate


NO_CHANGE = "no skill changed"


class Note(NamedTuple):
    text: str
    command: str = ""
    # Whether the command is `mend`, whose own report leaves such a note out.
    suggests_mend: bool = False
    # Where it stands for others like it: what tells each of them apart.
    others: Sequence[str] = ()


class Part(NamedTuple):
    """The model's answer for a skill, or the matcher's."""

    verdict: "Verdict"
    reason: str
    cases: "Sequence[CaseResult]"
    baseline: "Figures | None"
    candidate: "Figures | None"


class SkillResult(NamedTuple):
    name: str
    path: str
    file: str
    line: int
    column: int
    verdict: "Verdict"
    reason: str
    runner: str
    # Whether the check had several runners, so that the reports have to name this one.
    is_one_of_several: bool = False
    # The exit code that this skill alone would give.
    exit_code: int = 0
    # "live" or "replay". None if it has no runs.
    source: str | None = None
    model: str | None = None
    runs: int = 0
    # The entry's old text and its new one, where they differ.
    wording: tuple[str, str] | None = None
    # The configured runner's part, and the matcher's.
    measured: Part | None = None
    triggers: Part | None = None
    notes: Sequence[Note] = ()
    # After a refusal: the commands that mend it or accept it.
    ways_out: Sequence[Note] = ()
    coverage_drop: float | None = None
    # Whether its cases were drafted for this check.
    is_drafted: bool = False
    # Whether another skill's line, or another runner's, already reports the same limit or lint error.
    is_repeat: bool = False
    # Where it stands for other skills with the same result: their paths.
    others: Sequence[str] = ()
    # Whether the change concerns it. With `--all`, the others are checked too.
    is_touched: bool = True
    # Where it passes by an acceptance that the change itself brings: the command that takes that back.
    ways_back: Sequence[Note] = ()

    @property
    def every_note(self) -> list[Note]:
        return [*self.notes, *self.ways_out]


class Result(NamedTuple):
    exit_code: int
    findings: "Sequence[Finding]" = ()
    # None in the result of `lint`.
    skills: Sequence[SkillResult] | None = None
    # None where no skill was looked at.
    spent: "Amount | None" = None
    notes: Sequence[Note] = ()
    # For each skill that the change deletes, how many cases it had.
    removed: Sequence[int] = ()
    # For `lint`: how many skills were read, and whether warnings fail.
    linted: int = 0
    strict: bool = False
    # Only for a dry run.
    estimate: "Estimate | None" = None
    # Where there are several refusals: commands that cover them all.
    ways_out: Sequence[Note] = ()
    # What a reader of a job's log or summary has to know before all else.
    preface: Sequence[Note] = ()

    @property
    def every_note(self) -> list[Note]:
        return [*self.notes, *self.ways_out]
