"""The groups that a change brings skills into, and the places that it takes them out of."""

from collections import Counter
from collections.abc import Mapping, Sequence

from skillgate.catalog.catalog import Catalog
from skillgate.changes.snapshots import Snapshots
from skillgate.changes.unloading import Loss, Unloading
from skillgate.repo.snapshot import basename, under
from skillgate.runners import CLAUDE, LOADERS
from skillgate.skills.mounts import Mount
from skillgate.skills.skill import Entry


class Loading:
    """In a merge, what either parent has brought about is no change."""

    def __init__(
        self,
        snapshots: Snapshots,
        before: Catalog,
        after: Catalog,
        parents: Sequence[Catalog],
        renames: Mapping[str, str],
    ) -> None:
        self._after = after
        self._baseline = _Earlier(before, after, renames, snapshots.changed)
        self._parents = [_Earlier(parent, after, {}, snapshots.changed) for parent in parents]
        self._changed = snapshots.changed
        self._has_same_layout = before.listable == after.listable and not snapshots.may_regroup
        # Of the skills whose loading an edit alone can change.
        self._at_stake = _at_stake(after, snapshots.changed) if self._has_same_layout else set()
        if self._at_stake:
            self._has_same_layout = False
        elif self._has_same_layout:
            before.groups = after.groups

    def _may_differ(self, folder: str) -> bool:
        if self._at_stake:
            return folder in self._at_stake
        return not self._has_same_layout

    def old_group(self, path: str) -> str | None:
        return self._baseline.old_group(path)

    def differs(self, folder: str) -> bool:
        if not self._may_differ(folder):
            return False
        return bool(self.losses(folder) or self.entered(folder, ()) or self.relisted(folder))

    def relisted(self, folder: str) -> dict[str, Mount]:
        """Only Claude Code goes by a plugin's name or a link's."""
        if self._has_same_layout or not self._baseline.knows(folder) or folder not in self._after.groups.mounts:
            return {}
        if self._after.settings.loader is not LOADERS[CLAUDE]:
            return {}
        relisted = self._baseline.relisted(folder)
        for parent in self._parents:
            if relisted and parent.knows(folder):
                relisted = {path: relisted[path] for path in relisted.keys() & parent.relisted(folder)}
        return relisted

    def entered(self, folder: str, losses: Sequence[Loss]) -> set[str]:
        if self._has_same_layout or not self._baseline.knows(folder):
            return set()
        entered = self._baseline.entered(folder)
        # If one side moved the skill and the other edited it, that wording is new to the group.
        is_our_wording = bool(self._parents) and self._baseline.has_same_entry(folder)
        for parent in self._parents:
            if parent.knows(folder) and (not is_our_wording or parent.has_same_entry(folder)):
                entered &= parent.entered(folder)
        if any(loss.hides for loss in losses):
            # It has not joined the skills that it now lies beside, as nothing loads it there.
            entered -= self._after.groups.guessed
        return entered

    def losses(self, folder: str) -> list[Loss]:
        if folder not in self._after.files or not self._baseline.knows(folder):
            return []
        if not self._may_differ(folder) and self._after.files[folder] not in self._changed:
            return []
        is_in_place = not self._may_differ(folder)
        losses = self._baseline.losses(folder, is_in_place=is_in_place)
        for parent in self._parents:
            if losses and parent.knows(folder):
                places = {loss.place for loss in parent.losses(folder, is_in_place=is_in_place)}
                losses = [loss for loss in losses if loss.place in places]
        return losses

    def departed(self, path: str) -> list[tuple[Entry, Mount | None]]:
        """The old listing's entries whose skill was deleted, or left."""
        old_path = self._baseline.old_group(path)
        if self._has_same_layout or old_path is None:
            return []
        before = self._baseline.before
        stayed = set(map(self._baseline.old_folder, self._after.groups.members[path].values()))
        departed = []
        for folder in before.groups.members[old_path].values():
            has_left_in_a_parent = not all(parent.knows(folder) for parent in self._parents)
            if folder in stayed or has_left_in_a_parent:
                continue
            if entry := before.skill(folder).listed:
                departed.append((entry, before.groups.mount(folder, old_path)))
        return departed

    def new_prefixes(self) -> list[str]:
        """Of new plugins, which load skills that were there before and have lost no name by it."""
        old = {plugin.prefix for plugin in self._baseline.before.found.plugins.found}
        new = {plugin.prefix for plugin in self._after.found.plugins.found} - old - {""}
        if not new:
            return []
        of_known_skills: set[str] = set()
        for folder in filter(self._baseline.knows, self._after.groups.mounts):
            if not self.relisted(folder):
                of_known_skills.update(self._after.groups.prefixes(folder))
        return sorted(new & of_known_skills)


