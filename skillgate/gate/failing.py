"""Which recordings `check --all` would refuse, for `list` and `doctor`. No agent is started."""

from collections.abc import Iterator, Sequence

from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import take
from skillgate.gate.inventory import Item, State
from skillgate.gate.judging import Judging
from skillgate.gate.outcome import Outcome
from skillgate.gate.request import Mode, Request
from skillgate.gate.selection import Selected
from skillgate.judge.result import Verdict
from skillgate.measure.harness import Harness, Progress
from skillgate.repo.git import Repository
from skillgate.settings import Settings


def failing(items: Sequence[Item], repository: Repository, settings: Settings, progress: Progress) -> Iterator[Outcome]:
    """By the gate's own replay, so that this cannot differ from `check --all`."""
    replayable = [item for item in items if item.recording in (State.CURRENT, State.INCOMPLETE)]
    if not replayable:
        return
    snapshots = take(repository, base=None, head=None, staged=False, flags={}).with_submodules()
    for of_runner in settings.by_runner():
        paths = {item.path for item in replayable if item.runner == of_runner.runner}
        changes = Changes(snapshots._replace(settings=of_runner))
        yield from filter(_fails, _replayed(paths, changes, progress))


def _replayed(paths: set[str], changes: Changes, progress: Progress) -> Sequence[Outcome]:
    folders = [folder for folder in changes.after.files if (folder or ".") in paths]
    changes.read_ahead(folders)
    judging = Judging(changes, Request(all=True, mode=Mode.REPLAY), Harness(changes.settings, progress))
    return judging.outcomes([Selected(folder, is_rechecked=True) for folder in folders], {})


def _fails(outcome: Outcome) -> bool:
    return outcome.overall.verdict in (Verdict.REGRESSION, Verdict.ZERO_BASELINE)
