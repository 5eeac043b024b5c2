"""`mend`: from a refused edit to the least change of it that the gate passes.

`Mender` searches and has the whole gate confirm the result, by turns. A `Search` runs one refusal's lost cases on
texts between the new one and the old: `phrases` makes those texts, and `narrowing` says which to try next.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from skillgate.changes.group import Group
from skillgate.evals.prompts import NO_CONTEXT
from skillgate.gate.collect import NOISE_OF_A_SURVEY, foresee, pursue
from skillgate.gate.listings import Listings
from skillgate.gate.outcome import Checked, Outcome
from skillgate.improve import narrowing
from skillgate.improve.narrowing import PhraseTest, Untested
from skillgate.improve.phrases.edit import Edit
from skillgate.improve.preview import Preview, Wording, worst_of
from skillgate.improve.trying import one_prompt
from skillgate.judge.question import Question, TrialCase
from skillgate.judge.result import CaseResult, Verdict
from skillgate.judge.verdict import judge
from skillgate.lint.fields import ENTRY_TEXTS
from skillgate.measure.cache import Cache, in_git
from skillgate.measure.cost import Estimate
from skillgate.measure.evidence import Blocked, Evidence, Obstacle
from skillgate.measure.harness import Harness
from skillgate.measure.rates import Need
from skillgate.measure.source import Source
from skillgate.reports.check_result import of_skill
from skillgate.reports.mending import MendResult, SkillMend, Step
from skillgate.skills.skill import Entry

# The gate stops at the first losses that it proves, so a confirmation can bring others to light.
_MOST_ROUNDS = 4
# Far above the gate's own numbers. The search chooses a text for its luck, so the gate must not read the same runs.
_FIRST_RUN_NUMBER = 100_000


@dataclass(kw_only=True)
class _Repair:
    """How far one skill's mend has come."""

    # What the first check said of it.
    refused: Outcome
    # What the last check said, which is of `wording`, and that check.
    outcome: Outcome
    checked: Checked
    wording: Wording = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    given_up: MendResult | None = None
    # What stopped the search itself.
    obstacle: Obstacle | None = None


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
        # The runs of the searches alone.
        self.search_runs = 0

    def run(self) -> list[SkillMend]:
        """Searches and confirms by turns, until a round brings no new text."""
        confirmed: dict[str, Wording] = {}
        for round_number in itertools.count():
            to_search = []
            for repair in self._open_repairs().values():
                outcome = repair.outcome
                if outcome.overall.verdict is Verdict.UNMEASURED:
                    # `on-unmeasured` may let a commit through, but it makes no text a mend.
                    repair.given_up = MendResult.UNMEASURED
                elif round_number < _MOST_ROUNDS and outcome.lost_to_wording:
                    to_search.append(repair)
                elif outcome.exit_code:
                    repair.given_up = MendResult.NOT_FOUND if repair.wording else MendResult.NOT_WORDING
            for repairs in _by_runner(to_search):
                self._search(repairs)

            # One that was given up will not be written, so the others are confirmed beside its refused text.
            wordings = {file: repair.wording for file, repair in self._open_repairs().items() if repair.wording}
            if not wordings or wordings == confirmed:
                break
            self._preview.progress.notice("confirming the result with the whole gate")
            checked = self._preview.check(wordings)
            outcomes = worst_of(checked)
            for file, repair in self._open_repairs().items():
                if file in outcomes:
                    repair.outcome, repair.checked = outcomes[file], checked
            confirmed = wordings

        results = []
        for repair in self._repairs.values():
            is_unchanged = repair.outcome.overall.verdict is Verdict.UNCHANGED and not repair.wording
            if not is_unchanged or repair.refused.scope.selected.is_named:
                results.append(self._result(repair))
        return results

    def _open_repairs(self) -> dict[str, _Repair]:
        return {file: repair for file, repair in self._repairs.items() if not repair.given_up}

    def _search(self, repairs: Sequence[_Repair]) -> None:
        """Runs the searches of one runner side by side, and gives each repair its new wording, or gives it up."""
        searches = [Search(repair.outcome) for repair in repairs]
        runs_before = self._preview.budget.runs
        with self._source(repairs[0].outcome) as source:
            need = _need_of(searches, source)
            if need.runs:
                try:
                    source.afford(need)
                except Blocked as blocked:
                    source.halt(blocked.obstacle)
            evidence = pursue(lambda runs: [asked for one in searches for asked in one.open_questions(runs)], source)
        self.search_runs += self._preview.budget.runs - runs_before

        for repair, search in zip(repairs, searches, strict=True):
            if questions := search.open_questions(evidence):
                repair.given_up = MendResult.UNMEASURED
                repair.obstacle = judge(questions, evidence)[questions[0]].obstacle
                continue
            edit = search.edit
            needed = search.needed(evidence)
            mended = edit.entry(needed)
            refused = repair.outcome.change.after.entry
            assert refused
            new_texts = _differing(mended, refused)
            if not new_texts:
                repair.given_up = MendResult.NOT_FOUND
                continue
            repair.wording = {**repair.wording, **new_texts}
            for number in sorted([*needed, *edit.to_make_room(needed)]):
                repair.steps.append(Step(edit.fields[number], *edit.phrases[number], needed.get(number, [])))
            if not _differing(mended, search.old):
                repair.given_up = MendResult.ONLY_OLD_TEXT

    def _result(self, repair: _Repair) -> SkillMend:
        result = repair.given_up or (MendResult.MENDED if repair.wording else MendResult.NOT_REFUSED)
        # The refusal still stands, unless the last check passed or was itself unmeasured.
        if result is MendResult.MENDED or (result is MendResult.UNMEASURED and not repair.obstacle):
            verdict = of_skill(repair.outcome, repair.checked)
        else:
            verdict = of_skill(repair.refused, self.first)
        return SkillMend(
            skill=repair.refused.change.after,
            result=result,
            verdict=verdict,
            wording=repair.wording if result is MendResult.MENDED else {},
            steps=repair.steps if result in (MendResult.MENDED, MendResult.ONLY_OLD_TEXT) else [],
            obstacle=repair.obstacle or repair.outcome.overall.obstacle,
        )

    def estimate(self) -> Estimate:
        """What `run` would spend. Where the verdict is still to be measured, the search is unknown, and left out."""
        estimate = self.first.estimate or Estimate()
        stand_ins = {}
        for repairs in _by_runner(repair for repair in self._repairs.values() if repair.outcome.lost_to_wording):
            searches = [Search(repair.outcome) for repair in repairs]
            with self._source(repairs[0].outcome) as source:
                estimate = source.estimate(_need_of(searches, source)).plus(estimate)
            for repair, search in zip(repairs, searches, strict=True):
                # A text that no recording or cache knows stands for the result.
                stand_ins[repair.outcome.change.after.file] = {"description": search.old.description[:-1]}
        if stand_ins:
            estimate = estimate.plus(self._preview.check(stand_ins).estimate or Estimate())
        return estimate

    @contextmanager
    def _source(self, outcome: Outcome) -> Iterator[Source]:
        """Runs by the runner that gave this outcome, within the limits of the whole call."""
        preview = self._preview
        settings = outcome.change.catalog.settings
        runs = Cache(in_git(preview.snapshots.repository.common_dir), preview.progress.notice)
        with Harness(settings, preview.progress, is_dry=preview.request.dry_run, budget=preview.budget) as harness:
            yield Source(harness, runs)


