"""The report as one HTML page, with every case of each skill. The page of `map` has the same frame."""

import html
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from skillgate.errors import FAILED
from skillgate.judge.result import CaseResult, Tally, Verdict
from skillgate.lint.checks import ERROR
from skillgate.reports import diffs, layout
from skillgate.reports.diffs import Fate
from skillgate.reports.plain import inert, percent
from skillgate.reports.result import Note, Part, Result, SkillResult

_DIFF_MARKUP = {Fate.KEPT: "{}", Fate.REMOVED: "<del>{}</del>", Fate.ADDED: "<ins>{}</ins>"}
# In the order of the fields of `Figures`.
_FIGURE_NAMES = ("Recall", "False triggers", "Precision")
_LEGEND = (
    "Each dot is a run: filled if the skill was chosen, green if that agrees with the label. "
    "On a sibling's case, the dots are the sibling's."
)
# By a case's label: the dot of a hit, and that of a miss.
_HIT_DOTS = {True: '<i class="run hit good"></i>', False: '<i class="run hit bad"></i>'}
_MISS_DOTS = {True: '<i class="run bad"></i>', False: '<i class="run good"></i>'}


def render(result: Result) -> str:
    body: list[str] = []
    for skill in layout.skills_to_read(result):
        body += _skill(skill)
    if result.findings:
        body.append("<section><h2>Findings</h2><table>")
        for finding, others in layout.folded_findings(result.findings):
            tone = "bad" if finding.severity == ERROR else "unsure"
            body.append(
                f'<tr><td class="tight {tone}">{finding.rule}</td>'
                f'<td>{escaped(finding.message)}<div class="faint">{escaped(finding.path)}:{finding.line}</div>'
                f"{_others(others)}</td></tr>"
            )
        body.append("</table></section>")
    body += paragraphs(layout.folded_notes(result.every_note))
    return document(layout.summary(result), body)


def _skill(skill: SkillResult) -> Iterator[str]:
    if skill.exit_code == FAILED:
        tone = "bad"
    elif skill.verdict is Verdict.PASS:
        tone = "good"
    else:
        tone = "unsure"
    name = escaped(layout.with_runner(skill.name, skill))
    yield f'<section><h2>{name}<span class="verdict {tone}">{skill.verdict}</span></h2>'
    yield f'<div class="faint">{escaped(skill.file)}:{skill.line} &nbsp; {escaped(layout.origin(skill))}</div>'
    yield f"<p>{escaped(skill.reason)}</p>{_others(skill.others)}"
    if skill.wording:
        diff = "".join(_DIFF_MARKUP[fate].format(escaped(words)) for fate, words in diffs.pieces(*skill.wording))
        yield f'<p class="diff">{diff}</p>'
    for section in layout.sections(skill):
        yield f"<h3>{section.heading.capitalize()}</h3>" if section.heading else ""
        yield from _figures(section.part)
        yield "<table><tr><th></th><th>Query</th><th>Should</th><th>Before</th><th>After</th></tr>"
        yield from map(_case_row, layout.worst_cases_first(section.part))
        yield f'</table><p class="faint">{_LEGEND}</p>'
    yield from paragraphs(skill.notes)
    yield "</section>"


def _figures(part: Part) -> Iterator[str]:
    if not part.candidate:
        return
    yield "<dl>"
    for index, name in enumerate(_FIGURE_NAMES):
        figure = percent(part.candidate[index])
        if part.baseline and part.baseline[index] is not None:
            figure = f"{percent(part.baseline[index])} &rarr; {figure}"
        yield f'<div><dt class="faint">{name}</dt><dd>{figure}</dd></div>'
    yield "</dl>"


def _case_row(case: CaseResult) -> str:
    cells = layout.cells(case)
    tone = "bad" if layout.is_failure(case) else "unsure"
    if case.owner:
        should = "leave it"
    elif case.should_trigger:
        should = "fire"
    else:
        should = "not fire"
    return (
        f'<tr><td class="tight {tone}">{cells.status if case.status else ""}</td>'
        f'<td><span class="query">{escaped(cells.query)}</span><div class="faint">{escaped(cells.remark)}</div></td>'
        f'<td class="tight">{should}</td>{_runs_cell(case, case.baseline)}{_runs_cell(case, case.candidate)}</tr>'
    )


def _runs_cell(case: CaseResult, tally: Tally | None) -> str:
    if not tally:
        return '<td class="faint tight">not run</td>'
    hits = _HIT_DOTS[case.should_trigger] * tally.hits
    misses = _MISS_DOTS[case.should_trigger] * (tally.runs - tally.hits)
    return f'<td class="tight">{hits}{misses} <span class="faint">{tally}</span></td>'


def paragraphs(notes: Iterable[Note]) -> Iterator[str]:
    for note in notes:
        command = f"<pre>{escaped(note.command)}</pre>" if note.command else ""
        yield f"<p>{escaped(note.text)}</p>{_others(note.others)}{command}"


def _others(others: Sequence[str]) -> str:
    """All of them, folded away."""
    if not others:
        return ""
    return f"<details><summary>{layout.more_like_it(others)}</summary>{'<br>'.join(map(escaped, others))}</details>"


def document(summary: str, body: Iterable[str], *sheets: str) -> str:
    """A self-contained page, which has no script and allows none. `sheets` name further files of styles."""
    style = "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("page.css", *sheets))
    title = f"skillgate: {escaped(summary)}"
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style></head><body><h1>{title}</h1>",
        *body,
        "</body></html>",
    ]
    return "\n".join(lines) + "\n"


def escaped(value: str) -> str:
    return html.escape(inert(value))
