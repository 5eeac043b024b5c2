"""The words after a verdict that say why it was given, such as "recall 100% -> 50%"."""

from skillgate.agents.run import Agent
from skillgate.changes.change import Change
from skillgate.changes.unloading import describe
from skillgate.evals.prompts import query_of
from skillgate.gate.outcome import Outcome
from skillgate.judge.question import Gap, Lack, Purpose
from skillgate.judge.result import FAILING, Status, Verdict
from skillgate.judge.verdict import Answer, Ground
from skillgate.measure.evidence import Obstacle, Stop
from skillgate.reports.costs import dollars, of_plan
from skillgate.reports.plain import count, percent
from skillgate.skills.faults import first_few

_MOST_CHARACTERS = 60
_MOST_NAMED = 3

_WITHOUT_FIGURES = {
    Ground.ZERO: "no positive case fires",
    Ground.ZERO_ON_BOTH_SIDES: "no positive case fires, before or after the change",
    Ground.NO_CASES: "no eval set, so it is not gated",
    Ground.TAKES_NOTHING: "this command takes no query from a skill",
    Ground.UNREADABLE_CASES: "its eval set cannot be read",
    Ground.UNREADABLE_PROBES: "a sibling's eval set cannot be read",
    Ground.MISSING_SIBLINGS: "it has siblings in a submodule that is not here",
    Ground.UNDRAFTED: "the model's draft of its cases is unusable",
    Ground.NO_FILES: "it cannot be judged without its workspaces, and this runner has no files",
    Ground.NO_HISTORY: "it cannot be judged without its histories, and this runner takes no earlier turns",
    Ground.TORN_CASES: "no positive case is left to put to a model",
    Ground.DELETED_CASES: "this change leaves it with no eval set, and require-evals is set",
    Ground.NO_DESCRIPTION: "an agent finds no description to choose by",
    Ground.NOT_RECORDED: "not recorded",
    Ground.LINT_ERROR: "a new lint error, so no run was spent",
    Ground.NOT_INVOCABLE: "the model may not invoke it",
    Ground.UNASKED: "the agent sees this change, and no case could be put to it",
    Ground.NOTHING_CHANGED: "nothing that affects triggering changed",
}
HIDING_FIELDS = {Ground.DISABLED: "disable-model-invocation", Ground.OUT_OF_PATHS: "paths"}
_AGAINST = {Purpose.BEST: " against its best description", Purpose.MOVED: " against its figures before the move"}


def in_outcome(answer: Answer, outcome: Outcome) -> str:
    """The reason for one of an outcome's answers. Unlike `reason`, it can name the skill's files and its group."""
    change = outcome.change
    match answer.ground:
        case Ground.UNREADABLE_CASES:
            return f"{change.evals.unreadable[0]} cannot be read, so the eval set is not known"
        case Ground.UNREADABLE_PROBES:
            files = first_few(list(answer.unreadable), _MOST_NAMED)
            return f"{files} cannot be read, so the queries that it could take are not known"
        case Ground.MISSING_SIBLINGS:
            return f"it has siblings in the submodule {answer.unreadable[0]}, which is not here"
        case Ground.UNDRAFTED if outcome.scope.undrafted:
            return f"the model's draft of its cases is unusable: {outcome.scope.undrafted.problem.removesuffix('.')}"
        case Ground.OBSTACLE if not answer.question and not outcome.is_limited:
            return f"it has no case, and none could be drafted; {reason(answer)}"
        case Ground.DROPPED:
            return f"{change.catalog.settings.loader.title} does not list this file: {change.after.dropped}"
        case Ground.UNLOADED:
            causes = "; ".join(describe(loss, change.after.name) for loss in change.hiding_losses)
            hidden = count(len(answer.cases), "positive case")
            return _with_acceptances(f"{causes}, which hides it from {hidden}", answer)
    if answer.question and len(change.groups) > 1 and answer.verdict in FAILING:
        return f"in {answer.question.group}, {reason(answer)}"
    return reason(answer)


def reason(answer: Answer) -> str:
    if answer.verdict is Verdict.DRIFT:
        return f"{_rates(answer)} since it was recorded: {_cause_of_drift(answer)}"
    if answer.ground in _WITHOUT_FIGURES:
        return _WITHOUT_FIGURES[answer.ground]
    if answer.obstacle:
        return of_obstacle(answer.obstacle)
    if answer.ground is Ground.FELL_TO_ZERO:
        return f"{_rates(answer)}: no positive case fires any more"
    if answer.ground in HIDING_FIELDS:
        hidden = count(len(answer.cases), "positive case")
        return _with_acceptances(f"{HIDING_FIELDS[answer.ground]} now hides the skill from {hidden}", answer)
    return _with_acceptances(_by_figures(answer), answer)


