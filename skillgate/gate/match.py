"""Whether a recording answers a question. `match` alone decides that, and says what is lacking where none does.

It takes two steps. `_replay` tries the ways to answer in turn, and they stand below in that order. Each needs recorded
runs of the present entry and model, and says whether they are outdated: whether the siblings have changed since.
Then `match` decides whether that answer is final, only stands in for an agent, or will not do.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from skillgate.gate.apart import unmet
from skillgate.gate.listings import Listings, are_todays_sides, sides_of, with_alternatives
from skillgate.gate.scope import Scope
from skillgate.judge import survey, tallies, verdict
from skillgate.judge.question import Comparison, Gap, Lack, Match, Origin, Purpose, Question, Reading, Trial
from skillgate.judge.reading import read
from skillgate.judge.result import CaseEdit, CaseResult, Key, Status, Verdict
from skillgate.judge.verdict import Answer
from skillgate.measure.digests import entry_digest
from skillgate.measure.evidence import NO_RUNS, Evidence
from skillgate.recordings import format1
from skillgate.recordings.recording import History, digests_of, terms_of
from skillgate.runners import MATCHER
from skillgate.skills.skill import Entry


@dataclass(frozen=True, kw_only=True)
class Past:
    """What is recorded of a skill, and the group that it is asked about."""

    history: History
    listings: Listings
    # The change leaves its entry alone, so the last verdict on it is replayed as it was reached.
    is_rechecked: bool = False
    # The change brings it into this group, or makes cases required. Counts from another listing say nothing of either.
    is_newcomer: bool = False
    newly_required: Collection[Key] = ()
    # The old and the new name that its plugin or its link gives it.
    renaming: tuple[str, str] | None = None
    # `record` is to bring the recording up to date.
    completes: bool = False
    # All that it is in.
    groups: Collection[str] = ()
    # Those that its files have tracks of, and that the settings do not name.
    other_runners: Collection[str] = ()

    @classmethod
    def of(cls, scope: Scope, group: str) -> "Past":
        change = scope.change
        return cls(
            history=scope.history(),
            listings=scope.listings(group),
            is_rechecked=scope.is_rechecked,
            is_newcomer=group in change.entered,
            newly_required=change.newly_required,
            renaming=change.renaming(group),
            completes=scope.completes,
            groups=change.groups,
            other_runners={*scope.recording, *change.old_recording} - {*scope.changes.settings.runners, MATCHER},
        )

    def surveys(self, question: Question) -> format1.SurveyReplay | None:
        own, committed, model = self.history
        if not own.surveys and not committed.surveys:
            return None
        is_probe = partial(self.listings.group.is_probe, question.name)
        return format1.SurveyReplay(own.surveys, committed.surveys, model, is_probe)


class _Replay(NamedTuple):
    """What one way makes of the recordings, and the question that this is an answer to."""

    reading: Reading
    asked: Question
    # False if it is only the best that the recordings can do, and an agent would do better.
    is_whole: bool = True

    @property
    def answer(self) -> Answer:
        return verdict.answer(self.asked, self.reading, NO_RUNS)

    @property
    def is_refusal(self) -> bool:
        return self.answer.verdict in (Verdict.REGRESSION, Verdict.ZERO_BASELINE)

    def with_cases(self, cases: Iterable[CaseResult]) -> "_Replay":
        return self._replace(reading=self.reading._replace(cases=tuple(cases)))


def match(question: Question, past: Past) -> Match:
    """A recording of today's listing answers. So does one whose siblings have all been recorded beside it since.

    Any other stands in for an agent, unless it passes an edit that was made apart from a sibling's.
    """
    history = past.history
    group = past.listings.group

    def lacking(gap: Gap) -> Match:
        return Match(gap=gap, begun=_begun(question, past))

    if past.renaming and question.purpose is Purpose.EDIT and past.renaming not in history.own.renamed.items():
        # The entry may be the same on both sides, so only the runs of these very listings tell of the new name.
        replay = _its_comparison(question, past)
        if not replay or replay.reading.is_outdated:
            return lacking(Gap(Lack.NAME, past.renaming))

    replay = _replay(question, past)
    is_outdated = not replay or replay.reading.is_outdated
    # The siblings whose present entry has never been recorded together with this one.
    strangers = []
    if is_outdated and history.current(question.entry):
        strangers = list(unmet(group, question.name, history.own))
    # A sibling that this change edits has a question of its own, which is asked beside this entry.
    apart = tuple(other.name for other in strangers if other.is_apart or other.name not in group.changed)
    if apart and question.purpose.has_two_sides and not (replay and replay.is_refusal):
        return lacking(Gap(Lack.APART, apart))
    if not replay:
        return lacking(_gap(question, past))
    if is_outdated and _has_an_untried_demand(question, past):
        return lacking(Gap(Lack.SIBLINGS))

    origin = Origin.RECORDED
    is_final = replay.is_whole
    if is_outdated:
        # The sibling that it fell short beside may be gone.
        may_have_recovered = replay.is_refusal or (past.completes and replay.answer.under is not None)
        if may_have_recovered or strangers or history.own.cleared or not history.own.beside:
            origin = Origin.OUTDATED
            # A sibling's edit is no reason to survey this skill again.
            is_final = not question.purpose.has_two_sides and not may_have_recovered
    if is_final or not question.trial.cases:
        return Match(replay.reading, replay.asked, origin, is_final=True)
    return Match(replay.reading, replay.asked, origin, begun=_begun(question, past))


def _replay(question: Question, past: Past) -> _Replay | None:
    """The answer of the first way that has one."""
    if not question.purpose.has_two_sides:
        return _as_it_stands(question, past)
    if past.is_rechecked and not question.follows and (refusal := _as_it_was_refused(question, past)):
        return refusal
    return (
        _its_comparison(question, past)
        or _two_surveys(question, past)
        or _chain(question, past)
        or _two_ends(question, past)
    )


def _has_an_untried_demand(question: Question, past: Past) -> bool:
    """Whether the change requires a case that was last run as an ordinary one."""
    own = past.history.own
    if not own.current or (question.purpose.has_two_sides and not own.beside):
        # The first releases ran the required cases of an edit, and did not mark them.
        return False
    demanded = question.standard.required.intersection(past.newly_required, own.current.cases)
    return not all(own.current.cases[key].is_required for key in demanded)


def _begun(question: Question, past: Past) -> Comparison | None:
    """The recorded runs of the question's very listings, from which measuring goes on."""
    recorded = past.history.comparisons_for(question)
    return next((found for found in recorded if found.sides.has_listings_of(question.trial.sides)), None)


