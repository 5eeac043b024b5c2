"""What runs have cost, and what a call is expected to."""

from typing import NamedTuple


class Cost(NamedTuple):
    input_tokens: int = 0
    output_tokens: int = 0
    # At list prices. None where no price is known for some of the tokens.
    usd: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Cost") -> "Cost":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Cost(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens, usd)

    def times(self, factor: float) -> "Cost":
        if not factor:
            return Cost()
        usd = None if self.usd is None else self.usd * factor
        return Cost(round(self.input_tokens * factor), round(self.output_tokens * factor), usd)


class Amount(NamedTuple):
    runs: int = 0
    cost: Cost = Cost()

    def plus(self, other: "Amount") -> "Amount":
        return Amount(self.runs + other.runs, self.cost.plus(other.cost))


class Estimate(NamedTuple):
    least_runs: int = 0
    # If every run is good, and every draft has the cases that it is asked for. It is compared with the limits.
    planned: Amount = Amount()
    expected: Amount = Amount()
    models: tuple[str, ...] = ()
    # Whether the cost of a run is that of earlier ones, or comes from the size of the requests.
    is_from_runs: bool = False

    @property
    def model_names(self) -> str:
        return ", ".join(self.models)

    def plus(self, other: "Estimate") -> "Estimate":
        """The estimate for two runners, or two steps."""
        if not other.expected.runs:
            return self
        # Where a price is missing, only the models that lack one are named.
        named = [part for part in (other, self) if part.expected.cost.usd is None] or [other, self]
        return Estimate(
            least_runs=self.least_runs + other.least_runs,
            planned=self.planned.plus(other.planned),
            expected=self.expected.plus(other.expected),
            models=tuple(dict.fromkeys(model for part in named for model in part.models if model)),
            is_from_runs=self.is_from_runs and other.is_from_runs,
        )

    def after(self, spent: Amount) -> "Estimate":
        """The estimate for the whole call, which has spent this already."""
        return self._replace(
            least_runs=self.least_runs + spent.runs,
            planned=self.planned.plus(spent),
            expected=self.expected.plus(spent),
        )
