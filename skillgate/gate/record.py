"""A skill's track once it has been judged. It is made from the answers alone, and starts no run."""

from collections.abc import Collection, Mapping, Sequence

from skillgate.changes.cases import required
from skillgate.gate import accept
from skillgate.gate.outcome import Outcome
from skillgate.judge.question import Comparison, Measured, Measurement, Origin, Purpose
from skillgate.judge.result import Verdict
from skillgate.judge.verdict import Answer
from skillgate.measure.digests import entry_digest
from skillgate.recordings import best
from skillgate.recordings.recording import Ancestor, Beside, History, Track, terms_of
from skillgate.skills.skill import Entry


def track_of(outcome: Outcome, passed: Collection[str]) -> Track:
    """What is to be saved. `passed` has the folders of the call's skills that this runner let through."""
    scope, change = outcome.scope, outcome.change
    old = scope.history().own
    if outcome.overall.verdict is Verdict.DRIFT:
        # The recorded figures stay until the user gives them up.
        return old

    silent = old.silent
    if any(case.needs_its_skill for case in change.evals.cases):
        silent = ()
    elif scope.undrafted and scope.undrafted.is_zero:
        silent = tuple(sorted({*silent, entry_digest(change.old_entry)}))
    accepted = accept.naming_their_baselines(old.accepted, outcome) if outcome.is_measured else old.accepted
    # Both sides of a conflict keep what they accepted, and the next edit shows what is repaired.
    if (scope.request.is_of_work_tree or scope.request.stages) and not scope.selected.is_mended:
        accepted = accept.without_repairs(accepted, outcome)

    is_new = outcome.is_measured and outcome.answers[0].is_new
    is_same_entry = old.is_of(change.after.listed)
    # Surveys of format 1 can answer for an entry that is not the recorded one, and leave no runs to keep.
    if not outcome.is_measured or not (is_new or is_same_entry):
        return old._replace(silent=silent, accepted=accepted)

    starts_afresh = is_new and not (is_same_entry and scope.request.reuses)
    current = _current(old, outcome)
    beside = _beside(outcome) if any(answer.is_new for answer in outcome.answers) else old.beside
    cleared, mark = _references(old, current, outcome)
    return Track(
        current=current,
        cleared=cleared,
        best=mark,
        comparisons=_comparisons(() if starts_afresh else old.comparisons, outcome),
        accepted=accepted,
        paths=change.after.paths if is_new else old.paths,
        beside=beside,
        lineage=_lineage(cleared, outcome, passed) if beside else old.lineage,
        renamed=_renamed(old.renamed, outcome) if beside else old.renamed,
        silent=silent,
        surveys=None if starts_afresh else old.surveys,
    )


def _current(old: Track, outcome: Outcome) -> Measurement:
    """The present entry's counts, on the cases that it has today and with their labels."""
    first = outcome.answers[0]
    assert first.question and first.reading
    judged_as_required = required(outcome.change.evals.cases)
    if first.is_new:
        comparison = first.reading.comparison
        assert comparison
        counts = {
            case.key: Measured(
                case.should_trigger, case.candidate, case.taken_by, case.went_to, alternatives=case.alternatives
            )
            for case in first.reading.cases
            if case.candidate
        }
        sides = comparison.sides
        found = Measurement(first.question.entry, comparison.agent, sides.siblings, sides.new, counts, comparison.usage)
    else:
        assert old.current
        found = old.current
        if not outcome.scope.completes or found.is_of_format_1:
            return found
        if first.reading.is_outdated or not old.beside:
            judged_as_required = outcome.change.newly_required

    present = outcome.change.labels
    cases = {}
    for key, measured in found.cases.items():
        if key.owner:
            cases[key] = measured
        elif key.prompt in present:
            is_required = measured.is_required or key in judged_as_required
            cases[key] = measured._replace(should_trigger=present[key.prompt], is_required=is_required)
    return found._replace(cases=cases)


