"""The report as one HTML page, with every case of each skill."""

from collections.abc import Iterator, Sequence

from skillgate.errors import FAILED
from skillgate.judge.result import CaseResult, Figures, Tally, Verdict
from skillgate.lint.findings import ERROR, Finding
from skillgate.reports import case_rows, diffs, page, repeats, skill_layout
from skillgate.reports.diffs import Kind
from skillgate.reports.page import as_html
from skillgate.reports.plain import percent
from skillgate.reports.result import Part, Result, SkillResult
from skillgate.reports.skill_layout import Section
from skillgate.reports.summary import summary

_DIFF_MARKUP = {Kind.KEPT: "{}", Kind.REMOVED: "<del>{}</del>", Kind.ADDED: "<ins>{}</ins>"}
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
    for skill in skill_layout.to_read(result):
        body += _skill(skill)
    if result.findings:
        body.append("<section><h2>Findings</h2><table>")
        body += [_finding_row(finding, others) for finding, others in repeats.of_findings(result.findings)]
        body.append("</table></section>")
    body += page.of_notes(repeats.of_notes(result.every_note))
    return page.document(summary(result), body)


def _skill(skill: SkillResult) -> Iterator[str]:
    name = as_html(skill_layout.with_runner(skill.name, skill))
    place = as_html(f"{skill.file}:{skill.line}")
    yield f'<section><h2>{name}<span class="verdict {_tone(skill)}">{skill.verdict}</span></h2>'
    yield f'<div class="faint">{place} &nbsp; {as_html(skill_layout.origin(skill))}</div>'
    yield f"<p>{as_html(skill.reason)}</p>{page.of_others(skill.others)}"
    if skill.wording:
        yield f'<p class="diff">{_diff(*skill.wording)}</p>'
    for section in skill_layout.sections(skill):
        yield from _section(section)
    yield from page.of_notes(skill.notes)
    yield "</section>"


def _tone(skill: SkillResult) -> str:
    if skill.exit_code == FAILED:
        return "bad"
    if skill.verdict is Verdict.PASS:
        return "good"
    return "unsure"


def _diff(old: str, new: str) -> str:
    return "".join(_DIFF_MARKUP[kind].format(as_html(words)) for kind, words in diffs.pieces(old, new))


def _section(section: Section) -> Iterator[str]:
    heading, part = section
    if not part.cases:
        return
    yield f"<h3>{heading.capitalize()}</h3>" if heading else ""
    if part.candidate:
        yield from _figures(part.baseline, part.candidate)
    yield from _cases(part)


def _figures(before: Figures | None, after: Figures) -> Iterator[str]:
    yield "<dl>"
    for index, name in enumerate(_FIGURE_NAMES):
        figure = percent(after[index])
        if before and before[index] is not None:
            figure = f"{percent(before[index])} &rarr; {figure}"
        yield f'<div><dt class="faint">{name}</dt><dd>{figure}</dd></div>'
    yield "</dl>"


def _cases(part: Part) -> Iterator[str]:
    yield "<table><tr><th></th><th>Query</th><th>Should</th><th>Before</th><th>After</th></tr>"
    for case in case_rows.worst_first(part):
        yield (
            f"<tr>{_status_cell(case)}"
            f'<td><span class="query">{as_html(case.query)}</span>'
            f'<div class="faint">{as_html(case_rows.remark(case))}</div></td>'
            f'<td class="tight">{_should(case)}</td>'
            f"{_runs_cell(case, case.baseline)}{_runs_cell(case, case.candidate)}</tr>"
        )
    yield f'</table><p class="faint">{_LEGEND}</p>'


def _status_cell(case: CaseResult) -> str:
    if not case.status:
        return '<td class="tight unsure"></td>'
    tone = "bad" if case_rows.is_failure(case) else "unsure"
    return f'<td class="tight {tone}">{case_rows.status(case)}</td>'


def _should(case: CaseResult) -> str:
    if case.owner:
        return "leave it"
    if case.should_trigger:
        return "fire"
    return "not fire"


def _runs_cell(case: CaseResult, tally: Tally | None) -> str:
    if not tally:
        return '<td class="faint tight">not run</td>'
    hits = _HIT_DOTS[case.should_trigger] * tally.hits
    misses = _MISS_DOTS[case.should_trigger] * (tally.runs - tally.hits)
    return f'<td class="tight">{hits}{misses} <span class="faint">{tally}</span></td>'


def _finding_row(finding: Finding, others: Sequence[str]) -> str:
    tone = "bad" if finding.severity == ERROR else "unsure"
    return (
        f'<tr><td class="tight {tone}">{finding.rule}</td>'
        f'<td>{as_html(finding.message)}<div class="faint">{as_html(finding.path)}:{finding.line}</div>'
        f"{page.of_others(others)}</td></tr>"
    )
