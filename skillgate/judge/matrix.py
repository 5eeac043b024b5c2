"""Who gets whose queries in one group. A run counts once: for the owner if it chose that, else for its first choice."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import methodcaller
from typing import NamedTuple

from skillgate.judge.result import CaseResult

NO_SKILL = ""


class Routed(NamedTuple):
    """One positive case."""

    prompt: str
    # Runs, by the skill that they count for.
    runs: Mapping[str, int]
    # Siblings that may have it: it is their positive too, or allows them.
    heirs: tuple[str, ...] = ()

    def share(self, skill: str) -> float:
        return self.runs.get(skill, 0) / sum(self.runs.values())


def of_case(case: CaseResult, owner: str) -> dict[str, int] | None:
    """None if its runs do not say where the misses went: it was a negative, or they name the takers with no counts."""
    if not case.candidate or not case.should_trigger or (case.taken_by and not case.went_to):
        return None
    hits, runs = case.candidate
    hits -= sum(case.went_to.get(name, 0) for name in case.alternatives)
    counts = {owner: hits, **case.went_to, NO_SKILL: runs - hits - sum(case.went_to.values())}
    return {skill: count for skill, count in counts.items() if count}


class Pair(NamedTuple):
    owner: str
    chosen: str
    # Of the owner's queries.
    share: float
    # Those that went astray, the worst first.
    cases: Sequence[Routed]


@dataclass(frozen=True, eq=False)
class Matrix:
    group: str
    # Every skill that the agent lists.
    skills: Sequence[str]
    # By owner. Only for those that were measured.
    cases: Mapping[str, Sequence[Routed]]
    # Of those that the call is about: the ones with no positive case.
    unasked: Sequence[str] = ()

    def runs(self, owner: str) -> Counter[str]:
        return sum((Counter(case.runs) for case in self.cases[owner]), Counter())

    @cached_property
    def shares(self) -> dict[str, dict[str, float]]:
        """By owner and choice. Rates are averaged, and not runs: a recording has more runs of a shaky case."""
        return {
            owner: {chosen: sum(case.share(chosen) for case in cases) / len(cases) for chosen in self.runs(owner)}
            for owner, cases in self.cases.items()
        }

    @cached_property
    def pairs(self) -> list[Pair]:
        """The worst first."""
        pairs = []
        for owner, cases in self.cases.items():
            for chosen in self.shares[owner].keys() - {owner}:
                if astray := [case for case in cases if chosen in case.runs and chosen not in case.heirs]:
                    astray.sort(key=methodcaller("share", chosen), reverse=True)
                    share = sum(case.share(chosen) for case in astray) / len(cases)
                    pairs.append(Pair(owner=owner, chosen=chosen, share=share, cases=astray))
        return sorted(pairs, key=lambda pair: (-pair.share, pair.chosen == NO_SKILL, pair.owner, pair.chosen))

    @cached_property
    def unreached(self) -> list[str]:
        """No run counts for them, whether of their own queries or of another's."""
        reached = {chosen for shares in self.shares.values() for chosen in shares}
        return sorted({*self.cases, *self.unasked} - reached)

    @cached_property
    def troubled(self) -> list[str]:
        """The skills of the pairs, the worst first. So two that are mixed up mostly stand side by side."""
        names = (name for pair in self.pairs for name in (pair.owner, pair.chosen))
        return [name for name in dict.fromkeys(names) if name != NO_SKILL]
