from typing import Any

import click

from skillgate.cli import spending
from skillgate.cli.output import say, show
from skillgate.errors import PASSED
from skillgate.improve import evaluate, tune
from skillgate.reports import costs
from skillgate.reports.json_report import dump


@click.command("tune")
@spending.run_eval_options
@click.option(
    "--max-iterations",
    type=click.IntRange(1),
    default=5,
    show_default=True,
    help="Descriptions to try, the original included.",
)
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.4,
    show_default=True,
    help="The share of cases that the proposer never sees.",
)
@click.option("--write", is_flag=True, help="Put the winner into SKILL.md.")
def command(
    *,
    eval_set: str | None,
    skill_path: str,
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
    """Search for a better description, as run_loop.py would."""
    subject = evaluate.load(skill_path, eval_set, description, flags["runner"])
    with spending.source(subject, flags, cached=True, is_dry=dry_run) as source:
        search = tune.Search(subject, source, runs=runs, threshold=threshold, holdout=holdout)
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
    if write and not code and report["best_description"] != report["original_description"]:
        say(f"skillgate: wrote the description to {tune.write(subject, report['best_description'])}")
    return code
