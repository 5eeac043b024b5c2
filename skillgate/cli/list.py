import click

from skillgate.catalog.project import whole_project
from skillgate.changes.locations import Locations
from skillgate.cli import options
from skillgate.cli.output import say, show
from skillgate.gate.inventory import inventory
from skillgate.reports import json_report, plain


@click.command("list")
@options.text_or_json
def command(*, form: str) -> None:
    """Show each skill with its eval set and its recording."""
    catalog = whole_project()
    items = inventory(catalog, Locations(catalog))
    for item in items:
        if item.problem:
            say(f"skillgate: {item.problem}")
    if form == "json":
        skills = [item._asdict() for item in items]
        show(
            json_report.dump(
                {"version": json_report.VERSION, "skills": skills, "excluded": len(catalog.found.excluded)}
            )
        )
        return
    rows = [
        [
            item.path,
            *map(str, (item.positives, item.negatives)),
            plain.percent(item.recall),
            item.recording,
            ", ".join(item.evals) or "none",
        ]
        for item in items
    ]
    if rows:
        show(plain.table([["skill", "positives", "negatives", "recall", "recording", "eval set"], *rows]))
    show(f"{plain.count(len(items), 'skill')}, {len(catalog.found.excluded)} excluded\n")
