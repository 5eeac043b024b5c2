"""Running the checks, and the table of all their rules. The rules for eval sets and for siblings are here too."""

from collections.abc import Iterable, Iterator, Mapping

from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.evals.evalsets import EvalSet
from skillgate.lint.checks import Checks, Finding, error, warning
from skillgate.lint.fields import FRONTMATTER, UPLOAD
from skillgate.lint.fix import fixed
from skillgate.lint.places import PLACE, STRAYS
from skillgate.repo.snapshot import basename
from skillgate.runners import CLAUDE, LOADERS
from skillgate.settings import Settings, nearest
from skillgate.skills import frontmatter, listing
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.skill import Skill

# Of a skill, beside its eval set.
SKILL_AND_CASES = Checks[[Skill, EvalSet], Fault]()
# Of an eval set that could be read. A fault falls on its first file.
CASES = Checks[[EvalSet], Fault]()
# Of one group. They are also given the descriptions of its listed skills, by folder.
SIBLINGS = Checks[[Catalog, str, Mapping[str, str]], Finding]()

# A shorter query may stand in a description by chance.
_LEAST_QUOTED_WORDS = 8


def of_skill(catalog: Catalog, folder: str, *, strict: bool = False) -> list[Finding]:
    skill = catalog.as_written(folder)
    eval_set = catalog.eval_set(folder)
    return [
        *of_frontmatter(skill, strict=strict),
        *of_place(catalog, skill),
        *(finding(skill.file, fault) for fault in SKILL_AND_CASES.run(skill, eval_set)),
        *of_eval_set(eval_set),
    ]


def of_frontmatter(skill: Skill, *, strict: bool = False) -> list[Finding]:
    faults = []
    for fault in skill.block.faults:
        if fault.rule == "frontmatter-invalid":
            content = f"{skill.block.text}{frontmatter.FENCE}".encode()
            mend = "Check the quotes and the indentation here."
            if fixed(content) != content:
                mend = "Put the value in quotes: skillgate lint --fix"
            fault = fault._replace(message=f"{fault.message} {mend}")
        faults.append(fault)
    if skill.block.root:
        faults += FRONTMATTER.run(skill)
        if strict:
            faults += UPLOAD.run(skill)
    return [finding(skill.file, fault) for fault in faults]


def of_place(catalog: Catalog, skill: Skill) -> list[Finding]:
    return [finding(skill.file, fault) for fault in PLACE.run(catalog, skill)]


def of_eval_set(eval_set: EvalSet) -> list[Finding]:
    findings = [finding(path, fault) for path, fault in eval_set.faults]
    if eval_set.files and not eval_set.unreadable:
        findings += [finding(eval_set.files[0], fault) for fault in CASES.run(eval_set)]
    return findings


