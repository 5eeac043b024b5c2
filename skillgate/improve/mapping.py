"""The runs behind `map`: each skill's positive cases in today's listing, from its recording or from the agent."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from skillgate.catalog.catalog import Catalog
from skillgate.changes.cases import MergedCase, for_a_model, left_out_of
from skillgate.changes.group import Group
from skillgate.changes.locations import Locations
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
from skillgate.measure.cost import Amount
from skillgate.measure.evidence import Evidence
from skillgate.recordings import store
from skillgate.recordings.history import History
from skillgate.recordings.track import Track
from skillgate.reports.maps import Gap, Map
from skillgate.reports.remarks import of_left_out
from skillgate.settings import Settings


@dataclass(frozen=True, kw_only=True)
class _Row:
    """One skill in one group."""

    name: str
    folder: str
    group: Group
    positives: Sequence[str]
    # By prompt: the recorded runs, by the skill that they count for.
    recorded: dict[str, dict[str, int]]
    model: str
    # Other skills have changed since they were recorded, so they serve only if no agent answers.
    is_outdated: bool
    # For the cases that the recording does not answer.
    task: Task | None


class Mapper:
    def __init__(self, catalog: Catalog, folders: Collection[str], *, mode: Mode, runs: int) -> None:
        """`folders` are the skills whose queries are asked."""
        self._catalog = catalog
        self._locations = Locations(catalog)
        self._mode = mode
        self._schedule = survey.fixed(runs)
        self._folders = folders
        self._rows = {path: rows for path in sorted(catalog.groups.members) if (rows := list(self._rows_of(path)))}

    @property
    def tasks(self) -> list[Task]:
        return [row.task for rows in self._rows.values() for row in rows if row.task]

    @property
    def needs_an_agent(self) -> bool:
        """Otherwise its tasks only bring outdated recordings up to date."""
        return any(len(row.recorded) < len(row.positives) for rows in self._rows.values() for row in rows)

    def _rows_of(self, path: str) -> Iterator[_Row]:
        catalog = self._catalog
        if path in catalog.groups.mirrors:
            return
        listings = Listings(Group(path, catalog), most_probes=0)
        for name, folder in sorted(listings.group.folders.items()):
            if folder in self._folders and (entry := listings.group.member(name).new):
                yield self._row(Staging(listings, entry, as_before=False), folder)

    def _row(self, staging: Staging, folder: str) -> _Row:
        name, group = staging.entry.name, staging.listings.group
        cases = for_a_model(map(MergedCase, group.cases(name)), self._catalog.settings)
        positives = {prompt: item for prompt, item in cases.items() if item.case.should_trigger}
        history = self._history(folder)
        current = history.current(staging.entry)
        is_outdated = bool(current and _is_outdated(current, history, staging))
        if is_outdated and len(self._catalog.groups.distinct(folder)) > 1:
            # It may be of another of its groups.
            current = None
        recorded = _recorded(current, name, positives) if current else {}
        wanted = {prompt: item for prompt, item in positives.items() if is_outdated or prompt not in recorded}
        return _Row(
            name=name,
            folder=folder,
            group=group,
            positives=list(positives),
            recorded=recorded,
            model=current.agent.shown_model if current else "",
            is_outdated=is_outdated,
            task=self._task(staging, wanted, cases, current) if wanted else None,
        )

    def _history(self, folder: str) -> History:
        settings = self._catalog.settings
        recording = {} if self._mode is Mode.LIVE else store.read(self._catalog.snapshot, self._locations.path(folder))
        return History(recording.get(settings.runner, Track()), Track(), settings.model)

    def _task(self, staging: Staging, wanted: Cases, cases: Cases, current: Measurement | None) -> Task:
        """Its listing is the one that a check or `eval` gives the skill, so that they share their runs."""
        blank = Task(
            name=staging.entry.name, group=staging.listings.group.path, purpose=Purpose.SURVEY, schedule=self._schedule
        )
        siblings = staging.siblings(cases, (), current.siblings if current else None)
        return staging.measurable(blank, wanted, with_probes=False, siblings=siblings)

    def result(self, evidence: Evidence, settings: Settings, spent: Amount) -> Map:
        judgements = judge(self.tasks, evidence)
        found = Map(settings, spent=spent)
        left_out = [left_out_of(self._catalog.eval_set(folder), settings) for folder in self._folders]
        found.left_out = list(of_left_out(left_out, settings.runner))
        for path, rows in self._rows.items():
            by_owner = {}
            for row in rows:
                if asked := self._asked(row, judgements[row.task] if row.task else None, found):
                    by_owner[row.name] = asked
            group = rows[0].group
            skills = [name for name in group.names if group.member(name).new]
            sets = {row.name: self._catalog.eval_set(row.folder) for row in rows}
            unasked = [name for name, evals in sets.items() if not evals.positives and not evals.unreadable]
            found.matrices.append(Matrix(path, skills, by_owner, unasked))
        return found

    def _asked(self, row: _Row, judgement: Judgement | None, found: Map) -> list[Asked]:
        """Empty if any of its cases has no runs. `found` is told where the runs come from, or why there are none."""
        evals = self._catalog.eval_set(row.folder)
        if evals.unreadable:
            found.gaps.append(Gap(row.folder, unreadable=evals.unreadable[0]))
            return []
        if evals.positives and not row.positives:
            found.gaps.append(Gap(row.folder))
            return []
        new = _measured(row.name, judgement) if judgement else {}
        runs = row.recorded | new
        if len(runs) < len(row.positives):
            found.gaps.append(Gap(row.folder, obstacle=judgement.obstacle if judgement else None))
            return []
        if len(new) < len(runs):
            found.recorded_models.add(row.model)
        if row.is_outdated and judgement and not new:
            found.outdated.append(Gap(row.folder, obstacle=judgement.obstacle))
        return [Asked(prompt, runs[prompt], _heirs(row, prompt, runs[prompt])) for prompt in row.positives]


def _is_outdated(current: Measurement, history: History, staging: Staging) -> bool:
    if current.is_of_format_1 and history.own.surveys:
        return SurveyReplay(history, staging).is_outdated(history.own.surveys.current)
    return staging.is_outdated(current.listing, current.siblings)


def _recorded(current: Measurement, name: str, prompts: Collection[str]) -> dict[str, dict[str, int]]:
    recorded = {}
    for prompt in prompts:
        measured = current.cases.get(Key(prompt))
        # Of a case that was a negative then, nobody noted where its misses went.
        if measured and measured.should_trigger and (runs := matrix.of_recording(measured, name)):
            recorded[prompt] = runs
    return recorded


def _measured(name: str, judgement: Judgement) -> dict[str, dict[str, int]]:
    comparison = judgement.reading and judgement.reading.comparison
    if not comparison:
        return {}
    return {key.prompt: matrix.of_runs(runs.new, name) for key, runs in comparison.runs.items()}


def _heirs(row: _Row, prompt: str, chosen: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in chosen if name != row.name and row.group.claims(name, prompt))
