"""Lint with a baseline: which errors are new, and the rules that compare two snapshots."""

import re
from collections.abc import Callable, Iterable, Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.changes.losses import describe
from skillgate.lint import rules
from skillgate.lint.findings import ERROR, WARNING, Finding, finding
from skillgate.repo.snapshot import basename, parent
from skillgate.repo.tree import Tree
from skillgate.settings import Settings
from skillgate.skills.faults import Fault
from skillgate.skills.skill import FILE_NAME, Skill

_LOOSER: dict[str, Callable[[Settings, Settings], object]] = {
    "min-recall": lambda old, new: new.min_recall < old.min_recall,
    "require-evals": lambda old, new: old.require_evals and not new.require_evals,
    "on-no-evals": lambda old, new: (old.on_no_evals, new.on_no_evals) == ("draft", "warn"),
    "on-unmeasured": lambda old, new: (old.on_unmeasured, new.on_unmeasured) == ("fail", "warn"),
    "exclude": lambda old, new: set(new.exclude) - set(old.exclude),
    "ignore": lambda old, new: set(new.ignore) - set(old.ignore),
    "evals": lambda old, new: set(old.evals) - set(new.evals),
    "groups": lambda old, new: set(old.groups) - set(new.groups),
    "agents": lambda old, new: new.agents != old.agents and set(old.named_agents) - set(new.named_agents),
    "probes": lambda old, new: new.probes < old.probes,
    "runner": lambda old, new: set(old.runners) - set(new.runners),
    "model": lambda old, new: any(model and new.models.get(name) != model for name, model in _models(old).items()),
}


def _models(settings: Settings) -> dict[str, str | None]:
    return {runner: settings.models.get(runner) for runner in settings.runners}


def _value(settings: Settings, key: str) -> object:
    """As it would be written."""
    if len(settings.runners) > 1 and key in ("runner", "model"):
        return list(settings.runners) if key == "runner" else _models(settings)
    value = getattr(settings, key.replace("-", "_"))
    return list(value) if isinstance(value, tuple) else value


def _inherited(found: Finding) -> Finding:
    return found._replace(severity=WARNING, message=f"{found.message} (It was there before this change.)")


def of_change(change: Change, changes: Changes) -> list[Finding]:
    found = _of_files(change, changes)
    if change.hiding_losses or _is_lost_to_another_runner(change):
        # Its verdict says the same, and can be accepted.
        found = [item._replace(severity=WARNING) if _is_of_its_place(item) else item for item in found]
    return [*found, *_of_losses(change)]


def _is_lost_to_another_runner(change: Change) -> bool:
    return any(change.catalog.settings.agents_of_others.intersection(loss.agents) for loss in change.losses)


def _is_of_its_place(found: Finding) -> bool:
    return found.rule == "skill-misplaced" or (found.rule == "agent-drops-skill" and found.subject.startswith("place"))


def _of_losses(change: Change) -> Iterator[Finding]:
    snapshot, settings = change.catalog.snapshot, change.catalog.settings
    for loss in change.losses:
        is_anothers = settings.agents_of_others.intersection(loss.agents)
        if loss not in change.hiding_losses and not is_anothers:
            path = loss.path if snapshot.kind(loss.path) == "file" else change.after.file
            yield finding(path, Fault("skill-unloaded", f"{describe(loss, change.after.name)}.", subject=loss.where))


def _of_files(change: Change, changes: Changes) -> list[Finding]:
    if change.is_only_moved and not rules.of_place(changes.after, change.after):
        return []
    found = rules.of_skill(changes.after, change.after.folder)
    if change.before and any(item.severity == ERROR for item in found):
        old = {_identity(item) for item in rules.of_skill(change.origin, change.before.folder)}
        # Changed frontmatter that nobody can read is never let through: it could hold anything.
        blind = change.after.entry is None and not change.after.block.as_claude_reads().root
        if blind and change.after.block.text.split() != change.before.block.text.split():
            old = {identity for identity in old if identity[0] != "skill.md"}
        found = [_inherited(item) if item.severity == ERROR and _identity(item) in old else item for item in found]
    if change.is_renamed:
        found += _left_behind(change, changes.after)
    return found


def _identity(found: Finding) -> tuple[str, str, str]:
    return basename(found.path).lower(), found.rule, found.subject


