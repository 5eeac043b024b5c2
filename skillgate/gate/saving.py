"""The steps of a call that writes recordings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from skillgate.changes.change import Change
from skillgate.gate import other_bases
from skillgate.gate.accept import with_losses_accepted, with_reason_corrected
from skillgate.gate.judging import Judging
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.record import recording_of
from skillgate.gate.request import Request
from skillgate.gate.selection import Selected
from skillgate.gate.writer import Writer
from skillgate.recordings import store
from skillgate.recordings.track import Recording, Track
from skillgate.repo.snapshot import Folder


def judge_for_saving(judging: Judging, selection: Sequence[Selected]) -> list[Outcome]:
    changes = judging.changes
    request = judging.request
    for item in selection:
        # One that cannot be read stops the call before a run is spent or another is written.
        changes.of(item.folder).read_recording()
    bases = other_bases.changes_since_each(changes, request)
    judging.add_bases(bases)
    if request.covers_earlier_commits:
        selection = other_bases.with_earlier_commits(selection, changes, bases, request)
    outcomes = judging.with_takers(selection)
    if request.dry_run:
        return outcomes
    if request.accept:
        outcomes = _accepting(outcomes, judging, request.accept)
    to_save = _judged_on_the_disk(outcomes, judging)
    return [replace(outcome, to_save=other) for outcome, other in zip(outcomes, to_save, strict=True)]


def _accepting(outcomes: list[Outcome], judging: Judging, reason: str) -> list[Outcome]:
    """Judged again, with their losses accepted. The rule stops at the first proved loss, so that may take turns."""
    selection = [outcome.plan.selected for outcome in outcomes]
    head = judging.changes.snapshots.repository.head or ""
    recordings: dict[str, Recording] = {}
    while accepted := _amended(outcomes, partial(with_losses_accepted, reason=reason, head=head[:12])):
        recordings |= accepted
        outcomes = judging.outcomes(selection, recordings)
    if not recordings and not judging.request.all:
        corrected = _amended(outcomes, partial(with_reason_corrected, reason=reason))
        # A reason is corrected only where it is plain which skill is meant.
        if len(corrected) == 1:
            recordings = corrected
            outcomes = judging.outcomes(selection, recordings)
    return [replace(outcome, was_accepted=outcome.folder in recordings) for outcome in outcomes]


def _amended(outcomes: Sequence[Outcome], amend: Callable[[Outcome], Recording | None]) -> dict[str, Recording]:
    """By folder, for the skills that were asked for."""
    recordings = {}
    for outcome in outcomes:
        if outcome.plan.selected.is_drawn_in:
            continue
        if recording := amend(outcome):
            recordings[outcome.folder] = recording
    return recordings


def _judged_on_the_disk(outcomes: list[Outcome], judging: Judging) -> list[Outcome]:
    """The files that are about to be replaced may have more than the index or the commit that was checked."""
    if judging.request.is_of_work_tree or judging.request.save_to:
        return outcomes
    disk = Folder(judging.changes.snapshots.repository.root)
    recordings = {}
    for outcome in outcomes:
        on_disk = _read(outcome.plan.change, disk)
        if on_disk and on_disk != outcome.plan.change.recording:
            recordings[outcome.folder] = on_disk
    if not recordings:
        return outcomes
    return judging.outcomes([outcome.plan.selected for outcome in outcomes], recordings)


def _read(change: Change, disk: Folder) -> Recording:
    for path in change.recording_paths:
        if recording := store.read(disk, path):
            return recording
    return {}


def save(checked: Checked) -> Checked:
    """Writes each file once, with the tracks of every runner. The result names the files."""
    changes = checked.changes
    request = checked.request
    writer = Writer(request.save_to or changes.snapshots.repository.root)
    for of_skill in _by_skill(checked.outcomes):
        _save_skill(of_skill, writer, request)
    # Of several shards, only the one that leads removes the recordings of skills that are gone.
    if request.complete and request.all and request.leads:
        # A renamed skill with a lint error, or in another shard, has not had its recording moved yet.
        claimed: set[str] = set()
        for folder in changes.after.files:
            claimed.update(changes.of(folder).recording_paths)
        writer.remove_orphans(changes.locations[changes.after], claimed)
    return replace(checked, saved_sets=writer.saved_sets, written=writer.written, miscased=writer.miscased)


def _by_skill(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    by_folder: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        if not outcome.plan.is_invalid:
            by_folder.setdefault(outcome.folder, []).append(outcome.to_save or outcome)
    return list(by_folder.values())


def _save_skill(outcomes: Sequence[Outcome], writer: Writer, request: Request) -> None:
    """`outcomes` has one for each runner."""
    if drafted := [outcome for outcome in outcomes if outcome.is_on_drafted_cases]:
        # A later runner can only have dropped cases.
        writer.write_draft(drafted[-1].plan.change)
    merged: dict[str, Track] = {}
    has_news = False
    for outcome in outcomes:
        recording = recording_of(outcome, keeps_runs=request.reuses, may_drop_acceptances=request.is_of_work_tree)
        # Each outcome has the last word on its own runner's track alone.
        merged = {**recording, **merged}
        if outcome.plan.runner in recording:
            merged[outcome.plan.runner] = recording[outcome.plan.runner]
        has_news |= _has_news(recording, outcome, request)
    if has_news:
        writer.write(outcomes[0].plan.change, merged)


def _has_news(recording: Recording, outcome: Outcome, request: Request) -> bool:
    """A file is left as it is, in its own format, unless there is something new to write."""
    plan = outcome.plan
    if not recording:
        return False
    if plan.change.misplaced:
        return True
    if request.save_to and outcome.is_measured:
        return True
    if outcome.was_accepted:
        return recording != plan.change.recording
    return recording != plan.recording
