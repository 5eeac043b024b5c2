"""A skill's recording once it has been judged. It is made from the judgements alone, and starts no run."""

from collections.abc import Sequence
from dataclasses import replace

from skillgate.agents.run import total
from skillgate.changes.cases import labels
from skillgate.gate.outcome import Judged, Outcome
from skillgate.gate.plan import MATCHER
from skillgate.judge.result import CaseResult, Verdict
from skillgate.judge.standard import Acceptance
from skillgate.judge.task import Comparison, Measured, Measurement, Purpose, Reading
from skillgate.measure.digests import entry_digest
from skillgate.recordings import best
from skillgate.recordings.track import Recording, Track

# An accepted loss counts as repaired where its good runs would come by luck less often than this.
_LUCK = 0.01


def recording_of(outcome: Outcome, *, keeps_runs: bool, may_drop_acceptances: bool) -> Recording:
    """`keeps_runs` is false where the call took no recorded run on trust."""
    plan = outcome.plan
    track = plan.history().own
    if _is_measured(outcome):
        track = _with_runs(track, outcome, keeps_runs=keeps_runs)
        track = _with_standing(track, outcome)
        track = track._replace(accepted=_named_baselines(track.accepted, outcome))
    if may_drop_acceptances:
        kept = (_unrepaired(given, outcome) for given in track.accepted)
        track = track._replace(accepted=tuple(given for given in kept if given))
    if track == plan.history().own:
        return plan.recording
    return {**plan.recording, plan.runner: track}


def _is_measured(outcome: Outcome) -> bool:
    judged = outcome.judged(outcome.plan.tasks)
    if not judged or any(judgement.verdict is Verdict.UNMEASURED for _, judgement in judged):
        return False
    return judged[0].judgement.reading is not None


def _new_reading(found: Judged) -> Reading | None:
    """None if the recording answered as it stands."""
    wanted, reading = found.task.comparison, found.judgement.reading
    is_new = wanted and reading and reading.comparison and reading.comparison.sides is wanted.sides
    return reading if is_new else None


def _with_runs(track: Track, outcome: Outcome, *, keeps_runs: bool) -> Track:
    plan = outcome.plan
    entry = plan.change.after.listed
    first = outcome.judged(plan.tasks)[0]
    if not track.current or track.current.entry != entry or (not keeps_runs and _new_reading(first)):
        track = track._replace(current=None, comparisons=(), surveys=None)
    if reading := _new_reading(first):
        track = track._replace(current=_measurement(outcome, first, reading), paths=plan.change.after.paths)
    elif not track.current:
        # Surveys of format 1 answered, from the baseline's recording or from among the others.
        return plan.history().own
    elif plan.completes and track.current.listing:
        track = track._replace(current=_on_present_cases(track.current, outcome))
    return track._replace(comparisons=_comparisons(track.comparisons, outcome))


def _measurement(outcome: Outcome, found: Judged, reading: Reading) -> Measurement:
    comparison, earlier = reading.comparison, found.task.earlier
    assert comparison and reading.agent
    usage = comparison.usage
    if comparison.purpose is Purpose.SURVEY and earlier and earlier.is_of(comparison.sides.new, reading.agent):
        usage = total([usage, earlier.usage])
    cases = {c.key: Measured(c.should_trigger, c.candidate, c.taken_by) for c in reading.cases if c.candidate}
    entry, sides = outcome.plan.change.after.listed, comparison.sides
    return _on_present_cases(Measurement(entry, reading.agent, sides.siblings, sides.new, cases, usage), outcome)


def _on_present_cases(measurement: Measurement, outcome: Outcome) -> Measurement:
    present = labels(outcome.plan.change.evals.cases)
    cases = {}
    for key, measured in measurement.cases.items():
        if key.owner:
            cases[key] = measured
        elif key.query in present:
            cases[key] = measured._replace(should_trigger=present[key.query])
    return measurement._replace(cases=cases)


def _comparisons(old: Sequence[Comparison], outcome: Outcome) -> tuple[Comparison, ...]:
    """The new ones, and those old ones that none of them supersedes."""
    deciding = outcome.plan.every_task
    tasks = [*deciding, *(task for other in outcome.others for task in other.tasks)]
    new: list[Comparison] = []
    replayed = []
    for found in outcome.judged(tasks):
        reading = _new_reading(found)
        if reading and reading.comparison and reading.comparison.purpose not in (Purpose.SURVEY, Purpose.DRIFT):
            if not any(_holds(other, reading.comparison) for other in new):
                new.append(replace(reading.comparison, decided=found.task in deciding))
        elif found.task.replay and found.task.replay.comparison:
            replayed.append(found.task.replay.comparison.sides)
    is_decided_anew = any(comparison.decided for comparison in new)
    kept = []
    for comparison in old:
        is_in_use = comparison.sides in replayed or (comparison.decided and not is_decided_anew)
        if is_in_use and not any(_holds(other, comparison) and other.decided >= comparison.decided for other in new):
            kept.append(comparison)
        elif all((other.purpose, other.before) != (comparison.purpose, comparison.before) for other in new):
            kept.append(replace(comparison, decided=False))
    return tuple(sorted([*new, *kept], key=lambda comparison: (not comparison.decided, comparison.purpose.rank)))


