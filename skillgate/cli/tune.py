from contextlib import nullcontext
from typing import Any

import click

from skillgate.changes.foreign import allowance
from skillgate.cli import options, spending
from skillgate.cli.eval import load_subject, skill_creator_flags
from skillgate.cli.output import say, show
from skillgate.errors import PASSED
from skillgate.gate.request import Request
from skillgate.improve import preview
from skillgate.improve.tune import Gate, Tuner
from skillgate.repo.git import Repository
from skillgate.reports import costs
from skillgate.reports.json_report import dump


@click.command("tune", epilog=options.examples("tune pdf-forms --write"))
@skill_creator_flags
@click.option("--max-iterations", type=click.IntRange(1), default=5, help="Descriptions to try, the original included.")
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.4,
    help="The share of cases that the proposer never sees.",
)
@options.base
@click.option("--write", is_flag=True, help="Put the winner into SKILL.md.")
def command(
    *,
    eval_set: str | None,
    path: str | None,
    skill_path: str | None,
    base: str | None,
    description: str | None,
    runs: int,
    threshold: float,
    verbose: bool,
    max_iterations: int,
    holdout: float,
    write: bool,
    dry_run: bool,
    **flags: Any,
) -> int:
    """Search for a better description, as run_loop.py would.

    PATH is the skill's folder or its name. It succeeds only with a text that the gate passes.
    """
    subject = load_subject(
        path=path, skill_path=skill_path, eval_set=eval_set, description=description, runner=flags["runner"]
    )
    request = Request(base=base, flags=allowance(flags).flags, dry_run=dry_run)
    with (
        spending.source(subject.catalog, flags, reuses=True, is_dry=dry_run) as source,
        Repository.around(subject.catalog.snapshot.root) or nullcontext() as repository,
    ):
        gate = Gate(subject, source, repository, request)
        tuner = Tuner(subject, source, gate, runs=runs, threshold=threshold, holdout=holdout)
        if dry_run:
            spending.show_estimate(tuner.estimate(max_iterations), source.harness)
            return PASSED
        ending = tuner.run(max_iterations)
    if verbose:
        for number, attempt in enumerate(tuner.history, 1):
            rejection = f" (rejected, {attempt.rejected})" if attempt.rejected else ""
            say(f"{number}. {attempt.entry.description}{rejection}")
            for score in attempt.scores:
                say(score.line())
    say(f"skillgate: {ending.reason}. {tuner.note}")
    spending.say_spent(source.harness)
    show(dump(tuner.data(ending) | costs.data(source.harness.budget.spent)))
    if write and ending.exit_code == PASSED:
        skill, winner = subject.skill, tuner.winner.description
        if not skill.entry or skill.entry.description != winner:
            preview.write(subject.catalog.snapshot.root, skill, {"description": winner})
            say(f"skillgate: wrote the description to {skill.file}")
    return ending.exit_code
