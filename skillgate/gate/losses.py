"""Which of a refusal's cases the old wording did better on, so that some of it may bring them back."""

from skillgate.gate.outcome import Outcome
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.judge.verdict import Answer
from skillgate.skills.skill import Entry


def of_wording(outcome: Outcome) -> list[CaseResult]:
    """Empty if the skill was not refused for an edit of its text."""
    answer = outcome.overall
    if answer.verdict is not Verdict.REGRESSION or not answer.question:
        return []
    # A command may be listed by its first line, which is no field to mend.
    has_the_field = "description" in outcome.change.after.block.fields
    if not has_the_field or not _is_reworded(answer.question.before, answer.question.entry):
        return []
    return of_answer(answer)


def _is_reworded(old: Entry | None, new: Entry | None) -> bool:
    if not old or not new:
        return False
    return old.text != new.text


def of_answer(answer: Answer) -> list[CaseResult]:
    """The worst first."""
    fallen = sorted((case for case in answer.cases if case.drop > 0), key=lambda case: -case.drop)
    proved = list(filter(_is_proved, fallen))
    if proved or answer.under is None:
        return proved
    # It is refused by min-recall alone, and every positive that fell has a part in that.
    return [case for case in fallen if case.should_trigger and case.is_own]


def _is_proved(case: CaseResult) -> bool:
    """Whether it is lost, or is a required case that the old wording was good on."""
    if case.status is Status.REQUIRED and case.baseline:
        return case.baseline.good(case.should_trigger).rate > 0.5
    return case.status is Status.LOST
