"""The flags that `eval` and `tune` have in common with skill-creator's run_eval.py and run_loop.py."""

import click

from skillgate.cli import options
from skillgate.cli.output import say
from skillgate.improve.evaluate import Subject, load

flags = options.together(
    click.option("--eval-set", metavar="FILE", help="The cases. Default: the skill's own eval set."),
    click.argument("path", required=False),
    click.option(
        "--skill-path", metavar="PATH", help="The skill's folder or name, as skill-creator's scripts take it."
    ),
    click.option("--description", help="Measure this description, not the one in SKILL.md."),
    click.option("--num-workers", "workers", type=int, help=options.WORKERS),
    click.option(
        "--runs-per-query",
        "runs",
        type=click.IntRange(1, 64),
        default=3,
        help="Runs of each case.",
    ),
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


def subject(
    *, path: str | None, skill_path: str | None, eval_set: str | None, description: str | None, runner: str | None
) -> Subject:
    given = path or skill_path
    if not given or (path and skill_path):
        raise click.UsageError("give one skill, as PATH or with --skill-path")
    loaded = load(given, eval_file=eval_set, description=description, runner=runner)
    for warning in loaded.warnings:
        say(f"skillgate: warning: {warning}")
    return loaded
