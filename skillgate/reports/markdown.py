"""The report for a step summary or a pull request comment."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

from skillgate.judge.result import CaseResult
from skillgate.lint.findings import Finding
from skillgate.reports import case_rows, diffs, repeats, skill_layout
from skillgate.reports.plain import inert
from skillgate.reports.result import Note, Result, SkillResult, more_like_it
from skillgate.reports.summary import summary

# GitHub drops a step summary of over 1 MiB without a word.
_MOST_BYTES = 900_000
# It does not wrap the lines of a block.
_WIDTH = 100

# What could start HTML, Markdown, a link, an emoji or a mention.
_MARKS = r"[&<>@]|[\\`*_\[\]|~$#!]|:(?=//|\w+:)|(?<=www)\."
# A backslash escapes the other marks.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"}
# What would make a line an item of a list, or the underline of a heading.
_LINE_START = r"^(\s*\d*)([-+=.)])"


def render(result: Result) -> str:
    kept = []
    size = 0
    for block in _blocks(result):
        size += len(block.encode()) + 2
        if size > _MOST_BYTES:
            kept.append("The rest is left out for its size. The JSON and HTML reports hold everything.")
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def _blocks(result: Result) -> Iterator[str]:
    yield f"## skillgate: {summary(result)}"
    for skill in skill_layout.to_read(result):
        yield from _skill(skill)
        yield from _notes(skill.notes)
    if findings := repeats.of_findings(result.findings):
        yield table(["Where", "Severity", "Rule", "Finding"], starmap(_finding_row, findings))
        for finding, others in findings:
            yield from _others(others, f"{finding.rule}: {len(others):,} more")
    yield from _notes(repeats.of_notes(result.every_note))


def _skill(skill: SkillResult) -> Iterator[str]:
    yield f"### {text(skill_layout.with_runner(skill.path, skill))}: {skill.verdict}"
    reason = skill.reason
    if origin := skill_layout.origin(skill):
        reason += f" ({origin})"
    yield text(reason)
    yield from _others(skill.others)
    if skill.wording:
        yield _code("text", textwrap.wrap(diffs.marked(*skill.wording), _WIDTH, break_on_hyphens=False))
    for section in skill_layout.sections(skill):
        if caption := skill_layout.caption(skill, section):
            yield text(caption)
        if cases := case_rows.shown(section.part):
            yield table(["Case", "Hits", "Query", "Remark"], map(_case_row, cases))


def _case_row(case: CaseResult) -> list[str]:
    return [case_rows.status(case), case_rows.hits(case), case.query, case_rows.remark(case)]


def _finding_row(finding: Finding, others: Sequence[str]) -> list[str]:
    place = f"{finding.path}:{finding.line}"
    if others:
        place += f" and {len(others):,} more"
    return [place, finding.severity, finding.rule, finding.message]


def _others(others: Sequence[str], title: str = "") -> Iterator[str]:
    """All of them, folded away."""
    if others:
        yield f"<details><summary>{title or more_like_it(others)}</summary>\n\n{text(', '.join(others))}\n\n</details>"


def _notes(notes: Sequence[Note]) -> Iterator[str]:
    for note in notes:
        yield text(note.text)
        yield from _others(note.others)
        if note.command:
            yield _code("sh", [note.command])


def text(value: str) -> str:
    """A user's string, escaped so that it is shown as it is."""
    escaped = re.sub(_MARKS, _escape, inert(value))
    return re.sub(_LINE_START, r"\1\\\2", escaped)


def _escape(mark: re.Match[str]) -> str:
    return _ENTITIES.get(mark[0], "\\" + mark[0])


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header)]
    lines += [list(map(text, row)) for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _code(language: str, lines: list[str]) -> str:
    body = "\n".join(map(inert, lines))
    most_backticks = max(map(len, re.findall("`*", body)))
    fence = "`" * max(3, most_backticks + 1)
    return f"{fence}{language}\n{body}\n{fence}"
