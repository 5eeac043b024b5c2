"""Losses: where a skill loaded in an earlier snapshot and no longer does, and why."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.repo.snapshot import parent, under
from skillgate.runners import CLAUDE, loader, titles
from skillgate.skills import flaws, loaders
from skillgate.skills.manifests.reader import Plugin
from skillgate.skills.mounts import Mount
from skillgate.skills.policies import Ban, BanKind


class LossCause(StrEnum):
    """Each with its words. A loss's warning and its verdict use the same."""

    # Of a plugin.
    LEFT_OUT = "{path} leaves it out"
    BROKEN_MANIFEST = "{agents} refuses {path}"
    NO_PLUGIN = "{path} no longer has that plugin"
    NOT_OFFERED = "{path} no longer offers that plugin"
    OTHER_PLUGIN = "it went to another plugin"
    # Of an agent's folder.
    TOO_DEEP = "{path} lies too deep"
    NOT_READ = "no skill is read from {path} as it is now"
    UNLINKED = "{path} no longer leads to it"
    MOVED_OUT = "it moved out of {where}"
    # Of an agent.
    POLICY = "{key} in {path} turns it off"
    BLOCKED = "{key} in {path} refuses every call of it"
    NAMESAKE = "{path} has the same name"
    DROPPED = "{path} has a flaw that leaves it out"


_CAUSE_OF_A_BAN = {
    BanKind.OFF: LossCause.POLICY,
    BanKind.BLOCKED: LossCause.BLOCKED,
    BanKind.HIDDEN_BY: LossCause.NAMESAKE,
}


class Loss(NamedTuple):
    # The group that it was loaded in; for a policy, the agent.
    where: str
    agents: tuple[str, ...]
    cause: LossCause
    # The file, link or folder that the cause lies in, and for a policy its key.
    path: str
    # Whether that is a regression, given positive cases. Otherwise it is a warning.
    hides: bool
    key: str = ""

    @property
    def place(self) -> str:
        """What an acceptance names."""
        if self.cause is LossCause.NOT_OFFERED:
            return offer_of(self.where, self.path)
        return self.where


def offer_of(group: str, marketplace: str) -> str:
    return f"{group} in {marketplace}"


def describe(loss: Loss, name: str) -> str:
    cause = loss.cause.format(path=loss.path, where=loss.where, key=loss.key, agents=titles(loss.agents))
    if loss.where.startswith("plugin:"):
        return f"the plugin {loss.where.removeprefix('plugin:')} no longer loads {name}: {cause}"
    verb = "load" if loss.cause is LossCause.BLOCKED else "list"
    return f"{titles(loss.agents)} no longer {verb}{'s' if len(loss.agents) == 1 else ''} {name}: {cause}"


