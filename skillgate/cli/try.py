import os
from contextlib import ExitStack
from typing import Any

import click

from skillgate.catalog.project import one_skill, whole_project
from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import take
from skillgate.cli import options, spending
from skillgate.cli.output import show
from skillgate.errors import PASSED, SkillgateError
from skillgate.evals import workspaces
from skillgate.evals.cases import Case, as_query
from skillgate.evals.prompts import NO_WORKSPACE, Context, Workspace
from skillgate.improve import saving
from skillgate.improve.trying import Trier, TryRequest
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder
from skillgate.reports import commands, tries
from skillgate.reports.plain import argument


@click.command(
    "try",
    epilog=options.examples(
        'try "sign this lease"', 'try "sign this lease" pdf-forms --base main', 'try "sign this lease" --save pdf-forms'
    ),
)
@click.argument("query")
@click.argument("path", required=False)
@click.option("--base", metavar="REF", callback=options.not_empty, help="Also try it at the merge base of REF.")
@click.option("--workspace", "folder", type=click.Path(exists=True, file_okay=False), help="Files for the agent.")
@click.option("--save", metavar="SKILL", callback=options.not_empty, help="Add the query to this skill's eval set.")
@click.option("--negative", is_flag=True, help="With --save: the skill should not trigger.")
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
    save: str | None,
    negative: bool,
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
    if negative and not save:
        raise click.UsageError("--negative needs --save SKILL")
    if save and folder:
        raise click.UsageError("--save does not save a workspace. Write that case into the eval set yourself.")
    planned = None
    if save:
        owner, skill = one_skill(save)
        planned = saving.plan(owner, skill, Case(query, not negative))
    asked = TryRequest(query=query, context=Context(_workspace(folder)), path=path or save, runs=runs)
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
        trier = Trier(asked, catalog, changes)
        source = stack.enter_context(spending.source(catalog, flags, reuses=False, is_dry=dry_run))
        if dry_run:
            spending.show_estimate(trier.estimate(source), source.harness, form)
            return PASSED
        # It is saved first, so that a run which fails or is stopped does not lose it.
        if planned:
            planned.write(owner.snapshot.root)
        tried = trier.ask(source)
    saved = None
    if planned:
        record = commands.skillgate("record", argument(skill or "."), commands.agent_flags(flags))
        saved = tries.Saved(planned.path, not negative, is_new=planned.content is not None, record=record)
    show(tries.render(tried, saved, form))
    return tried.exit_code


def _workspace(folder: str | None) -> Workspace:
    if not folder:
        return NO_WORKSPACE
    above, name = os.path.split(os.path.realpath(folder))
    try:
        return workspaces.read(name, Folder(above), "")
    except workspaces.BadWorkspace as problem:
        raise SkillgateError(f"the workspace {folder} is refused: {problem}") from problem
