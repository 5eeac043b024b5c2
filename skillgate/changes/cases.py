"""The cases that both sides are judged on: the baseline's plus any new ones, with the old label winning."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillgate.evals.cases import Case
from skillgate.judge.result import Edit


class MergedCase(NamedTuple):
    case: Case
    edit: Edit = Edit.NONE

    @property
    def is_given_up(self) -> bool:
        """It was a positive, and the change takes it out of the skill's positives."""
        return self.case.should_trigger and self.edit in (Edit.REMOVED, Edit.RELABELLED)


def merge(before: Sequence[Case], after: Sequence[Case]) -> tuple[MergedCase, ...]:
    if not before or before == after:
        return tuple(map(MergedCase, after))
    added = {(case.query, case.files): case for case in after}
    merged = []
    for case in before:
        now = added.pop((case.query, case.files), None)
        if now is None:
            merged.append(MergedCase(case, Edit.REMOVED))
        elif now != case:
            merged.append(MergedCase(case, Edit.RELABELLED))
        else:
            merged.append(MergedCase(case))
    return (*merged, *(MergedCase(case, Edit.ADDED) for case in added.values()))


def for_a_model(cases: Iterable[MergedCase]) -> dict[str, MergedCase]:
    """By query, which is all that a model is given. One whose label depends on its files is for the matcher only."""
    found: dict[str, MergedCase] = {}
    torn = set()
    for item in cases:
        first = found.setdefault(item.case.query, item)
        if first.case.should_trigger == item.case.should_trigger:
            continue
        # A new case cannot take an old one out of the comparison.
        if (item.edit is Edit.ADDED) == (first.edit is Edit.ADDED):
            torn.add(item.case.query)
    return {query: item for query, item in found.items() if query not in torn}


def labels(cases: Iterable[Case]) -> dict[str, bool]:
    """Of the cases that a model is given."""
    return {query: item.case.should_trigger for query, item in for_a_model(map(MergedCase, cases)).items()}
