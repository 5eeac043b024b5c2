"""Plan, collect and judge, for the skills of one call against each of its bases."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from skillgate.agents.causes import NoModel
from skillgate.changes import findings
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.gate.outcome import Outcome, Undrafted
from skillgate.gate.plan import Plan, plan
from skillgate.gate.request import Mode, Request
from skillgate.gate.selection import Selected, select
from skillgate.judge.rule import judge
from skillgate.judge.task import Task
from skillgate.judge.verdict import Judgement
from skillgate.lint import findings as lint
from skillgate.lint.findings import ERROR, Finding
from skillgate.measure.evidence import NO_RUNS, Evidence
from skillgate.measure.harness import Harness
from skillgate.recordings.track import Recording
from skillgate.runners import MATCHER

if TYPE_CHECKING:
    from skillgate.gate.drafting.drafts import Drafts
    from skillgate.measure.source import Source


class Judging:
    def __init__(self, changes: Changes, request: Request, harness: Harness) -> None:
        self._changes = changes
        self._request = request
        self._harness = harness
        self._findings: dict[tuple[str, str], list[Finding]] = {}
        self._drafts: Drafts | None = None

    @cached_property
    def _bases(self) -> dict[str, Changes]:
        """The changes since each base, by its name."""
        bases = {"": self._changes}
        if self._request.save:
            from skillgate.gate.bases import other_bases

            snapshots = self._changes.snapshots
            for name, commit in other_bases(snapshots, self._request).items():
                bases[name] = Changes(snapshots.against(commit), self._changes.after)
        return bases

    def findings(self, item: Selected) -> list[Finding]:
        key = item.base, item.folder
        if key not in self._findings:
            changes = self._bases[item.base]
            self._findings[key] = lint.select(findings.of_change(changes.of(item.folder), changes), changes.settings)
        return self._findings[key]

    def _is_invalid(self, item: Selected) -> bool:
        return any(found.severity == ERROR for found in self.findings(item))

    def outcomes(self, selection: Sequence[Selected], recordings: Mapping[str, Recording]) -> list[Outcome]:
        """`recordings` stand in for the candidate's, by folder."""
        drafts = self._drafts_for(selection)
        if drafts and drafts.pending:
            drafts.write(_tasks(self._plans(selection, recordings)))
        outcomes = self._judged(selection, recordings)
        while drafts and drafts.revise({outcome.plan.change.folder: outcome for outcome in outcomes}):
            outcomes = self._judged(selection, recordings)
        return outcomes

    def _judged(self, selection: Sequence[Selected], recordings: Mapping[str, Recording]) -> list[Outcome]:
        plans = self._plans(selection, recordings)
        tasks = _tasks(plans)
        judgements = judge(tasks, self._collect(tasks))
        undrafted = self._drafts.undrafted if self._drafts else {}
        return [_outcome(plans[item.folder], item, judgements, undrafted.get(item.folder)) for item in selection]

    def _plans(self, selection: Sequence[Selected], recordings: Mapping[str, Recording]) -> dict[str, list[Plan]]:
        """By folder, one for each base."""
        invalid = {item.folder for item in filter(self._is_invalid, selection)}
        plans: dict[str, list[Plan]] = {item.folder: [] for item in selection}
        for base, changes in self._bases_with_drafts().items():
            for found in plan(changes, selection, self._request, base=base, invalid=invalid, recordings=recordings):
                plans[found.change.folder].append(found)
        return plans

    def _wants_a_draft(self, change: Change) -> bool:
        settings, request = self._changes.settings, self._request
        if settings.on_no_evals != "draft" or settings.runner == MATCHER or request.mode is Mode.REPLAY:
            return False
        # Only a draft that is saved meets that demand.
        if settings.require_evals and not request.saves_in_place:
            return False
        return change.can_be_drafted_for

    def _drafts_for(self, selection: Sequence[Selected]) -> "Drafts | None":
        for item in selection:
            change = self._bases[item.base].of(item.folder)
            if self._wants_a_draft(change) and not self._is_invalid(item):
                from skillgate.gate.drafting.drafts import Drafts

                self._drafts = self._drafts or Drafts(self._source)
                self._drafts.take_up(change)
        return self._drafts

    def _bases_with_drafts(self) -> dict[str, Changes]:
        """As if the candidate held the drafted sets, which it will once they are saved."""
        eval_sets = self._drafts.eval_sets if self._drafts else {}
        if not eval_sets:
            return self._bases
        after = self._changes.after.with_eval_sets(eval_sets)
        return {base: Changes(changes.snapshots, after) for base, changes in self._bases.items()}

    def _collect(self, tasks: Sequence[Task]) -> Evidence:
        if self._request.mode is Mode.REPLAY or not any(task.comparison for task in tasks):
            return NO_RUNS
        from skillgate.gate.collect import collect

        try:
            return collect(tasks, self._source)
        except NoModel:
            # Measuring an outdated replay again is optional, so only an unrecorded task needs the setting.
            if any(task.comparison and not task.replay for task in judge(tasks, NO_RUNS)):
                raise
            return NO_RUNS

    @cached_property
    def _source(self) -> "Source":
        from skillgate.measure import cache
        from skillgate.measure.source import Source

        folder = cache.in_git(self._changes.snapshots.repository.common_dir)
        runs = cache.Cache(folder, self._harness.progress.notice)
        return Source(self._harness, runs, reuses=self._request.reuses, can_resume=self._request.can_resume)

    def with_earlier_commits(self, selection: Sequence[Selected]) -> list[Selected]:
        """Also the skills that a check of the whole range could not replay. Each is judged against that base."""
        found = {item.folder: item for item in selection}
        own = {item.folder: self._changes.of(item.folder) for item in selection}
        changed = {folder for folder, change in own.items() if change.needs_recording or change.losses}
        held = {item.folder for item in selection if item.is_held}
        as_ci_asks = Request(mode=Mode.REPLAY, shard=self._request.shard)
        for base, changes in list(self._bases.items())[1:]:
            earlier = [item._replace(base=base, is_drawn_in=True) for item in select(changes, as_ci_asks)]
            for each in plan(changes, earlier, as_ci_asks, base=base):
                folder = each.change.folder
                is_unrecorded = folder not in held and any(task.comparison for task in each.tasks)
                if folder not in changed and (is_unrecorded or self._wants_a_draft(each.change)):
                    changed.add(folder)
                    found[folder] = each.selected
        return [found[folder] for folder in sorted(found)]

    def with_takers(self, selection: Sequence[Selected]) -> list[Outcome]:
        outcomes = self.outcomes(selection, {})
        while takers := self._takers_outside(outcomes):
            selection = [*selection, *takers]
            outcomes = self.outcomes(selection, {})
        return outcomes

    def _takers_outside(self, outcomes: Sequence[Outcome]) -> list[Selected]:
        """Changed skills that took a query, and that a path or a shard left out of the call."""
        folders: set[str] = set()
        for outcome in outcomes:
            plan = outcome.plan
            for task, judgement in outcome.judged(plan.tasks):
                if judgement.reading and judgement.reading.charges and not plan.base and not task.follows:
                    group = self._changes.group(task.group)
                    folders.update(group.folders[name] for name in judgement.reading.charges)
        folders.difference_update(outcome.plan.change.folder for outcome in outcomes)
        return [Selected(folder, is_drawn_in=True) for folder in sorted(folders)]


def _tasks(plans: Mapping[str, Sequence[Plan]]) -> list[Task]:
    return [task for each in plans.values() for found in each for task in found.every_task]


def _outcome(
    plans: Sequence[Plan], item: Selected, judgements: Mapping[Task, Judgement], undrafted: Undrafted | None
) -> Outcome:
    [deciding] = [found for found in plans if found.base == item.base]
    return Outcome(deciding, [found for found in plans if found is not deciding], judgements, undrafted)
