"""Options that several commands share."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import click

from skillgate.gate.request import Mode
from skillgate.runners import RUNNERS
from skillgate.settings import LEAST_LIMIT_OF_A_CHECK, MOST_WORKERS, SPENDING_LIMIT, Settings

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def examples(*calls: str) -> str:
    """The end of a command's help. The mark at its start keeps click from joining the lines."""
    return "\b\nExamples:\n" + "\n".join(f"  skillgate {call}" for call in calls)


def not_empty(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value == "":
        raise click.UsageError(f"{option.opts[0]} cannot be empty")
    return value


class _FormatName(click.Choice[str]):
    """A name in `FORMATS`. The default needs no look at that table, whose imports an idle commit would wait for."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @cached_property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from skillgate.reports.formats import FORMATS

        return tuple(FORMATS)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return "text" if value == "text" else super().convert(value, param, ctx)


def reporting_in(formats: click.Choice[str]) -> Callable[[F], F]:
    """`--format` and `--report`."""

    def parse(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[tuple[str, str]]:
        reports = []
        for value in values:
            name, _, path = value.partition(":")
            if name not in formats.choices or not path:
                raise click.BadParameter(f"write FORMAT:FILE, where FORMAT is one of {', '.join(formats.choices)}")
            reports.append((name, path))
        return reports

    also = "Also write this report. Repeatable."
    return together(
        click.option("--format", "form", type=formats, default="text", help="The report to print."),
        click.option("--report", "reports", multiple=True, metavar="FORMAT:FILE", callback=parse, help=also),
    )


def _setting(text: str, default: object) -> str:
    """The help of a flag that overrides a setting."""
    return f"{text}  [default: the setting, else {default}]"


def shard_in(text: str) -> tuple[int, int] | None:
    found = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        return None
    return int(found[1]), int(found[2])


def _shard(context: click.Context, option: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    if found := shard_in(value):
        return found
    raise click.BadParameter("write I/N with I from 1 to N, such as 2/4")


paths = click.argument("paths", nargs=-1, metavar="[PATH]...")
text_or_json = click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="What to print."
)
reporting = reporting_in(_FormatName())
base = click.option(
    "--base", metavar="REF", callback=not_empty, help="Compare with the merge base of REF.  [default: HEAD]"
)
mode = click.option(
    "--mode",
    type=click.Choice([mode.value for mode in Mode]),
    default="auto",
    help="Where runs come from: recordings alone (replay), the agent alone (live), or both.",
)
runs = click.option("--runs", type=click.IntRange(1, 64), default=3, help="Runs of each query.")
_DEFAULTS = Settings()
_RUNNER = click.Choice(list(RUNNERS))
runner = click.option("--runner", type=_RUNNER, help=_setting("What answers the queries.", _DEFAULTS.runner))
runners = click.option(
    "--runner", type=_RUNNER, multiple=True, help=_setting("What answers the queries. Repeatable.", _DEFAULTS.runner)
)
agent = together(
    click.option("--model", help=_setting("The model to ask.", "the agent's own")),
    click.option("--timeout", type=float, help=_setting("Seconds that one run may take.", _DEFAULTS.timeout)),
)
dry_run = click.option("--dry-run", is_flag=True, help="Say what it would cost, and ask no model.")
WORKERS = _setting("The most runs at a time.", f"up to {MOST_WORKERS}")


def _limits(default_runs: str) -> Callable[[F], F]:
    return together(
        click.option(
            "--max-runs", type=int, help=f"The most runs that this call may spend.  [default: {default_runs}]"
        ),
        click.option("--max-cost", type=float, metavar="DOLLARS", help=_setting("The most that it may cost.", "none")),
        click.option("--max-time", type=float, metavar="SECONDS", help=_setting("The most that it may take.", "none")),
        dry_run,
    )


_workers = click.option("--workers", type=int, help=WORKERS)
limits = _limits(str(SPENDING_LIMIT))
measuring = together(agent, _workers, limits)
measuring_a_check = together(
    agent, _workers, _limits(f"the setting, else {LEAST_LIMIT_OF_A_CHECK} to {SPENDING_LIMIT}")
)
shard = click.option("--shard", metavar="I/N", callback=_shard, help="Take only the I-th of N shares of the skills.")
