"""Plan, collect and judge, for the skills of one call against each of its bases."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from skillgate.changes import findings
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.evals.evalsets import EvalSet
from skillgate.gate.outcome import Outcome
from skillgate.gate.plan import OWN_BASE, Plan
from skillgate.gate.planner import Planner, wants_a_draft
from skillgate.gate.request import Mode, Request
from skillgate.gate.selection import Selected
from skillgate.judge.rule import judge
from skillgate.judge.task import Task
from skillgate.judge.verdict import Judgement
from skillgate.lint import findings as lint
from skillgate.lint.findings import ERROR, Finding
from skillgate.measure.evidence import NO_RUNS, Evidence
from skillgate.recordings.track import Recording

if TYPE_CHECKING:
    from skillgate.gate.live import Live
    from skillgate.measure.harness import Harness

# By folder: a skill's plan against each base.
_Plans = Mapping[str, Sequence[Plan]]


class Judging:
    """For one runner. `harness` is entered only if runs are needed, and is left when this is."""

    def __init__(self, changes: Changes, request: Request, harness: "AbstractContextManager[Harness]") -> None:
        self.changes = changes
        self.request = request
        self._harness = harness
        self._cleanup = ExitStack()
        # The changes since each base, by its name.
        self._bases = {OWN_BASE: changes}
        self._findings: dict[tuple[str, str], list[Finding]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._cleanup.__exit__(*error)

    @cached_property
    def _live(self) -> "Live":
        from skillgate.gate.live import Live

        return Live(self._cleanup.enter_context(self._harness), self.changes.snapshots.repository, self.request)

    def add_bases(self, bases: Mapping[str, Changes]) -> None:
        """Every skill is also judged against these, for its recording's sake."""
        self._bases |= bases

    def findings(self, item: Selected) -> list[Finding]:
        key = (item.base, item.folder)
        if key not in self._findings:
            changes = self._bases[item.base]
            self._findings[key] = lint.select(findings.of_change(changes.of(item.folder), changes), changes.settings)
        return self._findings[key]

    def _is_invalid(self, item: Selected) -> bool:
        return any(found.severity == ERROR for found in self.findings(item))

    def with_takers(self, selection: Sequence[Selected]) -> list[Outcome]:
        """Also of the changed skills that turn out to take a query, and that a path or a shard left out."""
        outcomes = self.outcomes(selection, {})
        while outside := self._takers(outcomes) - {item.folder for item in selection}:
            selection = [*selection, *(Selected(folder, is_drawn_in=True) for folder in sorted(outside))]
            outcomes = self.outcomes(selection, {})
        return outcomes

    def _takers(self, outcomes: Sequence[Outcome]) -> set[str]:
        folders = set()
        for outcome in outcomes:
            if outcome.plan.base == OWN_BASE:
                folders |= {self.changes.group(group).folders[name] for group, name in _blamed_rivals(outcome)}
        return folders

    def outcomes(self, selection: Sequence[Selected], recordings: Mapping[str, Recording]) -> list[Outcome]:
        """`recordings` stand in for the candidate's, by folder."""
        caseless = self._to_draft_for(selection)
        if not caseless:
            return self._judged(self._plans(selection, recordings, {}))
        drafts = self._live.drafts
        for change in caseless:
            drafts.take_up(change)
        if drafts.pending:
            drafts.write(_tasks(self._plans(selection, recordings, drafts.eval_sets)))
        while True:
            outcomes = self._judged(self._plans(selection, recordings, drafts.eval_sets))
            if not drafts.revise(outcomes):
                return [replace(outcome, undrafted=drafts.undrafted.get(outcome.folder)) for outcome in outcomes]

    def _to_draft_for(self, selection: Sequence[Selected]) -> list[Change]:
        found = []
        for item in selection:
            change = self._bases[item.base].of(item.folder)
            if wants_a_draft(change, self.request) and not self._is_invalid(item):
                found.append(change)
        return found

    def _plans(
        self, selection: Sequence[Selected], recordings: Mapping[str, Recording], drafted: Mapping[str, EvalSet]
    ) -> _Plans:
        invalid = {item.folder for item in selection if self._is_invalid(item)}
        plans: dict[str, list[Plan]] = {item.folder: [] for item in selection}
        for base, changes in self._bases_with(drafted).items():
            planner = Planner(changes, selection, self.request, base)
            for item in selection:
                plan = planner.plan(item, is_invalid=item.folder in invalid, amended=recordings.get(item.folder))
                plans[item.folder].append(plan)
        return plans

    def _bases_with(self, drafted: Mapping[str, EvalSet]) -> dict[str, Changes]:
        """As if the candidate had the drafted sets, which it will once they are saved."""
        if not drafted:
            return self._bases
        after = self.changes.after.with_eval_sets(drafted)
        return {base: Changes(changes.snapshots, after) for base, changes in self._bases.items()}

    def _judged(self, plans: _Plans) -> list[Outcome]:
        tasks = _tasks(plans)
        judgements = judge(tasks, self._collect(tasks))
        return [_outcome(of_skill, judgements) for of_skill in plans.values()]

    def _collect(self, tasks: Sequence[Task]) -> Evidence:
        if self.request.mode is Mode.REPLAY or not any(task.comparison for task in tasks):
            return NO_RUNS
        return self._live.collect(tasks)


def _tasks(plans: _Plans) -> list[Task]:
    return [task for plan in chain.from_iterable(plans.values()) for task in plan.every_task]


def _outcome(plans: Sequence[Plan], judgements: Mapping[Task, Judgement]) -> Outcome:
    [deciding] = [plan for plan in plans if plan.decides]
    others = [plan for plan in plans if not plan.decides]
    return Outcome(deciding, others, judgements)


def _blamed_rivals(outcome: Outcome) -> Iterator[tuple[str, str]]:
    """The group and the name of each changed sibling that took one of the skill's queries."""
    for task, judgement in outcome.judged(outcome.plan.tasks):
        if judgement.reading and not task.follows:
            for name in judgement.reading.charges:
                yield task.group, name
