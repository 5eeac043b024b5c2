"""A hearing as a result: its verdict, its exit code, and what the user can do next."""

import shlex
from collections.abc import Iterator

from skillgate.errors import FAILED, PASSED, UNMEASURED
from skillgate.gate import fixed
from skillgate.gate.comparison import NOTHING
from skillgate.gate.hearing import Hearing
from skillgate.gate.result import Judgement, Note, SkillResult, Verdict
from skillgate.gate.verdict import Standard
from skillgate.measure.recording import path_of
from skillgate.repo.snapshot import Folder
from skillgate.settings import Settings
from skillgate.skills.faults import quoted

ACCEPT = '--accept "REASON"'

_FAILING = (Verdict.INVALID, Verdict.REGRESSION, Verdict.ZERO_BASELINE, Verdict.DRIFT)
_TRIGGER_KEYS = ("trigger_keywords", "trigger_files", "triggers", "metadata")
# On real commits, 6% lose more of their wording than this.
_NOTABLE_DROP = 0.2


def argument(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def record_command(hearing: Hearing, *options: str, against: str | None = None) -> str:
    """It names its base, so that it means the same once the change is committed. "" is for none."""
    words = ["skillgate record", argument(hearing.change.after.path)]
    base = hearing.changes.comparison.base
    if against:
        words.append(f"--base {shlex.quote(against)}")
    elif base and against is None and (not hearing.held or hearing.change.triggers_changed):
        words.append(f"--base {base if base == NOTHING else base[:12]}")
    flags = hearing.request.flags
    words += [f"--{name} {shlex.quote(flags[name])}" for name in ("runner", "model") if flags.get(name)]
    return " ".join([*words, *options])


def _exit_code(verdict: Verdict, settings: Settings) -> int:
    if verdict in _FAILING or (verdict is Verdict.NO_EVALS and settings.require_evals):
        return FAILED
    return UNMEASURED if verdict is Verdict.UNMEASURED and settings.on_unmeasured == "fail" else PASSED


def _overall(hearing: Hearing) -> Judgement:
    if hearing.invalid:
        return Judgement(Verdict.INVALID, "a new lint error, so no run was spent")
    parts = [part for part in (hearing.visibility, hearing.measured, hearing.matched) if part]
    if parts:
        return max(parts, key=lambda part: part.verdict.weight)
    if hearing.change.after.disabled and hearing.runner != "triggers":
        return Judgement(Verdict.UNCHANGED, "the model may not invoke it")
    return Judgement(Verdict.UNCHANGED, "nothing that affects triggering changed")


def _key(hearing: Hearing, overall: Judgement) -> str:
    """The field to point at: an annotation shows only on a line that changed."""
    before, after = hearing.change.before, hearing.change.after
    if overall is hearing.visibility:
        return "disable-model-invocation" if after.disabled else "paths"
    if overall is hearing.matched:
        return next((key for key in _TRIGGER_KEYS if key in after.block.fields), "description")
    same = before and before.entry and after.entry and before.entry.description == after.entry.description
    return (
        "when_to_use"
        if same and hearing.change.entry_changed and "when_to_use" in after.block.fields
        else "description"
    )


def conclude(hearing: Hearing, *, runs: int, notes: list[Note]) -> SkillResult:
    skill, overall, pair = hearing.change.after, _overall(hearing), hearing.pair
    settings = hearing.changes.after.settings
    alone = hearing.runner == "triggers"
    by_matcher = overall is hearing.matched and bool(overall.cases)
    measured = (
        hearing.matched
        if alone
        else hearing.measured
        if hearing.measured and hearing.measured.cases
        else hearing.visibility
    )
    source = None
    if pair and hearing.trial and measured and measured.cases:
        source = "live" if hearing.trial.is_live(pair) else "replay"
    elif alone and by_matcher:
        source = "live"
    old = hearing.baseline.entry if hearing.baseline else None
    drop = _coverage_drop(hearing) if overall.verdict is Verdict.UNMEASURED else None
    return SkillResult(
        skill.name,
        skill.path,
        hearing.changes.after.snapshot.resolve(skill.file) or skill.file,
        *skill.position(_key(hearing, overall)),
        overall.verdict,
        f"trigger fields: {overall.reason}" if by_matcher else overall.reason,
        _exit_code(overall.verdict, settings),
        source,
        pair.after.context.model if pair and source else None,
        runs,
        (old.text, skill.entry.text) if old and skill.entry and old.text != skill.entry.text else None,
        measured,
        hearing.matched if hearing.matched and hearing.matched.cases else None,
        [*_remarks(hearing, drop), *notes, *_mends(hearing, overall, source)],
        drop,
    )


def _coverage_drop(hearing: Hearing) -> float | None:
    from skillgate.gate import coverage

    baseline, entry = hearing.baseline, hearing.change.after.entry
    if not baseline or not baseline.entry or not entry:
        return None
    return coverage.drop(baseline.entry, entry, [case.query for case, _ in baseline.cases if case.should_trigger])


def _agent_change(hearing: Hearing) -> str | None:
    """What differs, where a baseline recorded in another context would have convicted and today's does not."""
    pair, measured = hearing.pair, hearing.measured
    if (
        not pair
        or not pair.baseline.entry
        or not measured
        or measured.verdict in (Verdict.REGRESSION, Verdict.ACCEPTED)
    ):
        return None
    for old in hearing.stored.everything:
        is_foreign = old.entry == pair.baseline.entry and old.context != pair.after.context
        cases = pair._replace(before=old, baseline_is_zero=False).judge(Standard()).cases if is_foreign else ()
        if any(case.status == "lost" for case in cases):
            return ", ".join(old.context.differences(pair.after.context))
    return None


def _remarks(hearing: Hearing, drop: float | None) -> Iterator[Note]:
    change, pair = hearing.change, hearing.pair
    for case, edit in change.cases:
        if edit in ("removed", "relabelled"):
            yield Note(f"This change {edit} the case {quoted(case.query)}.")
    if drop is not None:
        hint = "Look at what was cut." if drop > _NOTABLE_DROP else "That proves nothing."
        movement = f"fell by {drop:.0%}" if drop >= 0.005 else "did not fall"
        yield Note(f"A hint, not a measurement: wording coverage of the positive queries {movement}. {hint}")
    if cause := _agent_change(hearing):
        yield Note(f"The old description does worse today too: the agent changed, not the description ({cause}).")
    if pair and pair.baseline_is_zero and hearing.measured and hearing.measured.verdict is not Verdict.ZERO_BASELINE:
        yield Note("The baseline is zero, so this is judged as a new skill.")
    if hearing.held and hearing.baseline and hearing.baseline.probed and not hearing.current:
        yield Note("The entry changed since it was recorded, so its recording is the baseline.")
    if hearing.held and not hearing.request.save and hearing.stored.old_recording and not hearing.stored.recording:
        yield Note("This change deletes its recording.")
    if hearing.runner == "triggers" and change.entry_changed and change.before:
        yield Note("The entry changed, but the triggers runner reads trigger fields only.")
    figures = hearing.matched and hearing.matched.candidate
    if figures and figures.recall == 0 and hearing.matched and hearing.matched.verdict is Verdict.PASS:
        yield Note("The trigger fields match no positive case, so the eval set does not protect them.")
    if hearing.request.accept and not hearing.accepted and change.named and not hearing.request.all:
        yield Note("Nothing was accepted: there is no regression that can be.")


def _mends(hearing: Hearing, overall: Judgement, source: str | None) -> Iterator[Note]:
    verdict, request = overall.verdict, hearing.request
    if verdict is Verdict.REGRESSION and overall.acceptable:
        what = "wording" if overall is hearing.measured else "fields"
        command = record_command(hearing, ACCEPT)
        yield Note(f"Mend the {what} for these queries. If the change is meant:", command)
    elif verdict in (Verdict.REGRESSION, Verdict.ZERO_BASELINE):
        yield Note("A zero never passes and cannot be accepted. Mend the skill, or its positive cases.")
    elif verdict is Verdict.DRIFT:
        yield Note(
            "Reword it for today's agent, or take today's figures as they are:",
            record_command(hearing, "--fresh"),
        )
    elif verdict is Verdict.UNMEASURED and hearing.trial:
        if request.staged and _is_unstaged(hearing):
            yield Note("The work tree holds a recording that is not staged:", "git add :/.skillgate")
        yield Note("Measure it where an agent answers, and commit the recording:", record_command(hearing))
    elif not request.save:
        yield from _replay_gaps(hearing, source)


def _is_unstaged(hearing: Hearing) -> bool:
    candidate, path = hearing.changes.comparison.candidate, path_of(hearing.change.after.folder)
    return Folder(candidate.root).read(path) not in (None, candidate.read(path))


def _replay_gaps(hearing: Hearing, source: str | None) -> Iterator[Note]:
    change = hearing.change
    if hearing.invalid or hearing.runner == "triggers":
        return
    if source == "live":
        if change.cases and hearing.request.reuses:
            yield Note("CI cannot replay this until it is recorded, which reuses these runs:", record_command(hearing))
    elif any(map(hearing.stored.candidate.kind, change.misplaced)):
        yield Note("Its recording still has the old name. Move it:", record_command(hearing))
    elif (hearing.held or change.evals.cases != change.old_evals.cases) and hearing.current:
        lacking = hearing.current.lacks(fixed.questions(fixed.as_they_are(change.evals.cases)))
        if lacking:
            yield Note(f"The recording lacks {len(lacking)} of the cases. Add them:", record_command(hearing))
