"""The ways out of a regression: to mend the wording, or else to accept the loss."""

from collections.abc import Iterator, Sequence

from skillgate.gate import losses
from skillgate.gate.outcome import Outcome
from skillgate.gate.request import Request
from skillgate.reports import commands
from skillgate.reports.result import Note


def ways_out(refused: Sequence[Outcome], request: Request) -> Iterator[Note]:
    """Each command covers every one of these skills that it can help."""
    mendable = [outcome.scope for outcome in refused if losses.of_wording(outcome)]
    for command in commands.covering("mend", mendable, request):
        yield Note("To find the wording that mends it:", command, suggests_mend=True)

    acceptable = [outcome for outcome in refused if outcome.overall.is_acceptable]
    scopes = [outcome.scope for outcome in acceptable]
    for command in commands.covering("record", scopes, request, commands.ACCEPT):
        yield Note(f"{_how_to_mend_by_hand(acceptable)}If the change is meant:", command)


def way_back(outcome: Outcome, request: Request) -> Iterator[Note]:
    """For a reviewer who does not agree to a loss. While it is accepted, `mend` finds nothing to do."""
    scope = outcome.scope
    if not outcome.accepts or not scope.commit:
        return
    change = outcome.change
    # A renamed skill's earlier acceptances are in a file of its old name.
    paths = [change.recording_path, change.old_recording_path] if change.old_recording else [change.recording_path]
    undo = commands.git_restore(scope.commit, dict.fromkeys(paths))
    if outcome.overall is outcome.by_model and change.old_entry and change.entry_changed:
        [mend] = commands.covering("mend", [scope], request)
        yield Note("To take the acceptance back, and find the wording that mends it:", f"{undo} && {mend}")
    else:
        yield Note("To take the acceptance back:", undo)


def _how_to_mend_by_hand(outcomes: Sequence[Outcome]) -> str:
    """For a single skill whose refusal `mend` cannot help with."""
    outcome = outcomes[0]
    if len(outcomes) > 1 or losses.of_wording(outcome):
        return ""
    if outcome.overall is outcome.unloaded:
        return "Have it load again. "
    if outcome.overall is outcome.by_model:
        return "Mend the wording for these queries. "
    return "Mend the fields for these queries. "
