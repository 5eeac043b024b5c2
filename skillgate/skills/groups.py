"""Which skills an agent loads together. Nothing else decides that."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from skillgate.repo.snapshot import join, parent, under
from skillgate.skills import loaders
from skillgate.skills.discovery import Discovery
from skillgate.skills.globs import glob
from skillgate.skills.mounts import Mount, mounts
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
        self._paths: dict[str, list[str]] = {}
        for mount in mounts(found):
            self.mounts.setdefault(mount.folder, []).append(mount)
        self._add_globs(patterns)
        configured = set(self._paths)
        self._add_mounted(configured)
        in_plugins = {folder for folder, places in self.mounts.items() if places[0].plugin}
        self._add_guessed(configured | in_plugins)

    def _add(self, path: str, folders: Iterable[str]) -> None:
        """No agent lists two skills under one name, so the later one is left out."""
        members: dict[str, str] = {}
        for folder in folders:
            if members.setdefault(self.qualified.get(folder) or self._found.name(folder), folder) == folder:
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
        places = {folder: folder for folder in self._found.files} | self._found.aliases
        places |= {mount.place: folder for folder, found in self.mounts.items() for mount in found}
        # A glob with no slash would match at any depth.
        matches = glob("./" + pattern.replace("\\", "/").removeprefix("./")).matches
        held = (folder for place, folder in places.items() if matches(place) or matches(join(place, FILE_NAME)))
        return sorted(set(held))

    def _qualify(self, folders: Sequence[str]) -> None:
        namesakes = Counter(map(self._found.name, folders))
        for folder in folders:
            mount = next(iter(self.mounts.get(folder, ())), None)
            if mount and mount.plugin and namesakes[self._found.name(folder)] > 1:
                self.qualified[folder] = f"{mount.plugin.prefix}:{self._found.name(folder)}"

    def _add_mounted(self, configured: set[str]) -> None:
        by_group: dict[str, list[Mount]] = {}
        for found in self.mounts.values():
            for mount in found:
                is_listed = mount.plugin or loaders.readers(mount.group)[0] in mount.agents
                if is_listed and mount.folder not in configured:
                    by_group.setdefault(mount.group, []).append(mount)
        for path in sorted(by_group, key=lambda path: (not by_group[path][0].plugin, _rank(path))):
            self._add(path, [mount.folder for mount in by_group[path]])

    def _add_guessed(self, claimed: set[str]) -> None:
        """A skill that is only linked to an agent's folder stays a sibling of those that lie beside it."""
        free = [folder for folder in self._found.files if folder not in claimed]
        for place_of in (_skills_folder, _parent_folder):
            if len(self._paths) == len(self._found.files):
                return
            by_path: dict[str, list[str]] = {}
            for folder in free:
                by_path.setdefault(place_of(folder), []).append(folder)
            for path, folders in by_path.items():
                if path not in self.members and not all(folder in self._paths for folder in folders):
                    self._add(path, sorted(folders, key=lambda folder: folder.count("/")))
                    self.guessed.add(path)
        for folder in self._found.files.keys() - self._paths.keys():
            self._add(f"{folder}/", [folder])
            self.guessed.add(f"{folder}/")

    def of(self, folder: str) -> Sequence[str]:
        """There is always one."""
        return self._paths[folder]

    def distinct(self, folder: str) -> Sequence[str]:
        """Its groups, without those that have the same skills as an earlier one."""
        paths = self._paths[folder]
        return paths if len(paths) == 1 else [path for path in paths if path not in self.mirrors]

    @cached_property
    def mirrors(self) -> set[str]:
        first: dict[frozenset[str], str] = {}
        sets = {path: frozenset(members.values()) for path, members in self.members.items()}
        return {path for path, folders in sets.items() if first.setdefault(folders, path) != path}

    def prefixes(self, folder: str) -> set[str]:
        """Of the plugins that load it, or else that it lies in."""
        loading = {mount.plugin.prefix for mount in self.mounts.get(folder, ()) if mount.plugin}
        return loading or {plugin.prefix for plugin in self._found.plugins.found if under(folder, plugin.root)}

    def mount(self, folder: str, path: str) -> Mount | None:
        """How the group's agent comes by the skill. In a glob's group, a plugin's skill keeps its prefix."""
        found = self.mounts.get(folder, ())
        own = next((mount for mount in found if mount.group == path), None)
        return own or next((mount for mount in found if mount.plugin), None)


def _rank(path: str) -> tuple[bool, str]:
    """Claude Code's own folder comes before the other agents'."""
    return not path.endswith(".claude/skills"), path


def _parent_folder(folder: str) -> str:
    """A skill at the root has none, and is a group by itself."""
    if not folder:
        return "/"
    return parent(folder) or "."


def _skills_folder(folder: str) -> str:
    above, found, _ = f"/{folder}".rpartition("/skills/")
    path = f"{above}/skills"[1:]
    if not found or (above and loaders.agent_folder(path) == path):
        return _parent_folder(folder)
    return path
