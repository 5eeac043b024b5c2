"""Writing recordings and drafted sets, without loss to what another call has written meanwhile."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from skillgate.changes.change import Change
from skillgate.evals.cases import Case
from skillgate.gate.conflicts import Rejoined
from skillgate.gate.drafting import sets
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.record import track_of
from skillgate.gate.request import Request
from skillgate.judge.result import Verdict
from skillgate.recordings import store
from skillgate.recordings.recording import NO_TRACK, Recording, Track
from skillgate.repo import files
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder


class News(NamedTuple):
    """What there is to write for one skill. Either part may be empty."""

    change: Change
    drafted: Sequence[Case]
    recording: Recording


def news_of(checked: Checked) -> Iterator[News]:
    """Each recording has the tracks of every runner."""
    by_skill: dict[str, list[Outcome]] = {}
    passed: dict[str, set[str]] = {runner: set() for runner in checked.changes.settings.runners}
    for outcome in checked.outcomes:
        if not outcome.scope.is_invalid:
            by_skill.setdefault(outcome.folder, []).append(outcome)
        if outcome.overall.verdict in (Verdict.PASS, Verdict.ACCEPTED, Verdict.NO_EVALS):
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
        yield News(change, drafts[-1] if drafts else (), recording)


def lock(repository: Repository) -> contextlib.AbstractContextManager[object]:
    return files.lock(os.path.join(repository.common_dir, "skillgate.lock"))


def save(checked: Checked, mended: Mapping[str, Rejoined]) -> Checked:
    """Writes each file once. `mended` are those that had a conflict."""
    changes = checked.changes
    request = checked.request
    repository = changes.snapshots.repository
    writer = _Writer(request.save_to or repository.root, request)
    with contextlib.nullcontext() if request.save_to else lock(repository):
        for file in mended.values():
            writer.replace_conflict(file)
        for news in news_of(checked):
            writer.save(news)
        # Of several shards, only the one that leads removes the recordings of skills that are gone.
        if request.complete and request.all and request.leads:
            # A renamed skill with a lint error, or in another shard, has not had its recording moved yet.
            claimed = {path for folder in changes.after.listable for path in changes.of(folder).recording_paths}
            locations = changes.locations[changes.after]
            for path in locations.orphans:
                # An unreadable one may be a renamed skill's.
                if path not in claimed and locations.read(path) is not None:
                    writer.remove(path)
    return replace(checked, saved_sets=writer.saved_sets, written=list(writer.written), miscased=writer.miscased)


class _Writer:
    def __init__(self, root: str, request: Request) -> None:
        self._root = root
        self._request = request
        self.written: dict[str, None] = {}
        self.saved_sets: list[str] = []
        # By the name that git knows: the right one, which differs from it in letter case alone.
        self.miscased: dict[str, str] = {}

    def replace_conflict(self, file: Rejoined) -> None:
        """Unless another call has mended it meanwhile."""
        # Git may have changed the line ends on their way to the disk.
        if (Folder(self._root).read(file.path) or b"").split() == file.found.split():
            self._write(file.path, file.joined)

    def save(self, news: News) -> None:
        change, drafted, recording = news
        # The work tree may hold a set that the index lacks, which stays.
        if drafted and not sets.is_taken(self._root, change.folder):
            sets.write(self._root, change.folder, drafted)
            self.saved_sets.append(sets.target(change.folder))
        if not recording:
            return
        if not self._request.save_to:
            recording = self._joined_with_the_disk(change, recording)

        path = store.path_of(change.folder)
        self._write(path, store.dump(change.folder, recording))
        for old in change.misplaced:
            places = [os.path.join(self._root, name) for name in (old, path)]
            if all(map(os.path.exists, places)) and os.path.samefile(*places):
                # On a disk that ignores case, removing the old name would remove what was just written.
                self.miscased[old] = path
            else:
                self.remove(old)

    def _joined_with_the_disk(self, change: Change, recording: Recording) -> dict[str, Track]:
        """The file may have more than was read: from a call that ran beside this one, or that was not staged."""
        disk = Folder(self._root)
        on_disk = next(filter(None, (store.read(disk, path) for path in change.recording_paths)), {})
        joined = dict(recording)
        for runner, theirs in on_disk.items():
            read = change.recording.get(runner, NO_TRACK)
            if theirs != read:
                joined[runner] = _joined(read, recording.get(runner, NO_TRACK), theirs, self._request.is_of_work_tree)
        return joined

    def _write(self, path: str, content: bytes) -> None:
        files.write_generated(files.inside(self._root, path), content)
        self.written[path] = None

    def remove(self, path: str) -> None:
        if files.remove(files.itself(self._root, path)):
            self.written[path] = None


def _joined(read: Track, ours: Track, theirs: Track, is_theirs_later: bool) -> Track:
    """Both started from `read`. Every acceptance that either gave stands, and so do both results for one entry."""
    ours_alone = [given for given in ours.accepted if given not in read.accepted and given not in theirs.accepted]
    kept = [given for given in theirs.accepted if given in ours.accepted or given not in read.accepted]
    accepted = (*kept, *ours_alone)

    has_figures = [track._replace(accepted=()) != read._replace(accepted=()) for track in (ours, theirs)]
    is_same_entry = ours.current and theirs.is_of(ours.current.entry)
    if not has_figures[1]:
        return ours._replace(accepted=accepted)
    if not has_figures[0]:
        return theirs._replace(accepted=accepted)
    if not is_same_entry:
        return (theirs if is_theirs_later else ours)._replace(accepted=accepted)
    # The figures that an acceptance was given for go with it.
    they_accepted = any(given not in read.accepted for given in kept)
    first, second = (theirs, ours) if they_accepted and not ours_alone else (ours, theirs)
    asked = {(found.purpose, found.before, found.sides.group) for found in first.comparisons}
    more = [found for found in second.comparisons if (found.purpose, found.before, found.sides.group) not in asked]
    comparisons = (*first.comparisons, *(found._replace(decided=False) for found in more))
    return first._replace(accepted=accepted, comparisons=comparisons)
