from typing import Any

import click

from skillgate.cli import options
from skillgate.cli.output import show_line
from skillgate.cli.spending import Display
from skillgate.errors import PASSED
from skillgate.setup.doctor import examine


@click.command("doctor", epilog=options.examples("doctor", "doctor --runner codex"))
@options.runners
@options.agent
@options.dry_run
def command(*, dry_run: bool, **flags: Any) -> int:
    """Prove that the agent can be measured, or say why not."""
    failing_codes = []
    with Display() as progress:
        for diagnosis in examine(flags, progress, is_dry=dry_run):
            state = "warn" if diagnosis.mend else "ok"
            if diagnosis.exit_code:
                state = "FAIL"
                failing_codes.append(diagnosis.exit_code)
            show_line(f"{state:<5} {diagnosis.topic:<11} {diagnosis.text}")
            if diagnosis.mend:
                show_line(f"{'':<18}{diagnosis.mend}")
    return min(failing_codes, default=PASSED)
