"""Linting the files and folders that the user names, with or without git."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import Project, as_paths, projects
from skillgate.errors import SkillgateError
from skillgate.evals import evalsets
from skillgate.evals.cases import EvalFile
from skillgate.lint import rules
from skillgate.lint.findings import Finding, finding, select
from skillgate.lint.shares import in_shares
from skillgate.repo import files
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
    skills = excluded = 0
    for project in projects([path for given in paths for path in as_paths(given)]):
        catalog = project.catalog(obey_exclude=from_hook)
        if fix:
            fixed += map(project.shown, _fix(catalog))
            catalog = project.catalog(obey_exclude=from_hook)
        shares = in_shares(partial(_of_skills, catalog, strict), list(catalog.files))
        descriptions = {folder: text for _, listed in shares for folder, text in listed.items()}
        found = [item for items, _ in shares for item in items]
        found += [*rules.of_siblings(catalog, descriptions), *rules.of_strays(catalog)]
        if from_hook:
            for file in _read_for_a_hook(project, catalog):
                found += _of_eval_file(catalog, file)
        else:
            for scope in project.scopes:
                if _is_eval_file(catalog, scope):
                    found += _of_eval_file(catalog, catalog.finder.read(scope, required=True))
                else:
                    _require_skill(project, catalog, scope, found)
        findings += [item._replace(path=project.shown(item.path)) for item in select(found, catalog.settings)]
        skills += len(catalog.files)
        excluded += len(catalog.found.excluded)
    return Linted(findings, skills, excluded, fixed)


def _is_eval_file(catalog: Catalog, path: str) -> bool:
    if catalog.snapshot.kind(path) == "folder" or names.is_manifest(path) or names.is_policy(path):
        return False
    return catalog.finder.can_read(path) or names.is_of_a_case_folder(path)


def _read_for_a_hook(project: Project, catalog: Catalog) -> Iterator[EvalFile]:
    """Each as the gate reads it. One that is no skill's, such as a database's `triggers.json`, may hold anything."""
    paths = [scope for scope in project.scopes if _is_eval_file(catalog, scope)]
    if not paths:
        return
    whole = Project(project.root, [""]).catalog(obey_exclude=True)
    finder = whole.finder
    places = {
        place.path: place for folder in whole.files for place in finder.places(folder, [whole.found.name(folder)])
    }
    for path in paths:
        if not whole.found.is_excluded(path):
            yield finder.read_place(places[path]) if path in places else finder.read(path, required=False)


def _of_skills(catalog: Catalog, strict: bool, folders: Sequence[str]) -> tuple[list[Finding], dict[str, str]]:
    found: list[Finding] = []
    descriptions: dict[str, str] = {}
    for folder in folders:
        found += rules.of_skill(catalog, folder, strict=strict)
        descriptions |= rules.listed_descriptions([catalog.skill(folder)])
        catalog.forget(folder)
    return found, descriptions


def _require_skill(project: Project, catalog: Catalog, scope: str, found: list[Finding]) -> None:
    if scope in catalog.files or catalog.files.get(parent(scope)) == scope:
        return
    if scope in catalog.found.pages or names.is_manifest(scope) or names.is_policy(scope):
        return
    places = (*catalog.files.values(), *catalog.found.aliases, *(item.path for item in found))
    if not any(under(path, scope) for path in places):
        left_out = sum(under(parent(path), scope) for path in catalog.found.excluded)
        why = f" ({left_out} left out by the exclude setting)" if left_out else ""
        raise SkillgateError(f"no SKILL.md in {project.shown(scope)}{why}")


def _of_eval_file(catalog: Catalog, file: EvalFile) -> list[Finding]:
    """One file of a set may well be one-sided, so that rule is left to its skill."""
    path = file.path
    if file.is_promptfoo or names.is_promptfoo_config(path) or names.is_of_a_case_folder(path):
        skipped = catalog.finder.suites.of_file(path).skipped
        return [finding(item.path, item.fault) for item in skipped if item.fault]
    owners = dict.fromkeys(row.skill for row in file.rows) or [None]
    parts = ([(file, [row.case for row in file.rows if row.skill == owner])] for owner in owners)
    found = [item for part in parts for item in rules.of_eval_set(evalsets.combine(part))]
    return [item for item in found if item.rule != "evals-one-sided"]


def _fix(catalog: Catalog) -> list[str]:
    from skillgate.lint.fix import fixed

    changed = []
    for file in catalog.files.values():
        content = catalog.snapshot.read(file) or b""
        if (mended := fixed(content, file, catalog.settings.strict_agents)) != content:
            files.write(files.inside(catalog.snapshot.root, file.replace("/", os.sep)), mended)
            changed.append(file)
    return changed
