"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from skillgate.reports import FORMATS
from skillgate.settings import RUNNERS

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _reports(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[tuple[str, str]]:
    pairs = [(name, path) for name, _, path in (value.partition(":") for value in values)]
    if any(name not in FORMATS or not path for name, path in pairs):
        raise click.BadParameter(f"write FORMAT:FILE, where FORMAT is one of {', '.join(FORMATS)}")
    return pairs


paths = click.argument("paths", nargs=-1, metavar="[PATH]...")
text_or_json = click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="What to print."
)
reporting = together(
    click.option("--format", "form", type=click.Choice(FORMATS), default="text", help="The report to print."),
    click.option(
        "--report",
        "reports",
        multiple=True,
        metavar="FORMAT:FILE",
        callback=_reports,
        help="Also write this report. Repeatable.",
    ),
)
agent = together(
    click.option("--runner", type=click.Choice(RUNNERS), help="What answers the queries."),
    click.option("--model", help="The model to ask."),
    click.option("--timeout", type=float, help="Seconds that one run may take."),
)
max_runs = click.option("--max-runs", type=int, help="The most runs that this call may spend.")
measuring = together(agent, click.option("--workers", type=int, help="Runs at a time."), max_runs)
