"""The notes of a check: what else is worth knowing, and what to do next, with the command that does it.

A kind of note is one function, which decides whether it has anything to say, and its row in one of the two tables.
"""

import json
import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from skillgate import settings
from skillgate.changes.cases import LeftOut, required
from skillgate.errors import SkillgateError
from skillgate.evals.evalsets import PassedOver
from skillgate.gate import drafting
from skillgate.gate.inventory import has_unrecorded
from skillgate.gate.outcome import Checked, Outcome, one_a_skill
from skillgate.gate.request import Mode
from skillgate.judge.question import Lack, Origin
from skillgate.judge.result import CaseEdit, Key, Status, Verdict
from skillgate.judge.verdict import Answer, Ground, worst
from skillgate.recordings.store import path_of
from skillgate.repo.commit import Hindrance
from skillgate.repo.snapshot import Folder, join, under
from skillgate.reports import commands, coverage, limits
from skillgate.reports.plain import argument, count
from skillgate.reports.reasons import agent_change, reason
from skillgate.reports.result import Note
from skillgate.runners import MATCHER, RUNNERS
from skillgate.skills.faults import first_few, quoted
from skillgate.skills.names import RECORDINGS

_MOST_NAMED = 3
# A suite may have a hundred case folders that test outputs alone.
_MOST_FILES_NAMED = 10
# On real commits, 6% lose more of their wording than this.
_NOTABLE_DROP = 0.2
# Anything less would be shown as 0%.
_LEAST_DROP = 0.005


def under_a_skill(outcome: Outcome, checked: Checked) -> list[Note]:
    """The notes under one skill's verdict. Those with a command come last."""
    kinds = (
        _edited_cases,
        _cases_left_out,
        _missing_from_its_plugin,
        _coverage_hint,
        _changed_agent,
        _baseline,
        _trigger_fields,
        _nothing_accepted,
        _drafted_cases,
        _other_bases,
        _next_step,
    )
    return [note for kind in kinds for note in kind(outcome, checked)]


def at_the_end(checked: Checked) -> list[Note]:
    """The notes that belong to no one skill."""
    kinds = (
        _removals_and_prefixes,
        _missing_submodules,
        _unread_files,
        _ungated_skills,
        _outdated_recordings,
        _caveats_of_runners,
        _misplaced_recordings,
        _unstaged_edits,
        _added_to_the_commit,
        _saved_files,
        limits.notes,
    )
    return [note for kind in kinds for note in kind(checked)]


# Under a skill: what else is worth knowing


