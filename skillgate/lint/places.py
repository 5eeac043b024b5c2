"""The rules for where a skill lies and whether agents list it, and for what leads to no skill."""

import re
from collections.abc import Collection, Iterator, Sequence

from skillgate.catalog.catalog import Catalog
from skillgate.lint.checks import Checks, error, warning
from skillgate.lint.fix import fixed
from skillgate.repo.snapshot import basename, parent
from skillgate.runners import CLAUDE, CLAUDE_SKILLS, LOADERS, titles
from skillgate.skills import built_ins, flaws, frontmatter, loaders
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.flaws import FLAWS, Drop
from skillgate.skills.names import PLUGIN_MANIFEST, is_skill_file
from skillgate.skills.skill import FILE_NAME, Skill, load

PLACE = Checks[[Catalog, Skill], Fault]()
# They are also given the links that once led to skills. Each fault comes after its file's path.
STRAYS = Checks[[Catalog, Collection[str]], tuple[str, Fault]]()


@PLACE.check(error("file-name-case", "The file is not spelt `SKILL.md`"))
def _file_name(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    if skill.is_misspelt:
        yield Fault("file-name-case", f"agents find only {FILE_NAME}, spelt so. Rename it with git mv.")


@PLACE.check(warning("linked-file", "`SKILL.md` is itself a link, which Codex skips"))
def _linked_file(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    if catalog.snapshot.kind(skill.file) == "link":
        yield Fault("linked-file", "Codex skips a SKILL.md that is a link. Link the folder instead.")


@PLACE.check(error("skill-misplaced", "Too deep or too shallow in `.claude/skills` to be listed"))
def _too_deep(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    deepest = loaders.where_claude_stops(skill.folder)
    if deepest is None:
        return
    # Below a skill or a plugin, it is part of that.
    children = catalog.snapshot.children(deepest)
    if FILE_NAME not in children and parent(PLUGIN_MANIFEST) not in children:
        message = f"Claude Code looks one folder deep only. Move it to {CLAUDE_SKILLS}/{skill.name}."
        yield Fault("skill-misplaced", message)


@PLACE.check(warning("name-built-in", "An agent has a built-in skill or command of that name"))
def _built_in_names(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    """Finds clashes. A plugin's skill has a prefix, and so none. For one that nothing loads, commands do not count."""
    if built_ins.NAMES.isdisjoint(skill.names) and skill.folder not in catalog.found.links_to:
        return
    named_agents = catalog.settings.named_agents
    mounts = catalog.lineups.mounts.by_folder.get(skill.folder, [])
    names = [] if mounts else [(agent, skill.names[0]) for agent in named_agents]
    for mount in mounts:
        if not mount.plugin:
            agents = [agent for agent in mount.agents if agent in (*named_agents, loaders.own_agent(mount.group))]
            # Claude Code goes by the path, and the others by the frontmatter.
            names += [(agent, mount.own_name if agent == CLAUDE else skill.names[-1]) for agent in agents]
    for agent, name in dict.fromkeys(names):
        clash = built_ins.CLASHES.get((agent, name))
        if clash and (mounts or clash != built_ins.COMMAND):
            message = f"{LOADERS[agent].title} {clash.format(name=name)}. Rename the skill, unless that is meant."
            yield skill.block.fault("name-built-in", message, skill.block.fields.get("name"), agent)


@PLACE.check(error("agent-drops-skill", "One of `agents` would not list the file"))
def _dropped(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    """Gives one fault for each cause, which names every agent that it holds for."""
    by_drop: dict[Drop, list[str]] = {}
    by_place: dict[str, list[str]] = {}
    for agent in catalog.settings.strict_agents:
        if drop := flaws.drop(skill, LOADERS[agent]):
            by_drop.setdefault(drop, []).append(agent)
        elif problem := _why_unreached(catalog, skill.folder, agent):
            by_place.setdefault(problem, []).append(agent)
    for drop, agents in by_drop.items():
        # The key is searched for in the text, as the YAML may be invalid.
        line = drop.key and re.search(rf"^{re.escape(drop.key)}:", skill.block.text, re.MULTILINE)
        message = _not_listed(agents, f"{drop.why}. {_mend(catalog, skill, drop, agents)}")
        yield skill.block.fault("agent-drops-skill", message, line.start() if line else 0, f"{drop.flaw} {drop.key}")
    for problem, agents in by_place.items():
        yield Fault("agent-drops-skill", _not_listed(agents, problem), subject=f"place {' '.join(agents)}")


def _not_listed(agents: Sequence[str], problem: str) -> str:
    return f"{titles(tuple(agents))} would not list this file: {problem}"


def _mend(catalog: Catalog, skill: Skill, drop: Drop, agents: Sequence[str]) -> str:
    """Says what to do, and names `--fix` only where that would do it."""
    advice = FLAWS[drop.flaw].mend
    content = fixed(catalog.snapshot.read(skill.file) or b"", skill.file, agents)
    if flaws.drop(load(skill.file, content), LOADERS[agents[0]]) == drop:
        return f"{advice}."
    if drop.flaw == "bad-yaml":
        advice = flaws.QUOTE
    return f"{advice}: skillgate lint --fix"


def _why_unreached(catalog: Catalog, folder: str, agent: str) -> str | None:
    """Says why the agent gets to the skill by none of the paths to it, if that is so."""
    places = [folder, *(mount.place for mount in catalog.groups.mounts.get(folder, ()))]
    places += [parent(link) if is_skill_file(link) else link for link in catalog.found.links_to.get(folder, ())]
    problems = []
    for place in places:
        top = loaders.agent_folder(place)
        if top is not None and top != place and agent in loaders.readers(top):
            problems.append(_why_unread(catalog, agent, top, place))
    if problems:
        return problems[0] if all(problems) else None
    # A skill that lies in none of the agent's folders is taken to be installed by a copy of its own folder.
    return _why_unread(catalog, agent, parent(folder), folder) if folder else None


def _why_unread(catalog: Catalog, agent: str, top: str, place: str) -> str | None:
    route = loaders.route(top, place, is_linked_file=catalog.found.is_linked_file(place))
    if loaders.reads(agent, top, route):
        return None
    if loaders.reads(agent, top, route._replace(ends_in_linked_file=False)):
        return f"{place}/{FILE_NAME} is a link. Link the folder instead."
    if route.has_dot_folder:
        return f"a folder in {place} starts with a dot. Rename it."
    return f"{place} lies too deep. Move it to {top}/{basename(place)}."


# Links, files, manifests and globs that lead to no skill


@STRAYS.check(error("broken-link", "A link leads nowhere, or out of the repository"))
def _dead_links(catalog: Catalog, once_skills: Collection[str]) -> Iterator[tuple[str, Fault]]:
    for link in catalog.found.dead_links:
        is_among_skills = "skills" in link.split("/")[-2:]
        if is_among_skills or is_skill_file(link) or link in once_skills:
            target = quoted(catalog.snapshot.link_text(link), 200)
            message = f"this link leads to {target}, which is not in the repository. Mend or remove it."
            yield link, Fault("broken-link", message)


@STRAYS.check()
def _loose_files(catalog: Catalog, once_skills: Collection[str]) -> Iterator[tuple[str, Fault]]:
    for path in catalog.found.loose:
        # One with no description, such as a README, is not meant as a skill.
        if not frontmatter.parse(catalog.snapshot.read(path) or b"").string("description"):
            continue
        readers = loaders.readers(parent(path))
        mend = f"Move it to {path.removesuffix('.md')}/{FILE_NAME}."
        if CLAUDE in readers:
            yield path, Fault("skill-misplaced", f"Claude Code does not list a loose file. {mend}")
        if agents := [agent for agent in catalog.settings.strict_agents if agent in readers]:
            yield path, Fault("agent-drops-skill", _not_listed(agents, f"it is in no folder. {mend}"))


@STRAYS.check(warning("manifest-invalid", "An agent refuses a plugin's manifest, or a path in it"))
def _manifests(catalog: Catalog, once_skills: Collection[str]) -> Iterator[tuple[str, Fault]]:
    yield from ((path, fault) for path, fault in catalog.found.plugins.faults if catalog.found.covers(path))


@STRAYS.check(warning("group-empty", "A glob in `groups` matches no skill"))
def _empty_groups(catalog: Catalog, once_skills: Collection[str]) -> Iterator[tuple[str, Fault]]:
    if catalog.settings.groups and catalog.found.covers(""):
        for pattern in catalog.groups.unmatched_patterns:
            message = f"the glob {quoted(pattern)} in groups matches no skill's folder. Mend or remove it."
            yield catalog.settings.source, Fault("group-empty", message, subject=pattern)
