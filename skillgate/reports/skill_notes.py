"""The notes under one skill's verdict: what else is worth knowing of it, and then what to do next."""

from collections.abc import Iterator, Sequence

from skillgate.changes.cases import LeftOut, required
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.scope import Scope
from skillgate.judge.question import Lack, Measurement, Question
from skillgate.judge.result import CaseEdit, CaseResult, Key, Status, Verdict
from skillgate.judge.verdict import Answer
from skillgate.repo.snapshot import join, under
from skillgate.reports import drafts, next_steps, other_bases
from skillgate.reports.commands import record_change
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
    scope = outcome.scope
    if scope.change.cases_changed:
        yield from _of_edited_cases(outcome, checked.changes)
        yield from _of_cases_no_longer_required(scope.change)
    yield from _of_cases_left_out(outcome)
    yield from _of_plugin(scope.change)
    if coverage_drop is not None:
        yield _of_coverage(coverage_drop)
    yield from _of_agent(outcome)
    yield from _of_baseline(outcome)
    yield from _of_unchanged_skill(outcome, checked)
    yield from _of_matcher(outcome)
    yield from _of_acceptance(scope, checked)
    yield from _with_commands(outcome, checked)


def _with_commands(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    scope = outcome.scope
    if scope.undrafted or outcome.is_on_drafted_cases:
        yield from drafts.of_skill(outcome, checked)
    if (outcome.owed or outcome.others) and not checked.is_a_refused_commit:
        yield from other_bases.notes(outcome, checked.request)
    if _is_stopped(outcome.overall):
        yield from next_steps.notes(outcome, checked)
    elif text := why_to_record(outcome, checked):
        yield Note(text, record_change(scope, checked.request))


def _of_edited_cases(outcome: Outcome, changes: Changes) -> Iterator[Note]:
    change = outcome.change
    lost = {case.prompt for case in outcome.overall.cases if case.status in (Status.LOST, Status.MISSED)}
    for item in change.cases:
        heirs = []
        if item.is_given_up and item.case.prompt not in lost:
            heirs = _heirs(item.case.prompt, change, changes)
        if heirs:
            yield Note(f"This change hands the case {quoted(item.case.query)} over to {', '.join(heirs)}.")
        elif item.edit in (CaseEdit.REMOVED, CaseEdit.RELABELLED):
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
    scope = outcome.scope
    if scope.runner == MATCHER:
        return
    if outcome.by_model or scope.change.cases_changed:
        yield from map(Note, of_left_out([scope.change.left_out], scope.runner))


def of_left_out(by_skill: Sequence[LeftOut], runner: str) -> Iterator[str]:
    """The cases that the runner was not given, and why."""
    with_workspace = []
    with_history = []
    with_both_labels = []
    for left_out in by_skill:
        with_workspace += [quoted(case.query) for case in left_out.with_workspace]
        with_history += [quoted(case.query) for case in left_out.with_history]
        with_both_labels += [quoted(case.query) for case in left_out.torn]
    if with_workspace:
        cases = f"{count(len(with_workspace), 'case')} with a workspace"
        yield f"The {runner} runner has no files, so it left out {cases}: {first_few(with_workspace, _MOST_NAMED)}."
    if with_history:
        cases = f"{count(len(with_history), 'case')} with a history"
        queries = first_few(with_history, _MOST_NAMED)
        yield f"The {runner} runner takes no earlier turns, so it left out {cases}: {queries}."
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
    answer = outcome.by_model
    if not answer or not answer.question:
        return
    reading = answer.reading
    if not reading or not reading.agent or not reading.live_runs:
        return
    recorded = _recording_of_the_baseline(outcome.scope, answer.question)
    if not recorded:
        return
    change = agent_change(recorded.agent, reading.agent)
    old_model, model = recorded.agent.models(reading.agent)
    if change and _baseline_does_worse_today(answer, recorded):
        yield Note(f"The old description does worse today too: the agent changed, not the description ({change}).")
    elif old_model != model or recorded.agent.settings != reading.agent.settings:
        yield Note(f"The agent changed since the last recording ({change}).")


def _recording_of_the_baseline(scope: Scope, question: Question) -> Measurement | None:
    if not question.before:
        return None
    for measurement in scope.history().measurements:
        if measurement.entry == question.before:
            return measurement
    return None


def _baseline_does_worse_today(answer: Answer, recorded: Measurement) -> bool:
    return any(_was_good_and_fails(case, recorded) for case in answer.cases)


def _was_good_and_fails(case: CaseResult, recorded: Measurement) -> bool:
    if not case.baseline or case.key not in recorded.cases:
        return False
    then = recorded.cases[case.key].tally.good(case.should_trigger)
    today = case.baseline.good(case.should_trigger)
    return then.rate == 1 and today.rate < 0.5


def _of_baseline(outcome: Outcome) -> Iterator[Note]:
    if outcome.by_model and _rises_from_zero(outcome.by_model):
        yield Note("The baseline is zero, so this is judged as a new skill.")
    answer = outcome.by_model
    if answer and answer.is_new and answer.gap and answer.gap.lack is Lack.APART:
        siblings = first_few(list(answer.gap.names), _MOST_NAMED)
        yield Note(f"It and {siblings} were edited apart, and are measured here in one listing.")
    if base := outcome.scope.base:
        yield Note(f"Compared with {base}, as its recording did not cover the commits since then.")


def _rises_from_zero(answer: Answer) -> bool:
    if not answer.reading:
        return False
    return answer.reading.baseline_is_zero and not answer.is_zero


def _of_unchanged_skill(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    """For a skill that is compared with its recording, as the change leaves its entry alone."""
    scope = outcome.scope
    if not scope.is_rechecked or scope.is_invalid:
        return
    change = scope.change
    has_a_baseline = any(question.before for question in outcome.matches)
    if has_a_baseline and not scope.history().own.is_of(change.after.listed) and scope.history().measurements:
        yield Note("The entry changed since it was recorded, so its recording is the baseline.")
    if checked.request.save and not checked.request.stages:
        return
    if change.old_recording and not change.recording:
        yield Note("This change deletes its recording.")


def _of_matcher(outcome: Outcome) -> Iterator[Note]:
    if outcome.scope.runner == MATCHER and outcome.change.entry_changed and outcome.change.before:
        yield Note("The entry changed, but the triggers runner reads trigger fields only.")
    if outcome.matched and _passes_with_no_hit(outcome.matched):
        yield Note("The trigger fields match no positive case, so the eval set does not protect them.")


def _passes_with_no_hit(answer: Answer) -> bool:
    if answer.verdict is not Verdict.PASS or not answer.candidate:
        return False
    return answer.candidate.recall == 0


def _of_acceptance(scope: Scope, checked: Checked) -> Iterator[Note]:
    request = checked.request
    was_asked_for = request.accept and scope.selected.is_named and not request.all
    if was_asked_for and scope.change.folder not in checked.accepted:
        yield Note("Nothing was accepted: there is no regression that can be.")


def _is_stopped(answer: Answer) -> bool:
    """Whether it was refused, or lacks the runs for a verdict."""
    stopping = (Verdict.REGRESSION, Verdict.ZERO_BASELINE, Verdict.DRIFT, Verdict.UNMEASURED)
    return bool(answer.unmet) or answer.verdict in stopping