def of_siblings(catalog: Catalog, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    """Checks each group. `descriptions` is `listed_descriptions` of all the skills."""
    for group in catalog.groups.members:
        if group not in catalog.groups.mirrors:
            own = {folder: descriptions[folder] for folder in catalog.skills_in(group) if folder in descriptions}
            yield from SIBLINGS.run(catalog, group, own)


def listed_descriptions(skills: Iterable[Skill]) -> dict[str, str]:
    """The descriptions of those that agents list, by folder."""
    return {skill.folder: listed.description for skill in skills if (listed := skill.listed)}


def of_strays(catalog: Catalog, *, once_skills: Iterable[str] = ()) -> list[Finding]:
    """Checks what leads to no skill. `once_skills` are links that are known to have led to one."""
    return [finding(path, fault) for path, fault in STRAYS.run(catalog, set(once_skills))]


def finding(path: str, fault: Fault) -> Finding:
    severity, _ = RULES[fault.rule]
    return Finding(path, fault.line, fault.column, fault.rule, severity, fault.message, fault.subject)


def select(findings: Iterable[Finding], settings: Settings) -> list[Finding]:
    """Sorts them, and drops repeats and the rules that the settings ignore."""
    for rule in settings.ignore:
        if rule not in RULES:
            hint = nearest(rule, RULES)
            raise SkillgateError(f'{settings.source}: ignore names no rule "{rule}". Did you mean "{hint}"?')
    return sorted({found for found in findings if found.rule not in settings.ignore})


@SKILL_AND_CASES.check(
    warning("query-in-description", "The description quotes a whole positive query of eight words or more")
)
def _quoted_queries(skill: Skill, eval_set: EvalSet) -> Iterator[Fault]:
    text = skill.entry.text.casefold() if skill.entry else ""
    for case in eval_set.cases:
        is_long = case.query.count(" ") + 1 >= _LEAST_QUOTED_WORDS
        if case.should_trigger and is_long and case.query.casefold().rstrip(".?!") in text:
            message = f"it quotes the query {quoted(case.query)}, so that case proves little. Reword one of them."
            yield skill.fault_at_description("query-in-description", message, case.query)


@CASES.check(warning("evals-one-sided", "An eval set has no positive or no negative"))
def _one_sided(eval_set: EvalSet) -> Iterator[Fault]:
    if not eval_set.positives:
        yield Fault("evals-one-sided", "there is no positive case, so recall is not gated. Add some.")
    if not eval_set.negatives:
        yield Fault("evals-one-sided", "there is no negative case, so false triggers are not gated. Add some.")


# `check` reads only the siblings that a change bears on, so it calls the parts of these two checks by itself.


@SIBLINGS.check(warning("description-shared", "Two siblings have the same description"))
def _shared_descriptions(catalog: Catalog, group: str, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    return of_twins(catalog, descriptions)


def of_twins(catalog: Catalog, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    """Reports each but the first of the siblings with one description."""
    first: dict[str, str] = {}
    for folder, description in descriptions.items():
        other = first.setdefault(description, folder)
        if other != folder:
            name = basename(other)
            message = f"{name} has the same description, so agents cannot tell them apart. Say how they differ."
            skill = catalog.skill(folder)
            yield finding(skill.file, skill.fault_at_description("description-shared", message, name))


@SIBLINGS.check(warning("listing-too-long", "Siblings together outgrow the listing's 8,000 characters"))
def _listing_size(catalog: Catalog, group: str, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    if last := outgrows_listing(map(catalog.skill, catalog.skills_in(group))):
        yield long_listing(last, group)


def outgrows_listing(skills: Iterable[Skill]) -> Skill | None:
    return listing.first_over_budget(skills, LOADERS[CLAUDE])


def long_listing(skill: Skill, group: str) -> Finding:
    message = (
        f"the skills in {group} need over {LOADERS[CLAUDE].budget:,} characters of listing. On a "
        "200k-context model, some lose their descriptions if all are installed. Shorten them, or split the set."
    )
    return finding(skill.file, skill.fault_at_description("listing-too-long", message))


# These have no check of their own. The readers of skills and eval files come upon them, or `changes/` does.
_FOUND_ELSEWHERE = (
    error("not-utf8", "The file is not UTF-8 text"),
    warning("byte-order-mark", "The file starts with a byte-order mark"),
    error("frontmatter-missing", "No frontmatter at the very top, or no closing fence"),
    error("frontmatter-too-large", "Over 64 KiB, nested over 40 deep, or with aliases that blow up"),
    error("evals-unreadable", "An eval file cannot be read"),
    error("evals-too-large", "An eval file or a suite is past a limit on its size"),
    warning("evals-are-results", "A file named as a trigger set holds results"),
    error("query-empty", "A case has no query"),
    error("query-conflict", "A query has both labels"),
    warning("query-repeated", "A query is repeated"),
    error("label-invalid", "A label is missing, or is neither true nor false"),
    warning("required-invalid", "A case's `required` is neither true nor false"),
    error("history-invalid", "A case's history is too long, or holds more than turns of text"),
    error("workspace-invalid", "A case's workspace is missing, too large, or holds a file that is not allowed"),
    warning("evals-left-behind", "In `check`: a rename left the eval set behind"),
    warning("reference-stale", "In `check`: instructions still name a skill that was renamed, moved or deleted"),
    warning("skill-unloaded", "In `check`: a plugin or an agent no longer loads a skill, and that is no regression"),
    warning("settings-loosened", "In `check`: the change makes the gate easier to pass"),
)
_CHECKS = (FRONTMATTER, UPLOAD, PLACE, STRAYS, SKILL_AND_CASES, CASES, SIBLINGS)
# By name: its severity, and what it finds.
RULES = {
    rule.name: (rule.severity, rule.summary)
    for rules in (*(checks.rules for checks in _CHECKS), _FOUND_ELSEWHERE)
    for rule in rules
}
