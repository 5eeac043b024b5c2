"""The folders that agents load a project's skills from, and how far into them each looks."""

import re

from skillgate.repo.snapshot import basename, parent
from skillgate.runners import CLAUDE, loader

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


def reads(agent: str, top: str, path: str, *, is_linked_file: bool) -> bool:
    """`path` leads from the agent's folder, `top`, to a skill's."""
    rules, steps = loader(agent), path.split("/")
    if is_linked_file and not rules.reads_linked_files:
        return False
    if any(step.startswith(".") for step in steps) and not top.endswith(rules.reads_dot_folders_in):
        return False
    return len(steps) <= rules.depth
