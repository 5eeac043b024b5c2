"""Jobs that are in flight side by side, and whose answers are taken one at a time."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from asyncio import Future

    from skillgate.measure.loop import Loop

Job = TypeVar("Job")
Answer = TypeVar("Answer")


class Workers(Generic[Job, Answer]):
    def __init__(self, loop: "Loop") -> None:
        self._loop = loop
        self._jobs: dict[Future[Answer], Job] = {}

    @property
    def busy(self) -> int:
        return len(self._jobs)

    def start(self, job: Job, work: Callable[[], Awaitable[Answer]]) -> None:
        self._jobs[self._loop.start(work)] = job

    def next_finished(self) -> tuple[Job, Answer]:
        task = self._loop.first_finished(self._jobs)
        return self._jobs.pop(task), task.result()
