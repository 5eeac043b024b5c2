"""The lines that name the files which were found and not read."""

from collections.abc import Iterable, Iterator, Sequence

from skillgate.evals.evalsets import PassedOver
from skillgate.skills.faults import first_few

# A suite may have a hundred case folders that test outputs alone.
_MOST_NAMED = 10


def ignored_by_git(paths: Sequence[str]) -> str:
    it = "it" if len(paths) == 1 else "them"
    return (
        f"Warning: git ignores {first_few(list(paths), _MOST_NAMED)}, so clones will lack {it} and no check uses {it}. "
        f"Take {it} out of .gitignore, or add {it} to the exclude setting."
    )


def passed_over(found: Iterable[PassedOver]) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for path, reason in dict.fromkeys(found):
        by_reason.setdefault(reason, []).append(path)
    for reason, paths in by_reason.items():
        names = ", ".join(paths[:_MOST_NAMED])
        if len(paths) > _MOST_NAMED:
            names += f" and {len(paths) - _MOST_NAMED} more that `skillgate list --format json` names"
        yield f"Passed over: {names} ({reason})."
