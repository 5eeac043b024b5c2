"""The runs behind `map`: each skill's positive cases in today's listing, from its recording or from the agent."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from skillgate.agents.causes import NoModel
from skillgate.catalog.catalog import Catalog
from skillgate.changes.cases import MergedCase, for_a_model, left_out_of
from skillgate.changes.group import Group
from skillgate.changes.locations import Locations
from skillgate.gate.collect import collect, foresee
from skillgate.gate.listings import Listings
from skillgate.gate.match import Past, match
from skillgate.gate.request import Mode
from skillgate.gate.trials import own_cases, siblings_of, stage
from skillgate.judge import matrix, survey
from skillgate.judge.matrix import Matrix, Routed
from skillgate.judge.question import Purpose, Question, Reading
from skillgate.judge.result import Key
from skillgate.judge.verdict import Answer, judge
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.evidence import NO_RUNS, Evidence
from skillgate.measure.source import Source
from skillgate.recordings import store
from skillgate.recordings.recording import NO_TRACK, History
from skillgate.reports.maps import Map, Unmapped
from skillgate.reports.skill_notes import of_left_out
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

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
    question: Question | None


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
                self._rows += self._rows_of(Group(path, catalog, locations=self._locations))
        self._questions = [row.question for row in self._rows if row.question]

    def _rows_of(self, group: Group) -> Iterator[_Row]:
        listings = Listings(group, most_probes=0)
        for name, folder in sorted(group.folders.items()):
            if folder in self._folders and (entry := group.member(name).new):
                yield self._row(listings, entry, folder)

    def _row(self, listings: Listings, entry: Entry, folder: str) -> _Row:
        group = listings.group
        cases = own_cases(entry, for_a_model(map(MergedCase, group.cases(entry.name)), self._catalog.settings))
        positives = [case for case in cases if case.should_trigger]
        settings = self._catalog.settings
        tracks = {} if self._mode is Mode.LIVE else store.read(self._catalog.snapshot, self._locations.path(folder))
        history = History(tracks.get(settings.runner, NO_TRACK), NO_TRACK, settings.model)
        question = Question(
            entry=entry,
            group=group.path,
            purpose=Purpose.SURVEY,
            schedule=self._schedule,
            stage=partial(stage, listings=listings),
        )

        # With no case, the question demands none, so the recording answers with whichever it has.
        reading = match(question, Past(history=history, listings=listings)).reading
        is_outdated = reading is not None and reading.is_outdated
        current = history.current(entry)
        if not reading or (is_outdated and len(self._catalog.groups.distinct(folder)) > 1):
            # It may be of another of the skill's groups.
            reading, current = Reading(), None
        counts = {case.key: matrix.of_case(case, entry.name) for case in reading.cases}
        recorded = {case.prompt: runs for case in positives if (runs := counts.get(case.key))}

        wanted = tuple(case for case in positives if is_outdated or case.prompt not in recorded)
        if wanted:
            # Its listing is the one that a check or `eval` gives the skill, so that they share their runs.
            siblings = siblings_of(replace(question, cases=cases), listings, (), current.siblings if current else None)
            question = replace(question, cases=wanted, stage=partial(stage, listings=listings, siblings=siblings))
        return _Row(
            name=entry.name,
            folder=folder,
            group=group,
            positives=[case.prompt for case in positives],
            recorded=recorded,
            recorded_model=current.agent.shown_model if current else "",
            is_outdated=is_outdated,
            question=question if wanted else None,
        )

    def estimate(self, source: Source) -> Estimate:
        if self._mode is Mode.REPLAY:
            return Estimate()
        return source.estimate(foresee(self._questions, source).need)

    def collect(self, source: Source) -> Evidence:
        if self._mode is Mode.REPLAY:
            return NO_RUNS
        try:
            return collect(self._questions, source)
        except NoModel:
            if any(len(row.recorded) < len(row.positives) for row in self._rows):
                raise
            # The questions would only have brought outdated recordings up to date.
            return NO_RUNS

    def result(self, evidence: Evidence, settings: Settings, spent: Amount) -> Map:
        answers = judge(self._questions, evidence)
        left_out = [left_out_of(self._catalog.eval_set(folder), settings) for folder in self._folders]
        found = Map(settings, left_out=list(of_left_out(left_out, settings.runner)), spent=spent)
        for group, rows in itertools.groupby(self._rows, key=lambda row: row.group):
            found.matrices.append(self._matrix(group, rows, answers, found))
        return found

    def _matrix(self, group: Group, rows: Iterable[_Row], answers: Mapping[Question, Answer], found: Map) -> Matrix:
        """`found` is told of each skill where its runs come from, or why it has none."""
        by_owner = {}
        unasked = []
        for row in rows:
            evals = self._catalog.eval_set(row.folder)
            if evals.unreadable:
                found.gaps.append(Unmapped(row.folder, unreadable=evals.unreadable[0]))
            elif not evals.positives:
                unasked.append(row.name)
            elif not row.positives:
                found.gaps.append(Unmapped(row.folder))
            elif asked := _asked(row, answers, found):
                by_owner[row.name] = asked
        listed = [name for name in group.names if group.member(name).new]
        return Matrix(group=group.path, skills=listed, cases=by_owner, unasked=unasked)


def _asked(row: _Row, answers: Mapping[Question, Answer], found: Map) -> list[Routed]:
    """Empty if any of its cases has no runs."""
    new: dict[str, _Runs] = {}
    obstacle = None
    if row.question:
        new = _measured(row.name, answers[row.question])
        obstacle = answers[row.question].obstacle
    runs = {**row.recorded, **new}
    if len(runs) < len(row.positives):
        found.gaps.append(Unmapped(row.folder, obstacle))
        return []
    if len(new) < len(runs):
        found.recorded_models.add(row.recorded_model)
    if row.is_outdated and not new:
        found.outdated.append(Unmapped(row.folder, obstacle))
    return [Routed(prompt, runs[prompt], _heirs(row, prompt, runs[prompt])) for prompt in row.positives]


def _measured(name: str, answer: Answer) -> dict[str, _Runs]:
    return {case.prompt: runs for case in answer.cases if (runs := matrix.of_case(case, name))}


def _heirs(row: _Row, prompt: str, chosen: Collection[str]) -> tuple[str, ...]:
    """Those of the chosen siblings that have it as a positive case too, or that the case allows."""
    return tuple(name for name in chosen if name != row.name and row.group.may_have(name, Key(prompt, row.name)))
