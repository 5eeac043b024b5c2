"""The steps of a call that writes recordings."""

from collections.abc import Sequence
from dataclasses import replace

from skillgate.changes.changes import Changes
from skillgate.gate.accept import with_losses_accepted, with_reason_corrected
from skillgate.gate.judging import Judging
from skillgate.gate.outcome import Outcome
from skillgate.gate.record import recording_of
from skillgate.gate.request import Request
from skillgate.gate.selection import Selected
from skillgate.gate.writer import Writer
from skillgate.recordings import store
from skillgate.recordings.track import Recording
from skillgate.repo.snapshot import Folder


def judge_for_saving(
    selection: Sequence[Selected], judging: Judging, changes: Changes, request: Request
) -> list[Outcome]:
    for item in selection:
        # One that cannot be read stops the call before a run is spent or another is written.
        changes.of(item.folder).read_recording()
    if request.complete and not (request.paths or request.base or request.accept):
        selection = judging.with_earlier_commits(selection)
    outcomes = judging.with_takers(selection)
    if request.dry_run:
        return outcomes
    outcomes = _accept(outcomes, judging, changes, request)
    saved = _from_the_disk(outcomes, judging, changes, request)
    return [replace(outcome, to_save=other) for outcome, other in zip(outcomes, saved, strict=True)]


def _accept(outcomes: list[Outcome], judging: Judging, changes: Changes, request: Request) -> list[Outcome]:
    """Judged again, with their losses accepted. The rule stops at the first proved loss, so that may take turns."""
    if not request.accept:
        return outcomes
    selection = [outcome.plan.selected for outcome in outcomes]
    head = (changes.snapshots.repository.head or "")[:12]
    recordings: dict[str, Recording] = {}
    while amended := _accepted(outcomes, request.accept, head):
        recordings |= amended
        outcomes = judging.outcomes(selection, recordings)
    if not recordings and not request.all and (recordings := _corrected(outcomes, request.accept)):
        outcomes = judging.outcomes(selection, recordings)
    return [replace(outcome, was_accepted=outcome.plan.change.folder in recordings) for outcome in outcomes]


def _asked_for(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if not outcome.plan.selected.is_drawn_in]


def _accepted(outcomes: Sequence[Outcome], reason: str, head: str) -> dict[str, Recording]:
    recordings = {}
    for outcome in _asked_for(outcomes):
        if recording := with_losses_accepted(outcome, reason, head):
            recordings[outcome.plan.change.folder] = recording
    return recordings


def _corrected(outcomes: Sequence[Outcome], reason: str) -> dict[str, Recording]:
    """Only where it is plain which skill is meant."""
    recordings = {}
    for outcome in _asked_for(outcomes):
        if recording := with_reason_corrected(outcome, reason):
            recordings[outcome.plan.change.folder] = recording
    return recordings if len(recordings) == 1 else {}


def _from_the_disk(outcomes: list[Outcome], judging: Judging, changes: Changes, request: Request) -> list[Outcome]:
    """The files that are about to be replaced may hold more than the index or the commit that was checked."""
    if request.is_of_work_tree or request.save_to:
        return outcomes
    disk = Folder(changes.snapshots.repository.root)
    recordings = {}
    for outcome in outcomes:
        change = outcome.plan.change
        on_disk = next(filter(None, (store.read(disk, path) for path in change.recording_paths)), None)
        if on_disk and on_disk != change.recording:
            recordings[change.folder] = on_disk
    if not recordings:
        return outcomes
    return judging.outcomes([outcome.plan.selected for outcome in outcomes], recordings)


def write(outcomes: Sequence[Outcome], changes: Changes, request: Request) -> Writer:
    """Each file once, with the tracks of every runner."""
    writer = Writer(request.save_to or changes.snapshots.repository.root)
    by_folder: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        if not outcome.plan.is_invalid:
            by_folder.setdefault(outcome.plan.change.folder, []).append(outcome.to_save or outcome)
    for of_skill in by_folder.values():
        _write_skill(of_skill, writer, request)
    if request.complete and request.all and request.leads:
        # A renamed skill with a lint error, or in another shard, has not had its recording moved yet.
        claimed = {path for folder in changes.after.files for path in changes.of(folder).recording_paths}
        writer.remove_orphans(changes.locations[changes.after], claimed)
    return writer


def _write_skill(outcomes: Sequence[Outcome], writer: Writer, request: Request) -> None:
    if drafted := [outcome for outcome in outcomes if outcome.is_on_drafted_cases]:
        # A later runner can only have dropped cases.
        writer.write_draft(drafted[-1].plan.change)
    merged: Recording = {}
    is_due = False
    for outcome in outcomes:
        recording = recording_of(outcome, keeps_runs=request.reuses, may_drop_acceptances=request.is_of_work_tree)
        own = {runner: track for runner, track in recording.items() if runner == outcome.plan.runner}
        merged = {**recording, **merged, **own}
        is_due = is_due or (bool(recording) and _is_due(recording, outcome, request))
    if is_due:
        writer.write(outcomes[0].plan.change, merged)


def _is_due(recording: Recording, outcome: Outcome, request: Request) -> bool:
    """A file is left as it is, in its own format, unless there is something new to write."""
    plan = outcome.plan
    if plan.change.misplaced or (request.save_to and outcome.is_measured):
        return True
    return recording != (plan.change.recording if outcome.was_accepted else plan.recording)
