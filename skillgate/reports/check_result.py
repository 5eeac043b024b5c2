"""From what a check found to a `Result`, which holds its words."""

from collections.abc import Iterator, Sequence
from itertools import chain

from skillgate.errors import PASSED, UNMEASURED
from skillgate.gate.outcome import Checked, Outcome, one_a_skill
from skillgate.gate.request import Request
from skillgate.judge.result import Verdict
from skillgate.judge.verdict import Answer, Ground
from skillgate.measure.cost import Estimate
from skillgate.repo.snapshot import basename
from skillgate.reports import commands, coverage, notes, reasons
from skillgate.reports.limits import of_dry_run
from skillgate.reports.result import Note, Part, Result, SkillResult
from skillgate.runners import MATCHER

_TRIGGER_KEYS = ("trigger_keywords", "trigger_files", "triggers", "routing", "metadata")


def of_check(checked: Checked) -> Result:
    changes = checked.changes
    if checked.request.dry_run:
        invalid = [outcome.change.after.path for outcome in one_a_skill(checked.outcomes) if outcome.scope.is_invalid]
        more = []
        if invalid:
            more.append(Note(f"A new lint error leaves out {', '.join(invalid)}. To see it:", "skillgate lint"))
        return of_dry_run(checked.estimate or Estimate(), changes.settings, checked.absences, *more)

    # A check goes runner by runner. In a report, a skill's runners stand together.
    by_path: dict[str, list[Outcome]] = {}
    for outcome in checked.outcomes:
        by_path.setdefault(outcome.change.after.path, []).append(outcome)
    skills = [of_skill(outcome, checked) for outcome in chain.from_iterable(by_path.values())]
    skills += [_of_submodule(path, checked) for path in checked.uncompared]
    has_several_refusals = sum(bool(skill.ways_out) for skill in skills) > 1
    removed = changes.removed if checked.request.leads else []
    return Result(
        exit_code=checked.exit_code,
        findings=checked.findings,
        skills=skills,
        spent=checked.spent,
        notes=notes.at_the_end(checked),
        removed=[len(changes.before.eval_set(folder).cases) for folder in removed],
        ways_out=list(_ways_out(checked.outcomes, checked.request)) if has_several_refusals else [],
    )


def of_skill(outcome: Outcome, checked: Checked) -> SkillResult:
    scope = outcome.scope
    skill = outcome.change.after
    line, column = skill.position(_field_to_point_at(outcome))

    reason = _reason(outcome.overall, outcome, checked)
    is_decided_by_the_matcher = outcome.overall is outcome.matched and bool(outcome.overall.cases)
    if is_decided_by_the_matcher:
        reason = f"trigger fields: {reason}"

    by_model = outcome.by_model if outcome.by_model and outcome.by_model.cases else None
    matched = _part(outcome.matched, outcome, checked)
    if scope.runner == MATCHER and not outcome.unloaded:
        measured = matched
    else:
        measured = _part(by_model or outcome.hidden or outcome.unloaded, outcome, checked)

    model = source = None
    if by_model and by_model.reading and by_model.reading.agent:
        model = by_model.reading.agent.shown_model
    if scope.runner == MATCHER and is_decided_by_the_matcher:
        source = "live"
    elif model:
        source = "live" if outcome.live_runs else "replay"

    # A lint error is shown for the first runner alone, and a limit for the first skill that it stopped.
    if scope.is_invalid:
        is_repeat = scope.runner != checked.changes.settings.runner
    else:
        is_repeat = outcome.is_limited and outcome is not checked.limited[0]

    changes = scope.changes
    return SkillResult(
        name=skill.name,
        path=skill.path,
        file=outcome.change.catalog.snapshot.resolve(skill.file) or skill.file,
        line=line,
        column=column,
        verdict=outcome.overall.verdict,
        reason=reason,
        runner=scope.runner,
        is_one_of_several=len(checked.changes.settings.runners) > 1,
        exit_code=outcome.exit_code,
        source=source,
        model=model,
        runs=outcome.live_runs,
        wording=_wording(outcome),
        measured=measured,
        triggers=matched if matched and matched.cases else None,
        notes=notes.under_a_skill(outcome, checked),
        ways_out=list(_ways_out([outcome], checked.request)),
        coverage_drop=coverage.drop(outcome),
        is_drafted=outcome.is_on_drafted_cases,
        is_repeat=is_repeat,
        is_touched=not checked.request.all or changes.is_touched(skill.folder) or skill.folder in changes.rerecorded,
        ways_back=list(_way_back(outcome, checked.request)),
    )


