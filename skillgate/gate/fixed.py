"""The fixed eval set: the baseline's cases plus any new ones, with the old label winning."""

from collections.abc import Iterable
from typing import NamedTuple

from skillgate.evals.cases import Case
from skillgate.measure.measurement import Measurement, Question


class FixedCase(NamedTuple):
    case: Case
    # "added", "removed" or "relabelled" in this change.
    edit: str = ""


Fixed = tuple[FixedCase, ...]


def fix(before: Iterable[Case], after: Iterable[Case]) -> Fixed:
    new = {(case.query, case.files): case for case in after}
    kept = []
    for case in before:
        now = new.pop((case.query, case.files), None)
        kept.append(FixedCase(case, "removed" if now is None else "relabelled" if now != case else ""))
    return (*kept, *(FixedCase(case, "added" if kept else "") for case in new.values()))


def as_they_are(cases: Iterable[Case]) -> Fixed:
    return tuple(map(FixedCase, cases))


def for_a_model(cases: Fixed) -> dict[Question, FixedCase]:
    """A model is given the query alone. One whose label depends on its files is for the matcher only."""
    found: dict[Question, FixedCase] = {}
    torn = set()
    for item in cases:
        first = found.setdefault(Question(item.case.query), item)
        # A new case cannot take an old one out of the comparison.
        if first.case.should_trigger != item.case.should_trigger and (item.edit == "added") == (first.edit == "added"):
            torn.add(Question(item.case.query))
    return {question: item for question, item in found.items() if question not in torn}


def questions(cases: Fixed) -> dict[Question, bool]:
    return {question: item.case.should_trigger for question, item in for_a_model(cases).items()}


def recorded_cases(measurement: Measurement) -> list[Case]:
    return [Case(question.query, label) for question, label in measurement.cases.items()]
