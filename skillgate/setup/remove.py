"""Taking out what `init` wrote. Where the user's own lines cannot be told from that, it is left, and named."""

import contextlib
import os
from collections.abc import Iterator

from skillgate.errors import SkillgateError
from skillgate.repo import files
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder, Snapshot
from skillgate.settings import OWN_FILE
from skillgate.setup import configs, frameworks, hooks, plain_hook
from skillgate.setup.texts import edit
from skillgate.skills.names import RECORDINGS


def remove(repository: Repository) -> Iterator[str]:
    snapshot = Folder(repository.root)
    done = [*_git_hook(repository), *_hook(repository, snapshot), *_workflows(snapshot), *_settings(snapshot)]
    yield from done or ["Nothing that init writes is here."]
    if hooks.is_installed(repository, Folder(repository.root)):
        yield "Note: git still runs skillgate before a commit, through a line that init did not write."
    if snapshot.kind(RECORDINGS):
        yield f"Your eval sets stay, and so do the recordings in {RECORDINGS}/."


def _git_hook(repository: Repository) -> Iterator[str]:
    if hook := plain_hook.find(repository):
        path = os.path.relpath(hook.path)
        yield f"Removed {path}." if hook.remove() else f"Took the hook out of {path}."


def _hook(repository: Repository, snapshot: Snapshot) -> Iterator[str]:
    config = hooks.config_in_force(repository, snapshot)
    if not frameworks.has_hook(config, snapshot):
        return
    try:
        is_alone = frameworks.holds_nothing(frameworks.without_hook(config, snapshot.text(config.path)))
        # Without its file, an installed framework would fail every commit.
        if is_alone and not hooks.has_a_framework(repository):
            yield _delete(snapshot, config.path)
        else:
            edit(snapshot, config.path, lambda text: frameworks.without_hook(config, text))
            yield f"Took the hook out of {config.path}."
    except SkillgateError as error:
        yield f"Note: {error}"


def _workflows(snapshot: Snapshot) -> Iterator[str]:
    by_its_name = filter(snapshot.kind, [configs.WORKFLOW_FILE])
    for path in dict.fromkeys([*configs.gating_workflows(snapshot), *by_its_name]):
        if configs.is_as_written(snapshot.text(path)):
            yield _delete(snapshot, path)
        else:
            yield f"Note: {path} has lines of your own, and was left as it is. Take skillgate's step out by hand."


def _settings(snapshot: Snapshot) -> Iterator[str]:
    """Among others, these may be the user's own choice."""
    if snapshot.text(OWN_FILE).splitlines() == [f"{key} = {value}" for key, value in configs.SETTINGS.items()]:
        yield _delete(snapshot, OWN_FILE)


def _delete(snapshot: Snapshot, path: str) -> str:
    place = files.itself(snapshot.root, path)
    files.remove(place)
    # The folders that this leaves empty.
    with contextlib.suppress(OSError):
        os.removedirs(os.path.dirname(place))
    return f"Removed {path}."
