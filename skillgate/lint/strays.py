"""Rules for links, files, manifests and globs that lead to no skill."""

from collections.abc import Iterable, Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.lint.findings import Finding, finding
from skillgate.repo.snapshot import parent
from skillgate.runners import CLAUDE
from skillgate.skills import frontmatter, loaders
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.names import is_skill_file
from skillgate.skills.skill import FILE_NAME


def of_strays(catalog: Catalog, *, once_skills: Iterable[str] = ()) -> Iterator[Finding]:
    """`once_skills` are links known to have done so."""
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
