"""What keeps a call from getting the runs that it wants."""

from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from skillgate.measure.cost import Estimate

if TYPE_CHECKING:
    from skillgate.agents.causes import Failure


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
    # One query's runs stayed inconclusive.
    INCONCLUSIVE = auto()
    # No query gets an answer.
    OUTAGE = auto()
    # The control passed at first, and failed later.
    CONTROL_LOST = auto()


_REFUSALS = (Stop.TOO_MANY_RUNS, Stop.TOO_COSTLY)
_LIMITS = (*_REFUSALS, Stop.MAX_RUNS, Stop.MAX_COST)
_BEFORE_ANY_RUN = (Stop.REPLAY, Stop.AGENT, Stop.CONTROL_FAILED, Stop.CONTROL_SILENT, *_REFUSALS)


class Obstacle(NamedTuple):
    stop: Stop
    failure: "Failure | None" = None
    prompt: str = ""
    # For a limit: its value, and what the whole call takes.
    limit: float = 0
    estimate: Estimate | None = None

    @property
    def is_limit(self) -> bool:
        return self.stop in _LIMITS

    @property
    def came_before_any_run(self) -> bool:
        return self.stop in _BEFORE_ANY_RUN


class Blocked(Exception):
    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle)
        self.obstacle = obstacle
