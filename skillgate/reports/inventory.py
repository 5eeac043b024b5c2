"""Each skill with its eval set and its recording, as `list` and `doctor` word them."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from skillgate.evals.evalsets import PassedOver
from skillgate.evals.prompts import query_of
from skillgate.gate.inventory import InventoryItem, State, failing
from skillgate.judge.standard import MIN_RECALL, Acceptance, LostKind
from skillgate.measure.harness import Progress
from skillgate.repo.git import Repository
from skillgate.reports import json_report, notes, plain, reasons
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
    """The items, of which those whose recording a check would refuse say why."""
    failures = {}
    for outcome in failing(items, repository, settings, progress):
        why = f"{outcome.overall.verdict}, {reasons.in_outcome(outcome.overall, outcome)}"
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


def as_text(inventory: Inventory) -> str:
    rows = []
    lines = []
    for item in inventory.items:
        skill = item.title(names_runner=inventory.has_several_runners)
        files = ", ".join(item.evals) or "none"
        if len(item.evals) > _MOST_FILES:
            files = f"{item.evals[0]} and {len(item.evals) - 1} more"
        figures = [str(item.positives), str(item.negatives), plain.percent(item.recall)]
        rows.append([skill, *figures, item.recording, ", ".join(item.groups), files])
        if item.failure:
            lines.append(f"{skill} fails: {item.failure}. See: skillgate check {plain.argument(item.path)}")
        lines += [f"{skill} {of_acceptance(acceptance)}" for acceptance in item.accepted]
    lines += notes.passed_over(chain.from_iterable(inventory.passed_over.values()))
    if inventory.ignored:
        lines.append(notes.ignored_by_git(inventory.ignored))
    lines.append(f"{plain.count(len(inventory.passed_over), 'skill')}, {inventory.excluded} excluded")
    table = plain.table([_HEADER, *rows]) if rows else ""
    return table + plain.inert_lines(lines)


def as_json(inventory: Inventory) -> str:
    skills = []
    for item in inventory.items:
        accepted = [{"reason": one.reason, "commit": one.commit, "queries": _queries(one)} for one in item.accepted]
        passed_over = [file._asdict() for file in inventory.passed_over[item.path]]
        skills.append({**item._asdict(), "accepted": accepted, "passed_over": passed_over})
    return json_report.dump(
        {"version": json_report.VERSION, "skills": skills, "excluded": inventory.excluded, "ignored": inventory.ignored}
    )
