"""Reading a task's runs in order.

A sampling rule is written as if it made its runs, and is played again from the start whenever more have come
in. It reads only those that it asks for, so more runs in the cache never change a verdict.
"""

from collections.abc import Iterable
from enum import Enum

from skillgate.agents.run import Chosen, Usage, total
from skillgate.evals.prompts import NO_WORKSPACE
from skillgate.judge.odds import Score
from skillgate.judge.result import CaseResult, Status, Tally
from skillgate.judge.task import Case, Comparison, Runs, Task
from skillgate.measure.evidence import Evidence, Slot

_NO_RUNS = Runs()


class Side(Enum):
    OLD = "old"
    NEW = "new"
    PAIR = "pair"


class Wanted(Exception):
    """The rule cannot go on without these runs."""

    def __init__(self, slots: Iterable[Slot]) -> None:
        self.slots = tuple(slots)


class Sheet:
    """The runs of one case that have been read so far."""

    def __init__(self, case: Case, recorded: Runs, first_number: int = 0) -> None:
        self.case = case
        self.recorded = recorded
        self.first_number = first_number
        self.earlier = recorded.earlier
        self.old: list[Chosen] = []
        self.new: list[Chosen] = []
        self.pairs: list[tuple[Chosen, Chosen]] = []
        # Each side's runs, alone or in pairs.
        self.old_hits: list[bool] = []
        self.new_hits: list[bool] = []
        # Good runs, and runs. The old side's include the earlier ones.
        self.old_score: Score = self.earlier.good(case.should_trigger) if self.earlier else (0, 0)
        self.new_score: Score = (0, 0)
        # Pairs in which only the old side was good, and only the new.
        self.worse = self.better = 0
        # How often the new side missed a positive, and what it chose then.
        self.misses = 0
        self.takers: dict[str, int] = {}
        self.status = Status.NONE
        # The changed skill that answers for its loss.
        self.blamed = ""

    def add_old(self, chosen: Chosen) -> bool:
        hit = self.case.old_name in chosen
        is_good = hit == self.case.should_trigger
        self.old_hits.append(hit)
        self.old_score = self.old_score[0] + is_good, self.old_score[1] + 1
        return is_good

    def add_new(self, chosen: Chosen) -> bool:
        case = self.case
        hit = case.name in chosen
        is_good = hit == case.should_trigger
        if case.should_trigger and not hit:
            self.misses += 1
            for name in chosen:
                self.takers[name] = self.takers.get(name, 0) + 1
            is_good = any(heir in chosen for heir in case.heirs)
        self.new_hits.append(hit)
        self.new_score = self.new_score[0] + is_good, self.new_score[1] + 1
        return is_good

    def add(self, side: Side, runs: tuple[Chosen, ...]) -> None:
        if side is Side.OLD:
            self.old.append(runs[0])
            self.add_old(runs[0])
        elif side is Side.NEW:
            self.new.append(runs[0])
            self.add_new(runs[0])
        else:
            old, new = runs
            self.pairs.append((old, new))
            was_good, is_good = self.add_old(old), self.add_new(new)
            self.worse += was_good and not is_good
            self.better += is_good and not was_good

    def count(self, side: Side) -> int:
        if side is Side.PAIR:
            return len(self.pairs)
        return len(self.new if side is Side.NEW else self.old)

    def from_recording(self, side: Side, number: int) -> tuple[Chosen, ...] | None:
        if side is Side.PAIR:
            return self.recorded.pairs[number] if number < len(self.recorded.pairs) else None
        runs = self.recorded.new if side is Side.NEW else self.recorded.old
        return (runs[number],) if number < len(runs) else None

    @property
    def old_tally(self) -> Tally | None:
        """Today's runs where there are any: the model may have drifted since the earlier ones."""
        return Tally(sum(self.old_hits), len(self.old_hits)) if self.old_hits else self.earlier

    @property
    def new_tally(self) -> Tally:
        return Tally(sum(self.new_hits), len(self.new_hits))

    @property
    def taken_by(self) -> list[str]:
        """The one that took most comes first."""
        return sorted(self.takers, key=self.takers.__getitem__, reverse=True)

    @property
    def went_to_an_heir(self) -> bool:
        return self.new_score[0] > sum(self.new_hits) and self.case.should_trigger

    def result(self, skill: str) -> CaseResult:
        case = self.case
        return CaseResult(
            case.prompt,
            case.should_trigger,
            baseline=self.old_tally,
            candidate=self.new_tally,
            taken_by=tuple(self.taken_by),
            owner=case.name if case.is_probe else "",
            stolen=self.takers.get(skill, 0),
            edit=case.edit,
            status=self.status,
        )

    def runs(self) -> Runs:
        return Runs(self.earlier, tuple(self.old), tuple(self.new), tuple(self.pairs))


