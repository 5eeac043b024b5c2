"""A recording that two branches both wrote. `record` joins the sides, whichever of them the file was left with."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import Snapshots, is_recording
from skillgate.gate import select
from skillgate.gate.request import Request
from skillgate.judge.standard import Acceptance
from skillgate.measure.digests import entry_digest
from skillgate.recordings import store
from skillgate.recordings.recording import NO_TRACK, Recording, Track
from skillgate.skills.skill import Entry

# Our lines and theirs. Between them, `merge.conflictStyle` may put those that both started from.
_CONFLICT = re.compile(rb"^<{7} [^\n]*\n(.*?)(?:^\|{7}.*?)?^={7}\r?\n(.*?)^>{7} [^\n]*\n?", re.MULTILINE | re.DOTALL)


class Rejoined(NamedTuple):
    path: str
    found: bytes
    joined: bytes


class _Merge(NamedTuple):
    """Each is the changes since that commit, which follow a skill through a rename."""

    parents: Sequence[Changes]
    ancestor: Changes
    # None while it is under way.
    result: Changes | None


class _Versions(NamedTuple):
    """Of one skill."""

    # The file's own comes first.
    recordings: Sequence[Recording]
    ancestor: Recording
    # The entry that they were joined with, and whether the work tree has another.
    entry: Entry | None
    is_edited_since: bool


def mended(snapshots: Snapshots, request: Request) -> dict[str, Rejoined]:
    """By the skill's folder: each recording that lacks something which a side had."""
    repository = snapshots.repository
    if not repository.head:
        return {}
    changes = Changes(snapshots)
    merge = _latest_merge(changes)
    forks = select.forks(repository, repository.head, repository.merge_heads())
    targets = list(map(changes.since, forks))
    differing = snapshots.changed.union(
        *(side.snapshots.changed for side in (*targets, *(merge.parents if merge else ())))
    )

    found = {}
    named = select.named_skills(changes, request)
    for folder in select.within_reach(changes, request, named):
        is_asked_for = request.all or folder in named or changes.is_edited(folder)
        if not is_asked_for and store.path_of(folder) not in differing:
            continue
        path = changes.of(folder).recording_path
        content = snapshots.candidate.read(path)
        # One that is corrupt in another way stops the call where its skill is judged.
        own = changes.locations[changes.after].read(path)
        if content is None or (own is None and not store.has_conflict(content)):
            continue
        is_of_the_merge = merge and (not merge.result or merge.result.snapshots.baseline.read(path) == content)
        versions = _versions(changes, folder, merge if is_of_the_merge else None, own, content)
        joined = _joined(versions, [_recording(target, folder) for target in targets])
        if joined != own:
            found[folder] = Rejoined(path, content, store.dump(folder, joined))
    return found


def _latest_merge(changes: Changes) -> _Merge | None:
    """The one that is under way, as a step of a rebase may be, or else the last that was committed."""
    repository = changes.snapshots.repository
    assert repository.head
    result = None
    picked = repository.picked()
    parents = [repository.head, *([picked] if picked else repository.merge_heads())]
    if len(parents) == 1 and (result := repository.last_merge()):
        # A shallow clone may lack them.
        parents = list(filter(repository.find, repository.parents(result)))
    if len(parents) < 2:
        return None
    ancestor = repository.find(f"{picked}^") if picked else repository.merge_base(*parents)
    start = repository.tree(ancestor)
    if sum(any(map(is_recording, repository.tree(parent).differences(start))) for parent in parents) < 2:
        return None
    return _Merge(list(map(changes.since, parents)), changes.since(ancestor), changes.since(result) if result else None)


def _versions(changes: Changes, folder: str, merge: _Merge | None, own: Recording | None, content: bytes) -> _Versions:
    """The versions to be joined. `own` is what the file's `content` says, or None if that has conflict markers."""
    skill = changes.after.skill(folder)
    recordings = [] if own is None else [own]
    ancestor: Recording = {}
    joined_at = changes
    if merge:
        ancestor = _recording(merge.ancestor, folder)
        of_parents = [_recording(parent, folder) for parent in merge.parents]
        written = [recording for recording in of_parents if recording not in (ancestor, {})]
        if own and written and _names_in([own]) - _names_in([ancestor, *of_parents]) - {skill.name}:
            # Recordings look alike, so git can take another skill's for this one under an old name.
            recordings = []
        if len(written) > 1 or not recordings:
            recordings += written
            joined_at = merge.result or changes
    if not recordings:
        # No commit tells what the sides were, so the index does, or else the markers.
        path = changes.of(folder).recording_path
        marked = [_CONFLICT.sub(side, content) for side in (rb"\1", rb"\2")]
        recordings = [store.parse(path, side) for side in changes.snapshots.repository.unmerged(path) or marked]
    before = joined_at.of(folder).before
    if own is None or not before or (merge and not merge.result):
        return _Versions(recordings, ancestor, skill.entry, is_edited_since=False)
    return _Versions(recordings, ancestor, before.entry, is_edited_since=before.entry != skill.entry)


def _names_in(recordings: Sequence[Recording]) -> set[str]:
    measurements = [track.current for recording in recordings for track in recording.values()]
    return {found.entry.name for found in measurements if found and found.entry}


def _joined(versions: _Versions, targets: Sequence[Recording]) -> Recording:
    """For each runner, the figures of the first that is of the joined entry, with the acceptances of all."""
    joined = {}
    for runner in dict.fromkeys(runner for recording in versions.recordings for runner in recording):
        tracks = [recording[runner] for recording in versions.recordings if runner in recording]
        kept = next((track for track in tracks if track.is_of(versions.entry)), tracks[0])
        earlier = {given.identity for given in versions.ancestor.get(runner, NO_TRACK).accepted}
        since = [given for track in tracks for given in track.accepted if given.identity not in earlier]
        # One that was given for an edit on the way to the kept entry is lacking only because its loss was repaired.
        lacking = [given for given in since if given.candidate not in kept.lineage or given.candidate in given.against]
        if versions.is_edited_since:
            # One whose loss the joined entry did not have must not cover an edit that came after it.
            lacking = [given for given in lacking if not _is_needless(given, kept, versions.entry)]
        if kept.beside:
            # After a rebase, only the branch that the work goes to still has the other side. Those that the kept
            # track has seen are lacking because their loss was repaired, or their author took them out.
            seen = {"", *kept.lineage, *(entry_digest(found.entry) for found in kept.measurements)}
            for target in targets:
                theirs = [given for given in target.get(runner, NO_TRACK).accepted if given.candidate not in seen]
                lacking += [given for given in theirs if not _is_needless(given, kept, versions.entry)]
        accepted = list(kept.accepted)
        for given in lacking:
            if not any(map(given.is_same, accepted)):
                accepted.append(given)
        joined[runner] = kept._replace(accepted=tuple(accepted))
    return joined


def _recording(since: Changes, folder: str) -> Recording:
    """The skill's, at the base of these changes."""
    return since.locations[since.before].recording(since.renames.get(folder, folder))


def _is_needless(given: Acceptance, track: Track, entry: Entry | None) -> bool:
    """Whether this entry is recorded as good on all that it gives up."""
    counts = track.current.cases if track.current and track.is_of(entry) else {}
    rates = [counts[key].tally.good(counts[key].should_trigger).rate for key in given.cases if key in counts]
    return len(rates) == len(given.losses) and all(rate == 1 for rate in rates)
