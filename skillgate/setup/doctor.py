"""Everything that a check depends on, tried in turn, each with its mend."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skillgate.agents.causes import Cause
from skillgate.agents.isolation import config_folder
from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import whole_project
from skillgate.changes.locations import Locations
from skillgate.errors import PASSED, UNMEASURED, USAGE, SkillgateError
from skillgate.gate.inventory import State, inventory
from skillgate.lint.findings import select
from skillgate.measure.harness import CONTROL, Harness, Progress
from skillgate.measure.obstacle import Blocked, Obstacle
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import read_disk
from skillgate.reports.obstacles import of_obstacle
from skillgate.reports.plain import argument
from skillgate.settings import Settings
from skillgate.setup import configs
from skillgate.skills import skill as skills


class Check(NamedTuple):
    topic: str
    text: str
    # A check with a mend and no exit code is a warning.
    mend: str = ""
    exit_code: int = PASSED


_KEYS = {
    "claude": "Log in with `claude auth login`, or set ANTHROPIC_API_KEY.",
    "anthropic": "Set ANTHROPIC_API_KEY.",
    "openai": "Set OPENAI_API_KEY, and OPENAI_BASE_URL for another server.",
}


def examine(flags: Mapping[str, Any], progress: Progress) -> Iterator[Check]:
    repository = None
    try:
        repository = Repository()
        yield Check("git", repository.version())
    except SkillgateError as error:
        yield Check("git", str(error), "Run skillgate inside a repository: git init", USAGE)
    try:
        catalog = whole_project()
        settings = catalog.settings.with_flags(**flags)
        select((), settings)
    except SkillgateError as error:
        yield Check("settings", str(error), "Mend that, and run doctor again.", USAGE)
        return
    has_file = catalog.snapshot.kind(settings.source)
    yield Check("settings", f"{settings.source if has_file else 'the defaults'}, runner {settings.runner}")
    if repository:
        yield _hook(repository, catalog)
    yield _skills(catalog)
    yield from _agent(settings, progress)
    yield from _shadows(catalog)
    yield from _recordings(Catalog(catalog.snapshot, settings))


def _hook(repository: Repository, catalog: Catalog) -> Check:
    path = repository.git_path("hooks/pre-commit")
    script = read_disk(path, None) if os.path.isfile(path) else b""
    configured = configs.has_hook((catalog.snapshot.read(configs.HOOKS_FILE) or b"").decode(errors="replace"))
    managed = b"".join(catalog.snapshot.read(name) or b"" for name in (".husky/pre-commit", "lefthook.yml"))
    if script and (b"skillgate" in script + managed or (configured and b"pre_commit" in script)):
        return Check("hook", "installed")
    return Check("hook", "no commit here is checked", "pre-commit install" if configured else "skillgate init")


def _skills(catalog: Catalog) -> Check:
    bare = len(catalog.without_evals())
    if not catalog.files:
        return Check(
            "skills", f"none found, {len(catalog.found.excluded)} excluded", "Add a SKILL.md, or look at exclude."
        )
    return Check(
        "skills",
        f"{len(catalog.files)} found, {bare} without an eval set",
        "skillgate draft --all" if bare else "",
    )


def _agent(settings: Settings, progress: Progress) -> Iterator[Check]:
    if settings.runner == "triggers":
        yield Check("agent", "the triggers runner needs none")
        return
    topic = "agent"
    with Harness(settings._replace(max_runs=2), progress) as harness:
        try:
            agent = harness.identify((CONTROL,))
            version = f" {agent.version}" if settings.runner == "claude" else ""
            yield Check("agent", f"{settings.runner}{version}, model {agent.model}")
            topic = "control"
            # Only a real run proves a login: a made-up key also counts as logged in.
            harness.control()
        except Blocked as blocked:
            yield _blocked(topic, blocked.obstacle, settings)
            return
        except SkillgateError as error:
            yield Check(topic, str(error), "Do that, and run doctor again.", error.exit_code)
            return
    yield Check("login", "accepted")
    yield Check("control", "the agent loaded the control skill")


def _blocked(topic: str, obstacle: Obstacle, settings: Settings) -> Check:
    if not obstacle.failure:
        mend = "Try a model that can call tools: --model."
    elif obstacle.failure.cause is Cause.AUTH:
        topic, mend = "login", _KEYS[settings.runner]
    else:
        mend = f"{obstacle.failure.cause.mend} Until then, checks replay."
    return Check(topic, of_obstacle(obstacle), mend, UNMEASURED)


def _shadows(catalog: Catalog) -> Iterator[Check]:
    """Measurements are isolated from installed skills. Daily use is not: there the user's copy wins."""
    found = False
    for skill in catalog.skills():
        installed = config_folder() / "skills" / skill.name / skills.FILE_NAME
        mounts = catalog.groups.mounts.get(skill.folder, ())
        if mounts and all(mount.plugin for mount in mounts):
            # Under its plugin's prefix, it has another name.
            continue
        if installed.is_file() and not installed.samefile(Path(catalog.snapshot.root, skill.file)):
            found = True
            same = skills.load(f"{skill.name}/{skills.FILE_NAME}", read_disk(str(installed), None)).entry == skill.entry
            which = "the same" if same else "another"
            text = f"{installed.parent} shadows {skill.path} in daily use, with {which} description"
            yield Check("installed", text, "Remove that copy, or make it a link to this one.")
    if not found:
        yield Check("installed", "no installed skill shadows one of these")


def _recordings(catalog: Catalog) -> Iterator[Check]:
    locations = Locations(catalog)
    items = inventory(catalog, locations)
    for item in items:
        command = f"skillgate record {argument(item.path)}"
        if item.recording is State.CORRUPT:
            yield Check("recordings", f"{item.path}: {item.problem}", command, USAGE)
        elif item.problem:
            yield Check("eval sets", f"{item.path}: {item.problem}", "skillgate lint", UNMEASURED)
        elif item.recording in (State.STALE, State.INCOMPLETE):
            yield Check("recordings", f"that of {item.path} is {item.recording}", command)
        elif item.recording is State.ZERO:
            yield Check("recordings", f"that of {item.path} is zero", f"Mend the skill or its cases, then: {command}")
    for folder, path in locations.left_behind.items():
        yield Check(
            "recordings", f"{path} still has its skill's old name", f"skillgate record {argument(folder or '.')}"
        )
    for path in locations.orphans:
        unreadable = locations.read(path) is None
        state = "cannot be read, and no skill has its name" if unreadable else "is orphaned: its skill is gone"
        yield Check("recordings", f"{path} {state}", f"git rm {argument(path)}")
    current = sum(item.recording is State.CURRENT for item in items)
    missing = 0
    if catalog.settings.runner != "triggers":
        missing = sum(item.recording is State.NONE and bool(item.evals) for item in items)
    yield Check("recordings", f"{current} current, {missing} missing", "skillgate record --all" if missing else "")
