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
        input_tokens = self.input_tokens + other.input_tokens
        output_tokens = self.output_tokens + other.output_tokens
        if self.usd is None or other.usd is None:
            return Cost(input_tokens, output_tokens, usd=None)
        return Cost(input_tokens, output_tokens, self.usd + other.usd)

    def times(self, factor: float) -> "Cost":
        if not factor:
            return Cost()
        input_tokens = round(self.input_tokens * factor)
        output_tokens = round(self.output_tokens * factor)
        if self.usd is None:
            return Cost(input_tokens, output_tokens, usd=None)
        return Cost(input_tokens, output_tokens, self.usd * factor)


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
        """Of two runners, or two steps."""
        if not other.expected.runs:
            return self
        return Estimate(
            least_runs=self.least_runs + other.least_runs,
            planned=self.planned.plus(other.planned),
            expected=self.expected.plus(other.expected),
            models=_models_to_name(other, self),
            is_from_runs=self.is_from_runs and other.is_from_runs,
        )

    def after(self, spent: Amount) -> "Estimate":
        """For the whole call, which has spent this already."""
        return self._replace(
            least_runs=self.least_runs + spent.runs,
            planned=self.planned.plus(spent),
            expected=self.expected.plus(spent),
        )


def _models_to_name(*parts: Estimate) -> tuple[str, ...]:
    """Where a price is missing, only the models that lack one."""
    unpriced = [part for part in parts if part.expected.cost.usd is None]
    models: list[str] = []
    for part in unpriced or parts:
        models += filter(None, part.models)
    return tuple(dict.fromkeys(models))
