"""The notes under one skill's verdict: what else is worth knowing of it, and then what to do next."""

from collections.abc import Iterator, Sequence

from skillgate.changes.cases import LeftOut, required
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.plan import Plan
from skillgate.judge.result import CaseResult, Edit, Key, Status, Verdict
from skillgate.judge.task import Measurement, Purpose, Task
from skillgate.judge.verdict import Judgement
from skillgate.repo.snapshot import join, under
from skillgate.reports.plain import count
from skillgate.reports.result import Note
from skillgate.reports.unrecorded import why_to_record
from skillgate.reports.verdict_reasons import agent_change
from skillgate.runners import MATCHER
from skillgate.skills.faults import first_few, quoted

# On real commits, 6% lose more of their wording than this.
_NOTABLE_DROP = 0.2
# Anything less would be shown as 0%.
_LEAST_DROP = 0.005
_MOST_NAMED = 3


def notes(outcome: Outcome, checked: Checked, coverage_drop: float | None) -> Iterator[Note]:
    plan = outcome.plan
    if plan.change.cases_changed:
        yield from _of_edited_cases(outcome, checked.changes)
        yield from _of_cases_no_longer_required(plan.change)
    yield from _of_cases_left_out(outcome)
    yield from _of_plugin(plan.change)
    if coverage_drop is not None:
        yield _of_coverage(coverage_drop)
    yield from _of_agent(outcome)
    yield from _of_baseline(outcome)
    yield from _of_unchanged_skill(plan, checked)
    yield from _of_matcher(plan)
    yield from _of_acceptance(plan, checked)
    yield from _with_commands(outcome, checked)


