import click

from skillgate.catalog.passed_over import Overlooked
from skillgate.catalog.project import whole_project
from skillgate.changes.locations import Locations
from skillgate.cli import options
from skillgate.cli.output import say, show
from skillgate.gate.inventory import Item, inventory
from skillgate.reports import json_report, plain
from skillgate.reports.overlooked import passed_over

_HEADER = ("skill", "positives", "negatives", "recall", "recording", "groups", "eval set")
_MOST_FILES = 3


@click.command("list")
@options.text_or_json
def command(*, form: str) -> None:
    """Show each skill with its groups, its eval set and its recording."""
    catalog = whole_project()
    items = inventory(catalog, Locations(catalog))
    overlooked = list(map(Overlooked(catalog).of, catalog.files))
    for problem in dict.fromkeys(item.problem for item in items if item.problem):
        say(f"skillgate: {problem}")
    excluded = len(catalog.found.excluded)
    if form == "json":
        skills = [
            {**item._asdict(), "passed_over": [file._asdict() for file in files]}
            for item, files in zip(items, overlooked, strict=True)
        ]
        show(json_report.dump({"version": json_report.VERSION, "skills": skills, "excluded": excluded}))
        return
    if items:
        show(plain.table([_HEADER, *map(_row, items)]))
    for line in passed_over(file for files in overlooked for file in files):
        show(f"{plain.inert(line)}\n")
    show(f"{plain.count(len(items), 'skill')}, {excluded} excluded\n")


def _row(item: Item) -> list[str]:
    files = ", ".join(item.evals) or "none"
    if len(item.evals) > _MOST_FILES:
        files = f"{item.evals[0]} and {len(item.evals) - 1} more"
    counts = [str(item.positives), str(item.negatives)]
    return [item.path, *counts, plain.percent(item.recall), item.recording, ", ".join(item.groups), files]
