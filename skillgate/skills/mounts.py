"""The places from which plugins and agents load each skill and command."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from skillgate.repo.snapshot import NEVER_ENTERED, Snapshot, above, basename, join, parent
from skillgate.runners import CLAUDE, MOST_DEPTH
from skillgate.skills import commands, loaders
from skillgate.skills.discovery import Discovery
from skillgate.skills.plugins import Plugin, command_name
from skillgate.skills.skill import FILE_NAME, Entry, is_folder_name


class Mount(NamedTuple):
    # The skill's own folder, or the command's file, and the path by which it is reached.
    folder: str
    place: str
    # The plugin, as `plugin:NAME`, or the agent's folder.
    group: str
    agents: tuple[str, ...]
    plugin: Plugin | None = None
    # Set for a command: its name here, without a plugin's.
    command: str = ""

    @property
    def own_name(self) -> str:
        """As far as its path tells."""
        return self.command or basename(self.place)

    @property
    def prefix(self) -> str:
        return self.plugin.prefix if self.plugin else ""

    @property
    def is_read_by_all(self) -> bool:
        return bool(self.plugin) or self.agents == loaders.readers(self.group)

    @property
    def is_in_its_group(self) -> bool:
        """A skill that only other agents read in a folder is no sibling of those that its own agent lists."""
        return bool(self.plugin) or loaders.own_agent(self.group) in self.agents

    def listed(self, entry: Entry) -> Entry:
        """The entry under the name that it has here."""
        prefix = self.prefix
        name = self._name(entry, prefix)
        if name == entry.name:
            return entry._replace(plugin=prefix, mounted_as="")
        return entry._replace(plugin=prefix, mounted_as=name)

    def _name(self, entry: Entry, prefix: str) -> str:
        if self.command:
            return f"/{self.command}"
        if self.plugin and not prefix:
            # Other agents go by the frontmatter, wherever the skill lies.
            return entry.name
        if self.plugin and self.place in self.plugin.paths:
            # A skill that a manifest points straight at goes by its frontmatter.
            if is_folder_name(entry.alias):
                return entry.alias
        elif self.place != self.folder:
            return basename(self.place)
        return entry.name.removeprefix(f"{prefix}:")


class Mounts:
    """They rest on paths, links and manifests alone. Plugins' come first."""

    def __init__(self, found: Discovery) -> None:
        # By plugin, as `plugin:NAME`, and by agent's folder.
        self.by_group: dict[str, list[Mount]] = {}
        self.plugins = _plugin_groups(found)
        for group, plugin in self.plugins.items():
            # In a plugin, a command wins over a skill of its name.
            self.by_group[group] = [*_commands_of_plugin(found, plugin, group), *_of_plugin(found, plugin, group)]
        for top in _agent_folders(found):
            self.by_group[top] = list(_of_agent_folder(found, top))
        for top in sorted(found.command_folders):
            self.by_group[top] = list(_of_command_folder(found, top))

        self.by_folder: dict[str, list[Mount]] = {}
        for mounts in self.by_group.values():
            for mount in mounts:
                self.by_folder.setdefault(mount.folder, []).append(mount)

    @cached_property
    def commands(self) -> dict[str, str]:
        """Each file, by itself."""
        return {file: file for file in sorted(self.by_folder) if self.by_folder[file][0].command}


def _commands_of_plugin(found: Discovery, plugin: Plugin, group: str) -> Iterator[Mount]:
    for path in plugin.commands:
        for own, place, name in commands.at(found, path):
            yield Mount(folder=own, place=place, group=group, agents=(plugin.agent,), plugin=plugin, command=name)


def _of_command_folder(found: Discovery, top: str) -> Iterator[Mount]:
    for own, place, name in commands.at(found, top):
        # Only Claude Code takes a skill for a command.
        agents = loaders.readers_along(top, loaders.route(top, place, is_linked_file=False)) if name else (CLAUDE,)
        yield Mount(folder=own, place=place, group=top, agents=agents, command=name)


def _plugin_groups(found: Discovery) -> dict[str, Plugin]:
    namesakes = Counter((plugin.agent, plugin.name) for plugin in found.plugins.found)
    groups = {}
    for plugin in found.plugins.found:
        group = f"plugin:{plugin.name}"
        if namesakes[plugin.agent, plugin.name] > 1:
            group += f"@{plugin.root or '.'}"
        if plugin.agent != CLAUDE:
            group += f"@{plugin.agent}"
        groups[group] = plugin
    return groups


def _of_plugin(found: Discovery, plugin: Plugin, group: str) -> Iterator[Mount]:
    """Of two skills with one name, Claude Code lists the first."""
    taken_names = set()
    taken_folders = set()
    for place, folder in _skills_of_plugin(found, plugin):
        name = command_name(basename(place)) if plugin.agent == CLAUDE else place
        if name in taken_names or folder in taken_folders:
            continue
        taken_names.add(name)
        taken_folders.add(folder)
        yield Mount(folder=folder, place=place, group=group, agents=(plugin.agent,), plugin=plugin)


def _skills_of_plugin(found: Discovery, plugin: Plugin) -> Iterator[tuple[str, str]]:
    for path in plugin.paths:
        folder = found.skill_at(path)
        if folder is not None:
            yield path, folder
        if folder is None or plugin.agent != CLAUDE:
            yield from _skills_below(found, path, plugin.depth)


def _agent_folders(found: Discovery) -> list[str]:
    # A link may stand for all of `.claude`.
    paths = [*found.files, *found.links, *(f"{link}/skills" for link in found.links)]
    folders = {loaders.agent_folder(path) for path in paths if "." in path}
    return sorted(filter(None, folders))


def _of_agent_folder(found: Discovery, top: str) -> Iterator[Mount]:
    has_links = found.may_have_links(top)
    # Without links the search has seen it all, and a second walk would double the time of a check.
    skills: Iterable[tuple[str, str]] = _skills_below(found, top, MOST_DEPTH) if has_links else found.skills_in(top)
    mounted = set()
    # The shallowest come first, so a skill is in here before those that lie inside it.
    places = {top} if found.snapshot.resolve(join(top, FILE_NAME)) else set()
    for place, folder in skills:
        is_linked_file = has_links and found.is_linked_file(place)
        is_inside = top in places or (parent(place) != top and not places.isdisjoint(above(place)))
        places.add(place)
        way = loaders.route(top, place, is_linked_file=is_linked_file, passes_a_skill=is_inside)
        agents = loaders.readers_along(top, way)
        if agents and folder not in mounted:
            mounted.add(folder)
            yield Mount(folder=folder, place=place, group=top, agents=agents)


def _skills_below(found: Discovery, top: str, depth: int) -> Iterator[tuple[str, str]]:
    """Each place that holds a skill, with that skill's folder."""
    for place in _places_below(found.snapshot, top, depth):
        folder = found.skill_at(place)
        if folder is not None:
            yield place, folder


def _places_below(snapshot: Snapshot, top: str, depth: int) -> Iterator[str]:
    """Folders and links, the shallowest first. A folder that two links lead to is entered once."""
    entered = set()
    level = [top]
    for _ in range(depth):
        next_level = []
        for place in level:
            real = snapshot.resolve(place)
            if real not in entered:
                entered.add(real)
                next_level += _places_in(snapshot, place)
        yield from next_level
        level = next_level


def _places_in(snapshot: Snapshot, folder: str) -> list[str]:
    children = sorted(snapshot.children(folder).items())
    return [join(folder, name) for name, kind in children if kind != "file" and name not in NEVER_ENTERED]
