"""What every runner offers, and the rules of a run that they all share."""

import asyncio
import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Hashable, Iterable

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.run import Agent, Caveat, Entries, OnHunch, Report, Run
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.settings import Settings
from skillgate.skills.plugins import command_name

MOST_TURNS = 8
STUB_BODY = "This skill has nothing more to add. Carry on with the request."

# Seconds: the pause where the API names none, and the longest that is sat out.
_USUAL_PAUSE = 1.0
LONGEST_PAUSE = 60.0
# The most seconds that requests wait for the first of their prefix. Its reply has nearly always begun by then.
_HEAD_START = 5.0
# Workers that each answer adds.
_RECOVERY = 0.25


class Runner(ABC):
    """Puts queries to a model. Several calls may be in flight, and one that is cancelled leaves no process behind."""

    def __init__(self, settings: Settings, report: Report) -> None:
        self.settings = settings
        self.report = report
        # Those that have come to light so far.
        self.caveats: list[Caveat] = []
        # The runner tells it of each 429 that is tried again within a run.
        self.throttle = Throttle()

    @classmethod
    @abstractmethod
    def address(cls, model: str | None) -> str:
        """The base URL of the API that it would ask. Empty for its maker's own, or where that is not known."""

    @abstractmethod
    async def identify(self, listing: Entries) -> Agent:
        """Says who would answer, and proves that they see this listing, before any run with it. Raises `NoAnswer`."""

    @abstractmethod
    async def run(
        self,
        listing: Entries,
        query: str,
        watched: Collection[str],
        context: Context = NO_CONTEXT,
        on_hunch: OnHunch | None = None,
    ) -> Run | Failure:
        """Makes one run, which ends early once it has chosen every watched skill."""

    @abstractmethod
    async def complete(self, prompt: str) -> str | Failure:
        """The model's reply, with no skills and no tools."""

    @abstractmethod
    async def close(self) -> None:
        """Cleans up, once no call is in flight."""


class Throttle:
    """How hard one call may press its API. All of its runs back off together."""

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
        """Waits until the pause is over, unless it is too long."""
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


def change_of_model(models: Iterable[str]) -> Failure | None:
    """Fails a run whose replies name several models. An agent or a gateway may switch at any turn."""
    named = list(dict.fromkeys(filter(None, models)))
    if len(named) > 1:
        return failure(Cause.MODEL_FALLBACK, ", then ".join(named))
    return None


def callable_names(listing: Entries) -> dict[str, str]:
    """Each name that a call may use, with the skill that it means. The listed names win over the others."""
    names = {entry.alias: entry.name for entry in listing if entry.alias}
    names |= {entry.own_name: entry.name for entry in reversed(listing)}
    for entry in listing:
        if entry.plugin:
            spellings = filter(None, (entry.alias, command_name(entry.own_name)))
            names |= {f"{entry.plugin}:{spelling}": entry.name for spelling in spellings}
    return names | {entry.listed_name: entry.name for entry in listing}
