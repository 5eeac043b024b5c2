"""The report for a step summary, and the blocks that a pull request's comment is made of too."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from skillgate.lint.checks import Finding
from skillgate.reports import diffs, layout
from skillgate.reports.plain import inert
from skillgate.reports.result import Note, Result, SkillResult

# GitHub drops a step summary of over 1 MiB without a word.
_MOST_BYTES = 900_000
# It does not wrap the lines of a block.
_WIDTH = 100
# A diff may take the room of so many other texts.
_TEXTS_IN_A_DIFF = 8

_LETTERS = r"[A-Za-z\x80-\U0010ffff]+"
_WORD = rf"{_LETTERS}(?:[-']{_LETTERS})*"
_FIGURE = r"\d{1,3}(?:,\d{3})*%?|\d{1,4}/\d{1,4}"
# A word or a figure with its punctuation, which GitHub takes for nothing else.
_PLAIN = rf"""(?!.*www\.)["'(]*(?:{_WORD}|{_FIGURE}|->)["'),.:;?!]*"""


def render(result: Result) -> str:
    whole = Blocks()
    blocks = chain(
        [f"## skillgate: {layout.summary(result)}"],
        whole.of_notes(result.preface),
        chain.from_iterable(map(whole.of_skill, layout.skills_to_read(result))),
        whole.of_findings(result.findings),
        whole.of_notes(layout.folded_notes(result.every_note)),
    )
    kept = []
    size = 0
    for block in blocks:
        size += len(block.encode()) + 2
        if size > _MOST_BYTES:
            kept.append("The rest is left out for its size. The JSON and HTML reports hold everything.")
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


class Blocks(NamedTuple):
    """Lays the parts of a result out. It may cut tables and texts short, but never a command."""

    most_rows: int | None = None
    most_characters: int | None = None

    def of_skill(self, skill: SkillResult) -> Iterator[str]:
        yield f"### {self._text(layout.with_runner(skill.path, skill))}: {skill.verdict}"
        reason = skill.reason
        if origin := layout.origin(skill):
            reason += f" ({origin})"
        yield self._text(reason)
        yield from self._others(skill.others)
        if skill.wording:
            diff = self._cut(diffs.marked(*skill.wording), _TEXTS_IN_A_DIFF)
            yield _code("text", textwrap.wrap(diff, _WIDTH, break_on_hyphens=False))
        for section in layout.sections(skill):
            if section.caption:
                yield self._text(section.caption)
            if cases := layout.cases_to_read(section.part):
                yield from self._table(["Case", "Hits", "Query", "Remark"], list(map(layout.cells, cases)))
        with_commands = [note for note in skill.notes if note.command]
        others = [note for note in skill.notes if not note.command]
        yield from self.of_notes([*others[: self.most_rows], *with_commands])

    def of_findings(self, findings: Sequence[Finding]) -> Iterator[str]:
        kinds = layout.folded_findings(findings)
        rows = []
        for finding, others in kinds:
            more = f" and {len(others):,} more" if others else ""
            rows.append([f"{finding.path}:{finding.line}{more}", finding.severity, finding.rule, finding.message])
        if rows:
            yield from self._table(["Where", "Severity", "Rule", "Finding"], rows)
        for finding, others in kinds[: self.most_rows]:
            yield from self._others(others, f"{finding.rule}: {len(others):,} more")

    def of_notes(self, notes: Sequence[Note]) -> Iterator[str]:
        for note in notes:
            yield self._text(note.text)
            yield from self._others(note.others)
            if note.command:
                yield _code("sh", [note.command])

    def _others(self, others: Sequence[str], title: str = "") -> Iterator[str]:
        if others:
            yield folded(title or layout.more_like_it(others), self._text(", ".join(others)))

    def _table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
        shown = rows[: self.most_rows]
        yield table(header, [list(map(self._cut, row)) for row in shown])
        if len(shown) < len(rows):
            yield f"And {len(rows) - len(shown):,} more."

    def _text(self, value: str) -> str:
        return text(self._cut(value))

    def _cut(self, value: str, texts: int = 1) -> str:
        if self.most_characters and len(value) > self.most_characters * texts:
            return f"{value[: self.most_characters * texts]} ..."
        return value


def folded(title: str, content: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{content}\n\n</details>"


def text(value: str) -> str:
    """A user's string, shown as it is: whatever is no plain word is set as code.

    Escapes would not do. GitHub looks for mentions, references and emoji once it has read the Markdown, outside code.
    """
    words = [word for word in inert(value).split(" ") if word]
    starts_a_list = words and re.fullmatch(r"\d+[.)]", words[0])
    pieces = []
    for is_plain, run in groupby(words, lambda word: bool(re.fullmatch(_PLAIN, word)) and not starts_a_list):
        piece = " ".join(run)
        if not is_plain:
            ticks = _more_backticks_than(piece)
            padding = " " if "`" in piece else ""
            piece = f"{ticks}{padding}{piece}{padding}{ticks}"
        pieces.append(piece)
    return " ".join(pieces)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header)]
    lines += [[text(cell).replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _code(language: str, lines: list[str]) -> str:
    body = "\n".join(map(inert, lines))
    fence = max("```", _more_backticks_than(body))
    return f"{fence}{language}\n{body}\n{fence}"


def _more_backticks_than(value: str) -> str:
    longest: str = max(re.findall("`*", value))
    return f"{longest}`"
