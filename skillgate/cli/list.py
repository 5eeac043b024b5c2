import click

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.passed_over import Overlooked
from skillgate.catalog.project import whole_project
from skillgate.changes.ignored import ignored_files
from skillgate.changes.locations import Locations
from skillgate.cli import options
from skillgate.cli.output import say, show
from skillgate.cli.progress import Display
from skillgate.gate.inventory import InventoryItem, failing, inventory
from skillgate.repo import git
from skillgate.repo.git import Repository
from skillgate.reports.inventory import Inventory, marked_as_failing, render


@click.command("list", epilog=options.examples("list", "list --format json"))
@options.text_or_json
def command(*, form: str) -> None:
    """Show each skill with its groups, its eval set and its recording."""
    catalog = whole_project()
    items = _items(catalog)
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
    show(render(found, form))


def _items(catalog: Catalog) -> list[InventoryItem]:
    items = inventory(catalog, Locations(catalog))
    repository = Repository.around(catalog.snapshot.root)
    if not repository:
        return items
    with repository:
        return marked_as_failing(items, failing(items, repository, catalog.settings, Display()))
