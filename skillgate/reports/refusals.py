"""The ways out of a refusal: to mend the wording, and then to accept the loss."""

from collections.abc import Iterator, Sequence

from skillgate.gate import losses
from skillgate.gate.outcome import Outcome
from skillgate.gate.request import Request
from skillgate.reports import commands
from skillgate.reports.result import Note


def ways_out(outcomes: Sequence[Outcome], request: Request) -> Iterator[Note]:
    """Each command covers every one of these skills that it can help."""
    mendable = [outcome.plan for outcome in outcomes if losses.of_wording(outcome)]
    for command in commands.covering("mend", mendable, request):
        yield Note("To find the wording that mends it:", command)
    acceptable = [outcome for outcome in outcomes if outcome.overall.is_acceptable]
    for command in commands.covering("record", [outcome.plan for outcome in acceptable], request, commands.ACCEPT):
        yield Note(f"{_other_way(acceptable)}If the change is meant:", command)


def _other_way(outcomes: Sequence[Outcome]) -> str:
    """For a skill whose refusal `mend` cannot help with."""
    outcome = outcomes[0]
    if len(outcomes) > 1 or losses.of_wording(outcome):
        return ""
    if outcome.overall is outcome.plan.unloaded:
        return "Have it load again. "
    what = "wording" if outcome.overall is outcome.by_model else "fields"
    return f"Mend the {what} for these queries. "