def _left_behind(change: Change, after: Catalog) -> Iterator[Finding]:
    for path in change.old_evals.files:
        if path not in change.evals.files and after.snapshot.resolve(path):
            message = f"the skill moved to {change.after.path}, and this set no longer counts. Move it along."
            yield finding(path, Fault("evals-left-behind", message))


class OfSiblings:
    """Only what this change brings about. A large catalog is searched, not parsed, while the gate does its work."""

    def __init__(self, changed: Iterable[Skill], changes: Changes) -> None:
        self._changes = changes
        self._descriptions = rules.listed_descriptions(skill for skill in changed if skill.folder)
        self._search = _may_hold(list(self._descriptions.values()), changes.snapshots.candidate)

    def findings(self) -> Iterator[Finding]:
        holders = self._search() if self._search else None
        by_group: dict[str, list[str]] = {}
        for folder in self._descriptions:
            for group in self._changes.after.groups.distinct(folder):
                by_group.setdefault(group, []).append(folder)
        for group, own in by_group.items():
            yield from self._long_listing(group, own)
            yield from self._twins(group, own, holders)

    def _long_listing(self, group: str, own: list[str]) -> Iterator[Finding]:
        changes, after = self._changes, self._changes.after
        skills = map(after.skill, after.groups.members[group].values())
        old_skills = map(changes.old_skill, changes.before.groups.members.get(group, {}).values())
        if rules.outgrows_listing(skills) and not rules.outgrows_listing(old_skills):
            yield rules.long_listing(after.skill(own[0]), group)

    def _twins(self, group: str, own: list[str], holders: set[str] | None) -> Iterator[Finding]:
        after, descriptions = self._changes.after, self._descriptions
        others = [folder for folder in after.groups.members[group].values() if folder not in descriptions]
        if holders is not None:
            others = [folder for folder in others if after.files[folder] in holders]
        listed = rules.listed_descriptions(map(after.skill, others))
        # The changed skills come last, so that the finding falls on them.
        found = rules.of_twins(after, listed | {folder: descriptions[folder] for folder in own})
        return (item for item in found if parent(item.path) in descriptions)


def _may_hold(texts: list[str], tree: Tree) -> Callable[[], set[str] | None] | None:
    """The skill files with the longest words of one of the texts, which look the same under any quoting."""
    if not 0 < len(texts) < 100:
        return None
    longest = [sorted(re.findall(r"\w{1,40}", text), key=len)[-4:] or [""] for text in texts]
    words = longest[0] if len(texts) == 1 else [found[-1] for found in longest]
    return tree.holding(words, f"*{FILE_NAME}", every=len(texts) == 1)


def of_strays(changes: Changes, *, everything: bool) -> Iterator[Finding]:
    once_skills = [*changes.before.found.aliases, *changes.before.files]
    found = list(rules.of_strays(changes.after, once_skills=once_skills))
    catalogs = [changes.before, *changes.parents] if found else []
    old = {(item.path, item.subject) for catalog in catalogs for item in rules.of_strays(catalog)}
    for item in found:
        if (item.path, item.subject) not in old:
            yield item
        elif everything or item.path in changes.snapshots.changed:
            yield _inherited(item) if item.severity == ERROR else item


def of_named_files(changes: Changes) -> Iterator[Finding]:
    """A file may have been unreadable all along. The error is new once a change names it in `evals`."""
    after = changes.after
    added = [pattern for pattern in changes.settings.evals if pattern not in changes.old_settings.evals]
    for folder in after.files if added else ():
        name, evals = after.skill(folder).names[0], after.eval_set(folder)
        named = {place.path for pattern in added for place in after.finder.of_pattern(pattern, folder, name)}
        yield from (finding(path, fault) for path, fault in evals.faults if path in named and path in evals.unreadable)


def of_settings(changes: Changes, new: Settings) -> Iterator[Finding]:
    old = changes.old_settings
    text = changes.snapshots.candidate.text(new.source)
    for key, is_looser in _LOOSER.items():
        if is_looser(old, new):
            was, now = _value(old, key), _value(new, key)
            written = re.search(rf"^[ \t]*{key}\s*=", text, re.MULTILINE)
            line = text.count("\n", 0, written.start()) + 1 if written else 1
            message = f"this change loosens the gate: {key} goes from {was} to {now}. Check that it is meant."
            yield finding(new.source if text else old.source, Fault("settings-loosened", message, line, 1, key))
