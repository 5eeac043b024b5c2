"""`tune`: a search for a better description, with the output of skill-creator's run_loop.py.

`Tuner` has a model propose texts, and scores each as `eval` does. `Gate` says what `check` has against one.
"""

import os
import random
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from skillgate.changes.cases import required
from skillgate.changes.changes import Changes
from skillgate.errors import FAILED, PASSED, UNMEASURED, SkillgateError, Unmeasured
from skillgate.evals.prompts import with_history
from skillgate.gate.collect import collect
from skillgate.gate.listings import Cases, own_cases, trial_of
from skillgate.gate.outcome import Checked
from skillgate.gate.request import Mode, Request
from skillgate.improve.evaluate import Score, Subject, has_true_positive
from skillgate.improve.preview import Preview, worst_of
from skillgate.judge import survey, verdict
from skillgate.judge.question import Match, Purpose, Question
from skillgate.judge.result import CaseResult, Verdict
from skillgate.judge.standard import Standard
from skillgate.judge.verdict import Answer, Matches, judge
from skillgate.lint import rules
from skillgate.lint.fields import MOST_DESCRIPTION
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.digests import digest
from skillgate.measure.evidence import Blocked
from skillgate.measure.source import Source
from skillgate.repo.git import Repository
from skillgate.reports.check_result import of_skill
from skillgate.reports.layout import is_failure
from skillgate.reports.limits import with_the_mend
from skillgate.reports.plain import count
from skillgate.reports.reasons import reason
from skillgate.skills import frontmatter, skill
from skillgate.skills.skill import Entry

_SEED = 42
_PROMPT = """\
An agent decides whether to load a skill from its name and description alone. Write a better description for \
the skill "{name}". Say what it does and when to use it. Cover the intent behind the failures below, and do \
not copy their wording or claim anything new for the skill. Keep under {most} characters.

Present description:
{description}

Requests that should load the skill, and did not:
{missed}

Requests that loaded it, and should not:
{stray}

Tried already:
{tried}

Reply with the new description between <description> and </description>."""


class Ending(NamedTuple):
    reason: str
    exit_code: int


class Refusal(NamedTuple):
    reason: str
    # The cases that it was refused for.
    cases: Sequence[CaseResult] = ()


@dataclass
class Attempt:
    """A description that was tried, with its scores on the training cases and on the held-out ones."""

    entry: Entry
    # Both are empty if it was rejected before any run.
    train: Sequence[Score] = ()
    test: Sequence[Score] = ()
    # Why it cannot win.
    refusal: Refusal | None = None

    @property
    def rejected(self) -> str | None:
        return self.refusal.reason if self.refusal else None

    @property
    def scores(self) -> list[Score]:
        return [*self.train, *self.test]

    @property
    def merit(self) -> int:
        """The attempt with the highest wins."""
        return _passes(self.test or self.train)

    @property
    def failures(self) -> list[tuple[str, bool]]:
        """What the proposer is told of: each query that went wrong, and whether it should load the skill.

        That takes in the held-out cases that the gate refuses it for, as no text can win without them.
        """
        found = [(with_history(score.prompt), score.should_trigger) for score in self.train if not score.passes]
        if self.refusal:
            found += [
                (with_history(case.prompt), case.should_trigger and not case.owner) for case in self.refusal.cases
            ]
        return list(dict.fromkeys(found))

    def data(self, iteration: int) -> dict[str, Any]:
        data: dict[str, Any] = {
            "iteration": iteration,
            "description": self.entry.description,
            "rejected": self.rejected,
        }
        for part, scores in (("train", self.train), ("test", self.test)):
            figures = {
                f"{part}_passed": _passes(scores),
                f"{part}_failed": len(scores) - _passes(scores),
                f"{part}_total": len(scores),
                f"{part}_results": [score.data() for score in scores],
            }
            data |= figures if scores else dict.fromkeys(figures)
        return data


def _passes(scores: Iterable[Score]) -> int:
    return sum(score.passes is True for score in scores)


