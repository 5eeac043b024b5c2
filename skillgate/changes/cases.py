"""The cases that both sides are judged on: the baseline's plus any new ones, with the old label winning."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillgate.evals.cases import Case
from skillgate.judge.result import Edit, Key
from skillgate.settings import Settings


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
    added = {(case.prompt, case.files): case for case in after}
    merged = []
    for case in before:
        now = added.pop((case.prompt, case.files), None)
        if now is None:
            merged.append(MergedCase(case, Edit.REMOVED))
        elif now.should_trigger != case.should_trigger:
            merged.append(MergedCase(case, Edit.RELABELLED))
        else:
            merged.append(MergedCase(now))
    return (*merged, *(MergedCase(case, Edit.ADDED) for case in added.values()))


def is_left_out(case: Case, settings: Settings) -> bool:
    """Without its files, it would be another case."""
    return bool(case.workspace.name) and not settings.has_files


def for_a_model(cases: Iterable[MergedCase], settings: Settings) -> dict[str, MergedCase]:
    """By prompt, which is all that a model is given. One whose label depends on its files is for the matcher only."""
    found: dict[str, MergedCase] = {}
    torn = set()
    for item in cases:
        if is_left_out(item.case, settings):
            continue
        first = found.setdefault(item.case.prompt, item)
        if first.case.should_trigger == item.case.should_trigger:
            continue
        # A new case cannot take an old one out of the comparison.
        if (item.edit is Edit.ADDED) == (first.edit is Edit.ADDED):
            torn.add(item.case.prompt)
    return {prompt: item for prompt, item in found.items() if prompt not in torn}


def required(cases: Iterable[Case]) -> frozenset[Key]:
    return frozenset(Key(case.prompt) for case in cases if case.required)


def labels(cases: Iterable[Case], settings: Settings) -> dict[str, bool]:
    """Of the cases that a model is given."""
    given = for_a_model(map(MergedCase, cases), settings)
    return {prompt: item.case.should_trigger for prompt, item in given.items()}
