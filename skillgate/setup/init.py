"""`init` and `init --remove`. What the user wrote is kept, and a second call changes nothing."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

from skillgate import settings as settings_file
from skillgate.catalog.catalog import Catalog
from skillgate.catalog.passed_over import Overlooked, Strays
from skillgate.catalog.project import whole_project
from skillgate.errors import SkillgateError
from skillgate.gate.collect import RUNS_OF_A_DRAFTED_EDIT
from skillgate.gate.inventory import has_unrecorded
from skillgate.repo import files, programs
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder, Snapshot
from skillgate.reports.commands import git_add
from skillgate.reports.notes import passed_over
from skillgate.reports.plain import argument
from skillgate.runners import MATCHER
from skillgate.settings import OWN_FILE, PYPROJECT
from skillgate.setup import configs, frameworks, hooks
from skillgate.setup.configs import WORKFLOW_FILE
from skillgate.setup.pin import Pin
from skillgate.skills.faults import first_few
from skillgate.skills.names import RECORDINGS

# What `init` sets, by key, as TOML has them.
_SETTINGS = {"on-no-evals": '"draft"', "record-on-commit": "true"}
_MOST_NAMED = 10


def init(repository: Repository, find_pin: Callable[[], Pin], *, git_hook: bool) -> Iterator[str]:
    """Writes the hook, the workflow and the settings, and yields what it did and what is left to do.

    `git_hook` asks for a plain hook in the place of pre-commit's.
    """
    # First, as that needs neither an address nor settings that can be read.
    if (plain := hooks.find_plain(repository)) and plain.mend():
        yield f"Mended {os.path.relpath(plain.path)}, which now runs this skillgate."
    snapshot = whole_project(repository.root).snapshot
    gating = configs.gating_workflows(snapshot)
    # A plain hook beside a workflow that is there already needs none, so its lack is no error.
    pin = None if git_hook and gating else find_pin()

    if pin and not git_hook:
        config = hooks.config_in_force(repository, snapshot)
        if frameworks.has_hook(config, snapshot):
            yield f"{config.path} has the hook already."
        else:
            configs.edit(snapshot, config.path, partial(frameworks.with_hook, config, pin=pin))
            yield f"Added the hook to {config.path}."
    elif hooks.is_installed(repository, snapshot):
        yield "Git runs the hook already."
    else:
        yield f"Wrote {os.path.relpath(hooks.write_plain(repository))}."

    if gating:
        yield f"{gating[0]} is there already, and was left as it is."
    elif os.path.basename(WORKFLOW_FILE) in snapshot.children(os.path.dirname(WORKFLOW_FILE)):
        yield f"Note: {WORKFLOW_FILE} runs no check, and was left as it is. Move it away to have one written."
    else:
        assert pin
        branch = next(iter(repository.default_branches()), "main").removeprefix("origin/")
        workflow = configs.workflow(pin, branch, settings_file.load(snapshot).runners)
        files.write(files.inside(repository.root, WORKFLOW_FILE), workflow.encode())
        yield f"Wrote {WORKFLOW_FILE}."

    yield from _add_settings(snapshot)
    if pin and pin.is_local:
        yield f"Note: {pin.address} exists on this machine only. For CI, write a git URL in its place."
    if pin and pin.is_unpushed:
        yield f"Note: {pin.address} is not known to have the commit {pin.revision[:12]}. Push it there."
    catalog = whole_project(repository.root)
    yield from _advice_on_eval_sets(catalog)
    yield from _next_steps(repository, catalog)


def _add_settings(snapshot: Snapshot) -> Iterator[str]:
    """Sets those that the user has made no choice about. The matcher needs none of them."""
    settings = settings_file.load(snapshot)
    if settings.runners == (MATCHER,):
        return
    path, with_setting = OWN_FILE, configs.with_setting
    if settings.source == PYPROJECT and settings.written:
        # A skillgate.toml would hide the settings there.
        path, with_setting = PYPROJECT, configs.pyproject_with_setting
    for key, value in _SETTINGS.items():
        if key in settings.written:
            continue
        try:
            # Read anew, as the last turn may have made the file.
            configs.edit(Folder(snapshot.root), path, partial(with_setting, line=f"{key} = {value}"))
        except SkillgateError as error:
            yield f"Note: {error}"
        else:
            yield f"Set {key} to {value} in {path}."


def _advice_on_eval_sets(catalog: Catalog) -> Iterator[str]:
    """Proposes a setting for the sets that are not found, and names the skills that would still not be gated."""
    strays = Strays(catalog).every()
    settings = catalog.settings
    if proposed := sorted({stray.pattern for stray in strays} - set(settings.evals)):
        patterns = (*settings.evals, *proposed)
        catalog = Catalog(catalog.snapshot, settings._replace(evals=patterns))
        where = f"{PYPROJECT} under [tool.skillgate]" if settings.source == PYPROJECT else settings.source
        yield f"Some eval sets lie where skillgate does not look. To use them, put this in {where}:"
        yield f"  evals = {json.dumps(patterns, ensure_ascii=False)}"
        yield from (f"{stray.path} holds negatives for every skill." for stray in strays if stray.is_shared_negatives)
    yield from passed_over(chain.from_iterable(map(Overlooked(catalog).of, catalog.files)))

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
        yield f"There is no case yet in {first_few(empty, _MOST_NAMED)}. Add some."

    if draftable := [skill.path for skill in without_evals if skill.entry]:
        named = first_few(draftable, _MOST_NAMED)
        if settings.on_no_evals == "draft":
            runs = RUNS_OF_A_DRAFTED_EDIT
            yield f"No eval set: {named}."
            yield f"An edit there is judged on cases drafted from the old description, in about {runs} runs."
            yield "With an edit at hand, `skillgate check --dry-run` gives its price. To review the cases beforehand:"
        else:
            yield f"No eval set, so not gated: {named}. Have a model draft one:"
        yield f"  skillgate draft {argument(draftable[0]) if len(draftable) == 1 else '--all'}"
    if blank := [skill.path for skill in catalog.skills() if not skill.entry]:
        yield f"An agent finds no description in {first_few(blank, _MOST_NAMED)}. To see why:"
        yield "  skillgate lint"


def _next_steps(repository: Repository, catalog: Catalog) -> Iterator[str]:
    """Only those that are still to be taken."""
    config = hooks.config_in_force(repository, catalog.snapshot)
    if not hooks.is_installed(repository, catalog.snapshot):
        framework = frameworks.program_for(config)
        if programs.find(framework):
            yield "Install the hook:"
        else:
            yield f"{framework} is not on PATH. Install it with pipx, uv or pip, or do without it and use a plain hook:"
        yield f"  {hooks.how_to_install(config, catalog.snapshot)}"
    _, index = repository.head_and_index()
    unstaged = repository.work_tree().differences(index)
    written = dict.fromkeys((config.path, WORKFLOW_FILE, catalog.settings.source))
    if paths := [path for path in written if path in unstaged]:
        yield "Settings count once they are staged. Commit them:"
        yield f"  {git_add(paths)}"
    yield "See that the agent answers, which takes one run:"
    yield "  skillgate doctor"
    if has_unrecorded(catalog):
        yield "Recording the skills that have cases makes later edits cheaper. See what that would cost:"
        yield "  skillgate record --all --dry-run"


def remove(repository: Repository) -> Iterator[str]:
    """Takes out what `init` wrote. Where the user's own lines cannot be told from that, it is left, and named."""
    snapshot = Folder(repository.root)
    done = []

    def delete(path: str) -> None:
        place = files.itself(snapshot.root, path)
        files.remove(place)
        # The folders that this leaves empty.
        with contextlib.suppress(OSError):
            os.removedirs(os.path.dirname(place))
        done.append(f"Removed {path}.")

    if plain := hooks.find_plain(repository):
        path = os.path.relpath(plain.path)
        done.append(f"Removed {path}." if plain.remove() else f"Took the hook out of {path}.")

    config = hooks.config_in_force(repository, snapshot)
    if frameworks.has_hook(config, snapshot):
        try:
            is_alone = frameworks.without_hook(config, snapshot.text(config.path)).strip() in ("", "repos: []")
            # Without its file, an installed framework would fail every commit.
            if is_alone and not hooks.runs_a_framework(repository):
                delete(config.path)
            else:
                configs.edit(snapshot, config.path, partial(frameworks.without_hook, config))
                done.append(f"Took the hook out of {config.path}.")
        except SkillgateError as error:
            done.append(f"Note: {error}")

    workflows = configs.gating_workflows(snapshot)
    if WORKFLOW_FILE not in workflows and snapshot.kind(WORKFLOW_FILE):
        workflows.append(WORKFLOW_FILE)
    for path in workflows:
        if configs.is_as_written(snapshot.text(path)):
            delete(path)
        else:
            done.append(
                f"Note: {path} has lines of your own, and was left as it is. Take skillgate's step out by hand."
            )

    # Among other settings, these may be the user's own choice.
    if snapshot.text(OWN_FILE).splitlines() == [f"{key} = {value}" for key, value in _SETTINGS.items()]:
        delete(OWN_FILE)

    yield from done or ["Nothing that init writes is here."]
    if hooks.is_installed(repository, Folder(repository.root)):
        yield "Note: git still runs skillgate before a commit, through a line that init did not write."
    if snapshot.kind(RECORDINGS):
        yield f"Your eval sets stay, and so do the recordings in {RECORDINGS}/."
