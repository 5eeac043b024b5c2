from contextlib import nullcontext
from typing import Any

import click

from skillgate.cli import options, spending
from skillgate.cli.output import say, show
from skillgate.errors import PASSED
from skillgate.gate.request import Request
from skillgate.improve import preview, tune
from skillgate.improve.vetting import Gate
from skillgate.repo.git import Repository
from skillgate.reports import costs
from skillgate.reports.json_report import dump


@click.command("tune", epilog=options.examples("tune pdf-forms --write"))
@spending.run_eval_options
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
    subject = spending.subject(path, skill_path, eval_set, description, flags["runner"])
    request = Request(base=base, flags=options.for_spending(flags), dry_run=dry_run)
    with (
        spending.source(subject.catalog, flags, reuses=True, is_dry=dry_run) as source,
        Repository.around(subject.catalog.snapshot.root) or nullcontext() as repository,
    ):
        gate = Gate(subject, source, repository, request)
        search = tune.Search(subject, source, gate, runs=runs, threshold=threshold, holdout=holdout)
        if dry_run:
            spending.show_estimate(search.estimate(max_iterations), source.harness)
            return PASSED
        report, code = search.run(max_iterations)
    for number, attempt in enumerate(search.history if verbose else (), 1):
        say(f"{number}. {attempt.entry.description}" + (f" (rejected, {attempt.rejected})" if attempt.rejected else ""))
        spending.list_results(attempt.train + attempt.test)
    say(f"skillgate: {report['exit_reason']}. {report['note']}")
    spending.say_spent(source.harness)
    show(dump(report | costs.data(source.harness.budget.spent)))
    on_disk = subject.skill.entry
    if write and not code and not (on_disk and on_disk.description == report["best_description"]):
        preview.write(subject.catalog.snapshot.root, subject.skill, {"description": report["best_description"]})
        say(f"skillgate: wrote the description to {subject.skill.file}")
    return code
