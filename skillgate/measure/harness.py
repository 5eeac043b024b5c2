"""The runner as one call uses it: started late, proved by the control, kept within its budget, and ended."""

import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol, Self, TypeVar

from skillgate import agents
from skillgate.agents.causes import Cause, Failure, NoAnswer
from skillgate.agents.run import Agent, Entries, Run
from skillgate.measure.budget import Budget
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.evidence import Blocked, Obstacle, Stop
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

if TYPE_CHECKING:
    from skillgate.agents.runner import Runner
    from skillgate.measure.loop import Loop

Done = TypeVar("Done")

CONTROL = Entry("skillgate-control", "Confirms that skills can be loaded. Use when asked for skillgate-control.")
CONTROL_QUERY = "Use the skillgate-control skill now."
# An error that took longer than this to show is not worth the wait for a second try.
_QUICK = 3.0
# Paid runs wait for a later control, so it is tried this often while the API turns it away.
_TRIES_OF_A_LATER_CONTROL = 5


class Progress(Protocol):
    def announce(self, estimate: Estimate, settings: Settings) -> None:
        """What the whole call will cost, before it spends."""

    def expect(self, whole: Amount) -> None:
        """What it now looks like coming to."""

    def advance(self, skill: str, spent: Amount) -> None:
        """A run for that skill has finished."""

    def notice(self, message: str) -> None: ...


class Harness:
    """Its calls raise `Blocked`."""

    def __init__(
        self, settings: Settings, progress: Progress, *, is_dry: bool = False, budget: Budget | None = None
    ) -> None:
        """A dry one gives estimates, and starts no run. The runners of one call share a `budget`."""
        self.settings = settings
        self.progress = progress
        self.is_dry = is_dry
        self.budget = budget or Budget(settings)
        # What this runner needs, and is not allowed to spend.
        self.unmet = Estimate()
        # Of the whole call, once it is known that it has to spend.
        self.estimate: Estimate | None = None
        # Why no agent answered a dry call.
        self.absence: Obstacle | None = None
        self._runner: Runner | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.unmet.expected.runs:
            self.budget.unmet = self.unmet.plus(self.budget.unmet)
        if self._runner:
            self.loop.close(self._runner.close)

    @cached_property
    def loop(self) -> "Loop":
        """The runner's calls are made on it. Only a call that starts a runner pays for the import of asyncio."""
        from skillgate.measure.loop import Loop

        return Loop()

    @property
    def runner(self) -> "Runner":
        return self.start()

    def start(self) -> "Runner":
        if not self._runner:
            address = agents.address(self.settings.runner, self.settings.model)
            try:
                self._runner = agents.start(self.settings, partial(self.budget.meter.add, address=address))
            except NoAnswer as error:
                raise Blocked(Obstacle(Stop.AGENT, error.failure)) from error
        return self._runner

    @cached_property
    def _workers_of_the_machine(self) -> int:
        from skillgate.measure.machine import workers

        return workers(self.settings)

    @property
    def workers(self) -> int:
        """How many runs may be in flight now."""
        return int(min(self._workers_of_the_machine, self.runner.throttle.workers))

    async def attempt(self, work: Callable[[], Awaitable[Done | Failure]], *, confirms: bool = False) -> Done | Failure:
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
        import asyncio

        try:
            async with asyncio.timeout(self.budget.seconds_to_finish(confirms=confirms)):
                yield
        except TimeoutError as error:
            raise Blocked(self.budget.out_of_time) from error

    def afford(self, estimate: Estimate, *, can_resume: bool) -> None:
        """Say what the call will cost, and refuse at once if that is too much."""
        is_first = not self.estimate
        self.budget.make_room(estimate)
        self.estimate = self.budget.in_all(estimate)
        if refusal := self._refusal(self.estimate, can_resume=can_resume):
            self.unmet = estimate
            raise Blocked(refusal)
        if is_first:
            self.announce(self.estimate)

    def _refusal(self, estimate: Estimate, *, can_resume: bool) -> Obstacle | None:
        if self.is_dry:
            return Obstacle(Stop.DRY_RUN)
        return self.budget.refusal(estimate, can_resume=can_resume)

    def announce(self, estimate: Estimate) -> None:
        self.progress.announce(estimate, self.settings._replace(max_runs=self.budget.max_runs))
        self.progress.expect(estimate.expected)

    def charge(self) -> None:
        """For a run that the limits have been found to allow."""
        assert not self.is_dry
        self.budget.runs += 1

    def advance(self, skill: str, *, in_flight: int) -> None:
        runs, cost = self.budget.spent
        self.progress.advance(skill, Amount(runs - in_flight, cost))

    def identify(self, listing: Entries) -> Agent:
        """Who would answer, and proof that they see this listing. It costs no run."""
        try:
            self.start()
            agent = self.loop.run(partial(self.preflight, listing))
            if isinstance(agent, Failure):
                raise Blocked(Obstacle(Stop.AGENT, agent))
        except Blocked as blocked:
            agent = self._absent(blocked.obstacle)
        return agent._replace(pinned_model=self.settings.model)

    async def preflight(self, listing: Entries) -> Agent | Failure:
        try:
            async with self._in_time():
                return await self.runner.identify(listing)
        except NoAnswer as error:
            return error.failure

    def _absent(self, obstacle: Obstacle) -> Agent:
        """Runs can be counted without an agent."""
        if not self.is_dry:
            raise Blocked(obstacle)
        self.absence = obstacle
        return Agent(self.settings.model or "", version="")

    def control(self, *, confirms: bool = False) -> Run:
        """Proof that the agent can choose a skill at all. One that `confirms` paid runs may pass two limits."""
        limit = self.budget.limit()
        if limit:
            may_pass = confirms and limit.stop in (Stop.MAX_COST, Stop.MAX_TIME)
            if not may_pass:
                raise Blocked(limit)
        run = self._control_with_more_tries(confirms=confirms)
        if isinstance(run, Failure):
            raise Blocked(Obstacle(Stop.CONTROL_FAILED, run))
        if not run.chosen:
            raise Blocked(Obstacle(Stop.CONTROL_SILENT))
        return run

    def _control_with_more_tries(self, *, confirms: bool) -> Run | Failure:
        work = partial(self.runner.run, (CONTROL,), CONTROL_QUERY, (CONTROL.name,))
        tries = 0
        while True:
            started = time.monotonic()
            tries += 1
            self.charge()
            run = self.loop.run(partial(self.attempt, work, confirms=confirms))
            if not isinstance(run, Failure):
                is_worth_another = not run.chosen and tries == 1
            elif confirms and run.cause is Cause.RATE_LIMIT:
                is_worth_another = tries < _TRIES_OF_A_LATER_CONTROL
            else:
                is_quick = time.monotonic() - started + self.runner.throttle.pause < _QUICK
                is_worth_another = run.cause.worth_retrying and is_quick and tries == 1
            if not is_worth_another or self.budget.runs_left <= 0:
                return run

    def complete(self, prompt: str) -> str:
        if limit := self.budget.limit():
            raise Blocked(limit)
        runner = self.start()
        self.charge()
        reply = self.loop.run(partial(self.attempt, partial(runner.complete, prompt)))
        if isinstance(reply, Failure):
            raise Blocked(Obstacle(Stop.AGENT, reply))
        return reply