# The ways to answer


def _as_it_stands(question: Question, past: Past) -> _Replay | None:
    """The present entry's own figures, for a question about one listing."""
    current = past.history.current(question.entry)
    if not current or not current.has_cases(case.prompt for case in question.cases):
        return None
    replay = _as_it_was_cleared(question, past)
    if question.purpose is Purpose.REQUIRED:
        asked = {case.key for case in question.cases}
        counts = tuple(current.result(key) for key in current.cases if key in asked)
        replay = _Replay(Reading(counts, agent=current.agent, is_outdated=replay.reading.is_outdated), question)
    cases = [_with_todays_label(case, question) for case in replay.reading.cases]
    replay = replay.with_cases(cases)

    today = with_alternatives(question, past.listings.group)
    if current.counted_as(today) != current and replay.is_refusal:
        # A case may now allow the skill that took it.
        return None
    # An edit is cleared on a run or two a case. They are too few to fail a skill by a floor that came later.
    if question.standard.needs_more_runs(cases):
        return None
    positives = [measured.tally for measured in current.own.values() if measured.should_trigger]
    has_a_slip = any(tally.rate < 1 and tally.runs < survey.fewest(True) for tally in positives)
    if has_a_slip and question.standard.min_recall and replay.answer.under is not None:
        return None
    return replay


def _as_it_was_refused(question: Question, past: Past) -> _Replay | None:
    """For an unchanged skill that has not been cleared: the comparisons that decided so, judged again.

    If none of them has the question's old entry, the first comparison with that entry serves.
    """
    history = past.history
    current = history.current(question.entry)
    if not current or not history.uncleared(question.entry):
        return None
    is_whole = current.has_cases(case.prompt for case in question.cases if case.edit is not CaseEdit.REMOVED)
    before = entry_digest(question.before)
    recorded = history.comparisons(question.entry)
    here = [found for found in recorded if found.sides.group == question.group]
    here = here or [found for found in recorded if found.sides.group not in past.groups]
    if any(found.decided and found.before == before for found in recorded):
        here = [found for found in here if found.decided]
    else:
        here = [found for found in here if found.before == before][:1]
    replays = [replay for found in here if (replay := _judged_again(question, found, past))]
    if replays and len(replays) == len(here):
        return _worst(replays)._replace(is_whole=is_whole)
    surveys = past.surveys(question)
    replay = _of_format_1(question, past, surveys.of_recheck(question)) if surveys else None
    return replay._replace(is_whole=is_whole) if replay else None


