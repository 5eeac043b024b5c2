"""The notes at the end of a check, which belong to no one skill."""

import json
import posixpath
from collections.abc import Iterator
from itertools import chain

from skillgate.changes.changes import Changes
from skillgate.gate.outcome import Checked, Outcome, one_a_skill
from skillgate.judge.question import Origin
from skillgate.judge.result import Verdict
from skillgate.reports import commands, drafts, limits, saved_files
from skillgate.reports.overlooked import ignored_by_git, passed_over
from skillgate.reports.plain import argument
from skillgate.reports.result import Note
from skillgate.runners import RUNNERS


def notes(checked: Checked) -> Iterator[Note]:
    if checked.request.leads:
        yield from _of_layout(checked.changes)
        yield from _of_submodules(checked)
    yield from _of_files_passed_over(checked)
    if checked.ignored:
        yield Note(ignored_by_git(checked.ignored))
    if any(outcome.overall.verdict is Verdict.NO_EVALS for outcome in checked.outcomes):
        yield from drafts.without_evals(checked)
    yield from _of_outdated_recordings(checked)
    yield from _of_runners(checked)
    yield from _of_misplaced_recordings(checked)
    yield from _of_unstaged_edits(checked)
    if checked.request.stages:
        yield from saved_files.of_commit(checked)
    elif checked.request.save:
        yield from saved_files.notes(checked)
    if checked.spent.runs or checked.limited:
        yield from limits.notes(checked)


def _of_layout(changes: Changes) -> Iterator[Note]:
    for folder in changes.removed:
        yield Note(f"{folder or 'The skill at the root'} was removed.")
    for prefix in changes.loading.new_prefixes():
        text = f"Claude Code now lists skills as {prefix}:NAME. The new prefix alone was not measured. To do that:"
        yield Note(text, "skillgate check --all --mode live")


def _of_submodules(checked: Checked) -> Iterator[Note]:
    snapshots = checked.changes.snapshots
    missing = checked.changes.not_excluded(snapshots.missing) if checked.request.all else []
    for path in (*checked.uncompared, *missing):
        pattern = json.dumps(f"{path}/**", ensure_ascii=False)
        text = (
            f"Warning: the submodule {path} was not checked, as a commit of it is not here. "
            f"If it has no skill of yours, add {pattern} to the exclude setting. Otherwise fetch it with its history:"
        )
        yield Note(text, commands.fetch(path, snapshots.repository.root))


def _of_files_passed_over(checked: Checked) -> Iterator[Note]:
    files = list(chain.from_iterable(checked.passed_over.values()))
    if files:
        yield from map(Note, passed_over(files))


def _of_outdated_recordings(checked: Checked) -> Iterator[Note]:
    outdated = one_a_skill(filter(_is_outdated, checked.outcomes))
    if not outdated:
        return
    which = f"{len(outdated)} of these skills were"
    if len(outdated) == 1:
        which = f"{outdated[0].change.after.path} was"
    yield Note(f"Other skills have changed since {which} recorded. The replay is of the listing as it was then.")


def _is_outdated(outcome: Outcome) -> bool:
    return outcome.by_model is not None and outcome.by_model.origin is Origin.OUTDATED


def _of_runners(checked: Checked) -> Iterator[Note]:
    measured = [outcome for outcome in checked.outcomes if outcome.by_model and outcome.by_model.reading]
    for runner in dict.fromkeys(outcome.scope.runner for outcome in measured):
        if caveat := RUNNERS[runner].caveat:
            yield Note(caveat)


def _of_misplaced_recordings(checked: Checked) -> Iterator[Note]:
    """A moved folder gets one note, not one for each of its skills."""
    if len(checked.misplaced) < 2 or checked.request.save:
        return
    folder = posixpath.commonpath([scope.change.folder for scope in checked.misplaced]) or "."
    command = commands.skillgate("record", argument(folder), commands.agent_flags(checked.request.flags))
    yield Note(f"{len(checked.misplaced)} recordings still have their skill's old name. Move them:", command)


def _of_unstaged_edits(checked: Checked) -> Iterator[Note]:
    if not checked.request.staged or checked.request.base:
        return
    for outcome in one_a_skill(checked.outcomes):
        file = outcome.change.after.file
        if outcome.scope.is_rechecked and file in checked.changes.unstaged:
            text = f"{file} has edits that are not staged, and those were not checked. For them:"
            yield Note(text, "skillgate check")
