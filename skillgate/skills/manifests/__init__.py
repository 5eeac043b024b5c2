"""How each agent reads its manifests. Tests hold these rules to the pinned programs. OpenCode has no manifest."""

from skillgate.skills.manifests.claude import ClaudeReader
from skillgate.skills.manifests.codex import CodexReader
from skillgate.skills.manifests.copilot import CopilotReader
from skillgate.skills.manifests.gemini import GeminiReader
from skillgate.skills.manifests.reader import Reader

READERS: dict[str, type[Reader]] = {
    reader.agent: reader for reader in (ClaudeReader, CodexReader, GeminiReader, CopilotReader)
}