def _its_comparison(question: Question, past: Past) -> _Replay | None:
    """The recorded runs of these two entries. One among today's siblings is preferred."""
    replays = (_compared(question, recorded, past) for recorded in past.history.comparisons_for(question))
    return min(filter(None, replays), key=lambda replay: replay.reading.is_outdated, default=None)


def _compared(question: Question, recorded: Comparison, past: Past) -> _Replay | None:
    """The recorded comparison, read on today's cases. None if it does not answer the question."""
    listings = past.listings
    group = listings.group
    by_key = {case.key: case for case in recorded.cases}
    missing = {case.prompt for case in question.cases if case.key not in by_key}
    if missing and question.purpose is Purpose.BEST:
        missing -= group.ceded(question.name, recorded.sides.siblings)
    if missing:
        return None
    own = []
    for case in with_alternatives(question, group):
        if then := by_key.get(case.key):
            heirs = tuple(heir for heir in then.heirs if group.claims(heir, case.prompt))
            own.append(case._replace(old_name=then.old_name, name=then.name, heirs=heirs, context=then.context))
    probes = [case for case in recorded.cases if case.is_probe]
    reading = _read(question, recorded._replace(cases=(*own, *probes)), past)
    if not reading:
        return None
    for name in reading.charges:
        # A loss that a changed sibling was blamed for is unexplained once that sibling has changed again.
        if name not in group.changed or entry_digest(group.changed[name]) != recorded.sides.rivals[name]:
            return None

    is_outdated = not are_todays_sides(question, listings, recorded.sides)
    if is_outdated and question.purpose in (Purpose.NEW, Purpose.MOVED) and question.group != recorded.sides.group:
        # What it did in another group says nothing of this one.
        return None
    current = past.history.current(question.entry)
    if is_outdated and current and current.listing != recorded.sides.new:
        answer = verdict.answer(question, reading, NO_RUNS)
        if answer.verdict is Verdict.REGRESSION and not answer.has_loss:
            # It falls short of a floor, and the entry has been measured against that since.
            return None
    every_probe = listings.every_probe(question.name) if question.purpose.has_probes and listings.fits else None
    has_every_probe = all(key in by_key for key in every_probe or ())
    return _Replay(reading._replace(is_outdated=is_outdated), question, is_whole=has_every_probe)


def _two_surveys(question: Question, past: Past) -> _Replay | None:
    """Format 1's survey of each entry, compared by that format's own rule."""
    surveys = past.surveys(question)
    if not surveys:
        return None
    if question.purpose is Purpose.BEST:
        # Format 1 knows no best entry, and a branch that it recorded must still replay.
        assert question.follows
        current = past.history.current(question.entry)
        is_of_format_1 = not current or current.is_of_format_1
        return _Replay(Reading(), question) if is_of_format_1 and _two_surveys(question.follows, past) else None
    replay = _of_format_1(question, past, surveys.of_change(question))
    if replay and replay.reading.is_outdated and past.is_newcomer and question.purpose is Purpose.NEW:
        return None
    return replay


def _chain(question: Question, past: Past) -> _Replay | None:
    """Each edit from the old entry to this one passed, so the range does. Its figures are those of its two ends."""
    history = past.history
    own = history.own
    current = history.current(question.entry)
    old = entry_digest(question.before)
    if not current or own.cleared or not history.is_renewed or old not in own.lineage:
        return None
    if not current.has_cases(case.prompt for case in question.cases if case.edit is not CaseEdit.REMOVED):
        return None
    is_unrecorded = question.before and not history.committed.is_of(question.before)
    if is_unrecorded and any(history.is_spent(given) and old in given.against for given in own.accepted):
        # The baseline has gone back to an entry from before an accepted loss, and this would lose it again.
        return None

    last = _as_it_was_cleared(question, past).reading
    before = history.baseline(question.before)
    asked = {case.key: case for case in question.cases}
    cases = []
    for case in last.cases:
        if case.key not in asked and not (case.owner and question.purpose.has_probes):
            continue
        then = before.cases.get(case.key) if before and not before.is_zero else None
        case = case._replace(baseline=then.tally if then else None, edit=asked.get(case.key, case).edit, accepted="")
        cases.append(tallies.in_a_passed_range(_with_todays_label(case, question), question.standard))
    was_zero = before is not None and before.is_zero
    reading = Reading(tuple(cases), baseline_is_zero=was_zero, agent=current.agent, is_outdated=last.is_outdated)
    if verdict.answer(question, reading, NO_RUNS).has_loss or question.standard.needs_more_runs(cases):
        return None

    # A case that some of those edits were not judged on may have been lost by them, unless it is good now.
    good = {case.key for case in cases if case.candidate and case.candidate.good(case.should_trigger).rate == 1}
    is_covered = own.lineage[old].terms == terms_of(question, history.pinned_model) or good >= asked.keys()
    return _Replay(reading, question, is_whole=is_covered or question.purpose in (Purpose.NEW, Purpose.BEST))