def _edited_cases(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    change = outcome.change
    if not change.cases_changed:
        return
    lost = {case.prompt for case in outcome.overall.cases if case.status in (Status.LOST, Status.MISSED)}
    for item in change.cases:
        # The siblings that have it as a positive case after the change.
        heirs = []
        if item.is_given_up and item.case.prompt not in lost:
            groups = checked.changes.groups_of(change.folder)
            heirs = [name for group in groups for name in group.claimants(item.case.prompt)]
        if heirs:
            names = ", ".join(dict.fromkeys(heirs))
            yield Note(f"This change hands the case {quoted(item.case.query)} over to {names}.")
        elif item.edit in (CaseEdit.REMOVED, CaseEdit.RELABELLED):
            yield Note(f"This change {item.edit} the case {quoted(item.case.query)}.")
    waived = required(change.old_evals.cases) - required(change.evals.cases)
    for item in change.cases:
        if Key(item.case.prompt) in waived and not item.edit:
            yield Note(f"This change no longer requires the case {quoted(item.case.query)}.")


def _cases_left_out(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    runner = outcome.scope.runner
    if runner != MATCHER and (outcome.by_model or outcome.change.cases_changed):
        yield from map(Note, of_left_out([outcome.change.left_out], runner))


def of_left_out(by_skill: Sequence[LeftOut], runner: str) -> Iterator[str]:
    """The cases that the runner was not given, and why."""
    words = {
        Ground.NO_FILES: "The {runner} runner has no files, so it left out {cases} with a workspace: {queries}.",
        Ground.NO_HISTORY: (
            "The {runner} runner takes no earlier turns, so it left out {cases} with a history: {queries}."
        ),
        Ground.TORN_CASES: (
            "Left out, as both a positive and a negative: {queries}. "
            "A model does not see a case's files. To tell two cases apart, name the file in each query."
        ),
    }
    for ground, text in words.items():
        queries = [quoted(case.query) for left_out in by_skill for case in left_out.by_ground[ground]]
        if ground is Ground.TORN_CASES:
            queries = list(dict.fromkeys(queries))
        if queries:
            yield text.format(runner=runner, cases=count(len(queries), "case"), queries=first_few(queries, _MOST_NAMED))


def _missing_from_its_plugin(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    """For a new skill that its author may have forgotten to list."""
    change = outcome.change
    if change.before or change.folder in change.catalog.groups.mounts:
        return
    for plugin in change.catalog.found.plugins.found:
        if under(change.folder, join(plugin.root, "skills")):
            yield Note(f"No plugin loads this skill. To have it loaded, add its folder to skills in {plugin.manifest}.")
            return


def _coverage_hint(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    drop = coverage.drop(outcome)
    if drop is None:
        return
    fall = f"fell by {drop:.0%}" if drop >= _LEAST_DROP else "did not fall"
    advice = "Look at what was cut" if drop > _NOTABLE_DROP else "That proves nothing"
    yield Note(f"A hint, not a measurement: wording coverage of the positive queries {fall}. {advice}.")


def _changed_agent(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    """For live runs by another agent or model than the one that recorded the old description."""
    answer = outcome.by_model
    if not answer or not answer.question or not answer.question.before:
        return
    if not answer.reading or not answer.reading.agent or not answer.reading.live_runs:
        return
    measurements = outcome.scope.history().measurements
    recorded = next((found for found in measurements if found.entry == answer.question.before), None)
    if not recorded:
        return
    agent = answer.reading.agent
    change = agent_change(recorded.agent, agent)
    old_model, model = recorded.agent.models(agent)
    a_good_case_fails_today = any(
        recorded.cases[case.key].tally.good(case.should_trigger).rate == 1
        and case.baseline.good(case.should_trigger).rate < 0.5
        for case in answer.cases
        if case.baseline and case.key in recorded.cases
    )
    if change and a_good_case_fails_today:
        yield Note(f"The old description does worse today too: the agent changed, not the description ({change}).")
    elif old_model != model or recorded.agent.settings != agent.settings:
        yield Note(f"The agent changed since the last recording ({change}).")


def _baseline(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    """What the skill was compared with, where that is not simply its old entry."""
    scope, change, answer = outcome.scope, outcome.change, outcome.by_model
    if answer and answer.reading and answer.reading.baseline_is_zero and not answer.is_zero:
        yield Note("The baseline is zero, so this is judged as a new skill.")
    if answer and answer.is_new and answer.gap and answer.gap.lack is Lack.APART:
        siblings = first_few(list(answer.gap.names), _MOST_NAMED)
        yield Note(f"It and {siblings} were edited apart, and are measured here in one listing.")
    if scope.base:
        yield Note(f"Compared with {scope.base}, as its recording did not cover the commits since then.")
    if not scope.is_rechecked or scope.is_invalid:
        return
    # The change leaves its entry alone, so it is compared with its recording.
    has_a_baseline = any(question.before for question in outcome.matches)
    if has_a_baseline and not scope.history().own.is_of(change.after.listed) and scope.history().measurements:
        yield Note("The entry changed since it was recorded, so its recording is the baseline.")
    is_recording = checked.request.save and not checked.request.stages
    if change.old_recording and not change.recording and not is_recording:
        yield Note("This change deletes its recording.")


def _trigger_fields(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    if outcome.scope.runner == MATCHER and outcome.change.entry_changed and outcome.change.before:
        yield Note("The entry changed, but the triggers runner reads trigger fields only.")
    matched = outcome.matched
    if matched and matched.verdict is Verdict.PASS and matched.candidate and matched.candidate.recall == 0:
        yield Note("The trigger fields match no positive case, so the eval set does not protect them.")


def _nothing_accepted(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    was_asked_for = checked.request.accept and outcome.scope.selected.is_named and not checked.request.all
    if was_asked_for and outcome.folder not in checked.accepted:
        yield Note("Nothing was accepted: there is no regression that can be.")


# Under a skill: what to do next


def _drafted_cases(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    """For a skill whose cases were drafted, or should have been."""
    change = outcome.change
    path = drafting.target(change.folder)
    undrafted = outcome.scope.undrafted
    if undrafted and undrafted.is_zero:
        yield Note(
            "The old description fired on none of the cases that were drafted for it, so they say nothing. "
            f"Write its own in {path}."
        )
    if undrafted or not outcome.is_on_drafted_cases:
        return
    source = "the old description" if change.old_entry else "its instructions"
    drafted = f"It has no eval set, so a model drafted {count(len(change.evals.drafted), 'case')} from {source}."
    if path in checked.saved_sets:
        yield Note(f"{drafted} They are model-labelled. Correct them in {path}.")
    elif checked.request.staged and path in checked.changes.unstaged:
        root = change.catalog.snapshot.root
        unstaged = [found for found in (path, RECORDINGS) if os.path.exists(os.path.join(root, found))]
        yield Note(f"{drafted} The work tree holds a set that is not staged:", commands.git_add(unstaged))
    else:
        text = f"{drafted} To keep them in {path}, where you can correct them and CI replays them:"
        yield Note(text, commands.record_change(outcome.scope, checked.request))


def _other_bases(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    """What a later check against another base will say, where that is worse than today's verdict."""
    today = outcome.by_model
    if checked.is_a_refused_commit or (today and today.verdict is Verdict.UNMEASURED):
        return
    refused_today = today.question if today and today.verdict is Verdict.REGRESSION else None

    def against(base: str, answer: Answer, when: str, base_flag: str = "") -> Iterator[Note]:
        is_todays_refusal = refused_today and answer.question and refused_today.before == answer.question.before
        if answer.verdict is Verdict.UNMEASURED:
            yield Note(f"A replay against {base} will be unmeasured: {reason(answer)}.")
        elif answer.verdict is Verdict.REGRESSION and not is_todays_refusal:
            text = f"Against {base} this is a regression: {reason(answer)}."
            if answer.is_acceptable:
                command = commands.record(outcome.scope, checked.request, base_flag, commands.ACCEPT)
                yield Note(f"{text} If it is meant, accept it {when}:", command)
            else:
                yield Note(text)

    for answer in outcome.owed:
        assert answer.question
        yield from against(answer.question.base, answer, "once this is committed")
    for other in outcome.others:
        if found := worst(other.answers):
            base = other.scope.base or "HEAD"
            yield from against(base, found, "now", commands.flags({"base": base}))


def _next_step(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    overall = outcome.overall
    if overall.verdict is Verdict.REGRESSION and overall.is_acceptable:
        # Its ways out come last in a report.
        return
    if overall.unmet:
        yield Note('A required case cannot be accepted as lost. Mend the skill, or take "required" off the case.')
    elif overall.verdict in (Verdict.REGRESSION, Verdict.ZERO_BASELINE):
        yield Note("A zero never passes and cannot be accepted. Mend the skill, or its positive cases.")
    elif overall.verdict is Verdict.DRIFT:
        command = commands.record(outcome.scope, checked.request, "--fresh")
        yield Note("The recorded figures stay. Reword it for today's agent, or take today's as they are:", command)
    elif overall.verdict is not Verdict.UNMEASURED:
        if text := _why_to_record(outcome, checked):
            yield Note(text, commands.record_change(outcome.scope, checked.request))
    elif not overall.obstacle:
        yield _how_to_mend_its_files(outcome, checked)
    elif not outcome.is_limited:
        # `limits.notes` says what to do about a limit, once for the whole call.
        yield from _how_to_get_runs(outcome, checked)


def _why_to_record(outcome: Outcome, checked: Checked) -> str:
    """Why a skill that was not refused should be recorded even so. Empty if a later replay has all that it needs."""
    scope, change, request = outcome.scope, outcome.change, checked.request
    if outcome.is_on_drafted_cases or scope.is_invalid or scope.runner == MATCHER:
        return ""
    if request.stages and outcome.folder not in checked.left_out:
        # The commit carries its recording, or the next try will. Only added cases are left to the user.
        if change.changes_listing or scope.completes:
            return ""
    elif request.save and not request.stages:
        return ""
    elif outcome.live_runs or scope.undrafted:
        if request.reuses and (scope.undrafted or any(answer.gap for answer in outcome.answers)):
            return "CI cannot replay this until it is recorded, which reuses these runs:"
        return ""
    elif change.misplaced and len(checked.misplaced) == 1:
        return "Its recording still has the old name. Move it:"

    if scope.is_rechecked or change.cases_changed:
        current = scope.history().current(change.after.listed)
        if current and (lacking := sum(Key(prompt) not in current.cases for prompt in change.labels)):
            return f"The recording lacks {lacking} of the cases. Add them:"
    return ""


def _how_to_mend_its_files(outcome: Outcome, checked: Checked) -> Note:
    """For a skill that no agent could measure as its files stand."""
    overall = outcome.overall
    if overall.ground is Ground.MISSING_SIBLINGS:
        return Note("Fetch it:", commands.fetch(overall.unreadable[0], outcome.change.catalog.snapshot.root))
    if overall.unreadable or overall.ground is Ground.NO_DESCRIPTION:
        return Note("Mend the error that this finds there:", "skillgate lint")
    advice = {
        Ground.UNDRAFTED: f"Write its cases in {drafting.target(outcome.folder)}, or have them drafted again:",
        Ground.NO_FILES: "Give it a positive case with no workspace, or use a runner that has files. Then:",
        Ground.NO_HISTORY: "Give it a positive case with no history, or use the claude runner or an API's. Then:",
        Ground.DROPPED: "Mend the file so that the agent lists it. Then:",
    }
    text = advice.get(overall.ground, "Give it a positive case that a model can be asked. Then:")
    return Note(text, commands.record_change(outcome.scope, checked.request))


def _how_to_get_runs(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    """For a skill that neither an agent nor a recording answered for."""
    request = checked.request
    agent = commands.agent_flags(request.flags)
    if request.mode is Mode.LIVE:
        text = "Live mode takes no recording, so the agent has to answer. To see why it does not:"
        yield Note(text, commands.skillgate("doctor", agent))
        return
    if request.staged and path_of(outcome.folder) in checked.changes.unstaged:
        yield Note("The work tree holds a recording that is not staged:", commands.git_add([RECORDINGS]))
    if outcome.overall.gap and outcome.overall.gap.lack is Lack.APART:
        text = (
            "On a branch that has both edits, one record mends this, with no more runs than those edits take. "
            "Commit the recording:"
        )
        yield Note(text, commands.skillgate("record", agent, commands.base_flag_of(outcome.scope)))
    else:
        text = "Measure it where an agent answers, and commit the recording:"
        yield Note(text, commands.record_change(outcome.scope, request))


# At the end: what was not checked, or not as it stands


def _removals_and_prefixes(checked: Checked) -> Iterator[Note]:
    if not checked.request.leads:
        return
    for folder in checked.changes.removed:
        yield Note(f"{folder or 'The skill at the root'} was removed.")
    for prefix in checked.changes.loading.new_prefixes():
        text = f"Claude Code now lists skills as {prefix}:NAME. The new prefix alone was not measured. To do that:"
        yield Note(text, "skillgate check --all --mode live")


def _missing_submodules(checked: Checked) -> Iterator[Note]:
    if not checked.request.leads:
        return
    snapshots = checked.changes.snapshots
    missing = checked.changes.not_excluded(snapshots.missing) if checked.request.all else []
    for path in (*checked.uncompared, *missing):
        pattern = json.dumps(f"{path}/**", ensure_ascii=False)
        text = (
            f"Warning: the submodule {path} was not checked, as a commit of it is not here. "
            f"If it has no skill of yours, add {pattern} to the exclude setting. Otherwise fetch it with its history:"
        )
        yield Note(text, commands.fetch(path, snapshots.repository.root))


def _unread_files(checked: Checked) -> Iterator[Note]:
    yield from map(Note, passed_over(chain.from_iterable(checked.passed_over.values())))
    if checked.ignored:
        yield Note(ignored_by_git(checked.ignored))


def passed_over(found: Iterable[PassedOver]) -> Iterator[str]:
    """The lines that name the eval files which were found and not read, one for each reason."""
    by_reason: dict[str, list[str]] = {}
    for path, why in dict.fromkeys(found):
        by_reason.setdefault(why, []).append(path)
    for why, paths in by_reason.items():
        names = ", ".join(paths[:_MOST_FILES_NAMED])
        if rest := paths[_MOST_FILES_NAMED:]:
            names += f" and {len(rest)} more that `skillgate list --format json` names"
        yield f"Passed over: {names} ({why})."


def ignored_by_git(paths: Sequence[str]) -> str:
    it = "it" if len(paths) == 1 else "them"
    return (
        f"Warning: git ignores {first_few(list(paths), _MOST_FILES_NAMED)}, "
        f"so clones will lack {it} and no check uses {it}. "
        f"Take {it} out of .gitignore, or add {it} to the exclude setting."
    )


def _ungated_skills(checked: Checked) -> Iterator[Note]:
    ungated = [outcome for outcome in checked.outcomes if outcome.overall.verdict is Verdict.NO_EVALS]
    draftable = []
    for outcome in one_a_skill(ungated):
        skill = outcome.change.after
        if files := outcome.change.evals.files:
            yield Note(f"Warning: {files[0]} has no case for a model, so no edit to {skill.path} is gated. Add some.")
        elif skill.entry:
            draftable.append(outcome.change)
        else:
            yield Note(f"Warning: {skill.path} has no eval set, and no description to draft one from.")
    if not draftable:
        return

    subject, target = f"{len(draftable)} skills have", "--all"
    if len(draftable) == 1:
        subject, target = f"{draftable[0].after.path} has", argument(draftable[0].after.path)
    command = commands.skillgate("draft", target, commands.agent_flags(checked.request.flags))
    lack, advice = f"{subject} no eval set", "Draft one:"
    if any(checked.passed_over.get(change.folder) for change in draftable):
        lack, advice = f"{subject} no case that was read", "Mend that, or draft a set:"

    if checked.changes.settings.require_evals:
        yield Note(f"{lack}, and require-evals demands one. {advice}", command)
    elif checked.changes.settings.on_no_evals != "draft":
        yield Note(f"Warning: {lack}, so no edit there is gated. {advice}", command)
        yield from _drafting_is_not_staged(checked)
    elif any(change.changes_listing for change in draftable):
        yield Note(f"Warning: {lack}, and this change to it was not gated. {advice}", command)
    else:
        yield Note(f"{lack}, so an edit will be judged on drafted cases. To have a set before that:", command)


def _drafting_is_not_staged(checked: Checked) -> Iterator[Note]:
    """For when `init` has just turned drafting on, and the commit does not hold that yet."""
    if not checked.request.staged:
        return
    try:
        on_disk = settings.load(Folder(checked.changes.snapshots.repository.root))
    except SkillgateError:
        return
    if on_disk.on_no_evals == "draft":
        text = f"{on_disk.source} would have cases drafted for it, but that setting is not staged:"
        yield Note(text, commands.git_add([on_disk.source]))


def _outdated_recordings(checked: Checked) -> Iterator[Note]:
    outdated = one_a_skill(
        outcome for outcome in checked.outcomes if outcome.by_model and outcome.by_model.origin is Origin.OUTDATED
    )
    if outdated:
        which = (
            f"{outdated[0].change.after.path} was" if len(outdated) == 1 else f"{len(outdated)} of these skills were"
        )
        yield Note(f"Other skills have changed since {which} recorded. The replay is of the listing as it was then.")


def _caveats_of_runners(checked: Checked) -> Iterator[Note]:
    measured = [outcome for outcome in checked.outcomes if outcome.by_model and outcome.by_model.reading]
    for runner in dict.fromkeys(outcome.scope.runner for outcome in measured):
        if caveat := RUNNERS[runner].caveat:
            yield Note(caveat)


def _misplaced_recordings(checked: Checked) -> Iterator[Note]:
    """One note for a moved folder, not one for each of its skills."""
    if len(checked.misplaced) < 2 or checked.request.save:
        return
    folder = posixpath.commonpath([scope.change.folder for scope in checked.misplaced]) or "."
    command = commands.skillgate("record", argument(folder), commands.agent_flags(checked.request.flags))
    yield Note(f"{len(checked.misplaced)} recordings still have their skill's old name. Move them:", command)


def _unstaged_edits(checked: Checked) -> Iterator[Note]:
    if not checked.request.staged or checked.request.base:
        return
    for outcome in one_a_skill(checked.outcomes):
        file = outcome.change.after.file
        if outcome.scope.is_rechecked and file in checked.changes.unstaged:
            text = f"{file} has edits that are not staged, and those were not checked. For them:"
            yield Note(text, "skillgate check")


# At the end: what was written

_HINDRANCES = {
    Hindrance.IGNORED: "git ignores {paths}. Take that out of .gitignore.",
    Hindrance.ELSEWHERE: "a link or a submodule is in the way of {paths}.",
    Hindrance.EDITED: "there are unstaged changes to {paths}.",
}


def _added_to_the_commit(checked: Checked) -> Iterator[Note]:
    if not checked.request.stages:
        return
    if added := [*checked.written, *checked.saved_sets]:
        yield Note(f"Added to the commit: {first_few(added, _MOST_NAMED)}")
    if checked.staged_alone:
        yield Note(f"The unstaged changes to {first_few(list(checked.staged_alone), _MOST_NAMED)} stay as they are.")
    by_hindrance: dict[Hindrance, list[str]] = {}
    for path, hindrance in checked.left_out.values():
        by_hindrance.setdefault(hindrance, []).append(path)
    for hindrance, paths in by_hindrance.items():
        why = _HINDRANCES[hindrance].format(paths=first_few(paths, _MOST_NAMED))
        yield Note(f"The commit goes without what was measured, as {why}")


def _saved_files(checked: Checked) -> Iterator[Note]:
    """What `record` or `check --record` wrote, or why `record` wrote nothing."""
    request, written, saved_sets = checked.request, checked.written, checked.saved_sets
    if not request.save or request.stages:
        return
    for old, new in checked.miscased.items():
        command = f"git mv -f {argument(old)} {argument(new)}"
        yield Note("Git knows a recording by its old spelling. From the repository's root:", command)

    if not written and not saved_sets:
        if request.complete and not any(outcome.matches for outcome in checked.outcomes):
            yield _nothing_to_record(checked)
    elif request.in_action:
        # The Action has an output for the folder, which is of no use to a reader.
        return
    elif request.save_to:
        yield Note(f"Recordings are in {os.path.join(request.save_to, RECORDINGS)}.")
    elif written and checked.changes.snapshots.repository.is_ignored(written[0]):
        yield Note(f"Git ignores {RECORDINGS}/, so no check will see these recordings. Take it out of .gitignore.")
    else:
        what = written[0] if len(written) == 1 else f"{len(written)} recordings"
        if saved_sets:
            what += f", and saved {count(len(saved_sets), 'drafted eval set')}"
        them = "it" if len(written) + len(saved_sets) == 1 else "them"
        yield Note(f"Updated {what}. Commit {them} with the change:", commands.git_add([RECORDINGS, *saved_sets]))


def _nothing_to_record(checked: Checked) -> Note:
    """The note has a command only where that would do something."""
    for outcome in checked.outcomes:
        if outcome.scope.is_invalid or not outcome.change.after.entry or outcome.change.evals.unreadable:
            return Note("Nothing can be recorded until the errors that lint finds are mended:", "skillgate lint")
    if checked.request.all or not has_unrecorded(checked.changes.after):
        return Note("Nothing to record.")
    command = commands.skillgate("record --all", commands.agent_flags(checked.request.flags))
    return Note("Nothing to record. For skills that did not change:", command)
