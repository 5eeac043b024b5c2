"""Running the rules: over one skill, its eval set, its siblings, and the places where skills lie."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from skillgate.catalog.catalog import Catalog
from skillgate.evals.evalsets import EvalSet
from skillgate.lint import entry, fields
from skillgate.lint.findings import Finding, finding
from skillgate.repo.snapshot import basename, parent
from skillgate.runners import CLAUDE, LOADERS
from skillgate.skills import frontmatter, listing, loaders
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.names import is_skill_file
from skillgate.skills.skill import FILE_NAME, Skill

_FIELD_RULES: tuple[Callable[[Skill], Iterator[Fault]], ...] = (
    entry.duplicate_keys,
    entry.name,
    entry.description,
    entry.misreadings,
    entry.dashes,
    entry.cap,
    fields.keys,
    fields.trigger_fields,
)


def of_frontmatter(skill: Skill, *, strict: bool = False) -> list[Finding]:
    faults = [_with_mend(fault, skill) for fault in skill.block.faults]
    if skill.block.root:
        faults += [fault for rule in _FIELD_RULES for fault in rule(skill)]
        faults += fields.upload(skill) if strict else ()
    return [finding(skill.file, fault) for fault in faults]


def _with_mend(fault: Fault, skill: Skill) -> Fault:
    if fault.rule != "frontmatter-invalid":
        return fault
    from skillgate.lint.fix import fixed

    content = f"{skill.block.text}---".encode()
    if fixed(content) != content:
        return fault._replace(message=f"{fault.message} Put the value in quotes: skillgate lint --fix")
    return fault._replace(message=f"{fault.message} Check the quotes and the indentation here.")


def of_skill(catalog: Catalog, folder: str, *, strict: bool = False) -> list[Finding]:
    skill, eval_set = catalog.as_written(folder), catalog.eval_set(folder)
    return [
        *of_frontmatter(skill, strict=strict),
        *of_place(catalog, skill),
        *(finding(skill.file, fault) for fault in _echoes(skill, eval_set)),
        *of_eval_set(eval_set),
    ]


def of_place(catalog: Catalog, skill: Skill) -> list[Finding]:
    return [finding(skill.file, fault) for fault in (*_placement(catalog, skill), *_drops(catalog, skill))]


def _drops(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    if catalog.settings.strict_agents:
        from skillgate.lint import agents

        yield from agents.of_skill(catalog, skill)


def _placement(catalog: Catalog, skill: Skill) -> Iterator[Fault]:
    if basename(skill.file) != FILE_NAME:
        yield Fault("file-name-case", f"agents find only {FILE_NAME}, spelt so. Rename it with git mv.")
    if catalog.snapshot.kind(skill.file) == "link":
        yield Fault("linked-file", "Codex skips a SKILL.md that is a link. Link the folder instead.")
    below = f"/{skill.folder}".rpartition("/.claude/skills/")
    if below[1] and "/" in below[2]:
        top = skill.folder.removesuffix(below[2]) + below[2].partition("/")[0]
        # Below a skill or a plugin, it is part of that.
        if not {FILE_NAME, ".claude-plugin"} & catalog.snapshot.children(top).keys():
            message = f"Claude Code looks one folder deep only. Move it to .claude/skills/{skill.name}."
            yield Fault("skill-misplaced", message)


def _echoes(skill: Skill, eval_set: EvalSet) -> Iterator[Fault]:
    text = skill.entry.text.casefold() if skill.entry else ""
    for case in eval_set.cases:
        if case.should_trigger and case.query.casefold().rstrip(".?!") in text and case.query.count(" ") >= 7:
            message = f"it quotes the query {quoted(case.query)}, so that case proves little. Reword one of them."
            yield Fault("query-in-description", message, *skill.position(), case.query)


def of_eval_set(eval_set: EvalSet) -> list[Finding]:
    findings = [finding(path, fault) for path, fault in eval_set.faults]
    if eval_set.files and not eval_set.unreadable:
        for count, message in (
            (eval_set.positives, "there is no positive case, so recall is not gated. Add some."),
            (eval_set.negatives, "there is no negative case, so false triggers are not gated. Add some."),
        ):
            if not count:
                findings.append(finding(eval_set.files[0], Fault("evals-one-sided", message)))
    return findings


def of_twins(catalog: Catalog, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    """Of siblings with one description, each but the first. `descriptions` holds one group's, by folder."""
    first: dict[str, str] = {}
    for folder, description in descriptions.items():
        other = first.setdefault(description, folder)
        if other != folder:
            skill, name = catalog.skill(folder), basename(other)
            message = f"{name} has the same description, so agents cannot tell them apart. Say how they differ."
            yield finding(skill.file, Fault("description-shared", message, *skill.position(), name))


def outgrows_listing(skills: Iterable[Skill]) -> Skill | None:
    return listing.first_over_budget(skills, LOADERS[CLAUDE])


def long_listing(skill: Skill, group: str) -> Finding:
    message = (
        f"the skills in {group} need over {LOADERS[CLAUDE].budget:,} characters of listing. On a "
        "200k-context model, some lose their descriptions if all are installed. Shorten them, or split the set."
    )
    return finding(skill.file, Fault("listing-too-long", message, *skill.position()))


def listed_descriptions(skills: Iterable[Skill]) -> dict[str, str]:
    return {skill.folder: entry.description for skill in skills if (entry := skill.listed)}


def of_siblings(catalog: Catalog, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    for group, members in catalog.groups.members.items():
        folders = members.values()
        if group not in catalog.groups.mirrors:
            yield from of_twins(catalog, {folder: descriptions[folder] for folder in folders if folder in descriptions})
            if last := outgrows_listing(map(catalog.skill, folders)):
                yield long_listing(last, group)


def of_strays(catalog: Catalog, *, once_skills: Iterable[str] = ()) -> Iterator[Finding]:
    """Links, files, manifests and globs that lead to no skill. `once_skills` are links known to have done so."""
    known = set(once_skills)
    for link in catalog.found.dead_links:
        if is_skill_file(link) or "skills" in link.split("/")[-2:] or link in known:
            target = quoted(catalog.snapshot.link_text(link), 200)
            message = f"this link leads to {target}, which is not in the repository. Mend or remove it."
            yield finding(link, Fault("broken-link", message))
    for path in catalog.found.loose:
        if frontmatter.parse(catalog.snapshot.read(path) or b"").string("description"):
            yield from (finding(path, fault) for fault in _of_loose_file(catalog, path))
    yield from _of_groups(catalog)


def _of_loose_file(catalog: Catalog, path: str) -> Iterator[Fault]:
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
