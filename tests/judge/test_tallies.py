"""Clearing a range of commits by the separate measurements of its two ends."""

from skillgate.judge import tallies
from skillgate.judge.result import CaseResult, Tally
from skillgate.judge.standard import Standard


def is_cleared(hits_in_six):
    """Of positives that were flawless at the old end."""
    cases = [CaseResult(str(number), True, Tally(6, 6), Tally(hits, 6)) for number, hits in enumerate(hits_in_six)]
    return tallies.cleared(cases, Standard(), misses_excuse=True) is not None


def test_one_slip_is_cleared():
    assert is_cleared([5] + [6] * 9)


def test_a_slip_of_every_positive_takes_pairs_to_tell():
    assert not is_cleared([5] * 10)
