"""Who gets whose queries, as text, as JSON and as a page with a heat map."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from skillgate.errors import PASSED, UNMEASURED
from skillgate.evals.prompts import query_of
from skillgate.judge.matrix import NO_SKILL, Matrix, Pair, Routed
from skillgate.measure.cost import Amount
from skillgate.measure.evidence import Obstacle
from skillgate.reports import costs, html_report, json_report, layout, plain
from skillgate.reports.formats import Format
from skillgate.reports.html_report import escaped
from skillgate.reports.limits import with_the_mend
from skillgate.reports.plain import count, percent
from skillgate.reports.result import Note
from skillgate.settings import Settings
from skillgate.skills.faults import first_few

# What the text has room for.
_MOST_COLUMNS = 12
_MOST_PAIRS = 20
_MOST_QUERIES = 5
_MOST_NAMED = 5


class Unmapped(NamedTuple):
    """Why a skill has no runs of today."""

    folder: str
    obstacle: Obstacle | None = None
    # An eval file of the skill that cannot be read.
    unreadable: str = ""


@dataclass
class Map:
    settings: Settings
    matrices: list[Matrix] = field(default_factory=list)
    # The skills that are left out.
    gaps: list[Unmapped] = field(default_factory=list)
    # The skills that are shown from a recording, though their siblings have changed since.
    outdated: list[Unmapped] = field(default_factory=list)
    recorded_models: set[str] = field(default_factory=set)
    # What is to be said of cases that the runner was not given.
    left_out: Sequence[str] = ()
    spent: Amount = field(default_factory=Amount)

    @property
    def exit_code(self) -> int:
        return UNMEASURED if self.gaps else PASSED


# The words of every format


def _summary(found: Map) -> str:
    mapped = sum(len(matrix.cases) for matrix in found.matrices)
    pairs = sum(len(matrix.pairs) for matrix in found.matrices)
    unreached = sum(len(matrix.unreached) for matrix in found.matrices)
    parts = [f"{count(mapped, 'skill')} mapped", count(pairs, "mix-up"), f"{unreached} unreached"]
    if found.gaps:
        parts.append(f"{len(found.gaps)} unmeasured")
    if found.spent.runs:
        parts.append(costs.of_spent(found.spent))
    return ", ".join(parts)


def _notes(found: Map) -> Iterator[Note]:
    if found.recorded_models:
        yield Note(f"It reads recordings of {', '.join(sorted(found.recorded_models))}.")
    for which, why in _by_cause(found.outdated, found.settings):
        yield Note(f"The listing has changed since the recording of {which}, which is shown even so: {why}.")
    for which, why in _by_cause(found.gaps, found.settings):
        yield Note(f"Unmeasured, and left out: {which}: {why}.")
    yield from map(Note, found.left_out)


def _by_cause(gaps: Sequence[Unmapped], settings: Settings) -> Iterator[tuple[str, str]]:
    """For each cause: the skills that it concerns, and the cause."""
    by_cause: dict[str, list[Unmapped]] = {}
    for gap in gaps:
        if gap.obstacle:
            cause = with_the_mend(gap.obstacle, settings)
        elif gap.unreadable:
            cause = f"{gap.unreadable} cannot be read"
        else:
            cause = "this runner can be given none of the positive cases"
        by_cause.setdefault(cause, []).append(gap)
    for cause, with_that_cause in by_cause.items():
        yield first_few(_paths(with_that_cause), _MOST_NAMED), cause


def _paths(gaps: Sequence[Unmapped]) -> list[str]:
    """Each skill once, though it may have a gap in each of its groups."""
    return list(dict.fromkeys(gap.folder or "." for gap in gaps))


def _name_of(skill: str) -> str:
    return "no skill" if skill == NO_SKILL else skill


def _of_pair(pair: Pair) -> str:
    return f"{percent(pair.share)} of the queries of {pair.owner} go to {_name_of(pair.chosen)}"


def _runs_that_went(case: Routed, chosen: str) -> str:
    return f"{case.runs[chosen]}/{sum(case.runs.values())}"


def _of_unreached(matrix: Matrix) -> Iterator[str]:
    unasked = set(matrix.unasked)
    with_cases = [name for name in matrix.unreached if name not in unasked]
    without_cases = [name for name in matrix.unreached if name in unasked]
    if with_cases:
        yield f"Nothing reaches these, not even their own queries: {', '.join(with_cases)}"
    if without_cases:
        yield f"Nothing reaches these, which have no positive case to ask: {', '.join(without_cases)}"


def _axes(matrix: Matrix, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The rows and the columns of a table of these skills. A skill with no row has a column only if it was chosen."""
    owners = [name for name in names if name in matrix.cases]
    chosen: set[str] = set()
    for owner in owners:
        chosen.update(matrix.shares[owner])
    others = sorted(chosen.difference(owners, [NO_SKILL]))
    return owners, [*owners, *others]


