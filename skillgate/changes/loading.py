"""Where each skill loads after a change, against where it did in one earlier snapshot."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.repo.snapshot import under
from skillgate.skills import loaders
from skillgate.skills.mounts import Mount
from skillgate.skills.plugins import Plugin

if TYPE_CHECKING:
    from skillgate.skills.policies import Policies


class Cause(Enum):
    # Of a plugin.
    LEFT_OUT = auto()
    BROKEN_MANIFEST = auto()
    NO_PLUGIN = auto()
    NOT_OFFERED = auto()
    OTHER_PLUGIN = auto()
    # Of an agent's folder.
    TOO_DEEP = auto()
    NOT_READ = auto()
    UNLINKED = auto()
    MOVED_OUT = auto()
    POLICY = auto()


class Loss(NamedTuple):
    """A plugin or an agent no longer loads a skill."""

    # The group that it was loaded in; for a policy, the agent.
    where: str
    agents: tuple[str, ...]
    cause: Cause
    # The file, link or folder that the cause lies in, and for a policy its key.
    path: str
    # Whether that is a regression, given positive cases. Otherwise it is a warning.
    hides: bool
    key: str = ""

    @property
    def place(self) -> str:
        """What an acceptance names."""
        return offer_of(self.where, self.path) if self.cause is Cause.NOT_OFFERED else self.where


def offer_of(group: str, marketplace: str) -> str:
    return f"{group} in {marketplace}"


class Loading:
    def __init__(self, before: Catalog, after: Catalog, renames: Mapping[str, str]) -> None:
        self._before = before
        self._after = after
        self._renames = renames
        self._old_groups: dict[str, str | None] = {}

    @cached_property
    def _policies(self) -> tuple["Policies", "Policies"]:
        from skillgate.skills.policies import Policies

        return Policies(self._before.snapshot), Policies(self._after.snapshot)

    def _old_folder(self, folder: str) -> str:
        return self._renames.get(folder, folder)

    def knows(self, folder: str) -> bool:
        return self._old_folder(folder) in self._before.files

    def old_group(self, path: str) -> str | None:
        """A group that is new under its path continues the one that most of its skills come from."""
        old = self._before.groups
        if path in old.members:
            return path
        if path not in self._old_groups:
            known = filter(self.knows, self._after.groups.members[path].values())
            sources = Counter(source for folder in known for source in old.of(self._old_folder(folder)))
            ranked = sorted(sources, key=lambda source: (-sources[source], source in old.guessed, source))
            self._old_groups[path] = next(iter(ranked), None)
        return self._old_groups[path]

    def new_prefixes(self) -> list[str]:
        """Of plugins that are new or renamed, and have skills that were there before."""
        old = {plugin.prefix for plugin in self._before.found.plugins.found}
        new = {plugin.prefix for plugin in self._after.found.plugins.found} - old
        if not new:
            return []
        mounts = (mount for found in self._after.groups.mounts.values() for mount in found if self.knows(mount.folder))
        return sorted(new & {mount.plugin.prefix for mount in mounts if mount.plugin})

    def entered(self, folder: str) -> set[str]:
        """A skill that stays in its folder enters no guessed group: it is only no longer known to load elsewhere."""
        groups, old_folder = self._after.groups, self._old_folder(folder)
        old_paths = self._before.groups.of(old_folder)
        entered = {path for path in groups.distinct(folder) if self.old_group(path) not in old_paths}
        return entered - groups.guessed if old_folder == folder else entered

    def losses(self, folder: str, *, with_policies: bool) -> Iterator[Loss]:
        old = self._before.groups.mounts.get(self._old_folder(folder), [])
        new = self._after.groups.mounts.get(folder, [])
        if old and old != new:
            yield from self._of_plugins(folder, old, new)
            yield from self._of_agent_folders(folder, old, new)
        if with_policies:
            yield from self._of_policies(folder, old, new)

    def _of_plugins(self, folder: str, old: Sequence[Mount], new: Sequence[Mount]) -> Iterator[Loss]:
        now = {mount.group: mount.plugin for mount in new if mount.plugin}
        old_groups = {mount.group for mount in old}
        others = [plugin for group, plugin in now.items() if group not in old_groups]
        for mount in old:
            if not mount.plugin:
                continue
            heirs = [now[mount.group]] if mount.group in now else others
            if not heirs:
                yield Loss(mount.group, mount.agents, *self._why_not_in_plugin(folder, mount), hides=True)
            elif self._is_withdrawn(mount.plugin, heirs):
                yield Loss(mount.group, mount.agents, Cause.NOT_OFFERED, mount.plugin.marketplace, hides=True)
            elif mount.group not in now and mount.group in self._after.groups.members:
                yield Loss(mount.group, mount.agents, Cause.OTHER_PLUGIN, mount.plugin.manifest, hides=False)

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

    def _of_agent_folders(self, folder: str, old: Sequence[Mount], new: Sequence[Mount]) -> Iterator[Loss]:
        """An agent that comes by the skill in a new way has not lost it. One that had a second way has it still."""
        old_ways = {(mount.group, agent) for mount in old for agent in mount.agents}
        ways = {(mount.group, agent) for mount in new for agent in mount.agents}
        served = {agent for _, agent in ways}
        rerouted = {agent for _, agent in ways - old_ways}
        for mount in old:
            if mount.plugin:
                continue
            lost = [agent for agent in mount.agents if (mount.group, agent) not in ways and agent not in rerouted]
            owner = loaders.readers(mount.group)[0]
            agents = tuple(agent for agent in lost if agent not in served or agent == owner)
            hides = any(agent in self._after.settings.named_agents and agent not in served for agent in agents)
            if agents:
                yield Loss(mount.group, agents, *_why_not_in_folder(folder, mount, new), hides=hides)

    def _of_policies(self, folder: str, old: Sequence[Mount], new: Sequence[Mount]) -> Iterator[Loss]:
        old_policies, policies = self._policies
        bans = {ban.agent: ban for ban in policies.bans(folder, new)}
        if not bans:
            return
        were_off = {ban.agent for ban in old_policies.bans(self._old_folder(folder), old)}
        for agent, ban in bans.items():
            if agent not in were_off:
                hides = agent in self._after.settings.named_agents
                yield Loss(agent, (agent,), Cause.POLICY, ban.file, hides, ban.key)


def _why_not_in_folder(folder: str, mount: Mount, new: Sequence[Mount]) -> tuple[Cause, str]:
    place = next((other.place for other in new if other.group == mount.group), folder)
    if not under(place, mount.group):
        return (Cause.MOVED_OUT, folder) if mount.place == mount.folder else (Cause.UNLINKED, mount.place)
    return (Cause.TOO_DEEP if place.count("/") > mount.place.count("/") else Cause.NOT_READ), place
