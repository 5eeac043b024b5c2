from typing import Any

import click

from skillgate.changes.foreign import allowance
from skillgate.cli import options
from skillgate.cli.output import report, show
from skillgate.cli.spending import Display
from skillgate.errors import PASSED
from skillgate.gate.request import Request
from skillgate.improve import preview
from skillgate.improve.mend import Mender
from skillgate.lint.checks import ERROR
from skillgate.repo.git import Repository
from skillgate.reports import mending
from skillgate.reports.formats import FORMATS
from skillgate.reports.limits import of_dry_run
from skillgate.reports.result import Note


@click.command("mend", epilog=options.examples("mend pdf-forms", "mend skills/pdf-forms --base main --write"))
@options.paths
@options.base
@click.option("--write", is_flag=True, help="Put the result into SKILL.md.")
@options.runners
@options.measuring
@options.text_or_json
def command(*, paths: tuple[str, ...], base: str | None, write: bool, dry_run: bool, form: str, **flags: Any) -> int:
    """Find the least change to a refused edit that passes.

    It puts back removed phrases, or takes out added ones, and has the gate confirm the result on fresh runs.
    A PATH is a skill's folder or its name. With none, it takes every refused edit.
    """
    allowed = allowance(flags)
    request = Request(paths=paths, base=base, flags=allowed.flags, is_foreign=allowed.is_foreign, dry_run=dry_run)
    with Repository() as repository, Display() as progress:
        gate = preview.Preview(repository, request, progress)
        mender = Mender(gate)
        if dry_run:
            notes = [Note("That leaves out the search, until the edit has a verdict.")] if mender.first.estimate else []
            report(of_dry_run(mender.estimate(), gate.snapshots.settings, mender.first.absences, *notes), FORMATS, form)
            return PASSED
        skills = mender.run()
    for mended in skills:
        if write and mended.wording:
            preview.write(repository.root, mended.skill, mended.wording)
    result = mending.Mending(
        skills=skills,
        errors=[finding for finding in mender.first.findings if finding.severity == ERROR],
        request=request,
        settings=gate.snapshots.settings,
        spent=gate.budget.spent,
        search_runs=mender.search_runs,
        is_written=write,
    )
    show(mending.render(result, form))
    return result.exit_code
