"""A runner that a test calls itself, with no gate around it."""

import contextlib
from functools import partial

from skillgate import agents
from skillgate.measure.pool import Loop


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
def started(settings, report=lambda tokens: None):
    runner = agents.start(settings, report)
    loop = Loop()
    try:
        yield Direct(runner, loop)
    finally:
        loop.close(runner.close)
