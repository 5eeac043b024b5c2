"""The runner as one call uses it: started late, proved by the control, kept within its budget, and ended."""

import time
from functools import partial
from typing import TYPE_CHECKING, Protocol, Self

from skillgate.agents.causes import Cause, Failure, NoAnswer
from skillgate.agents.run import Agent, Entries, Run
from skillgate.measure.budget import Budget
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.evidence import Blocked, Obstacle, Stop
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

if TYPE_CHECKING:
    from skillgate.agents.runner import Runner
    from skillgate.measure.pool import Pool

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
        self._pool: Pool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.unmet.expected.runs:
            self.budget.unmet = self.unmet.plus(self.budget.unmet)
        if self._pool:
            self._pool.close()

    def start(self) -> "Pool":
        """Starts the runner, unless that has been done."""
        if not self._pool:
            # It brings asyncio, which a replay has no use for.
            from skillgate.measure.pool import Pool

            try:
                self._pool = Pool(self.settings, self.budget)
            except NoAnswer as error:
                raise Blocked(Obstacle(Stop.AGENT, error.failure)) from error
        return self._pool

    @property
    def runner(self) -> "Runner":
        return self.start().runner

    def afford(self, estimate: Estimate, *, can_resume: bool) -> None:
        """Says what the call will cost, and refuses at once if that is too much."""
        is_first = not self.estimate
        self.budget.make_room(estimate)
        self.estimate = self.budget.in_all(estimate)
        refusal = Obstacle(Stop.DRY_RUN) if self.is_dry else self.budget.refusal(self.estimate, can_resume=can_resume)
        if refusal:
            self.unmet = estimate
            raise Blocked(refusal)
        if is_first:
            self.announce(self.estimate)

    def announce(self, estimate: Estimate) -> None:
        self.progress.announce(estimate, self.settings._replace(max_runs=self.budget.max_runs))
        self.progress.expect(estimate.expected)

    def charge(self) -> None:
        """Counts a run that the limits have been found to allow."""
        assert not self.is_dry
        self.budget.runs += 1

    def identify(self, listing: Entries) -> Agent:
        """Says who would answer, and proves that they see this listing. It costs no run."""
        try:
            [agent] = self.start().identify([listing])
            if isinstance(agent, Failure):
                raise Blocked(Obstacle(Stop.AGENT, agent))
        except Blocked as blocked:
            if not self.is_dry:
                raise
            # Runs can be counted without an agent.
            self.absence = blocked.obstacle
            agent = Agent(self.settings.model or "", version="")
        return agent._replace(pinned_model=self.settings.model)

    def control(self, *, confirms: bool = False) -> Run:
        """Proves that the agent can choose a skill at all. One that `confirms` paid runs may pass two limits."""
        limit = self.budget.limit()
        if limit and not (confirms and limit.stop in (Stop.MAX_COST, Stop.MAX_TIME)):
            raise Blocked(limit)
        pool = self.start()
        tries = 0
        while True:
            started = time.monotonic()
            tries += 1
            self.charge()
            run = pool.run(partial(pool.runner.run, (CONTROL,), CONTROL_QUERY, (CONTROL.name,)), confirms=confirms)
            if isinstance(run, Run) and run.chosen:
                return run
            if isinstance(run, Run):
                is_worth_another = tries == 1
            elif confirms and run.cause is Cause.RATE_LIMIT:
                is_worth_another = tries < _TRIES_OF_A_LATER_CONTROL
            else:
                is_quick = time.monotonic() - started + pool.runner.throttle.pause < _QUICK
                is_worth_another = tries == 1 and run.cause.worth_retrying and is_quick
            if not is_worth_another or self.budget.runs_left <= 0:
                break
        raise Blocked(Obstacle(Stop.CONTROL_SILENT) if isinstance(run, Run) else Obstacle(Stop.CONTROL_FAILED, run))

    def complete(self, prompt: str) -> str:
        if limit := self.budget.limit():
            raise Blocked(limit)
        pool = self.start()
        self.charge()
        reply = pool.run(partial(pool.runner.complete, prompt))
        if isinstance(reply, Failure):
            raise Blocked(Obstacle(Stop.AGENT, reply))
        return reply
