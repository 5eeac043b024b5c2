"""A skill that the model can no longer choose for its positive cases. It takes no run to see that."""

from collections.abc import Sequence

from skillgate.changes.change import Change
from skillgate.evals.cases import Case
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.judge.standard import Acceptance
from skillgate.judge.verdict import Ground, Judgement
from skillgate.recordings.history import History
from skillgate.skills.globs import any_matches, normal_path
from skillgate.skills.skill import Entry


def last_shown(change: Change, history: History, *, is_held: bool) -> tuple[Entry, tuple[str, ...]] | None:
    """The entry and `paths` that the skill had before it was hidden, if it may have been."""
    before, after = change.before, change.after
    if not before:
        return None
    if before.listed and (after.disabled or before.paths != after.paths):
        return before.listed, before.paths
    recorded = history.committed.current
    if is_held and recorded and recorded.entry:
        # Only a listed skill is ever measured, so this one was hidden since.
        return recorded.entry, history.committed.paths
    return None


def judge(change: Change, old_paths: tuple[str, ...], accepted: Sequence[Acceptance]) -> Judgement | None:
    skill = change.after
    covering = {prompt: given for given in accepted for prompt in given.hidden}
    cases = []
    for case, edit in change.cases:
        is_out_of_reach = _reaches(old_paths, case) and not _reaches(skill.paths, case)
        if case.should_trigger and (skill.disabled or is_out_of_reach):
            result = CaseResult(case.prompt, True, None, None, edit=edit, status=Status.LOST)
            if case.prompt in covering:
                result = result._replace(status=Status.ACCEPTED, accepted=covering[case.prompt].reason)
            cases.append(result)
    if not cases:
        return None
    ground = Ground.DISABLED if skill.disabled else Ground.OUT_OF_PATHS
    if any(case.status is Status.LOST for case in cases):
        return Judgement(Verdict.REGRESSION, ground, cases)
    used = tuple(given for given in accepted if any(covering[case.prompt] is given for case in cases))
    return Judgement(Verdict.ACCEPTED, ground, cases, accepted=used)


def judge_losses(change: Change, accepted: Sequence[Acceptance]) -> Judgement:
    """For a skill that a plugin or an agent no longer loads. An acceptance covers the places that it names."""
    covering = {place: given for given in accepted for place in given.unloaded}
    positives = [item for item in change.cases if item.case.should_trigger]
    cases = [CaseResult(case.prompt, True, None, None, edit=edit, status=Status.LOST) for case, edit in positives]
    if any(loss.place not in covering for loss in change.hiding_losses):
        return Judgement(Verdict.REGRESSION, Ground.UNLOADED, cases)
    used = tuple(covering[loss.place] for loss in change.hiding_losses)
    cases = [case._replace(status=Status.ACCEPTED, accepted=used[-1].reason) for case in cases]
    return Judgement(Verdict.ACCEPTED, Ground.UNLOADED, cases, accepted=used)


def _reaches(paths: tuple[str, ...], case: Case) -> bool:
    return not paths or any(any_matches(paths, normal_path(file)) for file in case.files)
