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
    from skillgate.gate.judging import Judging
    from skillgate.gate.outcome import Checked, Outcome
    from skillgate.gate.writer import Writer
    from skillgate.measure.budget import Budget
    from skillgate.measure.harness import Progress


def check(snapshots: Snapshots, request: Request, progress: "Progress", budget: "Budget | None" = None) -> "Checked":
    """Each runner has its own listings, and so its own changes. They take turns, under the same limits.

    `budget` is that of a command which has more to pay for than this check.
    """
    by_runner = [Changes(snapshots._replace(settings=settings)) for settings in snapshots.settings.by_runner()]
    selections = [select(changes, request) for changes in by_runner]
    changes = by_runner[0]
    changes.read_ahead([item.folder for item in selections[0]])
    of_siblings = _of_siblings(selections[0], changes, request)
    # Git has begun its search for twins, so these imports cost no time of their own.
    from skillgate.gate.judging import Judging
    from skillgate.gate.outcome import Checked
    from skillgate.measure.budget import Budget
    from skillgate.measure.harness import Harness

    budget = budget or Budget(snapshots.settings)
    outcomes: list[Outcome] = []
    found: list[Finding] = []
    harnesses = []
    for own, selection in zip(by_runner, selections, strict=True):
        with Harness(own.settings, progress, is_dry=request.dry_run, budget=budget) as harness:
            judging = Judging(own, request, harness)
            judged = _outcomes(selection, judging, own, request)
        outcomes += judged
        found += [item for outcome in judged for item in judging.findings(outcome.plan.selected)]
        harnesses.append(harness)
    writer = _saved(outcomes, changes, request)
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
        spent=budget.spent,
        estimate=next((harness.estimate for harness in reversed(harnesses) if harness.estimate), None),
        absences=[harness.absence for harness in harnesses if harness.absence],
        saved_sets=writer.saved_sets if writer else (),
        written=writer.written if writer else (),
        miscased=writer.miscased if writer else {},
    )


def _outcomes(selection: Sequence[Selected], judging: "Judging", changes: Changes, request: Request) -> "list[Outcome]":
    if not request.save:
        return judging.with_takers(selection)
    from skillgate.gate.saving import judge_for_saving

    return judge_for_saving(selection, judging, changes, request)


def _saved(outcomes: "Sequence[Outcome]", changes: Changes, request: Request) -> "Writer | None":
    if not request.save or request.dry_run:
        return None
    from skillgate.gate.saving import write

    return write(outcomes, changes, request)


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
