"""A result in words, ready for any format. Every check loads this module, so it stays light."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from skillgate.judge.result import CaseResult, Figures, Verdict

if TYPE_CHECKING:
    from skillgate.lint.findings import Finding
    from skillgate.measure.cost import Amount, Estimate


class Note(NamedTuple):
    text: str
    command: str = ""


class Part(NamedTuple):
    """The model's judgement of a skill, or the matcher's."""

    verdict: Verdict
    reason: str
    cases: Sequence[CaseResult]
    baseline: Figures | None
    candidate: Figures | None


class SkillResult(NamedTuple):
    name: str
    path: str
    file: str
    line: int
    column: int
    verdict: Verdict
    reason: str
    runner: str
    # Whether the reports have to name the runner.
    is_one_of_several: bool = False
    # The exit code that this skill alone would give.
    exit_code: int = 0
    source: str | None = None
    model: str | None = None
    runs: int = 0
    # The entry's text on each side, where it differs.
    wording: tuple[str, str] | None = None
    # The configured runner's part, and the matcher's.
    measured: Part | None = None
    triggers: Part | None = None
    notes: Sequence[Note] = ()
    # From a refusal.
    ways_out: Sequence[Note] = ()
    coverage_drop: float | None = None
    # Whether its cases were drafted for this check.
    is_drafted: bool = False
    # Whether another line says the same already: of a limit that it waits for, or of its lint error.
    is_repeat: bool = False

    @property
    def every_note(self) -> list[Note]:
        return [*self.notes, *self.ways_out]


class Result(NamedTuple):
    exit_code: int
    findings: Sequence[Finding] = ()
    # None in the result of `lint`.
    skills: Sequence[SkillResult] | None = None
    # None where no skill was looked at.
    spent: Amount | None = None
    notes: Sequence[Note] = ()
    # For `lint`: how many skills were read, and whether warnings fail.
    linted: int = 0
    strict: bool = False
    # Only for a dry run.
    estimate: Estimate | None = None
    # Where there are several refusals: commands that cover them all.
    ways_out: Sequence[Note] = ()

    @property
    def every_note(self) -> list[Note]:
        return [*self.notes, *self.ways_out]
