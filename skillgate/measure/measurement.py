"""The runs of one entry over its cases, with their context."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from skillgate.measure.sampling import Plan, adaptive
from skillgate.skills.skill import Entry

# The skills that one run chose.
Chosen = tuple[str, ...]


def digest(value: object) -> str:
    import hashlib

    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


class Question(NamedTuple):
    query: str
    # For a probe, the sibling whose positive case it is. The run then looks for that sibling.
    owner: str = ""


# Questions with their labels.
Questions = Mapping[Question, bool]


class Tally(NamedTuple):
    hits: int
    runs: int

    @property
    def rate(self) -> float:
        return self.hits / self.runs

    def __str__(self) -> str:
        return f"{self.hits}/{self.runs}"


@dataclass(frozen=True, slots=True)
class Context:
    runner: str
    model: str
    agent_version: str
    siblings: tuple[str, ...]
    siblings_digest: str
    # What the settings asked for, which may be an alias of the model.
    pinned_model: str | None = field(default=None, compare=False)

    def suits(self, pinned_model: str | None) -> bool:
        return pinned_model in (None, self.model, self.pinned_model)

    def differences(self, later: "Context") -> list[str]:
        pairs = {
            "model": (self.model, later.model),
            "agent version": (self.agent_version, later.agent_version),
        }
        found = [f"{what} {old} -> {new}" for what, (old, new) in pairs.items() if old != new]
        return found + ["other siblings"] * (self.siblings_digest != later.siblings_digest)


class Measurement(NamedTuple):
    # None stands for the siblings alone, which is what a new skill's probes are compared with.
    entry: Entry | None
    context: Context
    labels: Questions
    runs: Mapping[Question, tuple[Chosen, ...]]

    def target(self, question: Question) -> str:
        return question.owner or (self.entry.name if self.entry else "")

    def hits(self, question: Question) -> list[bool]:
        target = self.target(question)
        return [target in chosen for chosen in self.runs.get(question, ())]

    def sample(self, question: Question, label: bool, plan: Plan = adaptive) -> tuple[Chosen, ...] | None:
        """The runs that count, or None if the plan wants more."""
        hits = self.hits(question)
        wanted = plan(hits, label)
        return self.runs[question][:wanted] if wanted <= len(hits) else None

    def tally(self, question: Question, label: bool, plan: Plan = adaptive) -> Tally | None:
        hits = self.hits(question)
        wanted = plan(hits, label)
        return Tally(sum(hits[:wanted]), wanted) if wanted <= len(hits) else None

    def lacks(self, questions: Questions) -> list[Question]:
        return [question for question, label in questions.items() if not self.tally(question, label)]

    def is_zero(self, questions: Questions) -> bool:
        positives = [self.tally(question, True) for question, label in questions.items() if label]
        return is_zero([tally for tally in positives if tally])

    def restricted(self, questions: Questions) -> "Measurement":
        kept = {question: label for question, label in questions.items() if self.runs.get(question)}
        return Measurement(self.entry, self.context, kept, {question: self.runs[question] for question in kept})

    @property
    def cases(self) -> dict[Question, bool]:
        return {question: label for question, label in self.labels.items() if not question.owner}

    @property
    def probes(self) -> dict[Question, bool]:
        return {question: True for question in self.labels if question.owner}


def is_zero(positives: list[Tally]) -> bool:
    """No positive hits in most of its runs, so a stray hit does not lift it."""
    return bool(positives) and all(tally.hits * 2 <= tally.runs for tally in positives)
