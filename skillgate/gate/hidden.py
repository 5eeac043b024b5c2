"""A skill that the model can no longer choose for its positive cases. It takes no run to see that."""

from typing import NamedTuple

from skillgate.changes.cases import MergedCase
from skillgate.evals.cases import Case
from skillgate.gate.scope import Scope
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.judge.standard import Acceptance, Lost, LostKind
from skillgate.judge.verdict import Answer, Ground
from skillgate.recordings.recording import digests_of
from skillgate.skills.globs import any_matches, normal_path
from skillgate.skills.skill import Entry

# The `paths` field: globs of the files that a skill is offered for.
_Paths = tuple[str, ...]


class Visible(NamedTuple):
    entry: Entry
    paths: _Paths


def by_its_place(scope: Scope) -> Answer | None:
    """For a skill that a plugin or an agent no longer loads. An acceptance covers the places that it names."""
    change = scope.change
    if not change.hiding_losses:
        return None
    standard = scope.history().standard(change.after.entry, digests_of(change.old_entry), is_recheck=False)
    cases = [_lost(item) for item in change.written_positives]
    covering = [standard.latest_for(Lost(LostKind.UNLOADED, loss.place)) for loss in change.hiding_losses]
    if None in covering:
        return Answer(Verdict.REGRESSION, Ground.UNLOADED, cases)
    used = tuple(filter(None, covering))
    return Answer(Verdict.ACCEPTED, Ground.UNLOADED, [_accepted(case, used[-1]) for case in cases], accepted=used)


def by_its_frontmatter(scope: Scope) -> Answer | None:
    """For a skill that `disable-model-invocation` or `paths` may hide."""
    skill = scope.change.after
    # What the agent's settings turn off is judged by its place.
    is_disabled = skill.disabled and not skill.is_off
    shown = last_shown(scope) if is_disabled or skill.paths else None
    if not shown:
        return None
    cases = [
        _lost(item)
        for item in scope.change.written_positives
        if skill.disabled or (_reaches(shown.paths, item.case) and not _reaches(skill.paths, item.case))
    ]
    if not cases:
        return None
    standard = scope.history().standard(skill.entry, digests_of(shown.entry), is_recheck=scope.is_rechecked)
    covering = [standard.latest_for(Lost(LostKind.HIDDEN, case.prompt)) for case in cases]
    cases = list(map(_accepted, cases, covering))
    ground = Ground.DISABLED if skill.disabled else Ground.OUT_OF_PATHS
    if None in covering:
        return Answer(Verdict.REGRESSION, ground, cases)
    return Answer(
        Verdict.ACCEPTED, ground, cases, accepted=tuple(given for given in standard.accepted if given in covering)
    )


def last_shown(scope: Scope) -> Visible | None:
    """The entry and `paths` that the skill had before it was hidden, if it may have been."""
    committed = scope.history().committed
    before = scope.change.before
    after = scope.change.after
    if not before:
        return None
    may_be_hidden_now = after.disabled or before.paths != after.paths
    if before.listed and may_be_hidden_now:
        return Visible(before.listed, before.paths)
    if scope.is_rechecked and committed.current and committed.current.entry:
        # Only a listed skill is ever measured, so this one was hidden since.
        return Visible(committed.current.entry, committed.paths)
    return None


def _reaches(paths: _Paths, case: Case) -> bool:
    return not paths or any(any_matches(paths, normal_path(file)) for file in case.files)


def _lost(item: MergedCase) -> CaseResult:
    return CaseResult(
        prompt=item.case.prompt, should_trigger=True, baseline=None, candidate=None, edit=item.edit, status=Status.LOST
    )


def _accepted(case: CaseResult, given: Acceptance | None) -> CaseResult:
    return case._replace(status=Status.ACCEPTED, accepted=given.reason) if given else case
