"""The runs behind `map`: each skill's positive cases in today's listing, from its recording or from the agent."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from skillgate.agents.causes import NoModel
from skillgate.catalog.catalog import Catalog
from skillgate.changes.cases import MergedCase, for_a_model, left_out_of
from skillgate.changes.group import Group
from skillgate.changes.locations import Locations
from skillgate.gate.collect import collect, foresee
from skillgate.gate.listings import Listings
from skillgate.gate.request import Mode
from skillgate.gate.staging import Cases, Staging
from skillgate.gate.surveys import SurveyReplay
from skillgate.judge import matrix, survey
from skillgate.judge.matrix import Asked, Matrix
from skillgate.judge.result import Key
from skillgate.judge.rule import judge
from skillgate.judge.task import Measurement, Purpose, Task
from skillgate.judge.verdict import Judgement
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.evidence import NO_RUNS, Evidence
from skillgate.measure.source import Source
from skillgate.recordings import store
from skillgate.recordings.history import History
from skillgate.recordings.track import Track
from skillgate.reports.maps import Gap, Map
from skillgate.reports.skill_notes import of_left_out
from skillgate.settings import Settings

# A case's runs, by the skill that they count for.
_Runs = dict[str, int]


@dataclass(frozen=True, kw_only=True)
class _Row:
    """One skill in one group."""

    name: str
    folder: str
    group: Group
    # The prompts of the positive cases that the runner can be given.
    positives: Sequence[str]
    # By prompt.
    recorded: Mapping[str, _Runs]
    recorded_model: str
    # Other skills have changed since the recording, so it serves only if no agent answers.
    is_outdated: bool
    # For the cases that the recording does not answer.
    task: Task | None


class Mapper:
    def __init__(self, catalog: Catalog, folders: Iterable[str], *, mode: Mode, runs: int) -> None:
        """`folders` are the skills whose queries are asked."""
        self._catalog = catalog
        self._locations = Locations(catalog)
        self._mode = mode
        self._schedule = survey.fixed(runs)
        self._folders = dict.fromkeys(folders)
        self._rows: list[_Row] = []
        for path in sorted(catalog.groups.members):
            if path not in catalog.groups.mirrors:
                self._rows += self._rows_of(Group(path, catalog))
        self._tasks = [row.task for row in self._rows if row.task]

    def _rows_of(self, group: Group) -> Iterator[_Row]:
        listings = Listings(group, most_probes=0)
        for name, folder in sorted(group.folders.items()):
            if folder not in self._folders:
                continue
            if entry := group.member(name).new:
                yield self._row(Staging(listings, entry, as_before=False), folder)

    def _row(self, staging: Staging, folder: str) -> _Row:
        name = staging.entry.name
        group = staging.listings.group
        cases = for_a_model(map(MergedCase, group.cases(name)), self._catalog.settings)
        positives = [prompt for prompt, item in cases.items() if item.case.should_trigger]
        current, is_outdated = self._recording(staging, folder)
        recorded = _recorded(current, name, positives)
        wanted = positives
        if not is_outdated:
            wanted = [prompt for prompt in positives if prompt not in recorded]
        return _Row(
            name=name,
            folder=folder,
            group=group,
            positives=positives,
            recorded=recorded,
            recorded_model=current.agent.shown_model if current else "",
            is_outdated=is_outdated,
            task=self._task(staging, wanted, cases, current),
        )

    def _recording(self, staging: Staging, folder: str) -> tuple[Measurement | None, bool]:
        """The recorded measurement of today's entry, and whether other skills have changed since."""
        if self._mode is Mode.LIVE:
            return None, False
        settings = self._catalog.settings
        tracks = store.read(self._catalog.snapshot, self._locations.path(folder))
        history = History(tracks.get(settings.runner, Track()), Track(), settings.model)
        current = history.current(staging.entry)
        if not current:
            return None, False
        is_outdated = _is_outdated(current, history, staging)
        if is_outdated and len(self._catalog.groups.distinct(folder)) > 1:
            # It may be of another of the skill's groups.
            return None, True
        return current, is_outdated

    def _task(self, staging: Staging, wanted: Sequence[str], cases: Cases, current: Measurement | None) -> Task | None:
        """Its listing is the one that a check or `eval` gives the skill, so that they share their runs."""
        if not wanted:
            return None
        group = staging.listings.group.path
        blank = Task(name=staging.entry.name, group=group, purpose=Purpose.SURVEY, schedule=self._schedule)
        siblings = staging.siblings(cases, (), current.siblings if current else None)
        wanted_cases = {prompt: cases[prompt] for prompt in wanted}
        return staging.measurable(blank, wanted_cases, with_probes=False, siblings=siblings)

    def estimate(self, source: Source) -> Estimate:
        if self._mode is Mode.REPLAY:
            return Estimate()
        return source.estimate(foresee(self._tasks, source).need)

    def collect(self, source: Source) -> Evidence:
        if self._mode is Mode.REPLAY:
            return NO_RUNS
        try:
            return collect(self._tasks, source)
        except NoModel:
            if any(len(row.recorded) < len(row.positives) for row in self._rows):
                raise
            # The tasks would only have brought outdated recordings up to date.
            return NO_RUNS

    def result(self, evidence: Evidence, settings: Settings, spent: Amount) -> Map:
        judgements = judge(self._tasks, evidence)
        left_out = [left_out_of(self._catalog.eval_set(folder), settings) for folder in self._folders]
        found = Map(settings, left_out=list(of_left_out(left_out, settings.runner)), spent=spent)
        for group, rows in itertools.groupby(self._rows, key=lambda row: row.group):
            found.matrices.append(self._matrix(group, rows, judgements, found))
        return found

    def _matrix(self, group: Group, rows: Iterable[_Row], judgements: Mapping[Task, Judgement], found: Map) -> Matrix:
        """`found` is told of each skill where its runs come from, or why it has none."""
        by_owner = {}
        unasked = []
        for row in rows:
            evals = self._catalog.eval_set(row.folder)
            if evals.unreadable:
                found.gaps.append(Gap(row.folder, unreadable=evals.unreadable[0]))
            elif not evals.positives:
                unasked.append(row.name)
            elif not row.positives:
                found.gaps.append(Gap(row.folder))
            elif asked := _asked(row, judgements, found):
                by_owner[row.name] = asked
        listed = [name for name in group.names if group.member(name).new]
        return Matrix(group=group.path, skills=listed, cases=by_owner, unasked=unasked)


