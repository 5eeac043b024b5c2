"""Which of a refusal's cases the old wording did better on, so that some of it may bring them back."""

from skillgate.gate.outcome import Outcome
from skillgate.judge.result import CaseResult
from skillgate.judge.verdict import Answer


def of_wording(outcome: Outcome) -> list[CaseResult]:
    return outcome.lost_to_wording


def of_answer(answer: Answer) -> list[CaseResult]:
    return answer.lost_cases
