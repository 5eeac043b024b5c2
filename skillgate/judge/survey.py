"""The survey: how often a case is run when there is one listing only.

That depends on the case's own outcomes alone, so any two surveys can be compared.
"""

from collections.abc import Callable, Sequence

# Given whether each run so far was a hit, and the label: how many runs there should be.
Schedule = Callable[[Sequence[bool], bool], int]

# A case with a run that was not good gets this many at the least.
RUNS_OF_A_SLIP = 6
# A case that misses this often is done, unless it also had a little luck.
RUNS_OF_A_MISS = 9
_MOST_RUNS = 16


def fewest(should_trigger: bool) -> int:
    return 3 if should_trigger else 2


def adaptive(hits: Sequence[bool], should_trigger: bool) -> int:
    """More than `len(hits)` while the case is not done; else the number of runs that count."""
    first = fewest(should_trigger)

    def not_good_in_first(runs: int) -> int:
        return sum(hit != should_trigger for hit in hits[:runs])

    if len(hits) < first or not_good_in_first(first) == 0:
        return first
    if len(hits) < RUNS_OF_A_SLIP or not_good_in_first(RUNS_OF_A_SLIP) == 1:
        return RUNS_OF_A_SLIP
    # One or two good runs in nine may be a lost case with luck, or a flaky one without. More runs tell.
    if len(hits) >= RUNS_OF_A_MISS and not_good_in_first(RUNS_OF_A_MISS) in (7, 8):
        return _MOST_RUNS
    return RUNS_OF_A_MISS


def fixed(runs: int) -> Schedule:
    return lambda hits, should_trigger: runs


def at_least(runs: int) -> Schedule:
    return lambda hits, should_trigger: max(runs, adaptive(hits, should_trigger))


def adapts(schedule: Schedule) -> bool:
    """Whether a case that is not good gets more runs."""
    return schedule([True, False, False], True) > schedule([True, True, True], True)
