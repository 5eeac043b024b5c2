"""Judging changed trigger fields. The matcher has no noise and costs nothing, so this is a check of its own."""

from collections.abc import Iterator, Sequence

from skillgate.changes.cases import MergedCase, required
from skillgate.changes.change import Change
from skillgate.changes.group import Group
from skillgate.evals.evalsets import DraftState
from skillgate.gate.request import Mode
from skillgate.gate.scope import Scope
from skillgate.judge import tallies, verdict
from skillgate.judge.question import Origin
from skillgate.judge.result import CaseResult, Status, Tally, Verdict, telling
from skillgate.judge.standard import Standard
from skillgate.judge.verdict import NO_EVALS, Answer, Ground
from skillgate.measure.digests import digest
from skillgate.runners import MATCHER
from skillgate.skills.skill import Skill
from skillgate.triggers.ranking import Ranking

_HIT = Tally(1, 1)
_MISS = Tally(0, 1)


def judge(scope: Scope) -> Answer | None:
    """The worst answer in any of the skill's groups. None if the change raises no question for the matcher."""
    change = scope.change
    is_the_runner = scope.runner == MATCHER
    is_rechecked = is_the_runner and scope.selected.is_rechecked
    has_new_fields = change.triggers_changed or (change.entered and not change.after.triggers.empty)
    is_asked = is_the_runner and (not change.before or change.newly_required)
    is_asked = is_asked or (is_rechecked and (scope.request.mode is Mode.LIVE or required(change.evals.cases)))
    if not scope.decides:
        return None
    if not has_new_fields and not is_asked:
        return NO_EVALS._replace(origin=Origin.MATCHER) if is_rechecked and not change.cases else None
    if change.evals.unreadable:
        return Answer(
            Verdict.UNMEASURED, Ground.UNREADABLE_CASES, unreadable=change.evals.unreadable, origin=Origin.MATCHER
        )
    if change.evals.draft is DraftState.PENDING:
        return None

    accepted = scope.history(MATCHER).standard(None, [digest(change.old_triggers)], is_recheck=False).accepted
    standard = Standard(accepted=accepted)
    if is_the_runner:
        # Beside a model, the cases may not be meant for the matcher. So min-recall and `required` are the model's.
        standard = Standard(change.settings.min_recall, accepted, required=required(change.evals.cases))
    answers = [_answer(scope, _cases(change, group), standard) for group in scope.changes.groups_of(change.folder)]
    return max(answers, key=lambda answer: answer.verdict.weight)._replace(origin=Origin.MATCHER)


def _answer(scope: Scope, cases: Sequence[CaseResult], standard: Standard) -> Answer:
    if not cases:
        return NO_EVALS
    change = scope.change
    positives = telling(case for case in cases if case.should_trigger and case.is_own)
    was_zero = bool(positives) and all(case.baseline != _HIT for case in positives)
    is_zero = bool(positives) and all(case.candidate != _HIT for case in positives)
    if is_zero and scope.runner != MATCHER and (was_zero or change.after.triggers.empty):
        # Beside a model, the trigger fields may never have matched, or be given up altogether by accepting that.
        return verdict.by_losses(tallies.by_any_drop(cases, standard), standard)
    if was_zero:
        cases = [case if case.owner else case._replace(baseline=None) for case in cases]
    marked = tallies.by_any_drop(cases, standard)
    return verdict.decide(marked, standard, baseline_is_zero=was_zero and change.before is not None)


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


def _own_case(item: MergedCase, change: Change, group: Group, ranking: Ranking) -> CaseResult:
    case = item.case
    alternatives = group.alternatives(change.after.name, case.prompt) if case.should_trigger else ()

    def tally(skill: Skill) -> Tally:
        return _HIT if ranking.is_hit(skill, case, alternatives) else _MISS

    candidate = tally(change.after)
    taken_by = ranking.chosen(change.after, case) if case.should_trigger and candidate == _MISS else ()
    is_handed_over = item.is_given_up and any(group.claims(name, case.prompt) for name in taken_by)
    return CaseResult(
        prompt=case.prompt,
        should_trigger=case.should_trigger,
        baseline=tally(change.before) if change.before else None,
        candidate=candidate,
        taken_by=taken_by,
        files=case.files,
        edit=item.edit,
        status=Status.HANDED_OVER if is_handed_over else Status.NONE,
        alternatives=alternatives,
    )


def _crowded_out(other: Skill, change: Change, group: Group, ranking: Ranking) -> Iterator[CaseResult]:
    """A sibling loses a case only where this skill pushes it past the limit."""
    after = change.after
    before = None if group.path in change.entered else change.before
    for case in group.cases_old_and_new(other.name):
        if not case.should_trigger or not ranking.own(after, case):
            continue
        if group.claims(after.name, case.prompt):
            continue
        wanted = {other.name, *group.alternatives(other.name, case.prompt)}
        if other.name in ranking.chosen(before, case) and wanted.isdisjoint(ranking.chosen(after, case)):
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
