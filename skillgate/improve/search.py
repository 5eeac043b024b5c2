"""The searches of `mend`: each refusal's lost cases, run on texts between the new one and the old."""

from collections.abc import Sequence

from skillgate.changes.group import Group
from skillgate.evals.prompts import NO_WORKSPACE
from skillgate.gate import losses
from skillgate.gate.collect import collect, foresee
from skillgate.gate.forecast import NOISE_OF_A_SURVEY
from skillgate.gate.listings import Listings
from skillgate.gate.outcome import Outcome
from skillgate.improve import narrowing
from skillgate.improve.edits import Edit
from skillgate.improve.narrowing import Test, Untested
from skillgate.improve.surveys import survey
from skillgate.judge.question import Case, Question
from skillgate.judge.result import CaseResult
from skillgate.judge.rule import judge
from skillgate.judge.verdict import Answer
from skillgate.measure.evidence import Blocked, Obstacle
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
        self._results: dict[Test, bool] = {}

        group = Group(question.group, change.catalog)
        lost = losses.of_wording(outcome)
        owners = {case.owner for case in lost if case.owner in group}
        self._listings = Listings(group, most_probes=0)
        self._siblings = sorted(owners.union(self._siblings_in(answer, question.name, change.after.listed, lost)))
        self._workspaces = group.workspaces(owners) | {item.case.prompt: item.case.workspace for item in change.cases}
        self._cases = {case.key: case for case in lost if self._can_be_run(case)}

    def _siblings_in(self, refusal: Answer, name: str, entry: Entry, lost: Sequence[CaseResult]) -> Sequence[str]:
        """Those that the gate listed with it, if that is known. Otherwise those nearest to the lost cases."""
        if refusal.reading and refusal.reading.comparison:
            return self._listings.as_recorded(name, refusal.reading.comparison.sides.siblings)
        return self._listings.siblings(entry, [case.prompt for case in lost])

    def _can_be_run(self, case: CaseResult) -> bool:
        """A recording can hold a case whose files are gone."""
        return not case.workspace or case.prompt in self._workspaces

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
        one_question = foresee([self.question(Test(frozenset(likelier_half), first_case.key, 0))], source).need
        return one_question._replace(
            runs=one_question.runs * fewest_questions,
            expected_runs=round(one_question.runs * expected_questions * NOISE_OF_A_SURVEY),
        )

    def next_tests(self) -> Sequence[Test]:
        """Empty once it has ended."""
        while not self.obstacle:
            try:
                self.needed = narrowing.needed(list(self._cases.values()), self._likeliest_first, self._results)
                break
            except Untested as untested:
                # No agent lists a skill that has no description.
                unlisted = [test for test in untested.tests if not self.edit.entry(test.undone).description]
                if not unlisted:
                    return untested.tests
                self._results |= dict.fromkeys(unlisted, False)
        return ()

    def _likeliest_first(self, case: CaseResult) -> list[int]:
        return self.edit.likeliest_first(case.query)

    def question(self, test: Test) -> Question:
        case = self._cases[test.case]
        entry = self.edit.entry(test.undone)
        listing = self._listings.stage(self._siblings, entry, entry, as_before=False).new
        # A stolen query is back once its owner has it again.
        name = case.owner or entry.name
        workspace = self._workspaces.get(case.prompt, NO_WORKSPACE)
        asked = Case(case.prompt, case.should_trigger, name, name, alternatives=case.alternatives, workspace=workspace)
        first_number = _FIRST_NUMBER + test.repeat * narrowing.MOST_RUNS
        return survey(listing, asked, narrowing.rates_of(case).schedule, first_number)

    def take(self, test: Test, answer: Answer) -> None:
        if answer.obstacle:
            self.obstacle = self.obstacle or answer.obstacle
            return
        case = self._cases[test.case]
        tally = answer.cases[0].candidate
        self._results[test] = tally is not None and narrowing.rates_of(case).is_back(tally.good(case.should_trigger))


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
    while asked := {search.question(test): (search, test) for search in searches for test in search.next_tests()}:
        questions = list(asked)
        answers = judge(questions, collect(questions, source))
        for question, (search, test) in asked.items():
            search.take(test, answers[question])
