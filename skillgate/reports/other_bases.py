"""What a later check of a skill against another base will say, where that is worse than today's verdict."""

from collections.abc import Iterator

from skillgate.gate.outcome import Judged, Outcome
from skillgate.gate.request import Request
from skillgate.judge.result import Verdict
from skillgate.reports import commands
from skillgate.reports.result import Note
from skillgate.reports.verdict_reasons import reason


def notes(outcome: Outcome, request: Request) -> Iterator[Note]:
    if outcome.deciding and outcome.deciding.judgement.verdict is Verdict.UNMEASURED:
        return
    plan = outcome.plan
    for judged in outcome.judged(plan.owed):
        command = commands.record(plan, request, commands.ACCEPT)
        how_to_accept = Note("If it is meant, accept it once this is committed:", command)
        yield from _against(judged.task.base, judged, outcome, how_to_accept)
    for other in outcome.others:
        if worst := outcome.worst(other.tasks):
            base = other.base or "HEAD"
            command = commands.record(plan, request, commands.flags({"base": base}), commands.ACCEPT)
            yield from _against(base, worst, outcome, Note("If it is meant, accept it now:", command))


def _against(base: str, judged: Judged, outcome: Outcome, how_to_accept: Note) -> Iterator[Note]:
    task, judgement = judged
    if judgement.verdict is Verdict.UNMEASURED:
        yield Note(f"A replay against {base} will be unmeasured: {reason(judgement)}.")
        return
    if judgement.verdict is not Verdict.REGRESSION or _is_todays_refusal(judged, outcome):
        return
    text = f"Against {base} this is a regression: {reason(judgement, task)}."
    if judgement.is_acceptable:
        yield Note(f"{text} {how_to_accept.text}", how_to_accept.command)
    else:
        yield Note(text)


def _is_todays_refusal(judged: Judged, outcome: Outcome) -> bool:
    today = outcome.deciding
    if not today or today.judgement.verdict is not Verdict.REGRESSION:
        return False
    return today.task.before == judged.task.before
