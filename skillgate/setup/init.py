"""Setting a repository up. What the user wrote is kept, and a second call changes nothing."""

import codecs
import json
import os
from collections.abc import Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.passed_over import Overlooked
from skillgate.catalog.project import whole_project
from skillgate.catalog.strays import Strays
from skillgate.errors import SkillgateError
from skillgate.repo import files
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import join
from skillgate.reports.overlooked import passed_over
from skillgate.reports.plain import argument
from skillgate.setup import configs
from skillgate.setup.source import Source

_MOST_NAMED = 10


def init(repository: Repository, source: Source) -> Iterator[str]:
    catalog = whole_project(repository.root)
    yield _hook(catalog, source)
    yield _workflow(catalog, source, repository)
    if source.is_local:
        yield f"Note: {source.address} exists on this machine only. For CI, write a git URL in its place."
    yield from _eval_sets(catalog)
    yield "Next: pre-commit install && skillgate doctor && skillgate record --all"


def _hook(catalog: Catalog, source: Source) -> str:
    content = catalog.snapshot.read(configs.HOOKS_FILE) or b""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SkillgateError(f"{configs.HOOKS_FILE} is not UTF-8 text. Save it as UTF-8.") from error
    if configs.has_hook(text):
        return f"{configs.HOOKS_FILE} has the hook already."
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    files.write(
        files.inside(catalog.snapshot.root, configs.HOOKS_FILE),
        mark + configs.with_hook(text, source).encode(),
    )
    return f"Added the hook to {configs.HOOKS_FILE}."


def _workflow(catalog: Catalog, source: Source, repository: Repository) -> str:
    folder = os.path.dirname(configs.WORKFLOW_FILE)
    for path in (join(folder, name) for name in sorted(catalog.snapshot.children(folder))):
        if path == configs.WORKFLOW_FILE or b"skillgate" in (catalog.snapshot.read(path) or b""):
            return f"{path} is there already, and was left as it is."
    branch = next(iter(repository.default_branches()), "main").removeprefix("origin/")
    files.write(files.inside(repository.root, configs.WORKFLOW_FILE), configs.workflow(source, branch).encode())
    return f"Wrote {configs.WORKFLOW_FILE}."


def _eval_sets(catalog: Catalog) -> Iterator[str]:
    strays = Strays(catalog).every()
    proposed = sorted({stray.pattern for stray in strays} - set(catalog.settings.evals))
    wider = catalog.settings._replace(evals=(*catalog.settings.evals, *proposed))
    if proposed:
        table = " under [tool.skillgate]" if wider.source == "pyproject.toml" else ""
        yield f"Some eval sets lie where skillgate does not look. To use them, put this in {wider.source}{table}:"
        yield f"  evals = {json.dumps(wider.evals, ensure_ascii=False)}"
        yield from (f"{stray.path} holds negatives for every skill." for stray in strays if stray.is_shared_negatives)
        catalog = Catalog(catalog.snapshot, wider)
    yield from passed_over(file for files in map(Overlooked(catalog).of, catalog.files) for file in files)
    bare = [skill.path for skill in catalog.without_evals()]
    if not catalog.files:
        yield "No SKILL.md was found yet."
    elif bare:
        more = f" and {len(bare) - _MOST_NAMED} more" if len(bare) > _MOST_NAMED else ""
        yield f"No eval set, so not gated: {', '.join(bare[:_MOST_NAMED])}{more}. Have a model draft one:"
        yield f"  skillgate draft {argument(bare[0]) if len(bare) == 1 else '--all'}"
    else:
        yield "Every skill has an eval set."
