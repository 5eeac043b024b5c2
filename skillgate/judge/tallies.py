"""Marking cases from their tallies alone, where there are no pairs."""

import math
from collections.abc import Sequence

from skillgate.judge import fisher, odds
from skillgate.judge.result import CaseResult, Status, Tally
from skillgate.judge.standard import Standard


def by_survey(cases: Sequence[CaseResult], standard: Standard) -> tuple[CaseResult, ...]:
    return _marked(cases, standard, exact=False)


def exactly(cases: Sequence[CaseResult], standard: Standard) -> tuple[CaseResult, ...]:
    """For the matcher, which has no noise: any drop counts."""
    return _marked(cases, standard, exact=True)


def _marked(cases: Sequence[CaseResult], standard: Standard, *, exact: bool) -> tuple[CaseResult, ...]:
    fallen = _lost(cases, Standard(), exact=exact)
    lost = _lost(cases, standard, exact=exact) if fallen and standard.accepted else fallen
    marked = []
    for index, case in enumerate(cases):
        if index in lost:
            marked.append(case._replace(status=Status.LOST))
        elif index in fallen:
            marked.append(as_accepted(case, standard))
        else:
            marked.append(with_noise(case))
    return tuple(marked)


def as_accepted(case: CaseResult, standard: Standard) -> CaseResult:
    given = standard.covering(case.key, case.should_trigger)
    return case._replace(status=Status.ACCEPTED, accepted=given.reason if given else "")


def with_noise(case: CaseResult) -> CaseResult:
    if not case.status and case.drop > 0 and (case.stolen or not case.owner):
        return case._replace(status=Status.NOISE)
    return case


def _good_runs(case: CaseResult, standard: Standard) -> fisher.Tallies | None:
    if not case.baseline or not case.candidate or case.status is Status.HANDED_OVER:
        return None
    before, after = case.baseline.good(case.should_trigger), case.candidate.good(case.should_trigger)
    if case.owner:
        # A sibling's miss counts against this skill only where this skill took the query.
        after = Tally(after.runs - case.stolen, after.runs)
    if given := standard.covering(case.key, case.should_trigger):
        floor = given.cases[case.key].good(case.should_trigger)
        before = floor if floor.rate < before.rate else before
    return before, after


def _lost(cases: Sequence[CaseResult], standard: Standard, *, exact: bool) -> set[int]:
    sides = {index: found for index, case in enumerate(cases) if (found := _good_runs(case, standard))}
    dropped = {index for index, (before, after) in sides.items() if after.rate < before.rate}
    if exact or not dropped:
        return dropped
    lost = {index for index in dropped if fisher.is_lost(*sides[index])}
    for label in (True, False):
        rest = [i for i in sides if cases[i].should_trigger == label and not cases[i].owner and i not in lost]
        if fisher.fell_together([sides[index] for index in rest]):
            lost |= dropped.intersection(rest)
    return lost


def cleared(cases: Sequence[CaseResult], standard: Standard, *, misses_excuse: bool) -> tuple[CaseResult, ...] | None:
    """Two separate measurements can clear a change, as screening does. None if it would take pairs to tell."""
    marked, positives = [], []
    for case in cases:
        if not case.candidate:
            return None
        new = case.candidate.good(case.should_trigger)
        if new.rate == 1 or (case.owner and not case.stolen):
            marked.append(case)
        elif standard.covering(case.key, case.should_trigger):
            marked.append(as_accepted(case, standard) if case.drop > 0 or not case.baseline else case)
        elif _is_excused(case, new, misses_excuse=misses_excuse):
            marked.append(with_noise(case))
        else:
            return None
        if case.should_trigger and case.is_own and marked[-1].status is not Status.ACCEPTED:
            positives.append(case)
    return None if _may_be_weaker(positives) else tuple(marked)


def _is_excused(case: CaseResult, new: Tally, *, misses_excuse: bool) -> bool:
    if not case.baseline:
        return False
    old = case.baseline.good(case.should_trigger)
    return (old.rate == 1 or misses_excuse) and not odds.may_have_fallen(old, new, case.should_trigger)


def _may_be_weaker(positives: Sequence[CaseResult]) -> bool:
    if all(case.drop <= 0 for case in positives):
        return False
    chances = (odds.of_weakening(case.baseline, case.candidate) for case in positives if case.baseline)
    return math.prod(chances) > odds.CLEAR_TOGETHER
