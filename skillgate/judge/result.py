"""Verdicts and figures, as data."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol, TypeVar

from skillgate.evals.prompts import query_of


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

PASSING = (Verdict.PASS, Verdict.ACCEPTED, Verdict.NO_EVALS)
FAILING = (Verdict.INVALID, Verdict.REGRESSION, Verdict.ZERO_BASELINE, Verdict.DRIFT)


class Status(StrEnum):
    NONE = ""
    LOST = "lost"
    # Still open when the refusal became certain.
    MISSED = "missed"
    ACCEPTED = "accepted"
    # A drop that proves nothing.
    NOISE = "noise"
    # Lost to another changed skill, which answers for it.
    TAKEN = "taken"
    # It went to a sibling that has it as a positive case.
    HANDED_OVER = "handed-over"
    # It is required, and is not good.
    REQUIRED = "required"


class CaseEdit(StrEnum):
    """What a change does to a case."""

    NONE = ""
    ADDED = "added"
    REMOVED = "removed"
    RELABELLED = "relabelled"


class Key(NamedTuple):
    prompt: str
    # For a probe, the sibling whose case it is.
    owner: str = ""


class Tally(NamedTuple):
    hits: int
    runs: int

    @property
    def rate(self) -> float:
        return self.hits / self.runs

    def good(self, should_trigger: bool) -> "Tally":
        """The runs that agree with the label."""
        if should_trigger:
            return self
        return Tally(self.runs - self.hits, self.runs)

    def __str__(self) -> str:
        return f"{self.hits}/{self.runs}"


class CaseResult(NamedTuple):
    prompt: str
    should_trigger: bool
    baseline: Tally | None
    candidate: Tally | None
    taken_by: tuple[str, ...] = ()
    # Of the runs that did not choose the skill, how many chose each other one first. Not every recording says.
    went_to: Mapping[str, int] = {}
    # For a probe: the sibling whose hits the tallies count, and how many of its bad runs are the judged skill's doing.
    owner: str = ""
    stolen: int = 0
    files: tuple[str, ...] = ()
    edit: CaseEdit = CaseEdit.NONE
    status: Status = Status.NONE
    # Why its loss was accepted.
    accepted: str = ""
    # The other skills whose runs count as its hits.
    alternatives: tuple[str, ...] = ()
    # It was good on every run, so the old side was not run.
    is_baseline_skipped: bool = False

    @property
    def query(self) -> str:
        return query_of(self.prompt)

    @property
    def key(self) -> Key:
        """Files are part of a case for the matcher, and so of what an acceptance covers."""
        return Key("\n".join((self.prompt, *self.files)), self.owner)

    @property
    def drop(self) -> float:
        """How much worse it got, from -1 to 1."""
        if not self.baseline or not self.candidate:
            return 0.0
        if self.should_trigger:
            return self.baseline.rate - self.candidate.rate
        return self.candidate.rate - self.baseline.rate

    @property
    def is_own(self) -> bool:
        """Whether it counts in the skill's figures. One that the skill gave away does not."""
        given_away = self.status is Status.HANDED_OVER and self.edit in (CaseEdit.REMOVED, CaseEdit.RELABELLED)
        return not self.owner and not given_away

    @property
    def is_answered_for(self) -> bool:
        """Whether it counts in the skill's verdict. One that a changed sibling took counts in that sibling's."""
        return self.is_own and self.status is not Status.TAKEN

    @property
    def is_untaken_probe(self) -> bool:
        return bool(self.owner) and not self.stolen


def first_choices(runs: Iterable[Sequence[str]], *, missing: str, preferred: Collection[str] = ()) -> dict[str, int]:
    """How often each skill was chosen first, or else one of `preferred`, in the runs that did not choose `missing`."""
    others = (chosen for chosen in runs if chosen and missing not in chosen)
    return dict(Counter(min(chosen, key=lambda name: name not in preferred) for chosen in others))


class Figures(NamedTuple):
    recall: float | None
    false_trigger_rate: float | None
    precision: float | None


def figures(rates: Sequence[tuple[bool, float]]) -> Figures | None:
    """From each case's label and hit rate. Rates, not runs, are averaged: a shaky case is run more often."""
    if not rates:
        return None
    positives = [rate for label, rate in rates if label]
    negatives = [rate for label, rate in rates if not label]
    return Figures(
        recall=_ratio(sum(positives), len(positives)),
        false_trigger_rate=_ratio(sum(negatives), len(negatives)),
        precision=_ratio(sum(positives), sum(positives) + sum(negatives)),
    )


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def baseline_figures(cases: Sequence[CaseResult]) -> Figures | None:
    """A label with skipped cases has no figure, as those that slipped are no fair sample of it."""
    own = [case for case in cases if case.is_own]
    skipped = {case.should_trigger for case in own if case.is_baseline_skipped and not case.baseline}
    whole = [case for case in own if case.should_trigger not in skipped]
    found = figures([(case.should_trigger, case.baseline.rate) for case in whole if case.baseline])
    return found._replace(precision=None) if found and skipped else found


def candidate_figures(cases: Sequence[CaseResult]) -> Figures | None:
    return figures([(case.should_trigger, case.candidate.rate) for case in cases if case.candidate and case.is_own])


class _Positive(Protocol):
    @property
    def alternatives(self) -> tuple[str, ...]: ...


_P = TypeVar("_P", bound=_Positive)


def telling(positives: Iterable[_P]) -> list[_P]:
    """Those that a zero is judged on. Another skill's hit does not show that this one ever fires."""
    every = list(positives)
    return [case for case in every if not case.alternatives] or every


def is_zero(positives: Sequence[Tally]) -> bool:
    """No positive hits in most of its runs, so a stray hit does not lift it."""
    return bool(positives) and all(tally.hits * 2 <= tally.runs for tally in positives)
