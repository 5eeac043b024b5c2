"""Why a skill's recordings cannot answer a task: what they lack."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from skillgate.agents.run import Agent
from skillgate.gate.plan import Plan
from skillgate.judge.task import Comparison, Measurement, Purpose, Task
from skillgate.runners import MATCHER
from skillgate.skills.skill import Entry


class Lack(Enum):
    RECORDING = auto()
    RUNNER = auto()
    MODEL = auto()
    ENTRY = auto()
    QUERY = auto()
    # It was not compared with this baseline.
    BASELINE = auto()
    # It was not compared with its best entry.
    BEST = auto()
    # It was compared among other siblings.
    SIBLINGS = auto()
    # It was compared on too few runs.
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
    history = plan.history()
    entry = plan.change.after.listed
    if not history.measurements:
        return _of_other_runners(plan)
    if current := history.current(entry):
        return _of_this_entry(plan, task, current)
    latest = history.measurements[0]
    if latest.entry != entry:
        return _of_another_entry(latest.entry, entry)
    if not history.suits(latest):
        return Gap(Lack.MODEL, (latest.agent.model,))
    return Gap(Lack.RECORDING)


def _of_other_runners(plan: Plan) -> Gap:
    recorded_by = {*plan.recording, *plan.change.old_recording}
    if others := recorded_by - {*plan.change.catalog.settings.runners, MATCHER}:
        return Gap(Lack.RUNNER, (min(others),))
    return Gap(Lack.RECORDING)


def _of_another_entry(recorded: Entry | None, entry: Entry | None) -> Gap:
    if not recorded or not entry:
        return Gap(Lack.RECORDING)
    differing = [key for key, old, new in zip(Entry._fields, recorded, entry, strict=True) if old != new]
    # An alias is what the file's `name` field says.
    fields = [key.replace("alias", "name") for key in differing]
    return Gap(Lack.ENTRY, tuple(dict.fromkeys(fields)))


def _of_this_entry(plan: Plan, task: Task, current: Measurement) -> Gap:
    wanted = task.comparison
    assert wanted
    compared = [found for found in plan.history().own.comparisons if found.before == wanted.before]
    if prompts := _unrecorded_prompts(wanted, current, compared):
        return Gap(Lack.QUERY, prompts)
    if task.purpose is Purpose.SURVEY or wanted.sides in [found.sides for found in compared]:
        return Gap(Lack.RUNS)
    if compared:
        return Gap(Lack.SIBLINGS)
    return _of_a_comparison_never_made(plan, task, current)


def _unrecorded_prompts(wanted: Comparison, current: Measurement, compared: Sequence[Comparison]) -> tuple[str, ...]:
    recorded = set(current.cases)
    for comparison in compared:
        recorded.update(comparison.runs)
    return tuple(case.prompt for case in wanted.cases if not case.is_probe and case.key not in recorded)


def _of_a_comparison_never_made(plan: Plan, task: Task, current: Measurement) -> Gap:
    if task.purpose is Purpose.NEW and task.group in plan.change.entered:
        return Gap(Lack.SIBLINGS)
    if task.purpose is Purpose.BEST:
        return Gap(Lack.BEST)
    surveys = {survey.entry: survey for survey in reversed(plan.history().surveys)}
    old = surveys.get(task.before)
    new = surveys.get(current.entry)
    if old and new and not old.shares_context(new):
        return Gap(Lack.CONTEXT, agents=(old.agent, new.agent))
    return Gap(Lack.BASELINE)
