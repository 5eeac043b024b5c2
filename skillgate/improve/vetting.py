"""What the gate says against a description that `tune` might choose."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skillgate.changes.cases import required
from skillgate.changes.changes import Changes
from skillgate.errors import SkillgateError, Unmeasured
from skillgate.gate.collect import collect
from skillgate.gate.request import Request
from skillgate.improve.evaluate import Subject
from skillgate.improve.preview import Preview, worst_of
from skillgate.judge import survey, verdict
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.judge.rule import judge
from skillgate.judge.standard import Standard
from skillgate.judge.task import Purpose, Task
from skillgate.judge.verdict import Judgement
from skillgate.measure.cost import Estimate
from skillgate.measure.obstacle import Blocked
from skillgate.measure.source import Source
from skillgate.repo.git import Repository
from skillgate.reports.reasons import reason
from skillgate.reports.wording import of_skill
from skillgate.skills.skill import Entry


class Refusal(NamedTuple):
    reason: str
    # Those that a text has to get right.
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
        subject = self._subject
        is_gated = self._preview and subject.cases == subject.catalog.eval_set(subject.skill.folder).cases
        if not is_gated and entry != subject.entry and (refusal := self._against_the_original(entry)):
            return refusal
        if self._preview:
            checked = self._preview.check(self._wordings(entry))
            outcome = worst_of(checked)[subject.skill.file]
            if refusal := _refusal(
                outcome.overall, of_skill(outcome, checked).reason, has_failed=bool(outcome.exit_code)
            ):
                return refusal
            if outcome.is_measured and is_gated:
                return None
        # No check has held it to the floor, or none has done so on these cases.
        standard = Standard(subject.catalog.settings.min_recall, required=required(subject.cases))
        judgement = verdict.by_losses(surveyed, standard)
        return _refusal(judgement, reason(judgement), has_failed=judgement.verdict is not Verdict.PASS)

    def foresee(self, entry: Entry) -> tuple[Estimate, list[Task]]:
        """What `check` would spend on it, and its tasks for this runner. Only a dry run can ask that for free."""
        if not self._preview or not self._preview.request.dry_run:
            return Estimate(), []
        checked = self._preview.check(self._wordings(entry))
        plans = [outcome.plan for outcome in checked.outcomes]
        tasks = [task for plan in plans if plan.runner == self._source.harness.settings.runner for task in plan.tasks]
        return checked.estimate or Estimate(), tasks

    def _wordings(self, entry: Entry) -> dict[str, dict[str, str]]:
        skill = self._subject.skill
        return {} if entry == skill.entry else {skill.file: {"description": entry.description}}

    def _against_the_original(self, entry: Entry) -> Refusal | None:
        """For cases that no check knows. A wider description may win by taking its siblings' queries."""
        subject = self._subject
        blank = subject.task(Purpose.EDIT, before=subject.entry, schedule=survey.adaptive)
        task = subject.staging(entry).measurable(blank, subject.by_prompt, with_probes=True)
        judgement = judge([task], collect([task], self._source))[task]
        return _refusal(judgement, reason(judgement, task), has_failed=judgement.verdict is not Verdict.PASS)


def _preview(subject: Subject, source: Source, repository: Repository | None, request: Request) -> Preview | None:
    """None where no check sees the skill: outside a repository, or where it is ignored or excluded."""
    root, folder = subject.catalog.snapshot.root, subject.skill.folder
    if not repository or not os.path.samefile(repository.root, root):
        return None
    if not subject.skill.block.root:
        # No text can be put into a frontmatter that cannot be read.
        return None
    harness = source.harness
    preview = Preview(
        repository, request._replace(paths=(os.path.join(root, folder),)), harness.progress, harness.budget
    )
    return preview if folder in Changes(preview.snapshots).after.files else None


def _refusal(judgement: Judgement, why: str, *, has_failed: bool) -> Refusal | None:
    if judgement.verdict is Verdict.UNMEASURED:
        raise Blocked(judgement.obstacle) if judgement.obstacle else Unmeasured(why)
    if not has_failed:
        return None
    failing = [case for case in judgement.cases if case.status in (Status.LOST, Status.REQUIRED)]
    if judgement.under is not None:
        failing += [case for case in judgement.cases if _lowers_recall(case) and case not in failing]
    return Refusal(f"{judgement.verdict}: {why}", failing)


def _lowers_recall(case: CaseResult) -> bool:
    return case.should_trigger and case.is_own and bool(case.candidate and case.candidate.rate < 1)