class Tuner:
    def __init__(
        self, subject: Subject, source: Source, gate: "Gate", *, runs: int, threshold: float, holdout: float
    ) -> None:
        # A text that no recording or cache knows stands for each proposal.
        self._stand_in = subject.entry._replace(description=f"{subject.entry.description} (reworded)")
        # Among the same siblings, the gate can use the runs that have scored a text.
        self._subject = replace(subject, siblings_in_the_gate=gate.siblings(self._stand_in))
        self._source = source
        self._gate = gate
        self._schedule = survey.at_least(runs)
        self._threshold = threshold
        self._held_out = _held_out(subject.by_prompt, holdout)
        # The original comes first.
        self.history: list[Attempt] = []

    def run(self, iterations: int) -> Ending:
        try:
            return self._search(iterations)
        except Unmeasured as error:
            return Ending(f"unmeasured: {error}", UNMEASURED)
        except Blocked as blocked:
            obstacle = blocked.obstacle
            harness = self._source.harness
            if obstacle.is_limit:
                # A limit is explained by what the whole search takes, not the one step that met it.
                obstacle = obstacle._replace(estimate=self.estimate(iterations).after(harness.budget.spent))
            return Ending(f"unmeasured: {with_the_mend(obstacle, harness.settings)}", UNMEASURED)

    def _search(self, iterations: int) -> Ending:
        original = self._measure(self._subject.entry)
        self.history.append(original)
        if not has_true_positive(original.scores):
            why = "no positive case triggers the skill, so there is nothing to improve on"
            return Ending(f"zero_baseline: {why}", FAILED)
        original.refusal = self._gate.refusal(original)

        while (start := self._best_in_training()).failures and len(self.history) < iterations:
            self.history.append(self._attempt(self._propose(start)))

        best = self._best()
        if not best:
            why = f"the gate passes no text that was tried. Of the original it says, {original.rejected}"
            return Ending(f"refused: {why}", FAILED)
        if start.failures:
            return Ending(f"max_iterations ({iterations})", PASSED)
        tried = len(self.history)
        if failed := len(best.scores) - _passes(best.scores):
            return Ending(f"train_passed (iteration {tried}): the best text fails {count(failed, 'case')}", PASSED)
        return Ending(f"all_passed (iteration {tried})", PASSED)

    def _propose(self, start: Attempt) -> Entry:
        """Has the model reword `start`. The description is empty if its reply holds none."""

        def listed(texts: Iterable[str]) -> str:
            return "\n".join(f"- {text}" for text in texts) or "(none)"

        prompt = _PROMPT.format(
            name=start.entry.name,
            most=MOST_DESCRIPTION,
            description=start.entry.description,
            missed=listed(query for query, should_load in start.failures if should_load),
            stray=listed(query for query, should_load in start.failures if not should_load),
            tried=listed(attempt.entry.description[:MOST_DESCRIPTION] for attempt in self.history),
        )
        # The reply is cached, so that a second call makes the same proposals and can reuse their runs.
        source = self._source
        agent = source.evidence.agent
        assert agent
        key = digest(["proposals", source.harness.settings.runner, agent.model, self._subject.entry])
        reply = source.cache.read(key).get(digest(prompt))
        if not isinstance(reply, str):
            reply = source.harness.complete(prompt)
            source.cache.add(key, digest(prompt), reply)
        descriptions = re.findall(r"<description>(.*?)</description>", reply, re.DOTALL) or [""]
        return start.entry._replace(description=" ".join(descriptions[-1].split()))

    def _attempt(self, proposal: Entry) -> Attempt:
        if any(proposal == earlier.entry for earlier in self.history):
            return Attempt(proposal, refusal=Refusal("it was tried already"))
        if finding := _first_lint_finding(proposal):
            return Attempt(proposal, refusal=Refusal(finding))
        before = self.history[0].scores
        dead = {score.prompt for score in before if not score.tally.good(score.should_trigger).hits}
        attempt = self._measure(proposal, dead)

        # The gate costs runs. It is asked about a text that could win, or that could lead the search astray.
        best = self._best()
        would_win = not best or attempt.merit > best.merit
        has_lost_a_case = any(old.passes and not new.passes for old, new in zip(before, attempt.scores, strict=True))
        if would_win or has_lost_a_case:
            attempt.refusal = self._gate.refusal(attempt)
        return attempt

    def _measure(self, entry: Entry, dead: Collection[str] = ()) -> Attempt:
        scores, obstacle = self._subject.score(entry, self._source, self._schedule, self._threshold, dead)
        if obstacle:
            raise Blocked(obstacle)
        return Attempt(
            entry,
            train=[score for score in scores if score.prompt not in self._held_out],
            test=[score for score in scores if score.prompt in self._held_out],
        )

    def _best(self) -> Attempt | None:
        """Of equals the first, so the original stays unless it is beaten."""
        eligible = [attempt for attempt in self.history if not attempt.refusal]
        return max(eligible, key=lambda attempt: attempt.merit, default=None)

    def _best_in_training(self) -> Attempt:
        """Where the next proposal starts: of equals the last. The held-out scores have no say, or they would leak."""
        eligible = [attempt for attempt in reversed(self.history) if not attempt.refusal]
        return max(eligible, key=lambda attempt: _passes(attempt.train), default=self.history[0])

    @property
    def winner(self) -> Entry:
        """The original, if nothing beat it."""
        best = self._best()
        return best.entry if best else self._subject.entry

    @property
    def note(self) -> str:
        if self.winner == self._subject.entry:
            return "The original description is kept."
        return "The held-out score chose the winner, so it is optimistic. Confirm it on new queries."

    def data(self, ending: Ending) -> dict[str, Any]:
        best = self._best()
        return {
            "exit_reason": ending.reason,
            "original_description": self._subject.entry.description,
            "best_description": self.winner.description,
            "best_score": f"{best.merit}/{len(best.test or best.train)}" if best else None,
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
        # The description stands in it twice: as the present one, and as one that was tried.
        prompt_size = len(_PROMPT) + 2 * len(original.description)

        to_vet_the_original, of_the_gate = self._gate.foresee(original)
        to_score_the_original = self._subject.need(original, self._source, self._schedule, beside=of_the_gate)
        to_score_a_proposal = self._subject.need(self._stand_in, self._source, self._schedule)
        to_search = to_score_a_proposal._replace(
            runs=to_score_the_original.runs,
            expected_runs=to_score_the_original.expected_runs + proposals_left * to_score_a_proposal.expected_runs,
            prompts=(prompt_size,) * proposals_left,
            spare=proposals_left,
        )
        estimate = self._source.estimate(to_search).plus(to_vet_the_original)
        if not proposals_left:
            return estimate
        to_vet_a_winner, _ = self._gate.foresee(self._stand_in)
        return estimate.plus(to_vet_a_winner._replace(least_runs=0, planned=Amount()))


def _held_out(cases: Cases, share: float) -> set[str]:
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


def _first_lint_finding(entry: Entry) -> str | None:
    """Lints a SKILL.md that has these texts."""
    description, when_to_use = frontmatter.quote(entry.description), frontmatter.quote(entry.when_to_use)
    text = f"---\nname: proposal\ndescription: {description}\nwhen_to_use: {when_to_use}\n---"
    findings = rules.of_frontmatter(skill.load("proposal/SKILL.md", text.encode(errors="replace")))
    return next((f"{finding.rule}: {finding.message}" for finding in findings), None)


class Gate:
    """Asks `check` about a text. Where no check sees the skill or its cases, it applies the same rules itself.

    Its calls raise `Blocked` or `Unmeasured` where there is no verdict.
    """

    def __init__(self, subject: Subject, source: Source, repository: Repository | None, request: Request) -> None:
        self._subject = subject
        self._source = source
        # None outside a repository, or where the skill is ignored or excluded.
        self._preview: Preview | None = None
        root = subject.catalog.snapshot.root
        folder = subject.skill.folder
        # No text can be put into a frontmatter that cannot be read.
        if repository and os.path.samefile(repository.root, root) and subject.skill.block.root:
            for_this_skill = request._replace(paths=(os.path.join(root, folder),))
            preview = Preview(repository, for_this_skill, source.harness.progress, source.harness.budget)
            if folder in Changes(preview.snapshots).after.files:
                self._preview = preview
        if request.base and not self._preview:
            raise SkillgateError(
                f"--base needs a skill that git and the settings let check see, and {subject.skill.path} is none"
            )

    def refusal(self, attempt: Attempt) -> Refusal | None:
        subject = self._subject
        check_has_the_cases = self._preview and subject.cases == subject.catalog.eval_set(subject.skill.folder).cases

        if not check_has_the_cases and attempt.entry != subject.entry:
            # With probes, as a wider description may win by taking its siblings' queries.
            question = Question(
                entry=attempt.entry,
                group=subject.listings.group.path,
                purpose=Purpose.EDIT,
                before=subject.entry,
                cases=own_cases(attempt.entry, subject.by_prompt),
                stage=lambda asked: trial_of(asked, subject.listings, with_probes=True),
            )
            answer = judge([question], collect([question], self._source))[question]
            if answer.verdict is not Verdict.PASS:
                return _refusal(answer, reason(answer))

        if self._preview:
            checked = self._check(attempt.entry)
            outcome = worst_of(checked)[subject.skill.file]
            # `on-unmeasured` may let a commit through, but no text wins by it.
            if outcome.exit_code or outcome.overall.verdict is Verdict.UNMEASURED:
                return _refusal(outcome.overall, of_skill(outcome, checked).reason)
            if check_has_the_cases and outcome.is_measured:
                return None

        # No check has applied min-recall and the required cases to these cases.
        cases = [CaseResult(score.prompt, score.should_trigger, None, score.tally) for score in attempt.scores]
        standard = Standard(subject.catalog.settings.min_recall, required=required(subject.cases))
        answer = verdict.by_losses(cases, standard)
        return None if answer.verdict is Verdict.PASS else _refusal(answer, reason(answer))

    def foresee(self, entry: Entry) -> tuple[Estimate, Matches]:
        """What `check` would spend on it, and its questions for this runner. Only a dry run can ask that for free."""
        if not self._preview or not self._preview.request.dry_run:
            return Estimate(), {}
        checked = self._check(entry)
        return checked.estimate or Estimate(), self._of_this_runner(checked)

    def siblings(self, entry: Entry) -> Sequence[str]:
        """Those that `check` would list with it. Empty if there is no choice, or no such check."""
        listings = self._subject.listings
        can_be_reworded = "description" in self._subject.skill.block.fields
        if not self._preview or listings.fits or not can_be_reworded:
            return ()
        for question in self._of_this_runner(self._check(entry, Mode.REPLAY)):
            if (question.name, question.group) == (entry.name, listings.group.path):
                return listings.as_recorded(entry.name, question.trial.sides.siblings)
        return ()

    def _check(self, entry: Entry, mode: Mode | None = None) -> Checked:
        assert self._preview
        own = self._subject.skill
        wordings = {} if entry == own.entry else {own.file: {"description": entry.description}}
        return self._preview.check(wordings, mode=mode)

    def _of_this_runner(self, checked: Checked) -> Matches:
        matches: dict[Question, Match] = {}
        for outcome in checked.outcomes:
            if outcome.scope.runner == self._source.harness.settings.runner:
                matches |= outcome.matches
        return matches


def _refusal(answer: Answer, why: str) -> Refusal:
    """For an answer that is no pass. It raises for one that is unmeasured, which is no fault of the text."""
    if answer.verdict is Verdict.UNMEASURED:
        raise Blocked(answer.obstacle) if answer.obstacle else Unmeasured(why)
    failing = list(filter(is_failure, answer.cases))
    if answer.under is not None:
        # Every positive that missed a run has a part in a recall under the floor.
        positives = [case for case in answer.cases if case.is_own and case.should_trigger and not is_failure(case)]
        failing += [case for case in positives if case.candidate and case.candidate.rate < 1]
    return Refusal(f"{answer.verdict}: {why}", failing)
