import click

from skillgate.catalog.project import from_root, whole_project
from skillgate.cli import options
from skillgate.cli.output import show, show_line
from skillgate.reports import json_report, matches, plain
from skillgate.triggers.matcher import Matcher


@click.command("detect", epilog=options.examples('detect --file report.pdf --text "sign this"'))
@click.option("--file", "files", multiple=True, metavar="FILE...", help="Files at hand. They need not exist.")
@click.argument("more_files", nargs=-1, metavar="")
@click.option("--text", default="", help="The text at hand.")
@click.option("--limit", type=int, help="The most skills to show.")
@options.text_or_json
def command(*, files: tuple[str, ...], more_files: tuple[str, ...], text: str, limit: int | None, form: str) -> None:
    """Rank skills by their trigger fields for files and text."""
    has_text_alone = text.strip() and not more_files
    if not files and not has_text_alone:
        raise click.UsageError("give --file, --text or both")
    catalog = whole_project()
    given = [from_root(file, catalog.snapshot.root) for file in files + more_files]
    found = Matcher(catalog.skills(), catalog.settings.with_flags(limit=limit)).detect(given, text)
    if form == "json":
        show(json_report.dump({"version": json_report.VERSION, **matches.data(found)}))
    elif found:
        show(plain.table([matches.HEADER, *matches.rows(found)]))
    else:
        show_line(matches.NONE)
