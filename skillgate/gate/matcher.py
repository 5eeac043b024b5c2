"""Judging changed trigger fields. The matcher is exact and free, so this is a check of its own."""

from collections.abc import Iterator, Sequence

from skillgate.changes.cases import MergedCase
from skillgate.changes.change import Change
from skillgate.changes.group import Group
from skillgate.judge import tallies, verdict
from skillgate.judge.result import CaseResult, Status, Tally
from skillgate.judge.standard import Standard
from skillgate.judge.verdict import NO_EVALS, Judgement
from skillgate.skills.skill import Skill
from skillgate.triggers.ranking import Ranking


def judge(change: Change, group: Group, standard: Standard, *, alone: bool) -> Judgement:
    """`alone` is whether the matcher is the only runner. Beside a model, the cases may not be meant for it."""
    cases = _cases(change, group)
    if not cases:
        return NO_EVALS
    positives = [case for case in cases if case.should_trigger and case.is_own]
    was_zero = _is_zero([case.baseline for case in positives])
    is_zero = _is_zero([case.candidate for case in positives])
    if not alone and is_zero and (was_zero or change.after.triggers.empty):
        # Giving up trigger fields altogether has to remain possible, by accepting it.
        return verdict.by_losses(tallies.exactly(cases, standard), standard)
    if was_zero:
        cases = [case if case.owner else case._replace(baseline=None) for case in cases]
    marked = tallies.exactly(cases, standard)
    return verdict.decide(marked, standard, baseline_is_zero=was_zero and change.before is not None)


def _is_zero(positives: Sequence[Tally | None]) -> bool:
    return bool(positives) and not any(tally and tally.hits for tally in positives)


def _cases(change: Change, group: Group) -> list[CaseResult]:
    catalog = change.catalog
    others = [skill for skill in catalog.siblings(change.folder, group.path) if not skill.triggers.empty]
    ranking = Ranking(others, catalog.settings)
    found = [_own_case(item, change, group, ranking) for item in change.cases]
    can_crowd_out = len(others) >= ranking.limit and (change.triggers_changed or group.path in change.entered)
    if can_crowd_out:
        found += _crowded_out(change, group, others, ranking)
    return found


def _own_case(item: MergedCase, change: Change, group: Group, ranking: Ranking) -> CaseResult:
    case, before = item.case, change.before
    chosen = ranking.chosen(change.after, case)
    is_hit = change.after.name in chosen
    old = Tally(int(before.name in ranking.chosen(before, case)), 1) if before else None
    result = CaseResult(case.prompt, case.should_trigger, old, Tally(int(is_hit), 1), files=case.files, edit=item.edit)
    if is_hit or not case.should_trigger:
        return result
    if item.is_given_up and any(group.claims(name, case.prompt) for name in chosen):
        return result._replace(taken_by=chosen, status=Status.HANDED_OVER)
    return result._replace(taken_by=chosen)


def _crowded_out(change: Change, group: Group, others: Sequence[Skill], ranking: Ranking) -> Iterator[CaseResult]:
    """A sibling loses a case only where this skill pushes it past the limit."""
    after = change.after
    before = None if group.path in change.entered else change.before
    for other in others:
        for case in group.cases_old_and_new(other.name):
            if not case.should_trigger or not ranking.own(after, case) or group.claims(after.name, case.prompt):
                continue
            if other.name in ranking.chosen(before, case) and other.name not in ranking.chosen(after, case):
                hit, miss = Tally(1, 1), Tally(0, 1)
                yield CaseResult(case.prompt, True, hit, miss, (after.name,), other.name, stolen=1, files=case.files)
