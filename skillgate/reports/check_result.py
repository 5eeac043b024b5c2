"""From what a check found to a `Result`, which holds its words."""

from collections.abc import Iterator, Sequence

from skillgate.errors import PASSED, UNMEASURED
from skillgate.evals.prompts import query_of
from skillgate.gate import coverage
from skillgate.gate.outcome import Checked, Outcome, one_a_skill
from skillgate.judge.question import Lack
from skillgate.judge.result import Verdict
from skillgate.judge.verdict import Answer, Ground
from skillgate.measure.cost import Estimate
from skillgate.repo.snapshot import basename
from skillgate.reports import check_notes, skill_notes, verdict_reasons
from skillgate.reports.limits import of_dry_run
from skillgate.reports.recording_gaps import of_gap
from skillgate.reports.result import Note, Part, Result, SkillResult
from skillgate.reports.ways_out import way_back, ways_out
from skillgate.runners import MATCHER

_TRIGGER_KEYS = ("trigger_keywords", "trigger_files", "triggers", "routing", "metadata")


def result(checked: Checked) -> Result:
    if checked.request.dry_run:
        return _of_dry_run(checked)
    skills = [of_skill(outcome, checked) for outcome in _skill_by_skill(checked.outcomes)]
    skills += [_of_submodule(path, checked) for path in checked.uncompared]
    changes = checked.changes
    removed = changes.removed if checked.request.leads else []
    ways_out = []
    if sum(bool(skill.ways_out) for skill in skills) > 1:
        ways_out = _ways_out(checked.outcomes, checked)
    return Result(
        exit_code=checked.exit_code,
        findings=checked.findings,
        skills=skills,
        spent=checked.spent,
        notes=list(check_notes.notes(checked)),
        removed=[len(changes.before.eval_set(folder).cases) for folder in removed],
        ways_out=ways_out,
    )


def _of_submodule(path: str, checked: Checked) -> SkillResult:
    """It stands for its skills, which are not known. A note at the end has the commands."""
    return SkillResult(
        name=basename(path),
        path=path,
        file=path,
        line=1,
        column=1,
        verdict=Verdict.UNMEASURED,
        reason="this submodule moved, and its old and new commits are not both here",
        runner=checked.changes.settings.runner,
        exit_code=PASSED if checked.excuses_submodules else UNMEASURED,
    )


