"""What the formats that people read have in common: which skills and cases they show, and the words of each line.

What repeats is given once, with a count. The formats for programs keep every item.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from skillgate.evals.prompts import split_prompt
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.lint.checks import ERROR, Finding
from skillgate.reports import costs, diffs
from skillgate.reports.plain import argument, count
from skillgate.reports.result import NO_CHANGE, Note, Part, Result, SkillResult

T = TypeVar("T")

# Fewer are as quickly read one by one.
FEWEST_TO_FOLD = 4
_MOST_NAMED = 3
_LEAST_STATUS_WIDTH = 8
# These get no diff and no blank lines, so that a pass stays a line or two.
_SHOWN_BRIEFLY = (Verdict.PASS, Verdict.ACCEPTED, Verdict.UNCHANGED, Verdict.NO_EVALS)
# All between the first quote and the last, as a user's text may hold quotes. Or a word, which may be a path.
_WORD = r'".*"|\.?\w+(?:[./-]+\w+)*'


# The whole result


def summary(result: Result) -> str:
    """The one line that sums a result up."""
    errors = sum(finding.severity == ERROR for finding in result.findings)
    warnings = len(result.findings) - errors
    if result.skills is None:
        return f"{count(result.linted, 'skill')}, {count(errors, 'error')}, {count(warnings, 'warning')}"
    if result.estimate:
        return f"dry run: {costs.of_estimate(result.estimate)}"

    parts = of_verdicts(Counter(skill.verdict for skill in result.skills))
    if result.removed:
        cases = f" that had {count(sum(result.removed), 'case')}" if any(result.removed) else ""
        parts.append(f"removed {count(len(result.removed), 'skill')}{cases}")
    parts = parts or [NO_CHANGE]
    if errors:
        parts.append(count(errors, "error"))
    if warnings:
        parts.append(count(warnings, "warning"))
    if result.spent and result.spent.runs:
        parts.append(costs.of_spent(result.spent))
    return ", ".join(parts)


def of_verdicts(counts: Counter[Verdict]) -> list[str]:
    """Each verdict with its count, the worst first."""
    return [f"{counts[verdict]} {verdict}" for verdict in sorted(counts, key=lambda verdict: -verdict.weight)]


def of_findings(findings: Sequence[Finding]) -> Iterator[str]:
    for finding, others in folded_findings(findings):
        yield f"{finding.path}:{finding.line}:{finding.column}  {finding.severity}  {finding.rule}: {finding.message}"
        if others:
            yield f"  {line_of_others(others)}"


def note_lines(notes: Iterable[Note]) -> Iterator[str]:
    for note in notes:
        yield note.text
        if note.others:
            yield f"  {line_of_others(note.others)}"
        if note.command:
            yield f"  {note.command}"


# One skill


class Section(NamedTuple):
    # Empty for the model's part.
    heading: str
    part: Part
    # Its own verdict. Empty if that would only repeat the skill's headline.
    caption: str


def headline(skill: SkillResult, words: str) -> str:
    line = f"{skill.file}:{skill.line}  {words}"
    if source := origin(skill):
        return f"{line}  ({source})"
    return line


def origin(skill: SkillResult) -> str:
    """Where the figures come from. A replay names its model: a recording is only as good as that."""
    words = []
    if _names_its_runner(skill):
        words.append(skill.runner)
    if skill.model and skill.source != "live":
        words += ["replay", skill.model]
    elif skill.model:
        words += ["live", count(skill.runs, "run")]
        if skill.is_drafted:
            words.append("drafted cases")
    return ", ".join(words)


def with_runner(name: str, skill: SkillResult) -> str:
    return f"{name} ({skill.runner})" if _names_its_runner(skill) else name


def _names_its_runner(skill: SkillResult) -> bool:
    # A lint error is the same for every runner.
    return skill.is_one_of_several and skill.verdict is not Verdict.INVALID


def sections(skill: SkillResult) -> Iterator[Section]:
    """The model's figures and the matcher's, where they have cases."""
    parts = {}
    if skill.measured and skill.measured is not skill.triggers:
        parts[""] = skill.measured
    if skill.triggers:
        parts["trigger fields"] = skill.triggers
    for heading, part in parts.items():
        repeats_the_headline = len(parts) == 1 and skill.reason.endswith(part.reason)
        caption = "" if repeats_the_headline else f"{heading or 'model'}: {part.verdict}, {part.reason}"
        if part.cases:
            yield Section(heading, part, caption)


def details(skill: SkillResult) -> Iterator[str]:
    """The lines under a skill's headline, not yet made inert."""
    if skill.others:
        yield line_of_others(skill.others)
    is_brief = skill.verdict in _SHOWN_BRIEFLY
    paragraphs = []
    if skill.wording and not is_brief:
        paragraphs.append([diffs.marked(*skill.wording)])
    for section in sections(skill):
        rows = _case_lines(cases_to_read(section.part))
        paragraphs.append([section.caption, *rows] if section.caption else rows)
    paragraphs.append(list(note_lines(skill.every_note)))

    for paragraph in filter(None, paragraphs):
        if not is_brief:
            yield ""
        yield from paragraph


