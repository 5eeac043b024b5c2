"""The other commits that recorded work may be checked against later, so that those checks replay too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import Snapshots
from skillgate.gate.plan import Plan
from skillgate.gate.planner import Planner, wants_a_draft
from skillgate.gate.request import Mode, Request
from skillgate.gate.selection import Selected, select
from skillgate.repo.git import Repository


def changes_since_each(changes: Changes, request: Request) -> dict[str, Changes]:
    """By a name that `--base` takes. What CI compares with comes first."""
    snapshots = changes.snapshots
    names = _names_by_commit(snapshots, request)
    # While a merge is being made, the call's own baseline forgives what the other parent has. CI does not.
    if snapshots.base and not snapshots.merging:
        names.pop(snapshots.base, None)
    return {name: Changes(snapshots.against(commit), changes.after) for commit, name in names.items()}


def _names_by_commit(snapshots: Snapshots, request: Request) -> dict[str, str]:
    repository = snapshots.repository
    if request.head:
        return _forks(repository, repository.commit(request.head), merging=[])
    if not repository.head:
        return {}
    return _forks(repository, repository.head, repository.merge_heads()) | {repository.head: "HEAD"}


def _forks(repository: Repository, head: str, merging: Sequence[str]) -> dict[str, str]:
    """The commits at which the work left each branch that it may go to, with their names."""
    names: dict[str | None, str] = {}
    for name, tip in _targets(repository).items():
        fork = repository.merge_base(tip, head, *merging)
        if fork == head and not merging:
            parents = repository.parents(head)
            if len(parents) > 1:
                # The merge is made on the target branch itself, whose tip was its first parent.
                names.setdefault(repository.find(parents[0]), parents[0][:12])
        names.setdefault(fork, name)
    return {commit: name for commit, name in names.items() if commit}


def _targets(repository: Repository) -> dict[str, str]:
    """Where a pull request goes, and where a push does."""
    targets = repository.default_branches()
    if upstream := repository.find("@{upstream}"):
        targets["@{upstream}"] = upstream
    return targets


def with_earlier_commits(
    selection: Sequence[Selected], changes: Changes, bases: Mapping[str, Changes], request: Request
) -> list[Selected]:
    """Also the skills that a check of the whole range could not replay. Each is judged against that base."""
    found = {item.folder: item for item in selection}
    rechecked = {item.folder for item in selection if item.is_rechecked}
    has_its_base = _changed(found, changes)
    for plan in _plans_of_ci(bases, request):
        folder = plan.change.folder
        if folder not in has_its_base and _cannot_replay(plan, request, is_rechecked=folder in rechecked):
            has_its_base.add(folder)
            found[folder] = plan.selected
    return [found[folder] for folder in sorted(found)]


def _changed(folders: Iterable[str], changes: Changes) -> set[str]:
    """Those that the call's own baseline decides."""
    return {change.folder for change in map(changes.of, folders) if change.needs_recording or change.losses}


def _plans_of_ci(bases: Mapping[str, Changes], request: Request) -> Iterator[Plan]:
    """What a check with no agent would plan, against each base."""
    as_ci_asks = Request(mode=Mode.REPLAY, shard=request.shard)
    for base, changes in bases.items():
        selection = [item._replace(base=base, is_drawn_in=True) for item in select(changes, as_ci_asks)]
        planner = Planner(changes, selection, as_ci_asks, base)
        yield from map(planner.plan, selection)


def _cannot_replay(plan: Plan, request: Request, *, is_rechecked: bool) -> bool:
    """A skill that the call checks against its recording is measured against every base anyway."""
    if not is_rechecked and any(task.comparison for task in plan.tasks):
        return True
    return wants_a_draft(plan.change, request)
