"""The agents' plugins: the folders in which each looks for skills. `manifests/` has each agent's rules."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from skillgate.repo.snapshot import Snapshot, under
from skillgate.runners import CLAUDE
from skillgate.skills.faults import Fault
from skillgate.skills.names import MARKETPLACE, PLUGIN_MANIFEST, kind_of


class Plugin(NamedTuple):
    # What it is installed as.
    name: str
    # What stands before its skills' names. Only Claude Code's are staged with one.
    prefix: str
    root: str
    # The file that says which skills it has.
    manifest: str
    # Each is a skill, or holds skills.
    paths: tuple[str, ...]
    # The folder of its `claude plugin eval` cases.
    evals: str = ""
    # The marketplace.json that offers it.
    marketplace: str = ""
    # The one that installs it.
    agent: str = CLAUDE
    # Each is a command's file, or a folder of them.
    commands: tuple[str, ...] = ()
    # How many folders below one of `paths` a skill may lie.
    depth: int = 1

    def reaches(self, place: str) -> bool:
        levels = (len(_steps(place)) - len(_steps(path)) for path in self.paths if under(place, path))
        return any(level <= self.depth for level in levels)


class Plugins:
    """Claude Code's come first.

    Codex and Copilot can install from Claude Code's manifests too. That alone makes no plugin of theirs here, as the
    repository does not say that it is meant for them.
    """

    def __init__(self, snapshot: Snapshot, manifests: Iterable[str]) -> None:
        self._snapshot = snapshot
        paths = sorted(manifests)
        self._claudes = [path for path in paths if kind_of(path) in (PLUGIN_MANIFEST, MARKETPLACE)]
        self._borrowed: dict[str, list[Plugin]] = {}
        self.found: list[Plugin] = []
        self.faults: list[tuple[str, Fault]] = []
        if not paths:
            return
        # The schemas take msgspec, which a repository with no manifest does not wait for.
        from skillgate.skills.manifests import READERS

        others = [path for path in paths if path not in self._claudes]
        for agent, reader_class in READERS.items():
            reader = reader_class(snapshot, self._claudes if agent == CLAUDE else others)
            self.found += reader.found
            self.faults += reader.faults

    def falls_back(self, agent: str, place: str) -> bool:
        """Whether another agent, left without a manifest of its own, loads that skill by Claude Code's."""
        if agent == CLAUDE or not self._claudes:
            return False
        if agent not in self._borrowed:
            from skillgate.skills.manifests import READERS

            self._borrowed[agent] = READERS[agent](self._snapshot, self._claudes).found
        return any(plugin.reaches(place) for plugin in self._borrowed[agent])


def _steps(path: str) -> list[str]:
    return path.split("/") if path else []


def command_name(name: str) -> str:
    """What a plugin's skill is called by."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)
