"""How often a case is run.

That depends on the case's own outcomes alone, so any two measurements can be compared, and a replay reads
exactly the runs that the live check made. docs/verdicts.md gives the reasons for the numbers.
"""

from collections.abc import Callable, Sequence

# Given whether each run so far was a hit, and the label: how many runs there should be.
Plan = Callable[[Sequence[bool], bool], int]


def adaptive(hits: Sequence[bool], should_trigger: bool) -> int:
    """More than `len(hits)` while the case is not done; else the number of runs that count."""
    first = 3 if should_trigger else 2

    def against(runs: int) -> int:
        return sum(hit != should_trigger for hit in hits[:runs])

    if len(hits) < first or against(first) == 0:
        return first
    if len(hits) < 6 or against(6) == 1:
        return 6
    # One or two good runs in nine may be a lost case with luck, or a flaky one without. More runs tell.
    return 16 if len(hits) >= 9 and against(9) in (7, 8) else 9


def fixed(runs: int) -> Plan:
    return lambda hits, should_trigger: runs


def at_least(runs: int) -> Plan:
    return lambda hits, should_trigger: max(runs, adaptive(hits, should_trigger))
