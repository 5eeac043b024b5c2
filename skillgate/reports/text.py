"""The report for a terminal. A pass is a line or two."""

from collections.abc import Iterator

from skillgate.lint.findings import Finding
from skillgate.reports import plain
from skillgate.reports.result import Result, SkillResult


def render(result: Result) -> str:
    return plain.inert_lines(_lines(result))


def _lines(result: Result) -> Iterator[str]:
    yield from map(of_finding, result.findings)
    # The worst come last, where the eye lands.
    for skill in sorted(filter(plain.is_notable, result.skills or ()), key=lambda skill: skill.verdict.weight):
        yield headline(skill, f"{skill.verdict}  {skill.reason}")
        details = [f"  {line}".rstrip() for line in plain.details(skill, plain.notes_in(result, skill))]
        yield from details + [""] * ("" in details)
    yield from plain.note_lines(result.every_note)
    yield f"skillgate: {plain.summary(result)}"


def of_finding(found: Finding) -> str:
    return f"{found.path}:{found.line}:{found.column}  {found.severity}  {found.rule}: {found.message}"


def headline(skill: SkillResult, words: str) -> str:
    origin = plain.origin(skill)
    return f"{skill.file}:{skill.line}  {words}" + (f"  ({origin})" if origin else "")