def _two_ends(question: Question, past: Past) -> _Replay | None:
    """A measurement of each entry. Those are no pairs, so they can clear a range but never refuse it."""
    history = past.history
    listings = past.listings
    current = history.current(question.entry)
    # Format 1 replays by its own rule alone. A refusal may rest on more than the counts show.
    if not current or current.is_of_format_1 or history.own.cleared:
        return None
    before = history.baseline(question.before)
    if (question.before and before in (None, current)) or not current.has_cases(case.prompt for case in question.cases):
        return None
    is_outdated = not listings.is_todays(question.entry, current.listing, current.siblings)
    if is_outdated and past.is_newcomer and question.purpose is Purpose.NEW:
        return None

    own = [
        current.result(case.key)._replace(should_trigger=case.should_trigger, edit=case.edit) for case in question.cases
    ]
    probes = [current.result(key) for key in current.cases if key.owner and question.purpose.has_probes]
    probes = [probe for probe in probes if not probe.stolen or listings.group.still_holds(question.name, probe)]
    if before and not before.is_zero:
        then = {key: measured.tally for key, measured in before.cases.items()}
        compared = [case._replace(baseline=then.get(case.key)) for case in own + probes]
        old_listing = sides_of(question, listings, listings.as_recorded(question.name, before.siblings)).sides.old
        cases = tallies.cleared(
            compared, question.standard, misses_excuse=before.was_run_on(old_listing, current.agent)
        )
    else:
        cases = tallies.cleared(probes, question.standard, misses_excuse=False)
        cases = None if cases is None else (*own, *cases)
    if cases is None or question.standard.needs_more_runs(cases):
        return None
    was_zero = before is not None and before.is_zero
    reading = Reading(cases, baseline_is_zero=was_zero, agent=current.agent, is_outdated=is_outdated)
    return _Replay(reading, question, is_whole=False)


# What the ways share


def _as_it_was_cleared(question: Question, past: Past) -> _Replay:
    """The recorded cases, with the baseline's figures where the comparisons that cleared them still apply."""
    history = past.history
    current = history.current(question.entry)
    assert current
    if current.is_of_format_1 and history.own.surveys and (surveys := past.surveys(question)):
        baseline = history.own.surveys.baseline
        before = baseline.listed if baseline else None
        asked = _asked_then(question, Purpose.EDIT if before else Purpose.SURVEY, before, digests_of(before), history)
        if replay := _of_format_1(asked, past, surveys.of_recheck(asked)):
            return replay

    own = {key: current.result(key) for key in current.cases if not key.owner}
    replays = []
    for recorded in history.comparisons(question.entry):
        is_behind_it = recorded.decided and current.was_run_on(recorded.sides.new, recorded.agent)
        if is_behind_it and (replay := _judged_again(question, recorded, past)):
            # A case that went since is left out. One that came has no baseline, and counts towards recall alone.
            cases = {case.key: case for case in replay.reading.cases if case.owner or case.key in own}
            cases = own | cases if recorded.purpose.has_probes else cases
            replays.append(replay.with_cases(cases.values()))
    if replays and replays[0].asked.purpose.has_probes:
        return _worst(replays) if question.purpose is Purpose.SURVEY else replays[0]
    is_outdated = not past.listings.is_todays(question.entry, current.listing, current.siblings)
    return _Replay(Reading(tuple(own.values()), agent=current.agent, is_outdated=is_outdated), question)


def _judged_again(question: Question, recorded: Comparison, past: Past) -> _Replay | None:
    """The comparison as it was asked then, with today's acceptances and floors."""
    history = past.history
    known = [found.entry for found in history.measurements] + [found.entry for found in history.own.lineage.values()]
    before = next((entry for entry in known if entry_digest(entry) == recorded.before), None)
    asked = _asked_then(question, recorded.purpose, before, [recorded.before], history)
    reading = _read(asked, recorded, past)
    if not reading:
        return None
    is_outdated = not past.listings.is_todays(question.entry, recorded.sides.new, recorded.sides.siblings)
    # The siblings that changed with it are checked against their own recordings.
    return _Replay(reading._replace(charges={}, is_outdated=is_outdated), asked)


