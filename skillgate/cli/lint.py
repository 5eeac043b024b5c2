import os

import click

from skillgate.cli import options
from skillgate.cli.output import report
from skillgate.errors import FAILED, PASSED
from skillgate.lint.checks import ERROR
from skillgate.lint.paths import lint
from skillgate.reports.formats import FORMATS
from skillgate.reports.layout import FEWEST_TO_FOLD
from skillgate.reports.result import Note, Result


@click.command("lint", epilog=options.examples("lint", "lint pdf-forms --fix"))
@options.paths
@click.option("--fix", is_flag=True, help="Mend what has one right answer.")
@click.option("--strict", is_flag=True, help="Add claude.ai's upload rules, and fail on warnings.")
@options.reporting
def command(*, paths: tuple[str, ...], fix: bool, strict: bool, form: str, reports: list[tuple[str, str]]) -> int:
    """Check frontmatter, trigger fields and eval sets."""
    linted = lint(paths, fix=fix, strict=strict, from_hook=bool(os.environ.get("PRE_COMMIT")))
    notes = [Note(f"Fixed {path}.") for path in linted.fixed]
    if len(notes) >= FEWEST_TO_FOLD:
        # No other format names them, so none is left out.
        notes = [Note(f"Fixed {len(notes):,} files: {', '.join(linted.fixed)}.")]
    if linted.excluded:
        notes.append(Note(f"The exclude setting left out {linted.excluded}."))
    fails = any(strict or finding.severity == ERROR for finding in linted.findings)
    result = Result(
        exit_code=FAILED if fails else PASSED,
        findings=linted.findings,
        notes=notes,
        linted=linted.skills,
        strict=strict,
    )
    report(result, FORMATS, form, reports)
    return result.exit_code
