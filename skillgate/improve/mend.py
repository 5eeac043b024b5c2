"""From a refused edit to the least change of it that the gate passes."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from skillgate.gate import losses
from skillgate.gate.outcome import Checked, Outcome
from skillgate.improve.preview import Preview, Wording, worst_of
from skillgate.improve.search import Search
from skillgate.judge.result import CaseResult, Verdict
from skillgate.lint.entry import ENTRY_TEXTS
from skillgate.measure import cache
from skillgate.measure.cost import Estimate
from skillgate.measure.harness import Harness
from skillgate.measure.obstacle import Blocked, Obstacle
from skillgate.measure.source import Source
from skillgate.reports.mending import Ending, Mended, Step
from skillgate.reports.wording import of_skill
from skillgate.skills.phrases import Kind
from skillgate.skills.skill import Entry

# The gate stops at the first losses that it proves, so a confirmation can bring others to light.
_MOST_ROUNDS = 4


@dataclass
class _Repair:
    """One skill's way from its refusal."""

    refused: Outcome
    # The last outcome, which is of `wording`.
    outcome: Outcome
    checked: Checked
    wording: Wording = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    # Set once the search for it is given up.
    ending: Ending | None = None
    obstacle: Obstacle | None = None


class Mender:
    def __init__(self, preview: Preview) -> None:
        self._preview = preview
        self.first = preview.check({})
        self._repairs = {file: _Repair(outcome, outcome, self.first) for file, outcome in worst_of(self.first).items()}
        # Of the searches alone.
        self.search_runs = 0

    def run(self) -> list[Mended]:
        for number in itertools.count():
            confirmed = self._wordings()
            for repair in self._repairs.values():
                if not repair.ending:
                    self._go_on(repair, may_search=number < _MOST_ROUNDS)
            if self._wordings() in ({}, confirmed):
                break
            self._confirm()
        return [self._result(repair) for repair in self._repairs.values() if self._is_worth_a_line(repair)]

    def _wordings(self) -> dict[str, Wording]:
        """One that was given up will not be written, so the others are confirmed beside its refused text."""
        return {file: repair.wording for file, repair in self._repairs.items() if repair.wording and not repair.ending}

    def _confirm(self) -> None:
        self._preview.progress.notice("confirming the result with the whole gate")
        checked = self._preview.check(self._wordings())
        for file, outcome in worst_of(checked).items():
            if file in self._repairs and not self._repairs[file].ending:
                self._repairs[file].outcome, self._repairs[file].checked = outcome, checked

    @contextmanager
    def _source(self, outcome: Outcome) -> Iterator[Source]:
        preview, settings = self._preview, outcome.plan.change.catalog.settings
        runs = cache.Cache(cache.in_git(preview.snapshots.repository.common_dir), preview.progress.notice)
        with Harness(settings, preview.progress, is_dry=preview.request.dry_run, budget=preview.budget) as harness:
            yield Source(harness, runs)

    def _go_on(self, repair: _Repair, *, may_search: bool) -> None:
        outcome = repair.outcome
        if outcome.overall.verdict is Verdict.UNMEASURED:
            # `on-unmeasured` may let a commit through, but it makes no text a mend.
            repair.ending = Ending.UNMEASURED
        elif may_search and losses.of_wording(outcome):
            self._search(repair)
        elif outcome.exit_code:
            repair.ending = Ending.NOT_FOUND if repair.wording else Ending.NOT_WORDING

    def _search(self, repair: _Repair) -> None:
        runs_before = self._preview.budget.runs
        with self._source(repair.outcome) as source:
            search = Search(repair.outcome, source)
            try:
                _take(repair, search, search.run())
            except Blocked as blocked:
                repair.ending, repair.obstacle = Ending.UNMEASURED, blocked.obstacle
        self.search_runs += self._preview.budget.runs - runs_before

    def _is_worth_a_line(self, repair: _Repair) -> bool:
        is_unchanged = repair.outcome.overall.verdict is Verdict.UNCHANGED and not repair.wording
        return not is_unchanged or repair.refused.plan.selected.is_named

    def _result(self, repair: _Repair) -> Mended:
        ending = repair.ending or (Ending.MENDED if repair.wording else Ending.NOT_REFUSED)
        skill = repair.refused.plan.change.after
        is_mended = ending is Ending.MENDED
        shows_the_last = is_mended or (ending is Ending.UNMEASURED and not repair.obstacle)
        worded = of_skill(repair.outcome, repair.checked) if shows_the_last else of_skill(repair.refused, self.first)
        return Mended(
            skill=skill,
            ending=ending,
            verdict=worded,
            wording=repair.wording if is_mended else {},
            steps=repair.steps if is_mended or ending is Ending.ONLY_OLD_TEXT else [],
            obstacle=repair.obstacle or repair.outcome.overall.obstacle,
        )

    def estimate(self) -> Estimate:
        """For a dry run. Where the verdict is still to be measured, the search is not known, and is left out."""
        estimate = self.first.estimate or Estimate()
        unseen = {}
        for file, repair in self._repairs.items():
            if losses.of_wording(repair.outcome):
                with self._source(repair.outcome) as source:
                    search = Search(repair.outcome, source)
                    estimate = source.estimate(search.need()).plus(estimate)
                # A text that no recording or cache knows stands for the result.
                unseen[file] = {"description": search.old.description[:-1]}
        if unseen:
            estimate = estimate.plus(self._preview.check(unseen).estimate or Estimate())
        return estimate


def _take(repair: _Repair, search: Search, needed: dict[int, list[CaseResult]]) -> None:
    edit = search.edit
    entry, refused = edit.entry(needed), repair.outcome.plan.change.after.entry
    assert refused
    if not _differing(entry, refused):
        repair.ending = Ending.NOT_FOUND
        return
    for number in sorted([*needed, *edit.to_make_room(needed)]):
        name, _, piece = edit.phrases[number]
        repair.steps.append(
            Step(name, piece.words, is_put_back=piece.kind is Kind.REMOVED, cases=needed.get(number, []))
        )
    repair.wording = {**repair.wording, **_differing(entry, refused)}
    if not _differing(entry, search.old):
        repair.ending = Ending.ONLY_OLD_TEXT


def _differing(entry: Entry, other: Entry) -> dict[str, str]:
    return {name: getattr(entry, name) for name in ENTRY_TEXTS if getattr(entry, name) != getattr(other, name)}
