"""`doctor`: everything that a check depends on, tried in turn, each with its mend."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skillgate.agents.causes import Cause
from skillgate.agents.claude.isolation import config_folder
from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import whole_project
from skillgate.changes.locations import Locations
from skillgate.errors import PASSED, UNMEASURED, USAGE, SkillgateError
from skillgate.gate.collect import RUNS_OF_AN_EDIT
from skillgate.gate.inventory import InventoryItem, State, has_unrecorded, inventory
from skillgate.lint.rules import select
from skillgate.measure.cache import Cache, in_git
from skillgate.measure.evidence import Blocked, Obstacle
from skillgate.measure.harness import CONTROL, Harness, Progress
from skillgate.measure.rates import Need, Rates
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import read_disk
from skillgate.reports import costs
from skillgate.reports.inventory import of_acceptance, with_failures
from skillgate.reports.plain import argument
from skillgate.reports.reasons import of_obstacle
from skillgate.runners import CLAUDE, LOADERS, MATCHER, RUNNERS, program_variable
from skillgate.settings import Settings
from skillgate.setup import hooks
from skillgate.skills import skill as skills
from skillgate.skills.listing import text_length


class Diagnosis(NamedTuple):
    """One line of the output."""

    topic: str
    text: str
    # One with a mend and no exit code is a warning.
    mend: str = ""
    exit_code: int = PASSED


def examine(flags: Mapping[str, Any], progress: Progress, *, is_dry: bool) -> Iterator[Diagnosis]:
    repository = None
    try:
        repository = Repository()
        yield Diagnosis("git", repository.version())
    except SkillgateError as error:
        yield Diagnosis("git", str(error), "Run skillgate inside a repository: git init", exit_code=USAGE)
    try:
        catalog = whole_project()
        settings = catalog.settings.with_flags(**flags)
        select((), settings)
    except SkillgateError as error:
        yield Diagnosis("settings", str(error), "Mend that, and run doctor again.", exit_code=USAGE)
        return
    with_flags = Catalog(catalog.snapshot, settings)
    source = settings.source if catalog.snapshot.kind(settings.source) else "the defaults"
    yield Diagnosis("settings", f"{source}, runner {', '.join(settings.runners)}")
    if repository:
        yield _hook(repository, catalog)
    yield _skills(catalog)

    cache = Cache(in_git(repository.common_dir) if repository else None, progress.notice)
    by_runner = with_flags.by_runner()
    for own in by_runner:
        runner = own.settings.runner
        for diagnosis in _agent(own, cache, progress, is_dry=is_dry):
            if len(by_runner) > 1 and not diagnosis.text.lower().startswith(runner):
                diagnosis = diagnosis._replace(text=f"{runner}: {diagnosis.text}")
            yield diagnosis
    if any(own.loader is LOADERS[CLAUDE] for own in settings.by_runner()):
        yield from list(_shadows(catalog)) or [Diagnosis("installed", "no installed skill shadows one of these")]
    yield from _recordings(with_flags, repository, progress)


def _hook(repository: Repository, catalog: Catalog) -> Diagnosis:
    if (plain := hooks.find_plain(repository)) and not plain.works():
        text = f"every commit fails, as {plain.python} has gone or has no skillgate"
        return Diagnosis("hook", text, "skillgate init --git-hook", exit_code=USAGE)
    if hooks.is_installed(repository, catalog.snapshot):
        return Diagnosis("hook", "installed")
    config = hooks.config_in_force(repository, catalog.snapshot)
    return Diagnosis("hook", "no commit here is checked", hooks.how_to_install(config, catalog.snapshot))


def _skills(catalog: Catalog) -> Diagnosis:
    if not catalog.files:
        text = f"none found, {len(catalog.found.excluded)} excluded"
        return Diagnosis("skills", text, "Add a SKILL.md, or look at exclude.")
    without_evals = catalog.without_evals()
    text = f"{len(catalog.files)} found, {len(without_evals)} without an eval set"
    if without_evals and catalog.settings.on_no_evals == "draft":
        return Diagnosis("skills", f"{text}; an edit to those is judged on drafted cases")
    if any(skill.entry for skill in without_evals):
        return Diagnosis("skills", text, "skillgate draft --all")
    return Diagnosis("skills", text)


def _agent(catalog: Catalog, cache: Cache, progress: Progress, *, is_dry: bool) -> Iterator[Diagnosis]:
    """Finds one runner's agent, has it make the control run, and prices an edit."""
    settings = catalog.settings
    runner = settings.runner
    if runner == MATCHER:
        yield Diagnosis("agent", "the triggers runner needs none")
        return
    topic = "agent"
    with Harness(settings._replace(max_runs=2, max_cost=None, max_time=None), progress) as harness:
        try:
            agent = harness.identify((CONTROL,))
            name = f"{runner} {agent.version}" if runner in LOADERS else runner
            yield Diagnosis("agent", f"{name}, model {agent.model}")
            if of_the_listing := RUNNERS[runner].caveat:
                yield Diagnosis("listing", of_the_listing)
            said = list(harness.runner.caveats)
            yield from (Diagnosis("agent", caveat.text, caveat.mend) for caveat in said)
            topic = "control"
            if not is_dry:
                # Only a real run proves a login: a made-up key also counts as logged in.
                agent = agent._replace(answered_by=harness.control().model)
                yield from (Diagnosis("agent", new.text, new.mend) for new in harness.runner.caveats[len(said) :])
        except Blocked as blocked:
            yield _blocked(topic, blocked.obstacle, settings)
            return
        except SkillgateError as error:
            yield Diagnosis(topic, str(error), "Do that, and run doctor again.", exit_code=error.exit_code)
            return

    rates = Rates(runner, agent, cache)
    if is_dry:
        yield Diagnosis("control", f"not run; it takes {costs.of_estimate(rates.estimate(Need(1, 1)))}")
    else:
        yield Diagnosis("login", "accepted")
        yield Diagnosis("control", f"the agent loaded the control skill ({costs.of_spent(harness.budget.spent)})")
    listing = text_length(skill.listed for skill in catalog.skills() if skill.listed)
    runs, cost = rates.estimate(Need(0, RUNS_OF_AN_EDIT, min(listing, settings.loader.budget))).expected
    yield Diagnosis("price", f"an edit to a skill of 20 cases takes about {runs} runs, for {costs.of_cost(cost)}")


