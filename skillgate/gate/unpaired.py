"""A range that nobody recorded as a whole, such as a push of several commits.

Each end has a measurement of its own. Those are no pairs, so they can clear the range but never refuse it.
"""

from skillgate.gate.staging import Cases, Staging
from skillgate.judge import tallies
from skillgate.judge.result import CaseResult, Key
from skillgate.judge.task import Measurement, Reading, Task
from skillgate.recordings.history import History


def cleared(task: Task, cases: Cases, history: History, staging: Staging) -> Reading | None:
    """None if a measurement is missing, or if it would take pairs to tell."""
    current = history.current(staging.entry)
    if not current or not _can_answer(current, cases, history):
        return None
    before = history.measurement(task.before) if task.before else None
    if task.before and not before:
        return None
    own = _own_cases(current, cases)
    probes = _probes(current, staging) if task.purpose.has_probes else []
    if before and not before.is_zero:
        marked = _against(before, [*own, *probes], task, current, staging)
    else:
        marked = _as_new(own, probes, task)
    if marked is None or task.standard.needs_more_runs(marked):
        return None
    was_zero = bool(before and before.is_zero)
    is_outdated = staging.is_outdated(current.listing, current.siblings)
    return Reading(marked, baseline_is_zero=was_zero, agent=current.agent, is_outdated=is_outdated)


def _can_answer(current: Measurement, cases: Cases, history: History) -> bool:
    """Format 1 replays by its own rule alone. A refusal may rest on more than the tallies show."""
    if current.is_of_format_1 or history.own.cleared:
        return False
    return all(Key(prompt) in current.cases for prompt in cases)


def _own_cases(current: Measurement, cases: Cases) -> list[CaseResult]:
    results = []
    for prompt, item in cases.items():
        results.append(current.result(Key(prompt))._replace(should_trigger=item.case.should_trigger, edit=item.edit))
    return results


def _probes(current: Measurement, staging: Staging) -> list[CaseResult]:
    probes = [current.result(key) for key in current.cases if key.owner]
    return [probe for probe in probes if not probe.stolen or staging.is_probe(probe.key)]


def _as_new(own: list[CaseResult], probes: list[CaseResult], task: Task) -> tuple[CaseResult, ...] | None:
    marked = tallies.cleared(probes, task.standard, misses_excuse=False)
    return None if marked is None else (*own, *marked)


def _against(
    before: Measurement, cases: list[CaseResult], task: Task, current: Measurement, staging: Staging
) -> tuple[CaseResult, ...] | None:
    baselines = {key: measured.tally for key, measured in before.cases.items()}
    compared = [case._replace(baseline=baselines.get(case.key)) for case in cases]
    siblings = staging.listings.as_recorded(task.name, before.siblings)
    misses_excuse = before.is_of(staging.stage(task, siblings).sides.old, current.agent)
    return tallies.cleared(compared, task.standard, misses_excuse=misses_excuse)