# Text


def as_text(found: Map) -> str:
    lines = []
    for matrix in found.matrices:
        lines.append(f"{matrix.group}: {count(len(matrix.skills), 'skill')}")
        paragraphs = [list(_pair_lines(matrix.pairs)), list(_of_unreached(matrix)), _matrix_lines(matrix)]
        for paragraph in filter(None, paragraphs):
            lines += ["", *(f"  {line}" for line in paragraph)]
        lines.append("")
    lines += layout.note_lines(_notes(found))
    lines.append(f"skillgate: {_summary(found)}")
    return plain.inert_lines(lines)


def _pair_lines(pairs: Sequence[Pair]) -> Iterator[str]:
    for pair in pairs[:_MOST_PAIRS]:
        yield _of_pair(pair)
        for case in pair.cases[:_MOST_QUERIES]:
            yield f"  {_runs_that_went(case, pair.chosen):<6}{layout.of_prompt(case.prompt)}"
        if more := pair.cases[_MOST_QUERIES:]:
            yield f"  and {len(more)} more"
    if rest := pairs[_MOST_PAIRS:]:
        yield f"The HTML and JSON reports have {count(len(rest), 'more pair')}."


def _matrix_lines(matrix: Matrix) -> list[str]:
    owners, skills = _axes(matrix, matrix.skills)
    if not owners:
        return []
    if len(skills) > _MOST_COLUMNS:
        return [f"A matrix of {len(skills)} skills does not fit here. To see it, add: --report html:map.html"]
    numbers = [str(place + 1) for place in range(len(skills))]
    rows = [["", "queries of, to", *numbers, "none"]]
    for number, owner in zip(numbers, skills, strict=True):
        shares = matrix.shares.get(owner, {})
        blank = "." if owner in matrix.shares else ""
        cells = [percent(shares[chosen]) if chosen in shares else blank for chosen in (*skills, NO_SKILL)]
        rows.append([number, owner, *cells])
    return plain.table(rows).splitlines()


# JSON


def as_json(found: Map) -> str:
    groups = []
    for matrix in found.matrices:
        pairs = []
        for pair in matrix.pairs:
            queries = [query_of(case.prompt) for case in pair.cases]
            pairs.append({"owner": pair.owner, "chosen": pair.chosen, "share": pair.share, "queries": queries})
        groups.append(
            {
                "path": matrix.group,
                "skills": matrix.skills,
                "matrix": {owner: matrix.runs(owner) for owner in matrix.cases},
                "pairs": pairs,
                "unreached": matrix.unreached,
            }
        )
    report = {
        "version": json_report.VERSION,
        "exit_code": found.exit_code,
        "runner": found.settings.runner,
        **costs.data(found.spent),
        "groups": groups,
        "unmeasured": _paths(found.gaps),
        "outdated": _paths(found.outdated),
        "notes": list(map(json_report.of_note, _notes(found))),
    }
    return json_report.dump(report)


# HTML

# For a table that is read at a glance.
_MOST_SKILLS = 24
_MOST_UNFOLDED_PAIRS = 5
# HTML lets a cell span no more columns.
_MOST_SPAN = 1000
_LEGEND = (
    "A row is a skill's positive cases, and a cell the percentage of their runs that went to the column's skill: "
    '<span class="own key">to itself</span> <span class="other key">to another</span> '
    '<span class="nobody key">to none</span>. Point at a cell for its two names.'
)


