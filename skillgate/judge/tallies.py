"""Marking cases from their tallies alone, where there are no pairs: for drift, ranges, the matcher and format 1."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from skillgate.judge import odds
from skillgate.judge.result import CaseResult, Status, Tally
from skillgate.judge.standard import Standard

# One case alone counts if it collapses, or if a smaller fall is beyond all doubt. The demand for a large move
# keeps flaky cases from adding up to false alarms in a large set.
_COLLAPSE = 0.75
_COLLAPSE_P = 0.02
_CERTAIN_P = 0.001
_POOLED_P = 0.0075


def as_accepted(case: CaseResult, standard: Standard) -> CaseResult:
    given = standard.covering(case.key, case.should_trigger)
    return case._replace(status=Status.ACCEPTED, accepted=given.reason if given else "")


def with_noise(case: CaseResult) -> CaseResult:
    if case.status or case.is_untaken_probe or case.drop <= 0:
        return case
    return case._replace(status=Status.NOISE)


def in_a_passed_range(case: CaseResult, standard: Standard) -> CaseResult:
    """Each edit of the range has passed, so what fell between its ends was accepted, taken, or is noise."""
    if case.status in (Status.TAKEN, Status.HANDED_OVER) or not case.candidate:
        return case
    has_fallen = case.drop > 0 or (not case.baseline and case.candidate.good(case.should_trigger).rate < 1)
    case = case._replace(status=Status.NONE)
    if has_fallen and standard.covering(case.key, case.should_trigger):
        return as_accepted(case, standard)
    return with_noise(case)


def cleared(cases: Sequence[CaseResult], standard: Standard, *, misses_excuse: bool) -> tuple[CaseResult, ...] | None:
    """Applies the screening rule of `odds.py` to two finished measurements. None if it would take pairs to tell.

    Unlike `Pairing`, it can ask for no run, so a case that slipped and has no old count stays in doubt.
    `misses_excuse` is whether the old side's misses were measured on its own listing, by the same agent.
    """
    marked = []
    for case in cases:
        if not case.candidate:
            return None
        label = case.should_trigger
        old = case.baseline.good(label) if case.baseline else None
        new = case.candidate.good(label)
        if new.rate == 1 or case.is_untaken_probe:
            marked.append(case)
        elif standard.covering(case.key, label):
            marked.append(case if old and case.drop <= 0 else as_accepted(case, standard))
        elif old and (old.rate == 1 or misses_excuse) and not odds.may_have_fallen(old, new, label):
            marked.append(with_noise(case))
        else:
            return None

    positives = [case for case in marked if case.should_trigger and case.is_own and case.status is not Status.ACCEPTED]
    scores = [(case.baseline, case.candidate) for case in positives if case.baseline and case.candidate]
    if any(case.drop > 0 for case in positives) and odds.may_have_weakened(scores):
        return None
    return tuple(marked)


def by_survey(cases: Sequence[CaseResult], standard: Standard) -> tuple[CaseResult, ...]:
    """A drop counts if it is more than noise."""
    return _marked(cases, standard, _drops_beyond_noise)


def by_any_drop(cases: Sequence[CaseResult], standard: Standard) -> tuple[CaseResult, ...]:
    """For the matcher, which has no noise."""
    return _marked(cases, standard, _drops)


def _marked(
    cases: Sequence[CaseResult], standard: Standard, losses: Callable[[Sequence[CaseResult], Standard], set[int]]
) -> tuple[CaseResult, ...]:
    """The cases with their status. `losses` gives the places of the lost ones in the list."""
    fallen = losses(cases, Standard())
    lost = losses(cases, standard) if fallen and standard.accepted else fallen
    marked = []
    for index, case in enumerate(cases):
        if index in lost:
            marked.append(case._replace(status=Status.LOST))
        elif index in fallen:
            marked.append(as_accepted(case, standard))
        else:
            marked.append(with_noise(case))
    return tuple(marked)


class _GoodRuns(NamedTuple):
    """One case on each side: its hits if it is a positive, its misses if it is a negative."""

    before: Tally
    after: Tally

    @property
    def has_dropped(self) -> bool:
        return self.after.rate < self.before.rate


def _comparable(cases: Sequence[CaseResult], standard: Standard) -> dict[int, _GoodRuns]:
    """The cases that have both sides, by their place. An acceptance lowers the old side to what it allowed."""
    comparable = {}
    for index, case in enumerate(cases):
        if not case.baseline or not case.candidate or case.status is Status.HANDED_OVER:
            continue
        before = case.baseline.good(case.should_trigger)
        after = case.candidate.good(case.should_trigger)
        if case.owner:
            # A sibling's miss counts against this skill only where this skill took the query.
            after = Tally(after.runs - case.stolen, after.runs)
        if given := standard.covering(case.key, case.should_trigger):
            allowed = given.cases[case.key].good(case.should_trigger)
            before = min(before, allowed, key=lambda tally: tally.rate)
        comparable[index] = _GoodRuns(before, after)
    return comparable


def _drops(cases: Sequence[CaseResult], standard: Standard) -> set[int]:
    return {index for index, good in _comparable(cases, standard).items() if good.has_dropped}


def _drops_beyond_noise(cases: Sequence[CaseResult], standard: Standard) -> set[int]:
    """Each case is tested alone. Then the skill's other positives are tested together, and its other negatives."""
    lost = set()
    others: dict[bool, dict[int, _GoodRuns]] = {True: {}, False: {}}
    for index, good in _comparable(cases, standard).items():
        if is_lost(*good):
            lost.add(index)
        elif not cases[index].owner:
            others[cases[index].should_trigger][index] = good
    for of_one_label in others.values():
        dropped = {index for index, good in of_one_label.items() if good.has_dropped}
        if dropped and stratified(list(of_one_label.values())) <= _POOLED_P:
            lost |= dropped
    return lost


def is_lost(before: Tally, after: Tally) -> bool:
    """Whether one case's good runs have dropped by more than noise."""
    drop = before.rate - after.rate
    return drop > 0 and fisher(before, after) <= (_COLLAPSE_P if drop >= _COLLAPSE else _CERTAIN_P)


def fisher(before: Tally, after: Tally) -> float:
    """Fisher's exact test, one-sided: the chance of so few good runs in `after`."""
    return sum(_chances(before, after)[: after.hits + 1])


def stratified(cases: Sequence[tuple[Tally, Tally]]) -> float:
    """The same test on the total, with runs changing sides only within their own case."""
    total = [1.0]
    observed = 0
    for before, after in cases:
        chances = _chances(before, after)
        least = next(count for count, chance in enumerate(chances) if chance)
        if least < len(chances) - 1:
            observed += after.hits - least
            total = _of_the_sum(total, chances[least:])
    return sum(total[: observed + 1])


@lru_cache(maxsize=4096)
def _chances(before: Tally, after: Tally) -> tuple[float, ...]:
    """The chance of each count of good runs in `after`, if the good runs fall to either side at random."""
    good = before.hits + after.hits
    ways = math.comb(before.runs + after.runs, good)
    counts = range(min(after.runs, good) + 1)
    return tuple(math.comb(after.runs, count) * math.comb(before.runs, good - count) / ways for count in counts)


def _of_the_sum(one: Sequence[float], other: Sequence[float]) -> list[float]:
    """The chance of each sum of two independent counts."""
    chances = [0.0] * (len(one) + len(other) - 1)
    for shift, chance in enumerate(other):
        for count, so_far in enumerate(one):
            chances[count + shift] += so_far * chance
    return chances
