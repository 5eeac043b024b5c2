"""What a candidate is held to besides its baseline, and which losses were accepted."""

from collections.abc import Mapping
from typing import NamedTuple

from skillgate.judge.result import Figures, Key, Tally


class Acceptance(NamedTuple):
    reason: str
    # HEAD when it was given, and the digest of what was accepted. Format 1 has no such digest.
    commit: str
    candidate: str = ""
    # Digests of the baselines that it was given against.
    against: tuple[str, ...] = ()
    # What the lost cases had fallen to.
    cases: Mapping[Key, Tally] = {}
    # Positive queries that the skill is now hidden from.
    hidden: tuple[str, ...] = ()
    under_min_recall: bool = False
    # The plugins, folders and agents that no longer load the skill.
    unloaded: tuple[str, ...] = ()

    @property
    def identity(self) -> tuple[str, str]:
        """It stays the same acceptance when its reason is corrected, or one of its cases is repaired."""
        return self.commit, self.candidate


class Standard(NamedTuple):
    min_recall: float = 0.0
    # Those in force, oldest first.
    accepted: tuple[Acceptance, ...] = ()
    # Whether one of them was given for this very candidate.
    is_accepted: bool = False

    def covering(self, key: Key, should_trigger: bool) -> Acceptance | None:
        """The first to let the case fall as far as it may."""
        if not self.accepted:
            return None
        covering = [given for given in self.accepted if key in given.cases]
        return min(covering, key=lambda given: given.cases[key].good(should_trigger).rate, default=None)

    def is_missed_by(self, figures: Figures | None) -> bool:
        """Recall is a sum of fractions, so one that meets the floor may be computed a hair below it."""
        if not figures or figures.recall is None:
            return False
        return figures.recall < self.min_recall - 1e-9
