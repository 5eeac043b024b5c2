"""A description that `tune` has tried, with its scores on the training cases and on the held-out ones."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from skillgate.errors import SkillgateError
from skillgate.evals.prompts import with_history
from skillgate.gate.trials import Cases
from skillgate.improve.scores import Score, count_passes
from skillgate.improve.vetting import Refusal
from skillgate.judge.result import CaseResult
from skillgate.skills.skill import Entry

_SEED = 42


def held_out(cases: Cases, share: float) -> set[str]:
    """The prompts that the proposer is not to see: this share of each label, but one at least, and never all."""
    positives = sorted(prompt for prompt, item in cases.items() if item.case.should_trigger)
    negatives = sorted(cases.keys() - positives)
    if len(positives) < 2:
        raise SkillgateError("tune needs at least two positive cases: one to learn from, one to hold out")
    if not share:
        return set()
    generator = random.Random(_SEED)
    chosen: set[str] = set()
    for prompts in (positives, negatives):
        generator.shuffle(prompts)
        wanted = max(1, round(len(prompts) * share))
        chosen.update(prompts[: min(wanted, len(prompts) - 1)])
    return chosen


class Failure(NamedTuple):
    query: str
    should_load: bool


@dataclass
class Attempt:
    entry: Entry
    # Both are empty if it was rejected before any run.
    train: Sequence[Score] = ()
    test: Sequence[Score] = ()
    # Why it cannot win.
    refusal: Refusal | None = None

    @property
    def rejected(self) -> str | None:
        if not self.refusal:
            return None
        return self.refusal.reason

    @property
    def scores(self) -> list[Score]:
        return [*self.train, *self.test]

    @property
    def deciding_scores(self) -> Sequence[Score]:
        return self.test or self.train

    @property
    def merit(self) -> int:
        """The attempt with the highest wins."""
        return count_passes(self.deciding_scores)

    @property
    def failures(self) -> list[Failure]:
        """What the proposer is told of.

        That takes in the held-out cases that the gate refuses it for, as no text can win without them.
        """
        found = [Failure(with_history(score.prompt), score.should_trigger) for score in self.train if not score.passes]
        if self.refusal:
            for case in self.refusal.cases:
                found.append(Failure(with_history(case.prompt), should_load=case.should_trigger and not case.owner))
        return list(dict.fromkeys(found))

    @property
    def case_results(self) -> list[CaseResult]:
        """Its scores, as the gate's judge takes them."""
        return [
            CaseResult(prompt=score.prompt, should_trigger=score.should_trigger, baseline=None, candidate=score.tally)
            for score in self.scores
        ]

    def fails_a_case_that_passed(self, earlier: "Attempt") -> bool:
        return any(old.passes and not new.passes for old, new in zip(earlier.scores, self.scores, strict=True))

    def data(self, iteration: int) -> dict[str, Any]:
        return {
            "iteration": iteration,
            "description": self.entry.description,
            "rejected": self.rejected,
            **_scores_data("train", self.train),
            **_scores_data("test", self.test),
        }


def _scores_data(prefix: str, scores: Sequence[Score]) -> dict[str, Any]:
    passed = count_passes(scores)
    data = {
        f"{prefix}_passed": passed,
        f"{prefix}_failed": len(scores) - passed,
        f"{prefix}_total": len(scores),
        f"{prefix}_results": [score.data() for score in scores],
    }
    if not scores:
        return dict.fromkeys(data, None)
    return data
