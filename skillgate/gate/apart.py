"""Edits that were made apart, and now stand in one listing.

Each recording lists the entries that stood beside its own. Of two skills that were edited in turn, the later has met
the earlier, so their runs together cover today's listing. If neither has met the other, nothing does. That holds after
a merge, a rebase and a squash alike, and needs no history.
"""

from collections.abc import Iterator
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.changes.group import Group
from skillgate.measure.digests import entry_digest
from skillgate.recordings.recording import NO_TRACK, Track
from skillgate.skills.skill import Entry, Skill


class Apart(NamedTuple):
    siblings: tuple[str, ...]
    # The skill's entry when those were edited. None if it was not in their group.
    before: Entry | None


class Unmet(NamedTuple):
    """A sibling that the skill's recording has not seen as it is now, and whose own has not seen the skill."""

    name: str
    # Its own recording shows that it did not come later. Otherwise there is none that tells.
    is_apart: bool
    track: Track


def unmet(group: Group, name: str, track: Track, since: Changes | None = None) -> Iterator[Unmet]:
    """`track` is that of the member `name`. With `since`, the group is taken as it was before those changes."""
    if not track.current or not track.current.entry or not track.beside:
        return
    entry = track.current.entry
    for other in group.folders if track.beside.is_whole else track.current.siblings:
        if other == name or other not in group.folders:
            continue
        old, new = group.member(other)
        sibling = old if since else new
        if not sibling or not track.has_missed(sibling):
            continue
        theirs = _old_track(since.of(group.folders[other])) if since else group.track(other)
        if not theirs.is_of(sibling) or not theirs.has_met(entry_digest(entry)):
            yield Unmet(other, theirs.is_of(sibling) and theirs.has_missed(entry), theirs)


def apart(changes: Changes, change: Change, group: Group) -> Apart | None:
    """For a skill that the change edits, this is of the entry that it starts from."""
    name = change.after.name
    is_edited = change.changes_listing
    entry = change.old_entry if is_edited else change.after.listed
    if not entry or group.path in change.entered:
        return None
    track = _old_track(change) if is_edited else group.track(name)
    if track.is_of(entry):
        found = [other for other in unmet(group, name, track, changes if is_edited else None) if other.is_apart]
        if found:
            return _by_recordings(entry, track, found)
    if changes.parents and not is_edited:
        return _by_parents(changes, change, group, entry)
    return None


def _old_track(change: Change) -> Track:
    return change.old_recording.get(change.catalog.settings.runner, NO_TRACK)


def _by_recordings(entry: Entry, track: Track, found: list[Unmet]) -> Apart | None:
    siblings = tuple(other.name for other in found)
    earlier = [digest for digest in track.lineage if digest not in (entry_digest(None), entry_digest(entry))]
    oldest = len(earlier)
    for other in found:
        met = [index for index, digest in enumerate(earlier) if other.track.has_met(digest)]
        if not met and other.track.current and entry.name not in other.track.current.siblings:
            return Apart(siblings, None)
        oldest = min(oldest, max(met, default=0))
    # With no earlier entry it is not known to have been edited, and the question is the siblings'.
    return Apart(siblings, track.lineage[earlier[oldest]].entry) if earlier else None


def _by_parents(changes: Changes, change: Change, group: Group, entry: Entry) -> Apart | None:
    """While a merge is being committed, its parents tell the same of skills that nobody recorded."""
    others = [side for side in (changes.before, *changes.parents) if side is not change.origin]
    earlier = [old for side in others if (old := _entry_in(side, group, change.after)) != entry]
    if not earlier:
        return None
    track = group.track(change.after.name)
    differing = changes.snapshots.candidate.differences(changes.tree_of(change.origin))
    siblings = []
    for name, folder in group.folders.items():
        if changes.after.listable[folder] not in differing or folder == change.folder:
            continue
        sibling = group.member(name).new
        if not sibling or sibling == _entry_in(change.origin, group, changes.after.skill(folder)):
            continue
        both = ((track, entry, sibling), (group.track(name), sibling, entry))
        if all(own.has_missed(other) or not own.is_of(its) for own, its, other in both):
            siblings.append(name)
    return Apart(tuple(siblings), earlier[0]) if siblings else None


def _entry_in(catalog: Catalog, group: Group, skill: Skill) -> Entry | None:
    """As that side lists it in this group, which may have had another path there."""
    if group.path in catalog.groups.members:
        folder = catalog.groups.members[group.path].get(skill.name)
    else:
        folder = next(iter(catalog.named(skill.name)), None)
    return None if folder is None else catalog.skill(folder).listed
