"""The judgements that need no agent: a skill that was hidden, and changed trigger fields."""

from collections.abc import Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.evals.cases import Case
from skillgate.gate import verdict
from skillgate.gate.changes import Change
from skillgate.gate.fixed import Fixed
from skillgate.gate.result import CaseResult, Judgement, Verdict
from skillgate.gate.siblings import Siblings
from skillgate.gate.verdict import Standard
from skillgate.measure.measurement import Tally
from skillgate.measure.recording import Acceptance
from skillgate.skills.globs import any_matches, normal_path
from skillgate.skills.skill import Skill
from skillgate.triggers.ranking import Ranking


def _reaches(paths: tuple[str, ...], case: Case) -> bool:
    return not paths or any(any_matches(paths, normal_path(file)) for file in case.files)


def hidden(
    skill: Skill, old_paths: tuple[str, ...], cases: Fixed, accepted: tuple[Acceptance, ...]
) -> Judgement | None:
    """For a skill that was listed: whether it is now out of reach of positive cases."""
    covered = {query for acceptance in accepted for query in acceptance.hidden}
    lost = [
        CaseResult(case.query, True, None, None, edit=edit, status="accepted" if case.query in covered else "lost")
        for case, edit in cases
        if case.should_trigger and (skill.disabled or (_reaches(old_paths, case) and not _reaches(skill.paths, case)))
    ]
    if not lost:
        return None
    field = "disable-model-invocation" if skill.disabled else "paths"
    reason = f"{field} now hides the skill from {len(lost)} positive case{'s' * (len(lost) > 1)}"
    if any(case.status == "lost" for case in lost):
        return Judgement(Verdict.REGRESSION, reason, lost, acceptable=True)
    return Judgement(Verdict.ACCEPTED, f"{reason}: {accepted[-1].reason}", lost)


def matched_cases(change: Change, catalog: Catalog, siblings: Siblings) -> list[CaseResult]:
    others = [catalog.skill(folder) for folder in catalog.siblings(change.after.folder)]
    others = [skill for skill in others if not skill.triggers.empty]
    ranking = Ranking(others, catalog.settings)
    before, after = change.before, change.after
    found = []
    for case, edit in change.cases:
        chosen = ranking.chosen(after, case)
        old = Tally(int(before.name in ranking.chosen(before, case)), 1) if before else None
        missed = case.should_trigger and after.name not in chosen
        tally = Tally(int(after.name in chosen), 1)
        found.append(CaseResult(case.query, case.should_trigger, old, tally, chosen * missed, case.files, edit))
    if change.triggers_changed:
        found += _crowded_out(change, others, ranking, siblings)
    return found


def _crowded_out(change: Change, others: list[Skill], ranking: Ranking, siblings: Siblings) -> Iterator[CaseResult]:
    """A sibling loses a case only where this skill pushes it past the limit."""
    for other in others if len(others) >= ranking.limit else ():
        for case in siblings.positives(other.name):
            if (
                ranking.own(change.after, case)
                and other.name not in ranking.chosen(change.after, case)
                and other.name in ranking.chosen(change.before, case)
            ):
                thief = (change.after.name,)
                yield CaseResult(case.query, True, Tally(1, 1), Tally(0, 1), thief, case.files, "", other.name, 1)


def judge_matches(cases: list[CaseResult], change: Change, standard: Standard, *, alone: bool) -> Judgement:
    """`alone` is whether the matcher is the only runner. Beside a model, the cases may not be meant for it."""
    positives = [case for case in cases if case.should_trigger and not case.owner]
    was_zero = bool(positives) and not any(case.baseline and case.baseline.hits for case in positives)
    is_zero = bool(positives) and not any(case.candidate and case.candidate.hits for case in positives)
    if not alone and is_zero and (was_zero or change.after.triggers.empty):
        # Giving up trigger fields altogether has to remain possible, by accepting it.
        return verdict.compare(cases, standard)
    if was_zero:
        cases = [case if case.owner else case._replace(baseline=None) for case in cases]
    return verdict.judge(cases, standard, baseline_is_zero=was_zero and change.before is not None)
