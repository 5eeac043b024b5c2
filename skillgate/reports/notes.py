"""The notes of a check that belong to no one skill."""

import os
from collections.abc import Iterator

from skillgate.changes.changes import Changes
from skillgate.gate.outcome import Checked, Outcome, one_a_skill
from skillgate.judge.result import Verdict
from skillgate.repo.snapshot import join
from skillgate.reports import advice, commands
from skillgate.reports.overlooked import passed_over
from skillgate.reports.plain import argument, count
from skillgate.reports.result import Note
from skillgate.runners import RUNNERS
from skillgate.skills.names import RECORDINGS
from skillgate.skills.skill import FILE_NAME


def notes(checked: Checked) -> Iterator[Note]:
    if checked.request.leads:
        yield from _of_layout(checked.changes)
        yield from _of_submodules(checked)
    yield from map(Note, passed_over(item for found in checked.passed_over.values() for item in found))
    if any(outcome.overall.verdict is Verdict.NO_EVALS for outcome in checked.outcomes):
        from skillgate.reports.drafts import without_evals

        yield from without_evals(checked)
    yield from _outdated(checked)
    yield from _caveats(checked)
    yield from advice.of_misplaced(checked)
    yield from _unstaged(checked)
    yield from _written(checked)
    if checked.spent.runs or checked.limited:
        from skillgate.reports import limits

        yield from limits.notes(checked)


def _of_layout(changes: Changes) -> Iterator[Note]:
    for folder in changes.removed:
        yield Note(f"{folder or 'The skill at the root'} was removed.")
    for prefix in changes.loading.new_prefixes():
        text = f"Claude Code now lists skills as {prefix}:NAME. The new prefix alone was not measured. To do that:"
        yield Note(text, "skillgate check --all --mode live")


def _of_submodules(checked: Checked) -> Iterator[Note]:
    snapshots, found = checked.changes.snapshots, checked.changes.after.found
    for path in [*snapshots.uncompared, *(snapshots.missing if checked.request.all else ())]:
        if not found.is_excluded(join(path, FILE_NAME)):
            what = "its commit is not" if path in snapshots.missing else "its old and new commits are not both"
            text = f"Warning: the submodule {path} was not checked, as {what} here. Fetch it with its history:"
            yield Note(text, _fetch(path, snapshots.repository.root))


def _fetch(submodule: str, root: str) -> str:
    place = os.path.relpath(os.path.join(root, submodule))
    if not os.path.exists(os.path.join(place, ".git")):
        return f"git submodule update --init --no-recommend-shallow {argument(place)}"
    # This depth is git's own word for all of it, and unlike --unshallow it suits a whole clone too.
    return f"git -C {argument(place)} fetch --depth=2147483647"


def _outdated(checked: Checked) -> Iterator[Note]:
    outdated = []
    for outcome in checked.outcomes:
        judgement = outcome.by_model
        if judgement and judgement.reading and judgement.reading.is_outdated:
            outdated.append(outcome)
    if paths := [outcome.plan.change.after.path for outcome in one_a_skill(outdated)]:
        which = f"{paths[0]} was" if len(paths) == 1 else f"{len(paths)} of these skills were"
        yield Note(f"Other skills have changed since {which} recorded. The replay is of the listing as it was then.")


def _caveats(checked: Checked) -> Iterator[Note]:
    measured = (outcome for outcome in checked.outcomes if outcome.by_model and outcome.by_model.reading)
    for runner in dict.fromkeys(outcome.plan.runner for outcome in measured):
        if RUNNERS[runner].caveat:
            yield Note(RUNNERS[runner].caveat)


def _unstaged(checked: Checked) -> Iterator[Note]:
    request = checked.request
    held = [outcome.plan.change.after.file for outcome in one_a_skill(checked.outcomes) if outcome.plan.is_held]
    if not request.staged or request.base or not held:
        return
    for file in held:
        if file in checked.changes.unstaged:
            text = f"{file} has edits that are not staged, and those were not checked. For them:"
            yield Note(text, "skillgate check")


def _written(checked: Checked) -> Iterator[Note]:
    request, written = checked.request, checked.written
    for old, new in checked.miscased.items():
        command = f"git mv -f {argument(old)} {argument(new)}"
        yield Note("Git knows a recording by its old spelling. From the repository's root:", command)
    if not written and not checked.saved_sets:
        if request.complete and not any(outcome.plan.tasks for outcome in checked.outcomes):
            yield _nothing_to_record(checked)
    elif request.save_to:
        yield Note(f"Recordings are in {os.path.join(request.save_to, RECORDINGS)}.")
    elif written and checked.changes.snapshots.repository.is_ignored(written[0]):
        yield Note(f"Git ignores {RECORDINGS}/, so no check will see these recordings. Take it out of .gitignore.")
    else:
        what = written[0] if len(written) == 1 else f"{len(written)} recordings"
        if checked.saved_sets:
            what += f", and saved {count(len(checked.saved_sets), 'drafted eval set')}"
        command = commands.git_add([RECORDINGS, *checked.saved_sets])
        yield Note(f"Updated {what}. Commit it with the change:", command)


def _nothing_to_record(checked: Checked) -> Note:
    """With a command only where that would do something."""
    from skillgate.gate.inventory import has_unrecorded

    request = checked.request
    if any(map(_is_broken, checked.outcomes)):
        return Note("Nothing can be recorded until the errors that lint finds are mended:", "skillgate lint")
    if request.all or not has_unrecorded(checked.changes.after):
        return Note("Nothing to record.")
    command = " ".join(["skillgate record --all", *commands.of_agent(request.flags)])
    return Note("Nothing to record. For skills that did not change:", command)


def _is_broken(outcome: Outcome) -> bool:
    change = outcome.plan.change
    return outcome.plan.is_invalid or not change.after.entry or bool(change.evals.unreadable)
