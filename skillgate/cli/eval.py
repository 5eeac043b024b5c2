from typing import Any

import click

from skillgate.cli import options, spending
from skillgate.cli.output import say, show
from skillgate.errors import PASSED
from skillgate.improve import evaluate
from skillgate.improve.evaluate import Subject, load
from skillgate.reports import costs
from skillgate.reports.json_report import dump

# Those that `eval` and `tune` have in common with skill-creator's run_eval.py and run_loop.py.
skill_creator_flags = options.together(
    click.option("--eval-set", metavar="FILE", help="The cases. Default: the skill's own eval set."),
    click.argument("path", required=False),
    click.option(
        "--skill-path", metavar="PATH", help="The skill's folder or name, as skill-creator's scripts take it."
    ),
    click.option("--description", help="Measure this description, not the one in SKILL.md."),
    click.option("--num-workers", "workers", type=int, help=options.WORKERS),
    click.option("--runs-per-query", "runs", type=click.IntRange(1, 64), default=3, help="Runs of each case."),
    click.option(
        "--trigger-threshold",
        "threshold",
        type=click.FloatRange(0, 1),
        default=0.5,
        help="The hit rate at which a case counts as triggered.",
    ),
    click.option("--verbose", is_flag=True, help="Also list the results on standard error."),
    options.runner,
    options.agent,
    options.limits,
)


@click.command(
    "eval", epilog=options.examples("eval pdf-forms", 'eval pdf-forms --description "Fill and sign PDF forms."')
)
@skill_creator_flags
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
    subject = load_subject(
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


def load_subject(
    *, path: str | None, skill_path: str | None, eval_set: str | None, description: str | None, runner: str | None
) -> Subject:
    given = path or skill_path
    if not given or (path and skill_path):
        raise click.UsageError("give one skill, as PATH or with --skill-path")
    loaded = load(given, eval_file=eval_set, description=description, runner=runner)
    for warning in loaded.warnings:
        say(f"skillgate: warning: {warning}")
    return loaded
