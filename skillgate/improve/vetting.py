"""What the gate says against a description that `tune` might choose."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skillgate.changes.cases import required
from skillgate.changes.changes import Changes
from skillgate.errors import SkillgateError, Unmeasured
from skillgate.gate.collect import collect
from skillgate.gate.request import Mode, Request
from skillgate.improve.preview import Preview, worst_of
from skillgate.improve.subject import Subject
from skillgate.judge import verdict
from skillgate.judge.question import Match, Question
from skillgate.judge.result import CaseResult, Verdict
from skillgate.judge.standard import Standard
from skillgate.judge.verdict import Answer, Matches, judge
from skillgate.measure.cost import Estimate
from skillgate.measure.evidence import Blocked
from skillgate.measure.source import Source
from skillgate.repo.git import Repository
from skillgate.reports.case_rows import is_failure
from skillgate.reports.check_result import of_skill
from skillgate.reports.verdict_reasons import reason
from skillgate.skills.skill import Entry


class Refusal(NamedTuple):
    reason: str
    # The cases that it was refused for.
    cases: Sequence[CaseResult] = ()


class Gate:
    """Its calls raise `Blocked` or `Unmeasured` where there is no verdict."""

    def __init__(self, subject: Subject, source: Source, repository: Repository | None, request: Request) -> None:
        self._subject = subject
        self._source = source
        self._preview = _preview(subject, source, repository, request)
        if request.base and not self._preview:
            raise SkillgateError(
                f"--base needs a skill that git and the settings let check see, and {subject.skill.path} is none"
            )

    def refusal(self, entry: Entry, surveyed: Sequence[CaseResult]) -> Refusal | None:
        """`surveyed` are the subject's cases, as this entry did on them."""
        if not self._preview:
            return self._against_the_original(entry) or self._against_the_floor(surveyed)
        skill = self._subject.skill
        has_own_cases = self._subject.cases == self._subject.catalog.eval_set(skill.folder).cases
        refusal = None
        if not has_own_cases:
            refusal = self._against_the_original(entry)
        if refusal:
            return refusal

        checked = self._preview.check(self._wordings(entry))
        outcome = worst_of(checked)[skill.file]
        why = of_skill(outcome, checked).reason
        if refusal := _refusal(outcome.overall, why, has_failed=bool(outcome.exit_code)):
            return refusal
        if has_own_cases and outcome.is_measured:
            return None
        return self._against_the_floor(surveyed)

    def foresee(self, entry: Entry) -> tuple[Estimate, Matches]:
        """What `check` would spend on it, and its questions for this runner. Only a dry run can ask that for free."""
        if not self._preview or not self._preview.request.dry_run:
            return Estimate(), {}
        checked = self._preview.check(self._wordings(entry))
        matches: dict[Question, Match] = {}
        for outcome in checked.outcomes:
            if outcome.scope.runner == self._source.harness.settings.runner:
                matches |= outcome.matches
        return checked.estimate or Estimate(), matches

    def siblings(self, entry: Entry) -> Sequence[str]:
        """Those that `check` would list with it. Empty if there is no choice, or no such check."""
        listings = self._subject.listings
        can_be_reworded = "description" in self._subject.skill.block.fields
        if not self._preview or listings.fits or not can_be_reworded:
            return ()
        for outcome in self._preview.check(self._wordings(entry), mode=Mode.REPLAY).outcomes:
            for question in outcome.matches:
                is_its_own = (question.name, question.group) == (entry.name, listings.group.path)
                if is_its_own and outcome.scope.runner == self._source.harness.settings.runner:
                    return listings.as_recorded(entry.name, question.trial.sides.siblings)
        return ()

    def _wordings(self, entry: Entry) -> dict[str, dict[str, str]]:
        skill = self._subject.skill
        if entry == skill.entry:
            return {}
        return {skill.file: {"description": entry.description}}

    def _against_the_original(self, entry: Entry) -> Refusal | None:
        """For cases that no check knows. A wider description may win by taking its siblings' queries."""
        subject = self._subject
        if entry == subject.entry:
            return None
        question = subject.edit(entry)
        answer = judge([question], collect([question], self._source))[question]
        return _refusal(answer, reason(answer), has_failed=answer.verdict is not Verdict.PASS)

    def _against_the_floor(self, surveyed: Sequence[CaseResult]) -> Refusal | None:
        """min-recall and the required cases, where no check has applied them to these cases."""
        standard = Standard(self._subject.catalog.settings.min_recall, required=required(self._subject.cases))
        answer = verdict.by_losses(surveyed, standard)
        return _refusal(answer, reason(answer), has_failed=answer.verdict is not Verdict.PASS)


def _preview(subject: Subject, source: Source, repository: Repository | None, request: Request) -> Preview | None:
    """None where no check sees the skill: outside a repository, or where it is ignored or excluded."""
    root = subject.catalog.snapshot.root
    folder = subject.skill.folder
    if not repository or not os.path.samefile(repository.root, root):
        return None
    if not subject.skill.block.root:
        # No text can be put into a frontmatter that cannot be read.
        return None
    for_this_skill = request._replace(paths=(os.path.join(root, folder),))
    preview = Preview(repository, for_this_skill, source.harness.progress, source.harness.budget)
    if folder not in Changes(preview.snapshots).after.files:
        return None
    return preview


def _refusal(answer: Answer, why: str, *, has_failed: bool) -> Refusal | None:
    if answer.verdict is Verdict.UNMEASURED:
        if answer.obstacle:
            raise Blocked(answer.obstacle)
        raise Unmeasured(why)
    if not has_failed:
        return None
    return Refusal(f"{answer.verdict}: {why}", _failing_cases(answer))


def _failing_cases(answer: Answer) -> list[CaseResult]:
    failing = list(filter(is_failure, answer.cases))
    if answer.under is not None:
        failing += [case for case in answer.cases if _lowers_recall(case) and not is_failure(case)]
    return failing


def _lowers_recall(case: CaseResult) -> bool:
    if not case.is_own or not case.candidate:
        return False
    return case.should_trigger and case.candidate.rate < 1
