"""Linting the files and folders that the user names, with or without git."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import Project, as_paths, projects
from skillgate.errors import SkillgateError
from skillgate.lint import eval_files, pool, siblings, strays
from skillgate.lint.findings import Finding, select
from skillgate.repo.snapshot import parent, under
from skillgate.skills import names


class Linted(NamedTuple):
    findings: list[Finding]
    skills: int
    excluded: int
    fixed: list[str]


def lint(paths: Sequence[str], *, fix: bool, strict: bool, from_hook: bool) -> Linted:
    """A hook names every file that it sees, so its paths are no sign that the user means them."""
    findings: list[Finding] = []
    fixed: list[str] = []
    skills = 0
    excluded = 0
    for project in _projects(paths):
        if fix:
            fixed += map(project.shown, _fix(project.catalog(obey_exclude=from_hook)))
        catalog = project.catalog(obey_exclude=from_hook)
        findings += _of_project(project, catalog, strict=strict, from_hook=from_hook)
        skills += len(catalog.files)
        excluded += len(catalog.found.excluded)
    return Linted(findings=findings, skills=skills, excluded=excluded, fixed=fixed)


def _projects(paths_or_names: Sequence[str]) -> list[Project]:
    paths = []
    for given in paths_or_names:
        paths += as_paths(given)
    return projects(paths)


def _of_project(project: Project, catalog: Catalog, *, strict: bool, from_hook: bool) -> list[Finding]:
    findings = _of_catalog(catalog, strict=strict)
    if from_hook:
        findings += eval_files.named_by_hook(project, catalog)
    else:
        for scope in project.scopes:
            if eval_files.is_eval_file(catalog, scope):
                findings += eval_files.named_by_user(catalog, scope)
            elif not _has_something_to_lint(catalog, scope, findings):
                raise _no_skill(project, catalog, scope)
    return [found._replace(path=project.shown(found.path)) for found in select(findings, catalog.settings)]


def _of_catalog(catalog: Catalog, *, strict: bool) -> list[Finding]:
    findings, descriptions = pool.of_skills(catalog, strict=strict)
    findings += siblings.of_siblings(catalog, descriptions)
    findings += strays.of_strays(catalog)
    return findings


def _has_something_to_lint(catalog: Catalog, scope: str, findings: Sequence[Finding]) -> bool:
    if scope in catalog.files or catalog.files.get(parent(scope)) == scope:
        return True
    if scope in catalog.found.pages or names.is_manifest(scope) or names.is_policy(scope):
        return True
    paths = [*catalog.files.values(), *catalog.found.aliases, *(found.path for found in findings)]
    return any(under(path, scope) for path in paths)


def _no_skill(project: Project, catalog: Catalog, scope: str) -> SkillgateError:
    message = f"no SKILL.md in {project.shown(scope)}"
    left_out = sum(under(parent(path), scope) for path in catalog.found.excluded)
    if left_out:
        message += f" ({left_out} left out by the exclude setting)"
    return SkillgateError(message)


def _fix(catalog: Catalog) -> list[str]:
    """Gives the files that it changed."""
    from skillgate.lint.fix import fixed
    from skillgate.repo import files

    changed = []
    for file in catalog.files.values():
        content = catalog.snapshot.read(file) or b""
        mended = fixed(content, file, catalog.settings.strict_agents)
        if mended != content:
            real = catalog.snapshot.resolve(file) or file
            files.write(files.inside(catalog.snapshot.root, real.replace("/", os.sep)), mended)
            changed.append(file)
    return changed
