"""What a check found, as data. Reports only print it."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from skillgate.lint.findings import Finding
    from skillgate.measure.measurement import Tally


class Verdict(StrEnum):
    """In order of weight: a skill gets the first that any of its parts has."""

    INVALID = "invalid"
    REGRESSION = "regression"
    ZERO_BASELINE = "zero-baseline"
    DRIFT = "drift"
    UNMEASURED = "unmeasured"
    ACCEPTED = "accepted"
    PASS = "pass"
    NO_EVALS = "no-evals"
    UNCHANGED = "unchanged"

    @property
    def weight(self) -> int:
        return -_ORDER.index(self)


_ORDER = list(Verdict)


class Figures(NamedTuple):
    recall: float | None
    false_trigger_rate: float | None
    precision: float | None


class CaseResult(NamedTuple):
    query: str
    should_trigger: bool
    baseline: Tally | None
    candidate: Tally | None
    taken_by: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    # "added", "removed" or "relabelled" in this change.
    edit: str = ""
    # For a probe: the sibling whose case it is, whose hits the tallies count, and the runs taken from it.
    owner: str = ""
    stolen: int = 0
    # "lost", "accepted", or "noise" for a drop that proves nothing.
    status: str = ""

    @property
    def drop(self) -> float:
        """How much worse it got, from -1 to 1."""
        if not self.baseline or not self.candidate:
            return 0.0
        return (self.baseline.rate - self.candidate.rate) * (1 if self.should_trigger else -1)


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    cases: Sequence[CaseResult] = ()
    # Whether `record --accept` may let it through.
    acceptable: bool = False

    @property
    def baseline(self) -> Figures | None:
        return figures([(c.should_trigger, c.baseline.rate) for c in self.cases if c.baseline and not c.owner])

    @property
    def candidate(self) -> Figures | None:
        return figures([(c.should_trigger, c.candidate.rate) for c in self.cases if c.candidate and not c.owner])


def figures(rates: Sequence[tuple[bool, float]]) -> Figures | None:
    """From each case's label and hit rate. Rates, not runs, are averaged: a shaky case is run more often."""
    if not rates:
        return None
    positives = [rate for label, rate in rates if label]
    negatives = [rate for label, rate in rates if not label]
    fired = sum(positives) + sum(negatives)
    return Figures(
        sum(positives) / len(positives) if positives else None,
        sum(negatives) / len(negatives) if negatives else None,
        sum(positives) / fired if fired else None,
    )


class Note(NamedTuple):
    text: str
    command: str = ""


class SkillResult(NamedTuple):
    name: str
    path: str
    file: str
    line: int
    column: int
    verdict: Verdict
    reason: str
    # The exit code that this skill alone would give.
    exit_code: int = 0
    source: str | None = None
    model: str | None = None
    runs: int = 0
    # The entry's text on each side, where it differs.
    wording: tuple[str, str] | None = None
    # The configured runner's part, and the matcher's.
    measured: Judgement | None = None
    triggers: Judgement | None = None
    notes: Sequence[Note] = ()
    coverage_drop: float | None = None


class Result(NamedTuple):
    exit_code: int
    findings: Sequence[Finding] = ()
    # None in the result of `lint`.
    skills: Sequence[SkillResult] | None = None
    agent_runs: int = 0
    notes: Sequence[Note] = ()
    # For `lint`: how many skills were read, and whether warnings fail.
    linted: int = 0
    strict: bool = False
