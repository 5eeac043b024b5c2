"""The runner as one call uses it: started late, proved by the control, bounded in runs, and ended."""

import time
from typing import Protocol, Self

from skillgate import agents
from skillgate.agents.causes import Failure, NoAnswer
from skillgate.agents.run import Agent, Entries, Run, Runner
from skillgate.measure.obstacle import Blocked, Obstacle, Stop
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

CONTROL = Entry("skillgate-control", "Confirms that skills can be loaded. Use when asked for skillgate-control.")
CONTROL_QUERY = "Use the skillgate-control skill now."
# An error that took longer than this to show is not worth the wait for a second try.
_QUICK = 3.0


class Progress(Protocol):
    def announce(self, least: int, most: int) -> None:
        """What the whole call will cost, in runs."""

    def expect(self, runs: int) -> None:
        """This many more runs are due."""

    def advance(self) -> None: ...

    def notice(self, message: str) -> None: ...


class Harness:
    """Its calls raise `Blocked`."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self.settings = settings
        self.progress = progress
        self.spent = 0
        self._runner: Runner | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._runner:
            self._runner.close()

    @property
    def runner(self) -> Runner:
        if not self._runner:
            try:
                self._runner = agents.start(self.settings)
            except NoAnswer as error:
                raise Blocked(Obstacle(Stop.AGENT, error.failure)) from error
        return self._runner

    @property
    def runs_left(self) -> int:
        return self.settings.max_runs - self.spent

    @property
    def at_max_runs(self) -> Obstacle:
        return Obstacle(Stop.MAX_RUNS, limit=self.settings.max_runs)

    def charge(self) -> None:
        if self.runs_left <= 0:
            raise Blocked(self.at_max_runs)
        self.spent += 1

    def identify(self, listing: Entries) -> Agent:
        """Who would answer, and proof that they see this listing. It costs no run."""
        try:
            agent = self.runner.identify(listing)
        except NoAnswer as error:
            raise Blocked(Obstacle(Stop.AGENT, error.failure)) from error
        return agent._replace(pinned_model=self.settings.model)

    def control(self) -> Run:
        """Proof that the agent can choose a skill at all."""
        started = time.monotonic()
        run = self._control_run()
        was_quick = time.monotonic() - started < _QUICK
        if self.runs_left > 0 and _deserves_another_try(run, was_quick=was_quick):
            run = self._control_run()
        if isinstance(run, Failure):
            raise Blocked(Obstacle(Stop.CONTROL_FAILED, run))
        if not run.chosen:
            raise Blocked(Obstacle(Stop.CONTROL_SILENT))
        return run

    def _control_run(self) -> Run | Failure:
        self.charge()
        return self.runner.run((CONTROL,), CONTROL_QUERY, (CONTROL.name,))

    def complete(self, prompt: str) -> str:
        self.charge()
        try:
            return self.runner.complete(prompt)
        except NoAnswer as error:
            raise Blocked(Obstacle(Stop.AGENT, error.failure)) from error


def _deserves_another_try(run: Run | Failure, *, was_quick: bool) -> bool:
    if isinstance(run, Failure):
        return run.cause.worth_retrying and was_quick
    return not run.chosen
