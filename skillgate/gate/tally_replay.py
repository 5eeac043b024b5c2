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
    before = None
    if task.before:
        before = history.measurement(task.before)
        if not before:
            return None
    marked = _marked(task, cases, before, current, staging)
    if marked is None or task.standard.needs_more_runs(marked):
        return None
    return Reading(
        cases=marked,
        baseline_is_zero=before is not None and before.is_zero,
        agent=current.agent,
        is_outdated=staging.is_outdated(current.listing, current.siblings),
    )


def _can_answer(current: Measurement, cases: Cases, history: History) -> bool:
    """Format 1 replays by its own rule alone. A refusal may rest on more than the tallies show."""
    if current.is_of_format_1 or history.own.cleared:
        return False
    return current.has_cases(cases)


def _marked(
    task: Task, cases: Cases, before: Measurement | None, current: Measurement, staging: Staging
) -> tuple[CaseResult, ...] | None:
    own = _own_cases(current, cases)
    probes = _probes(current, staging) if task.purpose.has_probes else []
    if not before or before.is_zero:
        return _as_new(own, probes, task)
    return _against(before, own + probes, task, current, staging)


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
    if marked is None:
        return None
    return (*own, *marked)


def _against(
    before: Measurement, cases: list[CaseResult], task: Task, current: Measurement, staging: Staging
) -> tuple[CaseResult, ...] | None:
    baselines = {key: measured.tally for key, measured in before.cases.items()}
    compared = [case._replace(baseline=baselines.get(case.key)) for case in cases]
    siblings = staging.listings.as_recorded(task.name, before.siblings)
    misses_excuse = before.is_of(staging.stage(task, siblings).sides.old, current.agent)
    return tallies.cleared(compared, task.standard, misses_excuse=misses_excuse)
