"""From a refused edit to the least change of it that the gate passes."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from skillgate.gate import losses
from skillgate.gate.outcome import Checked, Outcome
from skillgate.improve.preview import Preview, Wording, worst_of
from skillgate.improve.search import Search, need_of, run_side_by_side
from skillgate.judge.result import Verdict
from skillgate.lint.entry import ENTRY_TEXTS
from skillgate.measure import cache
from skillgate.measure.cost import Estimate
from skillgate.measure.evidence import Obstacle
from skillgate.measure.harness import Harness
from skillgate.measure.source import Source
from skillgate.reports.check_result import of_skill
from skillgate.reports.mending import Ending, Mended, Step
from skillgate.reports.result import SkillResult
from skillgate.skills.skill import Entry

# The gate stops at the first losses that it proves, so a confirmation can bring others to light.
_MOST_ROUNDS = 4


@dataclass(kw_only=True)
class _Repair:
    """The state of one skill's mend."""

    # What the first check said of it.
    refused: Outcome
    # What the last check said, which is of `wording`, and that check.
    outcome: Outcome
    checked: Checked
    wording: Wording = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    # Set once the search for it is given up.
    given_up: Ending | None = None
    # What stopped the search itself.
    obstacle: Obstacle | None = None

    @property
    def ending(self) -> Ending:
        if self.given_up:
            return self.given_up
        if self.wording:
            return Ending.MENDED
        return Ending.NOT_REFUSED

    @property
    def is_worth_a_line(self) -> bool:
        is_unchanged = self.outcome.overall.verdict is Verdict.UNCHANGED and not self.wording
        return not is_unchanged or self.refused.scope.selected.is_named

    def take_over(self, search: Search) -> None:
        if search.obstacle:
            self.given_up = Ending.UNMEASURED
            self.obstacle = search.obstacle
            return
        edit, needed = search.edit, search.needed
        mended = edit.entry(needed)
        refused = self.outcome.change.after.entry
        assert refused
        new_texts = _differing(mended, refused)
        if not new_texts:
            self.given_up = Ending.NOT_FOUND
            return
        self.wording = {**self.wording, **new_texts}
        for number in sorted([*needed, *edit.to_make_room(needed)]):
            phrase = edit.phrases[number]
            self.steps.append(Step(phrase.field, phrase.removed, phrase.added, needed.get(number, [])))
        if not _differing(mended, search.old):
            self.given_up = Ending.ONLY_OLD_TEXT


class Mender:
    def __init__(self, preview: Preview) -> None:
        self._preview = preview
        # The check of the edit as it stands.
        self.first = preview.check({})
        # By the skill's file.
        self._repairs = {
            file: _Repair(refused=outcome, outcome=outcome, checked=self.first)
            for file, outcome in worst_of(self.first).items()
        }
        # Of the searches alone.
        self.search_runs = 0

    def run(self) -> list[Mended]:
        """Searches and confirms by turns, until a round brings no new text."""
        for round_number in itertools.count():
            confirmed = self._wordings()
            self._go_on(may_search=round_number < _MOST_ROUNDS)
            if not self._wordings() or self._wordings() == confirmed:
                break
            self._confirm()
        return [self._result(repair) for repair in self._repairs.values() if repair.is_worth_a_line]

    def _open_repairs(self) -> dict[str, _Repair]:
        return {file: repair for file, repair in self._repairs.items() if not repair.given_up}

    def _wordings(self) -> dict[str, Wording]:
        """One that was given up will not be written, so the others are confirmed beside its refused text."""
        return {file: repair.wording for file, repair in self._open_repairs().items() if repair.wording}

    def _confirm(self) -> None:
        self._preview.progress.notice("confirming the result with the whole gate")
        checked = self._preview.check(self._wordings())
        outcomes = worst_of(checked)
        for file, repair in self._open_repairs().items():
            if file in outcomes:
                repair.outcome = outcomes[file]
                repair.checked = checked

    @contextmanager
    def _source(self, outcome: Outcome) -> Iterator[Source]:
        """Of runs by the runner that gave this outcome."""
        preview = self._preview
        settings = outcome.change.catalog.settings
        runs = cache.Cache(cache.in_git(preview.snapshots.repository.common_dir), preview.progress.notice)
        with Harness(settings, preview.progress, is_dry=preview.request.dry_run, budget=preview.budget) as harness:
            yield Source(harness, runs)

    def _go_on(self, *, may_search: bool) -> None:
        to_search = []
        for repair in self._open_repairs().values():
            outcome = repair.outcome
            if outcome.overall.verdict is Verdict.UNMEASURED:
                # `on-unmeasured` may let a commit through, but it makes no text a mend.
                repair.given_up = Ending.UNMEASURED
            elif may_search and losses.of_wording(outcome):
                to_search.append(repair)
            elif outcome.exit_code and repair.wording:
                repair.given_up = Ending.NOT_FOUND
            elif outcome.exit_code:
                repair.given_up = Ending.NOT_WORDING

        runs_before = self._preview.budget.runs
        for repairs in _by_runner(to_search):
            searches = [Search(repair.outcome) for repair in repairs]
            with self._source(repairs[0].outcome) as source:
                run_side_by_side(searches, source)
            for repair, search in zip(repairs, searches, strict=True):
                repair.take_over(search)
        self.search_runs += self._preview.budget.runs - runs_before

    def _result(self, repair: _Repair) -> Mended:
        ending = repair.ending
        return Mended(
            skill=repair.refused.change.after,
            ending=ending,
            verdict=self._verdict_to_show(repair),
            wording=repair.wording if ending is Ending.MENDED else {},
            steps=repair.steps if ending in (Ending.MENDED, Ending.ONLY_OLD_TEXT) else [],
            obstacle=repair.obstacle or repair.outcome.overall.obstacle,
        )

    def _verdict_to_show(self, repair: _Repair) -> SkillResult:
        """That of the last check if it passed or was unmeasured. Otherwise the refusal still stands."""
        check_was_unmeasured = repair.ending is Ending.UNMEASURED and not repair.obstacle
        if repair.ending is Ending.MENDED or check_was_unmeasured:
            return of_skill(repair.outcome, repair.checked)
        return of_skill(repair.refused, self.first)

    def estimate(self) -> Estimate:
        """For a dry run. Where the verdict is still to be measured, the search is not known, and is left out."""
        estimate = self.first.estimate or Estimate()
        unseen = {}
        for repairs in _by_runner(repair for repair in self._repairs.values() if losses.of_wording(repair.outcome)):
            searches = [Search(repair.outcome) for repair in repairs]
            with self._source(repairs[0].outcome) as source:
                estimate = source.estimate(need_of(searches, source)).plus(estimate)
            for repair, search in zip(repairs, searches, strict=True):
                # A text that no recording or cache knows stands for the result.
                unseen[repair.outcome.change.after.file] = {"description": search.old.description[:-1]}
        if unseen:
            estimate = estimate.plus(self._preview.check(unseen).estimate or Estimate())
        return estimate


def _by_runner(repairs: Iterable[_Repair]) -> Iterable[list[_Repair]]:
    found: dict[str, list[_Repair]] = {}
    for repair in repairs:
        found.setdefault(repair.outcome.scope.runner, []).append(repair)
    return found.values()


def _differing(entry: Entry, other: Entry) -> dict[str, str]:
    """The texts of `entry`, by field, that are not those of `other`."""
    return {name: getattr(entry, name) for name in ENTRY_TEXTS if getattr(entry, name) != getattr(other, name)}
