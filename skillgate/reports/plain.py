"""What the reports share: keeping users' text inert, and the words for a result."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from skillgate.evals.prompts import query_of, workspace_name_of
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.reports.result import Note, Part, Result, SkillResult

# Control characters, lone surrogates, and marks that reorder what a reader sees.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def inert(text: str) -> str:
    """One line that neither a terminal nor a CI runner acts on."""
    if not text.isprintable():
        text = re.sub(r"[\t\r\n]+", " ", text)
        text = re.sub(_UNSAFE, lambda found: found[0].encode("unicode_escape").decode(), text)
    # GitHub's runner obeys "##[" anywhere in a line, and "::" at its start.
    text = text.replace("##[", "## [").replace("##vso[", "## vso[")
    return text.replace("::", ": :", 1) if text.lstrip().startswith("::") else text


def inert_lines(lines: Iterable[str]) -> str:
    return "".join(f"{inert(line)}\n" for line in lines)


def of_prompt(prompt: str) -> str:
    workspace = workspace_name_of(prompt)
    return f'"{query_of(prompt)}"' + (f" with {workspace}" if workspace else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.0%}"


def argument(path: str) -> str:
    """A path as a shell command needs it."""
    import shlex

    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(len(inert(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(inert(cell).ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "".join(f"{line.rstrip()}\n" for line in lines)


def summary(result: Result) -> str:
    errors = sum(finding.severity == "error" for finding in result.findings)
    warnings = len(result.findings) - errors
    if result.skills is None:
        return f"{count(result.linted, 'skill')}, {count(errors, 'error')}, {count(warnings, 'warning')}"
    if result.estimate:
        from skillgate.reports.costs import of_estimate

        return f"dry run: {of_estimate(result.estimate)}"
    verdicts = Counter(skill.verdict for skill in result.skills)
    parts = [f"{verdicts[verdict]} {verdict}" for verdict in Verdict if verdicts[verdict]] or ["no skill changed"]
    parts += [count(number, noun) for number, noun in ((errors, "error"), (warnings, "warning")) if number]
    if result.spent and result.spent.runs:
        from skillgate.reports.costs import of_spent

        parts.append(of_spent(result.spent))
    return ", ".join(parts)


def origin(skill: SkillResult) -> str:
    """Where the figures come from. A replay names its model: a recording is only as good as that."""
    parts = [skill.runner] if _is_the_runners_own(skill) else []
    if skill.model and skill.source != "live":
        parts += ["replay", skill.model]
    elif skill.model:
        parts += ["live", count(skill.runs, "run")]
        if skill.is_drafted:
            parts.append("drafted cases")
    return ", ".join(parts)


def with_runner(name: str, skill: SkillResult) -> str:
    return f"{name} ({skill.runner})" if _is_the_runners_own(skill) else name


def _is_the_runners_own(skill: SkillResult) -> bool:
    return skill.is_one_of_several and skill.verdict is not Verdict.INVALID


def is_notable(skill: SkillResult) -> bool:
    if skill.is_repeat:
        return False
    return bool(skill.exit_code or skill.notes) or skill.verdict not in (Verdict.UNCHANGED, Verdict.NO_EVALS)


def worst_first(result: Result) -> list[SkillResult]:
    return sorted(result.skills or (), key=lambda skill: -skill.verdict.weight)


def parts(skill: SkillResult) -> Iterator[tuple[str, Part]]:
    """The model's figures and the matcher's, each with its heading."""
    if skill.measured and skill.measured is not skill.triggers:
        yield "", skill.measured
    if skill.triggers:
        yield "trigger fields", skill.triggers


def caption(skill: SkillResult, heading: str, part: Part) -> str:
    """A part's own verdict, unless the skill's headline says it all."""
    is_alone = len(list(parts(skill))) == 1 and skill.reason.endswith(part.reason)
    return "" if is_alone or not part.cases else f"{heading or 'model'}: {part.verdict}, {part.reason}"


def ranked(part: Part) -> list[CaseResult]:
    def badness(case: CaseResult) -> tuple[bool, float, float]:
        wrong = abs(case.should_trigger - case.candidate.rate) if case.candidate else 1
        return case.status not in (Status.LOST, Status.REQUIRED), -case.drop, -wrong

    return sorted(part.cases, key=badness)


def shown(part: Part) -> list[CaseResult]:
    """The cases that moved; where a verdict fails without any, the positives that do not fire."""
    cases = ranked(part)
    moved = [case for case in cases if case.status]
    if moved or part.verdict not in (Verdict.REGRESSION, Verdict.ZERO_BASELINE):
        return moved
    return [c for c in cases if c.should_trigger and not c.owner and c.candidate and c.candidate.rate < 1]


def status(case: CaseResult) -> str:
    if case.status is Status.LOST and case.owner:
        return "stolen"
    if case.status is Status.LOST and not case.should_trigger:
        return "fires"
    if case.status is Status.MISSED:
        return "also missed" if case.should_trigger else "also fires"
    return case.status or "missed"


def movement(case: CaseResult) -> str:
    if not case.candidate:
        return "hidden"
    return f"{case.baseline} -> {case.candidate}" if case.baseline else str(case.candidate)


def remark(case: CaseResult) -> str:
    files = ", ".join(case.files) or case.workspace
    remarks = [f"with {files}"] if files else []
    remarks += [f"a case of {case.owner}"] if case.owner else []
    remarks += [f"taken by {', '.join(case.taken_by)}"] if case.taken_by else []
    remarks += [f"{case.edit} in this change"] if case.edit else []
    remarks += [f"accepted: {case.accepted}"] if case.accepted else []
    return ", ".join(remarks)


def details(skill: SkillResult, notes: Sequence[Note]) -> Iterator[str]:
    """The lines under a skill's headline, not yet made inert."""
    calm = skill.verdict in (Verdict.PASS, Verdict.ACCEPTED, Verdict.UNCHANGED, Verdict.NO_EVALS)
    if skill.wording and not calm:
        from skillgate.reports.diffs import marked

        yield from ("", marked(*skill.wording))
    for heading, part in parts(skill):
        cases = shown(part)
        if line := caption(skill, heading, part):
            yield from [""] * (not calm) + [line]
        elif cases and not calm:
            yield ""
        width = max((len(movement(case)) for case in cases), default=0)
        status_width = max([8, *(len(status(case)) for case in cases)])
        for case in cases:
            yield f'{status(case):<{status_width}} {movement(case):<{width}}   "{case.query}"   {remark(case)}'.rstrip()
    if notes and not calm:
        yield ""
    yield from note_lines(notes)


def notes_in(result: Result, skill: SkillResult) -> Sequence[Note]:
    """For a report that is read from top to bottom, and ends with the ways out for all of its skills."""
    return skill.notes if result.ways_out else skill.every_note


def note_lines(notes: Sequence[Note]) -> Iterator[str]:
    for note in notes:
        yield from [note.text, f"  {note.command}"] if note.command else [note.text]
