"""`map`: who gets each skill's positive cases in today's listing, by its recording or by new runs."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from skillgate.agents.causes import NoModel
from skillgate.catalog.catalog import Catalog
from skillgate.changes.cases import MergedCase, for_a_model, left_out_of
from skillgate.changes.group import Group
from skillgate.changes.locations import Locations
from skillgate.gate.collect import collect, foresee
from skillgate.gate.listings import Listings, own_cases, siblings_of, trial_of
from skillgate.gate.match import Past, match
from skillgate.gate.request import Mode
from skillgate.judge import matrix, survey
from skillgate.judge.matrix import Matrix, Routed
from skillgate.judge.question import Purpose, Question, Reading, TrialCase
from skillgate.judge.result import Key
from skillgate.judge.verdict import Answer, judge
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.evidence import NO_RUNS, Evidence
from skillgate.measure.source import Source
from skillgate.recordings import store
from skillgate.recordings.recording import NO_TRACK, History
from skillgate.reports.maps import Map, Unmapped
from skillgate.reports.notes import of_left_out
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

# A case's runs, by the skill that they count for.
_Runs = dict[str, int]


class _Owner(NamedTuple):
    """One skill in one group, whose queries make a row of the map."""

    name: str
    folder: str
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
        self._owners: dict[Group, list[_Owner]] = {}
        for path in sorted(catalog.groups.members):
            if path in catalog.groups.mirrors:
                continue
            group = Group(path, catalog, locations=self._locations)
            listings = Listings(group, most_probes=0)
            for name, folder in sorted(group.folders.items()):
                if folder in self._folders and (entry := group.member(name).new):
                    self._owners.setdefault(group, []).append(self._owner(listings, entry, folder))
        self._questions = [owner.question for owner in chain(*self._owners.values()) if owner.question]

    def _owner(self, listings: Listings, entry: Entry, folder: str) -> _Owner:
        """Takes what the skill's recording has, and asks for the rest."""
        group = listings.group
        settings = self._catalog.settings
        cases = own_cases(entry, for_a_model(map(MergedCase, group.cases(entry.name)), settings))
        positives = [case for case in cases if case.should_trigger]

        def asking(asked: tuple[TrialCase, ...], siblings: Sequence[str] | None = None) -> Question:
            return Question(
                entry=entry,
                group=group.path,
                purpose=Purpose.SURVEY,
                cases=asked,
                schedule=self._schedule,
                stage=partial(trial_of, listings=listings, siblings=siblings),
            )

        tracks = {} if self._mode is Mode.LIVE else store.read(self._catalog.snapshot, self._locations.path(folder))
        history = History(tracks.get(settings.runner, NO_TRACK), NO_TRACK, settings.model)
        # With no case, the question demands none, so the recording answers with whichever it has.
        reading = match(asking(()), Past(history=history, listings=listings)).reading
        is_outdated = reading is not None and reading.is_outdated
        current = history.current(entry)
        if not reading or (is_outdated and len(self._catalog.groups.distinct(folder)) > 1):
            # It may be of another of the skill's groups.
            reading, current = Reading(), None
        counts = {case.key: matrix.of_case(case, entry.name) for case in reading.cases}
        recorded = {case.prompt: runs for case in positives if (runs := counts.get(case.key))}

        question = None
        if wanted := tuple(case for case in positives if is_outdated or case.prompt not in recorded):
            # Its listing is the one that a check or `eval` gives the skill, so that they share their runs.
            question = asking(wanted, siblings_of(asking(cases), listings, (), current.siblings if current else None))
        return _Owner(
            name=entry.name,
            folder=folder,
            positives=[case.prompt for case in positives],
            recorded=recorded,
            recorded_model=current.agent.shown_model if current else "",
            is_outdated=is_outdated,
            question=question,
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
            if any(len(owner.recorded) < len(owner.positives) for owner in chain(*self._owners.values())):
                raise
            # The questions would only have brought outdated recordings up to date.
            return NO_RUNS

    def result(self, evidence: Evidence, settings: Settings, spent: Amount) -> Map:
        answers = judge(self._questions, evidence)
        left_out = [left_out_of(self._catalog.eval_set(folder), settings) for folder in self._folders]
        found = Map(settings, left_out=list(of_left_out(left_out, settings.runner)), spent=spent)
        for group, owners in self._owners.items():
            rows = {}
            unasked = []
            for owner in owners:
                evals = self._catalog.eval_set(owner.folder)
                answer = answers[owner.question] if owner.question else None
                if evals.unreadable:
                    found.gaps.append(Unmapped(owner.folder, unreadable=evals.unreadable[0]))
                elif not evals.positives:
                    unasked.append(owner.name)
                elif row := _row(owner, group, answer, found):
                    rows[owner.name] = row
            listed = [name for name in group.names if group.member(name).new]
            found.matrices.append(Matrix(group=group.path, skills=listed, cases=rows, unasked=unasked))
        return found


def _row(owner: _Owner, group: Group, answer: Answer | None, found: Map) -> list[Routed]:
    """Where its queries went. Empty if any has no runs. `found` is told of that, or else of the recording's part."""
    obstacle = answer.obstacle if answer else None
    cases = answer.cases if answer else ()
    new = {case.prompt: runs for case in cases if (runs := matrix.of_case(case, owner.name))}
    known = {**owner.recorded, **new}
    if not owner.positives or len(known) < len(owner.positives):
        found.gaps.append(Unmapped(owner.folder, obstacle))
        return []
    if len(new) < len(known):
        found.recorded_models.add(owner.recorded_model)
    if owner.is_outdated and not new:
        found.outdated.append(Unmapped(owner.folder, obstacle))

    row = []
    for prompt in owner.positives:
        # A chosen sibling may have the query if it has it as a positive case too, or if the case allows it.
        heirs = [name for name in known[prompt] if name != owner.name and group.may_have(name, Key(prompt, owner.name))]
        row.append(Routed(prompt, known[prompt], tuple(heirs)))
    return row
