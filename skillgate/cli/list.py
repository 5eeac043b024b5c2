import click

from skillgate.catalog.passed_over import Overlooked
from skillgate.catalog.project import whole_project
from skillgate.changes.findings import ignored_files
from skillgate.changes.locations import Locations
from skillgate.cli import options
from skillgate.cli.output import say, show
from skillgate.cli.spending import Display
from skillgate.gate.inventory import inventory
from skillgate.repo import git
from skillgate.repo.git import Repository
from skillgate.reports.inventory import Inventory, as_json, as_text, with_failures


@click.command("list", epilog=options.examples("list", "list --format json"))
@options.text_or_json
def command(*, form: str) -> None:
    """Show each skill with its groups, its eval set and its recording."""
    catalog = whole_project()
    items = inventory(catalog, Locations(catalog))
    if repository := Repository.around(catalog.snapshot.root):
        with repository:
            items = with_failures(items, repository, catalog.settings, Display())
    overlooked = Overlooked(catalog)
    found = Inventory(
        items=items,
        passed_over={folder or ".": overlooked.of(folder) for folder in catalog.files},
        ignored=ignored_files(catalog, git.ignored(catalog.snapshot.root), catalog.files),
        excluded=len(catalog.found.excluded),
        has_several_runners=len(catalog.settings.runners) > 1,
    )
    for problem in dict.fromkeys(item.problem for item in items if item.problem):
        say(f"skillgate: {problem}")
    show(as_json(found) if form == "json" else as_text(found))
