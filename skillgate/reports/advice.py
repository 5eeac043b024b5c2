"""What the user can do next about one skill, with the command that does it."""

import posixpath
import shlex
from collections.abc import Iterator

from skillgate.gate.outcome import Checked, Judged, Outcome
from skillgate.gate.request import Mode, Request
from skillgate.judge.result import Key, Verdict
from skillgate.recordings.paths import path_of
from skillgate.reports.commands import ACCEPT, git_add, of_agent, record, record_change
from skillgate.reports.plain import argument
from skillgate.reports.reasons import reason
from skillgate.reports.result import Note
from skillgate.runners import MATCHER
from skillgate.skills.names import RECORDINGS


def of_other_bases(outcome: Outcome, request: Request) -> Iterator[Note]:
    """What a later check of another range will say, where that is worse than today's verdict."""
    plan = outcome.plan
    for found in outcome.judged(plan.owed):
        accept = Note("If it is meant, accept it once this is committed:", record(plan, request, ACCEPT))
        yield from _of_other_base(outcome, found, found.task.base, accept)
    for other in outcome.others:
        if worst := outcome.worst(other.tasks):
            name = other.base or "HEAD"
            command = record(plan, request, f"--base {shlex.quote(name)}", ACCEPT)
            yield from _of_other_base(outcome, worst, name, Note("If it is meant, accept it now:", command))


def _of_other_base(outcome: Outcome, found: Judged, name: str, accept: Note) -> Iterator[Note]:
    task, judgement = found
    own = outcome.deciding
    if own and own.judgement.verdict is Verdict.UNMEASURED:
        return
    if judgement.verdict is Verdict.UNMEASURED:
        yield Note(f"A replay against {name} will be unmeasured: {reason(judgement)}.")
        return
    is_said_already = bool(own and own.judgement.verdict is Verdict.REGRESSION and own.task.before == task.before)
    if judgement.verdict is not Verdict.REGRESSION or is_said_already:
        return
    text = f"Against {name} this is a regression: {reason(judgement, task)}."
    yield Note(f"{text} {accept.text}", accept.command) if judgement.is_acceptable else Note(text)


def of_verdict(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    plan, overall, request = outcome.plan, outcome.overall, checked.request
    if overall.is_acceptable:
        # Its ways out come last.
        return
    if overall.unmet:
        yield Note('A required case cannot be accepted as lost. Mend the skill, or take "required" off the case.')
    elif overall.verdict in (Verdict.REGRESSION, Verdict.ZERO_BASELINE):
        yield Note("A zero never passes and cannot be accepted. Mend the skill, or its positive cases.")
    elif overall.verdict is Verdict.DRIFT:
        command = record(plan, request, "--fresh")
        yield Note("Reword it for today's agent, or take today's figures as they are:", command)
    elif overall.verdict is Verdict.UNMEASURED and overall.obstacle:
        yield from _of_unmeasured(outcome, checked)
    elif not request.save and not plan.is_invalid and plan.runner != MATCHER and not outcome.is_on_drafted_cases:
        yield from _for_replay(outcome, checked)


def _of_unmeasured(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    plan, request = outcome.plan, checked.request
    if outcome.is_limited:
        # The ways through are the whole call's.
        return
    if request.mode is Mode.LIVE:
        doctor = " ".join(["skillgate doctor", *of_agent(request.flags)])
        yield Note("Live mode takes no recording, so the agent has to answer. To see why it does not:", doctor)
        return
    if request.staged and path_of(plan.change.folder) in checked.changes.unstaged:
        yield Note("The work tree holds a recording that is not staged:", git_add([RECORDINGS]))
    yield Note("Measure it where an agent answers, and commit the recording:", record_change(plan, request))


def of_misplaced(checked: Checked) -> Iterator[Note]:
    """A moved folder gets one note, not one for each of its skills."""
    if len(checked.misplaced) > 1 and not checked.request.save:
        folder = posixpath.commonpath([plan.change.folder for plan in checked.misplaced]) or "."
        command = " ".join(["skillgate record", argument(folder), *of_agent(checked.request.flags)])
        yield Note(f"{len(checked.misplaced)} recordings still have their skill's old name. Move them:", command)


def _for_replay(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    plan, change, request = outcome.plan, outcome.plan.change, checked.request
    if outcome.live_runs:
        is_replayable = all(task.replay for task in plan.tasks)
        if change.cases and request.reuses and not is_replayable:
            command = record_change(plan, request)
            yield Note("CI cannot replay this until it is recorded, which reuses these runs:", command)
    elif change.misplaced and len(checked.misplaced) == 1:
        yield Note("Its recording still has the old name. Move it:", record_change(plan, request))
    elif (plan.is_held or change.cases_changed) and (current := plan.history().current(change.after.listed)):
        lacking = [prompt for prompt in change.labels if Key(prompt) not in current.cases]
        if lacking:
            yield Note(f"The recording lacks {len(lacking)} of the cases. Add them:", record_change(plan, request))
