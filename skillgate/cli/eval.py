from typing import Any

import click

from skillgate.cli import options, skill_creator, spending
from skillgate.cli.output import say, show
from skillgate.errors import PASSED
from skillgate.improve import evaluate
from skillgate.reports import costs
from skillgate.reports.json_report import dump


@click.command(
    "eval", epilog=options.examples("eval pdf-forms", 'eval pdf-forms --description "Fill and sign PDF forms."')
)
@skill_creator.flags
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
    subject = skill_creator.subject(
        path=path, skill_path=skill_path, eval_set=eval_set, description=description, runner=flags["runner"]
    )
    # Its runs are always new: asking again is how one sees the noise.
    with spending.source(subject.catalog, flags, reuses=False, is_dry=dry_run, is_cached=False) as source:
        if dry_run:
            spending.show_estimate(evaluate.estimate(subject, source, runs=runs), source.harness)
            return PASSED
        evaluation = evaluate.evaluate(subject, source, runs=runs, threshold=threshold)
    if verbose:
        for score in evaluation.scores:
            say(score.line())
    if evaluation.error:
        say(f"skillgate: {evaluation.error}")
    spending.say_spent(source.harness)
    show(dump(evaluation.data() | costs.data(source.harness.budget.spent)))
    return evaluation.exit_code
