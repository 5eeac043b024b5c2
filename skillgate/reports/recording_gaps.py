"""Why a skill's recording cannot answer a check."""

from skillgate.evals.prompts import query_of
from skillgate.gate.gaps import Gap, Lack, gap
from skillgate.gate.plan import Plan
from skillgate.judge.task import Task
from skillgate.reports.verdict_reasons import agent_change

_MOST_CHARACTERS = 60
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
    Lack.CONTEXT: "it looks like a regression, but the baseline was recorded under other conditions ({context})",
}


def of_gap(plan: Plan, task: Task) -> str:
    found = gap(plan, task)
    settings = plan.change.catalog.settings
    first, *others = found.names or ("",)
    return _GAPS[found.lack].format(
        path=plan.change.recording_path,
        first=query_of(first)[:_MOST_CHARACTERS],
        all=" and ".join(found.names),
        more=f" and {len(others)} more" if others else "",
        runner=settings.runner,
        model=settings.model,
        context=_other_context(found),
    )


def _other_context(found: Gap) -> str:
    if not found.agents:
        return "other siblings"
    return agent_change(*found.agents) or "other siblings"
