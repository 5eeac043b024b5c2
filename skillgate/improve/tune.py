"""Searching for a better description, with the output of skill-creator's run_loop.py."""

import random
import re
from dataclasses import dataclass, field
from typing import Any

from skillgate.errors import FAILED, PASSED, UNMEASURED, SkillgateError, Unmeasured
from skillgate.gate.staging import Cases
from skillgate.improve.evaluate import Subject, has_true_positive, measure, need, prompt_in
from skillgate.improve.vetting import Gate, Refusal
from skillgate.judge import survey
from skillgate.judge.result import CaseResult, Tally
from skillgate.lint import rules
from skillgate.lint.entry import MOST_DESCRIPTION
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.digests import digest
from skillgate.measure.obstacle import Blocked, Obstacle
from skillgate.measure.source import Source
from skillgate.reports.limits import with_the_mend
from skillgate.reports.plain import count
from skillgate.skills import frontmatter
from skillgate.skills import skill as skills
from skillgate.skills.skill import Entry

_SEED = 42
OPTIMISTIC = "The held-out score chose the winner, so it is optimistic. Confirm it on new queries."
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


def split(cases: Cases, holdout: float) -> set[str]:
    """The held-out queries: a share of each label, leaving at least one of it on each side."""
    generator = random.Random(_SEED)
    held: set[str] = set()
    for label in (True, False):
        group = sorted(prompt for prompt, item in cases.items() if item.case.should_trigger == label)
        if label and len(group) < 2:
            raise SkillgateError("tune needs at least two positive cases: one to learn from, one to hold out")
        generator.shuffle(group)
        held.update(group[: min(max(1, round(len(group) * holdout)), len(group) - 1)] if holdout else ())
    return held


@dataclass
class Attempt:
    entry: Entry
    train: list[dict[str, Any]] = field(default_factory=list)
    test: list[dict[str, Any]] = field(default_factory=list)
    # Why it cannot win.
    refusal: Refusal | None = None

    @property
    def rejected(self) -> str | None:
        return self.refusal.reason if self.refusal else None

    @property
    def failures(self) -> list[tuple[str, bool]]:
        """What the proposer is told of: each query, and whether it should load the skill.

        That takes in the held-out ones that the gate refuses it for, as no text can win without them.
        """
        found = [(item["query"], item["should_trigger"]) for item in self.train if not item["pass"]]
        refused_for = self.refusal.cases if self.refusal else ()
        found += [(case.query, case.should_trigger and not case.owner) for case in refused_for]
        return list(dict.fromkeys(found))

    @property
    def surveyed(self) -> list[CaseResult]:
        tallies = ((item, Tally(item["triggers"], item["runs"])) for item in self.train + self.test)
        return [CaseResult(prompt_in(item), item["should_trigger"], None, tally) for item, tally in tallies]

    @property
    def deciding(self) -> list[dict[str, Any]]:
        return self.test or self.train

    def data(self, number: int) -> dict[str, Any]:
        report = {"iteration": number, "description": self.entry.description, "rejected": self.rejected}
        scores = {
            f"{half}_{key}": value if rows else None
            for half, rows in (("train", self.train), ("test", self.test))
            for key, value in {
                "passed": _passed(rows),
                "failed": len(rows) - _passed(rows),
                "total": len(rows),
                "results": rows,
            }.items()
        }
        return {**report, **scores}


def _passed(rows: list[dict[str, Any]]) -> int:
    return sum(bool(item["pass"]) for item in rows)


