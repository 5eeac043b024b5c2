"""Which skills a call is about, and which commits they are compared with."""

import os
import zlib
from collections.abc import Collection, Iterator, Sequence

from skillgate.changes.changes import Changes
from skillgate.gate.apart import apart
from skillgate.gate.outcome import Outcome
from skillgate.gate.request import OWN_BASE, Request, Selected
from skillgate.recordings.store import path_of
from skillgate.repo import links
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import basename, holds, under


def select(changes: Changes, request: Request, mended: Collection[str] = ()) -> list[Selected]:
    """Those that the change touches, and those that are checked against their recording.

    `mended` are the folders of those whose recording's conflict this call has joined.
    """
    named = named_skills(changes, request)
    selected = []
    for folder in within_reach(changes, request, named):
        is_named = request.all or folder in named
        is_rechecked = request.all or (is_named and not changes.is_edited(folder)) or folder in changes.rerecorded
        is_mended = folder in mended
        if is_rechecked or is_mended or changes.is_touched(folder):
            selected.append(Selected(folder, is_named, is_rechecked or is_mended, is_mended=is_mended))
    if not request.is_narrowed or not (request.accept or request.is_thorough):
        return selected

    # A theft may show only in the comparison of the changed sibling that suffers it.
    siblings: set[str] = set()
    for change in map(changes.of, [item.folder for item in selected]):
        for group in map(changes.group, filter(change.changes_listing_of, change.groups)):
            siblings.update(group.folders[name] for name in group.changed if group.positives(name))
    siblings.difference_update(item.folder for item in selected)
    return selected + [Selected(folder, is_drawn_in=True) for folder in sorted(siblings)]


def named_skills(changes: Changes, request: Request) -> set[str]:
    """The folders that the paths and names on the command line stand for. They are looked up in the snapshots."""
    folders: set[str] = set()
    for given in request.paths:
        by_path = (_skills_at(path, changes) for path in _as_paths(given, changes.snapshots.repository.root))
        found = next((skills for skills in by_path if skills is not None), None)
        # A hook passes whatever its pattern matched.
        if found is None and not request.staged:
            found = changes.after.named(given)
            if not found:
                raise changes.after.no_skill(given)
        folders.update(found or ())
    return folders


def _as_paths(given: str, root: str) -> Iterator[str]:
    """It counts from the current folder, else from the root, as in printed commands. Links are followed second."""
    for start in (os.path.realpath(os.curdir), root):
        written = os.path.normpath(os.path.join(start, given))
        for place in (written, links.realpath(written)):
            if holds(root, place):
                yield place[len(root) + 1 :].replace(os.sep, "/")


def _skills_at(path: str, changes: Changes) -> list[str] | None:
    """The skills at or below the path, else those that the file belongs to.

    None if it has nothing to do with a skill. Empty if its skill is excluded, or gone.
    """
    after = changes.after
    # The root stands for every skill, even if it is one itself.
    if path and path in after.listable:
        return [path]
    if after.snapshot.kind(path) == "folder":
        below = [folder for folder in after.listable if under(folder, path)]
        below += [folder for link, folder in after.found.aliases.items() if under(link, path)]
        if below:
            return below
    if any(under(file, path) for file in after.found.excluded):
        return []
    owner = after.owner(path)
    if owner is not None and after.snapshot.resolve(path):
        return [owner]
    if of_its_set := [folder for folder in after.listable if path in after.eval_set(folder).files]:
        return of_its_set
    return [] if changes.before.owner(path) else None


def within_reach(changes: Changes, request: Request, named: Collection[str]) -> list[str]:
    """The folders that the call's paths and its shard leave."""
    folders = [folder for folder in changes.after.listable if not request.is_narrowed or folder in named]
    return [folder for folder in folders if is_in_shard(folder, request.shard)]


def is_in_shard(folder: str, shard: tuple[int, int] | None) -> bool:
    if not shard:
        return True
    index, count = shard
    # By name, so that mirrors meet in one shard and share their runs.
    return zlib.crc32(os.fsencode(basename(folder))) % count == index - 1


