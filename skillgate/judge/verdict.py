"""From marked cases to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from skillgate.judge.result import CaseResult, Figures, Status, Verdict, baseline_figures, candidate_figures, is_zero
from skillgate.judge.standard import Acceptance, Standard
from skillgate.judge.task import Reading
from skillgate.measure.obstacle import Obstacle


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
    UNREADABLE_CASES = auto()
    NO_FILES = auto()
    TORN_CASES = auto()
    DELETED_CASES = auto()
    NO_DESCRIPTION = auto()
    DROPPED = auto()
    NOT_RECORDED = auto()
    LINT_ERROR = auto()
    NOT_INVOCABLE = auto()
    NOTHING_CHANGED = auto()


@dataclass(frozen=True)
class Judgement:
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
    # The runs that it rests on, for a model's verdict.
    reading: Reading | None = None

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
        return self.verdict is Verdict.REGRESSION and not self.is_zero and not self.unmet

    @property
    def has_loss(self) -> bool:
        """A recall under the floor is no loss, nor is a required case: every check finds those anew."""
        return self.ground is Ground.FELL_TO_ZERO or any(case.status is Status.LOST for case in self.cases)


NO_EVALS = Judgement(Verdict.NO_EVALS, Ground.NO_CASES)


def _answered_for(cases: Sequence[CaseResult]) -> list[CaseResult]:
    return [case for case in cases if case.is_own and case.status is not Status.TAKEN]


def decide(cases: Sequence[CaseResult], standard: Standard, *, baseline_is_zero: bool = False) -> Judgement:
    """Cases without a baseline make the candidate a new skill."""
    own = _answered_for(cases)
    if not is_zero([case.candidate for case in own if case.should_trigger and case.candidate]):
        return by_losses(cases, standard)
    if baseline_is_zero:
        return Judgement(Verdict.ZERO_BASELINE, Ground.ZERO_ON_BOTH_SIDES, cases)
    if not any(case.baseline for case in own):
        return Judgement(Verdict.ZERO_BASELINE, Ground.ZERO, cases)
    marked = [case._replace(status=Status.LOST) if case in own and case.drop > 0 else case for case in cases]
    return Judgement(Verdict.REGRESSION, Ground.FELL_TO_ZERO, marked)


def by_losses(cases: Sequence[CaseResult], standard: Standard) -> Judgement:
    """The verdict on drops, min-recall and required cases alone, whether or not the candidate is zero."""
    is_low = standard.is_missed_by(candidate_figures(_answered_for(cases))) if standard.min_recall else False
    unmet = tuple(filter(standard.is_unmet, _answered_for(cases))) if standard.required else ()
    if unmet:
        cases = [_as_unmet(case) if case in unmet else case for case in cases]
    under = standard.min_recall if is_low else None
    judgement = Judgement(Verdict.PASS, Ground.FIGURES, cases, under=under, unmet=unmet)
    waivers = [given for given in standard.accepted if given.under_min_recall and is_low]
    if judgement.has_loss or unmet or (is_low and not waivers):
        return replace(judgement, verdict=Verdict.REGRESSION)
    if used := _used(cases, standard, waivers[-1:]):
        return replace(judgement, verdict=Verdict.ACCEPTED, accepted=used)
    return judgement


def _as_unmet(case: CaseResult) -> CaseResult:
    """A loss stays one: the recording has to keep the entry that it fell from."""
    return case if case.status is Status.LOST else case._replace(status=Status.REQUIRED, accepted="")


def _used(cases: Sequence[CaseResult], standard: Standard, waivers: list[Acceptance]) -> tuple[Acceptance, ...]:
    """The acceptances that let these cases through, oldest first."""
    accepted = [case for case in cases if case.status is Status.ACCEPTED]
    used = [standard.covering(case.key, case.should_trigger) for case in accepted] + waivers
    if not any(used) and (accepted or standard.is_accepted):
        # It was given for many small falls, or against the best entry, and none of them shows here.
        return standard.accepted[-1:]
    return tuple(given for given in standard.accepted if given in used)
