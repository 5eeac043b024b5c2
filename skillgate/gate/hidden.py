"""A skill that the model can no longer choose for its positive cases. It takes no run to see that."""

from collections.abc import Sequence

from skillgate.changes.cases import MergedCase
from skillgate.changes.change import Change
from skillgate.evals.cases import Case
from skillgate.gate.plan import Plan
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.judge.standard import Acceptance
from skillgate.judge.verdict import Ground, Judgement
from skillgate.recordings.history import digests_of
from skillgate.skills.globs import any_matches, normal_path
from skillgate.skills.skill import Entry

# The `paths` field: globs of the files that a skill is offered for.
_Paths = tuple[str, ...]


def by_its_place(plan: Plan) -> Judgement | None:
    """For a skill that a plugin or an agent no longer loads. An acceptance covers the places that it names."""
    change = plan.change
    if not change.hiding_losses:
        return None
    covering: dict[str, Acceptance] = {}
    for given in plan.history().in_force(digests_of(change.old_entry), is_rechecked=False):
        covering |= dict.fromkeys(given.unloaded, given)
    cases = [_lost(item) for item in _positives(change)]
    places = [loss.place for loss in change.hiding_losses]
    if not covering.keys() >= set(places):
        return Judgement(Verdict.REGRESSION, Ground.UNLOADED, cases)
    used = tuple(covering[place] for place in places)
    return Judgement(Verdict.ACCEPTED, Ground.UNLOADED, [_accepted(case, used[-1]) for case in cases], accepted=used)


def with_its_frontmatter_judged(plan: Plan) -> Plan:
    """For a skill that `disable-model-invocation` or `paths` may hide."""
    skill = plan.change.after
    # What Codex's own policy hides is judged by its place.
    is_disabled = skill.disabled and "disable-model-invocation" in plan.change.catalog.settings.loader.obeys
    if not is_disabled and not skill.paths:
        return plan
    shown = _last_shown(plan)
    if not shown:
        return plan
    entry, old_paths = shown
    accepted = plan.history().in_force(digests_of(entry), is_rechecked=plan.is_rechecked)
    return plan._replace(hidden=_judgement(plan.change, old_paths, accepted), hidden_entry=entry)


def _last_shown(plan: Plan) -> tuple[Entry, _Paths] | None:
    """The entry and `paths` that the skill had before it was hidden, if it may have been."""
    committed = plan.history().committed
    before = plan.change.before
    after = plan.change.after
    if not before:
        return None
    may_be_hidden_now = after.disabled or before.paths != after.paths
    if before.listed and may_be_hidden_now:
        return before.listed, before.paths
    if plan.is_rechecked and committed.current and committed.current.entry:
        # Only a listed skill is ever measured, so this one was hidden since.
        return committed.current.entry, committed.paths
    return None


def _judgement(change: Change, old_paths: _Paths, accepted: Sequence[Acceptance]) -> Judgement | None:
    cases = _hidden_cases(change, old_paths)
    if not cases:
        return None
    covering: dict[str, Acceptance] = {}
    for given in accepted:
        covering |= dict.fromkeys(given.hidden, given)
    acceptances = [covering.get(case.prompt) for case in cases]
    cases = list(map(_accepted, cases, acceptances))
    ground = Ground.DISABLED if change.after.disabled else Ground.OUT_OF_PATHS
    if None in acceptances:
        return Judgement(Verdict.REGRESSION, ground, cases)
    used = tuple(given for given in accepted if any(given is other for other in acceptances))
    return Judgement(Verdict.ACCEPTED, ground, cases, accepted=used)


def _hidden_cases(change: Change, old_paths: _Paths) -> list[CaseResult]:
    skill = change.after
    cases = []
    for item in _positives(change):
        is_out_of_reach = _reaches(old_paths, item.case) and not _reaches(skill.paths, item.case)
        if skill.disabled or is_out_of_reach:
            cases.append(_lost(item))
    return cases


def _reaches(paths: _Paths, case: Case) -> bool:
    if not paths:
        return True
    return any(any_matches(paths, normal_path(file)) for file in case.files)


def _positives(change: Change) -> list[MergedCase]:
    return [item for item in change.cases if item.case.should_trigger]


def _lost(item: MergedCase) -> CaseResult:
    return CaseResult(
        prompt=item.case.prompt, should_trigger=True, baseline=None, candidate=None, edit=item.edit, status=Status.LOST
    )


def _accepted(case: CaseResult, given: Acceptance | None) -> CaseResult:
    if not given:
        return case
    return case._replace(status=Status.ACCEPTED, accepted=given.reason)
