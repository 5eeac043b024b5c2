"""The places from which plugins and agents load each skill."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skillgate.repo.snapshot import NEVER_ENTERED, Snapshot, basename, join
from skillgate.runners import MOST_DEPTH
from skillgate.skills import loaders
from skillgate.skills.discovery import Discovery
from skillgate.skills.plugins import Plugin, command_name
from skillgate.skills.skill import Entry, is_folder_name


class Mount(NamedTuple):
    # The skill's own folder, and the path by which it is reached.
    folder: str
    place: str
    # The plugin, as `plugin:NAME`, or the agent's folder.
    group: str
    agents: tuple[str, ...]
    plugin: Plugin | None = None

    @property
    def is_read_by_all(self) -> bool:
        return bool(self.plugin) or self.agents == loaders.readers(self.group)

    @property
    def is_in_its_group(self) -> bool:
        """A skill that only other agents read in a folder is no sibling of those that its own agent lists."""
        return bool(self.plugin) or loaders.own_agent(self.group) in self.agents

    def listed(self, entry: Entry) -> Entry:
        """The entry under the name that it has here."""
        prefix = self.plugin.prefix if self.plugin else ""
        name = self._name(entry, prefix)
        if name == entry.name:
            return entry._replace(plugin=prefix, mounted_as="")
        return entry._replace(plugin=prefix, mounted_as=name)

    def _name(self, entry: Entry, prefix: str) -> str:
        if self.plugin and self.place in self.plugin.paths:
            # A skill that a manifest points straight at goes by its frontmatter.
            if is_folder_name(entry.alias):
                return entry.alias
        elif self.place != self.folder:
            return basename(self.place)
        return entry.name.removeprefix(f"{prefix}:")


def mounts(found: Discovery) -> Iterator[Mount]:
    """Plugins come first."""
    for group, plugin in _plugin_groups(found).items():
        yield from _of_plugin(found, plugin, group)
    for folder in _agent_folders(found):
        yield from _of_agent_folder(found, folder)


def _plugin_groups(found: Discovery) -> dict[str, Plugin]:
    namesakes = Counter(plugin.name for plugin in found.plugins.found)
    groups = {}
    for plugin in found.plugins.found:
        group = f"plugin:{plugin.name}"
        if namesakes[plugin.name] > 1:
            group += f"@{plugin.root or '.'}"
        groups[group] = plugin
    return groups


def _of_plugin(found: Discovery, plugin: Plugin, group: str) -> Iterator[Mount]:
    """Of two skills with one name, Claude Code lists the first."""
    taken_names = set()
    taken_folders = set()
    for place, folder in _skills_of_plugin(found, plugin):
        name = command_name(basename(place))
        if name in taken_names or folder in taken_folders:
            continue
        taken_names.add(name)
        taken_folders.add(folder)
        yield Mount(folder=folder, place=place, group=group, agents=(plugin.agent,), plugin=plugin)


def _skills_of_plugin(found: Discovery, plugin: Plugin) -> Iterator[tuple[str, str]]:
    for path in plugin.paths:
        folder = found.skill_at(path)
        if folder is None:
            yield from _skills_below(found, path, depth=1)
        else:
            yield path, folder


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
    for place, folder in skills:
        is_linked_file = has_links and found.is_linked_file(place)
        agents = loaders.readers_along(top, loaders.route(top, place, is_linked_file=is_linked_file))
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
