"""Settings that a change makes looser. A reviewer is told, and they do not count for a skill that it also edits."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from skillgate import settings as settings_file
from skillgate.catalog.catalog import Catalog
from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import Snapshots
from skillgate.lint.checks import Finding
from skillgate.lint.rules import finding
from skillgate.repo.snapshot import parent
from skillgate.runners import MATCHER
from skillgate.settings import Settings
from skillgate.skills.discovery import Discovery
from skillgate.skills.faults import Fault
from skillgate.skills.globs import any_matches
from skillgate.skills.names import RECORDINGS

_IS_LOOSER: dict[str, Callable[[Settings, Settings], object]] = {
    "min-recall": lambda old, new: new.min_recall < old.min_recall,
    "require-evals": lambda old, new: old.require_evals and not new.require_evals,
    "on-no-evals": lambda old, new: (old.on_no_evals, new.on_no_evals) == ("draft", "warn"),
    "on-unmeasured": lambda old, new: (old.on_unmeasured, new.on_unmeasured) == ("fail", "warn"),
    "exclude": lambda old, new: set(new.exclude) - set(old.exclude),
    "ignore": lambda old, new: set(new.ignore) - set(old.ignore),
    "evals": lambda old, new: set(old.evals) - set(new.evals),
    "eval-keys": lambda old, new: any(
        set(keys) - set(new.eval_keys.get(role, ())) for role, keys in old.eval_keys.items()
    ),
    "groups": lambda old, new: set(old.groups) - set(new.groups),
    # Where only the runners changed, the finding is theirs.
    "agents": lambda old, new: new.agents != old.agents and set(old.named_agents) - set(new.named_agents),
    "probes": lambda old, new: new.probes < old.probes,
    "runner": lambda old, new: set(old.runners) - set(new.runners),
    "model": lambda old, new: any(model and new.models.get(runner) != model for runner, model in _models(old).items()),
}


def held(snapshots: Snapshots, flags: Mapping[str, Any]) -> Snapshots:
    """With the base's `exclude`, `groups` and `runner` where they are stricter, if the change edits a gated skill.

    What one skill has to meet is held in `Change.settings`.
    """
    if snapshots.changed.isdisjoint(settings_file.FILES):
        return snapshots
    old, new = snapshots.old_settings, snapshots.settings
    gated = Discovery(snapshots.baseline, old.exclude, [""]).files.values()
    if snapshots.changed.isdisjoint(gated):
        return snapshots

    places = [*gated, *map(parent, gated)]
    kept = [text for text in new.exclude if text in old.exclude or not any(any_matches([text], p) for p in places)]
    if len(kept) < len(new.exclude):
        new = new._replace(exclude=tuple(dict.fromkeys([*old.exclude, *kept])))
    if new.groups != old.groups:
        as_before = new._replace(groups=old.groups)
        if not _rivalries(snapshots, as_before) <= _rivalries(snapshots, new):
            new = as_before
    was_set_up = old.written or snapshots.baseline.kind(RECORDINGS)
    if new.runners == (MATCHER,) and was_set_up and not flags.get("runner"):
        new = new.with_values({"runner": old.runners, "model": {**old.models, **new.models}})
    return snapshots._replace(settings=new)


def _rivalries(snapshots: Snapshots, settings: Settings) -> set[tuple[str, str]]:
    """Each edited skill with each of its siblings."""
    catalog = Catalog(snapshots.candidate, settings)
    groups = catalog.groups
    edited = [folder for folder, file in catalog.files.items() if file in snapshots.changed]
    return {(own, other) for own in edited for path in groups.of(own) for other in groups.members[path].values()}


def findings(changes: Changes) -> Iterator[Finding]:
    """One for each setting that the change loosens."""
    old = changes.old_settings
    had_skills = changes.before.files or changes.before.found.excluded
    if not had_skills or changes.snapshots.changed.isdisjoint(settings_file.FILES):
        return
    new = settings_file.load(changes.snapshots.candidate)
    # The old settings say what is ignored, or a change could hide this very finding.
    if "settings-loosened" in old.ignore:
        return
    text = changes.snapshots.candidate.text(new.source)
    # The change may have deleted the file.
    path = new.source if text else old.source
    for key, is_looser in _IS_LOOSER.items():
        if is_looser(old, new):
            step = f"{key} goes from {_as_written(old, key)} to {_as_written(new, key)}"
            message = f"this change loosens the gate: {step}. Check that it is meant."
            written = re.search(rf"^[ \t]*{key}\s*=", text, re.MULTILINE)
            line = text.count("\n", 0, written.start()) + 1 if written else 1
            yield finding(path, Fault("settings-loosened", message, line, 1, key))


def _as_written(settings: Settings, key: str) -> object:
    if len(settings.runners) > 1 and key == "runner":
        return list(settings.runners)
    if len(settings.runners) > 1 and key == "model":
        return _models(settings)
    value = getattr(settings, key.replace("-", "_"))
    return list(value) if isinstance(value, tuple) else value


def _models(settings: Settings) -> dict[str, str | None]:
    return {runner: settings.models.get(runner) for runner in settings.runners}