def _beside(outcome: Outcome) -> Beside:
    """The siblings of each group that fits a listing, and of the others those that were listed."""
    listed: set[str] = set()
    for answer in outcome.answers:
        if answer.reading and answer.reading.comparison:
            listed.update(answer.reading.comparison.sides.siblings)
    every = list(map(outcome.scope.listings, outcome.change.groups))
    entries = set()
    for listings in every:
        names = listings.group.folders.keys() if listings.fits else listings.group.folders.keys() & listed
        entries |= {listings.group.member(name).new for name in names - {outcome.change.after.name}}
    return Beside(frozenset(map(entry_digest, filter(None, entries))), all(listings.fits for listings in every))


def _comparisons(old: Sequence[Comparison], outcome: Outcome) -> tuple[Comparison, ...]:
    """The new ones, and those old ones that none of them supersedes."""
    deciding = [*outcome.answers, *outcome.owed]
    new: list[Comparison] = []
    replayed = []
    for index, answer in enumerate(deciding + [answer for other in outcome.others for answer in other.answers]):
        comparison = answer.reading.comparison if answer.reading else None
        if comparison and not answer.is_new:
            replayed.append(comparison.sides)
        elif comparison and comparison.purpose.has_two_sides and not _is_among(comparison, new):
            new.append(comparison._replace(decided=index < len(deciding)))

    kept = []
    for comparison in old:
        # Any of the new ones may supersede one from a group that the skill has left.
        has_left = comparison.sides.group not in outcome.change.groups
        successors = [found for found in new if has_left or found.sides.group == comparison.sides.group]
        # A case added later may tell against the branch, but does not reopen the edit that was cleared.
        still_decides = comparison.decided and not any(found.decided for found in successors)
        if still_decides or (comparison.sides in replayed and not _is_among(comparison, successors)):
            kept.append(comparison)
        elif not any(_has_same_entries(comparison, found) for found in successors):
            kept.append(comparison._replace(decided=False))
    return tuple(sorted([*new, *kept], key=lambda comparison: (not comparison.decided, comparison.purpose.rank)))


def _has_same_entries(one: Comparison, other: Comparison) -> bool:
    return one.purpose == other.purpose and one.before == other.before


def _is_among(comparison: Comparison, others: Sequence[Comparison]) -> bool:
    """Whether one of them asks the same, whatever its runs."""

    def asked(found: Comparison) -> object:
        return found.sides, [
            (case.key, case.should_trigger, case.heirs, case.alternatives, case.edit) for case in found.cases
        ]

    return any(_has_same_entries(comparison, other) and asked(comparison) == asked(other) for other in others)


def _references(old: Track, current: Measurement, outcome: Outcome) -> tuple[Measurement | None, Measurement | None]:
    """What its later edits are compared with besides `current`: the last entry that passed, and the best one."""
    scope = outcome.scope
    history = scope.history()
    is_as_recorded = scope.is_rechecked and not any(answer.is_new for answer in outcome.answers)
    if is_as_recorded and not history.uncleared(current.entry):
        return old.cleared, old.best
    mark = history.mark(is_recheck=scope.is_rechecked)
    mark = mark.without_probes() if mark and mark.entry else None
    if last_cleared := _last_cleared_instead(outcome):
        return last_cleared.without_probes(), None if mark and mark.entry == last_cleared.entry else mark

    first = outcome.answers[0].question
    if not mark or not first or current.is_of_format_1:
        return None, None
    if current.is_zero:
        return None, None if mark.is_zero else mark
    if first.standard.is_accepted:
        return None, None
    compared = [answer for answer in outcome.answers if answer.question and answer.question.before == mark.entry]
    mark = best.after_passing(mark, current, compared[0].cases if compared else ())
    return None, None if mark is current else mark


def _last_cleared_instead(outcome: Outcome) -> Measurement | None:
    """The last entry that passed, if the skill's present one has not passed against it."""
    history = outcome.scope.history()
    change = outcome.change
    for answer in outcome.owed:
        if answer.has_loss or answer.verdict is Verdict.UNMEASURED:
            return history.committed.uncleared(change.old_entry) or _old_side(answer, outcome)
    failed = [answer for answer in outcome.answers if answer.has_loss]
    if not failed:
        return None
    if outcome.scope.is_rechecked:
        return history.uncleared(change.after.listed) or _old_side(failed[0], outcome)
    # Even after a fall against the best entry, the last one that passed is the first question's.
    is_of_a_move = failed[0].question and failed[0].question.purpose is Purpose.MOVED
    return _old_side(failed[0] if is_of_a_move else outcome.answers[0], outcome)


