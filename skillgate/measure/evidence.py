"""Runs by their key. The skill that is asked about is no part of it, so tasks share what they can."""

from collections.abc import Mapping
from typing import NamedTuple

from skillgate.agents.run import Agent, Run
from skillgate.measure.obstacle import Obstacle


class Slot(NamedTuple):
    """The place of one run, or of one pair. It has its number before it starts, so quick runs are not favoured."""

    # The digest of the listing; for a pair, of the old and the new one.
    listings: tuple[str, ...]
    query: str
    number: int
    # Every skill of the group that has this query as a case. The run ends once they are all chosen.
    watched: tuple[str, ...]


class Evidence(NamedTuple):
    """What one agent and model answered."""

    agent: Agent | None = None
    # A run for each of the slot's listings.
    runs: Mapping[Slot, tuple[Run, ...]] = {}
    given_up: Mapping[Slot, Obstacle] = {}
    # Once it is set, no more runs will come.
    stop: Obstacle | None = None
