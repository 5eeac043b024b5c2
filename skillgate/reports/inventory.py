"""What `list` and `doctor` say of recordings beyond their state: those that fail, and the losses that were accepted."""

from collections.abc import Sequence
from typing import Any

from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import take
from skillgate.evals.prompts import query_of
from skillgate.gate.inventory import Item, State
from skillgate.gate.judging import Judging
from skillgate.gate.outcome import Outcome
from skillgate.gate.request import Mode, Request
from skillgate.gate.selection import Selected
from skillgate.judge.result import Verdict
from skillgate.judge.standard import Acceptance
from skillgate.measure.harness import Harness, Progress
from skillgate.repo.git import Repository
from skillgate.reports.plain import count
from skillgate.reports.wording import reason_of
from skillgate.settings import Settings

_REPLAYED = (State.CURRENT, State.INCOMPLETE)


def with_failures(items: Sequence[Item], repository: Repository, settings: Settings, progress: Progress) -> list[Item]:
    """By the gate's own replay, so that this cannot differ from `check --all`."""
    if not any(item.recording in _REPLAYED for item in items):
        return list(items)
    snapshots = take(repository, base=None, head=None, staged=False, flags={}).with_submodules()
    failures = {}
    for own in settings.by_runner():
        changes = Changes(snapshots._replace(settings=own))
        paths = {item.path for item in items if item.recording in _REPLAYED and item.runner == own.runner}
        selection = [Selected(folder, is_held=True) for folder in changes.after.files if (folder or ".") in paths]
        changes.read_ahead([item.folder for item in selection])
        judging = Judging(changes, Request(all=True, mode=Mode.REPLAY), Harness(own, progress))
        for outcome in filter(_fails, judging.outcomes(selection, {})):
            why = f"{outcome.overall.verdict}, {reason_of(outcome.overall, outcome)}"
            failures[outcome.plan.change.after.path, own.runner] = why
    return [_with_failure(item, failures.get((item.path, item.runner))) for item in items]


def _fails(outcome: Outcome) -> bool:
    return outcome.overall.verdict in (Verdict.REGRESSION, Verdict.ZERO_BASELINE)


def _with_failure(item: Item, failure: str | None) -> Item:
    return item._replace(recording=State.FAILING, failure=failure) if failure else item


def _queries(given: Acceptance) -> list[str]:
    return [query_of(prompt) for prompt in (*(key.prompt for key in given.cases), *given.hidden)]


def of_acceptance(given: Acceptance) -> str:
    losses = [f"the loss of {count(len(_queries(given)), 'case')}"] if _queries(given) else []
    losses += [f"that {place} does not load it" for place in given.unloaded]
    if given.under_min_recall:
        losses.append("a recall under min-recall")
    return f'accepted {" and ".join(losses) or "a loss"}: "{given.reason}"'


def data(item: Item) -> dict[str, Any]:
    accepted = [{"reason": given.reason, "commit": given.commit, "queries": _queries(given)} for given in item.accepted]
    return item._asdict() | {"accepted": accepted}
