"""What `mend` found, in words and as JSON."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from skillgate.errors import FAILED, PASSED, UNMEASURED
from skillgate.gate.request import Request
from skillgate.judge.result import CaseResult
from skillgate.lint.findings import Finding
from skillgate.measure.cost import Amount
from skillgate.measure.evidence import Obstacle
from skillgate.reports import case_rows, commands, costs, diffs, json_report, plain, skill_layout, text_report
from skillgate.reports.limits import with_the_mend
from skillgate.reports.result import Note, SkillResult, note_lines
from skillgate.settings import Settings
from skillgate.skills.skill import Skill


class Ending(StrEnum):
    MENDED = "mended"
    NOT_REFUSED = "not-refused"
    ONLY_OLD_TEXT = "only-old-text"
    NOT_FOUND = "not-found"
    NOT_WORDING = "not-wording"
    UNMEASURED = "unmeasured"


_EXPLANATIONS = {
    Ending.NOT_REFUSED: "The gate does not refuse it, so there is nothing to mend.",
    Ending.ONLY_OLD_TEXT: "Only the old text passes: every phrase of the edit has to be undone.",
    Ending.NOT_FOUND: "The search found no text between the two that the gate passes.",
    Ending.NOT_WORDING: "Undoing a part of an edit cannot mend that, so nothing was searched for.",
}
_FAILING = {Ending.ONLY_OLD_TEXT, Ending.NOT_FOUND, Ending.NOT_WORDING}


class Step(NamedTuple):
    """One phrase of the edit that is undone."""

    field: str
    # Either may be empty. They are the same for words that were moved.
    put_back: str
    taken_out: str
    # The cases that fail without this step. With none, it only keeps the description within its limit.
    cases: Sequence[CaseResult]

    @property
    def action(self) -> str:
        if self.put_back:
            return "put back"
        return "take out"

    @property
    def words(self) -> str:
        return self.put_back or self.taken_out

    @property
    def replaces(self) -> str | None:
        if self.taken_out in ("", self.words):
            return None
        return self.taken_out


class Mended(NamedTuple):
    """How the search for one skill ended."""

    # As the work tree has it.
    skill: Skill
    ending: Ending
    # Of the mended text if there is one, else of the skill's own.
    verdict: SkillResult
    # The new texts, by field.
    wording: Mapping[str, str]
    steps: Sequence[Step]
    obstacle: Obstacle | None

    @property
    def texts(self) -> tuple[str, str] | None:
        """The entry's text as it was refused, and as it is mended."""
        entry = self.skill.entry
        if not entry or not self.wording:
            return None
        return entry.text, entry._replace(**self.wording).text


class Mending(NamedTuple):
    """The result of one call of `mend`."""

    skills: Sequence[Mended]
    # The edit's lint errors.
    errors: Sequence[Finding]
    request: Request
    settings: Settings
    spent: Amount
    search_runs: int
    is_written: bool

    @property
    def exit_code(self) -> int:
        endings = {mended.ending for mended in self.skills}
        if endings & _FAILING:
            return FAILED
        if Ending.UNMEASURED in endings:
            return UNMEASURED
        return PASSED


def render(mending: Mending, form: str) -> str:
    if form == "json":
        return json_report.dump(_data(mending))
    return plain.inert_lines(_lines(mending))


def _lines(mending: Mending) -> Iterator[str]:
    yield from text_report.of_findings(mending.errors)
    for mended in mending.skills:
        judged = mended.verdict
        verdict = "" if str(judged.verdict) == str(mended.ending) else f"{judged.verdict}: "
        yield skill_layout.headline(judged, f"{mended.ending}  {verdict}{judged.reason}")
        for line in _details(mended, mending.settings):
            yield f"  {line}".rstrip()
    yield from note_lines(_next_steps(mending))
    yield f"skillgate: {_summary(mending)}"


def _summary(mending: Mending) -> str:
    endings = Counter(mended.ending for mended in mending.skills)
    parts = [f"{number} {ending}" for ending, number in endings.items()]
    if not parts:
        parts.append("no skill changed")
    if mending.spent.runs:
        parts.append(costs.of_spent(mending.spent))
    return ", ".join(parts)


def _details(mended: Mended, settings: Settings) -> Iterator[str]:
    if mended.texts:
        yield ""
        yield diffs.marked(*mended.texts)
    if mended.steps:
        yield ""
        for step in mended.steps:
            yield from _of_step(step)
        yield ""
    if explanation := _explanation(mended, settings):
        yield explanation
    if mended.ending in _FAILING:
        yield from note_lines(note for note in mended.verdict.every_note if not note.suggests_mend)


def _of_step(step: Step) -> Iterator[str]:
    line = f'{step.action} "{step.words}"'
    yield f'{line} in place of "{step.replaces}"' if step.replaces else line
    for case in step.cases:
        yield f"  {_effect(case)} {case_rows.of_prompt(case.prompt)}"
    if not step.cases:
        yield "  makes room, as the description is at its limit"


def _effect(case: CaseResult) -> str:
    if case.owner:
        return f"gives {case.owner} back"
    if case.should_trigger:
        return "brings back"
    return "stops it firing on"


def _explanation(mended: Mended, settings: Settings) -> str:
    if mended.ending is not Ending.UNMEASURED:
        return _EXPLANATIONS.get(mended.ending, "")
    if mended.obstacle:
        return f"No mend is confirmed: {with_the_mend(mended.obstacle, settings)}."
    return ""


def _next_steps(mending: Mending) -> Iterator[Note]:
    skills = [mended.skill for mended in mending.skills if mended.wording]
    if not skills:
        return
    request = mending.request
    options = [commands.flags({"base": request.base}), commands.agent_flags(request.flags)]
    if mending.is_written:
        files = ", ".join(skill.file for skill in skills)
        paths = [plain.argument(skill.path) for skill in skills]
        command = commands.skillgate("record", *paths, *options)
        text = f"Wrote {files}. Read it over: a further edit is measured again."
        if mending.settings.record_on_commit:
            yield Note(text)
        else:
            yield Note(f"{text} To record it as it is:", command)
    else:
        command = commands.skillgate("mend", *map(plain.argument, request.paths), *options, "--write")
        yield Note("To write it, which takes no further run:", command)


def _data(mending: Mending) -> dict[str, Any]:
    return {
        "version": json_report.VERSION,
        "exit_code": mending.exit_code,
        "findings": list(map(json_report.of_finding, mending.errors)),
        **costs.data(mending.spent),
        "search_runs": mending.search_runs,
        "skills": [_skill_data(mended, mending) for mended in mending.skills],
    }


def _skill_data(mended: Mended, mending: Mending) -> dict[str, Any]:
    return {
        "name": mended.skill.name,
        "path": mended.skill.path,
        "result": mended.ending,
        "explanation": _explanation(mended, mending.settings),
        "verdict": mended.verdict.verdict,
        "reason": mended.verdict.reason,
        "mended": dict(mended.wording) or None,
        "written": mending.is_written and bool(mended.wording),
        "phrases": [_step_data(step) for step in mended.steps],
    }


def _step_data(step: Step) -> dict[str, Any]:
    return {
        "field": step.field,
        "action": step.action.replace(" ", "-"),
        "text": step.words,
        "replaces": step.replaces,
        "queries": [case.query for case in step.cases],
    }