class Unloading:
    """Finds the losses between one earlier snapshot and the candidate."""

    def __init__(self, before: Catalog, after: Catalog, changed: Container[str]) -> None:
        self._changed = changed
        self._before = before
        self._after = after
        self._named = set(after.settings.named_agents) - after.settings.agents_of_others

    def losses(self, old_folder: str, folder: str, *, is_in_place: bool) -> list[Loss]:
        """`is_in_place` is whether nothing but the skill's own text can have changed how it loads."""
        old = self._before.groups.mounts.get(old_folder, [])
        new = self._after.groups.mounts.get(folder, [])
        if is_in_place and any(CLAUDE in mount.agents for mount in new):
            # It lists a file whatever its flaws.
            return []
        losses = [] if is_in_place else [*self._of_mounts(folder, old, new), *self._of_bans(old_folder, folder)]
        of_others = self._after.settings.agents_of_others
        is_answered_for = any(loss.hides or of_others.intersection(loss.agents) for loss in losses)
        if is_answered_for or not old or (not losses and self._after.files[folder] not in self._changed):
            return losses
        were_loading = loading_agents(self._before, old_folder)
        if not were_loading or loading_agents(self._after, folder):
            return losses

        # No agent loads it any more, so it makes no difference which of them the settings name.
        if not losses and were_loading.isdisjoint(self._after.settings.named_agents):
            losses = [
                Loss(old[0].group, tuple(sorted(were_loading)), LossCause.DROPPED, self._after.files[folder], True)
            ]
        return [loss._replace(hides=True) for loss in losses]

    def _of_mounts(self, folder: str, old: Sequence[Mount], new: Sequence[Mount]) -> Iterator[Loss]:
        for mount in old:
            if mount in new:
                continue
            if mount.plugin:
                loss = self._of_plugin(folder, mount, _heirs(mount, old, new))
            else:
                loss = self._of_agent_folder(folder, mount, old, new)
            if loss:
                yield loss

    def _of_plugin(self, folder: str, mount: Mount, heirs: Mapping[str, Plugin]) -> Loss | None:
        plugin = mount.plugin
        assert plugin
        hides = self._after.settings.agents_of_others.isdisjoint(mount.agents)
        if not heirs:
            if self._after.found.plugins.falls_back(plugin.agent, folder):
                return None
            return Loss(mount.group, mount.agents, *self._why_not_in_plugin(folder, mount, plugin), hides=hides)
        # A marketplace that is gone altogether may live on in another repository.
        has_its_marketplace = plugin.marketplace and self._after.snapshot.resolve(plugin.marketplace)
        if has_its_marketplace and not any(heir.marketplace for heir in heirs.values()):
            return Loss(mount.group, mount.agents, LossCause.NOT_OFFERED, plugin.marketplace, hides=hides)
        if mount.group not in heirs and mount.group in self._after.groups.members:
            return Loss(mount.group, mount.agents, LossCause.OTHER_PLUGIN, plugin.manifest, hides=False)
        return None

    def _why_not_in_plugin(self, folder: str, mount: Mount, old: Plugin) -> tuple[LossCause, str]:
        """The cause, and the path that it lies in."""
        found = self._after.found
        new = next((one for one in found.plugins.found if (one.agent, one.name) == (old.agent, old.name)), None)
        if not new:
            for path, fault in found.plugins.faults:
                is_its_own = path == old.marketplace or under(path, old.root)
                if is_its_own and fault.message.startswith(titles((old.agent,))):
                    return LossCause.BROKEN_MANIFEST, path
            return LossCause.NO_PLUGIN, old.manifest
        has_moved = folder != mount.folder
        if has_moved and any(under(folder, path) for path in new.paths):
            return LossCause.TOO_DEEP, folder
        was_linked = mount.place != mount.folder
        if was_linked and found.skill_at(mount.place) != folder:
            return LossCause.UNLINKED, mount.place
        return LossCause.LEFT_OUT, new.manifest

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
        agents = tuple(agent for agent in mount.agents if agent in worth_naming)
        cause, path = _why_not_in_folder(folder, mount, new)
        return Loss(mount.group, agents, cause, path, hides=not cut_off.isdisjoint(self._named))

    def _of_bans(self, old_folder: str, folder: str) -> Iterator[Loss]:
        bans = {ban.agent: ban for ban in self._after.bans(folder)}
        if not bans:
            return
        were_off = {ban.agent for ban in self._before.bans(old_folder)}
        for agent, ban in bans.items():
            if agent not in were_off and not (ban.kind is BanKind.HIDDEN_BY and self._is_a_stale_copy(old_folder, ban)):
                yield Loss(
                    agent, (agent,), _CAUSE_OF_A_BAN[ban.kind], ban.file, hides=agent in self._named, key=ban.key
                )

    def _is_a_stale_copy(self, old_folder: str, ban: Ban) -> bool:
        """Whether it was a copy of the listed skill, which is the same as before or is judged on cases of its own."""
        listed = parent(ban.file)
        if listed not in self._before.files:
            return False
        if self._before.as_written(listed).entry != self._before.as_written(old_folder).entry:
            return False
        return ban.file not in self._changed or self._after.eval_set(listed).positives > 0


def loading_agents(catalog: Catalog, folder: str) -> set[str]:
    """The agents that find the skill, can read its file, and let their model use it."""
    banned = {(ban.agent, ban.group) for ban in catalog.bans(folder)}
    ways = _ways(catalog.groups.mounts.get(folder, []))
    agents = {agent for group, agent in ways if banned.isdisjoint([(agent, group), (agent, "")])}
    return {agent for agent in agents if not flaws.drop(catalog.as_written(folder), loader(agent))}


def _heirs(mount: Mount, old: Sequence[Mount], new: Sequence[Mount]) -> dict[str, Plugin]:
    """By group, the plugins that load the skill in this one's place: itself, else those that have gained the skill."""
    plugins = {found.group: found.plugin for found in new if found.plugin and found.agents == mount.agents}
    if mount.group in plugins:
        return {mount.group: plugins[mount.group]}
    old_groups = {found.group for found in old}
    return {group: plugin for group, plugin in plugins.items() if group not in old_groups}


def _ways(mounts: Sequence[Mount]) -> set[tuple[str, str]]:
    """Each group with each agent that reads it."""
    return {(mount.group, agent) for mount in mounts for agent in mount.agents}


def _agents(ways: Iterable[tuple[str, str]]) -> set[str]:
    return {agent for _, agent in ways}


def _why_not_in_folder(folder: str, mount: Mount, new: Sequence[Mount]) -> tuple[LossCause, str]:
    place = next((other.place for other in new if other.group == mount.group), folder)
    if under(place, mount.group):
        is_deeper = place.count("/") > mount.place.count("/")
        return LossCause.TOO_DEEP if is_deeper else LossCause.NOT_READ, place
    if mount.place == mount.folder:
        return LossCause.MOVED_OUT, folder
    return LossCause.UNLINKED, mount.place