def _holds(whole: Comparison, part: Comparison) -> bool:
    is_same = (whole.purpose, whole.before, whole.sides) == (part.purpose, part.before, part.sides)
    return is_same and whole.cases == part.cases


def _with_standing(track: Track, outcome: Outcome) -> Track:
    """With the entry that was last cleared, and the best one."""
    plan = outcome.plan
    history, current = plan.history(), track.current
    judged = outcome.judged(plan.tasks)
    if not current or current.entry != plan.change.after.listed:
        return track
    if plan.is_held and not history.debt(current.entry) and current == history.own.current:
        return track
    mark = history.mark(is_held=plan.is_held)
    mark = mark.without_probes() if mark and mark.entry else None
    if cleared := _still_owed(outcome):
        is_another = mark and mark.entry != cleared.entry
        return track._replace(cleared=cleared.without_probes(), best=mark if is_another else None)
    if current.is_zero:
        return track._replace(cleared=None, best=mark if mark and not mark.is_zero else None)
    if judged[0].task.standard.is_accepted:
        return track._replace(cleared=None, best=None)
    compared = [found.judgement.cases for found in judged if mark and found.task.before == mark.entry]
    mark = best.after_passing(mark, current, compared[0] if compared else ())
    return track._replace(cleared=None, best=None if mark is current else mark)


def _still_owed(outcome: Outcome) -> Measurement | None:
    """The entry that this one has not been cleared against, if there is one."""
    plan, history = outcome.plan, outcome.plan.history()
    if plan.owed:
        judgement = outcome.judgements[plan.owed]
        if judgement.has_loss or judgement.verdict is Verdict.UNMEASURED:
            return history.committed_debt(plan.change.old_entry)
    judged = outcome.judged(plan.tasks)
    failed = [found for found in judged if found.judgement.has_loss and found.task.purpose is not Purpose.DRIFT]
    if not failed:
        return None
    if plan.is_held:
        return history.debt(plan.change.after.listed)
    # A fall against the best entry is owed from the last one that passed, which is the first task's.
    return _old_side(failed[0] if failed[0].task.purpose is Purpose.MOVED else judged[0], outcome)


def _old_side(found: Judged, outcome: Outcome) -> Measurement:
    task, reading = found.task, found.judgement.reading
    assert reading and reading.agent
    recorded = outcome.plan.history().measurement(task.before) if task.before else None
    cases = {c.key: Measured(c.should_trigger, c.baseline) for c in reading.cases if c.baseline and not c.owner}
    if recorded and cases.keys() <= recorded.cases.keys():
        return recorded
    sides = reading.comparison.sides if reading.comparison else None
    # Some of its tallies may be from an earlier recording, so it names no listing, and its misses excuse nothing.
    return Measurement(task.before, reading.agent, sides.siblings if sides else (), "", cases)


def _named_baselines(accepted: Sequence[Acceptance], outcome: Outcome) -> tuple[Acceptance, ...]:
    """Once it is committed, an acceptance holds only against the entries that it names."""
    named = list(accepted)
    for found in outcome.judged(outcome.plan.every_task):
        if not found.task.comparison and not outcome.was_accepted:
            continue
        in_force = {given.identity for given in found.task.standard.accepted if given.cases}
        for index, given in enumerate(named):
            if given.identity in in_force and found.task.purpose not in (Purpose.SURVEY, Purpose.DRIFT):
                named[index] = given._replace(against=tuple(sorted({*given.against, entry_digest(found.task.before)})))
    return tuple(named)


def _unrepaired(given: Acceptance, outcome: Outcome) -> Acceptance | None:
    """What is left of an acceptance. A repaired loss must not stay covered, or it could come back unseen."""
    plan = outcome.plan
    if given.hidden and not plan.is_invalid and not (plan.change.after.disabled or plan.change.after.paths):
        given = given._replace(hidden=())
    judged = outcome.judged(plan.tasks)
    first = judged[0] if judged and _is_measured(outcome) and _new_reading(judged[0]) else None
    judgement = first.judgement if first else None
    if plan.matched and plan.runner == MATCHER:
        judgement = plan.matched
    if judgement and judgement.candidate and judgement.candidate.recall is not None and not judgement.is_zero:
        given = given._replace(under_min_recall=given.under_min_recall and judgement.under is not None)
    if first and given.candidate != entry_digest(plan.change.after.entry):
        repaired = {case.key for case in first.judgement.cases if _is_repaired(case, given)}
        given = given._replace(cases={key: tally for key, tally in given.cases.items() if key not in repaired})
    return given if given.cases or given.hidden or given.under_min_recall else None


def _is_repaired(case: CaseResult, given: Acceptance) -> bool:
    if case.key not in given.cases or not case.candidate:
        return False
    now = case.candidate.good(case.should_trigger)
    return now.rate == 1 and given.cases[case.key].good(case.should_trigger).rate ** now.runs < _LUCK