# One case


class CaseCells(NamedTuple):
    status: str
    hits: str
    query: str
    remark: str


def is_failure(case: CaseResult) -> bool:
    return case.status in (Status.LOST, Status.REQUIRED)


def worst_cases_first(part: Part) -> list[CaseResult]:
    def badness(case: CaseResult) -> tuple[bool, float, float]:
        wrong_share = abs(case.should_trigger - case.candidate.rate) if case.candidate else 1.0
        return is_failure(case), case.drop, wrong_share

    return sorted(part.cases, key=badness, reverse=True)


def cases_to_read(part: Part) -> list[CaseResult]:
    """The cases that moved; where a verdict fails without any, the positives that do not fire."""
    cases = worst_cases_first(part)
    moved = [case for case in cases if case.status]
    if moved or part.verdict not in (Verdict.REGRESSION, Verdict.ZERO_BASELINE):
        return moved
    positives = [case for case in cases if case.should_trigger and not case.owner]
    return [case for case in positives if case.candidate and case.candidate.rate < 1]


def cells(case: CaseResult) -> CaseCells:
    match case.status:
        case Status.LOST if not case.should_trigger:
            status = "fires"
        case Status.LOST if case.owner:
            status = "stolen"
        case Status.MISSED:
            status = "also missed" if case.should_trigger else "also fires"
        case _:
            status = case.status or "missed"

    hits = "hidden"
    if case.candidate:
        hits = f"{case.baseline} -> {case.candidate}" if case.baseline else str(case.candidate)

    _, workspace, history = split_prompt(case.prompt)
    remarks = (
        ("after: {}", history),
        ("with {}", ", ".join(case.files) or workspace),
        ("a case of {}", case.owner),
        ("taken by {}", ", ".join(case.taken_by)),
        ("{} in this change", case.edit),
        ("accepted: {}", case.accepted),
    )
    return CaseCells(status, hits, case.query, ", ".join(form.format(value) for form, value in remarks if value))


def _case_lines(cases: Sequence[CaseResult]) -> list[str]:
    """A line for each case, in columns."""
    rows = list(map(cells, cases))
    status_width = max([_LEAST_STATUS_WIDTH, *(len(row.status) for row in rows)])
    hits_width = max((len(row.hits) for row in rows), default=0)
    return [
        f'{status:<{status_width}} {hits:<{hits_width}}   "{query}"   {remark}'.rstrip()
        for status, hits, query, remark in rows
    ]


def of_prompt(prompt: str) -> str:
    query, workspace, history = split_prompt(prompt)
    text = f'"{query}"'
    if history:
        text += f" after: {history}"
    if workspace:
        text += f" with {workspace}"
    return text


# What repeats


def worst_skills_first(skills: Sequence[SkillResult] | None) -> list[SkillResult]:
    return sorted(skills or (), key=lambda skill: -skill.verdict.weight)


