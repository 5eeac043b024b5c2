"""Sharing the skills of a large catalog among the machine's cores."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

# Fewer skills than this are linted before a second process pays off.
_SMALLEST_SHARE = 200


def in_shares(work: Callable[[Sequence[str]], T], items: Sequence[str]) -> list[T]:
    """The result of `work` for each share, in order. A plain fork, as a process pool starts too slowly to help."""
    if sys.platform != "linux":
        return [work(items)]
    count = min(len(os.sched_getaffinity(0)), len(items) // _SMALLEST_SHARE)
    if count < 2:
        return [work(items)]
    first, *rest = (items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count))
    started = [_fork(work, share) for share in rest]
    return [work(first), *(result() for result in started)]


def _fork(work: Callable[[Sequence[str]], T], share: Sequence[str]) -> Callable[[], T]:
    import pickle

    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(reading)
            with open(writing, "wb") as pipe:
                pickle.dump(work(share), pipe)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)

    def result() -> T:
        with open(reading, "rb") as pipe:
            data = pipe.read()
        # Whatever stopped the child is met again here, where it can be reported.
        found: T = work(share) if os.waitpid(child, 0)[1] else pickle.loads(data)
        return found

    return result
