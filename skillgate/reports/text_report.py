"""The report for a terminal. A pass is a line or two."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from skillgate.reports import repeats
from skillgate.reports.plain import inert_lines
from skillgate.reports.result import Result, line_of_others, note_lines
from skillgate.reports.summary import summary

if TYPE_CHECKING:
    from skillgate.lint.findings import Finding


def render(result: Result) -> str:
    lines = list(of_findings(result.findings))
    if result.skills:
        lines += _of_skills(result)
    lines += note_lines(repeats.of_notes(result.every_note))
    lines.append(f"skillgate: {summary(result)}")
    return inert_lines(lines)


def of_findings(findings: "Sequence[Finding]") -> Iterator[str]:
    for finding, others in repeats.of_findings(findings):
        yield f"{finding.path}:{finding.line}:{finding.column}  {finding.severity}  {finding.rule}: {finding.message}"
        if others:
            yield f"  {line_of_others(others)}"


def _of_skills(result: Result) -> Iterator[str]:
    # `lint`, and a commit that touches no skill, never pay for this import.
    from skillgate.reports import skill_layout

    # The worst come last, where the eye lands.
    for skill in sorted(skill_layout.to_read(result), key=lambda skill: skill.verdict.weight):
        yield skill_layout.headline(skill, f"{skill.verdict}  {skill.reason}")
        details = [f"  {line}".rstrip() for line in skill_layout.details(skill, skill.notes)]
        yield from details
        has_paragraphs = "" in details
        if has_paragraphs:
            yield ""
