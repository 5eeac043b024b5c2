"""The search of `mend` for one refusal: its lost cases, run on texts between the new one and the old."""

from collections.abc import Collection, Sequence

from skillgate.changes.group import Group
from skillgate.evals.prompts import NO_WORKSPACE
from skillgate.gate import losses
from skillgate.gate.collect import collect, foresee
from skillgate.gate.forecast import NOISE_OF_A_SURVEY
from skillgate.gate.listings import Listings
from skillgate.gate.outcome import Outcome
from skillgate.improve import narrowing
from skillgate.improve.edits import Edit
from skillgate.improve.surveys import survey
from skillgate.judge.question import Case, Question
from skillgate.judge.result import CaseResult
from skillgate.judge.rule import judge
from skillgate.judge.verdict import Answer
from skillgate.measure.evidence import Blocked
from skillgate.measure.rates import Need
from skillgate.measure.source import Source
from skillgate.skills.skill import Entry

# Far above the gate's own numbers. The search chooses a text for its luck, so the gate must not read the same runs.
_FIRST_NUMBER = 100_000


class Search:
    """For an outcome that has losses of wording. Its calls raise `Blocked`."""

    def __init__(self, outcome: Outcome, source: Source) -> None:
        change = outcome.change
        answer = outcome.overall
        question = answer.question
        assert question and question.before and change.after.listed
        self.old = question.before
        self.edit = Edit(self.old, change.after.listed)
        self._source = source
        self._questions_asked = 0

        group = Group(question.group, change.catalog)
        lost = losses.of_wording(outcome)
        owners = {case.owner for case in lost if case.owner in group}
        self._listings = Listings(group, most_probes=0)
        self._siblings = sorted(owners.union(self._siblings_in(answer, question.name, change.after.listed, lost)))
        self._workspaces = group.workspaces(owners) | {item.case.prompt: item.case.workspace for item in change.cases}
        self._cases = list(filter(self._can_be_run, lost))

    def _siblings_in(self, refusal: Answer, name: str, entry: Entry, lost: Sequence[CaseResult]) -> Sequence[str]:
        """Those that the gate listed with it, if that is known. Otherwise those nearest to the lost cases."""
        if refusal.reading and refusal.reading.comparison:
            return self._listings.as_recorded(name, refusal.reading.comparison.sides.siblings)
        return self._listings.siblings(entry, [case.prompt for case in lost])

    def _can_be_run(self, case: CaseResult) -> bool:
        """A recording can hold a case whose files are gone."""
        return not case.workspace or case.prompt in self._workspaces

    def need(self) -> Need:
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

        first_case = self._cases[0]
        likelier_half = self.edit.likeliest_first(first_case.query)[: phrases // 2]
        one_question = foresee(self._questions(likelier_half, [first_case]), self._source).need
        return one_question._replace(
            runs=one_question.runs * fewest_questions,
            expected_runs=round(one_question.runs * expected_questions * NOISE_OF_A_SURVEY),
        )

    def run(self) -> dict[int, list[CaseResult]]:
        """The numbers of the phrases to undo, each with the cases that need it."""
        need = self.need()
        if need.runs:
            self._source.afford(need)
        return narrowing.needed(self._cases, lambda case: self.edit.likeliest_first(case.query), self._ask)

    def _ask(self, undone: Collection[int], cases: Sequence[CaseResult]) -> list[CaseResult]:
        """Which of the cases are back once these phrases are undone."""
        if not self.edit.entry(undone).description:
            # No agent lists such a skill.
            return []
        questions = self._questions(undone, cases)
        self._questions_asked += 1
        answers = judge(questions, collect(questions, self._source))
        back = []
        for case, question in zip(cases, questions, strict=True):
            if obstacle := answers[question].obstacle:
                raise Blocked(obstacle)
            tally = answers[question].cases[0].candidate
            if tally and narrowing.rates_of(case).is_back(tally.good(case.should_trigger)):
                back.append(case)
        return back

    def _questions(self, undone: Collection[int], cases: Sequence[CaseResult]) -> list[Question]:
        entry = self.edit.entry(undone)
        listing = self._listings.stage(self._siblings, entry, entry, as_before=False).new
        first_number = _FIRST_NUMBER + self._questions_asked * narrowing.MOST_RUNS
        questions = []
        for case in cases:
            # A stolen query is back once its owner has it again.
            name = case.owner or entry.name
            workspace = self._workspaces.get(case.prompt, NO_WORKSPACE)
            asked = Case(
                case.prompt, case.should_trigger, name, name, alternatives=case.alternatives, workspace=workspace
            )
            questions.append(survey(listing, asked, narrowing.rates_of(case).schedule, first_number))
        return questions
