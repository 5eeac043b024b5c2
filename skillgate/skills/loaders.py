"""The folders that agents load a project's skills from, and how far into them each looks."""

import re
from typing import NamedTuple

from skillgate.repo.snapshot import basename, parent

CLAUDE = "claude"
MOST_DEPTH = 9


class Loader(NamedTuple):
    title: str
    depth: int = MOST_DEPTH
    reads_dot_folders: bool = True
    reads_linked_files: bool = True


_LOADERS = {
    CLAUDE: Loader("Claude Code", depth=1),
    "codex": Loader("Codex", depth=6, reads_dot_folders=False, reads_linked_files=False),
    "gemini": Loader("Gemini CLI", depth=1, reads_dot_folders=False),
    "copilot": Loader("Copilot"),
    "opencode": Loader("OpenCode"),
}
# The first agent of each decides which of its skills form the group. Any other `.NAME/skills` is the agent NAME's.
_READERS = {
    ".claude/skills": (CLAUDE, "copilot", "opencode"),
    ".agents/skills": ("codex", "gemini", "copilot", "opencode"),
    ".github/skills": ("copilot",),
}
_AGENT_FOLDER = re.compile(r"(?:.*/)?\.(?:[\w-]+/skills|opencode/skill)(?=/|$)")


def agent_folder(path: str) -> str | None:
    """The innermost one that `path` is, or lies in."""
    found = _AGENT_FOLDER.match(path)
    return found[0] if found else None


def readers(folder: str) -> tuple[str, ...]:
    dot_folder = basename(parent(folder))
    return _READERS.get(f"{dot_folder}/{basename(folder)}", (dot_folder[1:],))


def loader(agent: str) -> Loader:
    return _LOADERS.get(agent, Loader(agent))


def reads(agent: str, path: str, *, is_linked_file: bool) -> bool:
    """`path` leads from the agent's folder to a skill's."""
    rules, steps = loader(agent), path.split("/")
    if is_linked_file and not rules.reads_linked_files:
        return False
    if any(step.startswith(".") for step in steps) and not rules.reads_dot_folders:
        return False
    return len(steps) <= rules.depth
