"""What to do about a skill that was refused or could not be measured, with the command that does it."""

from collections.abc import Iterator

from skillgate.gate.drafting import sets
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.request import Mode
from skillgate.judge.question import Lack
from skillgate.judge.result import Verdict
from skillgate.judge.verdict import Ground
from skillgate.recordings.store import path_of
from skillgate.reports import commands
from skillgate.reports.result import Note
from skillgate.skills.names import RECORDINGS


def notes(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    overall = outcome.overall
    if overall.is_acceptable and overall.verdict is Verdict.REGRESSION:
        # `ways_out.py` has its commands, which come last in a report.
        return
    if overall.unmet:
        yield Note('A required case cannot be accepted as lost. Mend the skill, or take "required" off the case.')
    elif overall.verdict in (Verdict.REGRESSION, Verdict.ZERO_BASELINE):
        yield Note("A zero never passes and cannot be accepted. Mend the skill, or its positive cases.")
    elif overall.verdict is Verdict.DRIFT:
        command = commands.record(outcome.scope, checked.request, "--fresh")
        yield Note("The recorded figures stay. Reword it for today's agent, or take today's as they are:", command)
    else:
        yield from _of_unmeasured(outcome, checked)


def _of_files(outcome: Outcome, checked: Checked) -> Note:
    """No agent could measure it as its files stand."""
    overall = outcome.overall
    change = outcome.change
    record = commands.record_change(outcome.scope, checked.request)
    if overall.ground is Ground.MISSING_SIBLINGS:
        return Note("Fetch it:", commands.fetch(overall.unreadable[0], change.catalog.snapshot.root))
    if overall.unreadable or overall.ground is Ground.NO_DESCRIPTION:
        return Note("Mend the error that this finds there:", "skillgate lint")
    if overall.ground is Ground.UNDRAFTED:
        return Note(f"Write its cases in {sets.target(change.folder)}, or have them drafted again:", record)
    if overall.ground is Ground.NO_FILES:
        return Note("Give it a positive case with no workspace, or use a runner that has files. Then:", record)
    if overall.ground is Ground.NO_HISTORY:
        return Note("Give it a positive case with no history, or use the claude runner or an API's. Then:", record)
    if overall.ground is Ground.DROPPED:
        return Note("Mend the file so that the agent lists it. Then:", record)
    return Note("Give it a positive case that a model can be asked. Then:", record)


def _of_unmeasured(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    request = checked.request
    if outcome.is_limited:
        # `limits.py` says what to do, once for the whole call.
        return
    if not outcome.overall.obstacle:
        yield _of_files(outcome, checked)
        return
    if request.mode is Mode.LIVE:
        doctor = commands.skillgate("doctor", commands.agent_flags(request.flags))
        yield Note("Live mode takes no recording, so the agent has to answer. To see why it does not:", doctor)
        return
    if request.staged and path_of(outcome.change.folder) in checked.changes.unstaged:
        yield Note("The work tree holds a recording that is not staged:", commands.git_add([RECORDINGS]))
    gap = outcome.overall.gap
    if gap and gap.lack is Lack.APART:
        command = commands.skillgate(
            "record", commands.agent_flags(request.flags), commands.base_flag_of(outcome.scope)
        )
        yield Note(
            "On a branch that has both edits, one record mends this, with no more runs than those edits take. "
            "Commit the recording:",
            command,
        )
        return
    command = commands.record_change(outcome.scope, request)
    yield Note("Measure it where an agent answers, and commit the recording:", command)
