"""The scripted model as the runner itself. A long walk would otherwise spend most of its time in the SDK."""

import os
from functools import partial
from types import SimpleNamespace
from unittest import mock

from fixtures import sandbox
from fixtures.scripted_api import CONTROL
from skillgate import agents
from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.run import Run
from skillgate.agents.runner import Runner

KEY = {"ANTHROPIC_API_KEY": sandbox.DUMMY_KEY}


class InProcess(Runner):
    def __init__(self, model, settings, report):
        super().__init__(settings, report)
        if "ANTHROPIC_API_KEY" not in os.environ:
            raise NoAnswer(failure(Cause.AUTH, "ANTHROPIC_API_KEY is not set"))
        self.model = model
        self.agent = agents.expected_agent(settings)

    @classmethod
    def address(cls, model):
        return ""

    async def identify(self, listing):
        return self.agent

    async def run(self, listing, query, watched, context=None, on_hunch=None):
        shown = {entry.listed_name: entry.text for entry in listing}
        reply = self.model(SimpleNamespace(listing=shown, query=query, turn=0, is_control=CONTROL in shown))
        return Run(tuple(given["skill"] for _, given in reply.calls), model=self.agent.model)

    async def complete(self, prompt):
        raise NotImplementedError

    async def close(self):
        pass


def plugged_in(model):
    return mock.patch.object(agents, "start", partial(InProcess, model))
