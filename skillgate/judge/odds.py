"""How likely a fall is, given each side's good runs.

These odds say only where more runs are worth their price. They refuse nothing, so a prior that does not suit
a model costs runs or misses a loss, and never raises a false alarm.
"""

from functools import cache

# Chances of a good run, each with its share of real cases.
_PRIOR = ((0.98, 0.70), (0.03, 0.10), *((tenths / 10, 0.20 / 9) for tenths in range(1, 10)))
_RELIABLE = 0.85
# What a reliable case falls to when it falls, and what is left of every positive in a general weakening.
_FALLS = ((0.03, 0.7), (0.2, 0.2), (0.4, 0.1))
_WEAKENED = 0.6

# A case is cleared at these odds of a fall, and the positives together at these odds of a weakening.
_CLEAR_POSITIVE = 0.04
_CLEAR_NEGATIVE = 0.13
CLEAR_TOGETHER = 0.05

# Good runs, and runs.
Score = tuple[int, int]


def _chance(score: Score, rate: float) -> float:
    good, runs = score
    return rate**good * (1 - rate) ** (runs - good)


def _unchanged(old: Score, new: Score) -> float:
    return sum(share * _chance(old, rate) * _chance(new, rate) for rate, share in _PRIOR)


@cache
def may_have_fallen(old: Score, new: Score, should_trigger: bool) -> bool:
    was_reliable = sum(share * _chance(old, rate) for rate, share in _PRIOR if rate > _RELIABLE)
    fell = sum(share * _chance(new, rate) for rate, share in _FALLS)
    limit = _CLEAR_POSITIVE if should_trigger else _CLEAR_NEGATIVE
    return was_reliable * fell > limit * _unchanged(old, new)


@cache
def of_weakening(old: Score, new: Score) -> float:
    weakened = sum(share * _chance(old, rate) * _chance(new, _WEAKENED * rate) for rate, share in _PRIOR)
    return weakened / _unchanged(old, new)