def as_html(found: Map) -> str:
    """The map as one page. A large matrix is nearly empty, so the skills that are mixed up get a table of their own."""
    body = [*html_report.paragraphs(_notes(found)), f'<p class="faint">{_LEGEND}</p>']
    with_pairs_first = sorted(found.matrices, key=lambda matrix: not matrix.pairs)
    for matrix in with_pairs_first:
        body += _section(matrix)
    return html_report.document(_summary(found), body, "heat_map.css")


def _section(matrix: Matrix) -> Iterator[str]:
    yield f"<section><h2>{escaped(matrix.group)} <span class=faint>{count(len(matrix.skills), 'skill')}</span></h2>"
    for line in _of_unreached(matrix):
        yield f'<p class="unsure">{escaped(line)}</p>'
    worst_first = list(dict.fromkeys([*matrix.troubled, *matrix.skills]))
    if len(matrix.cases) <= _MOST_SKILLS:
        yield from _table(matrix, worst_first)
        yield from _pairs(matrix.pairs)
    else:
        if matrix.troubled:
            yield "<h3>The skills of the worst pairs</h3>"
            yield from _table(matrix, matrix.troubled[:_MOST_SKILLS])
        yield from _pairs(matrix.pairs)
        yield "<h3>Every skill, the worst first</h3>"
        yield from _table(matrix, worst_first)
    yield "</section>"


def _pairs(pairs: Sequence[Pair]) -> Iterator[str]:
    if pairs:
        yield "<h3>Queries that went astray</h3>"
    for place, pair in enumerate(pairs):
        tag = "<details open>" if place < _MOST_UNFOLDED_PAIRS else "<details>"
        yield f"{tag}<summary>{escaped(_of_pair(pair))}</summary><ul>"
        for case in pair.cases:
            runs = _runs_that_went(case, pair.chosen)
            yield f'<li><span class="faint">{runs}</span> {escaped(layout.of_prompt(case.prompt))}</li>'
        yield "</ul></details>"


def _table(matrix: Matrix, names: Sequence[str]) -> Iterator[str]:
    owners, columns = _axes(matrix, names)
    if not owners:
        return
    places = {name: place for place, name in enumerate(columns)}
    yield f'<div class="pane"><table class="heat" style="--columns:{len(columns)}"><thead><tr><td class="name"></td>'
    yield '<th class="none"><span>no skill</span></th>'
    yield "".join(f'<th title="{escaped(name)}"><span>{escaped(name)}</span></th>' for name in columns)
    yield "</tr></thead><tbody>"
    for owner in owners:
        yield f'<tr><th class="name" title="{escaped(owner)}">{escaped(owner)}</th>'
        yield f"{''.join(_cells(matrix, owner, places))}</tr>"
    yield "</tbody></table></div>"


def _cells(matrix: Matrix, owner: str, places: dict[str, int]) -> Iterator[str]:
    """A row's cells. Empty ones are joined, so that the page grows with the skills and not with their square."""
    shares = matrix.shares[owner]
    if NO_SKILL in shares:
        yield _cell(matrix, owner, NO_SKILL)
    else:
        yield '<td class="none"></td>'
    filled = 0
    for chosen in sorted(shares.keys() - {NO_SKILL}, key=places.__getitem__):
        yield _empty(places[chosen] - filled)
        yield _cell(matrix, owner, chosen)
        filled = places[chosen] + 1
    yield _empty(len(places) - filled)


def _empty(columns: int) -> str:
    spans = [min(columns - start, _MOST_SPAN) for start in range(0, columns, _MOST_SPAN)]
    return "".join(f'<td colspan="{span}"></td>' for span in spans)


def _cell(matrix: Matrix, owner: str, chosen: str) -> str:
    share = matrix.shares[owner][chosen]
    kind = {owner: "own", NO_SKILL: "none nobody"}.get(chosen, "other")
    title = escaped(f"{owner} to {_name_of(chosen)}: {percent(share)}")
    return f'<td class="{kind}" style="--share:{share:.2f}" title="{title}">{share * 100:.0f}</td>'


MAP_FORMATS: dict[str, Format[Map]] = {
    "text": Format(as_text),
    "json": Format(as_json),
    "html": Format(as_html, is_utf8=True),
}
