from typing import Any

import click

from skillgate.catalog.project import skills_at, whole_project
from skillgate.cli import options, spending
from skillgate.cli.output import report
from skillgate.errors import PASSED, SkillgateError
from skillgate.gate.request import Mode
from skillgate.gate.select import is_in_shard
from skillgate.improve.mapping import Mapper
from skillgate.reports.maps import MAP_FORMATS
from skillgate.runners import MATCHER


@click.command("map", epilog=options.examples("map", "map plugins/billing --report html:map.html"))
@options.paths
@options.mode
@options.runs
@options.shard
@options.runner
@options.measuring
@options.reporting_in(click.Choice(list(MAP_FORMATS)))
def command(
    *,
    paths: tuple[str, ...],
    mode: str,
    runs: int,
    shard: tuple[int, int] | None,
    dry_run: bool,
    form: str,
    reports: list[tuple[str, str]],
    **flags: Any,
) -> int:
    """Show who gets whose queries, in each group of skills.

    It reads recordings where they are current, and runs the other positive cases. A PATH, a folder or a skill's
    name, asks only the queries of those skills.
    """
    project = whole_project()
    catalog = project.for_runner(project.settings.with_flags(**flags).for_one_model())
    if catalog.settings.runner == MATCHER:
        raise SkillgateError(f"the {MATCHER} runner has no model to ask. Choose one with --runner.")
    named = [folder for path in paths for folder in skills_at(catalog, path)] if paths else list(catalog.files)
    folders = [folder for folder in named if is_in_shard(folder, shard)]
    mapper = Mapper(catalog, folders, mode=Mode(mode), runs=runs)
    with spending.source(catalog, flags, reuses=mode != Mode.LIVE, is_dry=dry_run) as source:
        if dry_run:
            spending.show_estimate(mapper.estimate(source), source.harness, form)
            return PASSED
        evidence = mapper.collect(source)
    found = mapper.result(evidence, source.harness.settings, source.harness.budget.spent)
    report(found, MAP_FORMATS, form, reports)
    return found.exit_code
