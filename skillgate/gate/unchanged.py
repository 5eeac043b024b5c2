"""The tasks for a skill whose entry did not change, and that is checked against its recording."""

from collections.abc import Sequence
from dataclasses import replace

from skillgate.gate.replay import Replay
from skillgate.gate.request import Mode
from skillgate.gate.staging import Staging
from skillgate.gate.surveys import SurveyReplay
from skillgate.gate.tasks import TaskMaker
from skillgate.judge import survey
from skillgate.judge.result import CaseResult, Key, candidate_figures
from skillgate.judge.standard import Standard
from skillgate.judge.task import Comparison, Measurement, Purpose, Reading, Task
from skillgate.measure.digests import entry_digest
from skillgate.recordings.history import digests_of


def tasks(makers: Sequence[TaskMaker]) -> list[Task]:
    """`makers` has one for each of the skill's groups."""
    groups = [_InOneGroup(maker) for maker in makers]
    last_cleared = makers[0].history.pending_baseline(makers[0].entry)
    if not last_cleared:
        return _where_it_was_measured(groups).of_cleared_entry()
    if not last_cleared.entry:
        # It was refused as a newcomer, and so only in the groups that it entered.
        groups = list(filter(_InOneGroup.was_decided_here, groups)) or groups
    return [task for group in groups for task in group.of_uncleared_entry(last_cleared)]


def _where_it_was_measured(groups: Sequence["_InOneGroup"]) -> "_InOneGroup":
    if len(groups) == 1:
        return groups[0]
    return next(filter(_InOneGroup.was_measured_here, groups), groups[0])


class _InOneGroup:
    def __init__(self, maker: TaskMaker) -> None:
        self._maker = maker
        self._history = maker.history
        self._request = maker.request
        self._completes = maker.plan.completes
        self._staging = Staging(maker.listings, maker.entry, as_before=False)
        self._replay = Replay(maker.history, self._staging)
        self._current = maker.history.current(maker.entry)

    def was_measured_here(self) -> bool:
        if not self._current:
            return False
        return not self._staging.is_outdated(self._current.listing, self._current.siblings)

    def was_decided_here(self) -> bool:
        return any(map(self._is_of_this_group, _deciding(self._replay.comparisons)))

    def _is_of_this_group(self, comparison: Comparison) -> bool:
        """One from a group that the skill is no longer in counts for its first."""
        recorded_in = comparison.sides.group
        if recorded_in == self._maker.group:
            return True
        return self._maker.is_first_group and recorded_in not in self._maker.plan.change.groups

    def of_cleared_entry(self) -> list[Task]:
        """For an entry that passed, or that no recording speaks against."""
        if self._request.mode is Mode.LIVE:
            return self._drift_or_survey()
        if self._current and self._request.reuses:
            return self._replayed_or_surveyed(self._current)
        if self._completes:
            return self._survey()
        return []

    def of_uncleared_entry(self, last_cleared: Measurement) -> list[Task]:
        """Only `record` and live mode measure a refusal again. A check replays it."""
        is_measured_again = self._completes or self._request.mode is Mode.LIVE
        if self._current and not is_measured_again:
            replayed = self._replayed_refusal(last_cleared) or self._of_format_1(last_cleared)
            if replayed:
                return replayed
        return self._maker.of_uncleared_entry(last_cleared)

    def _replayed_refusal(self, last_cleared: Measurement) -> list[Task]:
        """Empty unless all of it replays."""
        replayed = [self._judged_again(comparison) for comparison in self._behind_the_refusal(last_cleared)]
        if all(task.replay for task in replayed):
            return replayed
        return []

    def _behind_the_refusal(self, last_cleared: Measurement) -> list[Comparison]:
        """Those that decided it. If they were with another entry than this one, a comparison with this one."""
        before = entry_digest(last_cleared.entry)
        recorded = self._replay.comparisons
        of_this_group = list(filter(self._is_of_this_group, recorded))
        if before in [comparison.before for comparison in _deciding(recorded)]:
            return _deciding(of_this_group)
        return [comparison for comparison in of_this_group if comparison.before == before][:1]

    def _judged_again(self, comparison: Comparison) -> Task:
        entries = {entry_digest(found.entry): found.entry for found in self._history.measurements}
        task = self._maker.blank(
            comparison.purpose, entries.get(comparison.before), [comparison.before], is_rechecked=True
        )
        reading = self._replay.read(task, comparison)
        if not reading:
            return task
        is_outdated = self._staging.is_outdated(comparison.sides.new, comparison.sides.siblings)
        # The siblings that changed with it are checked against their own recordings.
        return replace(task, replay=reading._replace(charges={}, is_outdated=is_outdated))

    def _of_format_1(self, last_cleared: Measurement | None) -> list[Task]:
        replay = SurveyReplay(self._history, self._staging)
        before = replay.reference(last_cleared)
        purpose = Purpose.EDIT if before else Purpose.SURVEY
        task = self._maker.blank(purpose, before, digests_of(before), is_rechecked=True)
        if reading := replay.of_unchanged(task):
            return [replace(task, replay=reading)]
        return []

    def _replayed_or_surveyed(self, current: Measurement) -> list[Task]:
        replayed = self._replayed(current)
        standard = replayed[0].standard
        reading = replayed[0].replay
        assert reading
        if _rests_on_too_few_runs(reading, standard, current):
            return self._survey() or replayed
        if not self._completes:
            return replayed
        if not current.has_cases(self._maker.present_cases()):
            return self._survey(current)
        if _may_have_recovered(reading, standard, current):
            return [replace(task, replay=reading) for task in self._survey()] or replayed
        return replayed

    def _replayed(self, current: Measurement) -> list[Task]:
        """The recorded cases, with the baseline's figures where the comparisons that cleared them still apply."""
        if current.is_of_format_1:
            surveyed = self._of_format_1(None)
            if surveyed:
                return surveyed
        compared = self._comparisons_that_cleared(current)
        if compared and compared[0].purpose.has_probes:
            return compared
        is_outdated = self._staging.is_outdated(current.listing, current.siblings)
        reading = Reading(cases=tuple(_own_results(current).values()), agent=current.agent, is_outdated=is_outdated)
        return [replace(self._blank(Purpose.SURVEY), replay=reading)]

    def _comparisons_that_cleared(self, current: Measurement) -> list[Task]:
        found = []
        for comparison in _deciding(self._replay.comparisons):
            if not current.is_of(comparison.sides.new, comparison.agent):
                continue
            task = self._judged_again(comparison)
            if task.replay:
                found.append(replace(task, replay=_on_the_cases_of(current, task.replay, task.purpose)))
        return found

    def _blank(self, purpose: Purpose) -> Task:
        return self._maker.blank(purpose, None, (), is_rechecked=True)

    def _drift_or_survey(self) -> list[Task]:
        # A recording of any model will do here: trying out a new one is a way to look for drift.
        recorded = self._history.own.current
        if recorded and recorded.entry == self._maker.entry:
            return self._survey(recorded, Purpose.DRIFT)
        return self._survey()

    def _survey(self, known: Measurement | None = None, purpose: Purpose = Purpose.SURVEY) -> list[Task]:
        """`known` is the measurement that a survey adds to, or that drift is looked for against."""
        cases = self._maker.present_cases()
        if not cases:
            return []
        siblings = None
        if known and not known.is_of_format_1:
            siblings = known.siblings
        task = self._staging.measurable(self._blank(purpose), cases, with_probes=self._request.save, siblings=siblings)
        assert task.comparison
        if known and purpose is Purpose.SURVEY:
            task = replace(task, comparison=task.comparison._replace(agent=known.agent))
        return [replace(task, earlier=known)]


