"""Each skill with its eval set and its recording, as `list` and `doctor` word them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from skillgate.evals.evalsets import PassedOver
from skillgate.evals.prompts import query_of
from skillgate.gate.inventory import InventoryItem, State, failing
from skillgate.gate.outcome import Outcome
from skillgate.judge.standard import MIN_RECALL, Acceptance, LostKind
from skillgate.measure.harness import Progress
from skillgate.repo.git import Repository
from skillgate.reports import json_report, overlooked, plain, verdict_reasons
from skillgate.settings import Settings

_HEADER = ("skill", "positives", "negatives", "recall", "recording", "groups", "eval set")
_MOST_FILES = 3


class Inventory(NamedTuple):
    # One for each skill and runner.
    items: Sequence[InventoryItem]
    # For every skill, by its path: the eval files that were found and not read.
    passed_over: Mapping[str, Sequence[PassedOver]]
    # The files of skills and eval sets that git ignores.
    ignored: Sequence[str]
    excluded: int
    has_several_runners: bool


def with_failures(
    items: Sequence[InventoryItem], repository: Repository, settings: Settings, progress: Progress
) -> list[InventoryItem]:
    return marked_as_failing(items, failing(items, repository, settings, progress))


def marked_as_failing(items: Sequence[InventoryItem], refused: Iterable[Outcome]) -> list[InventoryItem]:
    """The items, of which those that were refused say why."""
    failures = {}
    for outcome in refused:
        why = f"{outcome.overall.verdict}, {verdict_reasons.in_outcome(outcome.overall, outcome)}"
        failures[outcome.change.after.path, outcome.scope.runner] = why
    marked = []
    for item in items:
        if failure := failures.get((item.path, item.runner)):
            item = item._replace(recording=State.FAILING, failure=failure)
        marked.append(item)
    return marked


def of_acceptance(acceptance: Acceptance) -> str:
    losses = []
    if queries := _queries(acceptance):
        losses.append(f"the loss of {plain.count(len(queries), 'case')}")
    losses += [f"that {place} does not load it" for place in acceptance.names(LostKind.UNLOADED)]
    if MIN_RECALL in acceptance.losses:
        losses.append("a recall under min-recall")
    what = " and ".join(losses) or "a loss"
    return f'accepted {what}: "{acceptance.reason}"'


def _queries(acceptance: Acceptance) -> list[str]:
    prompts = [key.prompt for key in acceptance.cases]
    prompts += acceptance.names(LostKind.HIDDEN)
    return list(map(query_of, prompts))


def render(inventory: Inventory, form: str) -> str:
    if form == "json":
        skills = [_item_data(item, inventory.passed_over[item.path]) for item in inventory.items]
        data = {"skills": skills, "excluded": inventory.excluded, "ignored": inventory.ignored}
        return json_report.dump({"version": json_report.VERSION, **data})
    return _table(inventory) + plain.inert_lines(_lines_under_the_table(inventory))


def _table(inventory: Inventory) -> str:
    if not inventory.items:
        return ""
    rows = [_row(item, names_runner=inventory.has_several_runners) for item in inventory.items]
    return plain.table([_HEADER, *rows])


def _row(item: InventoryItem, *, names_runner: bool) -> list[str]:
    files = ", ".join(item.evals) or "none"
    if len(item.evals) > _MOST_FILES:
        files = f"{item.evals[0]} and {len(item.evals) - 1} more"
    return [
        item.title(names_runner=names_runner),
        str(item.positives),
        str(item.negatives),
        plain.percent(item.recall),
        item.recording,
        ", ".join(item.groups),
        files,
    ]


def _lines_under_the_table(inventory: Inventory) -> Iterator[str]:
    for item in inventory.items:
        skill = item.title(names_runner=inventory.has_several_runners)
        if item.failure:
            yield f"{skill} fails: {item.failure}. See: skillgate check {plain.argument(item.path)}"
        for acceptance in item.accepted:
            yield f"{skill} {of_acceptance(acceptance)}"
    yield from overlooked.passed_over(chain.from_iterable(inventory.passed_over.values()))
    if inventory.ignored:
        yield overlooked.ignored_by_git(inventory.ignored)
    yield f"{plain.count(len(inventory.passed_over), 'skill')}, {inventory.excluded} excluded"


def _item_data(item: InventoryItem, passed_over: Sequence[PassedOver]) -> dict[str, Any]:
    return {
        **item._asdict(),
        "accepted": list(map(_acceptance_data, item.accepted)),
        "passed_over": [file._asdict() for file in passed_over],
    }


def _acceptance_data(acceptance: Acceptance) -> dict[str, Any]:
    return {"reason": acceptance.reason, "commit": acceptance.commit, "queries": _queries(acceptance)}
