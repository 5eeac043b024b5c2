"""The searches of `mend`: each refusal's lost cases, run on texts between the new one and the old."""

from collections.abc import Sequence
from functools import cache, partial

from skillgate.changes.group import Group
from skillgate.evals.prompts import NO_CONTEXT
from skillgate.gate import losses
from skillgate.gate.collect import foresee, pursue
from skillgate.gate.forecast import NOISE_OF_A_SURVEY
from skillgate.gate.listings import Listings
from skillgate.gate.outcome import Outcome
from skillgate.improve import narrowing
from skillgate.improve.edits import Edit
from skillgate.improve.narrowing import Test, Untested
from skillgate.improve.surveys import survey
from skillgate.judge.question import Question, TrialCase
from skillgate.judge.result import CaseResult
from skillgate.judge.rule import judge
from skillgate.judge.verdict import Answer
from skillgate.measure.evidence import Blocked, Evidence, Obstacle
from skillgate.measure.rates import Need
from skillgate.measure.source import Source
from skillgate.skills.skill import Entry

# Far above the gate's own numbers. The search chooses a text for its luck, so the gate must not read the same runs.
_FIRST_NUMBER = 100_000


class Search:
    """For an outcome that has losses of wording."""

    def __init__(self, outcome: Outcome) -> None:
        change = outcome.change
        answer = outcome.overall
        question = answer.question
        assert question and question.before and change.after.listed
        self.old = question.before
        self.edit = Edit(self.old, change.after.listed)
        # Once it has ended: the numbers of the phrases to undo, each with the cases that need it, or what stopped it.
        self.needed: dict[int, list[CaseResult]] = {}
        self.obstacle: Obstacle | None = None
        # The search is played again from its start whenever a run comes in.
        self._entry = cache(self.edit.entry)
        self._question = cache(self._question_for)

        group = Group(question.group, change.catalog)
        lost = losses.of_wording(outcome)
        owners = {case.owner for case in lost if case.owner in group}
        self._listings = Listings(group, most_probes=0)
        self._siblings = sorted(owners.union(self._siblings_in(answer, question.name, change.after.listed, lost)))
        self._contexts = group.contexts(owners) | {item.case.prompt: item.case.context for item in change.cases}
        self._cases = {case.key: case for case in lost if self._can_be_run(case)}

    def _siblings_in(self, refusal: Answer, name: str, entry: Entry, lost: Sequence[CaseResult]) -> Sequence[str]:
        """Those that the gate listed with it, if that is known. Otherwise those nearest to the lost cases."""
        if refusal.reading and refusal.reading.comparison:
            return self._listings.as_recorded(name, refusal.reading.comparison.sides.siblings)
        return self._listings.siblings(entry, [case.prompt for case in lost])

    def _can_be_run(self, case: CaseResult) -> bool:
        """A recording can hold a case whose files or earlier turns are gone."""
        return case.prompt == case.query or case.prompt in self._contexts

    def need(self, source: Source) -> Need:
        """At the least, one phrase brings every case back. It is expected that each has a phrase of its own."""
        if not self._cases:
            return Need()
        phrases = len(self.edit.phrases)
        cases = len(self._cases)
        fewest_questions = narrowing.questions(phrases, cases)
        if not fewest_questions:
            return Need()
        to_find_each_phrase = cases * narrowing.questions(phrases, 1)
        to_drop_needless_ones = cases * min(cases - 1, phrases)
        expected_questions = to_find_each_phrase + to_drop_needless_ones

        first_case = next(iter(self._cases.values()))
        likelier_half = self.edit.likeliest_first(first_case.query)[: phrases // 2]
        one_question = foresee([self._question(Test(frozenset(likelier_half), first_case.key, 0))], source).need
        return one_question._replace(
            runs=one_question.runs * fewest_questions,
            expected_runs=round(one_question.runs * expected_questions * NOISE_OF_A_SURVEY),
        )

    def open_questions(self, evidence: Evidence) -> list[Question]:
        """Empty if the evidence takes it to its end."""
        try:
            self._needed_by(evidence)
        except Untested as untested:
            return [self._question(test) for test in untested.tests]
        return []

    def conclude(self, evidence: Evidence) -> None:
        """Once no more runs will come."""
        if questions := self.open_questions(evidence):
            self.obstacle = judge(questions, evidence)[questions[0]].obstacle
        else:
            self.needed = self._needed_by(evidence)

    def _needed_by(self, evidence: Evidence) -> dict[int, list[CaseResult]]:
        return narrowing.needed(list(self._cases.values()), self._likeliest_first, partial(self._is_back, evidence))

    def _is_back(self, evidence: Evidence, test: Test) -> bool | None:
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

    def _likeliest_first(self, case: CaseResult) -> list[int]:
        return self.edit.likeliest_first(case.query)

    def _question_for(self, test: Test) -> Question:
        case = self._cases[test.case]
        entry = self._entry(test.undone)
        listing = self._listings.stage(self._siblings, entry, entry, as_before=False).new
        # A stolen query is back once its owner has it again.
        name = case.owner or entry.name
        context = self._contexts.get(case.prompt, NO_CONTEXT)
        asked = TrialCase(case.prompt, case.should_trigger, name, name, alternatives=case.alternatives, context=context)
        first_number = _FIRST_NUMBER + test.repeat * narrowing.MOST_RUNS
        return survey(listing, asked, narrowing.rates_of(case).schedule, first_number)


def need_of(searches: Sequence[Search], source: Source) -> Need:
    needs = [search.need(source) for search in searches]
    largest = max(needs, key=lambda one: one.runs)
    return largest._replace(runs=sum(one.runs for one in needs), expected_runs=sum(one.expected_runs for one in needs))


def run_side_by_side(searches: Sequence[Search], source: Source) -> None:
    """Until each has ended."""
    whole = need_of(searches, source)
    if whole.runs:
        try:
            source.afford(whole)
        except Blocked as blocked:
            source.halt(blocked.obstacle)
    evidence = pursue(lambda so_far: [asked for search in searches for asked in search.open_questions(so_far)], source)
    for search in searches:
        search.conclude(evidence)
