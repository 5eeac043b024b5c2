"""Which skills an agent loads together. Nothing else decides that."""

from collections.abc import Iterable

from skillgate.repo.snapshot import parent


def group_of(folder: str) -> str:
    """A group is a parent folder. A skill at the root has none, and is a group by itself."""
    if not folder:
        return "/"
    return parent(folder) or "."


def groups(folders: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for folder in folders:
        found.setdefault(group_of(folder), []).append(folder)
    return found
