"""Where a skill loaded in one earlier snapshot, and no longer does."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.changes.losses import Cause, Loss
from skillgate.repo.snapshot import under
from skillgate.skills import loaders
from skillgate.skills.mounts import Mount
from skillgate.skills.plugins import Plugin
from skillgate.skills.policies import Policies


class _Why(NamedTuple):
    cause: Cause
    path: str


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
            if mount in new:
                continue
            if mount.plugin:
                loss = self._of_plugin(folder, mount, _heirs(mount, old, new))
            else:
                loss = self._of_agent_folder(folder, mount, old, new)
            if loss:
                yield loss
        if with_policies:
            yield from self._of_policies(old_folder, folder, old, new)

    def _of_plugin(self, folder: str, mount: Mount, heirs: Mapping[str, Plugin]) -> Loss | None:
        assert mount.plugin
        hides = self._after.settings.agents_of_others.isdisjoint(mount.agents)
        if not heirs:
            return _loss(mount, self._why_not_in_plugin(folder, mount), hides=hides)
        if self._is_withdrawn(mount.plugin, heirs.values()):
            return _loss(mount, _Why(Cause.NOT_OFFERED, mount.plugin.marketplace), hides=hides)
        if mount.group not in heirs and mount.group in self._after.groups.members:
            return _loss(mount, _Why(Cause.OTHER_PLUGIN, mount.plugin.manifest), hides=False)
        return None

    def _is_withdrawn(self, plugin: Plugin, heirs: Iterable[Plugin]) -> bool:
        if not plugin.marketplace:
            return False
        if not self._after.snapshot.resolve(plugin.marketplace):
            # A marketplace that is gone altogether may live on in another repository.
            return False
        return not any(heir.marketplace for heir in heirs)

    def _why_not_in_plugin(self, folder: str, mount: Mount) -> _Why:
        assert mount.plugin
        for plugin in self._after.found.plugins.found:
            if plugin.name == mount.plugin.name:
                return self._why_left_out(folder, mount, plugin)
        return self._why_gone(mount.plugin)

    def _why_gone(self, plugin: Plugin) -> _Why:
        for path, _ in self._after.found.plugins.faults:
            if path == plugin.marketplace or under(path, plugin.root):
                return _Why(Cause.BROKEN_MANIFEST, path)
        return _Why(Cause.NO_PLUGIN, plugin.manifest)

    def _why_left_out(self, folder: str, mount: Mount, plugin: Plugin) -> _Why:
        has_moved = folder != mount.folder
        if has_moved and any(under(folder, path) for path in plugin.paths):
            return _Why(Cause.TOO_DEEP, folder)
        was_linked = mount.place != mount.folder
        if was_linked and self._after.found.skill_at(mount.place) != folder:
            return _Why(Cause.UNLINKED, mount.place)
        return _Why(Cause.LEFT_OUT, plugin.manifest)

    def _of_agent_folder(self, folder: str, mount: Mount, old: Sequence[Mount], new: Sequence[Mount]) -> Loss | None:
        """An agent that comes by the skill in a new way has not lost it. One that had a second way has it still."""
        ways = _ways(new)
        rerouted = _agents(ways - _ways(old))
        lost = _agents(_ways([mount]) - ways) - rerouted
        cut_off = lost - _agents(ways)
        # The folder's own agent is worth a warning even so.
        worth_naming = cut_off | (lost & {loaders.readers(mount.group)[0]})
        if not worth_naming:
            return None
        loss = _loss(mount, _why_not_in_folder(folder, mount, new), hides=not cut_off.isdisjoint(self._named))
        return loss._replace(agents=tuple(agent for agent in mount.agents if agent in worth_naming))

    def _of_policies(self, old_folder: str, folder: str, old: Sequence[Mount], new: Sequence[Mount]) -> Iterator[Loss]:
        bans = {ban.agent: ban for ban in self._policies.bans(folder, new)}
        if not bans:
            return
        were_off = {ban.agent for ban in self._old_policies.bans(old_folder, old)}
        for agent, ban in bans.items():
            if agent not in were_off:
                hides = agent in self._named
                yield Loss(where=agent, agents=(agent,), cause=Cause.POLICY, path=ban.file, hides=hides, key=ban.key)


def _loss(mount: Mount, why: _Why, *, hides: bool) -> Loss:
    return Loss(where=mount.group, agents=mount.agents, cause=why.cause, path=why.path, hides=hides)


def _heirs(mount: Mount, old: Sequence[Mount], new: Sequence[Mount]) -> dict[str, Plugin]:
    """By group, the plugins that load the skill in this one's place: itself, else those that have gained the skill."""
    plugins = {found.group: found.plugin for found in new if found.plugin}
    if mount.group in plugins:
        return {mount.group: plugins[mount.group]}
    old_groups = {found.group for found in old}
    return {group: plugin for group, plugin in plugins.items() if group not in old_groups}


def _ways(mounts: Sequence[Mount]) -> set[tuple[str, str]]:
    """Each group with each agent that reads it."""
    return {(mount.group, agent) for mount in mounts for agent in mount.agents}


def _agents(ways: Iterable[tuple[str, str]]) -> set[str]:
    return {agent for _, agent in ways}


def _why_not_in_folder(folder: str, mount: Mount, new: Sequence[Mount]) -> _Why:
    place = next((other.place for other in new if other.group == mount.group), folder)
    if under(place, mount.group):
        if place.count("/") > mount.place.count("/"):
            return _Why(Cause.TOO_DEEP, place)
        return _Why(Cause.NOT_READ, place)
    if mount.place == mount.folder:
        return _Why(Cause.MOVED_OUT, folder)
    return _Why(Cause.UNLINKED, mount.place)
