from typing import BinaryIO

import click

from skillgate.agents import stream
from skillgate.agents.run import Outcome
from skillgate.cli.output import show
from skillgate.errors import PASSED, UNMEASURED
from skillgate.reports.plain import inert


@click.command("transcript")
@click.argument("file", type=click.File("rb"))
@click.option("--skill", required=True, metavar="NAME", help="The skill that should have been chosen.")
def command(*, file: BinaryIO, skill: str) -> int:
    """Give the outcome of a saved stream-json transcript."""
    run = stream.outcome(file, skill)
    show(inert(f"{run.outcome}  {run.explanation if run.cause else run.evidence}") + "\n")
    return UNMEASURED if run.outcome is Outcome.INCONCLUSIVE else PASSED
