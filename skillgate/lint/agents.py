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
        message = _message(agents, f"{drop.why}. {_mend(catalog, skill, drop, agents)}")
        yield skill.block.fault(_RULE, message, _offset_of(drop.key, skill), f"{drop.flaw} {drop.key}")
    for problem, agents in by_place.items():
        yield Fault(_RULE, _message(agents, problem), subject=f"place {' '.join(agents)}")


def of_loose_file(catalog: Catalog, path: str) -> Iterator[Fault]:
    readers = loaders.readers(parent(path))
    agents = [agent for agent in catalog.settings.strict_agents if agent in readers]
    if agents:
        yield Fault(_RULE, _message(agents, f"it is in no folder. Move it to {path.removesuffix('.md')}/{FILE_NAME}."))


def _offset_of(key: str, skill: Skill) -> int:
    """Searched for in the text, as the YAML may be invalid."""
    line = re.search(rf"^{re.escape(key)}:", skill.block.text, re.MULTILINE)
    if not key or not line:
        return 0
    return line.start()


def _message(agents: Sequence[str], problem: str) -> str:
    return f"{titles(tuple(agents))} would not list this file: {problem}"


def _mend(catalog: Catalog, skill: Skill, drop: Drop, agents: Sequence[str]) -> str:
    advice = FLAWS[drop.flaw].mend
    content = fixed(catalog.snapshot.read(skill.file) or b"", skill.file, agents)
    drop_after_fix = flaws.drop(skills.load(skill.file, content), LOADERS[agents[0]])
    if drop_after_fix == drop:
        return f"{advice}."
    if drop.flaw == "bad-yaml":
        advice = flaws.QUOTE
    return f"{advice}: skillgate lint --fix"


def _misplaced(catalog: Catalog, skill: Skill, agent: str) -> str | None:
    """Why the agent gets to the skill in none of its places, if that is so."""
    problems = []
    for place in _places(catalog, skill.folder):
        top = loaders.agent_folder(place)
        if top is None or top == place:
            continue
        if agent in loaders.readers(top):
            problems.append(_why_unread(catalog, agent, top, place))
    if not problems:
        return _why_unread_as_a_copy(catalog, agent, skill.folder)
    if all(problems):
        return problems[0]
    return None


def _places(catalog: Catalog, folder: str) -> list[str]:
    """The skill's own folder, and every other path to it."""
    places = [folder]
    places += [mount.place for mount in catalog.groups.mounts.get(folder, ())]
    for link in catalog.found.links_to.get(folder, ()):
        places.append(parent(link) if is_skill_file(link) else link)
    return places


def _why_unread_as_a_copy(catalog: Catalog, agent: str, folder: str) -> str | None:
    """A skill that lies in none of the agent's folders is taken to be installed by a copy of its own folder."""
    if not folder:
        return None
    return _why_unread(catalog, agent, parent(folder), folder)


def _why_unread(catalog: Catalog, agent: str, top: str, place: str) -> str | None:
    route = loaders.route(top, place, is_linked_file=catalog.found.is_linked_file(place))
    if loaders.reads(agent, top, route):
        return None
    if loaders.reads(agent, top, route._replace(ends_in_linked_file=False)):
        return f"{place}/{FILE_NAME} is a link. Link the folder instead."
    if route.has_dot_folder:
        return f"a folder in {place} starts with a dot. Rename it."
    return f"{place} lies too deep. Move it to {top}/{basename(place)}."
