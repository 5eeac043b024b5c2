"""The tokens of one call, as the runner reports them."""

from typing import TYPE_CHECKING

from skillgate.measure.cost import Cost

if TYPE_CHECKING:
    from skillgate.agents.tokens import Tokens


class Meter:
    def __init__(self) -> None:
        self.total = Cost()
        # Of the replies that have a price. One that has none must not lift max-cost from the others.
        self.priced_usd = 0.0
        self._lap = Cost()

    def add(self, tokens: "Tokens") -> None:
        """Each reply is priced by itself, as a price can depend on the size of the request."""
        # The prices take longer to import than a replay takes to run.
        from skillgate.measure.prices import cost_of

        cost = cost_of(tokens)
        self.total = self.total.plus(cost)
        self.priced_usd += cost.usd or 0
        self._lap = self._lap.plus(cost)

    def lap(self) -> Cost:
        """What was added since the last lap."""
        cost = self._lap
        self._lap = Cost()
        return cost
