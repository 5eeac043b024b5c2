"""From marked cases to a verdict."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from skillgate.judge.question import Gap, Origin, Question, Reading
from skillgate.judge.result import (
    CaseResult,
    Figures,
    Status,
    Verdict,
    baseline_figures,
    candidate_figures,
    is_zero,
    telling,
)
from skillgate.judge.standard import MIN_RECALL, Acceptance, Standard
from skillgate.measure.evidence import Obstacle


class Ground(Enum):
    """What a verdict rests on."""

    FIGURES = auto()
    # No positive fires: with nothing to compare with, on both sides, or on the new side only.
    ZERO = auto()
    ZERO_ON_BOTH_SIDES = auto()
    FELL_TO_ZERO = auto()
    DISABLED = auto()
    OUT_OF_PATHS = auto()
    UNLOADED = auto()
    OBSTACLE = auto()
    NO_CASES = auto()
    TAKES_NOTHING = auto()
    UNREADABLE_CASES = auto()
    UNREADABLE_PROBES = auto()
    MISSING_SIBLINGS = auto()
    # A draft is owed, and the model wrote none that is of use.
    UNDRAFTED = auto()
    NO_FILES = auto()
    NO_HISTORY = auto()
    TORN_CASES = auto()
    DELETED_CASES = auto()
    NO_DESCRIPTION = auto()
    DROPPED = auto()
    NOT_RECORDED = auto()
    LINT_ERROR = auto()
    NOT_INVOCABLE = auto()
    NOTHING_CHANGED = auto()
    # The agent sees a change, and no question was raised for it.
    UNASKED = auto()


class Answer(NamedTuple):
    verdict: Verdict
    ground: Ground
    cases: Sequence[CaseResult] = ()
    # The floor, if recall is under it.
    under: float | None = None
    # The required cases that are not good.
    unmet: tuple[CaseResult, ...] = ()
    # The acceptances that let it through.
    accepted: tuple[Acceptance, ...] = ()
    obstacle: Obstacle | None = None
    origin: Origin = Origin.FILES
    # For a model's verdict: what was asked, the runs that it rests on, and why no recording had those.
    question: Question | None = None
    reading: Reading | None = None
    gap: Gap | None = None
    # The eval files or the submodules that cannot be read.
    unreadable: Sequence[str] = ()

    @property
    def baseline(self) -> Figures | None:
        return baseline_figures(self.cases)

    @property
    def candidate(self) -> Figures | None:
        return candidate_figures(self.cases)

    @property
    def is_zero(self) -> bool:
        return self.ground in (Ground.ZERO, Ground.ZERO_ON_BOTH_SIDES, Ground.FELL_TO_ZERO)

    @property
    def is_acceptable(self) -> bool:
        return self.verdict in (Verdict.REGRESSION, Verdict.DRIFT) and not self.is_zero and not self.unmet

    @property
    def is_new(self) -> bool:
        """Whether it rests on runs that the recording does not hold as they stand."""
        return self.origin is Origin.MEASURED and self.reading is not None

    @property
    def has_loss(self) -> bool:
        """A recall under the floor is no loss, nor is a required case: every check finds those anew."""
        return self.ground is Ground.FELL_TO_ZERO or any(case.status is Status.LOST for case in self.cases)


NO_EVALS = Answer(Verdict.NO_EVALS, Ground.NO_CASES)


def _answered_for(cases: Sequence[CaseResult]) -> list[CaseResult]:
    return [case for case in cases if case.is_answered_for]


def decide(cases: Sequence[CaseResult], standard: Standard, *, baseline_is_zero: bool = False) -> Answer:
    """Cases without a baseline make the candidate a new skill."""
    own = _answered_for(cases)
    if not _never_fires(own):
        return by_losses(cases, standard)
    if baseline_is_zero:
        return Answer(Verdict.ZERO_BASELINE, Ground.ZERO_ON_BOTH_SIDES, cases)
    if not any(case.baseline for case in own):
        return Answer(Verdict.ZERO_BASELINE, Ground.ZERO, cases)
    return Answer(Verdict.REGRESSION, Ground.FELL_TO_ZERO, [_lost_if_it_dropped(case) for case in cases])


def _never_fires(cases: Sequence[CaseResult]) -> bool:
    positives = telling(case for case in cases if case.should_trigger)
    return is_zero([case.candidate for case in positives if case.candidate])


def _lost_if_it_dropped(case: CaseResult) -> CaseResult:
    if case.is_answered_for and case.drop > 0:
        return case._replace(status=Status.LOST)
    return case


def by_losses(cases: Sequence[CaseResult], standard: Standard) -> Answer:
    """The verdict on drops, min-recall and required cases alone, whether or not the candidate is zero."""
    under = _missed_floor(cases, standard)
    unmet = _unmet(cases, standard)
    if unmet:
        cases = [_with_required_marked(case, unmet) for case in cases]
    refusal = Answer(Verdict.REGRESSION, Ground.FIGURES, cases, under=under, unmet=unmet)
    if unmet or refusal.has_loss:
        return refusal
    waiver = None
    if under is not None:
        waiver = standard.latest_for(MIN_RECALL)
        if not waiver:
            return refusal
    if used := _used_acceptances(cases, standard, waiver):
        return refusal._replace(verdict=Verdict.ACCEPTED, accepted=used)
    return refusal._replace(verdict=Verdict.PASS)


def _missed_floor(cases: Sequence[CaseResult], standard: Standard) -> float | None:
    if standard.min_recall and standard.is_missed_by(candidate_figures(_answered_for(cases))):
        return standard.min_recall
    return None


def _unmet(cases: Sequence[CaseResult], standard: Standard) -> tuple[CaseResult, ...]:
    if not standard.required:
        return ()
    return tuple(filter(standard.is_unmet, _answered_for(cases)))


def _with_required_marked(case: CaseResult, unmet: Sequence[CaseResult]) -> CaseResult:
    """A loss stays one: the recording has to keep the entry that it fell from."""
    if case not in unmet or case.status is Status.LOST:
        return case
    return case._replace(status=Status.REQUIRED, accepted="")


def _used_acceptances(
    cases: Sequence[CaseResult], standard: Standard, waiver: Acceptance | None
) -> tuple[Acceptance, ...]:
    """Those that let these cases through, oldest first."""
    of_cases = [standard.covering(case.key, case.should_trigger) for case in cases if case.status is Status.ACCEPTED]
    used = tuple(given for given in standard.accepted if given in (*of_cases, waiver))
    if used:
        return used
    if of_cases or standard.is_accepted:
        # It was given for many small falls, or against the best entry, and none of them shows here.
        return standard.accepted[-1:]
    return ()
