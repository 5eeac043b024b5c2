from collections.abc import Callable
from typing import Any

import click

from skillgate.agents.causes import NoModel
from skillgate.catalog.project import skills_at, whole_project
from skillgate.cli import options, spending
from skillgate.cli.output import publish
from skillgate.errors import PASSED, SkillgateError
from skillgate.gate.collect import collect, foresee
from skillgate.gate.request import Mode
from skillgate.gate.selection import is_in_shard
from skillgate.improve.mapping import Mapper
from skillgate.measure.cost import Estimate
from skillgate.measure.evidence import NO_RUNS, Evidence
from skillgate.measure.source import Source
from skillgate.reports import heat_map, maps
from skillgate.runners import MATCHER

_FORMATS: dict[str, Callable[[maps.Map], str]] = {"text": maps.as_text, "json": maps.as_json, "html": heat_map.render}


@click.command("map", epilog=options.examples("map", "map plugins/billing --report html:map.html"))
@options.paths
@options.mode
@options.runs
@options.shard
@options.runner
@options.measuring
@options.reporting_in(tuple(_FORMATS))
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
    named = [folder for path in paths for folder in skills_at(catalog, path)] if paths else catalog.files
    folders = dict.fromkeys(folder for folder in named if is_in_shard(folder, shard))
    mapper = Mapper(catalog, folders, mode=Mode(mode), runs=runs)
    is_replayed = mode == Mode.REPLAY
    with spending.source(catalog, flags, reuses=mode != Mode.LIVE, is_dry=dry_run) as source:
        if dry_run:
            estimate = Estimate() if is_replayed else source.estimate(foresee(mapper.tasks, source).need)
            spending.show_estimate(estimate, source.harness, form)
            return PASSED
        evidence = NO_RUNS if is_replayed else _collect(mapper, source)
    found = mapper.result(evidence, source.harness.settings, source.harness.budget.spent)
    publish(lambda name: _FORMATS[name](found), form, reports)
    return found.exit_code


def _collect(mapper: Mapper, source: Source) -> Evidence:
    try:
        return collect(mapper.tasks, source)
    except NoModel:
        if mapper.needs_an_agent:
            raise
        return NO_RUNS
