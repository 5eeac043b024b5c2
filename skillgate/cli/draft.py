from contextlib import nullcontext
from typing import Any

import click

from skillgate.catalog.project import one_skill, whole_project
from skillgate.cli import options, spending
from skillgate.cli.output import say, show
from skillgate.errors import PASSED, UNMEASURED, SkillgateError
from skillgate.improve import draft
from skillgate.measure.obstacle import Blocked
from skillgate.repo.git import Repository
from skillgate.reports.obstacles import of_obstacle
from skillgate.reports.plain import inert


@click.command("draft")
@click.argument("path", required=False)
@click.option("--all", "everything", is_flag=True, help="Every skill that has no eval set.")
@options.agent
@options.max_runs
def command(*, path: str | None, everything: bool, **flags: Any) -> int:
    """Have a model propose an eval set for a skill that has none."""
    if bool(path) == everything:
        raise click.UsageError("give either a skill's PATH or --all")
    if path:
        catalog, folder = one_skill(path)
        folders = [folder]
    else:
        catalog = whole_project()
        folders = [s.folder for s in catalog.without_evals() if not draft.existing(catalog, s.folder)]
        say(f"skillgate: {len(folders)} of {len(catalog.files)} skills need an eval set; each takes a request or two")
    code = PASSED
    with (
        Repository.around(catalog.snapshot.root) or nullcontext() as repository,
        spending.harness(catalog.settings, flags) as harness,
    ):
        head = draft.committed(catalog, repository)
        for folder in folders:
            try:
                cases = draft.draft(catalog, folder, head, harness)
            except Blocked as blocked:
                say(f"skillgate: {of_obstacle(blocked.obstacle)}")
                return UNMEASURED
            except SkillgateError as error:
                say(f"skillgate: {error}")
                code = max(code, error.exit_code)
                continue
            positives = sum(case.should_trigger for case in cases)
            counts = f"{positives} positives and {len(cases) - positives} negatives"
            show(
                inert(f"Wrote {draft.target(folder)}: {counts}, model-labelled. Review them, then: skillgate record")
                + "\n"
            )
    return code
