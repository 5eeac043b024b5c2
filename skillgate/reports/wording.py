"""From what a check found to a result in words."""

from collections.abc import Iterator, Sequence

from skillgate.evals.prompts import query_of
from skillgate.gate.gaps import gap
from skillgate.gate.outcome import FAILING, Checked, Outcome, one_a_skill
from skillgate.judge.result import Verdict
from skillgate.judge.verdict import Ground, Judgement
from skillgate.measure.cost import Estimate
from skillgate.reports import advice
from skillgate.reports.notes import notes
from skillgate.reports.obstacles import of_gap
from skillgate.reports.reasons import hiding_field, of_losses, reason
from skillgate.reports.remarks import remarks
from skillgate.reports.result import Note, Part, Result, SkillResult
from skillgate.runners import MATCHER

_TRIGGER_KEYS = ("trigger_keywords", "trigger_files", "triggers", "routing", "metadata")


def result(checked: Checked) -> Result:
    if checked.request.dry_run:
        return _of_dry_run(checked)
    # A skill's runners stand together.
    places = {outcome.plan.change.after.path: place for place, outcome in enumerate(one_a_skill(checked.outcomes))}
    skills = sorted((of_skill(outcome, checked) for outcome in checked.outcomes), key=lambda skill: places[skill.path])
    worded = Result(checked.exit_code, checked.findings, skills, checked.spent, list(notes(checked)))
    if sum(bool(skill.ways_out) for skill in skills) > 1:
        return worded._replace(ways_out=_ways_out(checked.outcomes, checked))
    return worded


def _ways_out(outcomes: Sequence[Outcome], checked: Checked) -> list[Note]:
    refused = [outcome for outcome in outcomes if outcome.overall.verdict is Verdict.REGRESSION]
    if not refused:
        return []
    from skillgate.reports.refusals import ways_out

    return list(ways_out(refused, checked.request))


def _of_dry_run(checked: Checked) -> Result:
    from skillgate.reports.limits import of_dry_run

    found = []
    if invalid := [found.plan.change.after.path for found in one_a_skill(checked.outcomes) if found.plan.is_invalid]:
        found.append(Note(f"A new lint error leaves out {', '.join(invalid)}. To see it:", "skillgate lint"))
    return of_dry_run(checked.estimate or Estimate(), checked.changes.settings, checked.absences, *found)


def of_skill(outcome: Outcome, checked: Checked) -> SkillResult:
    plan, request, overall = outcome.plan, checked.request, outcome.overall
    skill = plan.change.after
    triggers = _part(plan.matched, outcome, checked) if plan.matched else None
    headline = _reason(overall, outcome, checked)
    is_by_matcher = overall is plan.matched and bool(overall.cases)
    drop = _coverage_drop(outcome) if overall.verdict is Verdict.UNMEASURED and not outcome.is_limited else None
    line, column = skill.position(_field(outcome))
    return SkillResult(
        name=skill.name,
        path=skill.path,
        file=plan.change.catalog.snapshot.resolve(skill.file) or skill.file,
        line=line,
        column=column,
        verdict=overall.verdict,
        runner=plan.runner,
        is_one_of_several=len(checked.changes.settings.runners) > 1,
        reason=f"trigger fields: {headline}" if is_by_matcher else headline,
        exit_code=outcome.exit_code,
        source="live" if is_by_matcher and plan.runner == MATCHER else _source(outcome),
        model=_model(outcome),
        runs=outcome.live_runs,
        wording=None if outcome.is_limited else _wording(outcome),
        measured=triggers if plan.runner == MATCHER and not plan.unloaded else _measured(outcome, checked),
        triggers=triggers if triggers and triggers.cases else None,
        notes=[
            *remarks(outcome, checked, drop),
            *_of_draft(outcome, checked),
            *advice.of_other_bases(outcome, request),
            *advice.of_verdict(outcome, checked),
        ],
        ways_out=_ways_out([outcome], checked),
        coverage_drop=drop,
        is_drafted=outcome.is_on_drafted_cases,
        is_repeat=_is_repeat(outcome, checked),
    )


