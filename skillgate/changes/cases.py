"""The cases that both sides are judged on: the baseline's plus any new ones, with the old label winning."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from skillgate.evals.cases import Case
from skillgate.evals.evalsets import EvalSet
from skillgate.judge.result import CaseEdit, Key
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


def part_not_taken(case: Case, settings: Settings) -> Literal["workspace", "history"] | None:
    """What the runner cannot be given of it. It is then left out, as it would be another case without that."""
    if case.context.workspace.name and not settings.has_files:
        return "workspace"
    if case.context.history.name and not RUNNERS[settings.runner].takes_history:
        return "history"
    return None


def for_a_model(cases: Iterable[MergedCase], settings: Settings) -> dict[str, MergedCase]:
    """By prompt, which is all that a model is given. One whose label depends on its files is for the matcher only."""
    by_prompt: dict[str, list[MergedCase]] = {}
    for item in cases:
        if not part_not_taken(item.case, settings):
            by_prompt.setdefault(item.case.prompt, []).append(item)
    given = {}
    for prompt, items in by_prompt.items():
        first, *others = _deciding(items)
        if all(item.case.should_trigger == first.case.should_trigger for item in others):
            given[prompt] = first
    return given


def _deciding(items: Sequence[MergedCase]) -> Sequence[MergedCase]:
    """Of one prompt's cases. A new case cannot take an old one out of the comparison, nor a removed one a kept one."""
    if len(items) == 1:
        return items
    old = [item for item in items if item.edit is not CaseEdit.ADDED]
    kept = [item for item in old if item.edit is not CaseEdit.REMOVED]
    return kept or old or items


class LeftOut(NamedTuple):
    """The cases that a model is not given."""

    # The runner has no files.
    with_workspace: list[Case]
    # The runner takes no earlier turns.
    with_history: list[Case]
    # Their prompt has the other label too.
    torn: list[Case]
    # Whether they are all that the skill has, or all of its positives.
    leaves_too_few: bool


def left_out(cases: Sequence[MergedCase], evals: EvalSet, settings: Settings) -> LeftOut:
    given = _labels_of(for_a_model(cases, settings))
    with_workspace = []
    with_history = []
    torn = []
    for case, _ in cases:
        if given.get(case.prompt) == case.should_trigger:
            continue
        match part_not_taken(case, settings):
            case "workspace":
                with_workspace.append(case)
            case "history":
                with_history.append(case)
            case None:
                torn.append(case)
    missing = [*with_workspace, *with_history, *torn]
    torn += evals.conflicts
    if any(case.should_trigger for case in (*missing, *evals.conflicts)):
        return LeftOut(with_workspace, with_history, torn, leaves_too_few=not any(given.values()))
    return LeftOut(with_workspace, with_history, torn, leaves_too_few=bool(missing) and not given)


def left_out_of(evals: EvalSet, settings: Settings) -> LeftOut:
    return left_out(merge((), evals.cases), evals, settings)


def required(cases: Iterable[Case]) -> frozenset[Key]:
    return frozenset(Key(case.prompt) for case in cases if case.required)


def labels(cases: Iterable[Case], settings: Settings) -> dict[str, bool]:
    """Of the cases that a model is given."""
    return _labels_of(for_a_model(map(MergedCase, cases), settings))


def _labels_of(cases: Mapping[str, MergedCase]) -> dict[str, bool]:
    return {prompt: item.case.should_trigger for prompt, item in cases.items()}
