"""What `mend` found, in words and as JSON."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from skillgate.errors import FAILED, PASSED, UNMEASURED
from skillgate.gate.request import Request
from skillgate.judge.result import CaseResult
from skillgate.lint.checks import Finding
from skillgate.measure.cost import Amount
from skillgate.measure.evidence import Obstacle
from skillgate.reports import commands, costs, diffs, json_report, layout, plain
from skillgate.reports.layout import note_lines
from skillgate.reports.limits import with_the_mend
from skillgate.reports.result import NO_CHANGE, Note, SkillResult
from skillgate.settings import Settings
from skillgate.skills.skill import Skill


class MendResult(StrEnum):
    MENDED = "mended"
    NOT_REFUSED = "not-refused"
    ONLY_OLD_TEXT = "only-old-text"
    NOT_FOUND = "not-found"
    NOT_WORDING = "not-wording"
    UNMEASURED = "unmeasured"


_EXPLANATIONS = {
    MendResult.NOT_REFUSED: "The gate does not refuse it, so there is nothing to mend.",
    MendResult.ONLY_OLD_TEXT: "Only the old text passes: every phrase of the edit has to be undone.",
    MendResult.NOT_FOUND: "The search found no text between the two that the gate passes.",
    MendResult.NOT_WORDING: "Undoing a part of an edit cannot mend that, so nothing was searched for.",
}
_FAILING = {MendResult.ONLY_OLD_TEXT, MendResult.NOT_FOUND, MendResult.NOT_WORDING}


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
        return "put back" if self.put_back else "take out"

    @property
    def words(self) -> str:
        return self.put_back or self.taken_out

    @property
    def replaces(self) -> str | None:
        if self.taken_out in ("", self.words):
            return None
        return self.taken_out


class SkillMend(NamedTuple):
    """How the search for one skill ended."""

    # As the work tree has it.
    skill: Skill
    result: MendResult
    # Of the mended text if there is one, else of the skill's own.
    verdict: SkillResult
    # The new texts, by field.
    wording: Mapping[str, str]
    steps: Sequence[Step]
    obstacle: Obstacle | None


class Mending(NamedTuple):
    """The result of one call of `mend`."""

    skills: Sequence[SkillMend]
    # The edit's lint errors.
    errors: Sequence[Finding]
    request: Request
    settings: Settings
    spent: Amount
    search_runs: int
    is_written: bool

    @property
    def exit_code(self) -> int:
        results = {mended.result for mended in self.skills}
        if results & _FAILING:
            return FAILED
        if MendResult.UNMEASURED in results:
            return UNMEASURED
        return PASSED


def render(mending: Mending, form: str) -> str:
    if form == "json":
        return json_report.dump(_data(mending))
    return plain.inert_lines(_lines(mending))


def _lines(mending: Mending) -> Iterator[str]:
    yield from layout.of_findings(mending.errors)
    for mended in mending.skills:
        judged = mended.verdict
        verdict = "" if str(judged.verdict) == str(mended.result) else f"{judged.verdict}: "
        yield layout.headline(judged, f"{mended.result}  {verdict}{judged.reason}")
        for line in _details(mended, mending.settings):
            yield f"  {line}".rstrip()
    if skills := [mended.skill for mended in mending.skills if mended.wording]:
        yield from note_lines([_next_step(mending, skills)])

    results = Counter(mended.result for mended in mending.skills)
    summary = [f"{number} {result}" for result, number in results.items()] or [NO_CHANGE]
    if mending.spent.runs:
        summary.append(costs.of_spent(mending.spent))
    yield f"skillgate: {', '.join(summary)}"


def _details(mended: SkillMend, settings: Settings) -> Iterator[str]:
    if mended.wording and (entry := mended.skill.entry):
        yield ""
        yield diffs.marked(entry.text, entry._replace(**mended.wording).text)
    if mended.steps:
        yield ""
        for step in mended.steps:
            yield from _of_step(step)
        yield ""
    if explanation := _explanation(mended, settings):
        yield explanation
    if mended.result in _FAILING:
        yield from note_lines(note for note in mended.verdict.every_note if not note.suggests_mend)


def _of_step(step: Step) -> Iterator[str]:
    line = f'{step.action} "{step.words}"'
    yield f'{line} in place of "{step.replaces}"' if step.replaces else line
    for case in step.cases:
        if case.owner:
            effect = f"gives {case.owner} back"
        elif case.should_trigger:
            effect = "brings back"
        else:
            effect = "stops it firing on"
        yield f"  {effect} {layout.of_prompt(case.prompt)}"
    if not step.cases:
        yield "  makes room, as the description is at its limit"


def _explanation(mended: SkillMend, settings: Settings) -> str:
    if mended.result is MendResult.UNMEASURED and mended.obstacle:
        return f"No mend is confirmed: {with_the_mend(mended.obstacle, settings)}."
    return _EXPLANATIONS.get(mended.result, "")


def _next_step(mending: Mending, mended: Sequence[Skill]) -> Note:
    request = mending.request
    options = [commands.flags({"base": request.base}), commands.agent_flags(request.flags)]
    if not mending.is_written:
        command = commands.skillgate("mend", *map(plain.argument, request.paths), *options, "--write")
        return Note("To write it, which takes no further run:", command)
    text = f"Wrote {', '.join(skill.file for skill in mended)}. Read it over: a further edit is measured again."
    if mending.settings.record_on_commit:
        return Note(text)
    paths = [plain.argument(skill.path) for skill in mended]
    return Note(f"{text} To record it as it is:", commands.skillgate("record", *paths, *options))


def _data(mending: Mending) -> dict[str, Any]:
    return {
        "version": json_report.VERSION,
        "exit_code": mending.exit_code,
        "findings": list(map(json_report.of_finding, mending.errors)),
        **costs.data(mending.spent),
        "search_runs": mending.search_runs,
        "skills": [
            {
                "name": mended.skill.name,
                "path": mended.skill.path,
                "result": mended.result,
                "explanation": _explanation(mended, mending.settings),
                "verdict": mended.verdict.verdict,
                "reason": mended.verdict.reason,
                "mended": dict(mended.wording) or None,
                "written": mending.is_written and bool(mended.wording),
                "phrases": [
                    {
                        "field": step.field,
                        "action": step.action.replace(" ", "-"),
                        "text": step.words,
                        "replaces": step.replaces,
                        "queries": [case.query for case in step.cases],
                    }
                    for step in mended.steps
                ],
            }
            for mended in mending.skills
        ],
    }
