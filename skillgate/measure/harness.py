"""The runner as one call uses it: started late, proved by the control, bounded in runs, and ended."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Protocol, Self

from skillgate import agents
from skillgate.agents.causes import Failure, NoAnswer, Reach
from skillgate.agents.run import Agent, Entries, Run, Runner
from skillgate.errors import Unmeasured
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

CONTROL = Entry("skillgate-control", "Confirms that skills can be loaded. Use when asked for skillgate-control.")
CONTROL_QUERY = "Use the skillgate-control skill now."
# An error that took longer than this to show is not worth the wait for a second control.
_QUICK = 3.0


class Progress(Protocol):
    def expect(self, runs: int) -> None:
        """This many more runs are due."""

    def advance(self) -> None: ...

    def notice(self, message: str) -> None: ...


class Harness:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self.settings = settings
        self.progress = progress
        self.spent = 0
        # Once it is set, no further run is started.
        self.failure: str | None = None
        self._runner: Runner | None = None
        self._agent: Agent | None = None
        self._controlled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._runner:
            self._runner.close()

    def stop(self, reason: str) -> Unmeasured:
        self.failure = self.failure or reason
        return Unmeasured(reason)

    @property
    def runner(self) -> Runner:
        if not self._runner:
            self._raise_failure()
            try:
                self._runner = agents.start(self.settings)
            except Unmeasured as error:
                raise self.stop(str(error)) from error
        return self._runner

    def _raise_failure(self) -> None:
        if self.failure:
            raise Unmeasured(self.failure)

    def agent(self, listing: Entries) -> Agent:
        """It is the same for every listing, so only the first is asked about."""
        if not self._agent:
            self._raise_failure()
            try:
                self._agent = self.runner.identify(listing)
            except NoAnswer as error:
                # A fault of this listing leaves the other skills to be measured.
                if error.failure.cause.reach is not Reach.LISTING:
                    self.stop(str(error))
                raise
        return self._agent

    def prepare(self, listing: Entries) -> None:
        """Before runs are spent: the agent lists these entries, and can choose a skill at all."""
        self._raise_failure()
        self.runner.identify(listing)
        if self._controlled:
            return
        for _ in range(2):
            self.charge()
            started = time.monotonic()
            run = self.runner.run((CONTROL,), CONTROL_QUERY, (CONTROL.name,))
            if isinstance(run, Run) and run.chosen:
                self._controlled = True
                return
            if isinstance(run, Failure) and not (run.cause.worth_retrying and time.monotonic() - started < _QUICK):
                break
        if isinstance(run, Failure):
            raise self.stop(f"the control run failed, {run.explanation}")
        raise self.stop(
            "the control stayed silent: asked for a skill by its name, the agent did not load it. "
            "The harness is at fault, not the description"
        )

    def charge(self) -> None:
        self._raise_failure()
        if self.spent >= self.settings.max_runs:
            raise self.stop(f"max-runs ({self.settings.max_runs}) was reached. The next call goes on from here")
        self.spent += 1

    def afford(self, runs: int) -> None:
        if runs and self.spent + runs + (not self._controlled) > self.settings.max_runs:
            needed = self.spent + runs + (not self._controlled)
            self.stop(f"this takes at least {needed} runs, and max-runs is {self.settings.max_runs}")

    def complete(self, prompt: str) -> str:
        self.charge()
        runner = self.runner
        try:
            return runner.complete(prompt)
        except Unmeasured as error:
            raise self.stop(str(error)) from error


class Workers:
    """Runs in daemon threads, so that an interrupt never waits for a slow reply."""

    def __init__(self) -> None:
        self.busy = 0
        self._done: queue.Queue[tuple[int, Run | Failure | Exception]] = queue.Queue()

    def start(self, ticket: int, work: Callable[[], Run | Failure]) -> None:
        def job() -> None:
            try:
                self._done.put((ticket, work()))
            except Exception as error:
                self._done.put((ticket, error))

        self.busy += 1
        threading.Thread(target=job, daemon=True).start()

    def finished(self) -> Iterator[tuple[int, Run | Failure]]:
        while self.busy:
            try:
                # Windows delivers Ctrl-C only between waits.
                ticket, run = self._done.get(timeout=0.2)
            except queue.Empty:
                continue
            self.busy -= 1
            if isinstance(run, Exception):
                raise run
            yield ticket, run
