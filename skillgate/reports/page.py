"""One self-contained HTML page. It has no script, and its policy allows none."""

import difflib
import html
from collections.abc import Iterator, Sequence
from importlib import resources

from skillgate.judge.result import CaseResult, Figures, Status, Tally, Verdict
from skillgate.reports import plain
from skillgate.reports.plain import percent
from skillgate.reports.result import Note, Part, Result, SkillResult

_LEGEND = "Each dot is a run: filled if the skill was chosen, green if that agrees with the label."


def _text(value: str) -> str:
    return html.escape(plain.inert(value))


def render(result: Result) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    title = f"skillgate: {_text(plain.summary(result))}"
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style></head><body><h1>{title}</h1>",
        *(line for skill in filter(plain.is_notable, plain.worst_first(result)) for line in _skill(skill)),
        *_findings(result),
        *_notes(result.notes),
        "</body></html>",
    ]
    return "\n".join(lines) + "\n"


def _skill(skill: SkillResult) -> Iterator[str]:
    tone = "bad" if skill.exit_code == 1 else "good" if skill.verdict is Verdict.PASS else "unsure"
    name = _text(plain.with_runner(skill.name, skill))
    yield f'<section><h2>{name}<span class="verdict {tone}">{skill.verdict}</span></h2>'
    yield f'<div class="faint">{_text(f"{skill.file}:{skill.line}")} &nbsp; {_text(plain.origin(skill))}</div>'
    yield f"<p>{_text(skill.reason)}</p>"
    if skill.wording:
        yield f'<p class="diff">{" ".join(_diff(*skill.wording))}</p>'
    for heading, part in plain.parts(skill):
        if part.cases:
            yield f"<h3>{heading.capitalize()}</h3>" if heading else ""
            yield from _figures(part.baseline, part.candidate)
            yield from _cases(part)
    yield from _notes(skill.notes)
    yield "</section>"


def _diff(before: str, after: str) -> Iterator[str]:
    old, new = before.split(), after.split()
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        removed, added = _text(" ".join(old[old_start:old_end])), _text(" ".join(new[new_start:new_end]))
        if kind == "equal":
            yield added
        else:
            yield from (f"<{tag}>{words}</{tag}>" for tag, words in (("del", removed), ("ins", added)) if words)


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
        tone = "bad" if case.status is Status.LOST else "unsure"
        should = "leave it" if case.owner else "fire" if case.should_trigger else "not fire"
        yield (
            f'<tr><td class="tight {tone}">{plain.status(case) if case.status else ""}</td>'
            f'<td><span class="query">{_text(case.query)}</span>'
            f'<div class="faint">{_text(plain.remark(case))}</div></td>'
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
                f'<td>{_text(found.message)}<div class="faint">{_text(found.path)}:{found.line}</div></td></tr>'
            )
        yield "</table></section>"


def _notes(notes: Sequence[Note]) -> Iterator[str]:
    for note in notes:
        yield f"<p>{_text(note.text)}</p>" + (f"<pre>{_text(note.command)}</pre>" if note.command else "")
