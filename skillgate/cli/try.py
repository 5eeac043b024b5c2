import os
from contextlib import ExitStack
from typing import Any

import click

from skillgate.catalog.project import whole_project
from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import take
from skillgate.cli import options, spending
from skillgate.cli.output import show
from skillgate.errors import PASSED, SkillgateError
from skillgate.evals import workspaces
from skillgate.evals.cases import as_query
from skillgate.evals.prompts import NO_WORKSPACE, Context, Workspace
from skillgate.improve.trying import Asked, Asker
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder
from skillgate.reports import tries


@click.command("try", epilog=options.examples('try "sign this lease"', 'try "sign this lease" pdf-forms --base main'))
@click.argument("query")
@click.argument("path", required=False)
@click.option("--base", metavar="REF", callback=options.not_empty, help="Also try it at the merge base of REF.")
@click.option("--workspace", "folder", type=click.Path(exists=True, file_okay=False), help="Files for the agent.")
@options.runs
@options.runner
@options.measuring
@options.text_or_json
def command(
    *,
    query: str,
    path: str | None,
    base: str | None,
    folder: str | None,
    runs: int,
    dry_run: bool,
    form: str,
    **flags: Any,
) -> int:
    """Put one query to the agent: what it chose, and what it said.

    The agent is shown one group of skills: that of PATH, a skill's folder or name, else the one nearest to QUERY.
    """
    query = as_query(query)
    if not query:
        raise click.UsageError("the query is empty, or is not text")
    asked = Asked(query=query, context=Context(_workspace(folder)), path=path, runs=runs)
    project = whole_project()
    settings = project.settings.with_flags(**flags).for_one_model()
    if asked.context.workspace.files and not settings.has_files:
        raise SkillgateError(f"the {settings.runner} runner has no files, so it cannot be given a workspace")

    with ExitStack() as stack:
        if base:
            repository = stack.enter_context(Repository())
            snapshots = take(repository, base=base, head=None, staged=False, flags=flags)
            changes = Changes(snapshots._replace(settings=settings).with_submodules())
            catalog = changes.after
        else:
            changes = None
            catalog = project.for_runner(settings)
        asker = Asker(asked, catalog, changes)
        source = stack.enter_context(spending.source(catalog, flags, reuses=False, is_dry=dry_run))
        if dry_run:
            spending.show_estimate(asker.estimate(source), source.harness, form)
            return PASSED
        tried = asker.ask(source)
    show(tries.render(tried, form))
    return tried.exit_code


def _workspace(folder: str | None) -> Workspace:
    if not folder:
        return NO_WORKSPACE
    above, name = os.path.split(os.path.realpath(folder))
    try:
        return workspaces.read(name, Folder(above), "")
    except workspaces.Refused as problem:
        raise SkillgateError(f"the workspace {folder} is refused: {problem}") from problem
