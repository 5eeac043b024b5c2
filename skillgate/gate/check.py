"""The gate: changes, plan, collect, judge, record."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from skillgate import settings as settings_file
from skillgate.changes import findings
from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import Snapshots
from skillgate.gate.request import Request
from skillgate.gate.selection import Selected, select
from skillgate.lint import findings as lint
from skillgate.lint import rules as lint_rules
from skillgate.lint.findings import Finding

if TYPE_CHECKING:
    from skillgate.gate.outcome import Checked
    from skillgate.measure.harness import Progress


def check(snapshots: Snapshots, request: Request, progress: "Progress") -> "Checked":
    changes = Changes(snapshots)
    selection = select(changes, request)
    changes.read_ahead([item.folder for item in selection])
    of_siblings = _of_siblings(selection, changes, request)
    # Git has begun its search for twins, so these imports cost no time of their own.
    from skillgate.gate.judging import Judging
    from skillgate.gate.outcome import Checked
    from skillgate.measure.harness import Harness

    with Harness(snapshots.settings, progress, is_dry=request.dry_run) as harness:
        judging = Judging(changes, request, harness)
        if request.save:
            from skillgate.gate.saving import judge_and_save

            outcomes, writer = judge_and_save(selection, judging, changes, request)
        else:
            outcomes, writer = judging.with_takers(selection), None
    found = [item for outcome in outcomes for item in judging.findings(outcome.plan.selected)]
    found += lint.select([*of_siblings(), *_of_strays(changes, request)], changes.settings)
    found += _of_settings(changes, request)
    if request.leads and (refused := lint.select(findings.of_named_files(changes), changes.settings)):
        places = {(item.path, item.rule) for item in refused}
        found = [*refused, *(item for item in found if (item.path, item.rule) not in places)]
    return Checked(
        request=request,
        changes=changes,
        findings=sorted(set(found)),
        outcomes=outcomes,
        spent=harness.budget.spent,
        undrafted=judging.undrafted,
        estimate=harness.estimate,
        absence=harness.absence,
        saved_sets=writer.saved_sets if writer else (),
        written=writer.written if writer else (),
        miscased=writer.miscased if writer else {},
    )


def _of_siblings(selection: Sequence[Selected], changes: Changes, request: Request) -> Callable[[], Iterable[Finding]]:
    if request.all and request.leads:
        after = changes.after
        return lambda: lint_rules.of_siblings(after, lint_rules.listed_descriptions(after.skills()))
    selected = [] if request.all else [changes.of(item.folder) for item in selection]
    return findings.OfSiblings([change.after for change in selected if change.changes_listing], changes).findings


def _of_strays(changes: Changes, request: Request) -> Iterable[Finding]:
    return findings.of_strays(changes, everything=request.all) if request.leads else ()


def _of_settings(changes: Changes, request: Request) -> list[Finding]:
    snapshots = changes.snapshots
    had_skills = bool(changes.before.files or changes.before.found.excluded)
    if not request.leads or not had_skills or snapshots.changed.isdisjoint(settings_file.FILES):
        return []
    # The old settings say what is ignored, or a change could hide this very finding.
    found = findings.of_settings(changes, settings_file.load(snapshots.candidate))
    return [item for item in found if item.rule not in changes.old_settings.ignore]
