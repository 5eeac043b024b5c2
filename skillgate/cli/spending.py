"""The agent and the cache, for the commands that spend runs outside the gate."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from skillgate.catalog.catalog import Catalog
from skillgate.changes.foreign import allowance
from skillgate.cli.output import report, say
from skillgate.cli.progress import Display
from skillgate.measure import cache
from skillgate.measure.cost import Estimate
from skillgate.measure.harness import Harness
from skillgate.measure.source import Source
from skillgate.repo.git import Repository
from skillgate.reports import costs
from skillgate.reports.limits import of_dry_run
from skillgate.runners import RUNNERS
from skillgate.settings import Settings


@contextmanager
def harness(settings: Settings, flags: dict[str, Any], *, is_dry: bool) -> Iterator[Harness]:
    chosen = settings.with_flags(**allowance(flags).flags).for_one_model()
    with Display() as progress, Harness(chosen, progress, is_dry=is_dry) as started:
        yield started


@contextmanager
def source(
    catalog: Catalog, flags: dict[str, Any], *, reuses: bool, is_dry: bool, is_cached: bool = True
) -> Iterator[Source]:
    with harness(catalog.settings, flags, is_dry=is_dry) as started:
        if caveat := RUNNERS[started.settings.runner].caveat:
            say(f"skillgate: {caveat}")
        folder = None
        if is_cached:
            folder = _cache_folder(catalog.snapshot.root)
        yield Source(started, cache.Cache(folder, started.progress.notice), reuses=reuses, can_resume=reuses)


def show_estimate(estimate: Estimate, harness: Harness, form: str = "json") -> None:
    absences = []
    if harness.absence:
        absences.append(harness.absence)
    report(of_dry_run(estimate, harness.settings, absences), form)


def say_spent(harness: Harness) -> None:
    if harness.budget.runs:
        say(f"skillgate: {costs.of_spent(harness.budget.spent)}")


def _cache_folder(root: str) -> str:
    if repository := Repository.around(root):
        return cache.in_git(repository.common_dir)
    return os.path.join(click.get_app_dir("skillgate"), "cache")
