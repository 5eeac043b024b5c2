"""Whether a drop between two surveys is more than noise. It serves drift, and recordings of format 1."""

from collections.abc import Sequence
from functools import lru_cache
from math import comb
from typing import NamedTuple

from skillgate.judge.result import Tally

# One case alone counts if it collapses, or if a smaller fall is beyond all doubt. The demand for a large move
# keeps flaky cases from adding up to false alarms in a large set.
_COLLAPSE = 0.75
_COLLAPSE_P = 0.02
_CERTAIN_P = 0.001
_POOLED_P = 0.0075


class GoodRuns(NamedTuple):
    """One case on each side: its hits if it is a positive, its misses if it is a negative."""

    before: Tally
    after: Tally

    @property
    def has_dropped(self) -> bool:
        return self.after.rate < self.before.rate


@lru_cache(maxsize=4096)
def _chances(before: Tally, after: Tally) -> tuple[float, ...]:
    """The chance of each count of good runs in `after`, if the good runs fall to either side at random."""
    good = before.hits + after.hits
    ways = comb(before.runs + after.runs, good)
    counts = range(min(after.runs, good) + 1)
    return tuple(comb(after.runs, count) * comb(before.runs, good - count) / ways for count in counts)


def fisher(before: Tally, after: Tally) -> float:
    """One-sided: the chance of so few good runs in `after`."""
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


def _of_the_sum(one: Sequence[float], other: Sequence[float]) -> list[float]:
    """The chance of each sum of two independent counts."""
    chances = [0.0] * (len(one) + len(other) - 1)
    for shift, chance in enumerate(other):
        for count, so_far in enumerate(one):
            chances[count + shift] += so_far * chance
    return chances


def is_lost(before: Tally, after: Tally) -> bool:
    drop = before.rate - after.rate
    if drop <= 0:
        return False
    if drop >= _COLLAPSE:
        return fisher(before, after) <= _COLLAPSE_P
    return fisher(before, after) <= _CERTAIN_P


def fell_together(cases: Sequence[tuple[Tally, Tally]]) -> bool:
    if not any(after.rate < before.rate for before, after in cases):
        return False
    return stratified(cases) <= _POOLED_P
