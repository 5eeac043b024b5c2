"""Linting an eval file that the user or a hook names, apart from its skill."""

from collections.abc import Iterator, Sequence

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import Project
from skillgate.evals import evalsets
from skillgate.evals.cases import Case, EvalFile
from skillgate.lint import rules
from skillgate.lint.findings import Finding, finding
from skillgate.repo.snapshot import basename, parent
from skillgate.skills import names


def is_eval_file(catalog: Catalog, path: str) -> bool:
    if catalog.snapshot.kind(path) == "folder":
        return False
    is_manifest = names.is_manifest(path) and basename(parent(path)) != "evals"
    if is_manifest or names.is_policy(path):
        return False
    return catalog.finder.can_read(path) or names.is_of_a_case_folder(path)


def named_by_user(catalog: Catalog, path: str) -> list[Finding]:
    return _of_file(catalog, catalog.finder.read(path, required=True))


def named_by_hook(project: Project, catalog: Catalog) -> list[Finding]:
    paths = [scope for scope in project.scopes if is_eval_file(catalog, scope)]
    if not paths:
        return []
    whole = Project(project.root, [""]).catalog(obey_exclude=True)
    findings = []
    for file in _as_the_gate_reads(whole, paths):
        findings += _of_file(catalog, file)
    return findings


def _as_the_gate_reads(catalog: Catalog, paths: Sequence[str]) -> Iterator[EvalFile]:
    """A file that is no skill's, such as a database's `triggers.json`, may hold anything."""
    places = {}
    for folder in catalog.files:
        for place in catalog.finder.places(folder, [catalog.found.name(folder)]):
            places[place.path] = place
    for path in paths:
        if catalog.found.is_excluded(path):
            continue
        if path in places:
            yield catalog.finder.read_place(places[path])
        else:
            yield catalog.finder.read(path, required=False)


def _of_file(catalog: Catalog, file: EvalFile) -> list[Finding]:
    if _is_of_a_suite(file):
        skipped = catalog.finder.suites.of_file(file.path).skipped
        return [finding(item.path, item.fault) for item in skipped if item.fault]
    findings = []
    for cases in _cases_by_skill(file):
        findings += rules.of_eval_set(evalsets.combine([(file, cases)]))
    # One file of a set may well be one-sided, so that rule is left to its skill.
    return [found for found in findings if found.rule != "evals-one-sided"]


def _is_of_a_suite(file: EvalFile) -> bool:
    return file.is_promptfoo or names.is_promptfoo_config(file.path) or names.is_of_a_case_folder(file.path)


def _cases_by_skill(file: EvalFile) -> list[list[Case]]:
    """A file without cases gives one empty list, so that its own faults are still reported."""
    by_skill: dict[str | None, list[Case]] = {}
    for row in file.rows:
        by_skill.setdefault(row.skill, []).append(row.case)
    return list(by_skill.values()) or [[]]
