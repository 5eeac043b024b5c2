from typing import BinaryIO

import click

from skillgate.agents import stream
from skillgate.agents.causes import Failure
from skillgate.cli.output import show
from skillgate.errors import PASSED, UNMEASURED
from skillgate.reports.plain import inert


@click.command("transcript")
@click.argument("file", type=click.File("rb"))
@click.option("--skill", required=True, metavar="NAME", help="The skill that should have been chosen.")
def command(*, file: BinaryIO, skill: str) -> int:
    """Give the outcome of a saved stream-json transcript."""
    run = stream.outcome(file, skill)
    if isinstance(run, Failure):
        show(inert(f"inconclusive  {run.explanation}") + "\n")
        return UNMEASURED
    outcome = "hit" if skill in run.chosen else "miss"
    show(inert(f"{outcome}  the agent chose {', '.join(run.chosen) or 'no skill'}") + "\n")
    return PASSED
