"""Why there is no measurement: what the recordings lack, and what kept the agent from answering."""

from skillgate.agents.run import Agent
from skillgate.evals.prompts import query_of
from skillgate.gate.gaps import Gap, Lack
from skillgate.measure.obstacle import Obstacle, Stop
from skillgate.reports.costs import dollars, of_plan
from skillgate.settings import Settings

_HARNESS = "The harness is at fault, not the description"
_OBSTACLES = {
    Stop.REPLAY: "replay starts no agent",
    Stop.DRY_RUN: "a dry run asks no model",
    Stop.AGENT: "{failure}",
    Stop.CONTROL_FAILED: "the control run failed, {failure}",
    Stop.CONTROL_SILENT: (
        f"the control stayed silent: asked for a skill by its name, the agent did not load it. {_HARNESS}"
    ),
    Stop.TOO_MANY_RUNS: "this takes {need}, but max-runs is {limit:.0f}",
    Stop.TOO_COSTLY: "this takes {need}, but max-cost is {usd}",
    Stop.MAX_RUNS: "max-runs ({limit:.0f}) was reached{in_all}",
    Stop.MAX_COST: "max-cost ({usd}) was reached{in_all}",
    Stop.INCONCLUSIVE: 'runs of "{query}" stayed inconclusive, {failure}',
    Stop.OUTAGE: "runs stayed inconclusive, {failure}",
    Stop.CONTROL_LOST: f"the control failed in mid-measurement, {{failure}}. Its misses were dropped. {_HARNESS}",
}
_GAPS = {
    Lack.RECORDING: "there is no recording",
    Lack.RUNNER: "{path} was made with the runner {first}, not {runner}",
    Lack.MODEL: "{path} was made with the model {first}, not {model}",
    Lack.ENTRY: "{path} is of another {all} than this one",
    Lack.QUERY: '{path} lacks the query "{first}"{more}',
    Lack.BASELINE: "{path} has no comparison with the baseline's description",
    Lack.BEST: "{path} has no comparison with the skill's best description",
    Lack.SIBLINGS: "{path} was recorded among other siblings",
    Lack.RUNS: "{path} holds too few runs for the present cases and settings",
    Lack.CONTEXT: "it looks like a regression, but the baseline is from another context ({context})",
}


def of_obstacle(obstacle: Obstacle) -> str:
    failure = obstacle.failure.explanation if obstacle.failure else "as the agent no longer loads a skill"
    need = of_plan(obstacle.estimate) if obstacle.estimate else ""
    in_all = f". In all this takes {need}" if need else ""
    return _OBSTACLES[obstacle.stop].format(
        failure=failure,
        query=query_of(obstacle.prompt)[:60],
        need=need,
        in_all=in_all,
        limit=obstacle.limit,
        usd=dollars(obstacle.limit),
    )


def of_gap(gap: Gap, path: str, settings: Settings) -> str:
    return _GAPS[gap.lack].format(
        path=path,
        first=query_of(gap.names[0])[:60] if gap.names else "",
        all=" and ".join(gap.names),
        more=f" and {len(gap.names) - 1} more" if len(gap.names) > 1 else "",
        runner=settings.runner,
        model=settings.model,
        context=(gap.agents and agent_change(*gap.agents)) or "other siblings",
    )


def agent_change(then: Agent, now: Agent) -> str:
    """Empty if it is the same agent and model."""
    compared = {"model": then.models(now), "agent version": (then.version, now.version)}
    return ", ".join(f"{what} {old} -> {new}" for what, (old, new) in compared.items() if old != new)
