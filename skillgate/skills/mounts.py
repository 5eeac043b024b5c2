"""The places from which plugins and agents load each skill."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from skillgate.repo.snapshot import basename
from skillgate.runners import CLAUDE, MOST_DEPTH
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

    def listed(self, entry: Entry) -> Entry:
        """The entry under the name that it has here."""
        prefix = self.plugin.prefix if self.plugin else ""
        name = entry.name.removeprefix(f"{prefix}:")
        if self.plugin and self.place in self.plugin.paths:
            # A skill that a manifest points straight at goes by its frontmatter.
            name = entry.alias if is_folder_name(entry.alias) else name
        elif self.place != self.folder:
            name = basename(self.place)
        return entry._replace(plugin=prefix, mounted_as=name if name != entry.name else "")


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
        place = f"@{plugin.root or '.'}" if namesakes[plugin.name] > 1 else ""
        groups[f"plugin:{plugin.name}{place}"] = plugin
    return groups


def _of_plugin(found: Discovery, plugin: Plugin, group: str) -> Iterator[Mount]:
    """Of two skills with one name, Claude Code lists the first."""
    taken_names, taken_folders = set(), set()
    for path in plugin.paths:
        own = found.skill_at(path)
        for place, folder in found.skills_below(path, 1) if own is None else [(path, own)]:
            name = command_name(basename(place))
            if name not in taken_names and folder not in taken_folders:
                taken_names.add(name)
                taken_folders.add(folder)
                yield Mount(folder, place, group, (CLAUDE,), plugin)


def _agent_folders(found: Discovery) -> list[str]:
    # A link may stand for all of `.claude`.
    paths = [*found.files, *found.links, *(f"{link}/skills" for link in found.links)]
    return sorted({folder for path in paths if "." in path and (folder := loaders.agent_folder(path))})


def _of_agent_folder(found: Discovery, top: str) -> Iterator[Mount]:
    readers, seen = loaders.readers(top), set()
    for place, folder in found.skills_below(top, MOST_DEPTH):
        is_linked_file = found.is_linked_file(place)
        path = place[len(top) + 1 :]
        agents = tuple(agent for agent in readers if loaders.reads(agent, top, path, is_linked_file=is_linked_file))
        if agents and folder not in seen:
            seen.add(folder)
            yield Mount(folder, place, top, agents)
