"""Skills with no eval set: those that were judged on drafted cases, and those that were not gated."""

import os
from collections.abc import Iterator, Sequence

from skillgate import settings
from skillgate.errors import SkillgateError
from skillgate.gate.drafting import sets
from skillgate.gate.outcome import Checked, Outcome, one_a_skill
from skillgate.judge.result import Verdict
from skillgate.repo.snapshot import Folder
from skillgate.reports import commands
from skillgate.reports.plain import argument, count
from skillgate.reports.result import Note
from skillgate.skills.names import RECORDINGS


def of_skill(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    """For a skill whose cases were drafted, or should have been."""
    undrafted = outcome.scope.undrafted
    if not undrafted:
        yield _of_drafted_cases(outcome, checked)
    elif undrafted.is_zero:
        yield Note(
            "The old description fired on none of the cases that were drafted for it, so they say nothing. "
            f"Write its own in {sets.target(outcome.change.folder)}."
        )


def _of_drafted_cases(outcome: Outcome, checked: Checked) -> Note:
    change = outcome.change
    path = sets.target(change.folder)
    source = "the old description" if change.old_entry else "its instructions"
    drafted = f"It has no eval set, so a model drafted {count(len(change.evals.drafted), 'case')} from {source}."
    if path in checked.saved_sets:
        return Note(f"{drafted} They are model-labelled. Correct them in {path}.")
    if checked.request.staged and path in checked.changes.unstaged:
        root = change.catalog.snapshot.root
        unstaged = [found for found in (path, RECORDINGS) if os.path.exists(os.path.join(root, found))]
        return Note(f"{drafted} The work tree holds a set that is not staged:", commands.git_add(unstaged))
    text = f"{drafted} To keep them in {path}, where you can correct them and CI replays them:"
    return Note(text, commands.record_change(outcome.scope, checked.request))


def without_evals(checked: Checked) -> Iterator[Note]:
    """The notes at the end of a check about all the skills that it did not gate."""
    ungated = [outcome for outcome in checked.outcomes if outcome.overall.verdict is Verdict.NO_EVALS]
    draftable = []
    for outcome in one_a_skill(ungated):
        skill = outcome.change.after
        if files := outcome.change.evals.files:
            yield Note(f"Warning: {files[0]} has no case for a model, so no edit to {skill.path} is gated. Add some.")
        elif skill.entry:
            draftable.append(outcome)
        else:
            yield Note(f"Warning: {skill.path} has no eval set, and no description to draft one from.")
    if draftable:
        yield _how_to_draft(draftable, checked)
        yield from _of_unstaged_setting(checked)


def _how_to_draft(draftable: Sequence[Outcome], checked: Checked) -> Note:
    changes = [outcome.change for outcome in draftable]
    subject = f"{len(changes)} skills have"
    target = "--all"
    if len(changes) == 1:
        subject = f"{changes[0].after.path} has"
        target = argument(changes[0].after.path)
    command = commands.skillgate("draft", target, commands.agent_flags(checked.request.flags))

    lack = f"{subject} no eval set"
    advice = "Draft one:"
    if any(checked.passed_over.get(change.folder) for change in changes):
        lack = f"{subject} no case that was read"
        advice = "Mend that, or draft a set:"

    if checked.changes.settings.require_evals:
        return Note(f"{lack}, and require-evals demands one. {advice}", command)
    if not _drafts(checked.changes.settings):
        return Note(f"Warning: {lack}, so no edit there is gated. {advice}", command)
    if any(change.changes_listing for change in changes):
        return Note(f"Warning: {lack}, and this change to it was not gated. {advice}", command)
    return Note(f"{lack}, so an edit will be judged on drafted cases. To have a set before that:", command)


def _drafts(given: settings.Settings) -> bool:
    return given.on_no_evals == "draft"


def _of_unstaged_setting(checked: Checked) -> Iterator[Note]:
    """`init` has just turned drafting on, and the commit does not hold that yet."""
    in_force = checked.changes.settings
    if not checked.request.staged or in_force.require_evals or _drafts(in_force):
        return
    try:
        on_disk = settings.load(Folder(checked.changes.snapshots.repository.root))
    except SkillgateError:
        return
    if _drafts(on_disk):
        text = f"{on_disk.source} would have cases drafted for it, but that setting is not staged:"
        yield Note(text, commands.git_add([on_disk.source]))
