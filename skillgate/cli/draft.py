from contextlib import nullcontext
from typing import Any

import click

from skillgate.catalog.project import one_skill, whole_project
from skillgate.cli import options, spending
from skillgate.cli.output import say, show, show_line
from skillgate.errors import PASSED, UNMEASURED, SkillgateError
from skillgate.gate import drafting
from skillgate.gate.drafting import Briefs, Draft
from skillgate.improve import draft
from skillgate.measure.evidence import Blocked
from skillgate.repo.git import Repository
from skillgate.reports import commands, costs, json_report
from skillgate.reports.limits import with_the_mend
from skillgate.reports.plain import argument


@click.command("draft", epilog=options.examples("draft pdf-forms", "draft --all --dry-run"))
@click.argument("path", required=False)
@click.option("--all", "everything", is_flag=True, help="Every skill that has no eval set.")
@options.runner
@options.measuring
@options.text_or_json
def command(*, path: str | None, everything: bool, dry_run: bool, form: str, **flags: Any) -> int:
    """Have a model propose an eval set for a skill that has none."""
    if bool(path) == everything:
        raise click.UsageError("give either a skill's PATH or --all")
    if path:
        catalog, folder = one_skill(path)
        folders = [folder]
    else:
        catalog = whole_project()
        folders = [skill.folder for skill in catalog.without_evals() if not draft.existing(catalog, skill.folder)]
        say(f"skillgate: {len(folders)} of {len(catalog.files)} skills need an eval set")

    # What the model is told of each skill. One that cannot be drafted sets the exit code, and the others go on.
    briefs = {}
    code = PASSED
    with Repository.around(catalog.snapshot.root) or nullcontext() as repository:
        head, writer = draft.committed(catalog, repository), Briefs()
        for folder in folders:
            try:
                briefs[folder] = draft.brief(catalog, folder, head, writer)
            except SkillgateError as error:
                say(f"skillgate: {error}")
                code = error.exit_code

    written: dict[str, Draft] = {}
    with spending.harness(catalog.settings, flags, is_dry=dry_run) as harness:
        if dry_run:
            spending.show_estimate(draft.estimate(briefs, harness), harness, form)
            return code
        try:
            for folder, drafted in draft.draft(catalog.snapshot.root, briefs, harness):
                if drafted.cases:
                    written[folder] = drafted
                else:
                    why = f"its draft is unusable: {drafted.problem}"
                    say(f"skillgate: nothing was written for {folder or '.'}, as {why}")
        except Blocked as blocked:
            say(f"skillgate: {with_the_mend(blocked.obstacle, harness.settings)}")

    if form == "json":
        files = list(map(drafting.target, sorted(written)))
        show(json_report.dump({"version": json_report.VERSION, "written": files, **costs.data(harness.budget.spent)}))
    else:
        for folder in sorted(written):
            positives = sum(case.should_trigger for case in written[folder].cases)
            negatives = len(written[folder].cases) - positives
            show_line(
                f"Wrote {drafting.target(folder)}: {positives} positives and {negatives} negatives, model-labelled."
            )
        if written and repository:
            # With no path, `record` takes only what changed, and so nothing once the sets are committed.
            which = argument(next(iter(written)) or ".") if len(written) == 1 else "--all"
            show_line("Review the labels, then record the cases:")
            show_line(f"  {commands.skillgate('record', which, commands.agent_flags(flags))}")
        spending.say_spent(harness)
    return UNMEASURED if len(written) < len(briefs) else code
