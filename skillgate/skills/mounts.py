"""The places from which plugins and agents load each skill and command."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skillgate.repo.snapshot import NEVER_ENTERED, Snapshot, above, basename, join, parent
from skillgate.runners import CLAUDE, MOST_DEPTH
from skillgate.skills import loaders
from skillgate.skills.discovery import Discovery, is_installed
from skillgate.skills.manifests.reader import Plugin
from skillgate.skills.plugins import command_name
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
        name = self._name(entry)
        return entry._replace(plugin=self.prefix, mounted_as="" if name == entry.name else name)

    def _name(self, entry: Entry) -> str:
        if self.command:
            return f"/{self.command}"
        if self.plugin and not self.prefix:
            # Other agents go by the frontmatter, wherever the skill lies.
            return entry.name
        if self.plugin and self.place in self.plugin.paths:
            # A skill that a manifest points straight at goes by its frontmatter.
            if is_folder_name(entry.alias):
                return entry.alias
        elif self.place != self.folder:
            return basename(self.place)
        return entry.name.removeprefix(f"{self.prefix}:")


class Mounts:
    """They rest on paths, links and manifests alone. Plugins' come first."""

    def __init__(self, found: Discovery) -> None:
        # By `plugin:NAME`, with its folder or its agent where the name is not enough.
        self.plugins: dict[str, Plugin] = {}
        namesakes = Counter((plugin.agent, plugin.name) for plugin in found.plugins.found)
        for plugin in found.plugins.found:
            group = f"plugin:{plugin.name}"
            if namesakes[plugin.agent, plugin.name] > 1:
                group += f"@{plugin.root or '.'}"
            if plugin.agent != CLAUDE:
                group += f"@{plugin.agent}"
            self.plugins[group] = plugin

        # By plugin, and by agent's folder.
        self.by_group = {group: list(_of_plugin(found, plugin, group)) for group, plugin in self.plugins.items()}
        # A link may stand for all of `.claude`.
        paths = [*found.files, *found.links, *(f"{link}/skills" for link in found.links)]
        for top in sorted(set(filter(None, map(loaders.agent_folder, paths)))):
            self.by_group[top] = list(_of_agent_folder(found, top))
        for top in sorted(found.command_folders):
            self.by_group[top] = list(_of_command_folder(found, top))

        self.by_folder: dict[str, list[Mount]] = {}
        for mounts in self.by_group.values():
            for mount in mounts:
                self.by_folder.setdefault(mount.folder, []).append(mount)
        # Each file, by itself.
        self.commands = {file: file for file in sorted(self.by_folder) if self.by_folder[file][0].command}


def _of_plugin(found: Discovery, plugin: Plugin, group: str) -> Iterator[Mount]:
    """Commands come first, as one wins over a skill of its name. Of two skills with one name, the first wins."""
    for path in plugin.commands:
        for own, place, name in _commands_at(found, path):
            yield Mount(folder=own, place=place, group=group, agents=(plugin.agent,), plugin=plugin, command=name)

    skills = []
    for path in plugin.paths:
        folder = found.skill_at(path)
        if folder is not None:
            skills.append((path, folder))
        if folder is None or plugin.agent != CLAUDE:
            skills += _skills_below(found, path, plugin.depth)
    taken_names = set()
    taken_folders = set()
    for place, folder in skills:
        name = command_name(basename(place)) if plugin.agent == CLAUDE else place
        if name not in taken_names and folder not in taken_folders:
            taken_names.add(name)
            taken_folders.add(folder)
            yield Mount(folder=folder, place=place, group=group, agents=(plugin.agent,), plugin=plugin)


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


def _of_command_folder(found: Discovery, top: str) -> Iterator[Mount]:
    for own, place, name in _commands_at(found, top):
        # Only Claude Code takes a skill for a command.
        agents = loaders.readers_along(top, loaders.route(top, place, is_linked_file=False)) if name else (CLAUDE,)
        yield Mount(folder=own, place=place, group=top, agents=agents, command=name)


def _skills_below(found: Discovery, top: str, depth: int) -> Iterator[tuple[str, str]]:
    """Each place that holds a skill, through links too, with that skill's folder. The shallowest come first."""
    entered = set()
    level = [top]
    for _ in range(depth):
        next_level = []
        for place in level:
            # A folder that two links lead to is entered once.
            real = found.snapshot.resolve(place)
            if real not in entered:
                entered.add(real)
                for name, kind in sorted(found.snapshot.children(place).items()):
                    if kind != "file" and name not in NEVER_ENTERED:
                        next_level.append(join(place, name))
        for place in next_level:
            if (folder := found.skill_at(place)) is not None:
                yield place, folder
        level = next_level


def _commands_at(found: Discovery, path: str) -> Iterator[tuple[str, str, str]]:
    """The command that `path` is, or those below it: each one's own file, the path that reaches it, and its name.

    A folder becomes a part of that name. A skill among them has folders in place of the files, and no name.
    """
    files = dict(_files_at(found.snapshot, path, set()))
    # What lies beside a skill's file is that skill's material.
    skills = {parent(place) for place in files if basename(place) == FILE_NAME}
    seen = set()
    for place, file in sorted(files.items()):
        if not place.endswith(".md") or file in seen or found.is_excluded_by_user(place):
            continue
        if basename(place) == FILE_NAME and (folder := found.skill_at(parent(place))):
            seen.add(file)
            yield folder, parent(place), ""
        elif parent(place) not in skills and basename(file) != FILE_NAME:
            seen.add(file)
            name = basename(place) if place == path else place.removeprefix(join(path, ""))
            yield file, place, name.removesuffix(".md").replace("/", ":")


def _files_at(snapshot: Snapshot, place: str, entered: set[str]) -> Iterator[tuple[str, str]]:
    """Each path to a file, with the file that it leads to. A link back up is not followed."""
    real = snapshot.resolve(place)
    if real is None or real in entered:
        return
    if snapshot.kind(real) == "file":
        yield place, real
        return
    entered.update((real, *above(real)))
    for path, kind in snapshot.walk(real):
        inside = path.removeprefix(join(real, ""))
        if is_installed(inside):
            continue
        if kind == "link":
            yield from _files_at(snapshot, join(place, inside), entered)
        elif kind == "file":
            yield join(place, inside), path
