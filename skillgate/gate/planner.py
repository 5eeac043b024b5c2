"""Changes and flags in, plans out. Nothing here starts an agent or writes a file."""

from collections.abc import Iterable, Sequence

from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.evals.evalsets import DraftState
from skillgate.gate import hidden
from skillgate.gate.listings import Listings
from skillgate.gate.plan import Plan
from skillgate.gate.request import Mode, Request
from skillgate.gate.selection import Selected
from skillgate.gate.tasks import TaskMaker
from skillgate.judge.result import Verdict
from skillgate.judge.task import Task
from skillgate.judge.verdict import NO_EVALS, Ground, Judgement
from skillgate.recordings.track import Recording
from skillgate.runners import MATCHER

# The base of the task that compares with an entry which the baseline itself never cleared.
_EARLIER_RECORDING = "its earlier recording"


class Planner:
    """For the skills of one call, against one base."""

    def __init__(self, changes: Changes, selection: Sequence[Selected], request: Request, base: str) -> None:
        self._changes = changes
        self._folders = {item.folder for item in selection}
        self._request = request
        self._base = base
        self._listings: dict[str, Listings] = {}

    def plan(self, item: Selected, *, is_invalid: bool = False, amended: Recording | None = None) -> Plan:
        change = self._changes.of(item.folder)
        decides = item.base == self._base
        completes = decides and _completes(change, item, self._request)
        is_checked_if_unchanged = item.is_rechecked or completes or not decides
        plan = Plan(
            change=change,
            selected=item,
            base=self._base,
            commit=self._changes.snapshots.base,
            amended=amended,
            is_invalid=is_invalid,
            is_rechecked=is_checked_if_unchanged and not change.changes_listing,
            completes=completes,
        )
        if is_invalid:
            return plan
        return self._with_every_part(plan)

    def _with_every_part(self, plan: Plan) -> Plan:
        if plan.selected.is_rechecked:
            # A corrupt recording is refused on the commit that brings it.
            plan.change.read_recording()
        if _deletes_a_required_set(plan.change):
            return plan._replace(settled=Judgement(Verdict.NO_EVALS, Ground.DELETED_CASES))
        plan = plan._replace(matched=self._matched(plan), unloaded=hidden.by_its_place(plan))
        if plan.runner == MATCHER or _is_refusal(plan.unloaded):
            return plan
        plan = hidden.with_its_frontmatter_judged(plan)
        if plan.change.after.disabled or _is_refusal(plan.hidden):
            return plan
        return self._with_the_models_part(plan)

    def _matched(self, plan: Plan) -> Judgement | None:
        change = plan.change
        if not plan.decides:
            return None
        if not self._needs_the_matcher(plan):
            is_asked_for = plan.runner == MATCHER and plan.selected.is_rechecked
            if is_asked_for and not change.cases:
                return NO_EVALS
            return None
        if change.evals.unreadable:
            return Judgement(Verdict.UNMEASURED, Ground.UNREADABLE_CASES)
        if change.evals.draft is DraftState.PENDING:
            return None
        from skillgate.gate import matcher

        return matcher.judge(plan, self._changes.groups_of(change.folder))

    def _needs_the_matcher(self, plan: Plan) -> bool:
        change = plan.change
        if change.triggers_changed:
            return True
        if change.entered and not change.after.triggers.empty:
            return True
        if plan.runner != MATCHER:
            return False
        if not change.before:
            return True
        return plan.selected.is_rechecked and self._request.mode is Mode.LIVE

    def _with_the_models_part(self, plan: Plan) -> Plan:
        if ground := _why_unmeasurable(plan):
            return _unmeasured(plan, ground)
        if not plan.change.changes_listing and not plan.is_rechecked:
            return plan
        tasks = tuple(filter(_has_cases, self._tasks(plan)))
        if not tasks:
            return plan._replace(settled=_without_tasks(plan))
        if not plan.is_rechecked:
            return plan._replace(tasks=tasks, owed=self._against_the_last_cleared(plan))
        if ground := _why_too_few_cases(plan.change):
            # Its recording may have the negatives alone.
            return _unmeasured(plan, ground)
        return plan._replace(tasks=tasks)

    def _tasks(self, plan: Plan) -> list[Task]:
        change = plan.change
        if not change.after.listed:
            return []
        if not plan.is_rechecked:
            makers = self._makers(plan, filter(change.changes_listing_of, change.groups), plan.base)
            return [task for maker in makers for task in maker.of_change()]
        if plan.decides or plan.history().committed_pending_baseline(change.after.listed):
            from skillgate.gate import unchanged

            return unchanged.tasks(self._makers(plan, change.groups, plan.base))
        return []

    def _against_the_last_cleared(self, plan: Plan) -> tuple[Task, ...]:
        change = plan.change
        if not self._request.save or not plan.decides or not change.before:
            return ()
        last_cleared = plan.history().committed_pending_baseline(change.old_entry)
        if not last_cleared or last_cleared.entry == change.after.listed:
            return ()
        return tuple(maker.against(last_cleared) for maker in self._makers(plan, change.groups, _EARLIER_RECORDING))

    def _makers(self, plan: Plan, groups: Iterable[str], base: str) -> list[TaskMaker]:
        return [
            TaskMaker(plan, self._request, self._listings_of(group), base=base, is_first_group=index == 0)
            for index, group in enumerate(groups)
        ]

    def _listings_of(self, path: str) -> Listings:
        if path not in self._listings:
            group = self._changes.group(path)
            judged = {name for name in group.changed if group.folders[name] in self._folders}
            self._listings[path] = Listings(group, most_probes=self._changes.settings.probes, judged=judged)
        return self._listings[path]


