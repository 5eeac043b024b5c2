"""Findings and verdicts as one list of located messages, for the formats that know no more than that."""

from collections.abc import Iterator
from typing import NamedTuple

from skillgate.judge.result import Verdict
from skillgate.reports import plain
from skillgate.reports.result import Result

VERDICT_RULES = {
    Verdict.REGRESSION: "The change makes the skill trigger worse",
    Verdict.ZERO_BASELINE: "No positive case fires",
    Verdict.DRIFT: "An unchanged skill does worse than its recording",
    Verdict.UNMEASURED: "The change could not be measured",
    Verdict.ACCEPTED: "A regression was accepted on purpose",
    Verdict.NO_EVALS: "The skill has no eval set",
}


class Alert(NamedTuple):
    path: str
    line: int
    column: int
    rule: str
    # "error", "warning" or "note".
    level: str
    lines: list[str]


def alerts(result: Result) -> Iterator[Alert]:
    # Verdicts first: GitHub shows only ten annotations of each level.
    for skill in plain.worst_first(result):
        if skill.verdict in VERDICT_RULES and not skill.is_repeat:
            level = "error" if skill.exit_code else "note" if skill.verdict is Verdict.ACCEPTED else "warning"
            details = filter(None, plain.details(skill, skill.every_note))
            lines = [f"{plain.with_runner(skill.name, skill)}: {skill.reason}", *details]
            yield Alert(skill.file, skill.line, skill.column, skill.verdict, level, list(map(plain.inert, lines)))
    for found in result.findings:
        yield Alert(found.path, found.line, found.column, found.rule, found.severity, [plain.inert(found.message)])
