"""What a candidate must meet besides its baseline, and which losses were accepted."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from skillgate.judge.result import CaseResult, Figures, Key, Tally
from skillgate.judge.survey import RUNS_OF_A_SLIP


class LostKind(Enum):
    CASE = auto()
    # A positive query that the skill is hidden from.
    HIDDEN = auto()
    # A plugin, folder or agent that no longer loads the skill.
    UNLOADED = auto()
    MIN_RECALL = auto()


class Lost(NamedTuple):
    """One thing that an acceptance gives up."""

    kind: LostKind
    # The prompt, or the place.
    name: str = ""
    # For a stolen query, the sibling whose case it is.
    owner: str = ""


MIN_RECALL = Lost(LostKind.MIN_RECALL)


class Acceptance(NamedTuple):
    reason: str
    # HEAD when it was given, and the digest of what was accepted. Format 1 has no such digest.
    commit: str
    candidate: str = ""
    # Digests of the baselines that it was given against.
    against: tuple[str, ...] = ()
    # With what each case had fallen to.
    losses: Mapping[Lost, Tally | None] = {}

    @property
    def identity(self) -> tuple[str, str]:
        """It stays the same acceptance when its reason is corrected, or one of its cases is repaired."""
        return self.commit, self.candidate

    def is_same(self, other: "Acceptance") -> bool:
        """Whether the two were given together, so that they differ at most in their losses and baselines."""
        return self.identity == other.identity and self.reason == other.reason

    @property
    def cases(self) -> dict[Key, Tally]:
        return {Key(lost.name, lost.owner): tally for lost, tally in self.losses.items() if tally}

    @property
    def is_of_runs(self) -> bool:
        """Whether it gives up something that runs showed, and not that the skill is out of reach."""
        return any(lost.kind in (LostKind.CASE, LostKind.MIN_RECALL) for lost in self.losses)

    def names(self, kind: LostKind) -> tuple[str, ...]:
        return tuple(sorted(lost.name for lost in self.losses if lost.kind is kind))


class Standard(NamedTuple):
    min_recall: float = 0.0
    # Those in force, oldest first.
    accepted: tuple[Acceptance, ...] = ()
    # Whether one of them was given for this very candidate.
    is_accepted: bool = False
    # The cases that must be good. No acceptance covers those.
    required: frozenset[Key] = frozenset()

    def covering(self, key: Key, should_trigger: bool) -> Acceptance | None:
        """The acceptance that lets the case fall furthest. Among equals, the oldest."""
        if not self.accepted:
            return None
        covering = [given for given in self.accepted if Lost(LostKind.CASE, *key) in given.losses]
        return min(covering, key=lambda given: given.cases[key].good(should_trigger).rate, default=None)

    def latest_for(self, lost: Lost) -> Acceptance | None:
        return next((given for given in reversed(self.accepted) if lost in given.losses), None)

    def is_unmet(self, case: CaseResult) -> bool:
        """Whether it is required, and is not good in most of its runs."""
        if not self.required or not case.candidate:
            return False
        if Key(case.prompt, case.owner) not in self.required:
            return False
        good = case.candidate.good(case.should_trigger)
        return good.hits * 2 <= good.runs

    def needs_more_runs(self, cases: Iterable[CaseResult]) -> bool:
        """An edit is cleared on a run or two a case. On so few, noise alone could fail a required one."""
        return any(case.candidate and case.candidate.runs < RUNS_OF_A_SLIP for case in filter(self.is_unmet, cases))

    def is_missed_by(self, figures: Figures | None) -> bool:
        """Recall is a sum of fractions, so one that meets the floor may be computed a hair below it."""
        if not figures or figures.recall is None:
            return False
        return figures.recall < self.min_recall - 1e-9
