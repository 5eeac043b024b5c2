"""`record --accept`: a recording with the present losses acknowledged."""

from collections.abc import Iterator, Sequence

from skillgate.gate.outcome import Outcome
from skillgate.judge.result import Status, Verdict
from skillgate.judge.standard import Acceptance
from skillgate.judge.verdict import Judgement
from skillgate.measure.digests import digest, entry_digest
from skillgate.recordings.track import Recording, Track
from skillgate.runners import MATCHER

_FALLEN = (Status.LOST, Status.MISSED, Status.NOISE)


def with_losses_accepted(outcome: Outcome, reason: str, head: str) -> Recording | None:
    """None if there is no loss that can be accepted."""
    recording = dict(outcome.plan.recording)
    for runner, judgement, blank in _parts(outcome, Acceptance(reason, head)):
        if judgement.is_acceptable:
            track = recording.get(runner, Track())
            recording[runner] = track._replace(accepted=_added(track.accepted, _covering(judgement, blank)))
    if recording == outcome.plan.recording:
        return None
    return recording


def with_reason_corrected(outcome: Outcome, reason: str) -> Recording | None:
    """Of the acceptances that let the skill through, the last gets the new reason. Earlier ones keep theirs."""
    plan = outcome.plan
    overall = outcome.overall
    if overall.verdict is not Verdict.ACCEPTED:
        return None
    runner = MATCHER if overall is plan.matched else plan.runner
    track = plan.recording[runner]
    accepted = []
    for given in track.accepted:
        if _is_same(given, overall.accepted[-1]):
            given = given._replace(reason=reason)
        accepted.append(given)
    return {**plan.recording, runner: track._replace(accepted=tuple(accepted))}


def _is_same(one: Acceptance, other: Acceptance) -> bool:
    return one.identity == other.identity and one.reason == other.reason


def _parts(outcome: Outcome, blank: Acceptance) -> Iterator[tuple[str, Judgement, Acceptance]]:
    """Each part's runner and judgement, with an acceptance that names its two sides."""
    plan = outcome.plan
    change = plan.change
    if plan.matched:
        sides = blank._replace(candidate=digest(change.after.triggers), against=(digest(change.old_triggers),))
        yield MATCHER, plan.matched, sides
    blank = blank._replace(candidate=entry_digest(change.after.entry))
    if plan.unloaded:
        places = tuple(sorted({loss.place for loss in change.hiding_losses}))
        yield plan.runner, plan.unloaded, blank._replace(against=(entry_digest(change.old_entry),), unloaded=places)
    if plan.hidden:
        yield plan.runner, plan.hidden, blank._replace(against=(entry_digest(plan.hidden_entry),))
    for task, judgement in outcome.judged(plan.tasks):
        yield plan.runner, judgement, blank._replace(against=(entry_digest(task.before),))


def _covering(judgement: Judgement, blank: Acceptance) -> Acceptance:
    if blank.unloaded:
        return blank
    fallen = [case for case in judgement.cases if case.status in _FALLEN]
    return blank._replace(
        cases={case.key: case.candidate for case in fallen if case.candidate},
        hidden=tuple(sorted(case.prompt for case in fallen if not case.candidate)),
        under_min_recall=judgement.under is not None,
    )


def _added(accepted: Sequence[Acceptance], new: Acceptance) -> tuple[Acceptance, ...]:
    """Losses that show only once the first ones are accepted join them."""
    if not accepted or not _is_same(accepted[-1], new):
        return (*accepted, new)
    last = accepted[-1]
    joined = last._replace(
        against=tuple(sorted({*last.against, *new.against})),
        cases={**last.cases, **new.cases},
        hidden=tuple(sorted({*last.hidden, *new.hidden})),
        unloaded=tuple(sorted({*last.unloaded, *new.unloaded})),
        under_min_recall=last.under_min_recall or new.under_min_recall,
    )
    return (*accepted[:-1], joined)
