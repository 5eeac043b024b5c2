"""Which skills an agent loads together. Nothing else decides that."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain

from skillgate.repo.snapshot import join, parent, under
from skillgate.skills import loaders
from skillgate.skills.discovery import Discovery
from skillgate.skills.globs import glob
from skillgate.skills.mounts import Mount, mounts
from skillgate.skills.plugins import Plugin
from skillgate.skills.skill import FILE_NAME


class Groups:
    """A group goes by its path: a glob of the settings, `plugin:NAME`, or a folder."""

    def __init__(self, found: Discovery, patterns: Sequence[str]) -> None:
        self._found = found
        # By path: the folders of its skills, by their names.
        self.members: dict[str, dict[str, str]] = {}
        # By folder.
        self.mounts: dict[str, list[Mount]] = {}
        # By folder: `plugin:skill`, where a glob puts namesakes from two plugins together.
        self.qualified: dict[str, str] = {}
        # Those that rest on the layout alone, as nothing says how their skills load.
        self.guessed: set[str] = set()
        self.unmatched_patterns: list[str] = []
        # By folder: the paths of its groups.
        self._paths: dict[str, list[str]] = {}

        for mount in mounts(found):
            self.mounts.setdefault(mount.folder, []).append(mount)
        self._add_globs(patterns)
        configured = set(self._paths)
        self._add_mounted(configured)
        in_plugins = set(filter(self._plugin, self.mounts))
        self._add_guessed(configured | in_plugins)

    def of(self, folder: str) -> Sequence[str]:
        """There is always one."""
        return self._paths[folder]

    def distinct(self, folder: str) -> Sequence[str]:
        """Its groups, without those that have the same skills as an earlier one."""
        paths = self._paths[folder]
        if len(paths) == 1:
            return paths
        return [path for path in paths if path not in self.mirrors]

    @cached_property
    def mirrors(self) -> set[str]:
        """The groups that have the same skills as an earlier one."""
        mirrors = set()
        seen = set()
        for path, members in self.members.items():
            folders = frozenset(members.values())
            if folders in seen:
                mirrors.add(path)
            seen.add(folders)
        return mirrors

    def prefixes(self, folder: str) -> set[str]:
        """Of the plugins that load it, or else that it lies in."""
        loading = {mount.plugin.prefix for mount in self.mounts.get(folder, ()) if mount.plugin}
        if loading:
            return loading
        return {plugin.prefix for plugin in self._found.plugins.found if under(folder, plugin.root)}

    def mount(self, folder: str, path: str) -> Mount | None:
        """How the group's agent comes by the skill. In a glob's group, a plugin's skill keeps its prefix."""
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

    def _add(self, path: str, folders: Iterable[str]) -> None:
        """No agent lists two skills under one name, so the later one is left out."""
        members: dict[str, str] = {}
        for folder in folders:
            name = self.qualified.get(folder) or self._found.name(folder)
            if name not in members:
                members[name] = folder
                self._paths.setdefault(folder, []).append(path)
        self.members[path] = members

    def _add_globs(self, patterns: Sequence[str]) -> None:
        matched = {pattern: self._matching(pattern) for pattern in patterns}
        for folders in matched.values():
            self._qualify(folders)
        for pattern, folders in matched.items():
            if folders:
                self._add(pattern, folders)
            else:
                self.unmatched_patterns.append(pattern)

    def _matching(self, pattern: str) -> list[str]:
        # A glob with no slash would match at any depth.
        from_root = glob("./" + pattern.replace("\\", "/").removeprefix("./"))
        folders = set()
        for place, folder in self._places.items():
            if from_root.matches(place) or from_root.matches(join(place, FILE_NAME)):
                folders.add(folder)
        return sorted(folders)

    @cached_property
    def _places(self) -> dict[str, str]:
        """Every path by which a skill is reached, with that skill's folder."""
        places = {folder: folder for folder in self._found.files}
        places.update(self._found.aliases)
        for mount in self._every_mount():
            places[mount.place] = mount.folder
        return places

    def _every_mount(self) -> Iterable[Mount]:
        return chain.from_iterable(self.mounts.values())

    def _qualify(self, folders: Sequence[str]) -> None:
        namesakes = Counter(map(self._found.name, folders))
        for folder in folders:
            plugin = self._plugin(folder)
            name = self._found.name(folder)
            if plugin and namesakes[name] > 1:
                self.qualified[folder] = f"{plugin.prefix}:{name}"

    def _add_mounted(self, configured: set[str]) -> None:
        by_group: dict[str, list[Mount]] = {}
        for mount in self._every_mount():
            if mount.is_in_its_group and mount.folder not in configured:
                by_group.setdefault(mount.group, []).append(mount)
        for path in sorted(by_group, key=lambda path: _rank(by_group[path][0])):
            self._add(path, [mount.folder for mount in by_group[path]])

    def _add_guessed(self, claimed: set[str]) -> None:
        """A skill that is only linked to an agent's folder stays a sibling of those that lie beside it."""
        free = [folder for folder in self._found.files if folder not in claimed]
        for path_of in (_skills_folder, _parent_folder):
            if len(self._paths) < len(self._found.files):
                self._guess(free, path_of)
        # A namesake that every group left out is a group by itself.
        for folder in sorted(self._found.files.keys() - self._paths.keys()):
            self._add(f"{folder}/", [folder])
            self.guessed.add(f"{folder}/")

    def _guess(self, free: Sequence[str], path_of: Callable[[str], str]) -> None:
        """Adds each group of that sort in which some skill has no other yet."""
        by_path: dict[str, list[str]] = {}
        for folder in free:
            by_path.setdefault(path_of(folder), []).append(folder)
        for path, folders in by_path.items():
            is_needed = any(folder not in self._paths for folder in folders)
            if is_needed and path not in self.members:
                self._add(path, sorted(folders, key=lambda folder: folder.count("/")))
                self.guessed.add(path)


def _rank(mount: Mount) -> tuple[int, str]:
    """Plugins come first, then Claude Code's own folder, then the other agents'."""
    if mount.plugin:
        return 0, mount.group
    if loaders.is_claude_folder(mount.group):
        return 1, mount.group
    return 2, mount.group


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