def _with_acceptances(words: str, answer: Answer) -> str:
    if answer.verdict is not Verdict.ACCEPTED:
        return words
    reasons = dict.fromkeys(acceptance.reason for acceptance in answer.accepted)
    return f"{words}: {'; '.join(reasons)}"


def _by_figures(answer: Answer) -> str:
    parts = []
    if answer.question and answer.question.purpose is Purpose.REQUIRED:
        # Its other cases were not run, so there is no recall to give.
        if not answer.unmet:
            parts.append(f"it meets {count(len(answer.cases), 'required case')}")
    elif rates := _rates(answer):
        if answer.question:
            rates += _AGAINST.get(answer.question.purpose, "")
        parts.append(rates)
    if answer.under is not None:
        parts.append(f"under min-recall {percent(answer.under)}")
    if answer.unmet:
        parts.append(f"it fails {count(len(answer.unmet), 'required case')}")
    fallen = [case for case in answer.cases if case.owner and case.status in (Status.LOST, Status.ACCEPTED)]
    if siblings := sorted({case.owner for case in fallen if case.should_trigger}):
        parts.append(f"it takes queries from {', '.join(siblings)}")
    if siblings := sorted({case.owner for case in fallen if not case.should_trigger}):
        parts.append(f"queries that it had go to {', '.join(siblings)}, where they are negatives")
    if parts:
        return ", ".join(parts)
    # The skill is left with no case of its own to give a figure.
    takers = {name for case in answer.cases if case.status is Status.HANDED_OVER for name in case.taken_by}
    return f"its queries went to {', '.join(sorted(takers))}" if takers else "no case of its own was measured"


def _rates(answer: Answer) -> str:
    """Recall, and the rate of false triggers where there are any or the skill has only negative cases."""
    if not answer.candidate:
        return ""
    sides = [side for side in (answer.baseline, answer.candidate) if side]
    recalls = [side.recall for side in sides if side.recall is not None]
    false_triggers = [side.false_trigger_rate for side in sides if side.false_trigger_rate is not None]
    parts = []
    if answer.candidate.recall is not None:
        parts.append(f"recall {' -> '.join(map(percent, recalls))}")
    if any(false_triggers) or not parts:
        parts.append(f"false triggers {' -> '.join(map(percent, false_triggers))}")
    return ", ".join(parts)


def _cause_of_drift(answer: Answer) -> str:
    assert answer.question and answer.reading and answer.reading.agent
    recorded, today = answer.question.trial.earlier, answer.question.trial.sides
    assert recorded
    if change := agent_change(recorded.agent, answer.reading.agent):
        return f"the agent changed, not the description ({change})"
    has_same_siblings = (
        recorded.siblings == today.siblings if recorded.is_of_format_1 else recorded.listing == today.new
    )
    if not has_same_siblings:
        return "its siblings changed, not its description"
    return "the same model now answers otherwise"


def agent_change(then: Agent, now: Agent) -> str:
    """What differs between the two. Empty if it is the same agent and model."""
    changes = []
    old_model, new_model = then.models(now)
    if old_model != new_model:
        changes.append(f"model {old_model} -> {new_model}")
    if then.version != now.version:
        changes.append(f"agent version {then.version} -> {now.version}")
    if then.settings != now.settings:
        changes.append("other settings for effort or thinking")
    return ", ".join(changes)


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


def of_gap(gap: Gap, change: Change) -> str:
    """Why a skill's recording cannot answer a check."""
    names = gap.names or ("",)
    other_agent = agent_change(*gap.agents) if gap.agents else ""
    return _GAPS[gap.lack].format(
        path=change.recording_path,
        first=query_of(names[0])[:_MOST_CHARACTERS],
        last=names[-1],
        few=first_few(list(gap.names), _MOST_NAMED),
        all=" and ".join(names),
        more=f" and {len(names) - 1} more" if len(names) > 1 else "",
        runner=change.catalog.settings.runner,
        model=change.catalog.settings.model,
        context=other_agent or "other siblings",
    )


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
    """What kept the agent from answering."""
    need = of_plan(obstacle.estimate) if obstacle.estimate else ""
    return _OBSTACLES[obstacle.stop].format(
        failure=obstacle.failure.explanation if obstacle.failure else "as the agent no longer loads a skill",
        query=query_of(obstacle.prompt)[:_MOST_CHARACTERS],
        need=need,
        in_all=f". In all this takes {need}" if need else "",
        limit=obstacle.limit,
        usd=dollars(obstacle.limit),
    )
