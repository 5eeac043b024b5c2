"""The tasks for a skill whose entry did not change, and that is held to its recording."""

from collections.abc import Sequence
from dataclasses import replace

from skillgate.gate.replay import Replay
from skillgate.gate.staging import Staging
from skillgate.gate.surveys import SurveyReplay
from skillgate.gate.tasks import Tasks
from skillgate.judge import survey
from skillgate.judge.result import CaseResult, Key, candidate_figures
from skillgate.judge.task import Comparison, Measurement, Purpose, Reading, Task
from skillgate.measure.digests import entry_digest
from skillgate.recordings.history import digests_of


def of_held(makers: Sequence[Tasks], *, completes: bool, is_live: bool, with_probes: bool) -> list[Task]:
    """`makers` has one for each of the skill's groups."""
    helds = [Held(maker, completes=completes, is_live=is_live, with_probes=with_probes) for maker in makers]
    debt = makers[0].history.debt(makers[0].entry)
    if not debt:
        recorded_in = (held for held in helds if len(helds) > 1 and held.was_measured_here())
        return next(recorded_in, helds[0]).tasks()
    if not debt.entry:
        # It was refused as a newcomer, and so only in the groups that it entered.
        helds = [held for held in helds if held.was_decided_here()] or helds
    return [task for held in helds for task in held.owing(debt)]


