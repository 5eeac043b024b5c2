"""Runs by their key. The skill that is asked about is no part of it, so tasks share what they can."""

from collections.abc import Mapping
from typing import NamedTuple

from skillgate.agents.run import Agent, Run
from skillgate.evals.prompts import NO_WORKSPACE, Workspace
from skillgate.measure.obstacle import Obstacle, Stop


class Slot(NamedTuple):
    """The place of one run, or of one pair. It has its number before it starts, so quick runs are not favoured."""

    # The digest of the listing; for a pair, of the old and the new one.
    listings: tuple[str, ...]
    prompt: str
    number: int
    # Every skill of the group that has this query as a case. The run ends once they are all chosen.
    watched: tuple[str, ...]
    # The one that the prompt names.
    workspace: Workspace = NO_WORKSPACE


class Evidence(NamedTuple):
    """What one agent and model answered."""

    agent: Agent | None = None
    # A run for each of the slot's listings.
    runs: Mapping[Slot, tuple[Run, ...]] = {}
    given_up: Mapping[Slot, Obstacle] = {}
    # Once it is set, no more runs will come.
    stop: Obstacle | None = None


# Without a stop, an outdated replay would count as still being measured, and the tasks after it would be left out.
NO_RUNS = Evidence(stop=Obstacle(Stop.REPLAY))