def _old_side(answer: Answer, outcome: Outcome) -> Measurement:
    """The counts of the entry that the answer compares with: its recorded ones, if those have every case."""
    question = answer.question
    reading = answer.reading or outcome.answers[0].reading
    assert question and reading and reading.agent
    cases = {
        case.key: Measured(case.should_trigger, case.baseline, alternatives=case.alternatives)
        for case in answer.cases
        if case.baseline and not case.owner
    }
    recorded = outcome.scope.history().baseline(question.before)
    if recorded and cases.keys() <= recorded.cases.keys():
        return recorded._replace(among=question.among)
    siblings = reading.comparison.sides.siblings if reading.comparison else ()
    # Some of its counts may be from an earlier recording, so it names no listing, and its misses excuse nothing.
    return Measurement(question.before, reading.agent, siblings, listing="", cases=cases, among=question.among)


def _lineage(cleared: Measurement | None, outcome: Outcome, passed: Collection[str]) -> Mapping[str, Ancestor]:
    """Each old entry that it has passed against, after those which that one descends from."""
    history = outcome.scope.history()
    lineage = dict(history.own.lineage) if history.own.is_of(outcome.change.after.listed) else {}
    if cleared:
        return lineage or _ancestors(cleared.entry, history)

    for of_base in (outcome, *outcome.others):
        answers = [*of_base.answers, *of_base.owed]
        has_passed = all(_is_a_link(answer, of_base, passed) for answer in answers)
        is_as_it_was = of_base.scope.is_rechecked and not history.own.cleared
        for answer in answers:
            question = answer.question
            assert question
            old = entry_digest(question.before)
            if not answer.is_new and (is_as_it_was or old in lineage):
                continue
            if not question.before and question.purpose is not Purpose.NEW:
                continue
            if answer.has_loss:
                # Small losses have added up since that entry, unless it is the one that has just been passed against.
                if question.before != outcome.change.old_entry:
                    lineage.pop(old, None)
            elif has_passed and question.purpose in (Purpose.NEW, Purpose.BEST):
                lineage = lineage if old in lineage else {old: Ancestor(question.before), **lineage}
            elif has_passed:
                terms = terms_of(question, history.pinned_model)
                for digest, ancestor in _ancestors(question.before, of_base.scope.history()).items():
                    lineage.setdefault(digest, ancestor if ancestor.terms == terms else Ancestor(ancestor.entry))
                was_zero = answer.reading and answer.reading.baseline_is_zero
                lineage[old] = Ancestor(None if was_zero else question.before, terms)
    return lineage


def _ancestors(entry: Entry | None, history: History) -> Mapping[str, Ancestor]:
    for track in (history.committed, history.own):
        if track.reference and track.reference.entry == entry and track.lineage:
            return track.lineage
    return {}


def _is_a_link(answer: Answer, outcome: Outcome, passed: Collection[str]) -> bool:
    """Whether it shows that nothing was lost, but for what was accepted here or by the sibling that took it."""
    if not answer.question or not answer.reading or answer.origin is Origin.OUTDATED:
        return False
    folders = outcome.scope.changes.group(answer.question.group).folders
    return (
        not answer.has_loss and not answer.is_zero and all(folders[name] in passed for name in answer.reading.charges)
    )


def _renamed(earlier: Mapping[str, str], outcome: Outcome) -> Mapping[str, str]:
    """With each new name from a plugin or a link that has passed against the old one."""
    renamed = dict(earlier)
    for of_base in (outcome, *outcome.others):
        for answer in of_base.answers:
            renaming = answer.question and of_base.change.renaming(answer.question.group)
            if renaming and answer.reading and not answer.has_loss:
                old, new = renaming
                renamed = {first: new if last == old else last for first, last in renamed.items() if first != new}
                renamed[old] = new
    return renamed
