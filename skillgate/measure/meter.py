"""The tokens of one call, as the runner reports them."""

from collections import deque

from skillgate.agents.tokens import Tokens
from skillgate.measure.cost import Cost


class Meter:
    def __init__(self) -> None:
        self._unread: deque[Tokens] = deque()
        self._total = Cost()
        self._lap = Cost()
        self._priced_usd = 0.0

    def add(self, tokens: Tokens) -> None:
        self._unread.append(tokens)

    @property
    def total(self) -> Cost:
        self._read()
        return self._total

    @property
    def priced_usd(self) -> float:
        """Of the replies that have a price. One that has none must not lift max-cost from the others."""
        self._read()
        return self._priced_usd

    def lap(self) -> Cost:
        """What was added since the last lap."""
        self._read()
        cost, self._lap = self._lap, Cost()
        return cost

    def _read(self) -> None:
        """Each reply is priced by itself, as a price can depend on the size of the request."""
        while self._unread:
            # The prices take longer to import than a replay takes to run.
            from skillgate.measure.prices import cost_of

            cost = cost_of(self._unread.popleft())
            self._total = self._total.plus(cost)
            self._lap = self._lap.plus(cost)
            self._priced_usd += cost.usd or 0
