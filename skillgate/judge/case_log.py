"""The runs of one case that a sampling rule has read so far."""

from enum import StrEnum

from skillgate.agents.run import Chosen
from skillgate.judge.odds import Score
from skillgate.judge.result import CaseResult, Status, Tally
from skillgate.judge.task import Case, Runs


class Side(StrEnum):
    """Which listing a run is made on. A pair is one run on each."""

    OLD = "old"
    NEW = "new"
    PAIR = "pair"


class CaseLog:
    """Its sums are kept up as runs are added, since a rule asks for them at every step."""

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
        # The old side's score includes the earlier runs.
        self.old_score: Score = (0, 0)
        self.new_score: Score = (0, 0)
        if self.earlier:
            self.old_score = self.earlier.good(case.should_trigger)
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
            self._add_pair(*runs)

    def _add_pair(self, old: Chosen, new: Chosen) -> None:
        self.pairs.append((old, new))
        was_good = self._score_old(old)
        is_good = self._score_new(new)
        if was_good and not is_good:
            self.worse += 1
        if is_good and not was_good:
            self.better += 1

    def _score_old(self, chosen: Chosen) -> bool:
        """Whether the run was good."""
        hit = self.case.old_name in chosen
        is_good = hit == self.case.should_trigger
        self.old_hits.append(hit)
        good, runs = self.old_score
        self.old_score = (good + is_good, runs + 1)
        return is_good

    def _score_new(self, chosen: Chosen) -> bool:
        """Whether the run was good. A positive that goes to a sibling which has it too is no loss."""
        case = self.case
        hit = case.name in chosen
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

    def hits(self, side: Side) -> list[bool]:
        return self.new_hits if side is Side.NEW else self.old_hits

    def from_recording(self, side: Side, number: int) -> tuple[Chosen, ...] | None:
        recorded = self.recorded
        if side is Side.NEW and number < len(recorded.new):
            return (recorded.new[number],)
        if side is Side.OLD and number < len(recorded.old):
            return (recorded.old[number],)
        if side is Side.PAIR and number < len(recorded.pairs):
            return recorded.pairs[number]
        return None

    @property
    def old_tally(self) -> Tally | None:
        """Today's runs where there are any: the model may have drifted since the earlier ones."""
        if self.old_hits:
            return Tally(sum(self.old_hits), len(self.old_hits))
        return self.earlier

    @property
    def new_tally(self) -> Tally:
        return Tally(sum(self.new_hits), len(self.new_hits))

    @property
    def taken_by(self) -> tuple[str, ...]:
        """The one that took most comes first."""
        if not self.takers:
            return ()
        return tuple(sorted(self.takers, key=self.takers.__getitem__, reverse=True))

    @property
    def went_to_an_heir(self) -> bool:
        good, _ = self.new_score
        return self.case.should_trigger and good > sum(self.new_hits)

    def result(self, skill: str) -> CaseResult:
        """`skill` is the one whose thefts are counted."""
        case = self.case
        return CaseResult(
            prompt=case.prompt,
            should_trigger=case.should_trigger,
            baseline=self.old_tally,
            candidate=self.new_tally,
            taken_by=self.taken_by,
            owner=case.owner,
            stolen=self.takers.get(skill, 0),
            edit=case.edit,
            status=self.status,
        )

    def runs(self) -> Runs:
        return Runs(earlier=self.earlier, old=tuple(self.old), new=tuple(self.new), pairs=tuple(self.pairs))
