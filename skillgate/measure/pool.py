"""The started runner and its workers, on one event loop, for callers that are not asynchronous themselves.

This is the only module of the package that imports asyncio, and only a call that starts a runner imports it.
"""

import asyncio
import contextlib
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import psutil

from skillgate import agents
from skillgate.agents.causes import Cause, Failure, NoAnswer
from skillgate.agents.run import Agent, Entries
from skillgate.measure.budget import Budget
from skillgate.measure.evidence import Blocked
from skillgate.measure.prices import is_local
from skillgate.runners import RUNNERS
from skillgate.settings import MOST_WORKERS, Settings

Done = TypeVar("Done")

# A local model answers a few at a time, and the others would time out in its queue.
_FOR_A_LOCAL_MODEL = 4
# The seconds that a run waits for a hosted model, in which others can have the processor.
_USUAL_WAIT = 10
# In a container, psutil gives the memory of the host.
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# The seconds that a signal is deferred for, at the most.
_TICK = 0.05


class Pool:
    def __init__(self, settings: Settings, budget: Budget) -> None:
        """Starts the runner. Raises `NoAnswer`."""
        self._settings = settings
        self._budget = budget
        address = agents.address(settings.runner, settings.model)
        self.runner = agents.start(settings, partial(budget.meter.add, address=address))
        self.loop = Loop()

    @cached_property
    def _most_workers(self) -> int:
        return most_workers(self._settings)

    @property
    def workers(self) -> int:
        """How many runs may be in flight now."""
        return int(min(self._most_workers, self.runner.throttle.workers))

    def identify(self, listings: Iterable[Entries]) -> list[Agent | Failure]:
        """For each listing, who would answer, or why they do not show it. They are proved side by side."""
        turns = asyncio.Semaphore(self.workers)

        async def prove(listing: Entries) -> Agent | Failure:
            try:
                async with turns, self._in_time():
                    return await self.runner.identify(listing)
            except NoAnswer as error:
                return error.failure

        tasks = [self.loop.start(partial(prove, listing)) for listing in listings]
        return [self.loop.finished([task])[0].result() for task in tasks]

    def run(self, work: Callable[[], Awaitable[Done | Failure]], *, confirms: bool = False) -> Done | Failure:
        """Makes one attempt, and waits for it. One that `confirms` paid runs has more time."""
        return self.loop.run(partial(self._attempt, work, confirms=confirms))

    def start(self, work: Callable[[], Awaitable[Done | Failure]]) -> asyncio.Future[Done | Failure]:
        """Begins one attempt, which goes on whenever the loop turns."""
        return self.loop.start(partial(self._attempt, work))

    def close(self) -> None:
        self.loop.close(self.runner.close)

    async def _attempt(self, work: Callable[[], Awaitable[Done | Failure]], confirms: bool = False) -> Done | Failure:
        """Every run and completion goes through here: it waits out the API's pause, and ends with max-time."""
        throttle = self.runner.throttle
        throttle.in_flight += 1
        try:
            async with self._in_time(confirms=confirms):
                if too_long := await throttle.wait():
                    return too_long
                result = await work()
            if not isinstance(result, Failure):
                throttle.recover()
            elif result.cause.asks_to_back_off:
                throttle.back_off()
            elif result.cause is Cause.TIMEOUT:
                # The machine or the server may have more than it can do.
                throttle.back_off(0)
            return result
        finally:
            throttle.in_flight -= 1

    @contextlib.asynccontextmanager
    async def _in_time(self, *, confirms: bool = False) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._budget.seconds_to_finish(confirms=confirms)):
                yield
        except TimeoutError as error:
            raise Blocked(self._budget.out_of_time) from error


def most_workers(settings: Settings) -> int:
    """How many runs at a time this machine bears.

    They may take half of the memory that is free. A number that the user set is held to that alone.
    """
    runner = RUNNERS[settings.runner]
    free = psutil.virtual_memory().available
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            free = min(free, int(Path(path).read_bytes()))
    if settings.workers:
        most = float(settings.workers)
    elif is_local(settings.model or "", agents.address(settings.runner, settings.model)):
        most = _FOR_A_LOCAL_MODEL
    else:
        most = min(MOST_WORKERS, (os.cpu_count() or 1) * (1 + _USUAL_WAIT / runner.cpu_seconds))
    return max(int(min(most, free / 2 / (runner.megabytes * 1e6))), 1)


class Loop:
    """Turns only while a caller waits for a task. So nothing else runs beside a runner, and nothing needs a lock."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner()
        # Those whose answer nobody has taken yet.
        self._tasks: set[asyncio.Future[Any]] = set()
        self._signals = [number for number in signal.valid_signals() if callable(signal.getsignal(number))]

    def run(self, work: Callable[[], Awaitable[Done]]) -> Done:
        """Waits for its answer. Tasks that were started earlier go on meanwhile."""
        return self.finished([self.start(work)])[0].result()

    def start(self, work: Callable[[], Awaitable[Done]]) -> asyncio.Future[Done]:
        with self._signals_deferred():
            task = asyncio.ensure_future(work(), loop=self._runner.get_loop())
            self._tasks.add(task)
        return task

    def alarm(self) -> asyncio.Future[None]:
        """A future with which a task can end a caller's wait, by setting its result."""
        return self._runner.get_loop().create_future()

    def finished(
        self, tasks: Collection[asyncio.Future[Done]], *alarms: asyncio.Future[None]
    ) -> list[asyncio.Future[Done]]:
        """Waits until a task has finished or an alarm has gone off, and gives those that have finished."""
        awaited: list[asyncio.Future[Any]] = [*tasks, *alarms]
        while not any(future.done() for future in awaited):
            with self._signals_deferred():
                self._runner.run(asyncio.wait(awaited, timeout=_TICK, return_when=asyncio.FIRST_COMPLETED))
        finished = [task for task in tasks if task.done()]
        self._tasks.difference_update(finished)
        return finished

    def close(self, clean_up: Callable[[], Awaitable[None]]) -> None:
        """Cancels the tasks, and calls `clean_up` once they have ended."""
        with self._signals_deferred(), self._runner:
            self._runner.run(self._shut_down(clean_up))

    async def _shut_down(self, clean_up: Callable[[], Awaitable[None]]) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await clean_up()

    @contextlib.contextmanager
    def _signals_deferred(self) -> Iterator[None]:
        """Holds signals back. A handler raises wherever the program is, and in the loop asyncio would swallow that.

        Not `add_signal_handler`, which Windows lacks.
        """
        caught: list[int] = []
        handlers = {number: signal.signal(number, lambda sent, _: caught.append(sent)) for number in self._signals}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            if caught:
                signal.raise_signal(caught[0])
