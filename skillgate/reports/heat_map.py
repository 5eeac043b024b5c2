"""The map as one page. A large matrix is nearly empty, so the skills that are mixed up get a table of their own."""

from collections.abc import Iterator, Sequence

from skillgate.judge.matrix import NO_SKILL, Matrix, Pair
from skillgate.reports import maps, page
from skillgate.reports.page import as_html
from skillgate.reports.plain import count, percent

# Of a table that is read at a glance, and of the pairs that are shown unfolded.
_MOST_SKILLS, _MOST_OPEN = 24, 5
_LEGEND = (
    "A row is a skill's positive cases, and a cell the percentage of their runs that went to the column's skill: "
    '<span class="own key">to itself</span> <span class="other key">to another</span> '
    '<span class="nobody key">to none</span>. Point at a cell for its two names.'
)


def render(found: maps.Map) -> str:
    body = [*page.of_notes(list(maps.notes(found))), f'<p class="faint">{_LEGEND}</p>']
    for matrix in sorted(found.matrices, key=lambda matrix: not matrix.pairs):
        body += _section(matrix)
    return page.document(maps.summary(found), body, "heat_map.css")


def _section(matrix: Matrix) -> Iterator[str]:
    yield f"<section><h2>{as_html(matrix.group)} <span class=faint>{count(len(matrix.skills), 'skill')}</span></h2>"
    yield from (f'<p class="unsure">{as_html(line)}</p>' for line in maps.of_unreached(matrix))
    everyone = list(dict.fromkeys([*matrix.troubled, *matrix.skills]))
    is_large = len(matrix.cases) > _MOST_SKILLS
    if is_large and matrix.troubled:
        yield "<h3>The skills of the worst pairs</h3>"
        yield from _table(matrix, matrix.troubled[:_MOST_SKILLS])
    elif not is_large:
        yield from _table(matrix, everyone)
    if matrix.pairs:
        yield "<h3>Queries that went astray</h3>"
        yield from _pairs(matrix.pairs)
    if is_large:
        yield "<h3>Every skill, the worst first</h3>"
        yield from _table(matrix, everyone)
    yield "</section>"


def _pairs(pairs: Sequence[Pair]) -> Iterator[str]:
    for place, pair in enumerate(pairs):
        yield f"<details{' open' if place < _MOST_OPEN else ''}><summary>{as_html(maps.of_pair(pair))}</summary><ul>"
        for case in pair.cases:
            runs, prompt = maps.of_case(case, pair.chosen)
            yield f'<li><span class="faint">{runs}</span> {as_html(prompt)}</li>'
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
    yield _cell(matrix, owner, NO_SKILL) if NO_SKILL in shares else '<td class="none"></td>'
    filled = 0
    for chosen in sorted(shares.keys() - {NO_SKILL}, key=places.__getitem__):
        yield _empty(places[chosen] - filled)
        yield _cell(matrix, owner, chosen)
        filled = places[chosen] + 1
    yield _empty(len(places) - filled)


def _empty(columns: int) -> str:
    # HTML lets a cell span 1,000 columns at the most.
    spans = [min(columns - start, 1000) for start in range(0, columns, 1000)]
    return "".join(f'<td colspan="{span}"></td>' for span in spans)


def _cell(matrix: Matrix, owner: str, chosen: str) -> str:
    share = matrix.shares[owner][chosen]
    kind = {owner: "own", NO_SKILL: "none nobody"}.get(chosen, "other")
    title = as_html(f"{owner} to {maps.name_of(chosen)}: {percent(share)}")
    return f'<td class="{kind}" style="--share:{share:.2f}" title="{title}">{share * 100:.0f}</td>'
