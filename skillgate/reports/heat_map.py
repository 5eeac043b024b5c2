"""The map as one page. A large matrix is nearly empty, so the skills that are mixed up get a table of their own."""

from collections.abc import Iterator, Sequence

from skillgate.judge.matrix import NO_SKILL, Matrix, Pair
from skillgate.reports import case_rows, maps, page
from skillgate.reports.page import as_html
from skillgate.reports.plain import count, percent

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


def render(found: maps.Map) -> str:
    body = [*page.of_notes(maps.notes(found)), f'<p class="faint">{_LEGEND}</p>']
    with_pairs_first = sorted(found.matrices, key=lambda matrix: not matrix.pairs)
    for matrix in with_pairs_first:
        body += _section(matrix)
    return page.document(maps.summary(found), body, "heat_map.css")


def _section(matrix: Matrix) -> Iterator[str]:
    yield f"<section><h2>{as_html(matrix.group)} <span class=faint>{count(len(matrix.skills), 'skill')}</span></h2>"
    for line in maps.of_unreached(matrix):
        yield f'<p class="unsure">{as_html(line)}</p>'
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
        yield f"{tag}<summary>{as_html(maps.of_pair(pair))}</summary><ul>"
        for case in pair.cases:
            runs = maps.runs_that_went(case, pair.chosen)
            yield f'<li><span class="faint">{runs}</span> {as_html(case_rows.of_prompt(case.prompt))}</li>'
        yield "</ul></details>"


def _table(matrix: Matrix, names: Sequence[str]) -> Iterator[str]:
    owners, columns = maps.axes(matrix, names)
    if not owners:
        return
    places = {name: place for place, name in enumerate(columns)}
    yield f'<div class="pane"><table class="heat" style="--columns:{len(columns)}"><thead><tr><td class="name"></td>'
    yield '<th class="none"><span>no skill</span></th>'
    yield "".join(f'<th title="{as_html(name)}"><span>{as_html(name)}</span></th>' for name in columns)
    yield "</tr></thead><tbody>"
    for owner in owners:
        yield f'<tr><th class="name" title="{as_html(owner)}">{as_html(owner)}</th>'
        yield f"{''.join(_cells(matrix, owner, places))}</tr>"
    yield "</tbody></table></div>"


def _cells(matrix: Matrix, owner: str, places: dict[str, int]) -> Iterator[str]:
    """Empty cells in a row are one, so that the page grows with the skills and not with their square."""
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
    title = as_html(f"{owner} to {maps.name_of(chosen)}: {percent(share)}")
    return f'<td class="{kind}" style="--share:{share:.2f}" title="{title}">{share * 100:.0f}</td>'
