"""From the two sides' tallies to a verdict. Pure, so a replay gives what the live run gave."""

from collections.abc import Sequence
from typing import NamedTuple

from skillgate.gate import statistics
from skillgate.gate.result import CaseResult, Figures, Judgement, Verdict
from skillgate.measure.measurement import Question, Tally, is_zero
from skillgate.measure.recording import Acceptance


class Standard(NamedTuple):
    """What a candidate is held to, besides its baseline."""

    min_recall: float = 0.0
    accepted: tuple[Acceptance, ...] = ()
    # For the matcher, which has no noise: any drop counts.
    exact: bool = False


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.0%}"


def is_under(figures: Figures | None, min_recall: float) -> bool:
    """Recall is a sum of fractions, so one that meets the floor may be computed a hair below it."""
    return bool(figures and figures.recall is not None and figures.recall < min_recall - 1e-9)


def judge(cases: Sequence[CaseResult], standard: Standard, *, baseline_is_zero: bool = False) -> Judgement:
    """Cases without a baseline make the candidate a new skill."""
    own = [case for case in cases if not case.owner]
    if is_zero([case.candidate for case in own if case.should_trigger and case.candidate]):
        return _zero(cases, baseline_is_zero=baseline_is_zero)
    return compare(cases, standard)


def _zero(cases: Sequence[CaseResult], *, baseline_is_zero: bool) -> Judgement:
    if baseline_is_zero:
        return Judgement(Verdict.ZERO_BASELINE, "no positive case fires, before or after the change", cases)
    if not any(case.baseline for case in cases if not case.owner):
        return Judgement(Verdict.ZERO_BASELINE, "no positive case fires", cases)
    marked = [case._replace(status="lost") if case.drop > 0 and not case.owner else case for case in cases]
    zero = Judgement(Verdict.REGRESSION, "", marked)
    return zero._replace(reason=f"{_movement(zero)}: no positive case fires any more")


def compare(cases: Sequence[CaseResult], standard: Standard) -> Judgement:
    """The verdict on drops alone, whether or not the candidate is zero."""
    floors = {question: tally for acceptance in standard.accepted for question, tally in acceptance.cases}
    lost_at_all = _lost(cases, {}, exact=standard.exact)
    lost = _lost(cases, floors, exact=standard.exact) if floors and lost_at_all else lost_at_all
    marked = [
        case._replace(status="lost" if index in lost else "accepted" if index in lost_at_all else "noise")
        if index in lost or index in lost_at_all or (case.drop > 0 and (case.stolen or not case.owner))
        else case
        for index, case in enumerate(cases)
    ]
    judgement = Judgement(Verdict.PASS, "", marked)
    candidate = judgement.candidate
    low = is_under(candidate, standard.min_recall)
    parts = [_movement(judgement)] if candidate else []
    if low:
        parts.append(f"under min-recall {percent(standard.min_recall)}")
    if owners := sorted({case.owner for case in marked if case.owner and case.status in ("lost", "accepted")}):
        parts.append(f"it takes queries from {', '.join(owners)}")
    reason = ", ".join(parts)
    if lost or (low and not any(acceptance.under_min_recall for acceptance in standard.accepted)):
        return judgement._replace(verdict=Verdict.REGRESSION, reason=reason, acceptable=True)
    if lost_at_all or low:
        return judgement._replace(verdict=Verdict.ACCEPTED, reason=f"{reason}: {standard.accepted[-1].reason}")
    return judgement._replace(reason=reason)


def _movement(judgement: Judgement) -> str:
    before, after = judgement.baseline, judgement.candidate
    assert after
    parts = []
    if after.recall is not None:
        parts.append("recall " + (f"{percent(before.recall)} -> " if before else "") + percent(after.recall))
    old = before.false_trigger_rate if before else None
    if after.recall is None or after.false_trigger_rate or old:
        parts.append("false triggers " + (f"{percent(old)} -> " if before else "") + percent(after.false_trigger_rate))
    return ", ".join(parts)


def key(case: CaseResult) -> Question:
    """Files are part of a case for the matcher, and so of what an acceptance covers."""
    return Question("\n".join((case.query, *case.files)), case.owner)


def _good(case: CaseResult, tally: Tally) -> Tally:
    return tally if case.should_trigger else Tally(tally.runs - tally.hits, tally.runs)


def _lost(cases: Sequence[CaseResult], floors: dict[Question, Tally], *, exact: bool) -> set[int]:
    pairs = {}
    for index, case in enumerate(cases):
        if case.baseline and case.candidate:
            before, after = _good(case, case.baseline), _good(case, case.candidate)
            if case.owner:
                # A sibling's miss counts against this skill only where this skill took the query.
                after = Tally(after.runs - case.stolen, after.runs)
            if floors and (floor := floors.get(key(case))) and _good(case, floor).rate < before.rate:
                before = _good(case, floor)
            pairs[index] = before, after
    dropped = {index for index, (before, after) in pairs.items() if after.rate < before.rate}
    if exact or not dropped:
        return dropped
    lost = {index for index in dropped if statistics.is_lost(*pairs[index])}
    for label in (True, False):
        rest = [i for i in pairs if cases[i].should_trigger == label and not cases[i].owner and i not in lost]
        if statistics.fell_together([pairs[index] for index in rest]):
            lost |= dropped.intersection(rest)
    return lost


def acceptance(judgement: Judgement, standard: Standard, template: Acceptance) -> Acceptance:
    """It holds the level of every case that fell, so a further fall of the same case still shows."""
    fallen = [case for case in judgement.cases if case.status and case.candidate]
    return template._replace(
        cases=tuple(sorted((key(case), case.candidate) for case in fallen if case.candidate)),
        under_min_recall=is_under(judgement.candidate, standard.min_recall),
    )
