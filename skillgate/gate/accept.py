"""Acceptances: giving them, and keeping them true as a skill is recorded again."""

from collections.abc import Iterator, Sequence

from skillgate.changes.unloading import loading_agents, offer_of
from skillgate.gate import hidden
from skillgate.gate.outcome import Outcome
from skillgate.judge.result import Key, Status, Tally, Verdict
from skillgate.judge.standard import MIN_RECALL, Acceptance, Lost, LostKind
from skillgate.judge.verdict import Answer
from skillgate.measure.digests import digest, entry_digest
from skillgate.recordings.recording import NO_TRACK, Recording
from skillgate.runners import LOADERS, MATCHER

# An accepted loss counts as repaired where its good runs would come by luck less often than this.
_LUCK = 0.01


def with_losses_accepted(outcomes: Sequence[Outcome], reason: str) -> dict[str, Recording]:
    """The amended recordings, by folder, of the skills that were asked for and have a loss that can be accepted."""
    recordings: dict[str, Recording] = {}
    for outcome in outcomes:
        scope = outcome.scope
        head = scope.changes.snapshots.repository.head or ""
        recording = dict(scope.recording)
        for runner, answer, candidate, against in _parts(outcome):
            if answer.is_acceptable and not scope.selected.is_drawn_in:
                given = Acceptance(reason, head[:12], candidate, (against,), _losses(answer, outcome))
                track = recording.get(runner, NO_TRACK)
                recording[runner] = track._replace(accepted=_added(track.accepted, given))
        if recording != scope.recording:
            recordings[outcome.folder] = recording
    return recordings


def _parts(outcome: Outcome) -> Iterator[tuple[str, Answer, str, str]]:
    """Each answer with its runner, and the digests of its new side and its old."""
    change = outcome.change
    runner = outcome.scope.runner
    candidate = entry_digest(change.after.entry)
    if outcome.matched:
        yield MATCHER, outcome.matched, digest(change.after.triggers), digest(change.old_triggers)
    if outcome.unloaded:
        yield runner, outcome.unloaded, candidate, entry_digest(change.old_entry)
    if outcome.hidden and (shown := hidden.last_shown(outcome.scope)):
        yield runner, outcome.hidden, candidate, entry_digest(shown.entry)
    for answer in outcome.answers:
        assert answer.question
        is_drift = answer.verdict is Verdict.DRIFT
        yield runner, answer, candidate, candidate if is_drift else entry_digest(answer.question.before)


def _losses(answer: Answer, outcome: Outcome) -> dict[Lost, Tally | None]:
    if answer is outcome.unloaded:
        return {Lost(LostKind.UNLOADED, loss.place): None for loss in outcome.change.hiding_losses}
    losses: dict[Lost, Tally | None] = {}
    for case in answer.cases:
        if case.status in (Status.LOST, Status.MISSED, Status.NOISE):
            lost = Lost(LostKind.CASE, *case.key) if case.candidate else Lost(LostKind.HIDDEN, case.prompt)
            losses[lost] = case.candidate
    if answer.under is not None:
        losses[MIN_RECALL] = None
    return losses


def _added(accepted: Sequence[Acceptance], new: Acceptance) -> tuple[Acceptance, ...]:
    """Losses that show only once the first ones are accepted join them."""
    if not accepted or not accepted[-1].is_same(new):
        return (*accepted, new)
    *earlier, last = accepted
    against = tuple(sorted({*last.against, *new.against}))
    return (*earlier, last._replace(against=against, losses={**last.losses, **new.losses}))


def with_reason_corrected(outcomes: Sequence[Outcome], reason: str) -> dict[str, Recording]:
    """Of the acceptances that let a skill through, the last gets the new reason. It has to be plain which skill."""
    asked_for = [outcome for outcome in outcomes if not outcome.scope.selected.is_drawn_in]
    accepted = [outcome for outcome in asked_for if outcome.overall.verdict is Verdict.ACCEPTED]
    if len(accepted) != 1:
        return {}
    [outcome] = accepted
    recording = outcome.scope.recording
    runner = MATCHER if outcome.overall is outcome.matched else outcome.scope.runner
    last = outcome.overall.accepted[-1]
    corrected = [
        given._replace(reason=reason) if given.is_same(last) else given for given in recording[runner].accepted
    ]
    return {outcome.folder: {**recording, runner: recording[runner]._replace(accepted=tuple(corrected))}}


def naming_their_baselines(accepted: Sequence[Acceptance], outcome: Outcome) -> tuple[Acceptance, ...]:
    """Each with the entries that it was just used against. Once committed, it applies only against those it names."""
    answers = [answer for answer in (*outcome.answers, *outcome.owed) if answer.is_new or outcome.was_accepted]
    named = []
    for given in accepted:
        for question in (answer.question for answer in answers):
            if not question or not question.purpose.has_two_sides:
                continue
            if any(other.cases and other.identity == given.identity for other in question.standard.accepted):
                given = given._replace(against=tuple(sorted({*given.against, entry_digest(question.before)})))
        named.append(given)
    return tuple(named)


def without_repairs(accepted: Sequence[Acceptance], outcome: Outcome) -> tuple[Acceptance, ...]:
    """Drops the repaired losses, which could otherwise come back unseen. Nothing else is ever dropped."""
    remaining = []
    for given in accepted:
        losses = {lost: fell_to for lost, fell_to in given.losses.items() if not _is_repaired(lost, given, outcome)}
        if losses:
            remaining.append(given._replace(losses=losses))
    return tuple(remaining)


def _is_repaired(lost: Lost, given: Acceptance, outcome: Outcome) -> bool:
    change = outcome.change
    skill = change.after
    measured = outcome.answers[0] if outcome.is_measured and outcome.answers[0].is_new else None
    match lost.kind:
        case LostKind.HIDDEN:
            return not skill.disabled and not skill.paths
        case LostKind.UNLOADED:
            mounts = change.catalog.groups.mounts.get(change.folder, [])
            loaded = {mount.group for mount in mounts if mount.is_read_by_all}
            loaded |= {offer_of(mount.group, mount.plugin.marketplace) for mount in mounts if mount.plugin}
            loaded |= set(LOADERS) - {ban.agent for ban in change.catalog.bans(change.folder)}
            return lost.name in loaded and bool(loading_agents(change.catalog, change.folder))
        case LostKind.MIN_RECALL:
            answer = outcome.matched if outcome.scope.runner == MATCHER else measured
            if not answer or answer.is_zero or not answer.candidate:
                return False
            return answer.candidate.recall is not None and answer.under is None
        case LostKind.CASE:
            if not measured or given.candidate == entry_digest(skill.entry):
                return False
            key = Key(lost.name, lost.owner)
            case = next((case for case in measured.cases if case.key == key), None)
            if not case or not case.candidate:
                return False
            now = case.candidate.good(case.should_trigger)
            return now.rate == 1 and given.cases[key].good(case.should_trigger).rate ** now.runs < _LUCK
