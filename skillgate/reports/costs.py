"""Runs, tokens and dollars, in words and as JSON."""

from typing import Any

from skillgate.measure.cost import Amount, Cost, Estimate
from skillgate.reports.plain import count


def dollars(usd: float) -> str:
    is_under_a_cent = 0 < usd < 0.01
    if is_under_a_cent:
        return f"${usd:.4f}"
    return f"${usd:,.2f}"


def of_cost(cost: Cost) -> str:
    if cost.usd is None:
        return f"{cost.tokens:,} tokens"
    return dollars(cost.usd)


def of_spent(spent: Amount) -> str:
    runs = count(spent.runs, "run")
    if not spent.cost.tokens:
        return runs
    return f"{runs}, {of_cost(spent.cost)}"


def of_estimate(estimate: Estimate) -> str:
    expected = estimate.expected
    if not expected.runs:
        return "no run is needed"
    if expected.runs == estimate.least_runs:
        return f"{count(expected.runs, 'run')}, for about {of_cost(expected.cost)}"
    return f"at least {count(estimate.least_runs, 'run')}, and about {expected.runs:,} for {of_cost(expected.cost)}"


def of_plan(estimate: Estimate) -> str:
    """An estimate to show beside a limit. Its "at least" is the number that the limit is compared with."""
    return of_estimate(estimate._replace(least_runs=estimate.planned.runs))


def no_price(model: str) -> str:
    return f"no price is known for {model or 'the model'}"


def data(spent: Amount) -> dict[str, Any]:
    return {"agent_runs": spent.runs, "cost": _cost_data(spent.cost)}


def estimate_data(estimate: Estimate) -> dict[str, Any]:
    runs, cost = estimate.expected
    return {"least_runs": estimate.least_runs, "expected_runs": runs, **_cost_data(cost)}


def _cost_data(cost: Cost) -> dict[str, Any]:
    if cost.usd is not None:
        cost = cost._replace(usd=round(cost.usd, 8))
    return cost._asdict()