def _asked(row: _Row, judgements: Mapping[Task, Judgement], found: Map) -> list[Asked]:
    """Empty if any of its cases has no runs."""
    new: dict[str, _Runs] = {}
    obstacle = None
    if row.task:
        new = _measured(row.name, judgements[row.task])
        obstacle = judgements[row.task].obstacle
    runs = {**row.recorded, **new}
    if len(runs) < len(row.positives):
        found.gaps.append(Gap(row.folder, obstacle))
        return []
    if len(new) < len(runs):
        found.recorded_models.add(row.recorded_model)
    if row.is_outdated and not new:
        found.outdated.append(Gap(row.folder, obstacle))
    return [Asked(prompt, runs[prompt], _heirs(row, prompt, runs[prompt])) for prompt in row.positives]


def _is_outdated(current: Measurement, history: History, staging: Staging) -> bool:
    if current.is_of_format_1 and history.own.surveys:
        return SurveyReplay(history, staging).is_outdated(history.own.surveys.current)
    return staging.is_outdated(current.listing, current.siblings)


def _recorded(current: Measurement | None, name: str, positives: Iterable[str]) -> dict[str, _Runs]:
    if not current:
        return {}
    recorded = {}
    for prompt in positives:
        measured = current.cases.get(Key(prompt))
        # If the case was a negative then, the recording does not say where its misses went.
        if not measured or not measured.should_trigger:
            continue
        if runs := matrix.of_recording(measured, name):
            recorded[prompt] = runs
    return recorded


def _measured(name: str, judgement: Judgement) -> dict[str, _Runs]:
    if not judgement.reading or not judgement.reading.comparison:
        return {}
    return {key.prompt: matrix.of_runs(runs.new, name) for key, runs in judgement.reading.comparison.runs.items()}


def _heirs(row: _Row, prompt: str, chosen: Collection[str]) -> tuple[str, ...]:
    """Those of the chosen siblings that have it as a positive case too."""
    return tuple(name for name in chosen if name != row.name and row.group.claims(name, prompt))
