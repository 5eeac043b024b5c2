"""What one call has spent, and whether its limits leave room for more."""

import time

from skillgate.agents.run import Tokens
from skillgate.measure.cost import Amount, Cost, Estimate
from skillgate.measure.evidence import Obstacle, Stop
from skillgate.measure.prices import cost_of
from skillgate.settings import Settings

# Runs differ in cost. So beyond the first few at a time, each is taken to cost so many times what the others did.
_FEW = 4
_CAUTION = 5
# Seconds after max-time at which the runs under way are cut off. The control that confirms their misses gets more.
_GRACE = 10
_TIME_FOR_A_CONTROL = 6


class Meter:
    """The tokens of one call, as the runner reports them."""

    def __init__(self) -> None:
        self.total = Cost()
        # Of the replies that have a price. One that has none must not lift max-cost from the others.
        self.priced_usd = 0.0
        self._lap = Cost()

    def add(self, tokens: Tokens, address: str = "") -> None:
        """Prices each reply by itself, as a price can depend on the size of the request."""
        cost = cost_of(tokens, address)
        self.total = self.total.plus(cost)
        self.priced_usd += cost.usd or 0
        self._lap = self._lap.plus(cost)

    def lap(self) -> Cost:
        """What was added since the last lap."""
        cost = self._lap
        self._lap = Cost()
        return cost


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.meter = Meter()
        # Those that were started.
        self.runs = 0
        # What earlier runners of the call needed, and were not allowed to spend.
        self.unmet = Estimate()
        self.max_runs = settings.run_limit()
        self._max_cost = settings.max_cost
        self._settings = settings
        self._began = time.monotonic()

    @property
    def spent(self) -> Amount:
        return Amount(self.runs, self.meter.total)

    def in_all(self, estimate: Estimate) -> Estimate:
        """The estimate for the whole call, where one runner still needs this."""
        return estimate.plus(self.unmet).after(self.spent)

    def make_room(self, estimate: Estimate) -> None:
        """Lets the default limit grow with what the whole call is expected to take."""
        self.max_runs = max(self.max_runs, self._settings.run_limit(self.in_all(estimate).expected.runs))

    @property
    def runs_left(self) -> int:
        return self.max_runs - self.runs

    @property
    def out_of_time(self) -> Obstacle:
        return Obstacle(Stop.MAX_TIME, limit=self._settings.max_time or 0)

    def seconds_to_finish(self, *, confirms: bool = False) -> float | None:
        """The time that is left for work that starts now. None without max-time."""
        most = self._settings.max_time
        if most is None:
            return None
        return self._began + most + min(most, _GRACE) + confirms * _TIME_FOR_A_CONTROL - time.monotonic()

    def limit(self, *, in_flight: int = 0, reserved: int = 0) -> Obstacle | None:
        """The limit that forbids a further run. Those in flight or reserved are taken to cost what the others did."""
        if self.runs_left <= reserved:
            return Obstacle(Stop.MAX_RUNS, limit=self.max_runs)
        if self._settings.max_time is not None and time.monotonic() - self._began >= self._settings.max_time:
            return self.out_of_time
        if self._max_cost is None:
            return None
        usd = self.meter.priced_usd
        mean = usd / max(self.runs - in_flight, 1)
        if usd + (in_flight + reserved + max(in_flight - _FEW, 0) * _CAUTION) * mean >= self._max_cost:
            return Obstacle(Stop.MAX_COST, limit=self._max_cost)
        return None

    def refusal(self, estimate: Estimate, *, can_resume: bool) -> Obstacle | None:
        """Refuses a call that cannot finish. Dollars are only estimated, so they refuse only what could not resume."""
        runs, cost = estimate.planned
        if runs > self.max_runs:
            return Obstacle(Stop.TOO_MANY_RUNS, limit=self.max_runs, estimate=estimate)
        if not can_resume and self._max_cost is not None and cost.usd is not None and cost.usd > self._max_cost:
            return Obstacle(Stop.TOO_COSTLY, limit=self._max_cost, estimate=estimate)
        return None
