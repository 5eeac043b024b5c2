"""Changes and flags in, frozen tasks out. Nothing here starts an agent or writes a file."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from skillgate.changes.cases import required
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.evals.evalsets import DraftState
from skillgate.gate import hidden
from skillgate.gate.held import of_held
from skillgate.gate.listings import Listings
from skillgate.gate.request import Mode, Request
from skillgate.gate.selection import Selected
from skillgate.gate.tasks import Tasks
from skillgate.judge.result import Verdict
from skillgate.judge.standard import Standard
from skillgate.judge.task import Task
from skillgate.judge.verdict import NO_EVALS, Ground, Judgement
from skillgate.measure.digests import digest
from skillgate.recordings.history import History, digests_of
from skillgate.recordings.track import Recording, Track
from skillgate.runners import MATCHER
from skillgate.skills.skill import Entry

# The base of the task that compares with an entry which the baseline itself never cleared.
EARLIER_RECORDING = "its earlier recording"

_UNREADABLE = Judgement(Verdict.UNMEASURED, Ground.UNREADABLE_CASES)


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """One skill against one base."""

    change: Change
    selected: Selected
    # The base's name, and its commit.
    base: str
    commit: str | None
    # Stands for the candidate's recording: it has a new acceptance, or is the work tree's.
    amended: Recording | None = None
    is_invalid: bool = False
    # Its entry is the same, and it answers to its recording.
    is_held: bool = False
    # `record` is to bring that recording up to date.
    completes: bool = False

    # The parts that need no run. `settled` is the model's, where that has no task.
    hidden: Judgement | None = None
    hidden_entry: Entry | None = None
    unloaded: Judgement | None = None
    matched: Judgement | None = None
    settled: Judgement | None = None
    tasks: tuple[Task, ...] = ()
    # They decide no verdict, but the recording must not launder what went around the hook.
    owed: tuple[Task, ...] = ()

    @property
    def runner(self) -> str:
        return self.change.catalog.settings.runner

    @property
    def recording(self) -> Recording:
        return self.change.recording if self.amended is None else self.amended

    def history(self, runner: str | None = None) -> History:
        runner = runner or self.runner
        own = self.recording.get(runner, _NO_TRACK)
        committed = self.change.old_recording.get(runner, _NO_TRACK)
        return History(own, committed, self.change.catalog.settings.model)

    @property
    def every_task(self) -> tuple[Task, ...]:
        return self.tasks + self.owed


_NO_TRACK = Track()


def plan(
    changes: Changes,
    selection: Sequence[Selected],
    request: Request,
    *,
    base: str = "",
    invalid: Collection[str] = (),
    recordings: Mapping[str, Recording] = {},
) -> list[Plan]:
    """`invalid` and `recordings` are by folder: skills with a new lint error, and stand-ins for recordings."""
    planner = _Planner(changes, request, [item.folder for item in selection])
    plans = []
    for item in selection:
        change = changes.of(item.folder)
        completes = item.base == base and _completes(change, item, request)
        blank = Plan(
            change=change,
            selected=item,
            base=base,
            commit=changes.snapshots.base,
            amended=recordings.get(item.folder),
            is_invalid=item.folder in invalid,
            is_held=not change.changes_listing and (item.is_held or completes or item.base != base),
            completes=completes,
        )
        plans.append(blank if blank.is_invalid else planner.fill(blank))
    return plans


def _completes(change: Change, item: Selected, request: Request) -> bool:
    if not request.complete or change.changes_listing:
        return False
    paths_changed = bool(change.before and change.before.paths != change.after.paths)
    if request.accept and change.before and (change.triggers_changed or paths_changed or change.hiding_losses):
        # Those losses are accepted with no agent.
        return False
    return item.is_named or item.is_held or change.needs_recording


class _Planner:
    def __init__(self, changes: Changes, request: Request, folders: Collection[str]) -> None:
        self._changes = changes
        self._request = request
        self._folders = set(folders)
        self._listings: dict[str, Listings] = {}

    def fill(self, plan: Plan) -> Plan:
        if plan.selected.is_held:
            # A corrupt recording is refused on the commit that brings it.
            plan.change.read_recording()
        if _deletes_a_required_set(plan.change):
            return replace(plan, settled=Judgement(Verdict.NO_EVALS, Ground.DELETED_CASES))
        if plan.base == plan.selected.base:
            plan = replace(plan, matched=self._matched(plan))
        if plan.change.hiding_losses:
            plan = _with_unloaded(plan)
        if plan.runner == MATCHER or (plan.unloaded and plan.unloaded.verdict is Verdict.REGRESSION):
            return plan
        plan = _with_hidden(plan)
        if plan.change.after.disabled or (plan.hidden and plan.hidden.verdict is Verdict.REGRESSION):
            return plan
        if obstacle := _unmeasurable(plan):
            return replace(plan, settled=obstacle)
        return self._with_tasks(plan)

    def _matched(self, plan: Plan) -> Judgement | None:
        change, alone = plan.change, plan.runner == MATCHER
        is_entering = bool(change.entered) and not change.after.triggers.empty
        is_asked_for = alone and (not change.before or (plan.selected.is_held and self._request.mode is Mode.LIVE))
        if not (change.triggers_changed or is_entering or is_asked_for):
            return NO_EVALS if alone and plan.selected.is_held and not change.cases else None
        if change.evals.unreadable:
            return _UNREADABLE
        if change.evals.draft is DraftState.PENDING:
            return None
        from skillgate.gate import matcher

        accepted = plan.history(MATCHER).in_force([digest(change.old_triggers)], is_held=False)
        standard = Standard(accepted=accepted)
        if alone:
            standard = standard._replace(
                min_recall=self._changes.settings.min_recall, required=required(change.evals.cases)
            )
        groups = self._changes.groups_of(change.folder)
        judgements = [matcher.judge(change, group, standard, alone=alone) for group in groups]
        return max(judgements, key=lambda judgement: judgement.verdict.weight)

    def _with_tasks(self, plan: Plan) -> Plan:
        change, entry = plan.change, plan.change.after.listed
        if not change.changes_listing and not plan.is_held:
            return plan
        tasks = self._tasks(plan, entry) if entry else []
        tasks = [task for task in tasks if task.replay or (task.comparison and task.comparison.cases)]
        if tasks and plan.is_held and (obstacle := _too_few_left(change)):
            # Its recording can hold the negatives alone.
            return replace(plan, settled=obstacle)
        if tasks and entry:
            return replace(plan, tasks=tuple(tasks), owed=self._owed(plan, entry))
        if plan.is_held and change.evals.files:
            return replace(plan, settled=Judgement(Verdict.UNCHANGED, Ground.NOT_RECORDED))
        return replace(plan, settled=NO_EVALS) if entry or plan.is_held else plan

    def _tasks(self, plan: Plan, entry: Entry) -> list[Task]:
        change, request = plan.change, self._request
        if not plan.is_held:
            makers = self._makers(plan, entry, plan.base, filter(change.changes_listing_of, change.groups))
            return [task for maker in makers for task in maker.of_change()]
        if plan.base != plan.selected.base and not plan.history().committed_debt(entry):
            return []
        makers = self._makers(plan, entry, plan.base, change.groups)
        return of_held(makers, completes=plan.completes, is_live=request.mode is Mode.LIVE, with_probes=request.save)

    def _owed(self, plan: Plan, entry: Entry) -> tuple[Task, ...]:
        change = plan.change
        if not self._request.save or plan.is_held or plan.base != plan.selected.base or not change.before:
            return ()
        debt = plan.history().committed_debt(change.old_entry)
        if not debt or debt.entry == entry:
            return ()
        return tuple(maker.against(debt) for maker in self._makers(plan, entry, EARLIER_RECORDING, change.groups))

    def _makers(self, plan: Plan, entry: Entry, base: str, groups: Iterable[str]) -> list[Tasks]:
        return [
            Tasks(
                change=plan.change,
                entry=entry,
                history=plan.history(),
                listings=self._listings_of(group),
                base=base,
                reuses=self._request.reuses,
                keeps_draft=self._request.saves_in_place,
                is_first=not index,
            )
            for index, group in enumerate(groups)
        ]

    def _listings_of(self, path: str) -> Listings:
        if path not in self._listings:
            group = self._changes.group(path)
            judged = {name for name in group.changed if group.folders[name] in self._folders}
            self._listings[path] = Listings(group, most_probes=self._changes.settings.probes, judged=judged)
        return self._listings[path]


def _with_unloaded(plan: Plan) -> Plan:
    accepted = plan.history().in_force(digests_of(plan.change.old_entry), is_held=False)
    return replace(plan, unloaded=hidden.judge_losses(plan.change, accepted))


def _with_hidden(plan: Plan) -> Plan:
    change = plan.change
    # What Codex's own policy hides is a loss, and is judged as one.
    is_disabled = change.after.disabled and "disable-model-invocation" in change.catalog.settings.loader.obeys
    if not is_disabled and not change.after.paths:
        return plan
    history = plan.history()
    shown = hidden.last_shown(change, history, is_held=plan.is_held)
    if not shown:
        return plan
    entry, paths = shown
    accepted = history.in_force(digests_of(entry), is_held=plan.is_held)
    return replace(plan, hidden=hidden.judge(change, paths, accepted), hidden_entry=entry)


def _unmeasurable(plan: Plan) -> Judgement | None:
    change = plan.change
    is_reworded = not change.before or change.before.entry != change.after.entry
    if change.after.dropped and change.cases and (is_reworded or change.entry_changed or plan.is_held):
        return Judgement(Verdict.UNMEASURED, Ground.DROPPED)
    if change.entry_changed and change.cases and not change.after.listed:
        return Judgement(Verdict.UNMEASURED, Ground.NO_DESCRIPTION)
    if (change.changes_listing or plan.completes) and change.evals.unreadable:
        return _UNREADABLE
    if change.changes_listing or plan.completes:
        return _too_few_left(change)
    return None


def _too_few_left(change: Change) -> Judgement | None:
    if not change.after.listed or not change.left_out.leaves_too_few:
        return None
    return Judgement(Verdict.UNMEASURED, Ground.NO_FILES if change.left_out.with_workspace else Ground.TORN_CASES)


def _deletes_a_required_set(change: Change) -> bool:
    """The baseline's cases would let this change pass, and leave the next one without any."""
    return change.catalog.settings.require_evals and change.deletes_eval_set and not change.after.disabled
