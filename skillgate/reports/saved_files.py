"""What `record`, `check --record` and a commit wrote, or why they wrote nothing."""

import os
from collections.abc import Iterator

from skillgate.gate.inventory import has_unrecorded
from skillgate.gate.outcome import Checked, Outcome
from skillgate.repo.commit import Hindrance
from skillgate.reports import commands
from skillgate.reports.plain import argument, count
from skillgate.reports.result import Note
from skillgate.skills.faults import first_few
from skillgate.skills.names import RECORDINGS

_MOST_NAMED = 3
_HINDRANCES = {
    Hindrance.IGNORED: "git ignores {paths}. Take that out of .gitignore.",
    Hindrance.ELSEWHERE: "a link or a submodule is in the way of {paths}.",
    Hindrance.EDITED: "there are unstaged changes to {paths}.",
}


def of_commit(checked: Checked) -> Iterator[Note]:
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


def notes(checked: Checked) -> Iterator[Note]:
    for old, new in checked.miscased.items():
        command = f"git mv -f {argument(old)} {argument(new)}"
        yield Note("Git knows a recording by its old spelling. From the repository's root:", command)
    had_questions = any(outcome.matches for outcome in checked.outcomes)
    if checked.written or checked.saved_sets:
        # The Action has an output for the folder, which is of no use to a reader.
        if not checked.request.in_action:
            yield _of_written(checked)
    elif checked.request.complete and not had_questions:
        yield _nothing_to_record(checked)


def _of_written(checked: Checked) -> Note:
    written = checked.written
    if folder := checked.request.save_to:
        return Note(f"Recordings are in {os.path.join(folder, RECORDINGS)}.")
    if written and checked.changes.snapshots.repository.is_ignored(written[0]):
        return Note(f"Git ignores {RECORDINGS}/, so no check will see these recordings. Take it out of .gitignore.")
    what = f"{len(written)} recordings"
    if len(written) == 1:
        what = written[0]
    if checked.saved_sets:
        what += f", and saved {count(len(checked.saved_sets), 'drafted eval set')}"
    them = "it" if len(written) + len(checked.saved_sets) == 1 else "them"
    return Note(f"Updated {what}. Commit {them} with the change:", commands.git_add([RECORDINGS, *checked.saved_sets]))


def _nothing_to_record(checked: Checked) -> Note:
    """With a command only where that would do something."""
    request = checked.request
    if any(map(_is_broken, checked.outcomes)):
        return Note("Nothing can be recorded until the errors that lint finds are mended:", "skillgate lint")
    if request.all or not has_unrecorded(checked.changes.after):
        return Note("Nothing to record.")
    command = commands.skillgate("record --all", commands.agent_flags(request.flags))
    return Note("Nothing to record. For skills that did not change:", command)


def _is_broken(outcome: Outcome) -> bool:
    change = outcome.change
    return outcome.scope.is_invalid or not change.after.entry or bool(change.evals.unreadable)
