"""`check`. Most commits touch no skill, and end before the gate and the formats are imported."""

from typing import Any

import click

from skillgate.changes.snapshots import take
from skillgate.cli import options
from skillgate.cli.output import report, show_line
from skillgate.errors import PASSED
from skillgate.gate.request import Mode, Request, under_pre_commit
from skillgate.repo.git import Repository
from skillgate.reports.result import NO_CHANGE, Result

_IDLE = Result(PASSED, skills=())


@click.command("check", epilog=options.examples("check", "check pdf-forms --dry-run", "check --base origin/main"))
@options.paths
@click.option("--staged", is_flag=True, help="Check the index, as a commit hook does.")
@options.base
@click.option(
    "--head", metavar="REF", callback=options.not_empty, help="With --base: check this commit, not the work tree."
)
@click.option("--all", "everything", is_flag=True, help="Also check unchanged skills against their recordings.")
@options.mode
@click.option("--record", is_flag=True, help="Save what was measured as recordings.")
@click.option("--record-to", metavar="FOLDER", help="Save them under FOLDER, not in the work tree.")
@options.shard
@options.runners
@options.measuring_a_check
@options.reporting
def command(
    *,
    paths: tuple[str, ...],
    staged: bool,
    base: str | None,
    head: str | None,
    everything: bool,
    mode: str,
    record: bool,
    record_to: str | None,
    shard: tuple[int, int] | None,
    dry_run: bool,
    form: str,
    reports: list[tuple[str, str]],
    **flags: Any,
) -> int:
    """The gate: lint, measure and judge changed skills.

    A PATH, a folder or a skill's name, narrows it to those skills.
    """
    if head and not base:
        raise click.UsageError("--head needs --base")
    request = Request(
        paths=paths,
        staged=staged,
        base=base,
        head=head,
        all=everything,
        mode=Mode(mode),
        shard=shard,
        flags=flags,
        save=record or bool(record_to),
        save_to=record_to,
        dry_run=dry_run,
    )
    result = gate(under_pre_commit(request))
    if result is _IDLE and form == "text" and not reports:
        show_line(f"skillgate: {NO_CHANGE}")
        return PASSED
    from skillgate.reports.formats import FORMATS

    report(result, FORMATS, form, reports)
    return result.exit_code


def gate(request: Request) -> Result:
    """Run the gate in this repository, for `check`, `record` and the Action."""
    with Repository() as repository:
        snapshots = take(repository, base=request.base, head=request.head, staged=request.staged, flags=request.flags)
        needs_no_change = request.all or request.paths or request.complete or request.dry_run
        is_idle = not needs_no_change and not snapshots.concerns_skills()
        if is_idle and not (request.is_of_work_tree and snapshots.may_ignore_skills()):
            return _IDLE
        from skillgate.cli.hook import called_by_git
        from skillgate.cli.spending import Display
        from skillgate.gate.check import check
        from skillgate.reports.check_result import of_check

        with called_by_git(snapshots, request) as (snapshots, request):
            with Display() as progress:
                checked = check(snapshots.with_submodules(), request, progress)
            return of_check(checked)