def _deciding(comparisons: Sequence[Comparison]) -> list[Comparison]:
    return [comparison for comparison in comparisons if comparison.decided]


def _own_results(current: Measurement) -> dict[Key, CaseResult]:
    return {key: current.result(key) for key in current.cases if not key.owner}


def _on_the_cases_of(current: Measurement, reading: Reading, purpose: Purpose) -> Reading:
    """A case that went since is left out. One that came has no baseline, and counts towards recall alone."""
    own = _own_results(current)
    cases = {case.key: case for case in reading.cases if case.owner or case.key in own}
    if purpose.has_probes:
        cases = own | cases
    return reading._replace(cases=tuple(cases.values()))


def _is_under_min_recall(reading: Reading, standard: Standard) -> bool:
    if not standard.min_recall:
        return False
    return standard.is_missed_by(candidate_figures(reading.cases))


def _rests_on_too_few_runs(reading: Reading, standard: Standard, current: Measurement) -> bool:
    """An edit is cleared on a run or two a case. They are too few to fail a skill by a floor that came later."""
    if standard.needs_more_runs(reading.cases):
        return True
    if not _is_under_min_recall(reading, standard):
        return False
    positives = [measured.tally for measured in current.own.values() if measured.should_trigger]
    return any(tally.rate < 1 and tally.runs < survey.fewest(True) for tally in positives)


def _may_have_recovered(reading: Reading, standard: Standard, current: Measurement) -> bool:
    """Whether it fell short among other siblings. The one that took its queries may be gone."""
    if not reading.is_outdated:
        return False
    if current.is_zero or _is_under_min_recall(reading, standard):
        return True
    return any(map(standard.is_unmet, reading.cases))
