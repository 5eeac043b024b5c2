"""The agents' plugins: the folders in which each looks for skills. `manifests/` has each agent's rules."""

import re
from collections.abc import Iterable

from skillgate.repo.snapshot import Snapshot
from skillgate.runners import CLAUDE
from skillgate.skills.faults import Fault
from skillgate.skills.manifests.claude import ClaudePlugins
from skillgate.skills.manifests.codex import CodexPlugins
from skillgate.skills.manifests.copilot import CopilotPlugins
from skillgate.skills.manifests.gemini import GeminiPlugins
from skillgate.skills.manifests.reader import ManifestReader, Plugin
from skillgate.skills.names import MARKETPLACE, PLUGIN_MANIFEST, kind_of

READERS: dict[str, type[ManifestReader]] = {
    reader.agent: reader for reader in (ClaudePlugins, CodexPlugins, GeminiPlugins, CopilotPlugins)
}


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
            self._borrowed[agent] = READERS[agent](self._snapshot, self._claudes).found
        return any(plugin.reaches(place) for plugin in self._borrowed[agent])


def command_name(name: str) -> str:
    """What a plugin's skill is called by."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)
