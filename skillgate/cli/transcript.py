from typing import BinaryIO

import click

from skillgate.cli.output import show
from skillgate.errors import PASSED, UNMEASURED
from skillgate.reports.plain import inert
from skillgate.runners import stream
from skillgate.runners.run import Outcome


@click.command("transcript")
@click.argument("file", type=click.File("rb"))
@click.option("--skill", required=True, metavar="NAME", help="The skill that should have been chosen.")
def command(*, file: BinaryIO, skill: str) -> int:
    """Give the outcome of a saved stream-json transcript."""
    run = stream.outcome(file, skill)
    show(inert(f"{run.outcome}  {run.explanation if run.cause else run.evidence}") + "\n")
    return UNMEASURED if run.outcome is Outcome.INCONCLUSIVE else PASSED