def _is_repeat(outcome: Outcome, checked: Checked) -> bool:
    if outcome.plan.is_invalid:
        return outcome.plan.runner != checked.changes.settings.runner
    return outcome.is_limited and outcome is not checked.limited[0]


def _of_draft(outcome: Outcome, checked: Checked) -> Iterator[Note]:
    undrafted = outcome.undrafted
    if not undrafted and not outcome.is_on_drafted_cases:
        return
    from skillgate.reports import drafts

    if not undrafted:
        yield from drafts.of_drafted(outcome, checked)
    elif not undrafted.obstacle:
        yield Note(drafts.of_undrafted(undrafted, outcome))


def _measured(outcome: Outcome, checked: Checked) -> Part | None:
    by_model = outcome.by_model
    judgement = by_model if by_model and by_model.cases else outcome.plan.hidden or outcome.plan.unloaded
    return _part(judgement, outcome, checked) if judgement else None


def _part(judgement: Judgement, outcome: Outcome, checked: Checked) -> Part:
    words = _reason(judgement, outcome, checked)
    return Part(judgement.verdict, words, judgement.cases, judgement.baseline, judgement.candidate)


def _reason(judgement: Judgement, outcome: Outcome, checked: Checked) -> str:
    plan, deciding = outcome.plan, outcome.deciding
    if judgement.ground is Ground.NO_CASES and (found := checked.passed_over.get(plan.change.folder)):
        return f"no case was read from {found[0].path}, so it is not gated"
    words = reason_of(judgement, outcome)
    lacks_runs = deciding and judgement is deciding.judgement and judgement.ground is Ground.OBSTACLE
    if not deciding or not lacks_runs or not checked.request.reuses or outcome.is_limited:
        return words
    return f"{of_gap(gap(plan, deciding.task), plan.change.recording_path, plan.change.catalog.settings)}; {words}"


def reason_of(judgement: Judgement, outcome: Outcome) -> str:
    plan, deciding = outcome.plan, outcome.deciding
    if judgement.ground is Ground.UNREADABLE_CASES:
        return f"{plan.change.evals.unreadable[0]} cannot be read, so the eval set is not known"
    if judgement.ground is Ground.DROPPED:
        return f"{plan.change.catalog.settings.loader.title} does not list this file: {plan.change.after.dropped}"
    if judgement.ground is Ground.UNLOADED:
        return of_losses(judgement, plan.change)
    if not deciding or judgement is not deciding.judgement:
        return reason(judgement)
    words = reason(judgement, deciding.task)
    if len(plan.change.groups) > 1 and judgement.verdict in FAILING:
        return f"in {deciding.task.group}, {words}"
    return words


def _source(outcome: Outcome) -> str | None:
    if not _model(outcome):
        return None
    return "live" if outcome.live_runs else "replay"


def _model(outcome: Outcome) -> str | None:
    judgement = outcome.by_model
    if not judgement or not judgement.cases or not judgement.reading or not judgement.reading.agent:
        return None
    return judgement.reading.agent.shown_model


def _wording(outcome: Outcome) -> tuple[str, str] | None:
    old = outcome.deciding.task.before if outcome.deciding else None
    new = outcome.plan.change.after.entry
    return (old.text, new.text) if old and new and old.text != new.text else None


def _field(outcome: Outcome) -> str:
    """The field to point at: an annotation shows only on a line that changed."""
    plan, overall = outcome.plan, outcome.overall
    old, after = plan.change.old_entry, plan.change.after
    if overall is plan.hidden:
        return hiding_field(overall)
    if overall is plan.matched:
        return next((key for key in _TRIGGER_KEYS if key in after.block.fields), "description")
    has_same_description = bool(old and after.entry and old.description == after.entry.description)
    if has_same_description and plan.change.entry_changed and "when_to_use" in after.block.fields:
        return "when_to_use"
    return "description"


def _coverage_drop(outcome: Outcome) -> float | None:
    from skillgate.gate import coverage

    task = outcome.plan.tasks[0] if outcome.plan.tasks else None
    entry = outcome.plan.change.after.entry
    if not task or not task.before or not task.comparison or not entry:
        return None
    positives = [query_of(case.prompt) for case in task.comparison.cases if case.should_trigger and not case.is_probe]
    return coverage.drop(task.before, entry, positives)
