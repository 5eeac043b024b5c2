"""The other commits that recorded work may be checked against later, so that those checks replay too."""

from skillgate.changes.snapshots import Snapshots
from skillgate.gate.request import Request
from skillgate.repo.git import Repository


def other_bases(snapshots: Snapshots, request: Request) -> dict[str, str]:
    """Commits, each by a name that `--base` takes. What CI compares with comes first."""
    repository = snapshots.repository
    head = repository.commit(request.head) if request.head else repository.head
    if not head:
        return {}
    merging = [] if request.head else repository.merge_heads()
    names: dict[str | None, str] = {}
    for name, tip in _targets(repository).items():
        fork = repository.merge_base(tip, head, *merging)
        parents = repository.parents(head) if fork == head and not merging else []
        if len(parents) > 1:
            # The merge is made on the target branch itself, which was its first parent until now.
            names.setdefault(repository.find(parents[0]), parents[0][:12])
        names.setdefault(fork, name)
    if not request.head:
        names[head] = "HEAD"
    # While a merge is being made, the call's own baseline forgives what the other parent holds. CI does not.
    own = None if snapshots.merging else snapshots.base
    return {name: commit for commit, name in names.items() if commit and commit != own}


def _targets(repository: Repository) -> dict[str, str]:
    """Where a pull request goes, and where a push does."""
    targets = repository.default_branches()
    if upstream := repository.find("@{upstream}"):
        targets["@{upstream}"] = upstream
    return targets
