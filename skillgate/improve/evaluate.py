"""Measuring one description, with the output of skill-creator's run_eval.py."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skillgate.errors import FAILED, PASSED, UNMEASURED
from skillgate.improve import scores
from skillgate.improve.scores import Score
from skillgate.improve.subject import Subject
from skillgate.judge import survey
from skillgate.judge.result import Figures, figures
from skillgate.measure.cost import Estimate
from skillgate.measure.source import Source
from skillgate.reports.limits import with_the_mend
from skillgate.runners import MATCHER
from skillgate.skills.skill import Entry

_NO_FIGURES = Figures(None, None, None)


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    entry: Entry
    scores: Sequence[Score]
    # By prompt: how many of its runs gave no answer.
    inconclusive: Mapping[str, int]
    exit_code: int
    error: str | None

    def data(self) -> dict[str, Any]:
        return {
            "skill_name": self.entry.name,
            "description": self.entry.description,
            "results": [{**score.data(), "inconclusive": self.inconclusive[score.prompt]} for score in self.scores],
            "summary": self._summary(),
            "error": self.error,
        }

    def _summary(self) -> dict[str, Any]:
        outcomes = [score.passes for score in self.scores]
        found = self._figures()
        return {
            "total": len(outcomes),
            "passed": outcomes.count(True),
            "failed": outcomes.count(False),
            "inconclusive": outcomes.count(None),
            "inconclusive_runs": sum(self.inconclusive[score.prompt] for score in self.scores),
            "recall": found.recall,
            "precision": found.precision,
        }

    def _figures(self) -> Figures:
        if self.exit_code == UNMEASURED:
            # Figures of only some of the cases would mislead.
            return _NO_FIGURES
        return figures([(score.should_trigger, score.tally.rate) for score in self.scores]) or _NO_FIGURES


def estimate(subject: Subject, source: Source, *, runs: int) -> Estimate:
    if source.harness.settings.runner == MATCHER:
        return Estimate()
    return source.estimate(scores.need(subject, subject.entry, source, survey.fixed(runs)))


def evaluate(subject: Subject, source: Source, *, runs: int, threshold: float) -> Evaluation:
    settings = source.harness.settings
    obstacle = None
    if settings.runner == MATCHER:
        found = scores.by_matcher(subject, threshold=threshold)
    else:
        schedule = survey.fixed(runs)
        found, obstacle = scores.by_model(subject, subject.entry, source, schedule=schedule, threshold=threshold)

    if obstacle:
        exit_code = UNMEASURED
        error = with_the_mend(obstacle, settings)
    elif not scores.has_true_positive(found):
        exit_code = FAILED
        error = "no positive case triggers the skill"
    else:
        exit_code = PASSED
        error = None
    return Evaluation(
        entry=subject.entry, scores=found, inconclusive=source.inconclusive, exit_code=exit_code, error=error
    )
