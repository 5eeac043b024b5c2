"""Keeping earlier acceptances true as a skill is recorded again."""

from collections.abc import Sequence

from skillgate.changes.change import Change
from skillgate.changes.losses import offer_of
from skillgate.gate.outcome import Outcome
from skillgate.judge.result import CaseResult
from skillgate.judge.standard import Acceptance
from skillgate.measure.digests import entry_digest
from skillgate.runners import LOADERS, MATCHER
from skillgate.skills.policies import Policies

# An accepted loss counts as repaired where its good runs would come by luck less often than this.
_LUCK = 0.01


def naming_their_baselines(accepted: Sequence[Acceptance], outcome: Outcome) -> tuple[Acceptance, ...]:
    """Once it is committed, an acceptance holds only against the entries that it names."""
    named = tuple(accepted)
    for task, _ in outcome.judged(outcome.plan.every_task):
        if task.purpose.has_two_sides and (task.comparison or outcome.was_accepted):
            in_force = {given.identity for given in task.standard.accepted if given.cases}
            baseline = entry_digest(task.before)
            named = tuple(_naming(given, baseline) if given.identity in in_force else given for given in named)
    return named


def _naming(given: Acceptance, baseline: str) -> Acceptance:
    return given._replace(against=tuple(sorted({*given.against, baseline})))


def without_repairs(accepted: Sequence[Acceptance], outcome: Outcome) -> tuple[Acceptance, ...]:
    """A repaired loss must not stay covered, or it could come back unseen. Nothing else is ever dropped."""
    skill = outcome.plan.change.after
    kept = []
    for given in accepted:
        if not skill.disabled and not skill.paths:
            given = given._replace(hidden=())
        if given.unloaded:
            given = given._replace(unloaded=_still_unloaded(given, outcome.plan.change))
        if _has_recovered(outcome):
            given = given._replace(under_min_recall=False)
        if given.candidate != entry_digest(skill.entry):
            given = _without_repaired_cases(given, _newly_measured(outcome))
        if given.cases or given.hidden or given.unloaded or given.under_min_recall:
            kept.append(given)
    return tuple(kept)


def _still_unloaded(given: Acceptance, change: Change) -> tuple[str, ...]:
    catalog = change.catalog
    mounts = catalog.groups.mounts.get(change.folder, [])
    loaded = {mount.group for mount in mounts if mount.is_read_by_all}
    loaded |= {offer_of(mount.group, mount.plugin.marketplace) for mount in mounts if mount.plugin}
    loaded |= set(LOADERS) - {ban.agent for ban in Policies(catalog.snapshot).bans(change.folder, mounts)}
    return tuple(place for place in given.unloaded if place not in loaded)


def _newly_measured(outcome: Outcome) -> Sequence[CaseResult]:
    first = outcome.first
    return first.judgement.cases if outcome.is_measured and first and first.new_reading else ()


def _has_recovered(outcome: Outcome) -> bool:
    if outcome.plan.runner == MATCHER:
        judgement = outcome.plan.matched
    else:
        judgement = outcome.first.judgement if outcome.first and _newly_measured(outcome) else None
    if not judgement or not judgement.candidate or judgement.is_zero:
        return False
    return judgement.candidate.recall is not None and judgement.under is None


def _without_repaired_cases(given: Acceptance, cases: Sequence[CaseResult]) -> Acceptance:
    repaired = {case.key for case in cases if _is_repaired(case, given)}
    return given._replace(cases={key: tally for key, tally in given.cases.items() if key not in repaired})


def _is_repaired(case: CaseResult, given: Acceptance) -> bool:
    if case.key not in given.cases or not case.candidate:
        return False
    now = case.candidate.good(case.should_trigger)
    return now.rate == 1 and given.cases[case.key].good(case.should_trigger).rate ** now.runs < _LUCK
