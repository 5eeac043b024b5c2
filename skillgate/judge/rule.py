"""The two questions that the gate asks of its tasks: which runs are wanted next, and what is the verdict."""

from collections.abc import Sequence
from dataclasses import replace

from skillgate.judge import tallies, verdict
from skillgate.judge.reading import read
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.judge.task import Purpose, Reading, Task
from skillgate.judge.verdict import NO_EVALS, Ground, Judgement
from skillgate.measure.evidence import Evidence, Slot
from skillgate.measure.obstacle import Obstacle, Stop

_PASSING = (Verdict.PASS, Verdict.ACCEPTED, Verdict.NO_EVALS)


def next_runs(tasks: Sequence[Task], evidence: Evidence) -> list[Slot]:
    """Each slot once, however many tasks want it. Empty once every task is decided, or given up."""
    wanted: dict[Slot, None] = {}
    if evidence.stop:
        return []
    for task in tasks:
        if task.comparison and _is_due(task, evidence):
            slots = read(task, task.comparison, evidence).wanted
            if not evidence.given_up or evidence.given_up.keys().isdisjoint(slots):
                wanted.update(dict.fromkeys(slots))
    return list(wanted)


def judge(tasks: Sequence[Task], evidence: Evidence) -> dict[Task, Judgement]:
    """They are judged together, as one task's runs can show that another's skill took its query.

    A task is left out if the one that it follows did not pass.
    """
    readings = {task: _reading(task, evidence) for task in tasks if _is_due(task, evidence)}
    charges: dict[tuple[str, str, str], list[CaseResult]] = {}
    for task, reading in readings.items():
        if not task.follows:
            for name, cases in reading.charges.items():
                charges.setdefault((task.base, task.group, name), []).extend(cases)
    judgements = {}
    for task, reading in readings.items():
        charged = () if task.follows else charges.get((task.base, task.group, task.name), ())
        judgements[task] = _judgement(task, reading, evidence, charged)
    return judgements


def _is_due(task: Task, evidence: Evidence) -> bool:
    first = task.follows
    if not first:
        return True
    reading = _reading(first, evidence)
    # While it is being measured, its replay must not start the next task.
    is_pending = bool(first.comparison and reading is first.replay and not evidence.stop and not evidence.given_up)
    if is_pending:
        return False
    found = _judgement(first, reading, evidence, ()).verdict
    # Only the old entry can show whether a moved skill is zero for its edit, or for its draft.
    is_in_doubt = task.is_drafted and task.purpose is Purpose.MOVED and found is Verdict.ZERO_BASELINE
    return found in _PASSING or is_in_doubt


def _reading(task: Task, evidence: Evidence) -> Reading:
    if not task.comparison:
        return task.replay or Reading()
    reading = read(task, task.comparison, evidence)
    return task.replay if reading.wanted and task.replay else reading


def _judgement(task: Task, reading: Reading, evidence: Evidence, charged: Sequence[CaseResult]) -> Judgement:
    if reading.comparison:
        charged = [*charged, *reading.comparison.charges]
    cases = _with_charges(task, reading.cases, charged)
    if reading.wanted:
        known = verdict.by_losses(cases, task.standard._replace(min_recall=0, required=frozenset()))
        return known if known.has_loss else _unmeasured(task, reading, evidence)
    if reading.comparison and charged:
        own_losses = {case.key for case in reading.cases if case.status is Status.LOST}
        proved_elsewhere = {case.key: case for case in reversed(charged) if case.key not in own_losses}
        charges = tuple(proved_elsewhere[key] for key in sorted(proved_elsewhere))
        reading = reading._replace(comparison=replace(reading.comparison, charges=charges))
    return replace(_by_purpose(task, reading, cases), reading=reading)


def _with_charges(task: Task, cases: Sequence[CaseResult], charged: Sequence[CaseResult]) -> Sequence[CaseResult]:
    if not charged:
        return cases
    by_key = {case.key: case for case in cases}
    for charge in charged:
        known = by_key.get(charge.key)
        if known and known.status in (Status.LOST, Status.ACCEPTED):
            continue
        is_accepted = task.standard.covering(charge.key, True)
        by_key[charge.key] = tallies.as_accepted(charge, task.standard) if is_accepted else charge
    return list(by_key.values())


def _by_purpose(task: Task, reading: Reading, cases: Sequence[CaseResult]) -> Judgement:
    if task.purpose in (Purpose.MOVED, Purpose.BEST):
        return verdict.by_losses(cases, task.standard)
    judgement = verdict.decide(cases, task.standard, baseline_is_zero=reading.baseline_is_zero)
    if task.purpose is Purpose.DRIFT and judgement.has_loss:
        return replace(judgement, verdict=Verdict.DRIFT)
    if judgement.verdict is Verdict.PASS and all(case.owner for case in cases):
        return replace(NO_EVALS, cases=cases)
    return judgement


def _unmeasured(task: Task, reading: Reading, evidence: Evidence) -> Judgement:
    given_up = (evidence.given_up[slot] for slot in reading.wanted if slot in evidence.given_up)
    obstacle = next(given_up, evidence.stop) or Obstacle(Stop.REPLAY)
    has_cases = bool(task.comparison and any(not case.is_probe for case in task.comparison.cases))
    if not has_cases and obstacle.came_before_any_run:
        return replace(NO_EVALS, obstacle=obstacle)
    return Judgement(Verdict.UNMEASURED, Ground.OBSTACLE, obstacle=obstacle)
