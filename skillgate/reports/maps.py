"""Who gets whose queries, in words and as JSON. `heat_map.py` has the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skillgate.errors import PASSED, UNMEASURED
from skillgate.evals.prompts import query_of
from skillgate.judge.matrix import NO_SKILL, Matrix, Pair, Routed
from skillgate.measure.cost import Amount
from skillgate.measure.evidence import Obstacle
from skillgate.reports import case_rows, costs, json_report, plain
from skillgate.reports.limits import with_the_mend
from skillgate.reports.plain import count, percent
from skillgate.reports.result import Note, note_lines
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
        if self.gaps:
            return UNMEASURED
        return PASSED


def name_of(skill: str) -> str:
    if skill == NO_SKILL:
        return "no skill"
    return skill


def summary(found: Map) -> str:
    mapped = sum(len(matrix.cases) for matrix in found.matrices)
    pairs = sum(len(matrix.pairs) for matrix in found.matrices)
    unreached = sum(len(matrix.unreached) for matrix in found.matrices)
    parts = [f"{count(mapped, 'skill')} mapped", count(pairs, "mix-up"), f"{unreached} unreached"]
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


def _by_cause(gaps: Sequence[Unmapped], settings: Settings) -> Iterator[tuple[str, str]]:
    """For each cause: the skills that it concerns, and the cause."""
    by_cause: dict[str, list[Unmapped]] = {}
    for gap in gaps:
        by_cause.setdefault(_cause(gap, settings), []).append(gap)
    for cause, with_that_cause in by_cause.items():
        yield first_few(_paths(with_that_cause), _MOST_NAMED), cause


def _paths(gaps: Sequence[Unmapped]) -> list[str]:
    """A skill may have a gap in each of its groups."""
    return list(dict.fromkeys(gap.folder or "." for gap in gaps))


def _cause(gap: Unmapped, settings: Settings) -> str:
    if gap.obstacle:
        return with_the_mend(gap.obstacle, settings)
    if gap.unreadable:
        return f"{gap.unreadable} cannot be read"
    return "this runner can be given none of the positive cases"


def of_pair(pair: Pair) -> str:
    return f"{percent(pair.share)} of the queries of {pair.owner} go to {name_of(pair.chosen)}"


def runs_that_went(case: Routed, chosen: str) -> str:
    return f"{case.runs[chosen]}/{sum(case.runs.values())}"


def of_unreached(matrix: Matrix) -> Iterator[str]:
    unasked = set(matrix.unasked)
    with_cases = [name for name in matrix.unreached if name not in unasked]
    without_cases = [name for name in matrix.unreached if name in unasked]
    if with_cases:
        yield f"Nothing reaches these, not even their own queries: {', '.join(with_cases)}"
    if without_cases:
        yield f"Nothing reaches these, which have no positive case to ask: {', '.join(without_cases)}"


def axes(matrix: Matrix, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The rows and the columns of a table of these skills. A skill with no row has a column only if it was chosen."""
    owners = [name for name in names if name in matrix.cases]
    chosen: set[str] = set()
    for owner in owners:
        chosen.update(matrix.shares[owner])
    others = sorted(chosen.difference(owners, [NO_SKILL]))
    return owners, [*owners, *others]


def as_text(found: Map) -> str:
    lines: list[str] = []
    for matrix in found.matrices:
        lines += _of_matrix(matrix)
    lines += note_lines(notes(found))
    lines.append(f"skillgate: {summary(found)}")
    return plain.inert_lines(lines)


def _of_matrix(matrix: Matrix) -> Iterator[str]:
    yield f"{matrix.group}: {count(len(matrix.skills), 'skill')}"
    paragraphs = [list(_of_pairs(matrix.pairs)), list(of_unreached(matrix)), _table(matrix)]
    for paragraph in filter(None, paragraphs):
        yield ""
        for line in paragraph:
            yield f"  {line}"
    yield ""


def _of_pairs(pairs: Sequence[Pair]) -> Iterator[str]:
    for pair in pairs[:_MOST_PAIRS]:
        yield of_pair(pair)
        for case in pair.cases[:_MOST_QUERIES]:
            yield f"  {runs_that_went(case, pair.chosen):<6}{case_rows.of_prompt(case.prompt)}"
        if more := pair.cases[_MOST_QUERIES:]:
            yield f"  and {len(more)} more"
    if rest := pairs[_MOST_PAIRS:]:
        yield f"The HTML and JSON reports have {count(len(rest), 'more pair')}."


def _table(matrix: Matrix) -> list[str]:
    owners, skills = axes(matrix, matrix.skills)
    if not owners:
        return []
    if len(skills) > _MOST_COLUMNS:
        return [f"A matrix of {len(skills)} skills does not fit here. To see it, add: --report html:map.html"]
    numbers = [str(place + 1) for place in range(len(skills))]
    rows = [["", "queries of, to", *numbers, "none"]]
    for number, owner in zip(numbers, skills, strict=True):
        cells = [_cell(matrix, owner, chosen) for chosen in (*skills, NO_SKILL)]
        rows.append([number, owner, *cells])
    return plain.table(rows).splitlines()


def _cell(matrix: Matrix, owner: str, chosen: str) -> str:
    if owner not in matrix.shares:
        return ""
    if chosen not in matrix.shares[owner]:
        return "."
    return percent(matrix.shares[owner][chosen])


def as_json(found: Map) -> str:
    report = {
        "version": json_report.VERSION,
        "exit_code": found.exit_code,
        "runner": found.settings.runner,
        **costs.data(found.spent),
        "groups": list(map(_matrix_data, found.matrices)),
        "unmeasured": _paths(found.gaps),
        "outdated": _paths(found.outdated),
        "notes": list(map(json_report.of_note, notes(found))),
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
