"""Setting a repository up. What the user wrote is kept, and a second call changes nothing."""

import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

from skillgate import settings as settings_file
from skillgate.catalog.catalog import Catalog
from skillgate.catalog.passed_over import Overlooked
from skillgate.catalog.project import whole_project
from skillgate.catalog.strays import Stray, Strays
from skillgate.errors import SkillgateError
from skillgate.gate.forecast import RUNS_OF_A_DRAFTED_EDIT
from skillgate.gate.inventory import has_unrecorded
from skillgate.repo import files, programs
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder, Snapshot
from skillgate.reports.commands import git_add
from skillgate.reports.notes import passed_over
from skillgate.reports.plain import argument
from skillgate.runners import MATCHER
from skillgate.settings import OWN_FILE, PYPROJECT, Settings
from skillgate.setup import configs, frameworks, hooks, plain_hook
from skillgate.setup.source import Source
from skillgate.setup.texts import edit
from skillgate.skills.faults import first_few

_MOST_NAMED = 10
_WITH_SETTING = {OWN_FILE: configs.with_setting, PYPROJECT: configs.pyproject_with_setting}


def init(repository: Repository, find_source: Callable[[], Source], *, git_hook: bool) -> Iterator[str]:
    """`git_hook` asks for a plain hook in the place of pre-commit's."""
    # First, as that needs neither an address nor settings that can be read.
    if (plain := plain_hook.find(repository)) and plain.mend():
        yield f"Mended {os.path.relpath(plain.path)}, which now runs this skillgate."
    snapshot = whole_project(repository.root).snapshot
    gating = configs.gating_workflows(snapshot)
    source = find_source() if not (git_hook and gating) else None
    if source and not git_hook:
        yield _hook(repository, snapshot, source)
    else:
        yield _git_hook(repository, snapshot)
    if source and not gating:
        yield _workflow(snapshot, source, repository)
    else:
        yield f"{gating[0]} is there already, and was left as it is."
    yield from _settings(snapshot)
    if source and source.is_local:
        yield f"Note: {source.address} exists on this machine only. For CI, write a git URL in its place."
    if source and source.is_unpushed:
        yield f"Note: {source.address} is not known to have the commit {source.revision[:12]}. Push it there."
    catalog = whole_project(repository.root)
    yield from _eval_sets(catalog)
    yield from _next_steps(repository, catalog)


def _hook(repository: Repository, snapshot: Snapshot, source: Source) -> str:
    config = hooks.config_in_force(repository, snapshot)
    if frameworks.has_hook(config, snapshot):
        return f"{config.path} has the hook already."
    edit(snapshot, config.path, lambda text: frameworks.with_hook(config, text, source))
    return f"Added the hook to {config.path}."


def _git_hook(repository: Repository, snapshot: Snapshot) -> str:
    if hooks.is_installed(repository, snapshot):
        return "Git runs the hook already."
    return f"Wrote {os.path.relpath(plain_hook.write(repository))}."


def _workflow(snapshot: Snapshot, source: Source, repository: Repository) -> str:
    folder = os.path.dirname(configs.WORKFLOW_FILE)
    if os.path.basename(configs.WORKFLOW_FILE) in snapshot.children(folder):
        return f"Note: {configs.WORKFLOW_FILE} runs no check, and was left as it is. Move it away to have one written."
    branch = next(iter(repository.default_branches()), "main").removeprefix("origin/")
    workflow = configs.workflow(source, branch, settings_file.load(snapshot).runners)
    files.write(files.inside(repository.root, configs.WORKFLOW_FILE), workflow.encode())
    return f"Wrote {configs.WORKFLOW_FILE}."


def _settings(snapshot: Snapshot) -> Iterator[str]:
    """Those that the user has made no choice about. The matcher needs none of them."""
    settings = settings_file.load(snapshot)
    if settings.runners == (MATCHER,):
        return
    # A skillgate.toml would hide the settings in pyproject.toml.
    is_in_pyproject = settings.source == PYPROJECT and settings.written
    path = PYPROJECT if is_in_pyproject else OWN_FILE
    for key, value in configs.SETTINGS.items():
        if key in settings.written:
            continue
        try:
            # Read anew, as the last turn may have made the file.
            edit(Folder(snapshot.root), path, partial(_WITH_SETTING[path], line=f"{key} = {value}"))
        except SkillgateError as error:
            yield f"Note: {error}"
        else:
            yield f"Set {key} to {value} in {path}."


