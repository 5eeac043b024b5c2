from typing import Any

import click

from skillgate.cli import options
from skillgate.cli.check import gate
from skillgate.cli.output import report
from skillgate.gate.request import Request
from skillgate.settings import SPENDING_LIMIT


@click.command("record")
@options.paths
@click.option("--all", "everything", is_flag=True, help="Every skill, and remove recordings of skills that are gone.")
@click.option("--base", metavar="REF", help="Compare with the merge base of REF, not with HEAD.")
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
    """Measure, judge, and write recordings for CI to replay."""
    if accept is not None and not accept.strip():
        raise click.UsageError("--accept needs a reason that reviewers can read")
    if base == "":
        raise click.UsageError("--base cannot be empty")
    if flags["max_runs"] is None:
        flags["max_runs"] = SPENDING_LIMIT
    request = Request(
        paths,
        base=base,
        all=everything,
        shard=shard,
        flags=flags,
        save=True,
        complete=True,
        accept=accept,
        fresh=fresh,
        dry_run=dry_run,
    )
    return report(gate(request), form, reports)
