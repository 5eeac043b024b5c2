"""Replaying a skill's recorded comparisons."""

from collections.abc import Iterable, Sequence

from skillgate.gate.staging import Cases, Staging
from skillgate.judge import tallies
from skillgate.judge.reading import read
from skillgate.judge.result import CaseResult, Status
from skillgate.judge.task import Case, Comparison, Purpose, Reading, Task
from skillgate.measure.digests import entry_digest
from skillgate.measure.evidence import Evidence
from skillgate.recordings.history import History


class Replay:
    def __init__(self, history: History, staging: Staging) -> None:
        self._history = history
        self._staging = staging
        self._listings = staging.listings
        self._entry = staging.entry
        self._current = history.current(staging.entry)

    @property
    def comparisons(self) -> list[Comparison]:
        """Those of this entry, by this model."""
        if not self._current:
            return []
        pinned = self._history.pinned_model
        return [found for found in self._history.own.comparisons if found.agent and found.agent.suits(pinned)]

    def matching(self, task: Task) -> list[Comparison]:
        """Those of the task's two entries. One from another group serves only while its own has none."""
        before = entry_digest(task.before)
        matching = [found for found in self.comparisons if found.purpose == task.purpose and found.before == before]
        of_this_group = [found for found in matching if found.sides.group == task.group]
        return of_this_group or matching

    def of_pairs(self, task: Task, cases: Cases) -> Reading | None:
        """The task's own comparison, if it is recorded. One among today's siblings is preferred."""
        readings = (self._replayed(task, comparison, cases) for comparison in self.matching(task))
        return min(filter(None, readings), key=lambda reading: reading.is_outdated, default=None)

    def _replayed(self, task: Task, recorded: Comparison, cases: Cases) -> Reading | None:
        own = self._own_cases(recorded, cases)
        if own is None:
            return None
        probes = [case for case in recorded.cases if case.is_probe]
        reading = self.read(task, recorded._replace(cases=(*own, *probes)))
        if not reading or not self._are_as_recorded(reading.charges, recorded):
            return None
        if self._staging.has_sides(task, self._siblings_today(task, recorded, cases), recorded.sides):
            return reading._replace(is_outdated=self._lacks_probes(task, probes))
        if task.purpose is Purpose.NEW and task.group != recorded.sides.group:
            # What it took in another group says nothing of this one.
            return None
        return reading._replace(is_outdated=True)

    def _siblings_today(self, task: Task, recorded: Comparison, cases: Cases) -> Sequence[str]:
        names = recorded.sides.siblings
        if self._listings.can_keep(self._entry.name, names):
            return self._listings.as_recorded(self._entry.name, names)
        probes = self._staging.probes(task.before) if task.purpose.has_probes else []
        return self._staging.siblings(cases, probes, None)

    def _own_cases(self, recorded: Comparison, cases: Cases) -> list[Case] | None:
        """The recorded cases, with today's labels. None if one is not recorded."""
        by_prompt = {case.prompt: case for case in recorded.cases if not case.is_probe}
        own = []
        for prompt, item in cases.items():
            if prompt not in by_prompt:
                return None
            case = by_prompt[prompt]
            heirs = tuple(heir for heir in case.heirs if self._listings.group.claims(heir, prompt))
            own.append(case._replace(should_trigger=item.case.should_trigger, edit=item.edit, heirs=heirs))
        return own

    def _are_as_recorded(self, blamed: Iterable[str], recorded: Comparison) -> bool:
        """A loss that a changed sibling was blamed for is unexplained once that sibling has changed again."""
        changed = self._listings.group.changed
        return all(name in changed and entry_digest(changed[name]) == recorded.sides.rivals[name] for name in blamed)

    def _lacks_probes(self, task: Task, recorded: Sequence[Case]) -> bool:
        if not task.purpose.has_probes or not self._listings.fits:
            return False
        every = self._listings.every_probe(self._entry.name) or ()
        return not {case.key for case in recorded}.issuperset(every)

    def read(self, task: Task, comparison: Comparison) -> Reading | None:
        """None if it lacks runs. A query is no longer stolen once it is no longer the sibling's."""
        charges = tuple(charge for charge in comparison.charges if self._staging.is_probe(charge.key))
        reading = read(task, comparison._replace(charges=charges), Evidence())
        if reading.wanted:
            return None
        rest = tuple(case for case in reading.cases if not self._is_void(case))
        if len(rest) == len(reading.cases):
            return reading
        return _without_a_theft(reading._replace(cases=rest), task)

    def _is_void(self, case: CaseResult) -> bool:
        """Whether it is a theft of a query that the sibling no longer has."""
        if not case.owner or case.status is not Status.LOST:
            return False
        return not self._staging.is_probe(case.key)


def _without_a_theft(reading: Reading, task: Task) -> Reading | None:
    """The rule stopped at that theft, so an edit's other cases have no more runs than screening gave them."""
    is_surveyed = task.purpose is Purpose.NEW or reading.baseline_is_zero
    if is_surveyed or any(case.status is Status.LOST for case in reading.cases):
        return reading
    unmarked = [case._replace(status=Status.NONE) for case in reading.cases]
    cleared = tallies.cleared(unmarked, task.standard, misses_excuse=True)
    if cleared is None:
        return None
    return reading._replace(cases=cleared)
