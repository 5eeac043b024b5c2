"""Skills with no eval set: those that were judged on drafted cases, and those that were not gated."""

import contextlib
import os
from collections.abc import Iterator, Sequence

from skillgate import settings
from skillgate.errors import SkillgateError
from skillgate.gate.drafting import sets
from skillgate.gate.outcome import Checked, Outcome, Undrafted, one_a_skill
from skillgate.judge.result import Verdict
from skillgate.repo.snapshot import Folder
from skillgate.reports import commands
from skillgate.reports.obstacles import of_obstacle
from skillgate.reports.plain import argument, count
from skillgate.reports.result import Note
from skillgate.skills.names import RECORDINGS


def of_drafted(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    change = outcome.plan.change
    path = sets.target(change.folder)
    drafted = f"It has no eval set, so a model drafted {count(len(change.cases), 'case')} from the old description."
    if path in checked.saved_sets:
        yield Note(f"{drafted} They are model-labelled. Correct them in {path}.")
    elif checked.request.staged and path in checked.changes.unstaged:
        root = change.catalog.snapshot.root
        unstaged = [found for found in (path, RECORDINGS) if os.path.exists(os.path.join(root, found))]
        yield Note(f"{drafted} The work tree holds a set that is not staged:", commands.git_add(unstaged))
    else:
        text = f"{drafted} To keep them in {path}, where you can edit them and CI replays them:"
        yield Note(text, commands.record_change(outcome.plan, checked.request))


def of_undrafted(why: Undrafted, outcome: Outcome) -> str:
    if why.is_zero:
        return (
            "The old description fired on none of the cases that were drafted for it, so they say nothing. "
            f"Write its own in {sets.target(outcome.plan.change.folder)}."
        )
    if why.obstacle:
        return f"It was not judged on drafted cases: {of_obstacle(why.obstacle)}."
    return f"The model's draft of its cases is unusable: {why.problem.removesuffix('.')}."


def without_evals(checked: Checked) -> Iterator[Note]:
    bare = [outcome for outcome in checked.outcomes if outcome.overall.verdict is Verdict.NO_EVALS]
    lacking = []
    for outcome in one_a_skill(bare):
        skill, files = outcome.plan.change.after, outcome.plan.change.evals.files
        if files:
            yield Note(f"Warning: {files[0]} has no case for a model, so no edit to {skill.path} is gated. Add some.")
        elif skill.entry:
            lacking.append(outcome)
        else:
            yield Note(f"Warning: {skill.path} has no eval set, and no description to draft one from.")
    if lacking:
        yield from _without_a_set(lacking, checked)
        yield from _why_undrafted(bare)
    if obstacle := next(filter(None, (outcome.overall.obstacle for outcome in bare)), None):
        yield Note(f"Siblings' queries were not tried on it: {of_obstacle(obstacle)}.")


def _without_a_set(bare: Sequence[Outcome], checked: Checked) -> Iterator[Note]:
    path = bare[0].plan.change.after.path
    which, target = (f"{path} has", argument(path)) if len(bare) == 1 else (f"{len(bare)} skills have", "--all")
    command = " ".join(["skillgate draft", target, *commands.of_agent(checked.request.flags)])
    is_passed_over = any(checked.passed_over.get(outcome.plan.change.folder) for outcome in bare)
    lack = "no case that was read" if is_passed_over else "no eval set"
    mend = "Mend that, or draft a set:" if is_passed_over else "Draft one:"
    if checked.changes.settings.require_evals:
        yield Note(f"{which} {lack}, and require-evals demands one. {mend}", command)
    elif checked.changes.settings.on_no_evals != "draft":
        yield Note(f"Warning: {which} {lack}, so no edit there is gated. {mend}", command)
        yield from _of_unstaged_settings(checked)
    elif any(outcome.plan.change.changes_listing for outcome in bare):
        yield Note(f"Warning: {which} {lack}, and this change to it was not gated. {mend}", command)
    else:
        yield Note(f"{which} {lack}, so an edit will be judged on drafted cases. To have a set before that:", command)


def _why_undrafted(bare: Sequence[Outcome]) -> Iterator[Note]:
    """Each cause once. What is particular to one skill stands under that skill."""
    causes: dict[str, None] = {}
    for outcome in bare:
        why = outcome.undrafted
        if why and why.obstacle:
            causes[of_undrafted(why, outcome)] = None
    yield from map(Note, causes)


def _of_unstaged_settings(checked: Checked) -> Iterator[Note]:
    """`init` has just turned drafting on, and the commit does not hold that yet."""
    snapshots = checked.changes.snapshots
    if not checked.request.staged:
        return
    disk = Folder(snapshots.repository.root)
    with contextlib.suppress(SkillgateError):
        if (unstaged := settings.load(disk)).on_no_evals == "draft":
            text = f"{unstaged.source} would have cases drafted for it, but that setting is not staged:"
            yield Note(text, commands.git_add([unstaged.source]))
