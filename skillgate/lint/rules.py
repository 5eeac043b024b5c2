"""Running the rules over one skill: its frontmatter, its place and its eval set."""

from collections.abc import Callable, Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.evals.evalsets import EvalSet
from skillgate.lint import entry, fields, misreadings
from skillgate.lint.findings import Finding, finding
from skillgate.repo.snapshot import parent
from skillgate.runners import CLAUDE, CLAUDE_SKILLS, LOADERS
from skillgate.skills import built_ins, frontmatter, loaders
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.names import PLUGIN_MANIFEST
from skillgate.skills.skill import FILE_NAME, Skill

# A shorter query may stand in a description by chance.
_LEAST_QUOTED_WORDS = 8
_FIELD_RULES: tuple[Callable[[Skill], Iterator[Fault]], ...] = (
    misreadings.duplicate_keys,
    entry.name,
    entry.description,
    misreadings.lost_words,
    misreadings.unindented_quotes,
    misreadings.dashes,
    entry.cap,
    fields.values,
    fields.near_misses,
    fields.trigger_fields,
)


def of_frontmatter(skill: Skill, *, strict: bool = False) -> list[Finding]:
    faults = [_with_mend(fault, skill) for fault in skill.block.faults]
    if skill.block.root:
        for rule in _FIELD_RULES:
            faults += rule(skill)
        if strict:
            faults += fields.upload(skill)
    return [finding(skill.file, fault) for fault in faults]


def _with_mend(fault: Fault, skill: Skill) -> Fault:
    if fault.rule != "frontmatter-invalid":
        return fault
    from skillgate.lint.fix import fixed

    content = f"{skill.block.text}{frontmatter.FENCE}".encode()
    if fixed(content) != content:
        return fault._replace(message=f"{fault.message} Put the value in quotes: skillgate lint --fix")
    return fault._replace(message=f"{fault.message} Check the quotes and the indentation here.")


def of_skill(catalog: Catalog, folder: str, *, strict: bool = False) -> list[Finding]:
    skill = catalog.as_written(folder)
    eval_set = catalog.eval_set(folder)
    findings = of_frontmatter(skill, strict=strict)
    findings += of_place(catalog, skill)
    findings += _quoted_queries(skill, eval_set)
    findings += of_eval_set(eval_set)
    return findings


def of_place(catalog: Catalog, skill: Skill) -> list[Finding]:
    faults = [*_placement(catalog, skill), *_built_in_names(catalog, skill)]
    if catalog.settings.strict_agents:
        from skillgate.lint import agents

        faults += agents.of_skill(catalog, skill)
    return [finding(skill.file, fault) for fault in faults]


def _placement(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    if skill.is_misspelt:
        yield Fault("file-name-case", f"agents find only {FILE_NAME}, spelt so. Rename it with git mv.")
    if catalog.snapshot.kind(skill.file) == "link":
        yield Fault("linked-file", "Codex skips a SKILL.md that is a link. Link the folder instead.")
    if _is_too_deep_for_claude(catalog, skill.folder):
        message = f"Claude Code looks one folder deep only. Move it to {CLAUDE_SKILLS}/{skill.name}."
        yield Fault("skill-misplaced", message)


def _built_in_names(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    """A plugin's skill has a prefix, and so no clash. Of one that nothing loads, only a clash with a skill is told."""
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


def _is_too_deep_for_claude(catalog: Catalog, folder: str) -> bool:
    deepest = loaders.where_claude_stops(folder)
    if deepest is None:
        return False
    # Below a skill or a plugin, it is part of that.
    children = catalog.snapshot.children(deepest)
    return FILE_NAME not in children and parent(PLUGIN_MANIFEST) not in children


def _quoted_queries(skill: Skill, eval_set: EvalSet) -> Iterator[Finding]:
    text = skill.entry.text.casefold() if skill.entry else ""
    for case in eval_set.cases:
        query = case.query
        if case.should_trigger and _is_quoted(query, text):
            message = f"it quotes the query {quoted(query)}, so that case proves little. Reword one of them."
            yield finding(skill.file, skill.fault_at_description("query-in-description", message, query))


def _is_quoted(query: str, text: str) -> bool:
    if query.casefold().rstrip(".?!") not in text:
        return False
    return query.count(" ") + 1 >= _LEAST_QUOTED_WORDS


def of_eval_set(eval_set: EvalSet) -> list[Finding]:
    findings = [finding(path, fault) for path, fault in eval_set.faults]
    if eval_set.files and not eval_set.unreadable:
        findings += [finding(eval_set.files[0], fault) for fault in _one_sided(eval_set)]
    return findings


def _one_sided(eval_set: EvalSet) -> Iterator[Fault]:
    if not eval_set.positives:
        yield Fault("evals-one-sided", "there is no positive case, so recall is not gated. Add some.")
    if not eval_set.negatives:
        yield Fault("evals-one-sided", "there is no negative case, so false triggers are not gated. Add some.")
