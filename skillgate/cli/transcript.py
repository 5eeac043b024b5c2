import os
from typing import BinaryIO

import click

from skillgate import agents
from skillgate.agents.causes import Failure
from skillgate.catalog.project import one_skill
from skillgate.cli import options
from skillgate.cli.output import show_line
from skillgate.errors import PASSED, UNMEASURED
from skillgate.runners import CLAUDE, LOADERS


@click.command("transcript", epilog=options.examples("transcript run.jsonl --skill pdf-forms"))
@click.argument("file", type=click.File("rb"))
@click.option("--skill", required=True, metavar="NAME", help="The skill that should have been chosen, or its path.")
@click.option("--runner", type=click.Choice(list(LOADERS)), default=CLAUDE, help="Whose stream it is.")
def command(*, file: BinaryIO, skill: str, runner: str) -> int:
    """Give the outcome of an agent's saved stream of JSON events."""
    if "/" in skill or os.sep in skill:
        catalog, folder = one_skill(skill)
        skill = catalog.found.name(folder)
    run = agents.outcome(runner, file, skill)
    if isinstance(run, Failure):
        show_line(f"inconclusive  {run.explanation}")
        return UNMEASURED
    outcome = "hit" if skill in run.chosen else "miss"
    show_line(f"{outcome}  the agent chose {', '.join(run.chosen) or 'no skill'}")
    return PASSED
