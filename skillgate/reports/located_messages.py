"""Verdicts and findings as one list of messages, each at a line of a file, for GitHub's annotations and SARIF."""

from collections.abc import Iterator
from typing import NamedTuple

from skillgate.judge.result import Verdict
from skillgate.lint.findings import Finding
from skillgate.reports import skill_layout
from skillgate.reports.plain import inert
from skillgate.reports.result import Result, SkillResult

# The verdicts that get a message, each with what it means.
VERDICT_RULES = {
    Verdict.REGRESSION: "The change makes the skill trigger worse",
    Verdict.ZERO_BASELINE: "No positive case fires",
    Verdict.DRIFT: "An unchanged skill does worse than its recording",
    Verdict.UNMEASURED: "The change could not be measured",
    Verdict.ACCEPTED: "A regression was accepted on purpose",
    Verdict.NO_EVALS: "The skill has no eval set",
}


class Message(NamedTuple):
    path: str
    line: int
    column: int
    rule: str
    # "error", "warning" or "note".
    level: str
    # Each of its lines is inert.
    text: str


def messages(result: Result) -> Iterator[Message]:
    # Verdicts first: GitHub shows only ten annotations of each level.
    for skill in skill_layout.worst_first(result):
        if skill.verdict in VERDICT_RULES and not skill.is_repeat:
            yield _of_skill(skill)
    yield from map(_of_finding, result.findings)


def _of_skill(skill: SkillResult) -> Message:
    headline = f"{skill_layout.with_runner(skill.name, skill)}: {skill.reason}"
    details = filter(None, skill_layout.details(skill, skill.every_note))
    return Message(
        path=skill.file,
        line=skill.line,
        column=skill.column,
        rule=skill.verdict,
        level=_level(skill),
        text="\n".join(map(inert, [headline, *details])),
    )


def _level(skill: SkillResult) -> str:
    if skill.exit_code:
        return "error"
    if skill.verdict is Verdict.ACCEPTED:
        return "note"
    return "warning"


def _of_finding(finding: Finding) -> Message:
    return Message(
        path=finding.path,
        line=finding.line,
        column=finding.column,
        rule=finding.rule,
        level=finding.severity,
        text=inert(finding.message),
    )
