"""The report for a step summary or a pull request comment."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from skillgate.reports import diffs, plain
from skillgate.reports.result import Note, Result, SkillResult

# GitHub drops a step summary of over 1 MiB without a word.
_MOST_BYTES = 900_000
# It does not wrap the lines of a block.
_WIDTH = 100


def text(value: str) -> str:
    """Every mark that could start markup, a link or a mention is escaped."""
    escaped = re.sub(r"[&<>@]|[\\`*_\[\]|~$#!]|:(?=//|\w+:)|(?<=www)\.", _escape, plain.inert(value))
    return re.sub(r"^(\s*\d*)([-+=.)])", r"\1\\\2", escaped)


def _escape(found: re.Match[str]) -> str:
    return {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"}.get(found[0], "\\" + found[0])


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _block(language: str, lines: list[str]) -> str:
    body = "\n".join(map(plain.inert, lines))
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", body)))
    return f"{fence}{language}\n{body}\n{fence}"


def render(result: Result) -> str:
    kept, size = [], 0
    for block in _blocks(result):
        size += len(block.encode()) + 2
        if size > _MOST_BYTES:
            kept.append("The rest is left out for its size. The JSON and HTML reports hold everything.")
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def _blocks(result: Result) -> Iterator[str]:
    yield f"## skillgate: {plain.summary(result)}"
    for skill in filter(plain.is_notable, plain.worst_first(result)):
        yield from _skill(skill)
        yield from _notes(plain.notes_in(result, skill))
    if result.findings:
        rows = ([f"{f.path}:{f.line}", f.severity, f.rule, f.message] for f in result.findings)
        yield table(["Where", "Severity", "Rule", "Finding"], rows)
    yield from _notes(result.every_note)


def _skill(skill: SkillResult) -> Iterator[str]:
    yield f"### {text(plain.with_runner(skill.path, skill))}: {skill.verdict}"
    yield text(skill.reason + (f" ({origin})" if (origin := plain.origin(skill)) else ""))
    if skill.wording:
        yield _block("text", textwrap.wrap(diffs.marked(*skill.wording), _WIDTH, break_on_hyphens=False))
    for heading, part in plain.parts(skill):
        if caption := plain.caption(skill, heading, part):
            yield text(caption)
        if cases := plain.shown(part):
            rows = ([plain.status(case), plain.movement(case), case.query, plain.remark(case)] for case in cases)
            yield table(["Case", "Hits", "Query", "Remark"], rows)


def _notes(notes: Sequence[Note]) -> Iterator[str]:
    for note in notes:
        yield text(note.text)
        if note.command:
            yield _block("sh", [note.command])