def skills_to_read(result: Result, *, with_own_ways_out: bool = False) -> list[SkillResult]:
    """The skills that a reader is shown, worst first. One stands for all that have the same result.

    Where the report ends with the ways out for all of its skills, a skill's own are left out unless they are asked for.
    """
    notable = [
        skill
        for skill in worst_skills_first(result.skills)
        if not skill.is_repeat
        and (skill.exit_code or skill.notes or skill.verdict not in (Verdict.UNCHANGED, Verdict.NO_EVALS))
    ]
    shown = []
    for first, *others in _grouped(notable, _kind_of_skill):
        paths = [skill.path for skill in others]
        notes = first.every_note if with_own_ways_out or not result.ways_out else first.notes
        all_paths = " ".join(map(argument, [first.path, *paths]))
        notes = [note._replace(command=all_paths.join(_around_its_path(note, first))) for note in notes]
        shown.append(first._replace(notes=folded_notes(notes), ways_out=(), others=paths))
    return shown


def _kind_of_skill(skill: SkillResult) -> Hashable | None:
    """What skills with the same result share. None for a plain pass, and where its own runs have something to show."""
    if skill.verdict is Verdict.PASS and not skill.notes:
        return None
    if any(case.candidate for section in sections(skill) for case in cases_to_read(section.part)):
        return None
    names = [skill.name, *skill.path.split("/")]
    notes = frozenset((_gist(note.text, names), _around_its_path(note, skill)) for note in skill.notes)
    # Its figures are its own result, so they have to be the same.
    reason = _gist(skill.reason, names), *re.findall(r"\d{1,3}%", skill.reason)
    return skill.verdict, skill.exit_code, skill.runner, skill.source, reason, notes


def _around_its_path(note: Note, skill: SkillResult) -> tuple[str, ...]:
    """The note's command, cut where it names the skill. Each command that does so takes several."""
    start = " ".join(note.command.split(" ")[:2]) + " "
    if not f"{note.command} ".startswith(f"{start}{argument(skill.path)} "):
        return (note.command,)
    return start, note.command.removeprefix(start + argument(skill.path))


def folded_findings(findings: Sequence[Finding]) -> list[tuple[Finding, list[str]]]:
    """The first of each kind, with the places of the others."""

    def kind(finding: Finding) -> Hashable:
        return finding.rule, finding.severity, _gist(finding.message, [*finding.path.split("/"), finding.subject])

    return [(first, [f"{other.path}:{other.line}" for other in others]) for first, *others in _grouped(findings, kind)]


def folded_notes(notes: Iterable[Note]) -> list[Note]:
    """The first of each kind, with the words in which each of the others differs."""
    folded = []
    for first, *others in _grouped(list(dict.fromkeys(notes)), lambda note: (_gist(note.text), note.command)):
        shared = set(re.findall(_WORD, first.text))
        differing = [[word for word in re.findall(_WORD, note.text) if word not in shared] for note in others]
        folded.append(first._replace(others=list(map(" ".join, differing))))
    return folded


def _grouped(items: Sequence[T], kind_of: Callable[[T], Hashable | None]) -> list[list[T]]:
    """The items in groups, each where its first item stood. One of a rare kind, or of none, stands alone."""
    kinds = list(map(kind_of, items))
    counts = Counter(kinds)
    groups: dict[Hashable, list[T]] = {}
    for place, (item, kind) in enumerate(zip(items, kinds, strict=True)):
        stands_alone = kind is None or counts[kind] < FEWEST_TO_FOLD
        groups.setdefault(place if stands_alone else kind, []).append(item)
    return list(groups.values())


def _gist(text: str, names: Collection[str] = ()) -> tuple[str, ...]:
    """The words of a message, with a blank for each that is the user's: quotations, paths, counts and these names."""
    words = []
    for place, word in enumerate(re.findall(_WORD, text)):
        is_a_name = word in names or (not place and not word.istitle())
        if is_a_name or re.search(r'["/\d]', word):
            words.append("")
        else:
            # "1 case" is like "2 cases".
            words.append(word.removesuffix("s"))
    return tuple(words)


def more_like_it(others: Sequence[str]) -> str:
    return f"And {len(others):,} more like it"


def line_of_others(others: Sequence[str]) -> str:
    line = f"{more_like_it(others)}: {', '.join(others[:_MOST_NAMED])}"
    if len(others) > _MOST_NAMED:
        return f"{line}, ... (--format json has them all)"
    return line
