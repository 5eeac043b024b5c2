"""Each skill with its eval set and the state of its recording, for `list`, `init` and `doctor`."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.changes.cases import labels
from skillgate.changes.changes import Changes
from skillgate.changes.locations import Locations
from skillgate.changes.snapshots import take
from skillgate.errors import SkillgateError
from skillgate.gate.check import Turn
from skillgate.gate.outcome import Outcome
from skillgate.gate.request import Mode, Request, Selected
from skillgate.judge.result import Verdict, figures
from skillgate.judge.standard import Acceptance
from skillgate.measure.harness import Harness, Progress
from skillgate.recordings import store
from skillgate.recordings.recording import NO_TRACK, History
from skillgate.repo.git import Repository
from skillgate.runners import MATCHER
from skillgate.settings import Settings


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


class InventoryItem(NamedTuple):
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


def inventory(catalog: Catalog, locations: Locations) -> list[InventoryItem]:
    """An item for each skill and runner."""
    by_runner = catalog.by_runner()
    return [_item(own, folder, locations.path(folder)) for folder in catalog.files for own in by_runner]


def failing(
    items: Sequence[InventoryItem], repository: Repository, settings: Settings, progress: Progress
) -> Iterator[Outcome]:
    """Those that `check --all` refuses. It is the gate's own replay, so that the two cannot differ."""
    replayable = [item for item in items if item.recording in (State.CURRENT, State.INCOMPLETE)]
    if not replayable:
        return
    snapshots = take(repository, base=None, head=None, staged=False, flags={}).with_submodules()
    for of_runner in settings.by_runner():
        paths = {item.path for item in replayable if item.runner == of_runner.runner}
        changes = Changes(snapshots._replace(settings=of_runner))
        folders = [folder for folder in changes.after.files if (folder or ".") in paths]
        turn = Turn(changes, Request(all=True, mode=Mode.REPLAY), Harness(of_runner, progress))
        for outcome in turn.outcomes([Selected(folder, is_rechecked=True) for folder in folders]):
            if outcome.overall.verdict in (Verdict.REGRESSION, Verdict.ZERO_BASELINE):
                yield outcome


def has_unrecorded(catalog: Catalog) -> bool:
    """Whether `record --all` has anything to measure."""
    locations = Locations(catalog)
    for own in catalog.by_runner():
        for folder in own.files if own.settings.runner != MATCHER else ():
            evals = own.eval_set(folder)
            if not own.skill(folder).listed or not evals.cases or evals.unreadable:
                continue
            if _item(own, folder, locations.path(folder)).recording in (State.NONE, State.STALE, State.INCOMPLETE):
                return True
    return False


def _item(catalog: Catalog, folder: str, recording: str) -> InventoryItem:
    skill, evals, settings = catalog.skill(folder), catalog.eval_set(folder), catalog.settings
    problems = [f"{path} cannot be read: {fault.message}" for path, fault in evals.faults if path in evals.unreadable]
    state = State.NONE
    try:
        track = store.read(catalog.snapshot, recording).get(settings.runner, NO_TRACK)
    except SkillgateError as error:
        track, state, problems = NO_TRACK, State.CORRUPT, [str(error)]

    recall = None
    if current := track.current:
        present = labels(evals.cases, settings)
        if not History(track, NO_TRACK, settings.model).current(skill.entry):
            state = State.STALE
        elif current.is_zero and not current.is_of_format_1:
            # Format 1 has no such state, and shows a zero by its recall alone.
            state = State.ZERO
        else:
            state = State.CURRENT if current.has_cases(present) else State.INCOMPLETE
        # Recall is on the cases that the skill still has, if any. One that it handed over is no miss.
        own = current.own
        rates = [(present[prompt], own[prompt].tally.rate) for prompt in own if prompt in present]
        found = figures(rates or [(measured.should_trigger, measured.tally.rate) for measured in own.values()])
        recall = found.recall if found else None
    return InventoryItem(
        name=skill.name,
        path=skill.path,
        evals=evals.files,
        positives=evals.positives,
        negatives=evals.negatives,
        recording=state,
        recall=recall,
        model=current.agent.shown_model if current else None,
        problem=problems[0] if problems else None,
        groups=catalog.groups.of(folder),
        runner=settings.runner,
        accepted=track.accepted,
    )
