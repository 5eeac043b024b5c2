"""Where a skill loaded in one earlier snapshot, and no longer does."""

from collections.abc import Iterator, Sequence

from skillgate.catalog.catalog import Catalog
from skillgate.changes.losses import Cause, Loss
from skillgate.repo.snapshot import under
from skillgate.skills import loaders
from skillgate.skills.mounts import Mount
from skillgate.skills.plugins import Plugin
from skillgate.skills.policies import Policies


class Unloading:
    def __init__(self, before: Catalog, after: Catalog) -> None:
        self._before = before
        self._after = after
        self._named = set(after.settings.named_agents) - after.settings.agents_of_others
        self._old_policies = Policies(before.snapshot)
        self._policies = Policies(after.snapshot)

    def losses(self, old_folder: str, folder: str, *, with_policies: bool) -> Iterator[Loss]:
        old = self._before.groups.mounts.get(old_folder, [])
        new = self._after.groups.mounts.get(folder, [])
        for mount in old:
            find = self._of_plugin if mount.plugin else self._of_agent_folder
            if mount not in new and (loss := find(folder, mount, old, new)):
                yield loss
        if with_policies:
            yield from self._of_policies(old_folder, folder, old, new)

    def _of_plugin(self, folder: str, mount: Mount, old: Sequence[Mount], new: Sequence[Mount]) -> Loss | None:
        assert mount.plugin
        now = {found.group: found.plugin for found in new if found.plugin}
        gained = now.keys() - {found.group for found in old}
        heirs = [now[mount.group]] if mount.group in now else [now[group] for group in gained]
        hides = self._after.settings.agents_of_others.isdisjoint(mount.agents)
        if not heirs:
            return Loss(mount.group, mount.agents, *self._why_not_in_plugin(folder, mount), hides=hides)
        if self._is_withdrawn(mount.plugin, heirs):
            return Loss(mount.group, mount.agents, Cause.NOT_OFFERED, mount.plugin.marketplace, hides=hides)
        if mount.group not in now and mount.group in self._after.groups.members:
            return Loss(mount.group, mount.agents, Cause.OTHER_PLUGIN, mount.plugin.manifest, hides=False)
        return None

    def _is_withdrawn(self, plugin: Plugin, heirs: Sequence[Plugin]) -> bool:
        """A marketplace that is gone altogether may live on in another repository."""
        is_still_there = plugin.marketplace and self._after.snapshot.resolve(plugin.marketplace)
        return bool(is_still_there) and not any(heir.marketplace for heir in heirs)

    def _why_not_in_plugin(self, folder: str, mount: Mount) -> tuple[Cause, str]:
        assert mount.plugin
        plugins, old = self._after.found.plugins, mount.plugin
        plugin = next((found for found in plugins.found if found.name == old.name), None)
        if not plugin:
            broken = (path for path, _ in plugins.faults if path == old.marketplace or under(path, old.root))
            path = next(broken, None)
            return (Cause.BROKEN_MANIFEST, path) if path else (Cause.NO_PLUGIN, old.manifest)
        if folder != mount.folder and any(under(folder, path) for path in plugin.paths):
            return Cause.TOO_DEEP, folder
        if mount.place != mount.folder and self._after.found.skill_at(mount.place) != folder:
            return Cause.UNLINKED, mount.place
        return Cause.LEFT_OUT, plugin.manifest

    def _of_agent_folder(self, folder: str, mount: Mount, old: Sequence[Mount], new: Sequence[Mount]) -> Loss | None:
        """An agent that comes by the skill in a new way has not lost it. One that had a second way has it still."""
        ways = _ways(new)
        served = {agent for _, agent in ways}
        rerouted = {agent for _, agent in ways - _ways(old)}
        lost = {agent for _, agent in _ways([mount]) - ways} - rerouted
        cut_off = lost - served
        # The folder's own agent is worth a warning even so.
        worth_naming = cut_off | (lost & {loaders.readers(mount.group)[0]})
        if not worth_naming:
            return None
        agents = tuple(agent for agent in mount.agents if agent in worth_naming)
        hides = not cut_off.isdisjoint(self._named)
        return Loss(mount.group, agents, *_why_not_in_folder(folder, mount, new), hides=hides)

    def _of_policies(self, old_folder: str, folder: str, old: Sequence[Mount], new: Sequence[Mount]) -> Iterator[Loss]:
        bans = {ban.agent: ban for ban in self._policies.bans(folder, new)}
        if not bans:
            return
        were_off = {ban.agent for ban in self._old_policies.bans(old_folder, old)}
        for agent, ban in bans.items():
            if agent not in were_off:
                hides = agent in self._named
                yield Loss(agent, (agent,), Cause.POLICY, ban.file, hides, ban.key)


def _ways(mounts: Sequence[Mount]) -> set[tuple[str, str]]:
    return {(mount.group, agent) for mount in mounts for agent in mount.agents}


def _why_not_in_folder(folder: str, mount: Mount, new: Sequence[Mount]) -> tuple[Cause, str]:
    place = next((other.place for other in new if other.group == mount.group), folder)
    if not under(place, mount.group):
        return (Cause.MOVED_OUT, folder) if mount.place == mount.folder else (Cause.UNLINKED, mount.place)
    return (Cause.TOO_DEEP if place.count("/") > mount.place.count("/") else Cause.NOT_READ), place