class Reader:
    """Hands out runs by their key: from the task's recording first, then from the evidence."""

    def __init__(self, task: Task, comparison: Comparison, evidence: Evidence) -> None:
        self.task = task
        self.comparison = comparison
        self._evidence = evidence
        self.agent = evidence.agent or comparison.agent
        self._uses_recording = bool(comparison.agent and self.agent and comparison.agent.is_same(self.agent))
        old, new = comparison.sides.old, comparison.sides.new
        self._listings = {Side.OLD: (old,), Side.NEW: (new,), Side.PAIR: (old, new)}
        self._live: dict[Slot, Iterable[Usage]] = {}

    def sheet(self, case: Case) -> Sheet:
        return Sheet(case, self._recorded(case) or _NO_RUNS)

    def sheet_with_earlier_runs(self, case: Case) -> Sheet:
        return Sheet(case, self._recorded(case) or Runs(self._earlier(case)))

    def _recorded(self, case: Case) -> Runs | None:
        return self.comparison.runs.get(case.key) if self._uses_recording else None

    def _earlier(self, case: Case) -> Tally | None:
        """An old miss excuses a new one only if this agent and model made it on the baseline's own listing."""
        earlier = self.task.earlier
        measured = earlier.cases.get(case.key) if earlier else None
        if not earlier or not measured:
            return None
        hits, runs = measured.tally
        is_flawless = hits == (runs if case.should_trigger else 0)
        if is_flawless or earlier.is_of(self.comparison.sides.old, self.agent):
            return measured.tally
        return None

    def read(self, steps: Iterable[tuple[Sheet, Side]]) -> None:
        """The next run or pair for each step. Those that are missing are asked for together."""
        self.read_many((sheet, side, 1) for sheet, side in steps)

    def read_many(self, steps: Iterable[tuple[Sheet, Side, int]]) -> None:
        found, missing = [], []
        for sheet, side, times in steps:
            first = sheet.count(side)
            for number in range(first, first + times):
                runs = sheet.from_recording(side, number) or self._from_evidence(sheet, side, number)
                if isinstance(runs, Slot):
                    missing.append(runs)
                else:
                    found.append((sheet, side, runs))
        if missing:
            raise Wanted(missing)
        for sheet, side, runs in found:
            sheet.add(side, runs)

    def read_pairs_at_hand(self, sheet: Sheet) -> None:
        try:
            while True:
                self.read([(sheet, Side.PAIR)])
        except Wanted:
            return

    def _from_evidence(self, sheet: Sheet, side: Side, number: int) -> tuple[Chosen, ...] | Slot:
        prompt = sheet.case.prompt
        number += self.task.first_number + sheet.first_number
        workspace = self.task.workspaces.get(prompt, NO_WORKSPACE)
        slot = Slot(self._listings[side], prompt, number, self.task.watched.get(prompt, ()), workspace)
        runs = self._evidence.runs.get(slot)
        if runs is None:
            return slot
        self._live[slot] = [run.usage for run in runs]
        return tuple([run.chosen for run in runs])

    @property
    def live_runs(self) -> int:
        return sum(len(slot.listings) for slot in self._live)

    @property
    def usage(self) -> Usage:
        recorded = [self.comparison.usage] if self._uses_recording else []
        return total([*recorded, *(usage for usages in self._live.values() for usage in usages)])

    @property
    def recorded_charges(self) -> tuple[CaseResult, ...]:
        return self.comparison.charges if self._uses_recording else ()