def _read(question: Question, recorded: Comparison, past: Past) -> Reading | None:
    """What the recorded runs show, or None if some are lacking. A query that is no longer a sibling's is not stolen."""
    still_holds = partial(past.listings.group.still_holds, question.name)
    reading = read(question, Trial(recorded.sides, recorded.cases), Evidence(), recorded)
    if reading.wanted:
        return None
    cases = tuple(
        case for case in reading.cases if not case.owner or case.status is not Status.LOST or still_holds(case)
    )
    is_surveyed = question.purpose is Purpose.NEW or reading.baseline_is_zero
    if len(cases) < len(reading.cases) and not is_surveyed and not any(case.status is Status.LOST for case in cases):
        # The rule stopped at that theft, so an edit's other cases have no more runs than screening gave them.
        unmarked = [case._replace(status=Status.NONE) for case in cases]
        cleared = tallies.cleared(unmarked, question.standard, misses_excuse=True)
        if cleared is None:
            return None
        cases = cleared
    charges = tuple(filter(still_holds, recorded.charges))
    return reading._replace(cases=cases, comparison=recorded._replace(charges=charges))


def _of_format_1(question: Question, past: Past, found: tuple[format1.Survey, Reading] | None) -> _Replay | None:
    """What format 1's surveys showed, and whether that is outdated."""
    if not found:
        return None
    after, reading = found
    # It has the new siblings on both sides, so it cannot judge a change to two skills.
    is_outdated = any(name != question.name for name in past.listings.group.changed)
    is_outdated = is_outdated or not after.is_among(past.listings.entries_today(question.name, after.context.siblings))
    return _Replay(reading._replace(is_outdated=is_outdated), question)


def _asked_then(
    question: Question, purpose: Purpose, before: Entry | None, against: Collection[str], history: History
) -> Question:
    """The question with a recorded comparison's purpose and old entry, and the acceptances against that entry."""
    standard = history.standard(question.entry, against, is_recheck=True)
    if not purpose.is_follow_up:
        standard = standard._replace(min_recall=question.standard.min_recall, required=question.standard.required)
    return replace(question, purpose=purpose, before=before, standard=standard)


def _with_todays_label(case: CaseResult, question: Question) -> CaseResult:
    """Gives a required case the label that it has today. Any other keeps the one that it was judged by."""
    if case.key not in question.standard.required:
        return case
    labels = {asked.key: asked.should_trigger for asked in question.cases if asked.edit is not CaseEdit.RELABELLED}
    return case._replace(should_trigger=labels.get(case.key, case.should_trigger))


def _worst(replays: Sequence[_Replay]) -> _Replay:
    return max(replays, key=lambda replay: replay.answer.verdict.weight)


# Where none answers


def _gap(question: Question, past: Past) -> Gap:
    """Why no way answered: the first thing that the recordings lack."""
    history = past.history
    entry = question.entry
    current = history.current(entry)
    if not history.measurements:
        return Gap(Lack.RUNNER, (min(past.other_runners),)) if past.other_runners else Gap(Lack.RECORDING)
    if not current:
        latest = history.measurements[0]
        if latest.entry and latest.entry != entry:
            differing = [key for key, old, new in zip(Entry._fields, latest.entry, entry, strict=True) if old != new]
            # An alias is what the file's `name` field says.
            return Gap(Lack.ENTRY, tuple(dict.fromkeys(key.replace("alias", "name") for key in differing)))
        if not latest.agent.suits(history.pinned_model):
            return Gap(Lack.MODEL, (latest.agent.model,))
        return Gap(Lack.RECORDING)

    compared = [found for found in history.own.comparisons if found.before == entry_digest(question.before)]
    recorded = set(current.cases)
    if question.purpose.has_two_sides:
        recorded = recorded.union(*(found.runs for found in compared))
    if missing := tuple(case.prompt for case in question.cases if case.key not in recorded):
        return Gap(Lack.QUERY, missing)
    if not question.purpose.has_two_sides:
        return Gap(Lack.RUNS)
    if question.trial.sides in [found.sides for found in compared]:
        return Gap(Lack.RUNS)
    if compared or (past.is_newcomer and question.purpose is not Purpose.BEST):
        return Gap(Lack.SIBLINGS)
    if question.purpose is Purpose.BEST:
        return Gap(Lack.BEST)
    if surveys := past.surveys(question):
        old, new = surveys.survey_of(question.before), surveys.survey_of(entry)
        if old and new and not old.shares_context(new):
            return Gap(Lack.CONTEXT, agents=(old.agent, new.agent))
    return Gap(Lack.BASELINE)