class Search:
    def __init__(
        self, subject: Subject, source: Source, gate: Gate, *, runs: int, threshold: float, holdout: float
    ) -> None:
        self._gate = gate
        self._subject = subject
        self._source = source
        self._schedule = survey.at_least(runs)
        self._threshold = threshold
        self._held_out = split(subject.by_prompt, holdout)
        self.history: list[Attempt] = []

    @property
    def best(self) -> Attempt | None:
        """The first of the highest, so the original stays unless it is beaten."""
        eligible = [attempt for attempt in self.history if not attempt.rejected]
        return max(eligible, key=lambda attempt: _passed(attempt.deciding), default=None)

    def estimate(self, iterations: int) -> Estimate:
        """At the least the original is measured, and passes. It is expected to try every iteration, with one winner."""
        subject, source = self._subject, self._source
        vetting, tasks = self._gate.foresee(subject.entry)
        original = need(subject, subject.entry, source, self._schedule, tasks)
        unseen = subject.entry._replace(description=f"{subject.entry.description} (reworded)")
        proposal = need(subject, unseen, source, self._schedule)
        proposals = max(iterations - max(len(self.history), 1), 0)
        prompts = (len(_PROMPT) + 2 * len(subject.entry.description),) * proposals
        expected = original.expected_runs + proposals * proposal.expected_runs
        search = proposal._replace(runs=original.runs, expected_runs=expected, prompts=prompts, spare=proposals)
        estimate = source.estimate(search).plus(vetting)
        if proposals:
            of_a_winner, _ = self._gate.foresee(unseen)
            estimate = estimate.plus(of_a_winner._replace(least_runs=0, planned=Amount()))
        return estimate

    def _explained(self, obstacle: Obstacle, iterations: int) -> str:
        harness = self._source.harness
        if obstacle.is_limit:
            obstacle = obstacle._replace(estimate=self.estimate(iterations).after(harness.budget.spent))
        return with_the_mend(obstacle, harness.settings)

    def run(self, iterations: int) -> tuple[dict[str, Any], int]:
        try:
            ending, code = self._iterate(iterations)
        except Blocked as blocked:
            ending, code = f"unmeasured: {self._explained(blocked.obstacle, iterations)}", UNMEASURED
        except Unmeasured as error:
            ending, code = f"unmeasured: {error}", UNMEASURED
        best, original = self.best, self._subject.entry
        won = bool(best and best.entry != original)
        return {
            "exit_reason": ending,
            "original_description": original.description,
            "best_description": (best.entry if best else original).description,
            "best_score": f"{_passed(best.deciding)}/{len(best.deciding)}" if best else None,
            "iterations_run": len(self.history),
            "train_size": len(self._subject.by_prompt) - len(self._held_out),
            "test_size": len(self._held_out),
            "note": OPTIMISTIC if won else "The original description is kept.",
            "history": [attempt.data(number) for number, attempt in enumerate(self.history, 1)],
        }, code

    def _iterate(self, iterations: int) -> tuple[str, int]:
        original = self._measure(self._subject.entry)
        self.history.append(original)
        if not has_true_positive(original.train + original.test):
            return (
                "zero_baseline: no positive case triggers the skill, so there is nothing to improve on",
                FAILED,
            )
        original.refusal = self._gate.refusal(original.entry, original.surveyed)
        while (leader := self._leader()).failures and len(self.history) < iterations:
            self.history.append(self._try(self._propose(leader), original))
        best = self.best
        if not best:
            return (
                f"refused: the gate passes no text that was tried. Of the original it says, {original.rejected}",
                FAILED,
            )
        if leader.failures:
            return f"max_iterations ({iterations})", PASSED
        if failed := len(best.surveyed) - _passed(best.train + best.test):
            return f"train_passed (iteration {len(self.history)}): the best text fails {count(failed, 'case')}", PASSED
        return f"all_passed (iteration {len(self.history)})", PASSED

    def _leader(self) -> Attempt:
        """The next proposal starts from the training scores alone, or the held-out ones would leak into it."""
        eligible = [attempt for attempt in reversed(self.history) if not attempt.rejected]
        return max(eligible or self.history[:1], key=lambda attempt: _passed(attempt.train))

    def _measure(self, entry: Entry) -> Attempt:
        rows, obstacle = measure(self._subject, entry, self._source, schedule=self._schedule, threshold=self._threshold)
        if obstacle:
            raise Blocked(obstacle)
        train = [row for row in rows if prompt_in(row) not in self._held_out]
        return Attempt(entry, train, test=[row for row in rows if prompt_in(row) in self._held_out])

    def _propose(self, leader: Attempt) -> Entry:
        def listed(texts: list[str]) -> str:
            return "\n".join(f"- {text}" for text in texts) or "(none)"

        prompt = _PROMPT.format(
            name=leader.entry.name,
            most=MOST_DESCRIPTION,
            description=leader.entry.description,
            missed=listed([query for query, should_load in leader.failures if should_load]),
            stray=listed([query for query, should_load in leader.failures if not should_load]),
            tried=listed([attempt.entry.description[:MOST_DESCRIPTION] for attempt in self.history]),
        )
        harness, cache, agent = self._source.harness, self._source.cache, self._source.evidence.agent
        assert agent
        key, slot = digest(["proposals", harness.settings.runner, agent.model, self._subject.entry]), digest(prompt)
        reply = cache.read(key).get(slot)
        if not isinstance(reply, str):
            reply = harness.complete(prompt)
            cache.add(key, slot, reply)
        found = re.findall(r"<description>(.*?)</description>", reply, re.DOTALL)
        return leader.entry._replace(description=" ".join(found[-1].split()) if found else "")

    def _try(self, entry: Entry, original: Attempt) -> Attempt:
        if any(entry == attempt.entry for attempt in self.history):
            return Attempt(entry, refusal=Refusal("it was tried already"))
        if fault := _lint(entry):
            return Attempt(entry, refusal=Refusal(fault))
        attempt = self._measure(entry)
        would_win = not self.best or _passed(attempt.deciding) > _passed(self.best.deciding)
        if would_win or _fails_more(attempt, original):
            attempt.refusal = self._gate.refusal(entry, attempt.surveyed)
        return attempt


def _fails_more(attempt: Attempt, original: Attempt) -> bool:
    compared = zip(original.train + original.test, attempt.train + attempt.test, strict=True)
    return any(old["pass"] and not new["pass"] for old, new in compared)


def _lint(entry: Entry) -> str | None:
    fields = f"description: {frontmatter.quote(entry.description)}\nwhen_to_use: {frontmatter.quote(entry.when_to_use)}"
    proposal = skills.load("proposal/SKILL.md", f"---\nname: proposal\n{fields}\n---".encode(errors="replace"))
    return next((f"{found.rule}: {found.message}" for found in rules.of_frontmatter(proposal)), None)
