"""What keeps a call from getting the runs that it wants."""

from enum import Enum, auto
from typing import NamedTuple

from skillgate.agents.causes import Failure


class Stop(Enum):
    REPLAY = auto()
    # The agent could not be started, or does not show the listing.
    AGENT = auto()
    CONTROL_FAILED = auto()
    CONTROL_SILENT = auto()
    # The least that the call needs is over its limit.
    TOO_MANY_RUNS = auto()
    MAX_RUNS = auto()
    # One query's runs stayed inconclusive; or every query's did.
    INCONCLUSIVE = auto()
    OUTAGE = auto()
    # The control passed at first, and failed later.
    CONTROL_LOST = auto()


_BEFORE_ANY_RUN = (Stop.REPLAY, Stop.AGENT, Stop.CONTROL_FAILED, Stop.CONTROL_SILENT, Stop.TOO_MANY_RUNS)


class Obstacle(NamedTuple):
    stop: Stop
    failure: Failure | None = None
    query: str = ""
    needed: int = 0
    limit: int = 0

    @property
    def came_before_any_run(self) -> bool:
        return self.stop in _BEFORE_ANY_RUN


class Blocked(Exception):
    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle)
        self.obstacle = obstacle
