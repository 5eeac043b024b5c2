"""The gate: changes, plan, collect, judge, record."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skillgate import settings as settings_file
from skillgate.changes import findings
from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import Snapshots
from skillgate.gate.judging import Judging
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.request import Request
from skillgate.gate.selection import select
from skillgate.lint import findings as lint
from skillgate.lint import rules as lint_rules
from skillgate.lint.findings import Finding
from skillgate.measure.harness import Harness, Progress


def check(snapshots: Snapshots, request: Request, progress: Progress) -> Checked:
    changes = Changes(snapshots)
    with Harness(snapshots.settings, progress) as harness:
        judging = Judging(changes, request, harness)
        outcomes = _judge(judging, changes, request)
        if not request.save:
            return _checked(outcomes, judging, changes, request, harness)
        from skillgate.gate import saving

        outcomes = saving.accept(outcomes, judging, changes, request)
        to_record = saving.from_the_disk(outcomes, judging, changes, request)
    checked = _checked(outcomes, judging, changes, request, harness)
    writer = saving.write(to_record, changes, request)
    return replace(checked, written=writer.written, miscased=writer.miscased)


def _judge(judging: Judging, changes: Changes, request: Request) -> list[Outcome]:
    selection = select(changes, request)
    changes.read_ahead([item.folder for item in selection])
    if request.save:
        from skillgate.gate import saving

        saving.refuse_unreadable(selection, changes)
    if request.complete and not (request.paths or request.base or request.accept):
        selection = judging.with_earlier_commits(selection)
    outcomes = judging.outcomes(selection, {})
    while takers := judging.takers_outside(outcomes):
        selection += takers
        outcomes = judging.outcomes(selection, {})
    return outcomes


def _checked(
    outcomes: Sequence[Outcome], judging: Judging, changes: Changes, request: Request, harness: Harness
) -> Checked:
    found = [item for outcome in outcomes for item in judging.findings(outcome.plan.selected)]
    found += lint.select(_of_repository(outcomes, changes, request), changes.settings)
    found += _of_settings(changes, request)
    return Checked(
        request=request, changes=changes, findings=sorted(set(found)), outcomes=outcomes, agent_runs=harness.spent
    )


def _of_repository(outcomes: Sequence[Outcome], changes: Changes, request: Request) -> Iterator[Finding]:
    if request.leads:
        yield from findings.of_strays(changes, everything=request.all)
    if not request.all:
        own = [outcome.plan.change for outcome in outcomes if not outcome.plan.base]
        changed = [change.after for change in own if change.changes_listing and change.after.listed]
        yield from findings.of_siblings(changed, changes)
    elif request.leads:
        yield from lint_rules.of_siblings(changes.after, lint_rules.listed_descriptions(changes.after.skills()))


def _of_settings(changes: Changes, request: Request) -> list[Finding]:
    snapshots = changes.snapshots
    had_skills = bool(changes.before.files or changes.before.excluded)
    if not request.leads or not had_skills or snapshots.changed.isdisjoint(settings_file.FILES):
        return []
    # The old settings say what is ignored, or a change could hide this very finding.
    found = findings.of_settings(changes, settings_file.load(snapshots.candidate))
    return [item for item in found if item.rule not in changes.old_settings.ignore]
