import itertools
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillgate.judge import tallies
from skillgate.judge.result import Tally
from skillgate.judge.survey import adaptive

TALLIES = st.integers(1, 3).flatmap(lambda runs: st.integers(0, runs).map(lambda hits: Tally(hits, runs)))


def by_enumeration(pairs):
    def deals(before, after):
        runs = [index < before.hits + after.hits for index in range(before.runs + after.runs)]
        return list(map(sum, itertools.combinations(runs, after.runs)))

    totals = list(map(sum, itertools.product(*(deals(*pair) for pair in pairs))))
    return Fraction(sum(total <= sum(after.hits for _, after in pairs) for total in totals), len(totals))


@given(st.lists(st.tuples(TALLIES, TALLIES), min_size=1, max_size=3))
def test_the_tests_are_exact(pairs):
    assert tallies.stratified(pairs) == pytest.approx(by_enumeration(pairs))
    assert tallies.fisher(*pairs[0]) == pytest.approx(by_enumeration(pairs[:1]))


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ((3, 3), (0, 9), True),
        ((3, 3), (2, 16), True),
        ((3, 3), (3, 16), False),
        ((2, 2), (1, 16), True),
        ((5, 9), (0, 9), False),
    ],
)
def test_what_one_case_can_prove(before, after, lost):
    assert tallies.is_lost(Tally(*before), Tally(*after)) == lost


@given(st.lists(st.booleans(), min_size=16, max_size=16), st.booleans())
def test_later_runs_never_change_which_runs_count(hits, label):
    taken = 0
    while (wanted := adaptive(hits[:taken], label)) > taken:
        taken = wanted
    assert wanted == taken == adaptive(hits, label)
