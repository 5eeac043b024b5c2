"""The folders that agents load a project's skills from, and how far into them each looks."""

import re
from functools import cache
from typing import NamedTuple

from skillgate.repo.snapshot import above, basename, join, parent
from skillgate.runners import (
    CLAUDE,
    CLAUDE_COMMANDS,
    CLAUDE_SKILLS,
    CODEX,
    COPILOT,
    GEMINI,
    OPENCODE,
    SHARED_SKILLS,
    loader,
)

# The first agent of each is the folder's own. Any other `.NAME/skills` is the agent NAME's.
_READERS = {
    CLAUDE_SKILLS: (CLAUDE, COPILOT, OPENCODE),
    CLAUDE_COMMANDS: (CLAUDE, COPILOT),
    SHARED_SKILLS: (CODEX, GEMINI, COPILOT, OPENCODE),
    ".github/skills": (COPILOT,),
}
_AGENT_FOLDER = re.compile(r"(?:.*/)?\.(?:[\w-]+/skills|opencode/skill)(?=/|$)")


class Route(NamedTuple):
    """What decides whether an agent gets from its folder to a skill."""

    depth: int
    has_dot_folder: bool
    ends_in_linked_file: bool
    passes_a_skill: bool


def route(top: str, place: str, *, is_linked_file: bool, passes_a_skill: bool = False) -> Route:
    """From the agent's folder, `top`, to the skill's."""
    path = "/" + place.removeprefix(f"{top}/")
    return Route(path.count("/"), "/." in path, is_linked_file, passes_a_skill)


def agent_folder(path: str) -> str | None:
    """The innermost one that `path` is, or lies in."""
    found = _AGENT_FOLDER.match(path)
    return found[0] if found else None


def command_folder(path: str) -> str | None:
    """The project's folder of commands that `path` is, or lies in."""
    project, found, _ = f"/{path}/".partition(f"/{CLAUDE_COMMANDS}/")
    if not found:
        return None
    return join(project[1:], CLAUDE_COMMANDS)


def may_be_command(path: str) -> bool:
    """By the usual places, in a project or a plugin. Only a manifest or a link can tell of any other."""
    return path.endswith(".md") and "/commands/" in f"/{path}"


def project_of(folder: str) -> str:
    """Of an agent's folder."""
    return parent(parent(folder))


def searched(agent: str, project: str) -> list[str]:
    """The folders that the agent lists when it is started in the project. Of two namesakes, the earlier one wins."""
    rules = loader(agent)
    projects = [project, *above(project)] if rules.climbs else [project]
    return [join(place, folder) for folder in rules.folders for place in projects]


@cache
def readers(folder: str) -> tuple[str, ...]:
    dot_folder = basename(parent(folder))
    return _READERS.get(f"{dot_folder}/{basename(folder)}", (dot_folder[1:],))


def own_agent(folder: str) -> str:
    """The one that decides which of the folder's skills form a group."""
    return readers(folder)[0]


def reads(agent: str, top: str, way: Route) -> bool:
    rules = loader(agent)
    if way.ends_in_linked_file and not rules.reads_linked_files:
        return False
    if way.has_dot_folder and not top.endswith(rules.reads_dot_folders_in):
        return False
    if way.passes_a_skill and not rules.reads_inside_skills:
        return False
    if top.endswith(CLAUDE_COMMANDS):
        return way.depth <= rules.command_depth
    return way.depth <= rules.depth


@cache
def readers_along(top: str, way: Route) -> tuple[str, ...]:
    return tuple(agent for agent in readers(top) if reads(agent, top, way))


def where_claude_stops(folder: str) -> str | None:
    """For a folder too deep in Claude Code's own: the deepest one above it that Claude Code looks into."""
    _, is_inside, path = f"/{folder}".rpartition(f"/{CLAUDE_SKILLS}/")
    if not is_inside:
        return None
    steps = path.split("/")
    depth = loader(CLAUDE).depth
    if len(steps) <= depth:
        return None
    return folder.removesuffix(path) + "/".join(steps[:depth])
