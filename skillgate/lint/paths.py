"""`skillgate lint`: linting the files and folders that the user or a hook names, with or without git."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import Project, as_paths, projects
from skillgate.errors import SkillgateError
from skillgate.evals import evalsets, filenames
from skillgate.evals.cases import Case, EvalFile
from skillgate.lint import pool, rules
from skillgate.lint.checks import Finding
from skillgate.lint.fix import fixed
from skillgate.repo import files
from skillgate.repo.snapshot import basename, parent, under
from skillgate.skills import names


class Linted(NamedTuple):
    findings: list[Finding]
    skills: int
    excluded: int
    fixed: list[str]


def lint(paths: Sequence[str], *, fix: bool, strict: bool, from_hook: bool) -> Linted:
    """Lints paths, or skills by name. A hook names every file that it sees, which is no sign that the user means it."""
    findings: list[Finding] = []
    mended: list[str] = []
    skills = 0
    excluded = 0
    for project in projects([path for given in paths for path in as_paths(given)]):
        if fix:
            mended += map(project.shown, _fix(project.catalog(obey_exclude=from_hook)))
        catalog = project.catalog(obey_exclude=from_hook)
        found, descriptions = pool.of_skills(catalog, strict=strict)
        found += rules.of_siblings(catalog, descriptions)
        found += rules.of_strays(catalog)
        if from_hook:
            for file in _eval_files_of_hook(project, catalog):
                found += _of_eval_file(catalog, file)
        else:
            for scope in project.scopes:
                if _is_eval_file(catalog, scope):
                    found += _of_eval_file(catalog, catalog.finder.read(scope, required=True))
                else:
                    _refuse_if_empty(project, catalog, scope, found)
        findings += [item._replace(path=project.shown(item.path)) for item in rules.select(found, catalog.settings)]
        skills += len(catalog.files)
        excluded += len(catalog.found.excluded)
    return Linted(findings=findings, skills=skills, excluded=excluded, fixed=mended)


def _fix(catalog: Catalog) -> Iterator[str]:
    """Mends each skill's file, and gives those that it changed."""
    for file in catalog.files.values():
        content = catalog.snapshot.read(file) or b""
        mended = fixed(content, file, catalog.settings.strict_agents)
        if mended != content:
            files.write(files.inside(catalog.snapshot.root, file), mended)
            yield file


def _refuse_if_empty(project: Project, catalog: Catalog, scope: str, findings: Sequence[Finding]) -> None:
    """Raises if there is nothing to lint where the user pointed."""
    if scope in catalog.files or catalog.files.get(parent(scope)) == scope:
        return
    if scope in catalog.found.pages or names.is_manifest(scope) or names.is_policy(scope):
        return
    paths = [*catalog.files.values(), *catalog.found.aliases, *(found.path for found in findings)]
    if any(under(path, scope) for path in paths):
        return
    message = f"no SKILL.md in {project.shown(scope)}"
    if left_out := sum(under(parent(path), scope) for path in catalog.found.excluded):
        message += f" ({left_out} left out by the exclude setting)"
    raise SkillgateError(message)


def _is_eval_file(catalog: Catalog, path: str) -> bool:
    is_manifest = names.is_manifest(path) and basename(parent(path)) != "evals"
    if is_manifest or names.is_policy(path) or catalog.snapshot.kind(path) == "folder":
        return False
    return catalog.finder.can_read(path) or filenames.is_of_a_case_folder(path) or filenames.starts_suite(path)


def _eval_files_of_hook(project: Project, catalog: Catalog) -> Iterator[EvalFile]:
    """Reads them as the gate would. One that is no skill's, such as a database's `triggers.json`, may hold anything."""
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


def _of_eval_file(catalog: Catalog, file: EvalFile) -> list[Finding]:
    """Lints an eval file apart from its skill."""
    if file.is_promptfoo or filenames.starts_suite(file.path) or filenames.is_of_a_case_folder(file.path):
        skipped = catalog.finder.suites.of_file(file.path).skipped
        return [rules.finding(item.path, item.fault) for item in skipped if item.fault]
    by_skill: dict[str | None, list[Case]] = {}
    for row in file.rows:
        by_skill.setdefault(row.skill, []).append(row.case)
    # The file may be only a part of a set, so the checks of a whole set are left to its skill.
    sets = [evalsets.combine([(file, cases)]) for cases in list(by_skill.values()) or [[]]]
    return [rules.finding(path, fault) for eval_set in sets for path, fault in eval_set.faults]
