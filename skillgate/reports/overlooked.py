"""The lines that name the eval files which were found and not read."""

from collections.abc import Iterable, Iterator

from skillgate.evals.evalsets import PassedOver

# A suite may have a hundred case folders that test outputs alone.
_MOST_NAMED = 10


def passed_over(found: Iterable[PassedOver]) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for path, reason in dict.fromkeys(found):
        by_reason.setdefault(reason, []).append(path)
    for reason, paths in by_reason.items():
        names = ", ".join(paths[:_MOST_NAMED])
        if len(paths) > _MOST_NAMED:
            names += f" and {len(paths) - _MOST_NAMED} more that `skillgate list --format json` names"
        yield f"Passed over: {names} ({reason})."
