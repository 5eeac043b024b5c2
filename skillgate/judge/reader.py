"""Reading a question's runs in order.

A sampling rule is written as if it made its runs, and is played again from the start whenever more have come
in. It reads only those that it asks for, so more runs in the cache never change a verdict.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import StrEnum

from skillgate.agents.run import Chosen, Run, Usage, total
from skillgate.judge.odds import Score
from skillgate.judge.question import Comparison, Question, Runs, Trial, TrialCase
from skillgate.judge.result import CaseResult, Status, Tally, first_choices
from skillgate.measure.evidence import Evidence, Slot


class Side(StrEnum):
    """Which listing a run is made on. A pair is one run on each."""

    OLD = "old"
    NEW = "new"
    PAIR = "pair"


class CaseLog:
    """The runs of one case so far. Its sums are kept up as runs are added, since a rule asks for them at every step."""

    def __init__(self, case: TrialCase, earlier: Tally | None = None, first_number: int = 0) -> None:
        self.case = case
        self.alternatives = case.alternatives
        self.first_number = first_number
        self.earlier = earlier
        self.old: list[Chosen] = []
        self.new: list[Chosen] = []
        self.pairs: list[tuple[Chosen, Chosen]] = []
        # Each side's runs, alone or in pairs.
        self.old_hits: list[bool] = []
        self.new_hits: list[bool] = []
        # The old side's score includes the earlier runs.
        self.old_score: Score = earlier.good(case.should_trigger) if earlier else (0, 0)
        self.new_score: Score = (0, 0)
        # Pairs in which only the old side was good, and only the new.
        self.worse = 0
        self.better = 0
        # How often the new side missed a positive, and what it chose then.
        self.misses = 0
        self.takers: dict[str, int] = {}
        self.status = Status.NONE
        # The changed skill that answers for its loss.
        self.blamed = ""

    def add(self, side: Side, runs: tuple[Chosen, ...]) -> None:
        if side is Side.NEW:
            self.new.append(runs[0])
            self._score_new(runs[0])
        elif side is Side.OLD:
            self.old.append(runs[0])
            self._score_old(runs[0])
        else:
            old, new = runs
            self.pairs.append((old, new))
            was_good, is_good = self._score_old(old), self._score_new(new)
            self.worse += was_good and not is_good
            self.better += is_good and not was_good

    def _is_hit(self, name: str, chosen: Chosen) -> bool:
        return name in chosen or any(other in self.alternatives for other in chosen)

    def _score_old(self, chosen: Chosen) -> bool:
        """Counts the run, and says whether it was good."""
        hit = self._is_hit(self.case.old_name, chosen)
        is_good = hit == self.case.should_trigger
        self.old_hits.append(hit)
        good, runs = self.old_score
        self.old_score = (good + is_good, runs + 1)
        return is_good

    def _score_new(self, chosen: Chosen) -> bool:
        """The same for the new side. A positive that goes to a sibling which has it too is no loss."""
        case = self.case
        hit = self._is_hit(case.name, chosen)
        is_good = hit == case.should_trigger
        if case.should_trigger and not hit:
            self.misses += 1
            for name in chosen:
                self.takers[name] = self.takers.get(name, 0) + 1
            is_good = not set(case.heirs).isdisjoint(chosen)
        self.new_hits.append(hit)
        good, runs = self.new_score
        self.new_score = (good + is_good, runs + 1)
        return is_good

    def count(self, side: Side) -> int:
        if side is Side.NEW:
            return len(self.new)
        if side is Side.OLD:
            return len(self.old)
        return len(self.pairs)

    @property
    def old_tally(self) -> Tally | None:
        """Today's runs where there are any: the model may have drifted since the earlier ones."""
        if self.old_hits:
            return Tally(sum(self.old_hits), len(self.old_hits))
        return self.earlier

    @property
    def has_slipped(self) -> bool:
        """Whether a run on the new side was not good, or went to a sibling that may have the query."""
        return any(hit != self.case.should_trigger for hit in self.new_hits)

    @property
    def new_tally(self) -> Tally:
        return Tally(sum(self.new_hits), len(self.new_hits))

    @property
    def taken_by(self) -> tuple[str, ...]:
        """The one that took most comes first."""
        return tuple(sorted(self.takers, key=self.takers.__getitem__, reverse=True))

    @property
    def went_to_an_heir(self) -> bool:
        good, _ = self.new_score
        return self.case.should_trigger and good > sum(self.new_hits)

    def result(self, skill: str) -> CaseResult:
        """`skill` is the one whose thefts are counted."""
        case = self.case
        went_to = {}
        if self.takers or case.alternatives or not case.should_trigger:
            runs = [*self.new, *(new for _, new in self.pairs)]
            went_to = first_choices(runs, missing=case.name, preferred=case.alternatives)
        stolen = self.takers.get(skill, 0)
        if case.is_probe and not case.should_trigger:
            stolen = self.new_tally.hits
        return CaseResult(
            prompt=case.prompt,
            should_trigger=case.should_trigger,
            baseline=self.old_tally,
            candidate=self.new_tally,
            taken_by=self.taken_by,
            went_to=went_to,
            owner=case.owner,
            stolen=stolen,
            edit=case.edit,
            status=self.status,
            alternatives=case.alternatives,
        )

    def runs(self) -> Runs:
        return Runs(earlier=self.earlier, old=tuple(self.old), new=tuple(self.new), pairs=tuple(self.pairs))


