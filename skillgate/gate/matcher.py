"""Judging changed trigger fields. The matcher has no noise and costs nothing, so this is a check of its own."""

from collections.abc import Iterator, Sequence

from skillgate.changes.cases import MergedCase, required
from skillgate.changes.change import Change
from skillgate.changes.group import Group
from skillgate.evals.cases import Case
from skillgate.gate.plan import Plan
from skillgate.judge import tallies, verdict
from skillgate.judge.result import CaseResult, Status, Tally
from skillgate.judge.standard import Standard
from skillgate.judge.verdict import NO_EVALS, Judgement
from skillgate.measure.digests import digest
from skillgate.runners import MATCHER
from skillgate.skills.skill import Skill
from skillgate.triggers.ranking import Ranking

_HIT = Tally(1, 1)
_MISS = Tally(0, 1)


def judge(plan: Plan, groups: Sequence[Group]) -> Judgement:
    """The worst judgement in any of the skill's groups."""
    standard = _standard(plan)
    judgements = [_judgement(plan, _cases(plan.change, group), standard) for group in groups]
    return max(judgements, key=lambda judgement: judgement.verdict.weight)


def _standard(plan: Plan) -> Standard:
    """Beside a model, the cases may not be meant for the matcher. So min-recall and `required` are the model's."""
    change = plan.change
    accepted = plan.history(MATCHER).in_force([digest(change.old_triggers)], is_rechecked=False)
    if plan.runner != MATCHER:
        return Standard(accepted=accepted)
    min_recall = change.catalog.settings.min_recall
    return Standard(accepted=accepted, min_recall=min_recall, required=required(change.evals.cases))


def _judgement(plan: Plan, cases: Sequence[CaseResult], standard: Standard) -> Judgement:
    if not cases:
        return NO_EVALS
    change = plan.change
    positives = [case for case in cases if case.should_trigger and case.is_own]
    if _is_zero_allowed(plan, positives):
        return verdict.by_losses(tallies.by_any_drop(cases, standard), standard)
    was_zero = _is_zero([case.baseline for case in positives])
    if was_zero:
        cases = list(map(_without_baseline, cases))
    marked = tallies.by_any_drop(cases, standard)
    return verdict.decide(marked, standard, baseline_is_zero=was_zero and change.before is not None)


def _is_zero_allowed(plan: Plan, positives: Sequence[CaseResult]) -> bool:
    """Beside a model, the trigger fields may never have matched, or be given up altogether by accepting that."""
    if plan.runner == MATCHER or not _is_zero([case.candidate for case in positives]):
        return False
    return plan.change.after.triggers.empty or _is_zero([case.baseline for case in positives])


def _is_zero(positives: Sequence[Tally | None]) -> bool:
    return bool(positives) and _HIT not in positives


def _without_baseline(case: CaseResult) -> CaseResult:
    if case.owner:
        return case
    return case._replace(baseline=None)


def _cases(change: Change, group: Group) -> list[CaseResult]:
    catalog = change.catalog
    others = [skill for skill in catalog.siblings(change.folder, group.path) if not skill.triggers.empty]
    ranking = Ranking(others, catalog.settings)
    found = [_own_case(item, change, group, ranking) for item in change.cases]
    is_new_to_them = change.triggers_changed or group.path in change.entered
    if is_new_to_them and len(others) >= ranking.limit:
        for other in others:
            found += _crowded_out(other, change, group, ranking)
    return found


def _tally(skill: Skill | None, case: Case, ranking: Ranking) -> Tally | None:
    if not skill:
        return None
    return _HIT if skill.name in ranking.chosen(skill, case) else _MISS


def _own_case(item: MergedCase, change: Change, group: Group, ranking: Ranking) -> CaseResult:
    case = item.case
    result = CaseResult(
        prompt=case.prompt,
        should_trigger=case.should_trigger,
        baseline=_tally(change.before, case, ranking),
        candidate=_tally(change.after, case, ranking),
        files=case.files,
        edit=item.edit,
    )
    if result.candidate == _HIT or not case.should_trigger:
        return result
    chosen = ranking.chosen(change.after, case)
    if item.is_given_up and any(group.claims(name, case.prompt) for name in chosen):
        return result._replace(taken_by=chosen, status=Status.HANDED_OVER)
    return result._replace(taken_by=chosen)


def _crowded_out(other: Skill, change: Change, group: Group, ranking: Ranking) -> Iterator[CaseResult]:
    """A sibling loses a case only where this skill pushes it past the limit."""
    after = change.after
    before = None if group.path in change.entered else change.before
    for case in group.cases_old_and_new(other.name):
        if not case.should_trigger or not ranking.own(after, case):
            continue
        if group.claims(after.name, case.prompt):
            continue
        if other.name in ranking.chosen(before, case) and other.name not in ranking.chosen(after, case):
            yield CaseResult(
                prompt=case.prompt,
                should_trigger=True,
                baseline=_HIT,
                candidate=_MISS,
                taken_by=(after.name,),
                owner=other.name,
                stolen=1,
                files=case.files,
            )
