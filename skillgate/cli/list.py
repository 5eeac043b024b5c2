from collections.abc import Iterator
from contextlib import nullcontext

import click

from skillgate.catalog.passed_over import Overlooked
from skillgate.catalog.project import whole_project
from skillgate.changes.locations import Locations
from skillgate.cli import options
from skillgate.cli.output import say, show
from skillgate.cli.progress import Display
from skillgate.gate.inventory import Item, inventory
from skillgate.repo.git import Repository
from skillgate.reports import json_report, plain
from skillgate.reports.inventory import data, of_acceptance, with_failures
from skillgate.reports.overlooked import passed_over

_HEADER = ("skill", "positives", "negatives", "recall", "recording", "groups", "eval set")
_MOST_FILES = 3


@click.command("list", epilog=options.examples("list", "list --format json"))
@options.text_or_json
def command(*, form: str) -> None:
    """Show each skill with its groups, its eval set and its recording."""
    catalog = whole_project()
    items = inventory(catalog, Locations(catalog))
    with Repository.around(catalog.snapshot.root) or nullcontext() as repository:
        if repository:
            items = with_failures(items, repository, catalog.settings, Display())
    finder = Overlooked(catalog)
    overlooked = {folder or ".": finder.of(folder) for folder in catalog.files}
    for problem in dict.fromkeys(item.problem for item in items if item.problem):
        say(f"skillgate: {problem}")
    excluded = len(catalog.found.excluded)
    if form == "json":
        skills = [{**data(item), "passed_over": [file._asdict() for file in overlooked[item.path]]} for item in items]
        show(json_report.dump({"version": json_report.VERSION, "skills": skills, "excluded": excluded}))
        return
    several = len(catalog.settings.runners) > 1
    if items:
        show(plain.table([_HEADER, *(_row(item, names_runner=several) for item in items)]))
    remarks = [line for item in items for line in _remarks(item, names_runner=several)]
    show(plain.inert_lines([*remarks, *passed_over(file for files in overlooked.values() for file in files)]))
    show(f"{plain.count(len(catalog.files), 'skill')}, {excluded} excluded\n")


def _remarks(item: Item, *, names_runner: bool) -> Iterator[str]:
    skill = item.title(names_runner=names_runner)
    if item.failure:
        yield f"{skill} fails: {item.failure}. See: skillgate check {plain.argument(item.path)}"
    yield from (f"{skill} {of_acceptance(given)}" for given in item.accepted)


def _row(item: Item, *, names_runner: bool) -> list[str]:
    files = ", ".join(item.evals) or "none"
    if len(item.evals) > _MOST_FILES:
        files = f"{item.evals[0]} and {len(item.evals) - 1} more"
    counts = [str(item.positives), str(item.negatives)]
    skill = item.title(names_runner=names_runner)
    return [skill, *counts, plain.percent(item.recall), item.recording, ", ".join(item.groups), files]
