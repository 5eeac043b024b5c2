"""What a skill's later edits are compared with after this verdict: the last entry that passed, and the best one."""

from collections.abc import Sequence

from skillgate.gate.outcome import Judged, Outcome
from skillgate.gate.plan import Plan
from skillgate.judge.result import CaseResult, Key, Verdict
from skillgate.judge.task import Measured, Measurement, Purpose
from skillgate.recordings import best
from skillgate.recordings.history import History
from skillgate.recordings.track import Track


def updated(track: Track, outcome: Outcome) -> Track:
    plan = outcome.plan
    current = track.current
    if not current or current.entry != plan.change.after.listed:
        return track
    if _is_cleared_and_as_recorded(current, plan):
        return track
    mark = _best_so_far(plan)
    last_cleared = _last_cleared_instead(outcome)
    if not last_cleared:
        return track._replace(cleared=None, best=_best_after_passing(mark, current, outcome))
    if mark and mark.entry == last_cleared.entry:
        mark = None
    return track._replace(cleared=last_cleared.without_probes(), best=mark)


def _is_cleared_and_as_recorded(current: Measurement, plan: Plan) -> bool:
    history = plan.history()
    return plan.is_rechecked and current == history.own.current and not history.pending_baseline(current.entry)


def _best_so_far(plan: Plan) -> Measurement | None:
    mark = plan.history().mark(is_rechecked=plan.is_rechecked)
    if not mark or not mark.entry:
        return None
    return mark.without_probes()


def _best_after_passing(mark: Measurement | None, current: Measurement, outcome: Outcome) -> Measurement | None:
    """None where the current entry is the best from here on."""
    if not mark or current.is_of_format_1:
        return None
    if current.is_zero:
        return None if mark.is_zero else mark
    judged = outcome.judged(outcome.plan.tasks)
    if judged[0].task.standard.is_accepted:
        return None
    mark = best.after_passing(mark, current, _compared_with(mark, judged))
    return None if mark is current else mark


def _compared_with(mark: Measurement, judged: Sequence[Judged]) -> Sequence[CaseResult]:
    for task, judgement in judged:
        if task.before == mark.entry:
            return judgement.cases
    return ()


def _last_cleared_instead(outcome: Outcome) -> Measurement | None:
    """The last entry that passed, if the skill's present one has not passed against it."""
    plan = outcome.plan
    history = plan.history()
    for _, judgement in outcome.judged(plan.owed):
        if judgement.has_loss or judgement.verdict is Verdict.UNMEASURED:
            return history.committed_pending_baseline(plan.change.old_entry)
    judged = outcome.judged(plan.tasks)
    failed = [found for found in judged if found.judgement.has_loss]
    if not failed:
        return None
    if plan.is_rechecked:
        return history.pending_baseline(plan.change.after.listed)
    if failed[0].task.purpose is Purpose.MOVED:
        return _old_side(failed[0], history)
    # Even after a fall against the best entry, the last one that passed is the first task's.
    return _old_side(judged[0], history)


def _old_side(found: Judged, history: History) -> Measurement:
    before = found.task.before
    reading = found.judgement.reading
    assert reading and reading.agent
    cases = _baselines(reading.cases)
    if before:
        recorded = history.measurement(before)
        if recorded and cases.keys() <= recorded.cases.keys():
            return recorded
    siblings = reading.comparison.sides.siblings if reading.comparison else ()
    # Some of its tallies may be from an earlier recording, so it names no listing, and its misses excuse nothing.
    return Measurement(entry=before, agent=reading.agent, siblings=siblings, listing="", cases=cases)


def _baselines(cases: Sequence[CaseResult]) -> dict[Key, Measured]:
    return {
        case.key: Measured(case.should_trigger, case.baseline) for case in cases if case.baseline and not case.owner
    }
