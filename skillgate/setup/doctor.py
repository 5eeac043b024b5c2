"""Everything that a check depends on, tried in turn, each with its mend."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skillgate.agents.causes import Cause
from skillgate.agents.claude.isolation import config_folder
from skillgate.agents.run import Caveat
from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import whole_project
from skillgate.changes.locations import Locations
from skillgate.errors import PASSED, UNMEASURED, USAGE, SkillgateError
from skillgate.gate.forecast import RUNS_OF_AN_EDIT
from skillgate.gate.inventory import Item, State, has_unrecorded, inventory
from skillgate.lint.findings import select
from skillgate.measure.cache import Cache, in_git
from skillgate.measure.harness import CONTROL, Harness, Progress
from skillgate.measure.obstacle import Blocked, Obstacle
from skillgate.measure.rates import Need, Rates
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import read_disk
from skillgate.reports import costs
from skillgate.reports.inventory import of_acceptance, with_failures
from skillgate.reports.obstacles import of_obstacle
from skillgate.reports.plain import argument
from skillgate.runners import CLAUDE, LOADERS, MATCHER, RUNNERS, program_variable
from skillgate.settings import Settings
from skillgate.setup import hooks
from skillgate.skills import skill as skills


class Check(NamedTuple):
    topic: str
    text: str
    # A check with a mend and no exit code is a warning.
    mend: str = ""
    exit_code: int = PASSED


def examine(flags: Mapping[str, Any], progress: Progress, *, is_dry: bool) -> Iterator[Check]:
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
    yield Check("settings", f"{settings.source if has_file else 'the defaults'}, runner {', '.join(settings.runners)}")
    if repository:
        yield _hook(repository, catalog)
    yield _skills(catalog)
    with_flags = Catalog(catalog.snapshot, settings)
    cache = Cache(in_git(repository.common_dir) if repository else None, progress.notice)
    by_runner = with_flags.by_runner()
    for own in by_runner:
        for check in _agent(own, cache, progress, is_dry=is_dry):
            is_named = len(by_runner) == 1 or check.text.lower().startswith(own.settings.runner)
            yield check if is_named else check._replace(text=f"{own.settings.runner}: {check.text}")
    if any(own.settings.loader is LOADERS[CLAUDE] for own in by_runner):
        yield from _shadows(catalog)
    yield from _recordings(with_flags, repository, progress)


def _hook(repository: Repository, catalog: Catalog) -> Check:
    if hooks.is_installed(repository, catalog.snapshot):
        return Check("hook", "installed")
    config = hooks.config_in_force(repository, catalog.snapshot)
    return Check("hook", "no commit here is checked", hooks.how_to_install(config, catalog.snapshot))


def _skills(catalog: Catalog) -> Check:
    if not catalog.files:
        text = f"none found, {len(catalog.found.excluded)} excluded"
        return Check("skills", text, "Add a SKILL.md, or look at exclude.")
    bare = catalog.without_evals()
    text = f"{len(catalog.files)} found, {len(bare)} without an eval set"
    if bare and catalog.settings.on_no_evals == "draft":
        return Check("skills", f"{text}; an edit to those is judged on drafted cases")
    return Check("skills", text, "skillgate draft --all" if any(skill.entry for skill in bare) else "")


def _agent(catalog: Catalog, cache: Cache, progress: Progress, *, is_dry: bool) -> Iterator[Check]:
    settings = catalog.settings
    if settings.runner == MATCHER:
        yield Check("agent", "the triggers runner needs none")
        return
    topic = "agent"
    with Harness(settings._replace(max_runs=2, max_cost=None), progress) as harness:
        try:
            agent = harness.identify((CONTROL,))
            version = f" {agent.version}" if settings.runner in LOADERS else ""
            yield Check("agent", f"{settings.runner}{version}, model {agent.model}")
            if caveat := RUNNERS[settings.runner].caveat:
                yield Check("listing", caveat)
            said = list(harness.runner.caveats)
            yield from _caveats(said)
            topic = "control"
            if not is_dry:
                # Only a real run proves a login: a made-up key also counts as logged in.
                agent = agent._replace(answered_by=harness.control().model)
                yield from _caveats(harness.runner.caveats[len(said) :])
        except Blocked as blocked:
            yield _blocked(topic, blocked.obstacle, settings)
            return
        except SkillgateError as error:
            yield Check(topic, str(error), "Do that, and run doctor again.", error.exit_code)
            return
    rates = Rates(settings.runner, agent, cache)
    if is_dry:
        yield Check("control", f"not run; it takes {costs.of_estimate(rates.estimate(Need(1, 1)))}")
    else:
        yield Check("login", "accepted")
        yield Check("control", f"the agent loaded the control skill ({costs.of_spent(harness.budget.spent)})")
    yield _price(catalog, rates)


def _caveats(caveats: Iterable[Caveat]) -> Iterator[Check]:
    return (Check("agent", caveat.text, caveat.mend) for caveat in caveats)


def _price(catalog: Catalog, rates: Rates) -> Check:
    listing = sum(len(skill.listed.line) for skill in catalog.skills() if skill.listed)
    runs, cost = rates.estimate(Need(0, RUNS_OF_AN_EDIT, min(listing, catalog.settings.loader.budget))).expected
    return Check("price", f"an edit to a skill of 20 cases takes about {runs} runs, for {costs.of_cost(cost)}")


def _blocked(topic: str, obstacle: Obstacle, settings: Settings) -> Check:
    if not obstacle.failure:
        mend = "Try a model that can call tools: --model."
    elif obstacle.failure.cause is Cause.AUTH:
        topic, mend = "login", RUNNERS[settings.runner].login
    else:
        names = {"agent": settings.loader.title, "variable": program_variable(settings.runner)}
        mend = f"{obstacle.failure.cause.mend.format(**names)} Until then, checks replay."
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


def _recordings(catalog: Catalog, repository: Repository | None, progress: Progress) -> Iterator[Check]:
    locations = Locations(catalog)
    items = inventory(catalog, locations)
    if repository:
        items = with_failures(items, repository, catalog.settings, progress)
    yield from dict.fromkeys(_of_items(items, names_runner=len(catalog.settings.runners) > 1))
    for folder, path in locations.left_behind.items():
        yield Check(
            "recordings", f"{path} still has its skill's old name", f"skillgate record {argument(folder or '.')}"
        )
    for path in locations.orphans:
        unreadable = locations.read(path) is None
        state = "cannot be read, and no skill has its name" if unreadable else "is orphaned: its skill is gone"
        yield Check("recordings", f"{path} {state}", f"git rm {argument(path)}")
    current = sum(item.recording is State.CURRENT for item in items)
    missing = sum(item.recording is State.NONE and bool(item.evals) and item.runner != MATCHER for item in items)
    mend = "skillgate record --all" if missing and has_unrecorded(catalog) else ""
    counts = f"{current} current, {missing} missing"
    if failing := sum(item.recording in (State.FAILING, State.ZERO) for item in items):
        counts, mend = f"{counts}, {failing} failing", mend or "skillgate check --all"
    yield Check("recordings", counts, mend)


def _of_items(items: Iterable[Item], *, names_runner: bool) -> Iterator[Check]:
    for item in items:
        command = f"skillgate record {argument(item.path)}"
        whose = item.title(names_runner=names_runner)
        yield from (Check("accepted", f"{whose} {of_acceptance(given)}") for given in item.accepted)
        if item.recording is State.CORRUPT:
            yield Check("recordings", f"{item.path}: {item.problem}", command, USAGE)
        elif item.problem:
            yield Check("eval sets", f"{item.path}: {item.problem}", "skillgate lint", UNMEASURED)
        elif item.recording in (State.STALE, State.INCOMPLETE):
            yield Check("recordings", f"that of {whose} is {item.recording}", command)
        elif item.failure:
            yield Check(
                "recordings", f"that of {whose} fails: {item.failure}", f"skillgate check {argument(item.path)}"
            )
        elif item.recording is State.ZERO:
            yield Check("recordings", f"that of {whose} is zero", f"Mend the skill or its cases, then: {command}")