def _eval_sets(catalog: Catalog) -> Iterator[str]:
    """What is said of each skill is what holds once the user has taken the proposed setting."""
    strays = Strays(catalog).every()
    patterns = catalog.settings.evals
    proposed = sorted({stray.pattern for stray in strays} - set(patterns))
    if proposed:
        catalog = Catalog(catalog.snapshot, catalog.settings._replace(evals=(*patterns, *proposed)))
        yield from _proposal(catalog.settings, strays)
    yield from passed_over(chain.from_iterable(map(Overlooked(catalog).of, catalog.files)))
    yield from _coverage(catalog)
    if blank := [skill.path for skill in catalog.skills() if not skill.entry]:
        yield f"An agent finds no description in {_named(blank)}. To see why:"
        yield "  skillgate lint"


def _proposal(settings: Settings, strays: list[Stray]) -> Iterator[str]:
    where = settings.source
    if where == PYPROJECT:
        where += " under [tool.skillgate]"
    yield f"Some eval sets lie where skillgate does not look. To use them, put this in {where}:"
    yield f"  evals = {json.dumps(settings.evals, ensure_ascii=False)}"
    for stray in strays:
        if stray.is_shared_negatives:
            yield f"{stray.path} holds negatives for every skill."


def _coverage(catalog: Catalog) -> Iterator[str]:
    without_evals = catalog.without_evals()
    sets = [catalog.eval_set(skill.folder) for skill in catalog.skills() if not skill.disabled]
    broken = {path: fault.message for evals in sets for path, fault in evals.faults if path in evals.unreadable}
    empty = sorted({path for evals in sets if not evals.cases and not evals.unreadable for path in evals.files})
    if not catalog.files:
        yield "No SKILL.md was found yet."
    elif not (without_evals or broken or empty):
        yield "Every skill has an eval set."
    for path, message in islice(broken.items(), _MOST_NAMED):
        yield f"No case can be read from {path}, so edits there cannot be measured: {message}"
    if len(broken) > _MOST_NAMED:
        yield f"Nor from {len(broken) - _MOST_NAMED} more files, which `skillgate lint` names."
    if empty:
        yield f"There is no case yet in {_named(empty)}. Add some."
    if draftable := [skill.path for skill in without_evals if skill.entry]:
        yield from _how_to_draft(draftable, catalog)


def _named(paths: list[str]) -> str:
    return first_few(paths, _MOST_NAMED)


def _how_to_draft(paths: list[str], catalog: Catalog) -> Iterator[str]:
    named = _named(paths)
    if catalog.settings.on_no_evals == "draft":
        yield f"No eval set: {named}."
        runs = RUNS_OF_A_DRAFTED_EDIT
        yield f"An edit there is judged on cases drafted from the old description, in about {runs} runs."
        yield "With an edit at hand, `skillgate check --dry-run` gives its price. To review the cases beforehand:"
    else:
        yield f"No eval set, so not gated: {named}. Have a model draft one:"
    if len(paths) == 1:
        yield f"  skillgate draft {argument(paths[0])}"
    else:
        yield "  skillgate draft --all"


def _next_steps(repository: Repository, catalog: Catalog) -> Iterator[str]:
    """Only those that are still to be taken."""
    config = hooks.config_in_force(repository, catalog.snapshot)
    if not hooks.is_installed(repository, catalog.snapshot):
        yield from _how_to_install(config, catalog.snapshot)
    _, index = repository.head_and_index()
    unstaged = repository.work_tree().differences(index)
    written = dict.fromkeys((config.path, configs.WORKFLOW_FILE, catalog.settings.source))
    if paths := [path for path in written if path in unstaged]:
        yield "Settings count once they are staged. Commit them:"
        yield f"  {git_add(paths)}"
    yield "See that the agent answers, which takes one run:"
    yield "  skillgate doctor"
    if has_unrecorded(catalog):
        yield "Recording the skills that have cases makes later edits cheaper. See what that would cost:"
        yield "  skillgate record --all --dry-run"


def _how_to_install(config: frameworks.Config, snapshot: Snapshot) -> Iterator[str]:
    framework = hooks.framework_for(config)
    if programs.find(framework):
        yield "Install the hook:"
    else:
        yield f"{framework} is not on PATH. Install it with pipx, uv or pip, or do without it and use a plain hook:"
    yield f"  {hooks.how_to_install(config, snapshot)}"
