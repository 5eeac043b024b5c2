from typing import Any

import click

from skillgate.cli import options
from skillgate.cli.output import show
from skillgate.cli.progress import Display
from skillgate.errors import PASSED
from skillgate.reports.plain import inert
from skillgate.setup.doctor import examine


@click.command("doctor", epilog=options.examples("doctor", "doctor --runner codex"))
@options.runners
@options.agent
@options.dry_run
def command(*, dry_run: bool, **flags: Any) -> int:
    """Prove that the harness works, or say why not."""
    codes = []
    with Display() as progress:
        for check in examine(flags, progress, is_dry=dry_run):
            state = "FAIL" if check.exit_code else "warn" if check.mend else "ok"
            show(inert(f"{state:<5} {check.topic:<11} {check.text}") + "\n")
            if check.mend:
                show(inert(f"{'':<18}{check.mend}") + "\n")
            codes.append(check.exit_code)
    return min(filter(None, codes), default=PASSED)
