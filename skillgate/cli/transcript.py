from typing import BinaryIO

import click

from skillgate import agents
from skillgate.agents.causes import Failure
from skillgate.cli.output import show
from skillgate.errors import PASSED, UNMEASURED
from skillgate.reports.plain import inert
from skillgate.runners import CLAUDE, LOADERS


@click.command("transcript")
@click.argument("file", type=click.File("rb"))
@click.option("--skill", required=True, metavar="NAME", help="The skill that should have been chosen.")
@click.option(
    "--runner", type=click.Choice(list(LOADERS)), default=CLAUDE, show_default=True, help="Whose stream it is."
)
def command(*, file: BinaryIO, skill: str, runner: str) -> int:
    """Give the outcome of an agent's saved stream of JSON events."""
    run = agents.outcome(runner, file, skill)
    if isinstance(run, Failure):
        show(inert(f"inconclusive  {run.explanation}") + "\n")
        return UNMEASURED
    outcome = "hit" if skill in run.chosen else "miss"
    show(inert(f"{outcome}  the agent chose {', '.join(run.chosen) or 'no skill'}") + "\n")
    return PASSED