def with_edits_made_apart(selection: Sequence[Selected], changes: Changes, request: Request) -> list[Selected]:
    """Also skills that were edited apart from a sibling, for a merge and for a plain `record`.

    Measuring one of two such edits beside the other answers for both.
    """
    found = {item.folder: item for item in selection}
    if request.is_narrowed or not (changes.parents or request.covers_earlier_commits):
        return list(selection)
    folders = within_reach(changes, request, ())
    if not request.covers_earlier_commits:
        differing = changes.snapshots.changed.union(
            *map(changes.snapshots.candidate.differences, changes.snapshots.merging)
        )
        folders = [folder for folder in folders if {changes.after.listable[folder], path_of(folder)} & differing]

    strangers: dict[str, set[str]] = {}
    for change in map(changes.of, folders):
        for group in changes.groups_of(change.folder) if not change.changes_listing else ():
            if made := apart(changes, change, group):
                strangers.setdefault(change.folder, set()).update(group.folders[name] for name in made.siblings)
    asked = {folder for folder, item in found.items() if item.is_rechecked or item.base}
    if not changes.parents:
        asked |= {folder for folder in found if changes.of(folder).changes_listing}
    for folder in sorted(strangers, key=lambda folder: (-len(strangers[folder]), folder not in found)):
        if folder not in asked and not strangers[folder] <= asked:
            asked.add(folder)
            found[folder] = found.get(folder, Selected(folder))._replace(is_rechecked=True)
    return list(found.values())


def with_recordings_completed(
    selection: Sequence[Selected], changes: Changes, bases: Collection[Changes]
) -> list[Selected]:
    """Marks the skills whose cases a commit changes after the branch edited them: CI will judge the edit on these."""
    found = []
    for item in selection:
        was_edited = (base.of(item.folder).changes_listing for base in bases)
        found.append(item._replace(is_completed=changes.of(item.folder).cases_changed and any(was_edited)))
    return found


def with_takers(selection: Sequence[Selected], outcomes: Sequence[Outcome]) -> list[Selected]:
    """Also each sibling that one of these skills has lost a query to, and that answers for it."""
    found = {item.folder: item for item in selection}
    for outcome in outcomes:
        changes = outcome.scope.changes
        for answer in outcome.answers:
            if not answer.question or not answer.reading or answer.question.follows:
                continue
            for name in sorted(answer.reading.charges):
                folder = changes.group(answer.question.group).folders[name]
                item = found.get(folder, Selected(folder, is_drawn_in=True))
                if item.base == OWN_BASE:
                    # The theft shows against this base, so that has to give the taker its verdict.
                    item = item._replace(base=outcome.scope.base)
                found[folder] = item if changes.of(folder).changes_listing else item._replace(is_rechecked=True)
    return list(found.values())


def other_bases(changes: Changes, request: Request, selection: Sequence[Selected]) -> dict[str, Changes]:
    """The changes since each commit that recorded work may be checked against later, by a name that `--base` takes."""
    snapshots = changes.snapshots
    repository = snapshots.repository
    has_work = snapshots.merging or any(changes.of(item.folder).needs_recording for item in selection)
    if request.stages and not has_work:
        # A commit that only edits a skill's body does not pay for the commits before it.
        return {}
    names = {}
    if request.head:
        names = forks(repository, repository.commit(request.head), merging=[])
    elif repository.head:
        names = forks(repository, repository.head, repository.merge_heads()) | {repository.head: "HEAD"}
        # The amended commit will follow HEAD's parent.
        if request.amends and (parent := repository.find("HEAD^")):
            names.setdefault(parent, parent[:12])
    # While a merge is being made, the call's own baseline forgives what the other parent has. CI does not.
    if snapshots.base and not snapshots.merging:
        names.pop(snapshots.base, None)
    return {name: changes.since(commit) for commit, name in names.items()}


def forks(repository: Repository, head: str, merging: Sequence[str]) -> dict[str, str]:
    """The commits at which the work left the branches that a pull request and a push go to, with their names."""
    targets = repository.default_branches()
    if upstream := repository.find("@{upstream}"):
        targets["@{upstream}"] = upstream
    names: dict[str | None, str] = {}
    for name, tip in targets.items():
        fork = repository.merge_base(tip, head, *merging)
        if fork == head and not merging:
            parents = repository.parents(head)
            if len(parents) > 1:
                # The merge is made on the target branch itself, whose tip was its first parent.
                names.setdefault(repository.find(parents[0]), parents[0][:12])
        names.setdefault(fork, name)
    return {commit: name for commit, name in names.items() if commit}
