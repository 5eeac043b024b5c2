"""`agent-drops-skill`: one of the agents that the skills must load in would not list a file."""

import re
from collections.abc import Iterator, Sequence

from skillgate.catalog.catalog import Catalog
from skillgate.lint.fix import fixed
from skillgate.repo.snapshot import basename, parent
from skillgate.runners import LOADERS, titles
from skillgate.skills import flaws, loaders
from skillgate.skills import skill as skills
from skillgate.skills.faults import Fault
from skillgate.skills.flaws import FLAWS, Drop
from skillgate.skills.names import is_skill_file
from skillgate.skills.skill import FILE_NAME, Skill

_RULE = "agent-drops-skill"


def of_skill(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    """One for each cause, which names every agent that it holds for."""
    by_drop: dict[Drop, list[str]] = {}
    by_place: dict[str, list[str]] = {}
    for agent in catalog.settings.strict_agents:
        if drop := flaws.drop(skill, LOADERS[agent]):
            by_drop.setdefault(drop, []).append(agent)
        elif problem := _misplaced(catalog, skill, agent):
            by_place.setdefault(problem, []).append(agent)
    for drop, agents in by_drop.items():
        line = drop.key and re.search(rf"^{re.escape(drop.key)}:", skill.block.text, re.MULTILINE)
        message = _message(agents, f"{drop.why}. {_mend(catalog, skill, drop, agents)}")
        yield skill.block.fault(_RULE, message, line.start() if line else 0, f"{drop.flaw} {drop.key}")
    for problem, agents in by_place.items():
        yield Fault(_RULE, _message(agents, problem), subject=f"place {' '.join(agents)}")


def of_loose_file(catalog: Catalog, path: str) -> Iterator[Fault]:
    if agents := [agent for agent in catalog.settings.strict_agents if agent in loaders.readers(parent(path))]:
        yield Fault(_RULE, _message(agents, f"it is in no folder. Move it to {path.removesuffix('.md')}/{FILE_NAME}."))


def _message(agents: Sequence[str], problem: str) -> str:
    return f"{titles(tuple(agents))} would not list this file: {problem}"


def _mend(catalog: Catalog, skill: Skill, drop: Drop, agents: Sequence[str]) -> str:
    mended = skills.load(skill.file, fixed(catalog.snapshot.read(skill.file) or b"", skill.file, agents))
    if flaws.drop(mended, LOADERS[agents[0]]) == drop:
        return f"{FLAWS[drop.flaw].mend}."
    return f"{'Put the value in quotes' if drop.flaw == 'bad-yaml' else FLAWS[drop.flaw].mend}: skillgate lint --fix"


def _misplaced(catalog: Catalog, skill: Skill, agent: str) -> str | None:
    """A skill that lies in none of the agent's folders is taken to be installed by a copy of its own folder."""
    mounted = (mount.place for mount in catalog.groups.mounts.get(skill.folder, ()))
    linked = (parent(link) if is_skill_file(link) else link for link in catalog.found.links_to.get(skill.folder, ()))
    problems = []
    for place in dict.fromkeys([skill.folder, *mounted, *linked]):
        top = loaders.agent_folder(place)
        if top and top != place and agent in loaders.readers(top):
            problems.append(_unread(catalog, agent, top, place))
    if not problems and skill.folder:
        return _unread(catalog, agent, parent(skill.folder), skill.folder)
    return problems[0] if problems and all(problems) else None


def _unread(catalog: Catalog, agent: str, top: str, place: str) -> str | None:
    path = place.removeprefix(f"{top}/")
    if not loaders.reads(agent, top, path, is_linked_file=False):
        if f"/{path}".count("/."):
            return f"a folder in {place} starts with a dot. Rename it."
        return f"{place} lies too deep. Move it to {top}/{basename(place)}."
    if not loaders.reads(agent, top, path, is_linked_file=catalog.found.is_linked_file(place)):
        return f"{place}/{FILE_NAME} is a link. Link the folder instead."
    return None
