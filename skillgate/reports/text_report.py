"""The report for a terminal. A pass is a line or two."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from skillgate.reports.plain import inert_lines
from skillgate.reports.result import Result, note_lines
from skillgate.reports.summary import summary

if TYPE_CHECKING:
    from skillgate.lint.findings import Finding


def render(result: Result) -> str:
    lines = list(map(of_finding, result.findings))
    if result.skills:
        lines += _of_skills(result)
    lines += note_lines(result.every_note)
    lines.append(f"skillgate: {summary(result)}")
    return inert_lines(lines)


def of_finding(finding: "Finding") -> str:
    return f"{finding.path}:{finding.line}:{finding.column}  {finding.severity}  {finding.rule}: {finding.message}"


def _of_skills(result: Result) -> Iterator[str]:
    # `lint`, and a commit that touches no skill, never pay for this import.
    from skillgate.reports import skill_layout

    notable = filter(skill_layout.is_notable, result.skills or ())
    # The worst come last, where the eye lands.
    for skill in sorted(notable, key=lambda skill: skill.verdict.weight):
        yield skill_layout.headline(skill, f"{skill.verdict}  {skill.reason}")
        details = [f"  {line}".rstrip() for line in skill_layout.details(skill, result.notes_under(skill))]
        yield from details
        has_paragraphs = "" in details
        if has_paragraphs:
            yield ""
