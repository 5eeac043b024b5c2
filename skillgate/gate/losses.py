"""Which of a refusal's cases the old wording did better on, so that some of it may bring them back."""

from skillgate.gate.outcome import Outcome
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.judge.verdict import Judgement


def of_wording(outcome: Outcome) -> list[CaseResult]:
    """Empty if the skill was not refused for an edit of its text."""
    if outcome.overall.verdict is not Verdict.REGRESSION or not outcome.deciding:
        return []
    task, judgement = outcome.deciding
    old, new = task.before, outcome.plan.change.after.listed
    if judgement is not outcome.overall or not old or not new or old.text == new.text:
        return []
    return of_judgement(judgement)


def of_judgement(judgement: Judgement) -> list[CaseResult]:
    """The worst first."""
    fallen = [case for case in judgement.cases if case.drop > 0]
    proved = [case for case in fallen if case.status is Status.LOST or _was_met(case)]
    if not proved and judgement.under is not None:
        proved = [case for case in fallen if case.should_trigger and case.is_own]
    return sorted(proved, key=lambda case: -case.drop)


def _was_met(case: CaseResult) -> bool:
    """Whether it is required, and the old wording was good on it."""
    return case.status is Status.REQUIRED and bool(case.baseline and case.baseline.good(case.should_trigger).rate > 0.5)
