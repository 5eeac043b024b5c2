"""Options that several commands share."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from skillgate.reports import FORMATS
from skillgate.runners import RUNNERS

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


def _shard(context: click.Context, option: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    found = re.fullmatch(r"([0-9]+)/([0-9]+)", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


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
_RUNNER = click.Choice(list(RUNNERS))
runner = click.option("--runner", type=_RUNNER, help="What answers the queries.")
runners = click.option("--runner", type=_RUNNER, multiple=True, help="What answers the queries. Repeatable.")
agent = together(
    click.option("--model", help="The model to ask."),
    click.option("--timeout", type=float, help="Seconds that one run may take."),
)
dry_run = click.option("--dry-run", is_flag=True, help="Say what it would cost, and ask no model.")
limits = together(
    click.option("--max-runs", type=int, help="The most runs that this call may spend."),
    click.option("--max-cost", type=float, metavar="DOLLARS", help="The most that it may cost."),
    dry_run,
)
measuring = together(agent, click.option("--workers", type=int, help="Runs at a time."), limits)
shard = click.option("--shard", metavar="I/N", callback=_shard, help="Take only the I-th of N shares of the skills.")
