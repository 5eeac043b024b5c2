"""The scripted model as the runner itself. A long walk would otherwise spend most of its time in the SDK."""

import os
from types import SimpleNamespace
from unittest import mock

from fixtures import sandbox
from fixtures.scripted_api import CONTROL
from skillgate import agents
from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.run import Run

KEY = {"ANTHROPIC_API_KEY": sandbox.DUMMY_KEY}


class Runner:
    caveats = ()

    def __init__(self, model, settings):
        if "ANTHROPIC_API_KEY" not in os.environ:
            raise NoAnswer(failure(Cause.AUTH, "ANTHROPIC_API_KEY is not set"))
        self.model = model
        self.agent = agents.expected_agent(settings)

    async def identify(self, listing):
        return self.agent

    async def run(self, listing, query, watched, context=None, on_hunch=None):
        shown = {entry.listed_name: entry.text for entry in listing}
        reply = self.model(SimpleNamespace(listing=shown, query=query, turn=0, is_control=CONTROL in shown))
        return Run(tuple(given["skill"] for _, given in reply.calls), model=self.agent.model)

    async def close(self):
        pass


def plugged_in(model):
    return mock.patch.object(agents, "start", lambda settings, report: Runner(model, settings))
