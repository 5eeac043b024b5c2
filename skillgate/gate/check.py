"""The gate: snapshots, changes, findings, measurements, verdicts."""

import os
from collections.abc import Iterator

from skillgate import settings as settings_file
from skillgate.errors import FAILED, PASSED, UNMEASURED
from skillgate.gate import advice, rules
from skillgate.gate.changes import Changes
from skillgate.gate.comparison import Comparison
from skillgate.gate.hearing import Hearing
from skillgate.gate.request import Mode, Request
from skillgate.gate.result import Note, Result, SkillResult, Verdict
from skillgate.gate.trial import Trial
from skillgate.lint import rules as lint_rules
from skillgate.lint.findings import ERROR, Finding, select
from skillgate.measure import cache
from skillgate.measure.harness import Harness, Progress
from skillgate.measure.sampler import Sampler
from skillgate.skills.names import RECORDINGS


def check(comparison: Comparison, request: Request, progress: Progress) -> Result:
    settings = comparison.settings
    changes = Changes(comparison, request)
    findings: list[Finding] = []
    hearings = []
    for change in changes:
        found = select(rules.of_change(change, changes), settings)
        findings += found
        hearings.append(Hearing(change, changes, request, invalid=any(item.severity == ERROR for item in found)))
    findings = sorted(
        {
            *select([*findings, *_of_repository(hearings, changes, request)], settings),
            *_of_settings(changes, request),
        }
    )
    with Harness(settings, progress) as harness:
        runs = cache.Cache(cache.in_git(comparison.repository.common_dir), progress.notice)
        _plan(hearings, None if request.mode is Mode.REPLAY else Sampler(harness, runs))
        skills, written = _hear(hearings, changes, request, harness)
    codes = {skill.exit_code for skill in skills} | {FAILED for item in findings if item.severity == ERROR}
    exit_code = next((code for code in (FAILED, UNMEASURED) if code in codes), PASSED)
    return Result(exit_code, findings, skills, harness.spent, list(_notes(hearings, skills, written, changes, request)))


def _leads(changes: Changes, request: Request) -> bool:
    """Whether this call reports what belongs to no one skill."""
    return not changes.narrowed and (not request.shard or request.shard[0] == 1)


def _of_repository(hearings: list[Hearing], changes: Changes, request: Request) -> Iterator[Finding]:
    if _leads(changes, request):
        yield from rules.of_strays(changes, everything=request.all)
    if not request.all:
        changed = [hearing.change.after for hearing in hearings if hearing.change.entry_changed]
        yield from rules.of_siblings([skill for skill in changed if skill.listed], changes)
    elif _leads(changes, request):
        yield from lint_rules.of_siblings(changes.after, lint_rules.listed_descriptions(changes.after.skills()))


def _of_settings(changes: Changes, request: Request) -> list[Finding]:
    comparison = changes.comparison
    if comparison.changed.isdisjoint(settings_file.FILES) or not (changes.before.files or changes.before.excluded):
        return []
    # The old settings say what is ignored, or a change could hide this very finding.
    found = rules.of_settings(changes, settings_file.load(comparison.candidate))
    return [item for item in found if item.rule not in changes.old_settings.ignore and _leads(changes, request)]


def _plan(hearings: list[Hearing], sampler: Sampler | None) -> None:
    trials: dict[object, Trial] = {}
    for hearing in hearings:
        hearing.plan(trials, sampler)
    if sampler:
        least = 0
        jobs = {(hearing.trial, hearing.baseline): None for hearing in hearings}
        for trial, baseline in jobs:
            if trial and baseline and least <= sampler.harness.settings.max_runs:
                least += trial.least_runs(baseline)
        sampler.announce(least)


def _hear(
    hearings: list[Hearing], changes: Changes, request: Request, harness: Harness
) -> tuple[list[SkillResult], list[str]]:
    recorder = None
    if request.save:
        from skillgate.gate.recorder import Recorder

        recorder = Recorder(changes, request)
        # A recording that cannot be read stops the call before any other is written.
        _ = [hearing.stored.recording for hearing in hearings]
    skills = []
    for hearing in hearings:
        spent = harness.spent
        hearing.hear()
        notes = recorder.record(hearing) if recorder else []
        skills.append(advice.conclude(hearing, runs=harness.spent - spent, notes=notes))
    if recorder and request.complete and request.all:
        recorder.remove_orphans(hearings)
    return skills, recorder.written if recorder else []


def _notes(
    hearings: list[Hearing], skills: list[SkillResult], written: list[str], changes: Changes, request: Request
) -> Iterator[Note]:
    repository = changes.comparison.repository
    for folder in changes.removed if _leads(changes, request) else ():
        yield Note(f"{folder or 'The skill at the root'} was removed.")
    if bare := [skill.path for skill in skills if skill.verdict is Verdict.NO_EVALS]:
        which = f"{bare[0]} has" if len(bare) == 1 else f"{len(bare)} skills have"
        target = advice.argument(bare[0]) if len(bare) == 1 else "--all"
        yield Note(
            f"Warning: {which} no eval set, so no edit there is gated. Draft one:",
            f"skillgate draft {target}",
        )
    for hearing in hearings:
        if hearing.unprobed and changes.after.siblings(hearing.change.after.folder):
            yield Note(f"Siblings' queries were not tried on it: {hearing.unprobed}.")
            break
    if request.staged and not request.base and any(hearing.held for hearing in hearings):
        unstaged = set(repository.unstaged())
        for file in (hearing.change.after.file for hearing in hearings if hearing.change.after.file in unstaged):
            yield Note(
                f"{file} has edits that are not staged, and those were not checked. For them:",
                "skillgate check",
            )
    if written and request.save_to:
        yield Note(f"Recordings are in {os.path.join(request.save_to, RECORDINGS)}.")
    elif written and repository.is_ignored(written[0]):
        yield Note(f"Git ignores {RECORDINGS}/, so no check will see these recordings. Take it out of .gitignore.")
    elif written:
        what = written[0] if len(written) == 1 else f"{len(written)} recordings"
        yield Note(f"Updated {what}. Commit it with the change:", f"git add :/{RECORDINGS}")
    elif request.complete and not any(hearing.trial for hearing in hearings):
        yield Note("Nothing to record. For skills that did not change:", "skillgate record --all")
