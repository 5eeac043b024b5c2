"""What each agent finds when it is started in a project, or given a plugin, and what it lets the model use of that."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from skillgate.repo.snapshot import Snapshot, join
from skillgate.runners import CLAUDE, LOADERS, loader
from skillgate.skills import listing, loaders
from skillgate.skills.mounts import Mount, Mounts
from skillgate.skills.policies import Ban, BanKind, Policy, codex_ban, policy
from skillgate.skills.skill import FILE_NAME, Entry, Skill

# With more names than this, as where a large catalog is copied for each agent, no file is read to tell namesakes.
_MANY = 200


class Lineup:
    """What one agent puts into one list."""

    def __init__(
        self, lineups: "Lineups", agent: str, groups: list[str], own_groups: list[str], settings: Policy
    ) -> None:
        self.agent = agent
        # The agent's folders, or the one plugin. Of those, the ones that are not of a project above.
        self.groups = groups
        self.own_groups = own_groups
        self.policy = settings
        self._lineups = lineups

    @cached_property
    def by_folder(self) -> dict[str, Mount]:
        """In the order in which namesakes win. What the agent comes by in two ways, it lists once."""
        found: dict[str, Mount] = {}
        for group in self.groups:
            mounts = self._lineups.mounts.by_group[group]
            if loader(self.agent).goes_by_path:
                mounts = sorted(mounts, key=lambda mount: mount.place)
            for mount in mounts:
                if self.agent in mount.agents:
                    found.setdefault(mount.folder, mount)
        return found

    @property
    def mounts(self) -> list[Mount]:
        """Those that yield their name to a namesake come last."""
        _, yielding = self._contest
        return sorted(self.by_folder.values(), key=lambda mount: mount.folder in yielding)

    @property
    def hidden(self) -> dict[str, Mount]:
        """By folder: the namesake that is listed in its place."""
        return self._contest[0]

    def entry(self, mount: Mount) -> Entry:
        """Under the names that it has here. It has no text if the file has none."""
        skill = self._lineups.as_listed(mount.folder, self.agent)
        return mount.listed(skill.entry or Entry(skill.name, ""))

    def name(self, mount: Mount) -> str:
        """Claude Code goes by the path, and the others by the frontmatter."""
        if self.agent == CLAUDE:
            return mount.own_name
        return self.entry(mount).declared_name

    @cached_property
    def _contest(self) -> tuple[dict[str, Mount], set[str]]:
        """The hidden, and the folders of those that leave their name to a namesake."""
        mounts = self.by_folder.values()
        # In one folder, the paths are trusted, so that one edit does not have all of its skills read.
        is_read = len({mount.group for mount in mounts}) > 1 and len({mount.own_name for mount in mounts}) <= _MANY
        by_name: dict[str, list[Mount]] = {}
        for mount in mounts:
            by_name.setdefault(self.name(mount) if is_read else mount.own_name, []).append(mount)
        contests = [namesakes for namesakes in by_name.values() if len(namesakes) > 1]

        hidden: dict[str, Mount] = {}
        yielding: set[str] = set()
        for namesakes in contests:
            if len(contests) <= _MANY:
                yielding |= {mount.folder for mount in namesakes if not self._claims_its_name(mount)}
            winner, *losers = sorted(namesakes, key=lambda mount: mount.folder in yielding)
            hidden |= {loser.folder: winner for loser in losers}
        return hidden, yielding

    def _claims_its_name(self, mount: Mount) -> bool:
        """Claude Code passes over what it does not offer to the model. The others, only over what they cannot read."""
        skill = self._lineups.as_listed(mount.folder, self.agent)
        if self.agent != CLAUDE:
            return not skill.dropped
        return not skill.disabled and not skill.paths and (skill.entry is not None or not skill.is_command)

    def is_off(self, mount: Mount) -> bool:
        return any(ban.kind is BanKind.OFF for ban in self.bans_by_settings(mount))

    def bans_by_settings(self, mount: Mount) -> Iterator[Ban]:
        yield from self._bans_by_rules(mount)
        if self.policy.budget and mount.folder in self._priced_out:
            yield self.policy.budget.ban

    def _bans_by_rules(self, mount: Mount) -> list[Ban]:
        if not self.policy.rules:
            return []
        entry = self.entry(mount)
        return [rule.ban for rule in self.policy.rules if rule.applies_to(entry)]

    @cached_property
    def _priced_out(self) -> set[str]:
        """Those that keep their description under the usual budget, and lose it under the chosen one."""
        assert self.policy.budget
        folders = {}
        for mount in self.by_folder.values():
            is_off = any(ban.kind is BanKind.OFF for ban in self._bans_by_rules(mount))
            if not is_off and mount.folder not in self.hidden and self._claims_its_name(mount):
                entry = self.entry(mount)
                folders[listing.cut(entry, self.policy.cap) if self.policy.cap else entry] = mount.folder
        bare = set(listing.left_bare(list(folders), self.policy.budget.chosen))
        bare -= set(listing.left_bare(list(folders), self.policy.budget.usual))
        return {folders[entry] for entry in bare}

    def ban_by_a_namesake(self, mount: Mount) -> Ban | None:
        """A copy with the same entry hides nothing."""
        winner = self.hidden.get(mount.folder)
        if winner is None or loader(self.agent).lists_namesakes or self._lineups.are_copies(mount, winner):
            return None
        if not self._claims_its_name(mount):
            return None
        if self.name(winner) != self.name(mount) or self.entry(winner).text == self.entry(mount).text:
            return None
        return Ban(self.agent, self._lineups.as_listed(winner.folder, self.agent).file, "", BanKind.HIDDEN_BY)


class Lineups:
    def __init__(self, snapshot: Snapshot, mounts: Mounts, read: Callable[[str], Skill]) -> None:
        """`read` gives a skill or a command as it is written."""
        self.mounts = mounts
        self._snapshot = snapshot
        self._read = read
        self._by_agent: dict[str, dict[str, Lineup]] = {}
        self._governed: dict[str, list[Lineup]] = {}
        self._as_listed: dict[tuple[str, str], Skill] = {}

    def of(self, agent: str) -> dict[str, Lineup]:
        """By plugin, as `plugin:NAME`, and by the folder of each project that has something for the agent."""
        if agent in self._by_agent:
            return self._by_agent[agent]
        lineups = {}
        for group, plugin in self.mounts.plugins.items():
            if plugin.agent == agent:
                # It is used in other projects, so this one's settings do not count.
                lineups[group] = Lineup(self, agent, [group], [group], Policy())
        by_group = self.mounts.by_group
        tops = by_group.keys() - self.mounts.plugins.keys()
        for project in sorted(set(map(loaders.project_of, tops))):
            groups = [top for top in loaders.searched(agent, project) if by_group.get(top)]
            if own := [top for top in groups if loaders.project_of(top) == project]:
                lineups[project] = Lineup(self, agent, groups, own, policy(self._snapshot, agent, project))
        self._by_agent[agent] = lineups
        return lineups

    def as_listed(self, folder: str, agent: str) -> Skill:
        """Before the project's settings."""
        if (folder, agent) not in self._as_listed:
            self._as_listed[folder, agent] = listing.as_listed(self._read(folder), loader(agent), self._snapshot)
        return self._as_listed[folder, agent]

    def are_copies(self, one: Mount, other: Mount) -> bool:
        """Without parsing either."""
        if one.command or other.command:
            return False
        return self._snapshot.read(join(one.place, FILE_NAME)) == self._snapshot.read(join(other.place, FILE_NAME))

    def view(self, folder: str, agent: str) -> Skill:
        """As the agent lists it under the projects' settings."""
        skill = self.as_listed(folder, agent)
        if not any(folder in lineup.by_folder for lineup in self._with_settings(agent)):
            return skill
        if self._is_off_everywhere(folder, agent):
            skill = skill._replace(disabled=True, is_off=True)
        caps = [lineup.policy.cap for lineup, _ in self._at_home(folder, [agent]) if lineup.policy.cap]
        if caps and skill.entry:
            skill = skill._replace(entry=listing.cut(skill.entry, min(caps)))
        return skill

    def _with_settings(self, agent: str) -> list[Lineup]:
        """They are few, even in a marketplace of hundreds of plugins."""
        if agent not in self._governed:
            self._governed[agent] = [lineup for lineup in self.of(agent).values() if lineup.policy != Policy()]
        return self._governed[agent]

    def is_only_on_elsewhere(self, mount: Mount, lineup: Lineup) -> bool:
        if len(self.of(lineup.agent)) == 1:
            return False
        return lineup.is_off(mount) and not self._is_off_everywhere(mount.folder, lineup.agent)

    def _is_off_everywhere(self, folder: str, agent: str) -> bool:
        lineups = [lineup for lineup in self.of(agent).values() if folder in lineup.by_folder]
        return bool(lineups) and all(lineup.is_off(lineup.by_folder[folder]) for lineup in lineups)

    def bans(self, folder: str) -> list[Ban]:
        """In the projects that hold it. One below them may well turn it off, or replace it, for its own use."""
        bans = []
        if ban := codex_ban(self._snapshot, folder):
            bans.append(ban)
        for lineup, mount in self._at_home(folder, LOADERS):
            here = [*lineup.bans_by_settings(mount), lineup.ban_by_a_namesake(mount)]
            bans += [ban._replace(group=mount.group) for ban in here if ban]
        return list(dict.fromkeys(bans))

    def _at_home(self, folder: str, agents: Iterable[str]) -> Iterator[tuple[Lineup, Mount]]:
        mounts = self.mounts.by_folder.get(folder, ())
        homes = dict.fromkeys(mount.group if mount.plugin else loaders.project_of(mount.group) for mount in mounts)
        for agent in agents:
            for lineup in filter(None, map(self.of(agent).get, homes)):
                if folder in lineup.by_folder:
                    yield lineup, lineup.by_folder[folder]