class _Earlier:
    """One earlier snapshot, against the candidate."""

    def __init__(self, before: Catalog, after: Catalog, renames: Mapping[str, str], changed: set[str]) -> None:
        self._unloading = Unloading(before, after, changed)
        self.before = before
        self._after = after
        self._renames = renames
        self._old_groups: dict[str, str | None] = {}

    def old_folder(self, folder: str) -> str:
        return self._renames.get(folder, folder)

    def knows(self, folder: str) -> bool:
        return self.old_folder(folder) in self.before.listable

    def has_same_entry(self, folder: str) -> bool:
        return self.before.skill(self.old_folder(folder)).entry == self._after.skill(folder).entry

    def old_group(self, path: str) -> str | None:
        """A group that is new under its path continues the one that most of its skills come from."""
        old = self.before.groups
        if path in old.members:
            return path
        if path not in self._old_groups:
            sources: Counter[str] = Counter()
            for folder in filter(self.knows, self._after.groups.members[path].values()):
                sources.update(old.of(self.old_folder(folder)))
            main = min(sources, key=lambda source: (-sources[source], source in old.guessed, source), default=None)
            self._old_groups[path] = main
        return self._old_groups[path]

    def entered(self, folder: str) -> set[str]:
        groups = self._after.groups
        old_folder = self.old_folder(folder)
        old_paths = self.before.groups.of(old_folder)
        entered = {path for path in groups.distinct(folder) if self.old_group(path) not in old_paths}
        if old_folder == folder:
            # It enters a guessed group by a link alone. Otherwise it is only no longer known to load elsewhere.
            linked = {path for path in entered if basename(path) == "skills" and not under(folder, path)}
            return entered - (groups.guessed - linked)
        return entered

    def relisted(self, folder: str) -> dict[str, Mount]:
        """By group, the mount whose name the skill has there no more. One that nothing loaded had no name to lose."""
        old_folder = self.old_folder(folder)
        groups = self._after.groups
        relisted = {}
        for path in set(groups.distinct(folder)) - self.entered(folder):
            old = self.before.groups.mount(old_folder, self.old_group(path) or "")
            new = groups.mount(folder, path)
            if not old or not new or old == new or not (entry := self._after.skill(folder).entry):
                continue
            was, now = old.listed(entry), new.listed(entry)
            # A link that is renamed with its skill is part of that edit.
            has_new_link = was.own_name != now.own_name and basename(old_folder) == basename(folder)
            if was.plugin != now.plugin or has_new_link:
                relisted[path] = old
        return relisted

    def losses(self, folder: str, *, is_in_place: bool) -> list[Loss]:
        return self._unloading.losses(self.old_folder(folder), folder, is_in_place=is_in_place)


def _at_stake(catalog: Catalog, changed: set[str]) -> set[str]:
    """The skills that an edit of these files can hide or uncover, through a namesake or an agent's settings."""
    edited = [catalog.skill(folder) for folder in catalog.groups.mounts if catalog.listable[folder] in changed]
    if not edited:
        return set()
    policies = [lineup.policy for agent in LOADERS for lineup in catalog.lineups.of(agent).values()]
    if any(policy.budget for policy in policies):
        return set(catalog.listable)
    # A rule may go by the name in the frontmatter.
    at_stake = {skill.folder for skill in edited} if any(policy.rules for policy in policies) else set()
    names = {name for skill in edited for name in skill.names}
    by_place: dict[str, set[str]] = {}
    for mounts in catalog.groups.mounts.values():
        for mount in mounts:
            if mount.own_name in names or catalog.listable[mount.folder] in changed:
                by_place.setdefault(mount.group if mount.plugin else "", set()).add(mount.folder)
    return at_stake.union(*(folders for folders in by_place.values() if len(folders) > 1))
