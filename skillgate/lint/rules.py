"""Running the rules: over one skill, its eval set, its siblings, and the places where skills lie."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from skillgate.catalog.catalog import Catalog
from skillgate.evals.evalsets import EvalSet
from skillgate.lint import entry, fields, misreadings
from skillgate.lint.findings import Finding, finding
from skillgate.repo.snapshot import basename, parent
from skillgate.runners import CLAUDE, CLAUDE_SKILLS, LOADERS
from skillgate.skills import frontmatter, listing, loaders
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.names import PLUGIN_MANIFEST, is_skill_file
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
    faults = list(_placement(catalog, skill))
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
            yield _at_description(skill, "query-in-description", message, query)


def _is_quoted(query: str, text: str) -> bool:
    if query.casefold().rstrip(".?!") not in text:
        return False
    return query.count(" ") + 1 >= _LEAST_QUOTED_WORDS


def _at_description(skill: Skill, rule: str, message: str, subject: str = "") -> Finding:
    node = skill.block.fields.get("description")
    return finding(skill.file, skill.block.fault(rule, message, node, subject))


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


def of_twins(catalog: Catalog, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    """Of siblings with one description, each but the first. `descriptions` holds one group's, by folder."""
    first: dict[str, str] = {}
    for folder, description in descriptions.items():
        other = first.setdefault(description, folder)
        if other != folder:
            name = basename(other)
            message = f"{name} has the same description, so agents cannot tell them apart. Say how they differ."
            yield _at_description(catalog.skill(folder), "description-shared", message, name)


def outgrows_listing(skills: Iterable[Skill]) -> Skill | None:
    return listing.first_over_budget(skills, LOADERS[CLAUDE])


def long_listing(skill: Skill, group: str) -> Finding:
    message = (
        f"the skills in {group} need over {LOADERS[CLAUDE].budget:,} characters of listing. On a "
        "200k-context model, some lose their descriptions if all are installed. Shorten them, or split the set."
    )
    return _at_description(skill, "listing-too-long", message)


def listed_descriptions(skills: Iterable[Skill]) -> dict[str, str]:
    """By folder."""
    descriptions = {}
    for skill in skills:
        if listed := skill.listed:
            descriptions[skill.folder] = listed.description
    return descriptions


def of_siblings(catalog: Catalog, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    for group, members in catalog.groups.members.items():
        if group in catalog.groups.mirrors:
            continue
        folders = members.values()
        yield from of_twins(catalog, {folder: descriptions[folder] for folder in folders if folder in descriptions})
        if last := outgrows_listing(map(catalog.skill, folders)):
            yield long_listing(last, group)


def of_strays(catalog: Catalog, *, once_skills: Iterable[str] = ()) -> Iterator[Finding]:
    """Links, files, manifests and globs that lead to no skill. `once_skills` are links known to have done so."""
    yield from _of_dead_links(catalog, set(once_skills))
    for path in catalog.found.loose:
        for fault in _of_loose_file(catalog, path):
            yield finding(path, fault)
    yield from _of_groups(catalog)


def _of_dead_links(catalog: Catalog, once_skills: set[str]) -> Iterator[Finding]:
    for link in catalog.found.dead_links:
        is_among_skills = "skills" in link.split("/")[-2:]
        if is_among_skills or is_skill_file(link) or link in once_skills:
            target = quoted(catalog.snapshot.link_text(link), 200)
            message = f"this link leads to {target}, which is not in the repository. Mend or remove it."
            yield finding(link, Fault("broken-link", message))


def _of_loose_file(catalog: Catalog, path: str) -> Iterator[Fault]:
    """One with no description, such as a README, is not meant as a skill."""
    if not frontmatter.parse(catalog.snapshot.read(path) or b"").string("description"):
        return
    from skillgate.lint import agents

    if CLAUDE in loaders.readers(parent(path)):
        message = f"Claude Code does not list a loose file. Move it to {path.removesuffix('.md')}/{FILE_NAME}."
        yield Fault("skill-misplaced", message)
    yield from agents.of_loose_file(catalog, path)


def _of_groups(catalog: Catalog) -> Iterator[Finding]:
    for path, fault in catalog.found.plugins.faults:
        if catalog.found.covers(path):
            yield finding(path, fault)
    if catalog.settings.groups and catalog.found.covers(""):
        for pattern in catalog.groups.unmatched_patterns:
            message = f"the glob {quoted(pattern)} in groups matches no skill's folder. Mend or remove it."
            yield finding(catalog.settings.source, Fault("group-empty", message, subject=pattern))
