"""How likely a fall is, given each side's good runs.

These odds say only where more runs are worth their price. They refuse nothing, so a prior that does not suit
a model costs runs or misses a loss, and never raises a false alarm.

The screening rule is `may_have_fallen` for one case, and `may_have_weakened` for the positives together. `pairs.py`
reads runs until it clears them. `tallies.cleared` applies it once, to recorded counts that can get no further run.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import product

# Chances of a good run, each with the share of cases that it is taken to have. One rough prior serves every model.
_PRIOR = ((0.98, 0.70), (0.03, 0.10), *((tenths / 10, 0.20 / 9) for tenths in range(1, 10)))
_RELIABLE = 0.85
# What a reliable case falls to when it falls, and what is left of every positive in a general weakening.
_FALLS = ((0.03, 0.7), (0.2, 0.2), (0.4, 0.1))
_WEAKENED = 0.6

# A case is cleared at these odds of a fall, and the positives together at these odds of a weakening.
_CLEAR_POSITIVE = 0.04
_CLEAR_NEGATIVE = 0.13
_CLEAR_TOGETHER = 0.05

# Of reliable cases, the share that an edit is taken to make fall.
_SHARE_THAT_FALLS = 0.03
# A pair is started early if it is this likely to be read.
_LIKELY = 0.5
_FURTHEST_AHEAD = 12

# Good runs, and runs.
Score = tuple[int, int]


def _chance(score: Score, rate: float) -> float:
    good, runs = score
    return rate**good * (1 - rate) ** (runs - good)


def _unchanged(old: Score, new: Score) -> float:
    return sum(share * _chance(old, rate) * _chance(new, rate) for rate, share in _PRIOR)


def _fallen(old: Score, new: Score) -> float:
    was_reliable = sum(share * _chance(old, rate) for rate, share in _PRIOR if rate > _RELIABLE)
    return was_reliable * sum(share * _chance(new, rate) for rate, share in _FALLS)


@cache
def may_have_fallen(old: Score, new: Score, should_trigger: bool) -> bool:
    limit = _CLEAR_POSITIVE if should_trigger else _CLEAR_NEGATIVE
    return _fallen(old, new) > limit * _unchanged(old, new)


def may_have_weakened(positives: Iterable[tuple[Score, Score]]) -> bool:
    """Whether many small falls, which open no single case, add up. Each positive is its old score and its new."""
    return math.prod(_of_weakening(old, new) for old, new in positives) > _CLEAR_TOGETHER


@cache
def _of_weakening(old: Score, new: Score) -> float:
    weakened = sum(share * _chance(old, rate) * _chance(new, _WEAKENED * rate) for rate, share in _PRIOR)
    return weakened / _unchanged(old, new)


@cache
def _either(old: Score, new: Score) -> float:
    return _unchanged(old, new) + _SHARE_THAT_FALLS * _fallen(old, new)


@cache
def likely_pairs(old: Score, new: Score, should_trigger: bool, pending: tuple[int, int]) -> int:
    """How many more pairs the case is likely to stay open for. Each side has `pending` runs, 0 or 1, before them."""
    # The number of ways to come to each two scores, while it stays open.
    ways = {(old, new): 1}
    old_runs, new_runs = pending
    for pairs in range(_FURTHEST_AHEAD):
        after: dict[tuple[Score, Score], int] = defaultdict(int)
        for (before, now), old_good, new_good in product(ways, range(old_runs + 1), range(new_runs + 1)):
            scores = (before[0] + old_good, before[1] + old_runs), (now[0] + new_good, now[1] + new_runs)
            if may_have_fallen(*scores, should_trigger):
                after[scores] += ways[before, now]
        if sum(number * _either(*scores) for scores, number in after.items()) < _LIKELY * _either(old, new):
            return pairs
        ways = after
        old_runs = new_runs = 1
    return _FURTHEST_AHEAD
