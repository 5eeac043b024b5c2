"""What the commands share that start an agent because the user asked for runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from skillgate.catalog.catalog import Catalog
from skillgate.cli import options
from skillgate.cli.output import report, say
from skillgate.cli.progress import Display
from skillgate.improve import evaluate
from skillgate.measure import cache
from skillgate.measure.cost import Estimate
from skillgate.measure.harness import Harness
from skillgate.measure.source import Source
from skillgate.repo.git import Repository
from skillgate.reports import costs
from skillgate.reports.limits import of_dry_run
from skillgate.runners import RUNNERS
from skillgate.settings import Settings

run_eval_options = options.together(
    click.option("--eval-set", metavar="FILE", help="The cases. Default: the skill's own eval set."),
    click.argument("path", required=False),
    click.option(
        "--skill-path", metavar="PATH", help="The skill's folder or name, as skill-creator's scripts take it."
    ),
    click.option("--description", help="Measure this description, not the one in SKILL.md."),
    click.option("--num-workers", "workers", type=int, help=options.WORKERS),
    click.option(
        "--runs-per-query",
        "runs",
        type=click.IntRange(1, 64),
        default=3,
        help="Runs of each case.",
    ),
    click.option(
        "--trigger-threshold",
        "threshold",
        type=click.FloatRange(0, 1),
        default=0.5,
        help="The hit rate at which a case counts as triggered.",
    ),
    click.option("--verbose", is_flag=True, help="Also list the results on standard error."),
    options.runner,
    options.agent,
    options.limits,
)


@contextmanager
def harness(settings: Settings, flags: dict[str, Any], *, is_dry: bool) -> Iterator[Harness]:
    chosen = settings.with_flags(**options.for_spending(flags)).for_one_model()
    with Display() as progress, Harness(chosen, progress, is_dry=is_dry) as started:
        yield started


def subject(
    path: str | None, skill_path: str | None, eval_set: str | None, description: str | None, runner: str | None
) -> evaluate.Subject:
    if bool(path) == bool(skill_path):
        raise click.UsageError("give one skill, as PATH or with --skill-path")
    loaded = evaluate.load(path or skill_path or "", eval_set, description, runner)
    for warning in loaded.warnings:
        say(f"skillgate: warning: {warning}")
    return loaded


@contextmanager
def source(
    catalog: Catalog, flags: dict[str, Any], *, reuses: bool, is_dry: bool, is_cached: bool = True
) -> Iterator[Source]:
    with harness(catalog.settings, flags, is_dry=is_dry) as started:
        if caveat := RUNNERS[started.settings.runner].caveat:
            say(f"skillgate: {caveat}")
        folder = _cache_folder(catalog.snapshot.root) if is_cached else None
        yield Source(started, cache.Cache(folder, started.progress.notice), reuses=reuses, can_resume=reuses)


def show_estimate(estimate: Estimate, harness: Harness, form: str = "json") -> None:
    report(of_dry_run(estimate, harness.settings, [harness.absence] if harness.absence else []), form)


def say_spent(harness: Harness) -> None:
    if harness.budget.runs:
        say(f"skillgate: {costs.of_spent(harness.budget.spent)}")


def _cache_folder(root: str) -> str:
    repository = Repository.around(root)
    return cache.in_git(repository.common_dir) if repository else os.path.join(click.get_app_dir("skillgate"), "cache")


def list_results(rows: list[dict[str, Any]]) -> None:
    for row in rows:
        word = {True: "pass", False: "FAIL", None: "inconclusive"}[row["pass"]]
        label = "positive" if row["should_trigger"] else "negative"
        say(f"  {word}  {row['triggers']}/{row['runs']}  {label}: {row['query']}")
