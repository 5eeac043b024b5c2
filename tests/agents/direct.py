"""A runner that a test calls itself, with no gate around it. A run starts an agent once, and a check six times."""

import contextlib
import os
from functools import partial
from unittest import mock

from skillgate import agents
from skillgate.measure.pool import Loop
from skillgate.settings import Settings
from skillgate.skills.skill import Entry
from tests.repo import FILL, GOOD

PDF = (Entry("pdf", GOOD),)


class Direct:
    """Each call waits for the runner's answer."""

    def __init__(self, runner, loop):
        self.runner = runner
        self._loop = loop

    def identify(self, listing):
        return self._loop.run(partial(self.runner.identify, listing))

    def run(self, *args):
        return self._loop.run(partial(self.runner.run, *args))

    def complete(self, prompt):
        return self._loop.run(partial(self.runner.complete, prompt))


@contextlib.contextmanager
def started(agent="claude", variables=(), *, report=lambda tokens: None, **flags):
    with mock.patch.dict(os.environ, variables):
        runner = agents.start(Settings().with_flags(runner=agent, **flags), report)
        loop = Loop()
        try:
            yield Direct(runner, loop)
        finally:
            loop.close(runner.close)


def one_run(agent="claude", variables=(), **flags):
    """Of a query that the scripted model gives to the one listed skill."""
    with started(agent, variables, **flags) as runner:
        if agent == "codex":
            # This finds the program that its sandbox needs.
            runner.identify(PDF)
        return runner.run(PDF, FILL, ["pdf"])
