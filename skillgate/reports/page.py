"""One self-contained HTML page. It has no script, and its policy allows none."""

import html
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources

from skillgate.judge.result import CaseResult, Figures, Status, Tally, Verdict
from skillgate.reports import diffs, plain
from skillgate.reports.plain import percent
from skillgate.reports.result import Note, Part, Result, SkillResult
from skillgate.skills.phrases import Kind

_TAGS = {Kind.REMOVED: "del", Kind.ADDED: "ins"}
_LEGEND = "Each dot is a run: filled if the skill was chosen, green if that agrees with the label."


def as_html(value: str) -> str:
    return html.escape(plain.inert(value))


def document(summary: str, body: Iterable[str], *sheets: str) -> str:
    """`sheets` name further files of styles."""
    folder = resources.files(__package__)
    style = "".join(folder.joinpath(name).read_text(encoding="utf-8") for name in ("page.css", *sheets))
    title = f"skillgate: {as_html(summary)}"
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style></head><body><h1>{title}</h1>",
        *body,
        "</body></html>",
    ]
    return "\n".join(lines) + "\n"


def render(result: Result) -> str:
    body: list[str] = []
    for skill in filter(plain.is_notable, plain.worst_first(result)):
        body += _skill(skill, plain.notes_in(result, skill))
    return document(plain.summary(result), [*body, *_findings(result), *of_notes(result.every_note)])


def _skill(skill: SkillResult, notes: Sequence[Note]) -> Iterator[str]:
    tone = "bad" if skill.exit_code == 1 else "good" if skill.verdict is Verdict.PASS else "unsure"
    name = as_html(plain.with_runner(skill.name, skill))
    yield f'<section><h2>{name}<span class="verdict {tone}">{skill.verdict}</span></h2>'
    yield f'<div class="faint">{as_html(f"{skill.file}:{skill.line}")} &nbsp; {as_html(plain.origin(skill))}</div>'
    yield f"<p>{as_html(skill.reason)}</p>"
    if skill.wording:
        yield f'<p class="diff">{"".join(_diff(*skill.wording))}</p>'
    for heading, part in plain.parts(skill):
        if part.cases:
            yield f"<h3>{heading.capitalize()}</h3>" if heading else ""
            yield from _figures(part.baseline, part.candidate)
            yield from _cases(part)
    yield from of_notes(notes)
    yield "</section>"


def _diff(before: str, after: str) -> Iterator[str]:
    for kind, words in diffs.pieces(before, after):
        tag = _TAGS.get(kind)
        yield f"<{tag}>{as_html(words)}</{tag}>" if tag else as_html(words)


def _figures(before: Figures | None, after: Figures | None) -> Iterator[str]:
    if after:
        yield "<dl>"
        for index, name in enumerate(("Recall", "False triggers", "Precision")):
            old = f"{percent(before[index])} &rarr; " if before else ""
            yield f'<div><dt class="faint">{name}</dt><dd>{old}{percent(after[index])}</dd></div>'
        yield "</dl>"


def _cases(part: Part) -> Iterator[str]:
    yield "<table><tr><th></th><th>Query</th><th>Should</th><th>Before</th><th>After</th></tr>"
    for case in plain.ranked(part):
        tone = "bad" if case.status in (Status.LOST, Status.REQUIRED) else "unsure"
        should = "leave it" if case.owner else "fire" if case.should_trigger else "not fire"
        yield (
            f'<tr><td class="tight {tone}">{plain.status(case) if case.status else ""}</td>'
            f'<td><span class="query">{as_html(case.query)}</span>'
            f'<div class="faint">{as_html(plain.remark(case))}</div></td>'
            f'<td class="tight">{should}</td>{_runs(case, case.baseline)}{_runs(case, case.candidate)}</tr>'
        )
    yield f"</table><p class=\"faint\">{_LEGEND} On a sibling's case, the dots are the sibling's.</p>"


def _runs(case: CaseResult, tally: Tally | None) -> str:
    if not tally:
        return '<td class="faint tight">not run</td>'
    hit, miss = ("good", "bad") if case.should_trigger else ("bad", "good")
    dots = f'<i class="run hit {hit}"></i>' * tally.hits + f'<i class="run {miss}"></i>' * (tally.runs - tally.hits)
    return f'<td class="tight">{dots} <span class="faint">{tally}</span></td>'


def _findings(result: Result) -> Iterator[str]:
    if result.findings:
        yield "<section><h2>Findings</h2><table>"
        for found in result.findings:
            yield (
                f'<tr><td class="tight {"bad" if found.severity == "error" else "unsure"}">{found.rule}</td>'
                f'<td>{as_html(found.message)}<div class="faint">{as_html(found.path)}:{found.line}</div></td></tr>'
            )
        yield "</table></section>"


def of_notes(notes: Sequence[Note]) -> Iterator[str]:
    for note in notes:
        yield f"<p>{as_html(note.text)}</p>" + (f"<pre>{as_html(note.command)}</pre>" if note.command else "")
