"""Runs, tokens and dollars, in words and as JSON."""

from typing import Any

from skillgate.measure.cost import Amount, Cost, Estimate
from skillgate.reports.plain import count


def dollars(usd: float) -> str:
    is_under_a_cent = 0 < usd < 0.01
    return f"${usd:.4f}" if is_under_a_cent else f"${usd:,.2f}"


def of_cost(cost: Cost) -> str:
    """Tokens, where no price is known."""
    return f"{cost.tokens:,} tokens" if cost.usd is None else dollars(cost.usd)


def of_spent(spent: Amount) -> str:
    runs = count(spent.runs, "run")
    return f"{runs}, {of_cost(spent.cost)}" if spent.cost.tokens else runs


def of_estimate(estimate: Estimate) -> str:
    expected = estimate.expected
    if not expected.runs:
        return "no run is needed"
    if expected.runs == estimate.least_runs:
        return f"{count(expected.runs, 'run')}, for about {of_cost(expected.cost)}"
    return f"at least {count(estimate.least_runs, 'run')}, and about {expected.runs:,} for {of_cost(expected.cost)}"


def of_plan(estimate: Estimate) -> str:
    """Beside a limit, the least is the figure that the limit is held against."""
    return of_estimate(estimate._replace(least_runs=estimate.planned.runs))


def no_price(model: str) -> str:
    return f"no price is known for {model or 'the model'}"


def data(spent: Amount) -> dict[str, Any]:
    return {"agent_runs": spent.runs, "cost": {**spent.cost._asdict(), "usd": _rounded(spent.cost.usd)}}


def estimate_data(estimate: Estimate) -> dict[str, Any]:
    runs, cost = estimate.expected
    return {"least_runs": estimate.least_runs, "expected_runs": runs, **cost._asdict(), "usd": _rounded(cost.usd)}


def _rounded(usd: float | None) -> float | None:
    return None if usd is None else round(usd, 8)
