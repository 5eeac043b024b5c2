"""The tasks for one listed skill. Each is answered by its recording where that is current, and else measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillgate.changes.cases import MergedCase, for_a_model, merge, required
from skillgate.changes.change import Change
from skillgate.changes.locations import Locations
from skillgate.evals.cases import Case
from skillgate.evals.prompts import NO_WORKSPACE, query_of, workspace_name_of
from skillgate.gate import unpaired
from skillgate.gate.listings import Listings
from skillgate.gate.replay import Replay
from skillgate.gate.staging import Cases, Staging
from skillgate.gate.surveys import SurveyReplay
from skillgate.judge.result import Key
from skillgate.judge.standard import Standard
from skillgate.judge.task import Comparison, Measurement, Purpose, Reading, Task
from skillgate.measure.digests import entry_digest
from skillgate.recordings import best
from skillgate.recordings.history import History, digests_of
from skillgate.recordings.paths import path_of
from skillgate.recordings.track import Track
from skillgate.skills.skill import Entry


@dataclass(frozen=True, kw_only=True, eq=False)
class Tasks:
    change: Change
    entry: Entry
    history: History
    listings: Listings
    base: str
    # Whether recorded runs may be used at all.
    reuses: bool
    # Whether a drafted set is about to become the skill's own, which min-recall applies to.
    keeps_draft: bool = False
    # A skill in several groups is held to its best entry in the first of them.
    is_first: bool = True

    @property
    def group(self) -> str:
        return self.listings.group.path

    @property
    def _has_entered(self) -> bool:
        return self.group in self.change.entered

    def of_change(self) -> list[Task]:
        """The first decides, and the others are measured only if it passes."""
        change = self.change
        cases = for_a_model(change.cases, change.catalog.settings)
        before = None if self._has_entered else change.old_entry
        first = self._compare(Purpose.EDIT if before else Purpose.NEW, before, cases, is_held=False)
        tasks = [first]
        if self._has_entered and change.old_entry and change.entry_changed and cases:
            tasks.append(self._compare(Purpose.MOVED, change.old_entry, cases, is_held=False, follows=first))
        return tasks + self._against_the_best(tasks, is_held=False)

    def of_debt(self, debt: Measurement) -> list[Task]:
        first = self.against(debt)
        return [first, *self._against_the_best([first], is_held=True)]

    def against(self, debt: Measurement) -> Task:
        """The entry that was last cleared, among today's siblings."""
        # A recording knows a case by its prompt alone, and holds no workspace's files.
        present = [case._replace(files=()) for case in self.change.evals.cases]
        workspaces = {"": NO_WORKSPACE} | {case.workspace.name: case.workspace for case in present}
        recorded = []
        for prompt, measured in debt.own.items():
            if workspace := workspaces.get(workspace_name_of(prompt)):
                recorded.append(Case(query_of(prompt), measured.should_trigger, workspace=workspace))
        cases = for_a_model(merge(recorded, present), self.change.catalog.settings)
        return self._compare(Purpose.EDIT if debt.entry else Purpose.NEW, debt.entry, cases, is_held=True)

    def _against_the_best(self, tasks: Sequence[Task], *, is_held: bool) -> list[Task]:
        first = tasks[0]
        mark = self.history.mark(is_held=is_held) if self.is_first else None
        if not mark or not mark.entry or mark.entry in (self.entry, *(task.before for task in tasks)):
            return []
        if first.standard.is_accepted or self._is_answered_by_format_1(first):
            return []
        cases = self._done_well_by(mark)
        task = self._compare(Purpose.BEST, mark.entry, cases, is_held=is_held, follows=first)
        if task.comparison and (ceded := self._ceded(task.comparison.sides.siblings)):
            cases = {prompt: item for prompt, item in cases.items() if prompt not in ceded}
            task = self._compare(Purpose.BEST, mark.entry, cases, is_held=is_held, follows=first)
        if not cases:
            return []
        return [replace(task, earlier=mark if self.reuses and self.history.suits(mark) else None)]

    def _done_well_by(self, mark: Measurement) -> Cases:
        good = {(key.prompt, measured.should_trigger) for key, measured in best.good_cases(mark).items()}
        return {
            prompt: item for prompt, item in self.present_cases().items() if (prompt, item.case.should_trigger) in good
        }

    def _ceded(self, siblings: Sequence[str]) -> set[str]:
        """Queries that a sibling was allowed to take. The best entry may resist that better, and is no standard."""
        catalog, folders = self.change.catalog, self.listings.group.folders
        ceded = set()
        for name in folders.keys() & siblings:
            recording = Locations(catalog).read(path_of(folders[name])) or {}
            for given in recording.get(catalog.settings.runner, Track()).accepted:
                ceded |= {key.prompt for key in given.cases if key.owner == self.entry.name}
        return ceded

    def _is_answered_by_format_1(self, task: Task) -> bool:
        """It knows no best entry, and a branch that it recorded must still replay."""
        current = self.history.current(self.entry)
        return bool(task.replay and (not current or current.is_of_format_1))

    def present_cases(self) -> Cases:
        return for_a_model(map(MergedCase, self.change.evals.cases), self.change.catalog.settings)

    def bare(self, purpose: Purpose, before: Entry | None, against: Sequence[str], *, is_held: bool) -> Task:
        accepted = self.history.in_force(against, is_held=is_held)
        for_this_entry = [given for given in accepted if given.candidate == entry_digest(self.entry) and given.against]
        is_drafted = self.change.evals.draft is not None
        has_floor = purpose not in (Purpose.MOVED, Purpose.BEST) and (self.keeps_draft or not is_drafted)
        standard = Standard(
            min_recall=self.change.catalog.settings.min_recall if has_floor else 0.0,
            required=required(self.change.evals.cases) if has_floor else frozenset(),
            accepted=accepted,
            is_accepted=any(given.cases or given.under_min_recall for given in for_this_entry),
        )
        return Task(
            name=self.entry.name,
            group=self.group,
            purpose=purpose,
            base=self.base,
            before=before,
            standard=standard,
            is_drafted=is_drafted,
        )

    def _compare(
        self, purpose: Purpose, before: Entry | None, cases: Cases, *, is_held: bool, follows: Task | None = None
    ) -> Task:
        against = digests_of(before) if self.history.own.accepted else ()
        task = replace(self.bare(purpose, before, against, is_held=is_held), follows=follows)
        staging = Staging(self.listings, self.entry, as_before=not is_held and not follows)
        if not self.reuses:
            return staging.measurable(task, cases, with_probes=purpose.has_probes)
        replay = Replay(self.history, staging)
        recorded = replay.of_pairs(task, cases) or self._of_format_1(task, cases, staging)
        if recorded and not recorded.is_outdated:
            return replace(task, replay=recorded)
        task = replace(task, replay=recorded or self._of_tallies(task, cases, staging))
        task = replace(task, earlier=self.history.measurement(before) if before else None)
        return self._continuing(task, cases, staging, replay)

    def _of_format_1(self, task: Task, cases: Cases, staging: Staging) -> Reading | None:
        if task.purpose is Purpose.BEST or not self.history.surveys:
            return None
        return self._unless_elsewhere(SurveyReplay(self.history, staging).of_change(task, cases), task)

    def _of_tallies(self, task: Task, cases: Cases, staging: Staging) -> Reading | None:
        return self._unless_elsewhere(unpaired.cleared(task, cases, self.history, staging), task)

    def _unless_elsewhere(self, reading: Reading | None, task: Task) -> Reading | None:
        """What a skill did in its old group says nothing of what it takes in the new one."""
        is_entry = self._has_entered and task.purpose is Purpose.NEW
        return None if is_entry and reading and reading.is_outdated else reading

    def _continuing(self, task: Task, cases: Cases, staging: Staging, replay: Replay) -> Task:
        """Measurable, with whatever runs are recorded for the same two listings."""
        recorded = replay.matching(task)
        siblings = recorded[0].sides.siblings if recorded else None
        taken = _taken_probes(replay.comparisons)
        task = staging.measurable(task, cases, with_probes=task.purpose.has_probes, siblings=siblings, also=taken)
        comparison = task.comparison
        assert comparison
        if not comparison.cases:
            return replace(task, comparison=None)
        for found in recorded:
            if (found.sides.old, found.sides.new) == (comparison.sides.old, comparison.sides.new):
                continued = replace(comparison, agent=found.agent, runs=found.runs, usage=found.usage)
                return replace(task, comparison=continued)
        return task


def _taken_probes(comparisons: Sequence[Comparison]) -> list[Key]:
    """A theft must not drop out of sight because other queries are nearer now."""
    taken = []
    for comparison in comparisons:
        taken += [charge.key for charge in comparison.charges]
        taken += [key for key, runs in comparison.runs.items() if key.owner and runs.pairs]
    return taken
