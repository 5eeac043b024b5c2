"""What a later check of a skill against another base will say, where that is worse than today's verdict."""

from collections.abc import Iterator

from skillgate.gate.outcome import Outcome
from skillgate.gate.request import Request
from skillgate.judge.result import Verdict
from skillgate.judge.verdict import Answer, worst
from skillgate.reports import commands
from skillgate.reports.result import Note
from skillgate.reports.verdict_reasons import reason


def notes(outcome: Outcome, request: Request) -> Iterator[Note]:
    if outcome.by_model and outcome.by_model.verdict is Verdict.UNMEASURED:
        return
    for answer in outcome.owed:
        assert answer.question
        command = commands.record(outcome.scope, request, commands.ACCEPT)
        how_to_accept = Note("If it is meant, accept it once this is committed:", command)
        yield from _against(answer.question.base, answer, outcome, how_to_accept)
    for other in outcome.others:
        if found := worst(other.answers):
            base = other.scope.base or "HEAD"
            command = commands.record(outcome.scope, request, commands.flags({"base": base}), commands.ACCEPT)
            yield from _against(base, found, outcome, Note("If it is meant, accept it now:", command))


def _against(base: str, answer: Answer, outcome: Outcome, how_to_accept: Note) -> Iterator[Note]:
    if answer.verdict is Verdict.UNMEASURED:
        yield Note(f"A replay against {base} will be unmeasured: {reason(answer)}.")
        return
    if answer.verdict is not Verdict.REGRESSION or _is_todays_refusal(answer, outcome):
        return
    text = f"Against {base} this is a regression: {reason(answer)}."
    if answer.is_acceptable:
        yield Note(f"{text} {how_to_accept.text}", how_to_accept.command)
    else:
        yield Note(text)


def _is_todays_refusal(answer: Answer, outcome: Outcome) -> bool:
    today = outcome.by_model
    if not today or not today.question or not answer.question:
        return False
    return today.verdict is Verdict.REGRESSION and today.question.before == answer.question.before
