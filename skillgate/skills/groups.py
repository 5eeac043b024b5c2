"""Which skills are measured together. Nothing else decides that.

`mounts.py` has the places that each skill is loaded from, and `lineups.py` what one agent makes of those in one
project. A group is a glob of the settings, else such a lineup, else a guess from the layout.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from skillgate.repo.snapshot import basename, join, parent, under
from skillgate.runners import CLAUDE_SKILLS
from skillgate.skills import loaders
from skillgate.skills.discovery import Discovery
from skillgate.skills.globs import glob
from skillgate.skills.lineups import Lineup, Lineups
from skillgate.skills.manifests.reader import Plugin
from skillgate.skills.mounts import Mount
from skillgate.skills.skill import FILE_NAME


class _Roster(NamedTuple):
    """A group that a plugin or an agent loads, before its members are given their names."""

    path: str
    mounts: Sequence[Mount]
    # They stand in its listing, but are measured in another group.
    guests: Sequence[Mount] = ()
    # Of its project, if it has members from those above.
    depth: int = 0


class Groups:
    """A group goes by its path: a glob of the settings, `plugin:NAME`, or a folder."""

    def __init__(self, found: Discovery, patterns: Sequence[str], lineups: Lineups, agent: str) -> None:
        """The folders that `agent` reads are joined as it joins them. Every other folder is a group by itself."""
        self._found = found
        self._lineups = lineups
        self._agent = agent
        self._commands = lineups.mounts.commands
        # By path: the folders of its skills and the files of its commands, by their names.
        self.members: dict[str, dict[str, str]] = {}
        # By folder.
        self.mounts = lineups.mounts.by_folder
        # By folder: `plugin:skill`, where a glob puts namesakes from two plugins together.
        self.qualified: dict[str, str] = {}
        # Those that rest on the layout alone, as nothing says how their skills load.
        self.guessed: set[str] = set()
        self.unmatched_patterns: list[str] = []
        # By folder: the paths of its groups.
        self._paths: dict[str, list[str]] = {}
        # By path, and then by folder: how that group's agent comes by each member.
        self._mounted: dict[str, dict[str, Mount]] = {}

        self._add_globs(patterns)
        self._configured = set(self._paths)
        self._add_mounted()
        self._add_guessed()

    def of(self, folder: str) -> Sequence[str]:
        """A skill always has one. A command has none, unless the agent lists it beside a skill."""
        if folder in self._commands:
            return self._paths.get(folder, ())
        return self._paths[folder]

    def distinct(self, folder: str) -> Sequence[str]:
        """Its groups, without those that have the same skills as an earlier one."""
        paths = self.of(folder)
        if len(paths) == 1:
            return paths
        return [path for path in paths if path not in self.mirrors] or paths[:1]

    @cached_property
    def mirrors(self) -> set[str]:
        """The groups that have the same skills as an earlier one, and no command that it lacks."""
        mirrors = set()
        seen: dict[frozenset[str], list[frozenset[str]]] = {}
        for path, members in self.members.items():
            folders = frozenset(members.values())
            alike = seen.setdefault(folders.difference(self._commands), [])
            if any(folders <= earlier for earlier in alike):
                mirrors.add(path)
            alike.append(folders)
        return mirrors

    def prefixes(self, folder: str) -> set[str]:
        """Of the plugins that load it, or else that it lies in."""
        loading = {mount.prefix for mount in self.mounts.get(folder, ()) if mount.prefix}
        if loading:
            return loading
        return {plugin.prefix for plugin in self._found.plugins.found if plugin.prefix and under(folder, plugin.root)}

    def mount(self, folder: str, path: str) -> Mount | None:
        """How the group's agent comes by the skill. In a glob's group, a plugin's skill keeps its prefix."""
        if folder in self._mounted.get(path, ()):
            return self._mounted[path][folder]
        for mount in self.mounts.get(folder, ()):
            if mount.group == path:
                return mount
        if self._plugin(folder):
            return self.mounts[folder][0]
        return None

    def _plugin(self, folder: str) -> Plugin | None:
        """The first that loads it. Plugins' mounts come before the others."""
        if folder not in self.mounts:
            return None
        return self.mounts[folder][0].plugin

    def _name(self, folder: str) -> str:
        if folder in self._commands:
            return self.mounts[folder][-1].command
        return self.qualified.get(folder) or self._found.name(folder)

    def _add(self, path: str, folders: Iterable[str]) -> None:
        """No agent lists two skills under one name, so the later one is left out."""
        members: dict[str, str] = {}
        for folder in folders:
            name = self._name(folder)
            if name not in members:
                members[name] = folder
                self._paths.setdefault(folder, []).append(path)
        self.members[path] = members

    # The groups that the settings name

    def _add_globs(self, patterns: Sequence[str]) -> None:
        # Every path by which a skill is reached, with that skill's folder.
        places = {folder: folder for folder in self._found.files} | self._found.aliases
        for mount in chain.from_iterable(self.mounts.values()):
            if not mount.command:
                places[mount.place] = mount.folder
        matched = {}
        for pattern in patterns:
            # A glob with no slash would match at any depth.
            matches = glob("./" + pattern.replace("\\", "/").removeprefix("./")).matches
            folders = {folder for place, folder in places.items() if matches(place) or matches(join(place, FILE_NAME))}
            matched[pattern] = sorted(folders)
            namesakes = Counter(map(self._found.name, folders))
            for folder in matched[pattern]:
                plugin, name = self._plugin(folder), self._found.name(folder)
                if plugin and plugin.prefix and namesakes[name] > 1:
                    self.qualified[folder] = f"{plugin.prefix}:{name}"
        # Only now are the names final: a skill that one glob qualifies is qualified in all.
        for pattern, members in matched.items():
            if members:
                self._add(pattern, members)
            else:
                self.unmatched_patterns.append(pattern)

    # The groups that plugins and agents load

    def _add_mounted(self) -> None:
        rosters: list[_Roster] = []
        joined = set()
        for lineup in self._lineups.of(self._agent).values():
            joined.update(lineup.groups)
            rosters += self._rosters_of(lineup)
        for group, mounts in self._lineups.mounts.by_group.items():
            if group not in joined:
                own = [mount for mount in mounts if mount.is_in_its_group and not mount.command]
                # One that Claude Code's plugin has is measured there, and not again for each other agent's manifest.
                own = [m for m in own if m.prefix or not m.plugin or not self.mounts[m.folder][0].prefix]
                rosters.append(_Roster(group, self._told_apart(own)))

        for roster in sorted(rosters, key=_rank):
            if all(mount.command for mount in roster.mounts):
                continue
            self._add(roster.path, [mount.folder for mount in roster.mounts])
            everyone = self._told_apart([*roster.mounts, *roster.guests]) if roster.guests else roster.mounts
            self._mounted[roster.path] = {mount.folder: mount for mount in everyone}
            for guest in everyone[len(roster.mounts) :]:
                self.members[roster.path][self._name(guest.folder)] = guest.folder

    def _rosters_of(self, lineup: Lineup) -> Iterator[_Roster]:
        """One group, and another for each further folder with skills that namesakes have pushed out of it.

        Most of those are copies for other agents. They keep the group of their folder, and so their recordings.
        """
        found = [mount for mount in lineup.mounts if not self._lineups.is_only_on_elsewhere(mount, lineup)]
        listed = self._told_apart(mount for mount in found if mount.folder not in lineup.hidden)
        placed = {mount.folder for mount in listed} | self._configured
        pushed_out = {mount.group for mount in found if mount.folder not in placed and not mount.command}
        # A folder that holds only links to another's skills has none in the lineup, and can give the path even so.
        path, *others = sorted(
            lineup.own_groups,
            key=lambda group: (group in self._found.command_folders, group in pushed_out, _order(group)),
        )
        inherits = any(mount.group not in lineup.own_groups for mount in listed)
        depth = path.count("/") if inherits else 0
        yield _Roster(path, listed, depth=depth)
        for group in pushed_out.intersection(others):
            copies = self._told_apart(mount for mount in found if mount.group == group and mount.folder not in placed)
            winners = {lineup.hidden.get(copy.folder) for copy in copies}
            yield _Roster(group, copies, guests=[mount for mount in listed if mount not in winners], depth=depth)

    def _told_apart(self, mounts: Iterable[Mount]) -> list[Mount]:
        """Without those that a glob has taken. Each needs a name of its own, as a member and as a stub."""
        kept = []
        names, stubs = set(), set()
        for mount in mounts:
            name = self._name(mount.folder)
            if mount.folder not in self._configured and name not in names and mount.own_name not in stubs:
                names.add(name)
                stubs.add(mount.own_name)
                kept.append(mount)
        return kept

    # The groups that rest on the layout

    def _add_guessed(self) -> None:
        """A skill that is only linked to an agent's folder stays a sibling of those that lie beside it."""
        skills = self._found.files.keys()
        claimed = self._configured | set(filter(self._plugin, self.mounts))
        free = [folder for folder in skills if folder not in claimed]
        if not skills <= self._paths.keys():
            self._guess([*self._linked_skills(), *zip(free, free, strict=True)], _skills_folder)
        if not skills <= self._paths.keys():
            self._guess(zip(free, free, strict=True), _parent_folder)
        # A namesake that every group left out is a group by itself.
        for folder in sorted(skills - self._paths.keys()):
            self._add(f"{folder}/", [folder])
            self.guessed.add(f"{folder}/")

    def _linked_skills(self) -> Iterator[tuple[str, str]]:
        """The place and the folder of each skill that a link brings into a plain `skills` folder."""
        mounted = {mount.place for mount in chain.from_iterable(self.mounts.values())}
        for link in self._found.links:
            if basename(_skills_folder(link)) != "skills" or loaders.agent_folder(link):
                continue
            target = self._found.snapshot.resolve(link)
            if link in self._found.aliases:
                reached = [(link.removesuffix(f"/{FILE_NAME}"), self._found.aliases[link])]
            elif target and not under(link, target):
                inside = self._found.skills_in(target)
                reached = [(link + place.removeprefix(target), folder) for place, folder in inside]
            else:
                continue
            for place, folder in reached:
                if place not in mounted and folder not in self._configured:
                    yield place, folder

    def _guess(self, places: Iterable[tuple[str, str]], path_of: Callable[[str], str]) -> None:
        """Adds each group of that sort in which some skill has no other yet. Each place comes with its skill."""
        by_path: dict[str, list[tuple[int, bool, str]]] = {}
        for place, folder in places:
            by_path.setdefault(path_of(place), []).append((place.count("/"), place != folder, folder))
        for path, skills in by_path.items():
            # Of namesakes the shallower is listed, and then the one that is no link.
            folders = [folder for _, _, folder in sorted(skills)]
            is_needed = any(folder not in self._paths for folder in folders)
            if is_needed and path not in self.members:
                self._add(path, folders)
                self.guessed.add(path)


def _rank(roster: _Roster) -> tuple[bool, int, tuple[int, str]]:
    """A skill's first group is that of its own project, and not that of one below. Other agents' plugins come last."""
    is_another_agents_plugin = any(mount.plugin and not mount.prefix for mount in roster.mounts[:1])
    return is_another_agents_plugin, roster.depth, _order(roster.path)


def _order(path: str) -> tuple[int, str]:
    """Plugins come first, then Claude Code's own folder, then the other agents'."""
    if path.startswith("plugin:"):
        return 0, path
    if path.endswith(CLAUDE_SKILLS):
        return 1, path
    return 2, path


def _skills_folder(folder: str) -> str:
    """The nearest folder named `skills` above it. An agent's own does not count, as its mounts decide."""
    above, found, _ = f"/{folder}".rpartition("/skills/")
    if not found:
        return _parent_folder(folder)
    path = f"{above}/skills".removeprefix("/")
    if above and loaders.agent_folder(path) == path:
        return _parent_folder(folder)
    return path


def _parent_folder(folder: str) -> str:
    """A skill at the root has none, and is a group by itself."""
    if not folder:
        return "/"
    return parent(folder) or "."