def wants_a_draft(change: Change, request: Request) -> bool:
    settings = change.catalog.settings
    if settings.on_no_evals != "draft":
        return False
    if settings.runner == MATCHER or request.mode is Mode.REPLAY:
        return False
    # Only a draft that is saved meets that demand.
    if settings.require_evals and not request.saves_in_place:
        return False
    return change.can_be_drafted_for


def _completes(change: Change, item: Selected, request: Request) -> bool:
    """Whether `record` is to bring the recording of an unchanged entry up to date."""
    if not request.complete or change.changes_listing:
        return False
    if request.accept and _may_lose_with_no_run(change):
        # Those losses are accepted with no agent.
        return False
    return item.is_named or item.is_rechecked or change.needs_recording


def _may_lose_with_no_run(change: Change) -> bool:
    if not change.before:
        return False
    if change.before.paths != change.after.paths:
        return True
    return change.triggers_changed or bool(change.hiding_losses)


def _deletes_a_required_set(change: Change) -> bool:
    """The baseline's cases would let this change pass, and leave the next one without any."""
    return change.catalog.settings.require_evals and change.deletes_eval_set and not change.after.disabled


def _is_refusal(judgement: Judgement | None) -> bool:
    return judgement is not None and judgement.verdict is Verdict.REGRESSION


def _unmeasured(plan: Plan, ground: Ground) -> Plan:
    return plan._replace(settled=Judgement(Verdict.UNMEASURED, ground))


def _why_unmeasurable(plan: Plan) -> Ground | None:
    change = plan.change
    if _is_dropped_with_cases_to_judge(plan):
        return Ground.DROPPED
    if not change.after.listed and change.entry_changed and change.cases:
        return Ground.NO_DESCRIPTION
    if not change.changes_listing and not plan.completes:
        return None
    if change.evals.unreadable:
        return Ground.UNREADABLE_CASES
    return _why_too_few_cases(change)


def _is_dropped_with_cases_to_judge(plan: Plan) -> bool:
    """Whether the runner's agent would not list its file."""
    change = plan.change
    if not change.after.dropped or not change.cases:
        return False
    is_reworded = not change.before or change.before.entry != change.after.entry
    return is_reworded or change.entry_changed or plan.is_rechecked


def _why_too_few_cases(change: Change) -> Ground | None:
    if not change.after.listed or not change.left_out.leaves_too_few:
        return None
    if change.left_out.with_workspace:
        return Ground.NO_FILES
    return Ground.TORN_CASES


def _has_cases(task: Task) -> bool:
    if task.replay:
        return True
    return bool(task.comparison and task.comparison.cases)


def _without_tasks(plan: Plan) -> Judgement | None:
    if plan.is_rechecked and plan.change.evals.files:
        return Judgement(Verdict.UNCHANGED, Ground.NOT_RECORDED)
    if plan.is_rechecked or plan.change.after.listed:
        return NO_EVALS
    return None
