"""Plan, collect and judge, for the skills of one call against each of its bases."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from skillgate.agents.causes import NoModel
from skillgate.changes import findings
from skillgate.changes.changes import Changes
from skillgate.gate.outcome import Outcome
from skillgate.gate.plan import Plan, plan
from skillgate.gate.request import Mode, Request
from skillgate.gate.selection import Selected, select
from skillgate.judge.rule import judge
from skillgate.judge.task import Task
from skillgate.judge.verdict import Judgement
from skillgate.lint import findings as lint
from skillgate.lint.findings import ERROR, Finding
from skillgate.measure.evidence import Evidence
from skillgate.measure.harness import Harness
from skillgate.measure.obstacle import Obstacle, Stop
from skillgate.recordings.track import Recording

if TYPE_CHECKING:
    from skillgate.measure.source import Source

# Without a stop, an outdated replay would count as still being measured, and the tasks after it would be left out.
_NO_RUNS = Evidence(stop=Obstacle(Stop.REPLAY))


class Judging:
    def __init__(self, changes: Changes, request: Request, harness: Harness) -> None:
        self._changes = changes
        self._request = request
        self._harness = harness
        self._findings: dict[tuple[str, str], list[Finding]] = {}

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
        invalid = {item.folder for item in filter(self._is_invalid, selection)}
        plans: dict[str, list[Plan]] = {item.folder: [] for item in selection}
        for base, changes in self._bases.items():
            for found in plan(changes, selection, self._request, base=base, invalid=invalid, recordings=recordings):
                plans[found.change.folder].append(found)
        tasks = [task for each in plans.values() for found in each for task in found.every_task]
        judgements = judge(tasks, self._collect(tasks))
        return [_outcome(plans[item.folder], item, judgements) for item in selection]

    def _collect(self, tasks: Sequence[Task]) -> Evidence:
        if self._request.mode is Mode.REPLAY or not any(task.comparison for task in tasks):
            return _NO_RUNS
        from skillgate.gate.collect import collect

        try:
            return collect(tasks, self._source)
        except NoModel:
            # Measuring an outdated replay again is optional, so only an unrecorded task needs the setting.
            if any(task.comparison and not task.replay for task in judge(tasks, _NO_RUNS)):
                raise
            return _NO_RUNS

    @cached_property
    def _source(self) -> "Source":
        from skillgate.measure import cache
        from skillgate.measure.source import Source

        folder = cache.in_git(self._changes.snapshots.repository.common_dir)
        return Source(self._harness, cache.Cache(folder, self._harness.progress.notice), reuses=self._request.reuses)

    def with_earlier_commits(self, selection: Sequence[Selected]) -> list[Selected]:
        """Also the skills that a check of the whole range could not replay. Each is judged against that base."""
        found = {item.folder: item for item in selection}
        own = {item.folder: self._changes.of(item.folder) for item in selection}
        covered = {
            folder for folder, change in own.items() if found[folder].is_held or change.needs_recording or change.losses
        }
        as_ci_asks = Request(mode=Mode.REPLAY)
        for base, changes in list(self._bases.items())[1:]:
            changed = [item._replace(base=base, is_drawn_in=True) for item in select(changes, as_ci_asks)]
            for each in plan(changes, changed, as_ci_asks, base=base):
                if each.change.folder not in covered and any(task.comparison for task in each.tasks):
                    covered.add(each.change.folder)
                    found[each.change.folder] = each.selected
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


def _outcome(plans: Sequence[Plan], item: Selected, judgements: Mapping[Task, Judgement]) -> Outcome:
    [deciding] = [found for found in plans if found.base == item.base]
    return Outcome(deciding, [found for found in plans if found is not deciding], judgements)
