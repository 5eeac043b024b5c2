from typing import Any

import click

from skillgate.changes.foreign import allowance
from skillgate.cli import options
from skillgate.cli.check import gate
from skillgate.cli.output import report
from skillgate.gate.request import NO_REASON, Request
from skillgate.reports.formats import FORMATS


@click.command("record", epilog=options.examples("record", 'record pdf-forms --accept "signing has its own skill now"'))
@options.paths
@click.option("--all", "everything", is_flag=True, help="Every skill, and remove recordings of skills that are gone.")
@options.base
@click.option("--fresh", is_flag=True, help="Reuse no recorded or cached run.")
@click.option("--accept", metavar="REASON", help="Let the present regression through, and say why.")
@options.shard
@options.runners
@options.measuring
@options.reporting
def command(
    *,
    paths: tuple[str, ...],
    everything: bool,
    base: str | None,
    fresh: bool,
    accept: str | None,
    shard: tuple[int, int] | None,
    dry_run: bool,
    form: str,
    reports: list[tuple[str, str]],
    **flags: Any,
) -> int:
    """Measure, judge, and write recordings for CI to replay.

    A PATH is a folder or a skill's name. With none, it takes the skills that changed.
    """
    if accept is not None:
        if not accept.strip():
            raise click.UsageError("--accept needs a reason that reviewers can read")
        if accept.strip(" \"'").upper() == NO_REASON:
            raise click.UsageError(f"--accept needs your own words in the place of {NO_REASON}: why is the loss meant?")
    allowed = allowance(flags)
    request = Request(
        paths=paths,
        base=base,
        all=everything,
        shard=shard,
        flags=allowed.flags,
        is_foreign=allowed.is_foreign,
        save=True,
        complete=True,
        accept=accept,
        fresh=fresh,
        dry_run=dry_run,
    )
    result = gate(request)
    report(result, FORMATS, form, reports)
    return result.exit_code