class Held:
    """In one group."""

    def __init__(self, tasks: Tasks, *, completes: bool, is_live: bool, with_probes: bool) -> None:
        """`completes` is whether the recording is to be brought up to date."""
        self._tasks = tasks
        self._history = tasks.history
        self._entry = tasks.entry
        self._completes = completes
        self._is_live = is_live
        self._with_probes = with_probes
        self._staging = Staging(tasks.listings, tasks.entry, as_before=False)
        self._replay = Replay(tasks.history, self._staging)
        self._current = tasks.history.current(tasks.entry)

    def was_measured_here(self) -> bool:
        current = self._current
        return bool(current and not self._staging.is_outdated(current.listing, current.siblings))

    def was_decided_here(self) -> bool:
        return any(found.decided and self._is_of_this_group(found) for found in self._replay.comparisons)

    def _is_of_this_group(self, comparison: Comparison) -> bool:
        """One from a group that the skill is no longer in counts for its first."""
        tasks, recorded = self._tasks, comparison.sides.group
        return recorded == tasks.group or (tasks.is_first and recorded not in tasks.change.groups)

    def tasks(self) -> list[Task]:
        if self._is_live:
            return self._survey_again()
        if self._current and self._tasks.reuses:
            return self._recorded(self._current)
        if self._completes:
            return self._survey()
        return []

    def owing(self, debt: Measurement) -> list[Task]:
        """Only `record` measures a refusal again. A check replays it."""
        if not self._current or self._completes or self._is_live:
            return self._tasks.of_debt(debt)
        return self._refusal(debt) or self._of_format_1(debt) or self._tasks.of_debt(debt)

    def _refusal(self, debt: Measurement) -> list[Task]:
        owed = entry_digest(debt.entry)
        own = list(filter(self._is_of_this_group, self._replay.comparisons))
        comparisons = [found for found in own if found.decided]
        if not any(found.decided and found.before == owed for found in self._replay.comparisons):
            comparisons = [found for found in own if found.before == owed][:1]
        tasks = [self._judged_again(comparison) for comparison in comparisons]
        return tasks if all(task.replay for task in tasks) else []

    def _judged_again(self, comparison: Comparison) -> Task:
        entries = {entry_digest(found.entry): found.entry for found in self._history.measurements}
        task = self._tasks.bare(comparison.purpose, entries.get(comparison.before), [comparison.before], is_held=True)
        reading = self._replay.read(task, comparison)
        if not reading:
            return task
        is_outdated = self._staging.is_outdated(comparison.sides.new, comparison.sides.siblings)
        # The rivals of that day answer to their own recordings.
        return replace(task, replay=reading._replace(charges={}, is_outdated=is_outdated))

    def _of_format_1(self, debt: Measurement | None) -> list[Task]:
        replay = SurveyReplay(self._history, self._staging)
        before = replay.reference(debt)
        task = self._tasks.bare(Purpose.EDIT if before else Purpose.SURVEY, before, digests_of(before), is_held=True)
        reading = replay.of_held(task)
        return [replace(task, replay=reading)] if reading else []

    def _recorded(self, current: Measurement) -> list[Task]:
        tasks = self._cleared(current)
        first = tasks[0]
        assert first.replay
        if self._rests_on_too_few_runs(first, current):
            return self._survey() or tasks
        if not self._completes:
            return tasks
        if any(Key(prompt) not in current.cases for prompt in self._tasks.present_cases()):
            return self._survey(current)
        if first.replay.is_outdated and (current.is_zero or self._falls_short(first)):
            # The sibling that took its queries may be gone.
            return [replace(anew, replay=first.replay) for anew in self._survey()] or tasks
        return tasks

    def _cleared(self, current: Measurement) -> list[Task]:
        """The recorded cases, with the baseline's figures where the comparisons that cleared them still apply."""
        if current.is_of_format_1 and (surveyed := self._of_format_1(None)):
            return surveyed
        decided = [comparison for comparison in self._replay.comparisons if comparison.decided]
        tasks = [self._judged_again(found) for found in decided if current.is_of(found.sides.new, found.agent)]
        tasks = [_on_the_cases_of(current, task, task.replay) for task in tasks if task.replay]
        if tasks and tasks[0].purpose.has_probes:
            return tasks
        is_outdated = self._staging.is_outdated(current.listing, current.siblings)
        reading = Reading(tuple(_own_results(current).values()), agent=current.agent, is_outdated=is_outdated)
        return [replace(self._bare(Purpose.SURVEY), replay=reading)]

    def _falls_short(self, task: Task) -> bool:
        assert task.replay
        return self._is_under_min_recall(task) or any(map(task.standard.is_unmet, task.replay.cases))

    def _is_under_min_recall(self, task: Task) -> bool:
        if not task.standard.min_recall or not task.replay:
            return False
        return task.standard.is_missed_by(candidate_figures(task.replay.cases))

    def _rests_on_too_few_runs(self, task: Task, current: Measurement) -> bool:
        """An edit is cleared on a run or two a case. They are too few to hold a skill to a floor that came later."""
        if task.replay and task.standard.needs_more_runs(task.replay.cases):
            return True
        if not self._is_under_min_recall(task):
            return False
        missed = [found.tally for found in current.own.values() if found.should_trigger and found.tally.rate < 1]
        return any(tally.runs < survey.fewest(True) for tally in missed)

    def _bare(self, purpose: Purpose) -> Task:
        return self._tasks.bare(purpose, None, (), is_held=True)

    def _survey(self, known: Measurement | None = None, purpose: Purpose = Purpose.SURVEY) -> list[Task]:
        cases = self._tasks.present_cases()
        if not cases:
            return []
        siblings = known.siblings if known and not known.is_of_format_1 else None
        task = self._staging.measurable(self._bare(purpose), cases, with_probes=self._with_probes, siblings=siblings)
        assert task.comparison
        if known and purpose is Purpose.SURVEY:
            task = replace(task, comparison=replace(task.comparison, agent=known.agent))
        return [replace(task, earlier=known)]

    def _survey_again(self) -> list[Task]:
        # A recording of any model will do here: trying out a new one is a way to look for drift.
        recorded = self._history.own.current
        if recorded and recorded.entry == self._entry:
            return self._survey(recorded, Purpose.DRIFT)
        return self._survey()


def _own_results(current: Measurement) -> dict[Key, CaseResult]:
    return {key: current.result(key) for key in current.cases if not key.owner}


def _on_the_cases_of(current: Measurement, task: Task, reading: Reading) -> Task:
    """A case that went since is left out. One that came has no baseline, and counts towards recall alone."""
    own = _own_results(current)
    cases = {case.key: case for case in reading.cases if case.owner or case.key in own}
    if task.purpose.has_probes:
        cases = own | cases
    return replace(task, replay=reading._replace(cases=tuple(cases.values())))
