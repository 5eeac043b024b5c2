"""What a skill will answer to after this verdict: the entry that was last cleared, and the best one."""

from skillgate.gate.outcome import Judged, Outcome
from skillgate.judge.result import Verdict
from skillgate.judge.task import Measured, Measurement, Purpose
from skillgate.recordings import best
from skillgate.recordings.track import Track


def updated(track: Track, outcome: Outcome) -> Track:
    plan, history, current = outcome.plan, outcome.plan.history(), track.current
    if not current or current.entry != plan.change.after.listed:
        return track
    if plan.is_held and current == history.own.current and not history.debt(current.entry):
        return track
    mark = history.mark(is_held=plan.is_held)
    mark = mark.without_probes() if mark and mark.entry else None
    if cleared := _still_owed(outcome):
        is_another = mark and mark.entry != cleared.entry
        return track._replace(cleared=cleared.without_probes(), best=mark if is_another else None)
    return track._replace(cleared=None, best=_earlier_best(mark, current, outcome))


def _earlier_best(mark: Measurement | None, current: Measurement, outcome: Outcome) -> Measurement | None:
    """None where the current entry is the mark from now on."""
    if not mark or current.is_of_format_1:
        return None
    if current.is_zero:
        return None if mark.is_zero else mark
    judged = outcome.judged(outcome.plan.tasks)
    if judged[0].task.standard.is_accepted:
        return None
    compared = next((found.judgement.cases for found in judged if found.task.before == mark.entry), ())
    mark = best.after_passing(mark, current, compared)
    return None if mark is current else mark


def _still_owed(outcome: Outcome) -> Measurement | None:
    """The entry that this one has not been cleared against, if there is one."""
    plan, history = outcome.plan, outcome.plan.history()
    for _, judgement in outcome.judged(plan.owed):
        if judgement.has_loss or judgement.verdict is Verdict.UNMEASURED:
            return history.committed_debt(plan.change.old_entry)
    judged = outcome.judged(plan.tasks)
    failed = next((found for found in judged if found.judgement.has_loss), None)
    if not failed:
        return None
    if plan.is_held:
        return history.debt(plan.change.after.listed)
    # A fall against the best entry is owed from the last one that passed, which is the first task's.
    return _old_side(failed if failed.task.purpose is Purpose.MOVED else judged[0], outcome)


def _old_side(found: Judged, outcome: Outcome) -> Measurement:
    task, reading = found.task, found.judgement.reading
    assert reading and reading.agent
    recorded = outcome.plan.history().measurement(task.before) if task.before else None
    cases = {c.key: Measured(c.should_trigger, c.baseline) for c in reading.cases if c.baseline and not c.owner}
    if recorded and cases.keys() <= recorded.cases.keys():
        return recorded
    siblings = reading.comparison.sides.siblings if reading.comparison else ()
    # Some of its tallies may be from an earlier recording, so it names no listing, and its misses excuse nothing.
    return Measurement(task.before, reading.agent, siblings, "", cases)
