"""Rules for the skills of a group, taken together."""

from collections.abc import Iterable, Iterator, Mapping

from skillgate.catalog.catalog import Catalog
from skillgate.lint.findings import Finding, finding
from skillgate.repo.snapshot import basename
from skillgate.runners import CLAUDE, LOADERS
from skillgate.skills import listing
from skillgate.skills.skill import Skill


def of_twins(catalog: Catalog, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    """Of siblings with one description, each but the first. `descriptions` holds one group's, by folder."""
    first: dict[str, str] = {}
    for folder, description in descriptions.items():
        other = first.setdefault(description, folder)
        if other != folder:
            name = basename(other)
            message = f"{name} has the same description, so agents cannot tell them apart. Say how they differ."
            skill = catalog.skill(folder)
            yield finding(skill.file, skill.fault_at_description("description-shared", message, name))


def outgrows_listing(skills: Iterable[Skill]) -> Skill | None:
    return listing.first_over_budget(skills, LOADERS[CLAUDE])


def long_listing(skill: Skill, group: str) -> Finding:
    message = (
        f"the skills in {group} need over {LOADERS[CLAUDE].budget:,} characters of listing. On a "
        "200k-context model, some lose their descriptions if all are installed. Shorten them, or split the set."
    )
    return finding(skill.file, skill.fault_at_description("listing-too-long", message))


def listed_descriptions(skills: Iterable[Skill]) -> dict[str, str]:
    """By folder."""
    descriptions = {}
    for skill in skills:
        if listed := skill.listed:
            descriptions[skill.folder] = listed.description
    return descriptions


def of_siblings(catalog: Catalog, descriptions: Mapping[str, str]) -> Iterator[Finding]:
    for group in catalog.groups.members:
        if group in catalog.groups.mirrors:
            continue
        folders = catalog.skills_in(group)
        yield from of_twins(catalog, {folder: descriptions[folder] for folder in folders if folder in descriptions})
        if last := outgrows_listing(map(catalog.skill, folders)):
            yield long_listing(last, group)
