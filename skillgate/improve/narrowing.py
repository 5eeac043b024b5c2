"""The rule of `mend`'s search. Delta debugging with a noisy judge: which phrases have to be undone for the lost cases.

It is written as if it made its own tests. Where it lacks results it raises `Untested`, and is played again with them.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, TypeVar

from skillgate.judge.result import CaseResult, Key, Tally

_Given = TypeVar("_Given")
_Found = TypeVar("_Found")

# A text is decided on once its runs are this much likelier at one of a case's two rates than at the other.
_ODDS = 300
MOST_RUNS = 12
# Rates that lie closer could not be told apart in so few runs.
_LEAST_GAP = 0.3
_MOST_WHEN_LOST = 0.6
# A bisection that noise misled is begun again.
_TRIES = 2


class PhraseTest(NamedTuple):
    """Is this case back once these phrases are undone?"""

    undone: frozenset[int]
    case: Key
    # How often the same was tested before. Each repeat reads runs of its own.
    repeat: int


class Untested(Exception):
    def __init__(self, tests: Sequence[PhraseTest]) -> None:
        self.tests = tests


def needed(
    cases: Sequence[CaseResult],
    phrases_for: Callable[[CaseResult], Sequence[int]],
    result_of: Callable[[PhraseTest], bool | None],
) -> dict[int, list[CaseResult]]:
    """Each phrase that has to be undone, with the cases that need it. `phrases_for` gives the likeliest first."""
    repeats: Counter[tuple[frozenset[int], Key]] = Counter()
    undone: list[int] = []

    def is_back(phrases: Collection[int], case: CaseResult) -> bool:
        asked = frozenset(phrases), case.key
        test = PhraseTest(*asked, repeats[asked])
        repeats[asked] += 1
        result = result_of(test)
        if result is None:
            raise Untested([test])
        return result

    def still_lost(phrases: Collection[int], among: list[CaseResult]) -> list[CaseResult]:
        if not phrases:
            return among
        are_back = _side_by_side(lambda case: is_back(phrases, case), among)
        return [case for case, has_come_back in zip(among, are_back, strict=True) if not has_come_back]

    def further_phrases(case: CaseResult) -> list[int]:
        """Those that have to be undone as well, for this case. Empty if none bring it back."""
        phrases = [phrase for phrase in phrases_for(case) if phrase not in undone]
        if len(phrases) == 1 and not undone:
            # Undoing it gives the old text, which the gate has measured.
            return phrases
        for _ in range(_TRIES):
            if found := _bisect(phrases, lambda more: is_back([*undone, *more], case)):
                return found
        return []

    lost = list(cases)
    hopeless = []
    while lost:
        # One phrase often brings every case back. The more have been needed, the less likely the next ones share one.
        searched, lost = lost[: 1 + len(undone)], lost[1 + len(undone) :]
        found = _side_by_side(further_phrases, searched)
        hopeless += [case for case, phrases in zip(searched, found, strict=True) if not phrases]
        if any(found):
            undone += dict.fromkeys(phrase for phrases in found for phrase in phrases)
            lost = still_lost(undone, lost)

    # A phrase that was undone for one case may be made needless by another's. Leaving it out shows what it is for.
    regained = [case for case in cases if case not in hopeless]
    kept: dict[int, list[CaseResult]] = {}
    unsure = list(undone)
    while unsure:
        for lost_without in _side_by_side(lambda phrase: still_lost({*kept, *unsure} - {phrase}, regained), unsure):
            phrase = unsure.pop(0)
            if not lost_without:
                # Those after it were left out of a text that still had it.
                break
            kept[phrase] = lost_without
    return kept


def _bisect(phrases: list[int], suffice: Callable[[list[int]], bool]) -> list[int]:
    """Finds the needed phrases one by one, from the last to the first. Empty if noise misled it."""
    found: list[int] = []
    while phrases:
        # The shortest start of `phrases` that suffices together with `found` ends in a needed one.
        too_few, enough = 0, len(phrases)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            if suffice(found + phrases[:middle]):
                enough = middle
            else:
                too_few = middle
        *phrases, last = phrases[:enough]
        found.append(last)
        if suffice(found):
            return found
        if phrases and not suffice(found + phrases):
            break
    return []


def _side_by_side(step: Callable[[_Given], _Found], items: Iterable[_Given]) -> list[_Found]:
    """Takes each item through the step. The tests that any of them lacks are asked for together."""
    found = []
    tests: list[PhraseTest] = []
    for item in items:
        try:
            found.append(step(item))
        except Untested as untested:
            tests += untested.tests
    if tests:
        raise Untested(tests)
    return found


def number_of_tests(phrases: int, cases: int) -> tuple[int, int]:
    """The fewest, if one phrase brings every case back, and those expected, if each has a phrase of its own."""
    if not cases:
        return 0, 0
    to_find_one = math.ceil(math.log2(phrases)) + 1 if phrases > 1 else 0
    to_drop_needless_ones = cases * min(cases - 1, phrases)
    return to_find_one + cases - 1, cases * to_find_one + to_drop_needless_ones


class CaseRates(NamedTuple):
    """A case's chances of a good run: with the old text, and with the refused one. A test tells the two apart."""

    old: float
    refused: float

    def schedule(self, hits: Sequence[bool], should_trigger: bool) -> int:
        """Wald's sequential test. It asks at once for the fewest runs that could decide."""
        good = sum(hit == should_trigger for hit in hits)
        bad = len(hits) - good
        for more in range(MOST_RUNS - len(hits)):
            could_be_back = self._log_odds(good + more, bad) >= math.log(_ODDS)
            could_be_lost = self._log_odds(good, bad + more) <= -math.log(_ODDS)
            if could_be_back or could_be_lost:
                return len(hits) + more
        return MOST_RUNS

    def is_back(self, good: Tally) -> bool:
        return self._log_odds(good.hits, good.runs - good.hits) > 0

    def _log_odds(self, good: int, bad: int) -> float:
        return good * math.log(self.old / self.refused) + bad * math.log((1 - self.old) / (1 - self.refused))


def rates_of(case: CaseResult) -> CaseRates:
    """Estimates them from the runs that refused the edit. By Laplace's rule, neither is taken for certain."""
    assert case.baseline and case.candidate
    sides = [tally.good(case.should_trigger) for tally in (case.baseline, case.candidate)]
    old, refused = ((good.hits + 1) / (good.runs + 2) for good in sides)
    refused = min(refused, _MOST_WHEN_LOST)
    return CaseRates(max(old, refused + _LEAST_GAP), refused)
