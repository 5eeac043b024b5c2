"""Which input keeps a skill's recordings from answering."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from skillgate.agents.run import Agent
from skillgate.gate.plan import Plan
from skillgate.judge.task import Comparison, Measurement, Purpose, Task
from skillgate.recordings.history import History
from skillgate.runners import MATCHER
from skillgate.skills.skill import Entry


class Lack(Enum):
    RECORDING = auto()
    RUNNER = auto()
    MODEL = auto()
    ENTRY = auto()
    QUERY = auto()
    # It was not compared with this baseline; with its best entry; among these siblings; on enough runs.
    BASELINE = auto()
    BEST = auto()
    SIBLINGS = auto()
    RUNS = auto()
    # Its two surveys of format 1 differ in their agent or their siblings.
    CONTEXT = auto()


class Gap(NamedTuple):
    lack: Lack
    # The other runner or model, the entry's fields that differ, or the missing queries.
    names: tuple[str, ...] = ()
    # The baseline's agent, and the candidate's.
    agents: tuple[Agent, Agent] | None = None


def gap(plan: Plan, task: Task) -> Gap:
    history, entry = plan.history(), plan.change.after.listed
    everything = history.measurements
    if not everything:
        recorded_by = {*plan.recording, *plan.change.old_recording}
        runners = sorted(recorded_by - {*plan.change.catalog.settings.runners, MATCHER})
        return Gap(Lack.RUNNER, (runners[0],)) if runners else Gap(Lack.RECORDING)
    if current := history.current(entry):
        return _of_this_entry(plan, task, current)
    recorded = everything[0]
    if recorded.entry == entry and not history.suits(recorded):
        return Gap(Lack.MODEL, (recorded.agent.model,))
    if not entry or not recorded.entry or recorded.entry == entry:
        return Gap(Lack.RECORDING)
    differing = [key for key, old, new in zip(Entry._fields, recorded.entry, entry, strict=True) if old != new]
    return Gap(Lack.ENTRY, tuple(dict.fromkeys(key.replace("alias", "name") for key in differing)))


def _of_this_entry(plan: Plan, task: Task, current: Measurement) -> Gap:
    history, wanted = plan.history(), task.comparison
    assert wanted
    compared = [found for found in history.own.comparisons if found.before == wanted.before]
    if lacking := _lacking(wanted, current, compared):
        return Gap(Lack.QUERY, lacking)
    if task.purpose is Purpose.SURVEY or any(found.sides == wanted.sides for found in compared):
        return Gap(Lack.RUNS)
    if compared or (task.group in plan.change.entered and task.purpose is Purpose.NEW):
        return Gap(Lack.SIBLINGS)
    if task.purpose is Purpose.BEST:
        return Gap(Lack.BEST)
    return _of_surveys(history, task.before, current.entry) or Gap(Lack.BASELINE)


def _lacking(wanted: Comparison, current: Measurement, compared: Sequence[Comparison]) -> tuple[str, ...]:
    held = {*current.cases, *(key for found in compared for key in found.runs)}
    return tuple(case.prompt for case in wanted.cases if not case.is_probe and case.key not in held)


def _of_surveys(history: History, old: Entry | None, new: Entry | None) -> Gap | None:
    surveys = {survey.entry: survey for survey in reversed(history.surveys)}
    if old in surveys and new in surveys and not surveys[old].shares_context(surveys[new]):
        return Gap(Lack.CONTEXT, agents=(surveys[old].agent, surveys[new].agent))
    return None
