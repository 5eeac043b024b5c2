"""What is worth knowing about one skill, besides its verdict."""

from collections.abc import Iterator, Sequence

from skillgate.changes.cases import LeftOut, required
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.request import Request
from skillgate.judge.result import CaseResult, Edit, Key, Status, Verdict
from skillgate.judge.task import Measurement, Purpose
from skillgate.repo.snapshot import join, under
from skillgate.reports.obstacles import agent_change
from skillgate.reports.plain import count
from skillgate.reports.result import Note
from skillgate.runners import MATCHER
from skillgate.skills.faults import first_few, quoted

# On real commits, 6% lose more of their wording than this.
_NOTABLE_DROP = 0.2
_MOST_NAMED = 3


def remarks(outcome: Outcome, checked: Checked, coverage_drop: float | None) -> Iterator[Note]:
    request = checked.request
    yield from _of_cases(outcome, checked.changes)
    yield from _of_left_out(outcome)
    yield from _of_plugin(outcome.plan.change)
    if coverage_drop is not None:
        hint = "Look at what was cut." if coverage_drop > _NOTABLE_DROP else "That proves nothing."
        movement = f"fell by {coverage_drop:.0%}" if coverage_drop >= 0.005 else "did not fall"
        yield Note(f"A hint, not a measurement: wording coverage of the positive queries {movement}. {hint}")
    yield from _of_agent(outcome)
    yield from _of_baseline(outcome, request)
    yield from _of_matcher(outcome)
    is_asked_for = request.accept and outcome.plan.selected.is_named and not request.all
    if is_asked_for and outcome.plan.change.folder not in checked.accepted:
        yield Note("Nothing was accepted: there is no regression that can be.")


def _of_cases(outcome: Outcome, changes: Changes) -> Iterator[Note]:
    change = outcome.plan.change
    if not change.cases_changed:
        return
    lost = {case.prompt for case in outcome.overall.cases if case.status in (Status.LOST, Status.MISSED)}
    for item in change.cases:
        query, prompt = item.case.query, item.case.prompt
        groups = changes.groups_of(change.folder) if item.is_given_up and prompt not in lost else []
        heirs = dict.fromkeys(heir for group in groups for heir in group.claimants(prompt))
        if heirs:
            yield Note(f"This change hands the case {quoted(query)} over to {', '.join(heirs)}.")
        elif item.edit in (Edit.REMOVED, Edit.RELABELLED):
            yield Note(f"This change {item.edit} the case {quoted(query)}.")
    waived = required(change.old_evals.cases) - required(change.evals.cases)
    for item in change.cases:
        if Key(item.case.prompt) in waived and not item.edit:
            yield Note(f"This change no longer requires the case {quoted(item.case.query)}.")


def _of_left_out(outcome: Outcome) -> Iterator[Note]:
    plan = outcome.plan
    if plan.runner != MATCHER and (outcome.by_model or plan.change.cases_changed):
        yield from map(Note, of_left_out([plan.change.left_out], plan.runner))


def of_left_out(found: Sequence[LeftOut], runner: str) -> Iterator[str]:
    """`found` has an item for each skill."""
    if queries := [quoted(case.query) for each in found for case in each.with_workspace]:
        what = f"{count(len(queries), 'case')} with a workspace"
        yield f"The {runner} runner has no files, so it left out {what}: {first_few(queries, _MOST_NAMED)}."
    if queries := list(dict.fromkeys(quoted(case.query) for each in found for case in each.torn)):
        yield (
            f"Left out, as both a positive and a negative: {first_few(queries, _MOST_NAMED)}. "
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


def _of_agent(outcome: Outcome) -> Iterator[Note]:
    if not outcome.deciding or outcome.deciding.task.purpose is Purpose.DRIFT:
        return
    task, judgement = outcome.deciding
    reading = judgement.reading
    if not reading or not reading.agent or not reading.live_runs or not task.before:
        return
    recorded = next((found for found in outcome.plan.history().measurements if found.entry == task.before), None)
    if not recorded or not (change := agent_change(recorded.agent, reading.agent)):
        return
    old_model, model = recorded.agent.models(reading.agent)
    if any(_was_good_and_fails(case, recorded) for case in judgement.cases):
        yield Note(f"The old description does worse today too: the agent changed, not the description ({change}).")
    elif old_model != model:
        yield Note(f"The agent changed since the last recording ({change}).")


def _was_good_and_fails(case: CaseResult, recorded: Measurement) -> bool:
    if not case.baseline or case.key not in recorded.cases:
        return False
    then = recorded.cases[case.key].tally.good(case.should_trigger)
    return then.rate == 1 and case.baseline.good(case.should_trigger).rate < 0.5


def _of_baseline(outcome: Outcome, request: Request) -> Iterator[Note]:
    plan, change, by_model = outcome.plan, outcome.plan.change, outcome.by_model
    reading = by_model.reading if by_model else None
    if by_model and reading and reading.baseline_is_zero and not by_model.is_zero:
        yield Note("The baseline is zero, so this is judged as a new skill.")
    if plan.base:
        yield Note(f"Its recording did not cover the commits since {plan.base}, so it is compared with that.")
    if not plan.is_held or plan.is_invalid:
        return
    if plan.tasks and plan.tasks[0].before and not plan.history().current(change.after.listed):
        yield Note("The entry changed since it was recorded, so its recording is the baseline.")
    if not request.save and change.old_recording and not change.recording:
        yield Note("This change deletes its recording.")


def _of_matcher(outcome: Outcome) -> Iterator[Note]:
    plan, matched = outcome.plan, outcome.plan.matched
    if plan.runner == MATCHER and plan.change.entry_changed and plan.change.before:
        yield Note("The entry changed, but the triggers runner reads trigger fields only.")
    if matched and matched.verdict is Verdict.PASS and matched.candidate and matched.candidate.recall == 0:
        yield Note("The trigger fields match no positive case, so the eval set does not protect them.")
