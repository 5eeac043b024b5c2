from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import click

from skillgate.changes.foreign import allowance
from skillgate.cli import options, skill_creator, spending
from skillgate.cli.output import say, show
from skillgate.errors import PASSED
from skillgate.gate.request import Request
from skillgate.improve import preview
from skillgate.improve.evaluate import Subject
from skillgate.improve.tune import Attempt, Gate, Tuner
from skillgate.repo.git import Repository
from skillgate.reports import costs
from skillgate.reports.json_report import dump


@click.command("tune", epilog=options.examples("tune pdf-forms --write"))
@skill_creator.flags
@click.option(
    "--max-iterations",
    type=click.IntRange(1),
    default=5,
    help="Descriptions to try, the original included.",
)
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
    subject = skill_creator.subject(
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
        _say_each(tuner.history)
    say(f"skillgate: {ending.reason}. {tuner.note}")
    spending.say_spent(source.harness)
    show(dump(tuner.data(ending) | costs.data(source.harness.budget.spent)))
    if write and ending.exit_code == PASSED:
        _write(tuner.winner.description, subject)
    return ending.exit_code


def _say_each(attempts: Sequence[Attempt]) -> None:
    for number, attempt in enumerate(attempts, 1):
        heading = f"{number}. {attempt.entry.description}"
        if attempt.rejected:
            heading += f" (rejected, {attempt.rejected})"
        say(heading)
        for score in attempt.scores:
            say(score.line())


def _write(description: str, subject: Subject) -> None:
    skill = subject.skill
    if skill.entry and skill.entry.description == description:
        return
    preview.write(subject.catalog.snapshot.root, skill, {"description": description})
    say(f"skillgate: wrote the description to {skill.file}")
