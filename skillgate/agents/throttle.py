"""How hard one call may press its API. All of its runs back off together."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable, Hashable

from skillgate.agents.causes import Cause, Failure, failure

# Seconds: the pause where the API names none, and the longest that is sat out.
_USUAL_PAUSE = 1.0
LONGEST_PAUSE = 60.0
# The most seconds that requests wait for the first of their prefix. Its reply has nearly always begun by then.
_HEAD_START = 5.0
# Workers that each answer adds.
_RECOVERY = 0.25


class Throttle:
    def __init__(self) -> None:
        self.in_flight = 0
        # How many runs at a time the API is taken to bear.
        self.workers = math.inf
        self._until = 0.0
        # By what requests start with: whether the reply to the first of them has begun.
        self._cached: dict[Hashable, asyncio.Event] = {}

    @property
    def pause(self) -> float:
        """The seconds until the next request may go."""
        return max(self._until - time.monotonic(), 0)

    def back_off(self, seconds: float | None = None) -> None:
        """The API has turned a request away. Those that it turns away during the pause were sent before it."""
        if not self.pause:
            self.workers = max(min(self.workers, self.in_flight) / 2, 1)
        if seconds is None:
            seconds = self.pause or _USUAL_PAUSE
        self._until = max(self._until, time.monotonic() + seconds)

    def recover(self) -> None:
        self.workers += _RECOVERY

    async def wait(self) -> Failure | None:
        """Until the pause is over, unless it is too long."""
        while pause := self.pause:
            if pause > LONGEST_PAUSE:
                return failure(Cause.RATE_LIMIT, f"the next try needs a wait of {pause:.0f} s")
            await asyncio.sleep(pause)
        return None

    @contextlib.asynccontextmanager
    async def after_the_first(self, prefix: Hashable | None) -> AsyncIterator[Callable[[], None]]:
        """Requests that are sent together each pay to write their common prefix to the API's cache. So one goes first.

        It calls the function that it gets once its reply has begun. The others then read the prefix, for a tenth.
        """
        if prefix and prefix in self._cached:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._cached[prefix].wait(), _HEAD_START)
            await self.wait()
        cached = self._cached.setdefault(prefix, asyncio.Event())
        try:
            yield cached.set
        finally:
            cached.set()
