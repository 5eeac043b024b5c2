"""Each skill with its eval set and the state of its recording, for `list`, `init` and `doctor`."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.changes.cases import labels
from skillgate.changes.locations import Locations
from skillgate.errors import SkillgateError
from skillgate.judge.result import Key, figures
from skillgate.judge.standard import Acceptance
from skillgate.judge.task import Measurement
from skillgate.recordings import store
from skillgate.runners import MATCHER
from skillgate.skills.skill import Skill


class State(StrEnum):
    CURRENT = "current"
    ZERO = "zero"
    # It is of this entry, and `check --all` refuses it.
    FAILING = "failing"
    # It lacks cases.
    INCOMPLETE = "incomplete"
    # It is of another entry or model.
    STALE = "stale"
    CORRUPT = "corrupt"
    NONE = "none"


_LACKING = (State.NONE, State.STALE, State.INCOMPLETE)


class Item(NamedTuple):
    name: str
    path: str
    evals: tuple[str, ...]
    positives: int
    negatives: int
    recording: State
    recall: float | None = None
    model: str | None = None
    # Eval files that cannot be read, or why the recording cannot.
    problem: str | None = None
    groups: Sequence[str] = ()
    runner: str = ""
    # Why the recording fails.
    failure: str | None = None
    accepted: Sequence[Acceptance] = ()

    def title(self, *, names_runner: bool) -> str:
        return f"{self.path} ({self.runner})" if names_runner else self.path


def inventory(catalog: Catalog, locations: Locations) -> list[Item]:
    """An item for each skill and runner."""
    by_runner = catalog.by_runner()
    return [_item(own, folder, locations.path(folder)) for folder in catalog.files for own in by_runner]


def has_unrecorded(catalog: Catalog) -> bool:
    """Whether `record --all` has anything to measure."""
    locations = Locations(catalog)
    return any(_has_unrecorded(own, locations) for own in catalog.by_runner() if own.settings.runner != MATCHER)


def _has_unrecorded(catalog: Catalog, locations: Locations) -> bool:
    for folder in catalog.files:
        evals = catalog.eval_set(folder)
        is_measurable = catalog.skill(folder).listed and evals.cases and not evals.unreadable
        if is_measurable and _item(catalog, folder, locations.path(folder)).recording in _LACKING:
            return True
    return False


def _item(catalog: Catalog, folder: str, recording: str) -> Item:
    skill, evals, settings = catalog.skill(folder), catalog.eval_set(folder), catalog.settings
    problem = next(
        (f"{path} cannot be read: {f.message}" for path, f in evals.faults if path in evals.unreadable), None
    )
    item = Item(skill.name, skill.path, evals.files, evals.positives, evals.negatives, State.NONE)
    item = item._replace(problem=problem, groups=catalog.groups.of(folder), runner=settings.runner)
    try:
        track = store.read(catalog.snapshot, recording).get(settings.runner)
    except SkillgateError as error:
        return item._replace(recording=State.CORRUPT, problem=str(error))
    if track:
        item = item._replace(accepted=track.accepted)
    if not track or not track.current:
        return item
    current, present = track.current, labels(evals.cases, settings)
    state = _state(current, skill, present, settings.model)
    return item._replace(recording=state, recall=_recall(current, present), model=current.agent.shown_model)


def _state(current: Measurement, skill: Skill, present: dict[str, bool], pinned_model: str | None) -> State:
    if current.entry != skill.entry or not current.agent.suits(pinned_model):
        return State.STALE
    # Format 1 has no such state, and shows a zero by its recall alone.
    if current.is_zero and not current.is_of_format_1:
        return State.ZERO
    if any(Key(prompt) not in current.cases for prompt in present):
        return State.INCOMPLETE
    return State.CURRENT


def _recall(current: Measurement, present: dict[str, bool]) -> float | None:
    """On the cases that the skill still has. One that it handed over is no miss."""
    own = current.own
    rates = [(present[prompt], own[prompt].tally.rate) for prompt in own if prompt in present]
    found = figures(rates or [(measured.should_trigger, measured.tally.rate) for measured in own.values()])
    return found.recall if found else None