def _with_commands(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    """A passing replay needs none of these modules, so each is imported only where it has something to say."""
    plan = outcome.plan
    if outcome.undrafted or outcome.is_on_drafted_cases:
        from skillgate.reports import drafts

        yield from drafts.of_skill(outcome, checked)
    if plan.owed or outcome.others:
        from skillgate.reports import other_bases

        yield from other_bases.notes(outcome, checked.request)
    if _is_stopped(outcome.overall):
        from skillgate.reports import next_steps

        yield from next_steps.notes(outcome, checked)
    elif text := why_to_record(outcome, checked):
        from skillgate.reports.commands import record_change

        yield Note(text, record_change(plan, checked.request))


def _of_edited_cases(outcome: Outcome, changes: Changes) -> Iterator[Note]:
    change = outcome.plan.change
    lost = {case.prompt for case in outcome.overall.cases if case.status in (Status.LOST, Status.MISSED)}
    for item in change.cases:
        heirs = []
        if item.is_given_up and item.case.prompt not in lost:
            heirs = _heirs(item.case.prompt, change, changes)
        if heirs:
            yield Note(f"This change hands the case {quoted(item.case.query)} over to {', '.join(heirs)}.")
        elif item.edit in (Edit.REMOVED, Edit.RELABELLED):
            yield Note(f"This change {item.edit} the case {quoted(item.case.query)}.")


def _heirs(prompt: str, change: Change, changes: Changes) -> list[str]:
    """The siblings that have it as a positive case after the change."""
    heirs = []
    for group in changes.groups_of(change.folder):
        heirs += group.claimants(prompt)
    return list(dict.fromkeys(heirs))


def _of_cases_no_longer_required(change: Change) -> Iterator[Note]:
    waived = required(change.old_evals.cases) - required(change.evals.cases)
    for item in change.cases:
        if Key(item.case.prompt) in waived and not item.edit:
            yield Note(f"This change no longer requires the case {quoted(item.case.query)}.")


def _of_cases_left_out(outcome: Outcome) -> Iterator[Note]:
    plan = outcome.plan
    if plan.runner == MATCHER:
        return
    if outcome.by_model or plan.change.cases_changed:
        yield from map(Note, of_left_out([plan.change.left_out], plan.runner))


def of_left_out(by_skill: Sequence[LeftOut], runner: str) -> Iterator[str]:
    """The cases that the runner was not given, and why."""
    with_workspace = []
    with_both_labels = []
    for left_out in by_skill:
        with_workspace += [quoted(case.query) for case in left_out.with_workspace]
        with_both_labels += [quoted(case.query) for case in left_out.torn]
    if with_workspace:
        cases = f"{count(len(with_workspace), 'case')} with a workspace"
        yield f"The {runner} runner has no files, so it left out {cases}: {first_few(with_workspace, _MOST_NAMED)}."
    if with_both_labels:
        queries = first_few(list(dict.fromkeys(with_both_labels)), _MOST_NAMED)
        yield (
            f"Left out, as both a positive and a negative: {queries}. "
            "A model does not see a case's files. To tell two cases apart, name the file in each query."
        )


def _of_plugin(change: Change) -> Iterator[Note]:
    """For a new skill that its author may have forgotten to list."""
    if change.before or change.folder in change.catalog.groups.mounts:
        return
    for plugin in change.catalog.found.plugins.found:
        if under(change.folder, join(plugin.root, "skills")):
            yield Note(f"No plugin loads this skill. To have it loaded, add its folder to skills in {plugin.manifest}.")
            return


def _of_coverage(drop: float) -> Note:
    start = "A hint, not a measurement: wording coverage of the positive queries"
    if drop > _NOTABLE_DROP:
        return Note(f"{start} fell by {drop:.0%}. Look at what was cut.")
    if drop >= _LEAST_DROP:
        return Note(f"{start} fell by {drop:.0%}. That proves nothing.")
    return Note(f"{start} did not fall. That proves nothing.")


def _of_agent(outcome: Outcome) -> Iterator[Note]:
    """For live runs by another agent or model than the one that recorded the old description."""
    if not outcome.deciding:
        return
    task, judgement = outcome.deciding
    reading = judgement.reading
    if not reading or not reading.agent or not reading.live_runs:
        return
    recorded = _recording_of_the_baseline(outcome.plan, task)
    if not recorded:
        return
    change = agent_change(recorded.agent, reading.agent)
    old_model, model = recorded.agent.models(reading.agent)
    if change and _baseline_does_worse_today(judgement, recorded):
        yield Note(f"The old description does worse today too: the agent changed, not the description ({change}).")
    elif old_model != model:
        yield Note(f"The agent changed since the last recording ({change}).")


def _recording_of_the_baseline(plan: Plan, task: Task) -> Measurement | None:
    # The reason of a drift names the change of agent itself.
    if task.purpose is Purpose.DRIFT or not task.before:
        return None
    for measurement in plan.history().measurements:
        if measurement.entry == task.before:
            return measurement
    return None


def _baseline_does_worse_today(judgement: Judgement, recorded: Measurement) -> bool:
    return any(_was_good_and_fails(case, recorded) for case in judgement.cases)


def _was_good_and_fails(case: CaseResult, recorded: Measurement) -> bool:
    if not case.baseline or case.key not in recorded.cases:
        return False
    then = recorded.cases[case.key].tally.good(case.should_trigger)
    today = case.baseline.good(case.should_trigger)
    return then.rate == 1 and today.rate < 0.5


def _of_baseline(outcome: Outcome) -> Iterator[Note]:
    if outcome.by_model and _rises_from_zero(outcome.by_model):
        yield Note("The baseline is zero, so this is judged as a new skill.")
    if base := outcome.plan.base:
        yield Note(f"Its recording did not cover the commits since {base}, so it is compared with that.")


def _rises_from_zero(judgement: Judgement) -> bool:
    if not judgement.reading:
        return False
    return judgement.reading.baseline_is_zero and not judgement.is_zero


def _of_unchanged_skill(plan: Plan, checked: Checked) -> Iterator[Note]:
    """For a skill that is compared with its recording, as the change leaves its entry alone."""
    if not plan.is_rechecked or plan.is_invalid:
        return
    change = plan.change
    has_a_baseline = bool(plan.tasks and plan.tasks[0].before)
    if has_a_baseline and not plan.history().current(change.after.listed):
        yield Note("The entry changed since it was recorded, so its recording is the baseline.")
    if checked.request.save:
        return
    if change.old_recording and not change.recording:
        yield Note("This change deletes its recording.")


def _of_matcher(plan: Plan) -> Iterator[Note]:
    if plan.runner == MATCHER and plan.change.entry_changed and plan.change.before:
        yield Note("The entry changed, but the triggers runner reads trigger fields only.")
    if plan.matched and _passes_with_no_hit(plan.matched):
        yield Note("The trigger fields match no positive case, so the eval set does not protect them.")


def _passes_with_no_hit(judgement: Judgement) -> bool:
    if judgement.verdict is not Verdict.PASS or not judgement.candidate:
        return False
    return judgement.candidate.recall == 0


def _of_acceptance(plan: Plan, checked: Checked) -> Iterator[Note]:
    request = checked.request
    was_asked_for = request.accept and plan.selected.is_named and not request.all
    if was_asked_for and plan.change.folder not in checked.accepted:
        yield Note("Nothing was accepted: there is no regression that can be.")


def _is_stopped(judgement: Judgement) -> bool:
    """Whether it was refused, or lacks the runs for a verdict."""
    if judgement.unmet or judgement.verdict in (Verdict.REGRESSION, Verdict.ZERO_BASELINE, Verdict.DRIFT):
        return True
    return judgement.verdict is Verdict.UNMEASURED and bool(judgement.obstacle)