# So many more runs of this case, on this side.
Step = tuple[CaseLog, Side, int]


class Wanted(Exception):
    """The rule cannot go on without these runs. It is likely to want those `ahead` next."""

    def __init__(self, slots: Iterable[Slot], ahead: Iterable[Slot] = ()) -> None:
        self.slots = tuple(slots)
        self.ahead = tuple(ahead)


class RunReader:
    """Hands out runs by their slot. Recorded runs are evidence like any other, if the same agent made them."""

    def __init__(self, question: Question, trial: Trial, evidence: Evidence, recorded: Comparison | None) -> None:
        self.question = question
        self.trial = trial
        self.agent = evidence.agent
        if recorded:
            self.agent = self.agent or recorded.agent
        self.recorded = recorded if recorded and self.agent and recorded.agent.is_same(self.agent) else None
        self.rule = self.recorded.rule if self.recorded else question.rule
        self._can_get_runs = bool(trial.listings) and not evidence.stop and not evidence.given_up
        sides = trial.sides
        self._listings = {Side.OLD: (sides.old,), Side.NEW: (sides.new,), Side.PAIR: (sides.old, sides.new)}
        self._stored = self._by_slot(self.recorded) if self.recorded else {}
        self._fetched = evidence.runs
        self._live: dict[Slot, tuple[Run, ...]] = {}

    def _slot(self, case: TrialCase, side: Side, number: int) -> Slot:
        return Slot(self._listings[side], case.prompt, self.question.first_number + number, case.watched, case.context)

    def _by_slot(self, recorded: Comparison) -> dict[Slot, tuple[Chosen, ...]]:
        stored: dict[Slot, tuple[Chosen, ...]] = {}
        for case in self.trial.cases:
            runs = recorded.runs.get(case.key, Runs())
            for side, listed in ((Side.OLD, zip(runs.old)), (Side.NEW, zip(runs.new)), (Side.PAIR, runs.pairs)):
                for number, chosen in enumerate(listed):
                    stored.setdefault(self._slot(case, side, number), chosen)
        return stored

    def earlier(self, case: TrialCase) -> Tally | None:
        """The count that takes the place of old runs.

        An old miss excuses a new one only if this agent and model made it on the baseline's own listing.
        """
        if self.recorded and case.key in self.recorded.runs:
            return self.recorded.runs[case.key].earlier
        earlier = self.trial.earlier
        if not earlier or case.key not in earlier.cases:
            return None
        tally = earlier.cases[case.key].tally
        if tally.good(case.should_trigger).rate == 1 or earlier.was_run_on(self.trial.sides.old, self.agent):
            return tally
        return None

    def next_slot(self, log: CaseLog, side: Side, later: int = 0) -> Slot:
        return self._slot(log.case, side, log.first_number + log.count(side) + later)

    def each(self, logs: Iterable[CaseLog], steps: Callable[[CaseLog], object]) -> None:
        """Takes each case through these steps as far as its runs go, so that none waits for another's."""
        missing: list[Slot] = []
        for log in logs:
            try:
                steps(log)
            except Wanted as wanted:
                missing += wanted.slots
        if missing:
            raise Wanted(missing)

    def read_next(self, logs: Iterable[CaseLog], side: Side) -> None:
        """One more run, or pair, of each case."""
        self.read([(log, side, 1) for log in logs])

    def read(self, steps: Iterable[Step]) -> None:
        """Adds the runs to their logs. If some are missing, it adds none, and raises `Wanted` with all of those."""
        found = []
        missing = []
        for log, side, times in steps:
            for later in range(times):
                slot = self.next_slot(log, side, later)
                if slot in self._stored:
                    found.append((log, side, self._stored[slot]))
                elif runs := self._fetched.get(slot):
                    self._live[slot] = runs
                    found.append((log, side, tuple([run.chosen for run in runs])))
                else:
                    missing.append(slot)
        if missing:
            raise Wanted(missing)
        for log, side, chosen in found:
            log.add(side, chosen)

    def read_for_the_report(self, logs: Iterable[CaseLog], side: Side) -> None:
        """A run of each that decides nothing, so the verdict does not wait for one that cannot come."""
        try:
            self.each(logs, lambda log: self.read_next([log], side))
        except Wanted:
            if self._can_get_runs:
                raise

    def read_pairs_at_hand(self, log: CaseLog) -> None:
        with suppress(Wanted):
            while True:
                self.read_next([log], Side.PAIR)

    @property
    def live_runs(self) -> int:
        return sum(map(len, self._live.values()))

    @property
    def usage(self) -> Usage:
        usages = [run.usage for runs in self._live.values() for run in runs]
        if self.recorded:
            usages.append(self.recorded.usage)
        return total(usages)
