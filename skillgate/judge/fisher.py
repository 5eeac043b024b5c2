"""Whether a drop between two surveys is more than noise. It serves drift, and recordings of format 1."""

from collections.abc import Sequence
from functools import lru_cache
from math import comb

from skillgate.judge.result import Tally

# One case alone counts if it collapses, or if a smaller fall is beyond all doubt. The demand for a large move
# keeps flaky cases from adding up to false alarms in a large set.
_COLLAPSE, _COLLAPSE_P, _CERTAIN_P = 0.75, 0.02, 0.001
_POOLED_P = 0.0075

# Each side's tally of good runs: hits on a positive, misses on a negative.
Tallies = tuple[Tally, Tally]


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


def stratified(pairs: Sequence[Tallies]) -> float:
    """The same test on the total, with runs changing sides only within their own case."""
    total, observed = [1.0], 0
    for before, after in pairs:
        chances = _chances(before, after)
        least = next(count for count, chance in enumerate(chances) if chance)
        if least == len(chances) - 1:
            continue
        observed += after.hits - least
        merged = [0.0] * (len(total) + len(chances) - least - 1)
        for shift, chance in enumerate(chances[least:]):
            for count, so_far in enumerate(total):
                merged[count + shift] += so_far * chance
        total = merged
    return sum(total[: observed + 1])


def is_lost(before: Tally, after: Tally) -> bool:
    drop = before.rate - after.rate
    return drop > 0 and fisher(before, after) <= (_COLLAPSE_P if drop >= _COLLAPSE else _CERTAIN_P)


def fell_together(pairs: Sequence[Tallies]) -> bool:
    return any(after.rate < before.rate for before, after in pairs) and stratified(pairs) <= _POOLED_P