def _blocked(topic: str, obstacle: Obstacle, settings: Settings) -> Diagnosis:
    if not obstacle.failure:
        mend = "Try a model that can call tools: --model."
    elif obstacle.failure.cause is Cause.AUTH:
        topic = "login"
        mend = RUNNERS[settings.runner].login
    else:
        names = {"agent": settings.loader.title, "variable": program_variable(settings.runner)}
        mend = f"{obstacle.failure.cause.mend.format(**names)} Until then, checks replay."
    return Diagnosis(topic, of_obstacle(obstacle), mend, exit_code=UNMEASURED)


def _shadows(catalog: Catalog) -> Iterator[Diagnosis]:
    """Finds installed skills of the same names. Measurements are isolated from those, but in daily use they win."""
    for skill in catalog.skills():
        mounts = catalog.groups.mounts.get(skill.folder, ())
        if mounts and all(mount.prefix for mount in mounts):
            # Under its plugin's prefix, it has another name.
            continue
        installed = config_folder() / "skills" / skill.name / skills.FILE_NAME
        if installed.is_file() and not installed.samefile(Path(catalog.snapshot.root, skill.file)):
            copy = skills.load(f"{skill.name}/{skills.FILE_NAME}", read_disk(str(installed), None))
            which = "the same" if copy.entry == skill.entry else "another"
            text = f"{installed.parent} shadows {skill.path} in daily use, with {which} description"
            yield Diagnosis("installed", text, "Remove that copy, or make it a link to this one.")


def _recordings(catalog: Catalog, repository: Repository | None, progress: Progress) -> Iterator[Diagnosis]:
    """Names each recording that needs attention, and then counts them all."""
    locations = Locations(catalog)
    items = inventory(catalog, locations)
    if repository:
        items = with_failures(items, repository, catalog.settings, progress)
    names_runner = len(catalog.settings.runners) > 1
    # A broken eval set is the same for each runner.
    yield from dict.fromkeys(found for item in items for found in _of_item(item, names_runner=names_runner))

    for folder, path in locations.left_behind.items():
        mend = f"skillgate record {argument(folder or '.')}"
        yield Diagnosis("recordings", f"{path} still has its skill's old name", mend)
    for path in locations.orphans:
        is_unreadable = locations.read(path) is None
        why = "cannot be read, and no skill has its name" if is_unreadable else "is orphaned: its skill is gone"
        yield Diagnosis("recordings", f"{path} {why}", f"git rm {argument(path)}")

    states = Counter(item.recording for item in items)
    missing = sum(item.recording is State.NONE for item in items if item.evals and item.runner != MATCHER)
    text = f"{states[State.CURRENT]} current, {missing} missing"
    mend = ""
    if failing := states[State.FAILING] + states[State.ZERO]:
        text += f", {failing} failing"
        mend = "skillgate check --all"
    if missing and has_unrecorded(catalog):
        mend = "skillgate record --all"
    yield Diagnosis("recordings", text, mend)


def _of_item(item: InventoryItem, *, names_runner: bool) -> Iterator[Diagnosis]:
    path = argument(item.path)
    record = f"skillgate record {path}"
    whose = item.title(names_runner=names_runner)
    for acceptance in item.accepted:
        yield Diagnosis("accepted", f"{whose} {of_acceptance(acceptance)}")
    if item.recording is State.CORRUPT:
        yield Diagnosis("recordings", f"{item.path}: {item.problem}", record, exit_code=USAGE)
    elif item.problem:
        yield Diagnosis("eval sets", f"{item.path}: {item.problem}", "skillgate lint", exit_code=UNMEASURED)
    elif item.recording in (State.STALE, State.INCOMPLETE):
        yield Diagnosis("recordings", f"that of {whose} is {item.recording}", record)
    elif item.failure:
        yield Diagnosis("recordings", f"that of {whose} fails: {item.failure}", f"skillgate check {path}")
    elif item.recording is State.ZERO:
        yield Diagnosis("recordings", f"that of {whose} is zero", f"Mend the skill or its cases, then: {record}")
