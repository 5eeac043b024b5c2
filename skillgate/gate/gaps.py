"""Which input keeps a skill's recordings from answering."""

from enum import Enum, auto
from typing import NamedTuple

from skillgate.agents.run import Agent
from skillgate.gate.plan import MATCHER, Plan
from skillgate.judge.result import Key
from skillgate.judge.task import Measurement, Purpose, Task
from skillgate.measure.digests import entry_digest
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
        runners = sorted({*plan.recording, *plan.change.old_recording} - {plan.runner, MATCHER})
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
    history = plan.history()
    wanted = [case.query for case in task.comparison.cases if not case.is_probe] if task.comparison else []
    compared = [found for found in history.own.comparisons if found.before == entry_digest(task.before)]
    held = {*current.cases, *(key for found in compared for key in found.runs)}
    if lacking := tuple(query for query in wanted if Key(query) not in held):
        return Gap(Lack.QUERY, lacking)
    if task.purpose is Purpose.SURVEY:
        return Gap(Lack.RUNS)
    if compared or (plan.change.has_entered and task.purpose is Purpose.NEW):
        is_same = any(task.comparison and found.sides == task.comparison.sides for found in compared)
        return Gap(Lack.RUNS if is_same else Lack.SIBLINGS)
    before = next((survey for survey in history.surveys if survey.entry == task.before), None)
    after = next((survey for survey in history.surveys if survey.entry == current.entry), None)
    if before and after and not before.shares_context(after):
        return Gap(Lack.CONTEXT, agents=(before.agent, after.agent))
    return Gap(Lack.BEST if task.purpose is Purpose.BEST else Lack.BASELINE)
