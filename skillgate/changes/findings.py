"""Lint with a baseline: which errors are new, and the rules that compare two snapshots."""

from collections.abc import Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.changes.losses import Loss, describe
from skillgate.lint import rules, strays
from skillgate.lint.findings import ERROR, WARNING, Finding, finding
from skillgate.repo.snapshot import basename, parent
from skillgate.skills.faults import Fault
from skillgate.skills.skill import FILE_NAME, Skill, load


def _inherited(found: Finding) -> Finding:
    """An error that the change did not bring about does not stop it."""
    if found.severity != ERROR:
        return found
    return found._replace(severity=WARNING, message=f"{found.message} (It was there before this change.)")


def of_change(change: Change, changes: Changes) -> list[Finding]:
    if change.after.is_command:
        return []
    found = _of_files(change, changes)
    if change.hiding_losses or any(_is_for_another_runner(loss, change) for loss in change.losses):
        found = list(map(_left_to_the_verdict, found))
    return [*found, *_of_losses(change)]


def _is_for_another_runner(loss: Loss, change: Change) -> bool:
    return not change.catalog.settings.agents_of_others.isdisjoint(loss.agents)


def _left_to_the_verdict(found: Finding) -> Finding:
    """The verdict says the same of a misplaced skill, and can be accepted."""
    is_dropped_for_its_place = found.rule == "agent-drops-skill" and found.subject.startswith("place")
    if found.rule == "skill-misplaced" or is_dropped_for_its_place:
        return found._replace(severity=WARNING)
    return found


def _of_losses(change: Change) -> Iterator[Finding]:
    for loss in change.losses:
        if loss in change.hiding_losses or _is_for_another_runner(loss, change):
            continue
        path = loss.path if change.catalog.snapshot.kind(loss.path) == "file" else change.after.file
        yield finding(path, Fault("skill-unloaded", f"{describe(loss, change.after.name)}.", subject=loss.where))


def _of_files(change: Change, changes: Changes) -> list[Finding]:
    if change.is_only_moved and not rules.of_place(changes.after, change.after):
        return []
    found = rules.of_skill(changes.after, change.after.folder)
    if any(item.severity == ERROR for item in found):
        old = _old_identities(change)
        found = [_inherited(item) if _identity(item) in old else item for item in found]
    if change.is_renamed:
        found += _left_behind(change, changes.after)
    if change.cases_changed:
        found += _cut_off(change, changes.after)
    return found


def _cut_off(change: Change, after: Catalog) -> Iterator[Finding]:
    """What is left of a file may no longer show that it was an eval set. The baseline does."""
    for path in set(change.old_evals.files) - set(change.evals.files):
        if after.snapshot.resolve(path) and after.finder.can_read(path) and not after.finder.suite_with(path):
            file = after.finder.read(path, required=True)
            if file.unreadable and not after.finder.read(path, required=False).unlabelled:
                yield from (finding(path, fault) for fault in file.faults)


def _old_identities(change: Change) -> set[tuple[str, str, str]]:
    """Of the baseline's findings, those that excuse the same finding today."""
    if not change.before:
        return set()
    old = rules.of_skill(change.origin, change.before.folder)
    if _is_unreadable_edit(change.before, change.after):
        # It is never let through, as it could hold anything.
        old = [item for item in old if basename(item.path).lower() != FILE_NAME.lower()]
    return set(map(_identity, old))


def _is_unreadable_edit(before: Skill, after: Skill) -> bool:
    if after.entry or after.block.as_claude_reads().root:
        return False
    return after.block.text.split() != before.block.text.split()


def _identity(found: Finding) -> tuple[str, str, str]:
    """It stays the same when lines or folders move."""
    return basename(found.path).lower(), found.rule, found.subject


def _left_behind(change: Change, after: Catalog) -> Iterator[Finding]:
    for path in change.old_evals.files:
        if path not in change.evals.files and after.snapshot.resolve(path):
            message = f"the skill moved to {change.after.path}, and this set no longer counts. Move it along."
            yield finding(path, Fault("evals-left-behind", message))


def of_strays(changes: Changes, *, everything: bool) -> Iterator[Finding]:
    once_skills = [*changes.before.found.aliases, *changes.before.files]
    found = list(strays.of_strays(changes.after, once_skills=once_skills))
    if not found:
        return
    old: set[tuple[str, str]] = set()
    for catalog in (changes.before, *changes.parents):
        old.update((item.path, item.subject) for item in strays.of_strays(catalog))
    for item in found:
        if (item.path, item.subject) not in old:
            yield item
        elif everything or item.path in changes.snapshots.changed:
            yield _inherited(item)


def of_former_skills(changes: Changes) -> Iterator[Finding]:
    """A skill that loses its frontmatter can look like a page of documentation. The baseline shows that it is none."""
    before, after = changes.before, changes.after
    for file, owner in after.found.pages.items():
        if owner is None and parent(file) in changes.removed and before.as_written(parent(file)).listed:
            yield from rules.of_frontmatter(load(file, after.snapshot.read(file) or b""))


def of_named_files(changes: Changes) -> Iterator[Finding]:
    """A file may have been unreadable all along. The error is new once a change names it in `evals`."""
    added = [pattern for pattern in changes.settings.evals if pattern not in changes.old_settings.evals]
    if not added:
        return
    for folder in changes.after.files:
        evals = changes.after.eval_set(folder)
        refused = _named_by(added, changes.after, folder).intersection(evals.unreadable)
        yield from (finding(path, fault) for path, fault in evals.faults if path in refused)


def _named_by(patterns: list[str], catalog: Catalog, folder: str) -> set[str]:
    name = catalog.skill(folder).names[0]
    named: set[str] = set()
    for pattern in patterns:
        named.update(place.path for place in catalog.finder.of_pattern(pattern, folder, name))
    return named
