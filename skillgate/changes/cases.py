"""The cases that both sides are judged on: the baseline's plus any new ones, with the old label winning."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from skillgate.evals.cases import Case
from skillgate.evals.evalsets import EvalSet
from skillgate.judge.result import CaseEdit, Key
from skillgate.judge.verdict import Ground
from skillgate.runners import RUNNERS
from skillgate.settings import Settings


class MergedCase(NamedTuple):
    case: Case
    edit: CaseEdit = CaseEdit.NONE

    @property
    def is_given_up(self) -> bool:
        """It was a positive, and the change takes it out of the skill's positives."""
        return self.case.should_trigger and self.edit in (CaseEdit.REMOVED, CaseEdit.RELABELLED)


def merge(before: Sequence[Case], after: Sequence[Case]) -> tuple[MergedCase, ...]:
    if not before or before == after:
        return tuple(map(MergedCase, after))
    added = {(case.prompt, case.files): case for case in after}
    merged = []
    for case in before:
        now = added.pop((case.prompt, case.files), None)
        if now is None:
            merged.append(MergedCase(case, CaseEdit.REMOVED))
        elif now.should_trigger != case.should_trigger:
            merged.append(MergedCase(case, CaseEdit.RELABELLED))
        else:
            merged.append(MergedCase(now))
    return (*merged, *(MergedCase(case, CaseEdit.ADDED) for case in added.values()))


def why_not_taken(case: Case, settings: Settings) -> Ground | None:
    """Why the runner cannot be given it, if so. Without its workspace or its history it would be another case."""
    if case.context.workspace.name and not settings.has_files:
        return Ground.NO_FILES
    if case.context.history.name and not RUNNERS[settings.runner].takes_history:
        return Ground.NO_HISTORY
    return None


def for_a_model(cases: Iterable[MergedCase], settings: Settings) -> dict[str, MergedCase]:
    """By prompt, which is all that a model is given. One whose label depends on its files is for the matcher only."""
    by_prompt: dict[str, list[MergedCase]] = {}
    for item in cases:
        if not why_not_taken(item.case, settings):
            by_prompt.setdefault(item.case.prompt, []).append(item)
    given = {}
    for prompt, items in by_prompt.items():
        # A new case cannot take an old one out of the comparison, nor a removed one a kept one.
        old = [item for item in items if item.edit is not CaseEdit.ADDED]
        kept = [item for item in old if item.edit is not CaseEdit.REMOVED]
        first, *others = kept or old or items
        if all(item.case.should_trigger == first.case.should_trigger for item in others):
            given[prompt] = first
    return given


class LeftOut(NamedTuple):
    """The cases that a model is not given."""

    # By NO_FILES, NO_HISTORY and TORN_CASES, which is for a prompt that has the other label too.
    by_ground: Mapping[Ground, Sequence[Case]]
    # Whether they are all that the skill has, or all of its positives.
    leaves_too_few: bool


def left_out(cases: Sequence[MergedCase], evals: EvalSet, settings: Settings) -> LeftOut:
    given = {prompt: item.case.should_trigger for prompt, item in for_a_model(cases, settings).items()}
    missing = [case for case, _ in cases if given.get(case.prompt) != case.should_trigger]
    by_ground: dict[Ground, list[Case]] = {Ground.NO_FILES: [], Ground.NO_HISTORY: [], Ground.TORN_CASES: []}
    for case in missing:
        by_ground[why_not_taken(case, settings) or Ground.TORN_CASES].append(case)
    by_ground[Ground.TORN_CASES] += evals.conflicts
    if any(case.should_trigger for case in (*missing, *evals.conflicts)):
        return LeftOut(by_ground, leaves_too_few=not any(given.values()))
    return LeftOut(by_ground, leaves_too_few=bool(missing) and not given)


def left_out_of(evals: EvalSet, settings: Settings) -> LeftOut:
    return left_out(merge((), evals.cases), evals, settings)


def required(cases: Iterable[Case]) -> frozenset[Key]:
    return frozenset(Key(case.prompt) for case in cases if case.required)


def labels(cases: Iterable[Case], settings: Settings) -> dict[str, bool]:
    """Of the cases that a model is given, by prompt."""
    return {prompt: item.case.should_trigger for prompt, item in for_a_model(map(MergedCase, cases), settings).items()}