def _of_submodule(path: str, checked: Checked) -> SkillResult:
    """A result that stands for its skills, which are not known. A note at the end has the commands."""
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


def _part(answer: Answer | None, outcome: Outcome, checked: Checked) -> Part | None:
    if not answer:
        return None
    return Part(answer.verdict, _reason(answer, outcome, checked), answer.cases, answer.baseline, answer.candidate)


def _reason(answer: Answer, outcome: Outcome, checked: Checked) -> str:
    if answer.ground is Ground.NO_CASES and (passed_over := checked.passed_over.get(outcome.folder)):
        return f"no case was read from {passed_over[0].path}, so it is not gated"
    words = reasons.in_outcome(answer, outcome)
    if answer.ground is Ground.OBSTACLE and answer.gap and not outcome.is_limited:
        return f"{reasons.of_gap(answer.gap, outcome.change)}; {words}"
    return words


def _wording(outcome: Outcome) -> tuple[str, str] | None:
    """The entry's old text and its new one, where they differ."""
    if outcome.is_limited or not outcome.question:
        return None
    old, new = outcome.question.before, outcome.change.after.entry
    if not old or not new or old.text == new.text:
        return None
    return old.text, new.text


def _field_to_point_at(outcome: Outcome) -> str:
    """The field that the verdict is about, as an annotation shows only on a line that changed."""
    change = outcome.change
    fields = change.after.block.fields
    if outcome.overall is outcome.hidden:
        return reasons.HIDING_FIELDS[outcome.overall.ground]
    if outcome.overall is outcome.matched:
        return next((key for key in _TRIGGER_KEYS if key in fields), "description")
    old, new = change.old_entry, change.after.entry
    if "when_to_use" in fields and old and new and change.entry_changed and old.description == new.description:
        return "when_to_use"
    return "description"


def _ways_out(outcomes: Sequence[Outcome], request: Request) -> Iterator[Note]:
    """How to mend a regression, or else accept it. Each command covers every one of these skills that it can help."""
    refused = [outcome for outcome in outcomes if outcome.overall.verdict is Verdict.REGRESSION]
    mendable = [outcome for outcome in refused if outcome.lost_to_wording]
    for command in commands.covering("mend", [outcome.scope for outcome in mendable], request):
        yield Note("To find the wording that mends it:", command, suggests_mend=True)

    acceptable = [outcome for outcome in refused if outcome.overall.is_acceptable]
    by_hand = ""
    if len(acceptable) == 1 and acceptable[0] not in mendable:
        [outcome] = acceptable
        if outcome.overall is outcome.unloaded:
            by_hand = "Have it load again. "
        elif outcome.overall is outcome.by_model:
            by_hand = "Mend the wording for these queries. "
        else:
            by_hand = "Mend the fields for these queries. "
    for command in commands.covering("record", [outcome.scope for outcome in acceptable], request, commands.ACCEPT):
        yield Note(f"{by_hand}If the change is meant:", command)


def _way_back(outcome: Outcome, request: Request) -> Iterator[Note]:
    """How a reviewer who does not agree to a loss takes it back. While it is accepted, `mend` finds nothing to do."""
    scope = outcome.scope
    if not outcome.accepts or not scope.commit:
        return
    change = outcome.change
    # A renamed skill's earlier acceptances are in a file of its old name.
    paths = [change.recording_path, change.old_recording_path] if change.old_recording else [change.recording_path]
    undo = commands.git_restore(scope.commit, dict.fromkeys(paths))
    if outcome.overall is outcome.by_model and change.old_entry and change.entry_changed:
        [mend] = commands.covering("mend", [scope], request)
        yield Note("To take the acceptance back, and find the wording that mends it:", f"{undo} && {mend}")
    else:
        yield Note("To take the acceptance back:", undo)