def _skill_by_skill(outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
    """A check goes runner by runner. In a report, a skill's runners stand together."""
    by_path: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        by_path.setdefault(outcome.change.after.path, []).append(outcome)
    for of_one_skill in by_path.values():
        yield from of_one_skill


def _of_dry_run(checked: Checked) -> Result:
    scopes = [outcome.scope for outcome in one_a_skill(checked.outcomes)]
    invalid = [scope.change.after.path for scope in scopes if scope.is_invalid]
    notes = []
    if invalid:
        notes.append(Note(f"A new lint error leaves out {', '.join(invalid)}. To see it:", "skillgate lint"))
    return of_dry_run(checked.estimate or Estimate(), checked.changes.settings, checked.absences, *notes)


def of_skill(outcome: Outcome, checked: Checked) -> SkillResult:
    scope = outcome.scope
    skill = scope.change.after
    line, column = skill.position(_field_to_point_at(outcome))
    coverage_drop = _coverage_drop(outcome)
    matched = _part(outcome.matched, outcome, checked)
    changes = scope.changes
    return SkillResult(
        name=skill.name,
        path=skill.path,
        file=scope.change.catalog.snapshot.resolve(skill.file) or skill.file,
        line=line,
        column=column,
        verdict=outcome.overall.verdict,
        reason=_headline(outcome, checked),
        runner=scope.runner,
        is_one_of_several=len(checked.changes.settings.runners) > 1,
        exit_code=outcome.exit_code,
        source=_source(outcome),
        model=_model(outcome),
        runs=outcome.live_runs,
        wording=_wording(outcome),
        measured=_runners_part(outcome, checked, matched),
        triggers=matched if matched and matched.cases else None,
        notes=list(skill_notes.notes(outcome, checked, coverage_drop)),
        ways_out=_ways_out([outcome], checked),
        coverage_drop=coverage_drop,
        is_drafted=outcome.is_on_drafted_cases,
        is_repeat=_is_repeat(outcome, checked),
        is_touched=not checked.request.all or changes.is_touched(skill.folder) or skill.folder in changes.rerecorded,
        ways_back=list(way_back(outcome, checked.request)),
    )


def _headline(outcome: Outcome, checked: Checked) -> str:
    words = _reason(outcome.overall, outcome, checked)
    if _is_decided_by_the_matcher(outcome):
        return f"trigger fields: {words}"
    return words


def _is_decided_by_the_matcher(outcome: Outcome) -> bool:
    return outcome.overall is outcome.matched and bool(outcome.overall.cases)


def _reason(answer: Answer, outcome: Outcome, checked: Checked) -> str:
    if answer.ground is Ground.NO_CASES:
        passed_over = checked.passed_over.get(outcome.change.folder)
        if passed_over:
            return f"no case was read from {passed_over[0].path}, so it is not gated"
    words = verdict_reasons.in_outcome(answer, outcome)
    if answer.ground is Ground.OBSTACLE and answer.gap and not outcome.is_limited:
        return f"{of_gap(answer.gap, outcome.scope)}; {words}"
    return words


def _runners_part(outcome: Outcome, checked: Checked, matched: Part | None) -> Part | None:
    scope = outcome.scope
    if scope.runner == MATCHER and not outcome.unloaded:
        return matched
    if outcome.by_model and outcome.by_model.cases:
        return _part(outcome.by_model, outcome, checked)
    return _part(outcome.hidden or outcome.unloaded, outcome, checked)


def _part(answer: Answer | None, outcome: Outcome, checked: Checked) -> Part | None:
    if not answer:
        return None
    return Part(
        verdict=answer.verdict,
        reason=_reason(answer, outcome, checked),
        cases=answer.cases,
        baseline=answer.baseline,
        candidate=answer.candidate,
    )


def _ways_out(outcomes: Sequence[Outcome], checked: Checked) -> list[Note]:
    refused = [outcome for outcome in outcomes if outcome.overall.verdict is Verdict.REGRESSION]
    if not refused:
        return []
    return list(ways_out(refused, checked.request))


def _is_repeat(outcome: Outcome, checked: Checked) -> bool:
    """A lint error is shown for the first runner alone, and a limit for the first skill that it stopped."""
    if outcome.scope.is_invalid:
        return outcome.scope.runner != checked.changes.settings.runner
    return outcome.is_limited and outcome is not checked.limited[0]


def _source(outcome: Outcome) -> str | None:
    if outcome.scope.runner == MATCHER and _is_decided_by_the_matcher(outcome):
        return "live"
    if not _model(outcome):
        return None
    if outcome.live_runs:
        return "live"
    return "replay"


def _model(outcome: Outcome) -> str | None:
    answer = outcome.by_model
    if not answer or not answer.cases:
        return None
    if not answer.reading or not answer.reading.agent:
        return None
    return answer.reading.agent.shown_model


def _wording(outcome: Outcome) -> tuple[str, str] | None:
    if outcome.is_limited or not outcome.question:
        return None
    old = outcome.question.before
    new = outcome.change.after.entry
    if not old or not new or old.text == new.text:
        return None
    return old.text, new.text


def _field_to_point_at(outcome: Outcome) -> str:
    """An annotation shows only on a line that changed."""
    scope = outcome.scope
    fields = scope.change.after.block.fields
    if outcome.overall is outcome.hidden:
        return verdict_reasons.HIDING_FIELDS[outcome.overall.ground]
    if outcome.overall is outcome.matched:
        return next((key for key in _TRIGGER_KEYS if key in fields), "description")
    if "when_to_use" in fields and _keeps_its_description(outcome):
        return "when_to_use"
    return "description"


def _keeps_its_description(outcome: Outcome) -> bool:
    """Whether its entry changed, but not in the description."""
    change = outcome.change
    if not change.old_entry or not change.after.entry:
        return False
    return change.entry_changed and change.old_entry.description == change.after.entry.description


def _coverage_drop(outcome: Outcome) -> float | None:
    """A hint for an edit that no agent could measure."""
    if outcome.overall.verdict is not Verdict.UNMEASURED or outcome.is_limited:
        return None
    if outcome.overall.gap and outcome.overall.gap.lack is Lack.APART:
        # The edit itself has been measured.
        return None
    question = next(iter(outcome.matches), None)
    if not question or not question.before:
        return None
    positives = [query_of(case.prompt) for case in question.cases if case.should_trigger]
    return coverage.drop(question.before, question.entry, positives)
