"""Writing recordings and drafted sets: to the disk, or with `record-on-commit` into the commit that passes."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from skillgate.changes.change import Change
from skillgate.errors import PASSED
from skillgate.evals.cases import Case
from skillgate.gate import drafting
from skillgate.gate.conflicts import Rejoined
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.record import track_of
from skillgate.gate.request import Request
from skillgate.judge.result import PASSING
from skillgate.recordings import store
from skillgate.recordings.recording import NO_TRACK, Recording, Track
from skillgate.repo import files
from skillgate.repo.commit import Commit, Hindrance
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder


class _News(NamedTuple):
    """What there is to write for one skill. Either part may be empty."""

    change: Change
    drafted: Sequence[Case]
    recording: Recording


def _news_of(checked: Checked) -> Iterator[_News]:
    """Each recording has the tracks of every runner."""
    by_skill: dict[str, list[Outcome]] = {}
    passed: dict[str, set[str]] = {runner: set() for runner in checked.changes.settings.runners}
    for outcome in checked.outcomes:
        if not outcome.scope.is_invalid:
            by_skill.setdefault(outcome.folder, []).append(outcome)
        if outcome.overall.verdict in PASSING:
            passed[outcome.scope.runner].add(outcome.folder)

    for outcomes in by_skill.values():
        change = outcomes[0].change
        # A later runner can only have dropped cases.
        drafts = [outcome.change.evals.drafted for outcome in outcomes if outcome.is_on_drafted_cases]
        recording: dict[str, Track] = {}
        for outcome in reversed(outcomes):
            # The matcher's acceptances may come from any of them.
            recording |= outcome.scope.recording
        tracks = {outcome.scope.runner: track_of(outcome, passed[outcome.scope.runner]) for outcome in outcomes}
        recording |= {runner: track for runner, track in tracks.items() if track != NO_TRACK or runner in recording}
        # A file is left as it is, in its own format, unless there is something new to write.
        is_wanted_elsewhere = checked.request.save_to and any(outcome.is_measured for outcome in outcomes)
        has_news = store.dump(change.folder, recording) != store.dump(change.folder, change.recording)
        if not (has_news or is_wanted_elsewhere or change.misplaced):
            recording = {}
        yield _News(change, drafts[-1] if drafts else (), recording)


def carry(checked: Checked) -> Checked:
    """Adds the files to the commit that is being made, if it passes. They are made from what is staged alone."""
    if checked.exit_code != PASSED:
        return checked
    by_skill: dict[str, dict[str, bytes | None]] = {}
    for change, cases, recording in _news_of(checked):
        of_skill = by_skill.setdefault(change.folder, {})
        if cases:
            of_skill[drafting.target(change.folder)] = drafting.dump(cases).encode()
        if recording:
            of_skill |= dict.fromkeys(change.misplaced)
            of_skill[store.path_of(change.folder)] = store.dump(change.folder, recording)
    contents = {path: content for of_skill in by_skill.values() for path, content in of_skill.items()}
    if not contents:
        return checked

    snapshots = checked.changes.snapshots
    drafted = set(map(drafting.target, by_skill))
    left_out = {}
    with _lock(snapshots.repository):
        commit = Commit(snapshots.repository, contents)
        # A recording is of no use without its cases, so a skill's files go in together or not at all.
        for folder, of_skill in by_skill.items():
            for path in of_skill:
                if hindrance := commit.hindrance(path):
                    left_out[folder] = (path, hindrance)
                elif path in drafted:
                    # A set that the user has begun is theirs.
                    staged = snapshots.candidate.read(path)
                    if commit.is_edited(path) or (staged is not None and drafting.has_content(path, staged)):
                        left_out[folder] = (path, Hindrance.EDITED)
        paths = [path for folder, of_skill in by_skill.items() if folder not in left_out for path in of_skill]
        edited = commit.add(paths) if paths else []
    return replace(
        checked,
        saved_sets=[path for path in paths if path in drafted],
        written=[path for path in paths if path not in drafted and contents[path]],
        left_out=left_out,
        staged_alone=edited,
    )


def save(checked: Checked, mended: Mapping[str, Rejoined]) -> Checked:
    """Writes the files, without loss to what another call has written meanwhile. `mended` had a conflict."""
    changes, request = checked.changes, checked.request
    repository = changes.snapshots.repository
    root = request.save_to or repository.root
    written: list[str] = []
    saved_sets = []
    miscased = {}

    def write(path: str, content: bytes) -> None:
        files.write_generated(files.inside(root, path), content)
        written.append(path)

    def remove(path: str) -> None:
        if files.remove(files.itself(root, path)):
            written.append(path)

    with contextlib.nullcontext() if request.save_to else _lock(repository):
        for file in mended.values():
            # Another call may have mended it. Git may have changed the line ends on their way to the disk.
            if (Folder(root).read(file.path) or b"").split() == file.found.split():
                write(file.path, file.joined)

        for change, cases, recording in _news_of(checked):
            # The work tree may hold a set that the index lacks, which stays.
            if cases and not drafting.is_taken(root, change.folder):
                drafting.write(root, change.folder, cases)
                saved_sets.append(drafting.target(change.folder))
            if not recording:
                continue
            if not request.save_to:
                recording = _joined_with_the_disk(change, recording, Folder(root), request)
            path = store.path_of(change.folder)
            write(path, store.dump(change.folder, recording))
            for old in change.misplaced:
                places = [os.path.join(root, name) for name in (old, path)]
                if all(map(os.path.exists, places)) and os.path.samefile(*places):
                    # On a disk that ignores case, removing the old name would remove what was just written.
                    miscased[old] = path
                else:
                    remove(old)

        # Of several shards, only the one that leads removes the recordings of skills that are gone.
        if request.complete and request.all and request.leads:
            # A renamed skill with a lint error, or in another shard, has not had its recording moved yet.
            claimed = {path for folder in changes.after.listable for path in changes.of(folder).recording_paths}
            locations = changes.locations[changes.after]
            for path in locations.orphans:
                # An unreadable one may be a renamed skill's.
                if path not in claimed and locations.read(path) is not None:
                    remove(path)
    return replace(checked, saved_sets=saved_sets, written=list(dict.fromkeys(written)), miscased=miscased)


def _joined_with_the_disk(change: Change, recording: Recording, disk: Folder, request: Request) -> Recording:
    """The file may have more than was read: from a call that ran beside this one, or that was not staged."""
    on_disk = next(filter(None, (store.read(disk, path) for path in change.recording_paths)), {})
    joined = dict(recording)
    for runner, theirs in on_disk.items():
        read = change.recording.get(runner, NO_TRACK)
        if theirs != read:
            joined[runner] = _joined(read, recording.get(runner, NO_TRACK), theirs, request.is_of_work_tree)
    return joined


def _joined(read: Track, ours: Track, theirs: Track, is_theirs_later: bool) -> Track:
    """Both started from `read`. Every acceptance that either gave stands, and so do both results for one entry."""
    ours_alone = [given for given in ours.accepted if given not in read.accepted and given not in theirs.accepted]
    kept = [given for given in theirs.accepted if given in ours.accepted or given not in read.accepted]
    they_accepted = any(given not in read.accepted for given in kept)

    # From here on, the three differ in their figures alone.
    read, ours, theirs = (track._replace(accepted=(*kept, *ours_alone)) for track in (read, ours, theirs))
    if theirs == read:
        return ours
    if ours == read:
        return theirs
    if not ours.current or not theirs.is_of(ours.current.entry):
        return theirs if is_theirs_later else ours
    # The figures that an acceptance was given for go with it.
    first, second = (theirs, ours) if they_accepted and not ours_alone else (ours, theirs)
    asked = {(found.purpose, found.before, found.sides.group) for found in first.comparisons}
    more = [found for found in second.comparisons if (found.purpose, found.before, found.sides.group) not in asked]
    return first._replace(comparisons=(*first.comparisons, *(found._replace(decided=False) for found in more)))


def _lock(repository: Repository) -> contextlib.AbstractContextManager[object]:
    return files.lock(os.path.join(repository.common_dir, "skillgate.lock"))
