"""Searching for a better description, with the output of skill-creator's run_loop.py."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from skillgate.errors import FAILED, PASSED, UNMEASURED, Unmeasured
from skillgate.improve import attempts, proposals, scores
from skillgate.improve.attempts import Attempt
from skillgate.improve.subject import Subject
from skillgate.improve.vetting import Gate, Refusal
from skillgate.judge import survey
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.evidence import Blocked, Obstacle
from skillgate.measure.source import Source
from skillgate.reports.limits import with_the_mend
from skillgate.reports.plain import count
from skillgate.skills.skill import Entry


class Ending(NamedTuple):
    reason: str
    exit_code: int


class Tuner:
    def __init__(
        self, subject: Subject, source: Source, gate: Gate, *, runs: int, threshold: float, holdout: float
    ) -> None:
        # A text that no recording or cache knows stands for each proposal.
        self._stand_in = subject.entry._replace(description=f"{subject.entry.description} (reworded)")
        # Among the same siblings, the gate can use the runs that have scored a text.
        self._subject = replace(subject, siblings_in_the_gate=gate.siblings(self._stand_in))
        self._source = source
        self._gate = gate
        self._schedule = survey.at_least(runs)
        self._threshold = threshold
        self._held_out = attempts.held_out(subject.by_prompt, holdout)
        # The original comes first.
        self.history: list[Attempt] = []

    def run(self, iterations: int) -> Ending:
        try:
            return self._search(iterations)
        except Blocked as blocked:
            return Ending(f"unmeasured: {self._explained(blocked.obstacle, iterations)}", UNMEASURED)
        except Unmeasured as error:
            return Ending(f"unmeasured: {error}", UNMEASURED)

    def _search(self, iterations: int) -> Ending:
        original = self._measure(self._subject.entry)
        self.history.append(original)
        if not scores.has_true_positive(original.scores):
            reason = "zero_baseline: no positive case triggers the skill, so there is nothing to improve on"
            return Ending(reason, FAILED)
        original.refusal = self._gate.refusal(original.entry, original.case_results)

        while len(self.history) < iterations:
            start = self._best_in_training()
            if not start.failures:
                break
            proposal = proposals.propose(start, self.history, self._source)
            self.history.append(self._attempt(proposal))
        return self._ending(iterations)

    def _attempt(self, proposal: Entry) -> Attempt:
        if any(proposal == earlier.entry for earlier in self.history):
            return Attempt(proposal, refusal=Refusal("it was tried already"))
        if finding := proposals.lint(proposal):
            return Attempt(proposal, refusal=Refusal(finding))
        attempt = self._measure(proposal, dead={score.prompt for score in self.history[0].scores if score.is_dead})
        # The gate costs runs. It is asked about a text that could win, or that could lead the search astray.
        would_win = not self._best or attempt.merit > self._best.merit
        if would_win or attempt.fails_a_case_that_passed(self.history[0]):
            attempt.refusal = self._gate.refusal(proposal, attempt.case_results)
        return attempt

    def _measure(self, entry: Entry, dead: Collection[str] = ()) -> Attempt:
        found, obstacle = scores.by_model(
            self._subject, entry, self._source, schedule=self._schedule, threshold=self._threshold, dead=dead
        )
        if obstacle:
            raise Blocked(obstacle)
        return Attempt(
            entry,
            train=[score for score in found if score.prompt not in self._held_out],
            test=[score for score in found if score.prompt in self._held_out],
        )

    def _ending(self, iterations: int) -> Ending:
        best = self._best
        if not best:
            why = self.history[0].rejected
            return Ending(f"refused: the gate passes no text that was tried. Of the original it says, {why}", FAILED)
        if self._best_in_training().failures:
            return Ending(f"max_iterations ({iterations})", PASSED)
        tried = len(self.history)
        if failed := len(best.scores) - scores.count_passes(best.scores):
            return Ending(f"train_passed (iteration {tried}): the best text fails {count(failed, 'case')}", PASSED)
        return Ending(f"all_passed (iteration {tried})", PASSED)

    @property
    def _eligible(self) -> list[Attempt]:
        return [attempt for attempt in self.history if not attempt.rejected]

    @property
    def _best(self) -> Attempt | None:
        """Of equals the first, so the original stays unless it is beaten."""
        return max(self._eligible, key=lambda attempt: attempt.merit, default=None)

    def _best_in_training(self) -> Attempt:
        """Where the next proposal starts: of equals the last. The held-out scores have no say, or they would leak."""
        latest_first = reversed(self._eligible)
        return max(latest_first, key=lambda attempt: scores.count_passes(attempt.train), default=self.history[0])

    @property
    def winner(self) -> Entry:
        """The original, if nothing beat it."""
        if not self._best:
            return self._subject.entry
        return self._best.entry

    @property
    def note(self) -> str:
        if self.winner == self._subject.entry:
            return "The original description is kept."
        return "The held-out score chose the winner, so it is optimistic. Confirm it on new queries."

    def data(self, ending: Ending) -> dict[str, Any]:
        best_score = None
        if self._best:
            best_score = f"{self._best.merit}/{len(self._best.deciding_scores)}"
        return {
            "exit_reason": ending.reason,
            "original_description": self._subject.entry.description,
            "best_description": self.winner.description,
            "best_score": best_score,
            "iterations_run": len(self.history),
            "train_size": len(self._subject.by_prompt) - len(self._held_out),
            "test_size": len(self._held_out),
            "note": self.note,
            "history": [attempt.data(iteration) for iteration, attempt in enumerate(self.history, 1)],
        }

    def estimate(self, iterations: int) -> Estimate:
        """At the least the original is measured, and passes. It is expected to try every iteration, with one winner."""
        original = self._subject.entry
        proposals_left = max(iterations - max(len(self.history), 1), 0)

        to_vet_the_original, of_the_gate = self._gate.foresee(original)
        to_score_the_original = scores.need(self._subject, original, self._source, self._schedule, beside=of_the_gate)
        to_score_a_proposal = scores.need(self._subject, self._stand_in, self._source, self._schedule)
        to_search = to_score_a_proposal._replace(
            runs=to_score_the_original.runs,
            expected_runs=to_score_the_original.expected_runs + proposals_left * to_score_a_proposal.expected_runs,
            prompts=(proposals.expected_prompt_size(original),) * proposals_left,
            spare=proposals_left,
        )
        estimate = self._source.estimate(to_search).plus(to_vet_the_original)
        if not proposals_left:
            return estimate
        to_vet_a_winner, _ = self._gate.foresee(self._stand_in)
        return estimate.plus(to_vet_a_winner._replace(least_runs=0, planned=Amount()))

    def _explained(self, obstacle: Obstacle, iterations: int) -> str:
        """A limit is explained by what the whole search takes, not the one step that met it."""
        harness = self._source.harness
        if obstacle.is_limit:
            obstacle = obstacle._replace(estimate=self.estimate(iterations).after(harness.budget.spent))
        return with_the_mend(obstacle, harness.settings)
