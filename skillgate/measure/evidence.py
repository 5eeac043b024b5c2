"""Runs by their key, and why no more will come. The skill that is asked about is no part of a key."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from skillgate.agents.causes import Failure
from skillgate.agents.run import Agent, Run
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.measure.cost import Estimate


class Stop(Enum):
    REPLAY = auto()
    DRY_RUN = auto()
    # The agent could not be started, or does not show the listing.
    AGENT = auto()
    CONTROL_FAILED = auto()
    CONTROL_SILENT = auto()
    # What the call needs is over a limit, so it does not begin.
    TOO_MANY_RUNS = auto()
    TOO_COSTLY = auto()
    # It has come to a limit.
    MAX_RUNS = auto()
    MAX_COST = auto()
    MAX_TIME = auto()
    # One query's runs stayed inconclusive.
    INCONCLUSIVE = auto()
    # No query gets an answer.
    OUTAGE = auto()
    # The control passed at first, and failed later.
    CONTROL_LOST = auto()


_LIMITS = (Stop.TOO_MANY_RUNS, Stop.TOO_COSTLY, Stop.MAX_RUNS, Stop.MAX_COST, Stop.MAX_TIME)


class Obstacle(NamedTuple):
    stop: Stop
    failure: Failure | None = None
    prompt: str = ""
    # For a limit: its value, and what the whole call takes.
    limit: float = 0
    estimate: Estimate | None = None

    @property
    def is_limit(self) -> bool:
        return self.stop in _LIMITS


class Blocked(Exception):
    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle)
        self.obstacle = obstacle


class Slot(NamedTuple):
    """The place of one run, or of one pair. It has its number before it starts, so quick runs are not favoured."""

    # The digest of the listing; for a pair, of the old and the new one.
    listings: tuple[str, ...]
    prompt: str
    number: int
    # Every skill of the group that has this query as a case. The run ends once they are all chosen.
    watched: tuple[str, ...]
    # The one that the prompt names.
    context: Context = NO_CONTEXT


class Evidence(NamedTuple):
    """What one agent and model answered."""

    agent: Agent | None = None
    # A run for each of the slot's listings.
    runs: Mapping[Slot, tuple[Run, ...]] = {}
    given_up: Mapping[Slot, Obstacle] = {}
    # Once it is set, no more runs will come.
    stop: Obstacle | None = None


# Without a stop, a stand-in would count as still being measured, and the questions after it would be left out.
NO_RUNS = Evidence(stop=Obstacle(Stop.REPLAY))
