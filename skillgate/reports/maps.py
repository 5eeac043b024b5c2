"""Who gets whose queries, in words and as JSON. `heat_map.py` has the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skillgate.errors import PASSED, UNMEASURED
from skillgate.evals.prompts import query_of
from skillgate.judge.matrix import NO_SKILL, Asked, Matrix, Pair
from skillgate.measure.cost import Amount
from skillgate.measure.obstacle import Obstacle
from skillgate.reports import costs, json_report, plain
from skillgate.reports.limits import with_the_mend
from skillgate.reports.plain import count, percent
from skillgate.reports.result import Note
from skillgate.settings import Settings
from skillgate.skills.faults import first_few

_MOST_COLUMNS, _MOST_PAIRS, _MOST_QUERIES, _MOST_NAMED = 12, 20, 5, 5


class Gap(NamedTuple):
    """Why a skill has no runs of today."""

    folder: str
    obstacle: Obstacle | None = None
    # An eval file of it.
    unreadable: str = ""


@dataclass
class Map:
    settings: Settings
    matrices: list[Matrix] = field(default_factory=list)
    # The skills that are left out, and those that stand on a recording of other siblings.
    gaps: list[Gap] = field(default_factory=list)
    outdated: list[Gap] = field(default_factory=list)
    recorded_models: set[str] = field(default_factory=set)
    # What is to be said of cases that the runner was not given.
    left_out: Sequence[str] = ()
    spent: Amount = field(default_factory=Amount)

    @property
    def exit_code(self) -> int:
        return UNMEASURED if self.gaps else PASSED


def name_of(skill: str) -> str:
    return "no skill" if skill == NO_SKILL else skill


def summary(found: Map) -> str:
    parts = [
        f"{count(sum(len(matrix.cases) for matrix in found.matrices), 'skill')} mapped",
        f"{count(sum(len(matrix.pairs) for matrix in found.matrices), 'pair')} astray",
        f"{sum(len(matrix.unreached) for matrix in found.matrices)} unreached",
    ]
    if found.gaps:
        parts.append(f"{len(found.gaps)} unmeasured")
    if found.spent.runs:
        parts.append(costs.of_spent(found.spent))
    return ", ".join(parts)


def notes(found: Map) -> Iterator[Note]:
    if found.recorded_models:
        yield Note(f"It reads recordings of {', '.join(sorted(found.recorded_models))}.")
    for which, why in _by_cause(found.outdated, found.settings):
        yield Note(f"The listing has changed since the recording of {which}, which is shown even so: {why}.")
    for which, why in _by_cause(found.gaps, found.settings):
        yield Note(f"Unmeasured, and left out: {which}: {why}.")
    yield from map(Note, found.left_out)


def _by_cause(gaps: Sequence[Gap], settings: Settings) -> Iterator[tuple[str, str]]:
    by_cause: dict[str, dict[str, None]] = {}
    for gap in gaps:
        by_cause.setdefault(_cause(gap, settings), {})[gap.folder or "."] = None
    for cause, paths in by_cause.items():
        yield first_few(list(paths), _MOST_NAMED), cause


def _cause(gap: Gap, settings: Settings) -> str:
    if gap.obstacle:
        return with_the_mend(gap.obstacle, settings)
    if gap.unreadable:
        return f"{gap.unreadable} cannot be read"
    return "this runner can be given none of the positive cases"


def of_pair(pair: Pair) -> str:
    return f"{percent(pair.share)} of the queries of {pair.owner} go to {name_of(pair.chosen)}"


def of_case(case: Asked, chosen: str) -> tuple[str, str]:
    """How many of its runs went there, and its prompt."""
    return f"{case.runs[chosen]}/{sum(case.runs.values())}", plain.of_prompt(case.prompt)


def of_unreached(matrix: Matrix) -> Iterator[str]:
    unasked = set(matrix.unasked)
    if failing := [name for name in matrix.unreached if name not in unasked]:
        yield f"Nothing reaches these, not even their own queries: {', '.join(failing)}"
    if bare := [name for name in matrix.unreached if name in unasked]:
        yield f"Nothing reaches these, which have no positive case to ask: {', '.join(bare)}"


def axes(matrix: Matrix, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Of a table of these skills: its rows, and its columns. A skill with no row is shown only if it was chosen."""
    owners = [name for name in names if name in matrix.cases]
    chosen = {name for owner in owners for name in matrix.shares[owner]}
    return owners, [*owners, *sorted(chosen.difference(owners, [NO_SKILL]))]


def as_text(found: Map) -> str:
    lines = [line for matrix in found.matrices for line in _of_matrix(matrix)]
    lines += [*plain.note_lines(list(notes(found))), f"skillgate: {summary(found)}"]
    return plain.inert_lines(lines)


def _of_matrix(matrix: Matrix) -> Iterator[str]:
    yield f"{matrix.group}: {count(len(matrix.skills), 'skill')}"
    for block in (list(_of_pairs(matrix.pairs)), list(of_unreached(matrix)), _table(matrix)):
        if block:
            yield from ("", *(f"  {line}" for line in block))
    yield ""


def _of_pairs(pairs: Sequence[Pair]) -> Iterator[str]:
    for pair in pairs[:_MOST_PAIRS]:
        yield of_pair(pair)
        yield from ("  {:<6}{}".format(*of_case(case, pair.chosen)) for case in pair.cases[:_MOST_QUERIES])
        if more := pair.cases[_MOST_QUERIES:]:
            yield f"  and {len(more)} more"
    if rest := pairs[_MOST_PAIRS:]:
        yield f"The HTML and JSON reports have {count(len(rest), 'more pair')}."


def _table(matrix: Matrix) -> list[str]:
    owners, columns = axes(matrix, matrix.skills)
    if not owners:
        return []
    if len(columns) > _MOST_COLUMNS:
        return [f"A matrix of {len(columns)} skills does not fit here. To see it, add: --report html:map.html"]
    numbers = {name: str(number) for number, name in enumerate(columns, 1)}
    rows = [["", "queries of, to", *numbers.values(), "none"]]
    for name, number in numbers.items():
        shares = matrix.shares.get(name)
        cells = [percent(shares[to]) if to in shares else "." for to in (*columns, NO_SKILL)] if shares else []
        rows.append([number, name, *cells, *[""] * (len(columns) + 1 - len(cells))])
    return plain.table(rows).splitlines()


def as_json(found: Map) -> str:
    report = {
        "version": json_report.VERSION,
        "exit_code": found.exit_code,
        "runner": found.settings.runner,
        **costs.data(found.spent),
        "groups": list(map(_matrix_data, found.matrices)),
        "unmeasured": list(dict.fromkeys(gap.folder or "." for gap in found.gaps)),
        "outdated": list(dict.fromkeys(gap.folder or "." for gap in found.outdated)),
        "notes": [note._asdict() for note in notes(found)],
    }
    return json_report.dump(report)


def _matrix_data(matrix: Matrix) -> dict[str, Any]:
    return {
        "path": matrix.group,
        "skills": matrix.skills,
        "matrix": {owner: matrix.runs(owner) for owner in matrix.cases},
        "pairs": list(map(_pair_data, matrix.pairs)),
        "unreached": matrix.unreached,
    }


def _pair_data(pair: Pair) -> dict[str, Any]:
    queries = [query_of(case.prompt) for case in pair.cases]
    return {"owner": pair.owner, "chosen": pair.chosen, "share": pair.share, "queries": queries}
