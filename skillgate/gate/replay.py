"""What a skill's recordings can answer with no agent."""

from collections.abc import Sequence
from dataclasses import replace

from skillgate.gate.staging import Cases, Staging
from skillgate.judge import tallies
from skillgate.judge.reading import read
from skillgate.judge.result import CaseResult, Edit, Key, Status
from skillgate.judge.task import Case, Comparison, Measurement, Purpose, Reading, Task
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
        """Those of the task's two entries."""
        wanted = task.purpose, entry_digest(task.before)
        return [found for found in self.comparisons if (found.purpose, found.before) == wanted]

    def of_pairs(self, task: Task, cases: Cases) -> Reading | None:
        """The task's own comparison, if it is recorded. One among today's siblings is preferred."""
        readings = (self._replayed(task, comparison, cases) for comparison in self.matching(task))
        return min(filter(None, readings), key=lambda reading: reading.is_outdated, default=None)

    def _replayed(self, task: Task, recorded: Comparison, cases: Cases) -> Reading | None:
        own = self._own_cases(recorded, cases)
        if own is None:
            return None
        probes = [case for case in recorded.cases if case.is_probe]
        reading = self.read(task, replace(recorded, cases=(*own, *probes)))
        if not reading or not self._are_as_recorded(list(reading.charges), recorded):
            return None
        today = self._staging.stage(task, self._siblings_today(task, recorded, cases)).sides
        is_same = (today.old, today.new) == (recorded.sides.old, recorded.sides.new)
        if not is_same and today.group != recorded.sides.group:
            return None
        return reading._replace(is_outdated=not is_same or self._lacks_probes(task, probes))

    def _siblings_today(self, task: Task, recorded: Comparison, cases: Cases) -> Sequence[str]:
        names = recorded.sides.siblings
        if self._listings.can_keep(self._entry.name, names):
            return self._listings.as_recorded(self._entry.name, names)
        probes = self._staging.probes(task.before) if task.purpose.has_probes else []
        return self._staging.siblings(cases, probes, None)

    def _own_cases(self, recorded: Comparison, cases: Cases) -> list[Case] | None:
        by_query = {case.query: case for case in recorded.cases if not case.is_probe}
        own = []
        for query, item in cases.items():
            if query not in by_query:
                return None
            case = by_query[query]
            heirs = tuple(heir for heir in case.heirs if self._listings.group.claims(heir, query))
            own.append(case._replace(should_trigger=item.case.should_trigger, edit=item.edit, heirs=heirs))
        return own

    def _are_as_recorded(self, blamed: Sequence[str], recorded: Comparison) -> bool:
        """A loss that was laid at a rival's door is nobody's once that rival has changed again."""
        changed = self._listings.group.changed
        return all(name in changed and entry_digest(changed[name]) == recorded.sides.rivals[name] for name in blamed)

    def _lacks_probes(self, task: Task, recorded: Sequence[Case]) -> bool:
        if not task.purpose.has_probes or not self._listings.fits:
            return False
        every = self._listings.every_probe(self._entry.name) or ()
        return not {case.key for case in recorded}.issuperset(every)

    def read(self, task: Task, comparison: Comparison) -> Reading | None:
        """None if it lacks runs. A query is no longer stolen once it is no longer the sibling's."""
        charges = tuple(charge for charge in comparison.charges if self._is_probe(charge.key))
        comparison = replace(comparison, charges=charges)
        reading = read(task, comparison, Evidence())
        thefts = [case.key for case in reading.cases if case.owner and case.status is Status.LOST]
        void = {key for key in thefts if not self._is_probe(key)}
        if not void:
            return None if reading.wanted else reading
        # The rule stopped at that theft, so the other cases have no more runs than screening gave them.
        rest = [case for case in reading.cases if case.key not in void]
        is_surveyed = task.purpose is Purpose.NEW or reading.baseline_is_zero
        if is_surveyed or any(case.status is Status.LOST for case in rest):
            return reading._replace(cases=tuple(rest))
        unmarked = [case._replace(status=Status.NONE) for case in rest]
        cleared = tallies.cleared(unmarked, task.standard, misses_excuse=True)
        return None if cleared is None else reading._replace(cases=cleared)

    def _is_probe(self, key: Key) -> bool:
        return self._listings.is_probe_of(self._entry.name, key)

    def is_outdated(self, measurement: Measurement) -> bool:
        """Format 1 does not say."""
        if not measurement.listing:
            return False
        return measurement.listing != self._listings.digest_today(self._entry, measurement.siblings)

    def of_tallies(self, task: Task, cases: Cases) -> Reading | None:
        """For a range that nobody recorded: each end's own measurement. They can clear a change, but not refuse it."""
        current = self._current
        if not current or not current.listing or self._history.own.cleared:
            return None
        before = self._history.measurement(task.before) if task.before else None
        if (task.before and not before) or not all(Key(query) in current.cases for query in cases):
            return None
        was_zero = bool(before and before.is_zero)
        baseline = None if was_zero else before
        own = [self._case(Key(q), item.case.should_trigger, baseline, item.edit) for q, item in cases.items()]
        probes = [self._case(key, True, baseline) for key in current.cases if key.owner and task.purpose.has_probes]
        probes = [probe for probe in probes if not probe.stolen or self._is_probe(probe.key)]
        compared = [*own, *probes] if baseline else probes
        marked = tallies.cleared(compared, task.standard, misses_excuse=self._misses_excuse(task, baseline))
        if marked is None:
            return None
        found = marked if baseline else (*own, *marked)
        return Reading(found, baseline_is_zero=was_zero, agent=current.agent, is_outdated=self.is_outdated(current))

    def _misses_excuse(self, task: Task, before: Measurement | None) -> bool:
        if not before or not self._current:
            return False
        siblings = self._listings.as_recorded(self._entry.name, before.siblings)
        return before.is_of(self._staging.stage(task, siblings).sides.old, self._current.agent)

    def _case(self, key: Key, label: bool, before: Measurement | None, edit: Edit = Edit.NONE) -> CaseResult:
        assert self._current
        result = self._current.result(key)._replace(should_trigger=label, edit=edit)
        if before and key in before.cases:
            return result._replace(baseline=before.cases[key].tally)
        return result
