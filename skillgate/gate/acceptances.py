"""Keeping earlier acceptances true as a skill is recorded again."""

from collections.abc import Sequence

from skillgate.changes.change import Change
from skillgate.changes.losses import offer_of
from skillgate.gate.outcome import Outcome
from skillgate.judge.result import CaseResult
from skillgate.judge.standard import Acceptance
from skillgate.judge.task import Task
from skillgate.judge.verdict import Judgement
from skillgate.measure.digests import entry_digest
from skillgate.runners import LOADERS, MATCHER
from skillgate.skills.policies import Policies

# An accepted loss counts as repaired where its good runs would come by luck less often than this.
_LUCK = 0.01


def naming_their_baselines(accepted: Sequence[Acceptance], outcome: Outcome) -> tuple[Acceptance, ...]:
    """Once it is committed, an acceptance applies only against the entries that it names."""
    tasks = [task for task, _ in outcome.judged(outcome.plan.every_task) if task.purpose.has_two_sides]
    if not outcome.was_accepted:
        tasks = [task for task in tasks if task.comparison]
    return tuple(_naming_the_baselines_of(tasks, given) for given in accepted)


def _naming_the_baselines_of(tasks: Sequence[Task], given: Acceptance) -> Acceptance:
    for task in tasks:
        in_force = {other.identity for other in task.standard.accepted if other.cases}
        if given.identity in in_force:
            given = given._replace(against=tuple(sorted({*given.against, entry_digest(task.before)})))
    return given


def without_repairs(accepted: Sequence[Acceptance], outcome: Outcome) -> tuple[Acceptance, ...]:
    """A repaired loss must not stay covered, or it could come back unseen. Nothing else is ever dropped."""
    remaining = [_what_remains(given, outcome) for given in accepted]
    return tuple(filter(_covers_anything, remaining))


def _what_remains(given: Acceptance, outcome: Outcome) -> Acceptance:
    skill = outcome.plan.change.after
    if not skill.disabled and not skill.paths:
        given = given._replace(hidden=())
    if given.unloaded:
        given = given._replace(unloaded=_still_unloaded(given, outcome.plan.change))
    if _meets_min_recall(outcome):
        given = given._replace(under_min_recall=False)
    measured = _newly_measured(outcome)
    if measured and given.candidate != entry_digest(skill.entry):
        given = _without_repaired_cases(given, measured.cases)
    return given


def _covers_anything(given: Acceptance) -> bool:
    return any((given.cases, given.hidden, given.unloaded, given.under_min_recall))


def _still_unloaded(given: Acceptance, change: Change) -> tuple[str, ...]:
    catalog = change.catalog
    mounts = catalog.groups.mounts.get(change.folder, [])
    loaded = {mount.group for mount in mounts if mount.is_read_by_all}
    loaded |= {offer_of(mount.group, mount.plugin.marketplace) for mount in mounts if mount.plugin}
    loaded |= set(LOADERS) - {ban.agent for ban in Policies(catalog.snapshot).bans(change.folder, mounts)}
    return tuple(place for place in given.unloaded if place not in loaded)


def _newly_measured(outcome: Outcome) -> Judgement | None:
    first = outcome.first
    if outcome.is_measured and first and first.new_reading:
        return first.judgement
    return None


def _meets_min_recall(outcome: Outcome) -> bool:
    judgement = outcome.plan.matched if outcome.plan.runner == MATCHER else _newly_measured(outcome)
    if not judgement or judgement.is_zero:
        return False
    figures = judgement.candidate
    if not figures or figures.recall is None:
        return False
    return judgement.under is None


def _without_repaired_cases(given: Acceptance, cases: Sequence[CaseResult]) -> Acceptance:
    repaired = {case.key for case in cases if _is_repaired(case, given)}
    return given._replace(cases={key: tally for key, tally in given.cases.items() if key not in repaired})


def _is_repaired(case: CaseResult, given: Acceptance) -> bool:
    if case.key not in given.cases or not case.candidate:
        return False
    new = case.candidate.good(case.should_trigger)
    accepted = given.cases[case.key].good(case.should_trigger)
    return new.rate == 1 and accepted.rate**new.runs < _LUCK
