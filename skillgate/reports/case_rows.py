"""A case as a row of a report: which cases are shown, in what order, and the words of each cell."""

from collections.abc import Iterator, Sequence

from skillgate.evals.prompts import split_prompt
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.reports.result import Part

_LEAST_STATUS_WIDTH = 8


def is_failure(case: CaseResult) -> bool:
    return case.status in (Status.LOST, Status.REQUIRED)


def worst_first(part: Part) -> list[CaseResult]:
    return sorted(part.cases, key=_badness, reverse=True)


def _badness(case: CaseResult) -> tuple[bool, float, float]:
    wrong_share = 1.0
    if case.candidate:
        wrong_share = abs(case.should_trigger - case.candidate.rate)
    return is_failure(case), case.drop, wrong_share


def shown(part: Part) -> list[CaseResult]:
    """The cases that moved; where a verdict fails without any, the positives that do not fire."""
    cases = worst_first(part)
    moved = [case for case in cases if case.status]
    if moved or part.verdict not in (Verdict.REGRESSION, Verdict.ZERO_BASELINE):
        return moved
    return list(filter(_is_a_positive_that_misses, cases))


def _is_a_positive_that_misses(case: CaseResult) -> bool:
    if case.owner or not case.candidate:
        return False
    return case.should_trigger and case.candidate.rate < 1


def status(case: CaseResult) -> str:
    match case.status:
        case Status.LOST if not case.should_trigger:
            return "fires"
        case Status.LOST if case.owner:
            return "stolen"
        case Status.MISSED if case.should_trigger:
            return "also missed"
        case Status.MISSED:
            return "also fires"
        case Status.NONE:
            return "missed"
    return case.status


def hits(case: CaseResult) -> str:
    if not case.candidate:
        return "hidden"
    if not case.baseline:
        return str(case.candidate)
    return f"{case.baseline} -> {case.candidate}"


def remark(case: CaseResult) -> str:
    remarks = []
    _, workspace, history = split_prompt(case.prompt)
    if history:
        remarks.append(f"after: {history}")
    files = ", ".join(case.files) or workspace
    if files:
        remarks.append(f"with {files}")
    if case.owner:
        remarks.append(f"a case of {case.owner}")
    if case.taken_by:
        remarks.append(f"taken by {', '.join(case.taken_by)}")
    if case.edit:
        remarks.append(f"{case.edit} in this change")
    if case.accepted:
        remarks.append(f"accepted: {case.accepted}")
    return ", ".join(remarks)


def lines(cases: Sequence[CaseResult]) -> Iterator[str]:
    """The rows as text, in columns."""
    if not cases:
        return
    status_width = max(_LEAST_STATUS_WIDTH, *(len(status(case)) for case in cases))
    hits_width = max(len(hits(case)) for case in cases)
    for case in cases:
        yield f'{status(case):<{status_width}} {hits(case):<{hits_width}}   "{case.query}"   {remark(case)}'.rstrip()


def of_prompt(prompt: str) -> str:
    query, workspace, history = split_prompt(prompt)
    text = f'"{query}"'
    if history:
        text += f" after: {history}"
    if workspace:
        text += f" with {workspace}"
    return text
