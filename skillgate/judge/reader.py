"""Reading a task's runs in order.

A sampling rule is written as if it made its runs, and is played again from the start whenever more have come
in. It reads only those that it asks for, so more runs in the cache never change a verdict.
"""

from collections.abc import Iterable
from contextlib import suppress

from skillgate.agents.run import Chosen, Run, Usage, total
from skillgate.evals.prompts import NO_WORKSPACE
from skillgate.judge.case_log import CaseLog, Side
from skillgate.judge.result import CaseResult, Tally
from skillgate.judge.task import Case, Comparison, Runs, Task
from skillgate.measure.evidence import Evidence, Slot

_NO_RUNS = Runs()

# So many more runs of this case, on this side.
Step = tuple[CaseLog, Side, int]


class Wanted(Exception):
    """The rule cannot go on without these runs."""

    def __init__(self, slots: Iterable[Slot]) -> None:
        self.slots = tuple(slots)


class Reader:
    """Hands out runs by their key: from the task's recording first, then from the evidence."""

    def __init__(self, task: Task, comparison: Comparison, evidence: Evidence) -> None:
        self.task = task
        self.comparison = comparison
        self.agent = evidence.agent or comparison.agent
        self._evidence = evidence
        self._uses_recording = self._is_recorded_by_this_agent()
        sides = comparison.sides
        self._listings = {Side.OLD: (sides.old,), Side.NEW: (sides.new,), Side.PAIR: (sides.old, sides.new)}
        self._live: dict[Slot, tuple[Run, ...]] = {}

    def _is_recorded_by_this_agent(self) -> bool:
        if not self.comparison.agent or not self.agent:
            return False
        return self.comparison.agent.is_same(self.agent)

    def log(self, case: Case) -> CaseLog:
        return CaseLog(case, self._recorded(case) or _NO_RUNS)

    def log_with_earlier_runs(self, case: Case) -> CaseLog:
        return CaseLog(case, self._recorded(case) or Runs(self._earlier(case)))

    def _recorded(self, case: Case) -> Runs | None:
        if not self._uses_recording:
            return None
        return self.comparison.runs.get(case.key)

    def _earlier(self, case: Case) -> Tally | None:
        """An old miss excuses a new one only if this agent and model made it on the baseline's own listing."""
        earlier = self.task.earlier
        if not earlier:
            return None
        measured = earlier.cases.get(case.key)
        if not measured:
            return None
        good, runs = measured.tally.good(case.should_trigger)
        if good == runs or earlier.is_of(self.comparison.sides.old, self.agent):
            return measured.tally
        return None

    def read_next(self, logs: Iterable[CaseLog], side: Side) -> None:
        """One more run, or pair, of each case."""
        self.read([(log, side, 1) for log in logs])

    def read(self, steps: Iterable[Step]) -> None:
        """Adds the runs to their logs. If some are missing, it adds none, and raises `Wanted` with all of those."""
        found = []
        missing: list[Slot] = []
        for log, side, times in steps:
            first = log.count(side)
            for number in range(first, first + times):
                runs = log.from_recording(side, number) or self._from_evidence(log, side, number, missing)
                found.append((log, side, runs))
        if missing:
            raise Wanted(missing)
        for log, side, runs in found:
            log.add(side, runs)

    def read_pairs_at_hand(self, log: CaseLog) -> None:
        with suppress(Wanted):
            while True:
                self.read_next([log], Side.PAIR)

    def _from_evidence(self, log: CaseLog, side: Side, number: int, missing: list[Slot]) -> tuple[Chosen, ...]:
        """Empty if the evidence lacks it. Then its slot is added to `missing`."""
        task = self.task
        prompt = log.case.prompt
        slot = Slot(
            listings=self._listings[side],
            prompt=prompt,
            number=task.first_number + log.first_number + number,
            watched=task.watched.get(prompt, ()),
            workspace=task.workspaces.get(prompt, NO_WORKSPACE),
        )
        runs = self._evidence.runs.get(slot)
        if runs is None:
            missing.append(slot)
            return ()
        self._live[slot] = runs
        return tuple([run.chosen for run in runs])

    @property
    def live_runs(self) -> int:
        return sum(map(len, self._live.values()))

    @property
    def usage(self) -> Usage:
        usages = [run.usage for runs in self._live.values() for run in runs]
        if self._uses_recording:
            usages.append(self.comparison.usage)
        return total(usages)

    @property
    def recorded_charges(self) -> tuple[CaseResult, ...]:
        if not self._uses_recording:
            return ()
        return self.comparison.charges
