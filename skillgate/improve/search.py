"""The search of `mend` for one refusal: its lost cases, run on texts between the new one and the old."""

from collections.abc import Collection, Sequence

from skillgate.changes.group import Group
from skillgate.gate import losses
from skillgate.gate.collect import collect, foresee
from skillgate.gate.forecast import NOISE_OF_A_SURVEY
from skillgate.gate.listings import Listings
from skillgate.gate.outcome import Outcome
from skillgate.improve import narrowing
from skillgate.improve.edits import Edit
from skillgate.improve.surveys import survey
from skillgate.judge.result import CaseResult
from skillgate.judge.rule import judge
from skillgate.judge.task import Case, Task
from skillgate.measure.obstacle import Blocked
from skillgate.measure.rates import Need
from skillgate.measure.source import Source

# Far above the gate's own numbers. The search chooses a text for its luck, so the gate must not read the same runs.
_FIRST_NUMBER = 100_000


class Search:
    """For an outcome that has losses of wording. Its calls raise `Blocked`."""

    def __init__(self, outcome: Outcome, source: Source) -> None:
        assert outcome.deciding
        change, (task, judgement) = outcome.plan.change, outcome.deciding
        assert task.before and change.after.listed
        self.old, self._new = task.before, change.after.listed
        self.edit = Edit(self.old, self._new)
        self._source = source
        self._asked = 0
        self._listings = Listings(Group(task.group, change.catalog), most_probes=0)
        group, lost = self._listings.group, losses.of_wording(outcome)
        owners = {case.owner for case in lost if case.owner in group}
        self._workspaces = group.workspaces(owners) | {item.case.prompt: item.case.workspace for item in change.cases}
        # A recording can hold a case whose files are gone.
        self._cases = [case for case in lost if not case.workspace or case.prompt in self._workspaces]
        comparison = judgement.reading and judgement.reading.comparison
        if comparison:
            siblings = self._listings.as_recorded(task.name, comparison.sides.siblings)
        else:
            siblings = self._listings.siblings(self._new, [case.prompt for case in lost])
        self._siblings = sorted(owners.union(siblings))

    def need(self) -> Need:
        """At the least, one phrase brings every case back. It is expected that each has a phrase of its own."""
        phrases, cases = len(self.edit.phrases), len(self._cases)
        fewest = narrowing.questions(phrases, cases) if cases else 0
        if not fewest:
            return Need()
        first = self._tasks(self.edit.likeliest_first(self._cases[0].query)[: phrases // 2], self._cases[:1])
        one = foresee(first, self._source).need
        expected = cases * narrowing.questions(phrases, 1) + cases * min(cases - 1, phrases)
        return one._replace(runs=one.runs * fewest, expected_runs=round(one.runs * expected * NOISE_OF_A_SURVEY))

    def run(self) -> dict[int, list[CaseResult]]:
        if (need := self.need()).runs:
            self._source.afford(need)
        return narrowing.needed(self._cases, lambda case: self.edit.likeliest_first(case.query), self._ask)

    def _ask(self, undone: Collection[int], cases: Sequence[CaseResult]) -> list[CaseResult]:
        if not self.edit.entry(undone).description:
            # No agent lists such a skill.
            return []
        tasks = self._tasks(undone, cases)
        self._asked += 1
        judgements = judge(tasks, collect(tasks, self._source))
        back = []
        for case, task in zip(cases, tasks, strict=True):
            if obstacle := judgements[task].obstacle:
                raise Blocked(obstacle)
            tally = judgements[task].cases[0].candidate
            if tally and narrowing.rates_of(case).is_back(tally.good(case.should_trigger)):
                back.append(case)
        return back

    def _tasks(self, undone: Collection[int], cases: Sequence[CaseResult]) -> list[Task]:
        entry = self.edit.entry(undone)
        listing = self._listings.stage(self._siblings, entry, entry, as_before=False).new
        first_number = _FIRST_NUMBER + self._asked * narrowing.MOST_RUNS
        tasks = []
        for case in cases:
            # A stolen query is back once its owner has it again.
            name = case.owner or entry.name
            asked = [Case(case.prompt, case.should_trigger, name, name)]
            tasks.append(survey(listing, asked, narrowing.rates_of(case).schedule, self._workspaces, first_number))
        return tasks
