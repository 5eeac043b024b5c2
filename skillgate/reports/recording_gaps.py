"""Why a skill's recording cannot answer a check."""

from skillgate.evals.prompts import query_of
from skillgate.gate.scope import Scope
from skillgate.judge.question import Gap, Lack
from skillgate.reports.verdict_reasons import agent_change
from skillgate.skills.faults import first_few

_MOST_CHARACTERS = 60
_MOST_NAMED = 3
_GAPS = {
    Lack.RECORDING: "there is no recording",
    Lack.RUNNER: "{path} was made with the runner {first}, not {runner}",
    Lack.MODEL: "{path} was made with the model {first}, not {model}",
    Lack.ENTRY: "{path} is of another {all} than this one",
    Lack.QUERY: '{path} lacks the query "{first}"{more}',
    Lack.BASELINE: "{path} has no comparison with the baseline's description",
    Lack.BEST: "{path} has no comparison with the skill's best description",
    Lack.SIBLINGS: "{path} was recorded among other siblings",
    Lack.APART: "it and {few} were edited apart, and have not been measured in one listing",
    Lack.NAME: "the model sees {last} in the place of {first}, and no recording has tried that",
    Lack.RUNS: "{path} holds too few runs for the present cases and settings",
    Lack.CONTEXT: "it looks like a regression, but the baseline was recorded under other conditions ({context})",
}


def of_gap(found: Gap, scope: Scope) -> str:
    settings = scope.change.catalog.settings
    first, *others = found.names or ("",)
    return _GAPS[found.lack].format(
        path=scope.change.recording_path,
        first=query_of(first)[:_MOST_CHARACTERS],
        last=(first, *others)[-1],
        few=first_few(list(found.names), _MOST_NAMED),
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
