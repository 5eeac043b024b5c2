"""What kept the agent from answering."""

from skillgate.evals.prompts import query_of
from skillgate.measure.evidence import Obstacle, Stop
from skillgate.reports.costs import dollars, of_plan

_MOST_CHARACTERS = 60
_NO_BLAME = "The fault lies with the agent or its API, not with the description"
_OBSTACLES = {
    Stop.REPLAY: "replay starts no agent",
    Stop.DRY_RUN: "a dry run asks no model",
    Stop.AGENT: "{failure}",
    Stop.CONTROL_FAILED: "the control run failed, {failure}",
    Stop.CONTROL_SILENT: (
        f"the control stayed silent: asked for a skill by its name, the agent did not load it. {_NO_BLAME}"
    ),
    Stop.TOO_MANY_RUNS: "this takes {need}, but max-runs is {limit:.0f}",
    Stop.TOO_COSTLY: "this takes {need}, but max-cost is {usd}",
    Stop.MAX_RUNS: "max-runs ({limit:.0f}) was reached{in_all}",
    Stop.MAX_COST: "max-cost ({usd}) was reached{in_all}",
    Stop.MAX_TIME: "max-time ({limit:g} s) was reached{in_all}",
    Stop.INCONCLUSIVE: 'runs of "{query}" stayed inconclusive, {failure}',
    Stop.OUTAGE: "runs stayed inconclusive, {failure}",
    Stop.CONTROL_LOST: f"the control failed in mid-measurement, {{failure}}. Its misses were dropped. {_NO_BLAME}",
}


def of_obstacle(obstacle: Obstacle) -> str:
    failure = "as the agent no longer loads a skill"
    if obstacle.failure:
        failure = obstacle.failure.explanation
    need = in_all = ""
    if obstacle.estimate:
        need = of_plan(obstacle.estimate)
        in_all = f". In all this takes {need}"
    return _OBSTACLES[obstacle.stop].format(
        failure=failure,
        query=query_of(obstacle.prompt)[:_MOST_CHARACTERS],
        need=need,
        in_all=in_all,
        limit=obstacle.limit,
        usd=dollars(obstacle.limit),
    )