def _by_runner(repairs: Iterable[_Repair]) -> Iterable[list[_Repair]]:
    found: dict[str, list[_Repair]] = {}
    for repair in repairs:
        found.setdefault(repair.outcome.scope.runner, []).append(repair)
    return found.values()


def _differing(entry: Entry, other: Entry) -> dict[str, str]:
    """The texts of `entry`, by field, that are not those of `other`."""
    return {name: getattr(entry, name) for name in ENTRY_TEXTS if getattr(entry, name) != getattr(other, name)}


class Search:
    """Turns the tests that `narrowing` wants for one refusal into questions, and their runs into its results."""

    def __init__(self, outcome: Outcome) -> None:
        change = outcome.change
        refusal = outcome.overall
        question = refusal.question
        assert question and question.before and change.after.listed
        self.old = question.before
        self.edit = Edit(self.old, change.after.listed)
        # The search is played again from its start whenever a run comes in.
        self._entry = cache(self.edit.entry)
        self._question = cache(self._question_for)

        lost = outcome.lost_to_wording
        group = Group(question.group, change.catalog)
        self._listings = Listings(group, most_probes=0)
        if refusal.reading and refusal.reading.comparison:
            # Those that the gate listed with it.
            siblings = self._listings.as_recorded(question.name, refusal.reading.comparison.sides.siblings)
        else:
            siblings = self._listings.siblings(change.after.listed, [case.prompt for case in lost])
        owners = {case.owner for case in lost if case.owner in group}
        self._siblings = sorted(owners.union(siblings))
        self._contexts = group.contexts(owners) | {item.case.prompt: item.case.context for item in change.cases}
        # A recording can hold a case whose files or earlier turns are gone, and that cannot be run.
        self._cases = {case.key: case for case in lost if case.prompt == case.query or case.prompt in self._contexts}

    def open_questions(self, evidence: Evidence) -> list[Question]:
        """Those that it needs answered next. Empty if the evidence takes it to its end."""
        try:
            self.needed(evidence)
        except Untested as untested:
            return [self._question(test) for test in untested.tests]
        return []

    def needed(self, evidence: Evidence) -> dict[int, list[CaseResult]]:
        """The numbers of the phrases to undo, each with the cases that need it. It may raise `Untested`."""

        def is_back(test: PhraseTest) -> bool | None:
            if not self._entry(test.undone).description:
                # No agent lists a skill that has no description.
                return False
            question = self._question(test)
            answer = judge([question], evidence)[question]
            if answer.obstacle:
                return None
            case = self._cases[test.case]
            tally = answer.cases[0].candidate
            return tally is not None and narrowing.rates_of(case).is_back(tally.good(case.should_trigger))

        return narrowing.needed(list(self._cases.values()), lambda case: self.edit.likeliest_first(case.query), is_back)

    def _question_for(self, test: PhraseTest) -> Question:
        case = self._cases[test.case]
        entry = self._entry(test.undone)
        listing = self._listings.stage(self._siblings, entry, entry, as_before=False).new
        # A stolen query is back once its owner has it again.
        name = case.owner or entry.name
        context = self._contexts.get(case.prompt, NO_CONTEXT)
        asked = TrialCase(
            case.prompt,
            case.should_trigger,
            name,
            name,
            alternatives=case.alternatives,
            watched=(name,),
            context=context,
        )
        first_number = _FIRST_RUN_NUMBER + test.repeat * narrowing.MOST_RUNS
        return one_prompt(listing, asked, narrowing.rates_of(case).schedule, first_number)

    def need(self, source: Source) -> Need:
        """The runs that it takes: at the least, and as expected."""
        phrases = len(self.edit.phrases)
        fewest_tests, expected_tests = narrowing.number_of_tests(phrases, len(self._cases))
        if not fewest_tests:
            return Need()
        case = next(iter(self._cases.values()))
        likelier_half = frozenset(self.edit.likeliest_first(case.query)[: phrases // 2])
        one_test = foresee([self._question(PhraseTest(likelier_half, case.key, 0))], source).need
        return one_test._replace(
            runs=one_test.runs * fewest_tests, expected_runs=round(one_test.runs * expected_tests * NOISE_OF_A_SURVEY)
        )


def _need_of(searches: Sequence[Search], source: Source) -> Need:
    """The runs of all of them, priced as those of the largest."""
    needs = [search.need(source) for search in searches]
    largest = max(needs, key=lambda one: one.runs)
    return largest._replace(runs=sum(one.runs for one in needs), expected_runs=sum(one.expected_runs for one in needs))
