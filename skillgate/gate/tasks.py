"""Which tasks a listed skill gets in one group: against its baseline, the last entry that passed, and its best one."""

from collections.abc import Sequence
from dataclasses import replace

from skillgate.changes.cases import MergedCase, for_a_model, merge, required
from skillgate.changes.locations import Locations
from skillgate.evals.cases import Case
from skillgate.evals.prompts import NO_WORKSPACE, query_of, workspace_name_of
from skillgate.gate.answering import answered
from skillgate.gate.listings import Listings
from skillgate.gate.plan import Plan
from skillgate.gate.request import Request
from skillgate.gate.staging import Cases, Staging
from skillgate.judge.standard import Acceptance, Standard
from skillgate.judge.task import Measurement, Purpose, Task
from skillgate.measure.digests import entry_digest
from skillgate.recordings import best
from skillgate.recordings.history import digests_of
from skillgate.recordings.paths import path_of
from skillgate.recordings.track import Track
from skillgate.skills.skill import Entry


class TaskMaker:
    """`is_rechecked`, in its methods, is whether an earlier change is being judged again."""

    def __init__(self, plan: Plan, request: Request, listings: Listings, *, base: str, is_first_group: bool) -> None:
        assert plan.change.after.listed
        self.plan = plan
        self.request = request
        self.listings = listings
        self.is_first_group = is_first_group
        self.entry = plan.change.after.listed
        self.history = plan.history()
        self.group = listings.group.path
        self._base = base
        self._change = plan.change
        self._settings = plan.change.catalog.settings
        self._has_entered = self.group in plan.change.entered

    def of_change(self) -> list[Task]:
        """The first decides, and the others are measured only if it passes."""
        change = self._change
        cases = for_a_model(change.cases, self._settings)
        if not self._has_entered:
            tasks = [self._first_task(change.old_entry, cases, is_rechecked=False)]
        else:
            tasks = [self._first_task(None, cases, is_rechecked=False)]
            if change.old_entry and change.entry_changed and cases:
                tasks.append(self._task(Purpose.MOVED, change.old_entry, cases, is_rechecked=False, follows=tasks[0]))
        return tasks + self._against_the_best(tasks, is_rechecked=False)

    def of_uncleared_entry(self, last_cleared: Measurement) -> list[Task]:
        """For an entry that was refused, or went around the hook."""
        first = self.against(last_cleared)
        return [first, *self._against_the_best([first], is_rechecked=True)]

    def against(self, last_cleared: Measurement) -> Task:
        """That entry is put among today's siblings."""
        # A recording knows a case by its prompt alone, and has no workspace's files.
        present = [case._replace(files=()) for case in self._change.evals.cases]
        workspaces = {"": NO_WORKSPACE} | {case.workspace.name: case.workspace for case in present}
        recorded = []
        for prompt, measured in last_cleared.own.items():
            if workspace := workspaces.get(workspace_name_of(prompt)):
                recorded.append(Case(query_of(prompt), measured.should_trigger, workspace=workspace))
        cases = for_a_model(merge(recorded, present), self._settings)
        return self._first_task(last_cleared.entry, cases, is_rechecked=True)

    def present_cases(self) -> Cases:
        return for_a_model(map(MergedCase, self._change.evals.cases), self._settings)

    def _against_the_best(self, tasks: Sequence[Task], *, is_rechecked: bool) -> list[Task]:
        mark = self._best_to_compare(tasks, is_rechecked=is_rechecked)
        if not mark:
            return []
        cases = self._done_well_by(mark)
        task = self._task(Purpose.BEST, mark.entry, cases, is_rechecked=is_rechecked, follows=tasks[0])
        if ceded := self._ceded(task):
            cases = {prompt: item for prompt, item in cases.items() if prompt not in ceded}
            task = self._task(Purpose.BEST, mark.entry, cases, is_rechecked=is_rechecked, follows=tasks[0])
        if not cases:
            return []
        if self.request.reuses and self.history.suits(mark):
            return [replace(task, earlier=mark)]
        return [replace(task, earlier=None)]

    def _best_to_compare(self, tasks: Sequence[Task], *, is_rechecked: bool) -> Measurement | None:
        """A skill in several groups is compared with its best entry in the first of them."""
        if not self.is_first_group:
            return None
        mark = self.history.mark(is_rechecked=is_rechecked)
        if not mark or not mark.entry:
            return None
        compared = [self.entry, *(task.before for task in tasks)]
        if mark.entry in compared:
            return None
        if tasks[0].standard.is_accepted or self._is_answered_by_format_1(tasks[0]):
            return None
        return mark

    def _is_answered_by_format_1(self, task: Task) -> bool:
        """That format knows no best entry, and a branch that it recorded must still replay."""
        if not task.replay:
            return False
        current = self.history.current(self.entry)
        return not current or current.is_of_format_1

    def _done_well_by(self, mark: Measurement) -> Cases:
        labels = {key.prompt: measured.should_trigger for key, measured in best.good_cases(mark).items()}
        present = self.present_cases()
        return {prompt: item for prompt, item in present.items() if labels.get(prompt) == item.case.should_trigger}

    def _ceded(self, task: Task) -> set[str]:
        """Queries that a sibling was allowed to take. The best entry may resist that better, and is no standard."""
        if not task.comparison:
            return set()
        folders = self.listings.group.folders
        ceded = set()
        for name in task.comparison.sides.siblings:
            if name in folders:
                ceded |= self._accepted_thefts_of(folders[name])
        return ceded

    def _accepted_thefts_of(self, folder: str) -> set[str]:
        recording = Locations(self._change.catalog).read(path_of(folder)) or {}
        prompts = set()
        for given in recording.get(self._settings.runner, Track()).accepted:
            prompts |= {key.prompt for key in given.cases if key.owner == self.entry.name}
        return prompts

    def _first_task(self, before: Entry | None, cases: Cases, *, is_rechecked: bool) -> Task:
        purpose = Purpose.EDIT if before else Purpose.NEW
        return self._task(purpose, before, cases, is_rechecked=is_rechecked)

    def _task(
        self, purpose: Purpose, before: Entry | None, cases: Cases, *, is_rechecked: bool, follows: Task | None = None
    ) -> Task:
        task = replace(self.blank(purpose, before, digests_of(before), is_rechecked=is_rechecked), follows=follows)
        staging = Staging(self.listings, self.entry, as_before=not is_rechecked and not follows)
        if not self.request.reuses:
            return staging.measurable(task, cases, with_probes=purpose.has_probes)
        return answered(task, cases, self.history, staging, has_entered=self._has_entered)

    def blank(self, purpose: Purpose, before: Entry | None, against: Sequence[str], *, is_rechecked: bool) -> Task:
        """With no cases yet. `against` has the digests that an acceptance may know the old entry by."""
        accepted = self.history.in_force(against, is_rechecked=is_rechecked)
        standard = Standard(accepted=accepted, is_accepted=any(map(self._accepts_this_entry, accepted)))
        is_drafted = self._change.evals.draft is not None
        # A drafted set that is saved becomes the skill's own, which min-recall applies to.
        has_own_cases = not is_drafted or self.request.saves_in_place
        if has_own_cases and not purpose.is_follow_up:
            standard = standard._replace(
                min_recall=self._settings.min_recall, required=required(self._change.evals.cases)
            )
        return Task(
            name=self.entry.name,
            group=self.group,
            purpose=purpose,
            base=self._base,
            before=before,
            standard=standard,
            is_drafted=is_drafted,
        )

    def _accepts_this_entry(self, given: Acceptance) -> bool:
        if given.candidate != entry_digest(self.entry) or not given.against:
            return False
        return bool(given.cases) or given.under_min_recall
