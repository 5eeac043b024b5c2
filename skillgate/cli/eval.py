from typing import Any

import click

from skillgate.cli import options, spending
from skillgate.cli.output import say, show
from skillgate.errors import PASSED
from skillgate.improve import evaluate
from skillgate.reports import costs
from skillgate.reports.json_report import dump


@click.command(
    "eval", epilog=options.examples("eval pdf-forms", 'eval pdf-forms --description "Fill and sign PDF forms."')
)
@spending.run_eval_options
def command(
    *,
    eval_set: str | None,
    path: str | None,
    skill_path: str | None,
    description: str | None,
    runs: int,
    threshold: float,
    verbose: bool,
    dry_run: bool,
    **flags: Any,
) -> int:
    """Measure one description, as run_eval.py would.

    PATH is the skill's folder or its name.
    """
    subject = spending.subject(path, skill_path, eval_set, description, flags["runner"])
    with spending.source(subject.catalog, flags, reuses=False, is_dry=dry_run, is_cached=False) as source:
        if dry_run:
            spending.show_estimate(evaluate.estimate(subject, source, runs=runs), source.harness)
            return PASSED
        report, code = evaluate.evaluate(subject, source, runs=runs, threshold=threshold)
    if verbose:
        spending.list_results(report["results"])
    if report["error"]:
        say(f"skillgate: {report['error']}")
    spending.say_spent(source.harness)
    show(dump(report | costs.data(source.harness.budget.spent)))
    return code
