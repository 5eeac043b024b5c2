"""Two measurements side by side, as the cases that a verdict reads."""

from collections import Counter
from typing import NamedTuple

from skillgate.gate import fixed, statistics, verdict
from skillgate.gate.fixed import Fixed
from skillgate.gate.result import CaseResult, Judgement
from skillgate.gate.verdict import Standard
from skillgate.measure.measurement import Chosen, Measurement, Question, Tally
from skillgate.skills.skill import Entry


class Baseline(NamedTuple):
    # None where the candidate is judged as a new skill.
    entry: Entry | None
    cases: Fixed
    # False where nothing changed, so that nothing can have been taken from a sibling.
    probed: bool = True


class Pair(NamedTuple):
    baseline: Baseline
    after: Measurement
    # The baseline's runs; for a new skill, those of its siblings alone, if any were needed.
    before: Measurement | None
    baseline_is_zero: bool = False
    # Probes that cannot convict: too seldom taken, or no longer the sibling's.
    void: frozenset[Question] = frozenset()

    @property
    def mixes_contexts(self) -> bool:
        return bool(self.before and self.before.context != self.after.context)

    def cases(self) -> list[CaseResult]:
        found = []
        before = self.before if self.before and self.before.entry else None
        for question, item in fixed.for_a_model(self.baseline.cases).items():
            label = item.case.should_trigger
            tally = self.after.tally(question, label)
            taken_by = self._takers(question) if label and tally and tally.hits < tally.runs else ()
            old = before.tally(question, label) if before else None
            found.append(CaseResult(question.query, label, old, tally, taken_by, edit=item.edit))
        for probe in self.after.probes if self.baseline.probed else ():
            old = self.before.tally(probe, True) if self.before and probe not in self.void else None
            tally = self.after.tally(probe, True)
            taken = stolen(self.after, probe)
            found.append(
                CaseResult(probe.query, True, old, tally, self._takers(probe), owner=probe.owner, stolen=taken)
            )
        return found

    def _takers(self, question: Question) -> tuple[str, ...]:
        names = Counter(name for chosen in _misses(self.after, question) for name in chosen)
        return tuple(name for name, _ in names.most_common())

    def judge(self, standard: Standard) -> Judgement:
        return verdict.judge(self.cases(), standard, baseline_is_zero=self.baseline_is_zero)


def _misses(measurement: Measurement, question: Question) -> list[Chosen]:
    return [run for run in measurement.sample(question, True) or () if measurement.target(question) not in run]


def stolen(measurement: Measurement, probe: Question) -> int:
    return sum(bool(measurement.entry and measurement.entry.name in run) for run in _misses(measurement, probe))


def suspects(measurement: Measurement) -> list[Question]:
    """Probes taken so often that a sound baseline would convict. Only those are worth a baseline's runs."""
    found = []
    for probe in measurement.probes:
        tally = measurement.tally(probe, True)
        if tally and statistics.is_lost(Tally(3, 3), Tally(tally.runs - stolen(measurement, probe), tally.runs)):
            found.append(probe)
    return found


def held_cases(*measurements: Measurement) -> Fixed:
    """The first measurement's cases that all of them hold in full."""
    cases = fixed.recorded_cases(measurements[0])
    return fixed.as_they_are(
        case for case in cases if all(found.tally(Question(case.query), case.should_trigger) for found in measurements)
    )


def stored_pair(current: Measurement, reference: Measurement | None) -> Pair:
    """A case that was added since has no baseline, and counts towards recall alone."""
    baseline = Baseline(reference.entry if reference else None, held_cases(current), probed=bool(reference))
    return Pair(baseline, current, reference)
