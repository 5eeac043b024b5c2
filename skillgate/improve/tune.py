"""Searching for a better description, with the output of skill-creator's run_loop.py."""

import random
import re
from dataclasses import dataclass, field
from typing import Any

from skillgate.errors import FAILED, PASSED, UNMEASURED, SkillgateError
from skillgate.gate.collect import collect
from skillgate.gate.staging import Cases
from skillgate.improve.evaluate import Subject, has_true_positive, measure, need
from skillgate.judge import survey
from skillgate.judge.result import Verdict
from skillgate.judge.rule import judge
from skillgate.judge.task import Purpose
from skillgate.lint import rules
from skillgate.lint.entry import MOST_DESCRIPTION
from skillgate.measure.cost import Estimate
from skillgate.measure.digests import digest
from skillgate.measure.obstacle import Blocked, Obstacle
from skillgate.measure.source import Source
from skillgate.repo import files
from skillgate.repo.snapshot import read_disk
from skillgate.reports.limits import with_the_mend
from skillgate.reports.reasons import reason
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
        group = sorted(query for query, item in cases.items() if item.case.should_trigger == label)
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
    rejected: str | None = None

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
    def __init__(self, subject: Subject, source: Source, *, runs: int, threshold: float, holdout: float) -> None:
        self._subject = subject
        self._source = source
        self._schedule = survey.at_least(runs)
        self._threshold = threshold
        self._held_out = split(subject.by_query, holdout)
        self.history: list[Attempt] = []

    @property
    def best(self) -> Attempt | None:
        """The first of the highest, so the original stays unless it is beaten."""
        eligible = [attempt for attempt in self.history if not attempt.rejected]
        return max(eligible, key=lambda attempt: _passed(attempt.deciding), default=None)

    def estimate(self, iterations: int) -> Estimate:
        """At the least the original is measured, and passes. It is expected that every iteration is used."""
        subject, source = self._subject, self._source
        original = need(subject, subject.entry, source, self._schedule)
        unseen = subject.entry._replace(description=f"{subject.entry.description} (reworded)")
        proposal = need(subject, unseen, source, self._schedule)
        proposals = max(iterations - max(len(self.history), 1), 0)
        prompts = (len(_PROMPT) + 2 * len(subject.entry.description),) * proposals
        expected = original.expected_runs + proposals * proposal.expected_runs
        return source.estimate(
            proposal._replace(runs=original.runs, expected_runs=expected, prompts=prompts, spare=proposals)
        )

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
        best, original = self.best, self._subject.entry
        won = bool(best and best.entry != original)
        return {
            "exit_reason": ending,
            "original_description": original.description,
            "best_description": (best.entry if best else original).description,
            "best_score": f"{_passed(best.deciding)}/{len(best.deciding)}" if best else None,
            "iterations_run": len(self.history),
            "train_size": len(self._subject.by_query) - len(self._held_out),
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
        while True:
            # The next proposal starts from the training scores alone, or the held-out ones would leak into it.
            leader = max((a for a in reversed(self.history) if not a.rejected), key=lambda a: _passed(a.train))
            if _passed(leader.train) == len(leader.train):
                return f"all_passed (iteration {len(self.history)})", PASSED
            if len(self.history) >= iterations:
                return f"max_iterations ({iterations})", PASSED
            self.history.append(self._try(self._propose(leader), original))

    def _measure(self, entry: Entry) -> Attempt:
        rows, obstacle = measure(self._subject, entry, self._source, schedule=self._schedule, threshold=self._threshold)
        if obstacle:
            raise Blocked(obstacle)
        train = [row for row in rows if row["query"] not in self._held_out]
        return Attempt(entry, train, test=[row for row in rows if row["query"] in self._held_out])

    def _propose(self, leader: Attempt) -> Entry:
        def listed(texts: list[str]) -> str:
            return "\n".join(f"- {text}" for text in texts) or "(none)"

        failures = [item for item in leader.train if not item["pass"]]
        prompt = _PROMPT.format(
            name=leader.entry.name,
            most=MOST_DESCRIPTION,
            description=leader.entry.description,
            missed=listed([item["query"] for item in failures if item["should_trigger"]]),
            stray=listed([item["query"] for item in failures if not item["should_trigger"]]),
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
            return Attempt(entry, rejected="it was tried already")
        if fault := _lint(entry):
            return Attempt(entry, rejected=fault)
        attempt = self._measure(entry)
        would_win = self.best and _passed(attempt.deciding) > _passed(self.best.deciding)
        if would_win or _fails_more(attempt, original):
            attempt.rejected = self._refusal(entry, original.entry)
        return attempt

    def _refusal(self, entry: Entry, original: Entry) -> str | None:
        """What the gate would say against this edit. A wider description may win by taking its siblings' queries."""
        subject = self._subject
        blank = subject.task(Purpose.EDIT, before=original, schedule=self._schedule)
        task = subject.staging(entry).measurable(blank, subject.by_query, with_probes=True)
        judgement = judge([task], collect([task], self._source))[task]
        if judgement.obstacle:
            raise Blocked(judgement.obstacle)
        return None if judgement.verdict is Verdict.PASS else f"{judgement.verdict}: {reason(judgement, task)}"


def _fails_more(attempt: Attempt, original: Attempt) -> bool:
    compared = zip(original.train + original.test, attempt.train + attempt.test, strict=True)
    return any(old["pass"] and not new["pass"] for old, new in compared)


def _lint(entry: Entry) -> str | None:
    fields = f"description: {frontmatter.quote(entry.description)}\nwhen_to_use: {frontmatter.quote(entry.when_to_use)}"
    proposal = skills.load("proposal/SKILL.md", f"---\nname: proposal\n{fields}\n---".encode(errors="replace"))
    return next((f"{found.rule}: {found.message}" for found in rules.of_frontmatter(proposal)), None)


def write(subject: Subject, description: str) -> str:
    """Read again first, as the body may have been edited during the search."""
    path = files.inside(subject.catalog.snapshot.root, subject.skill.file)
    content = read_disk(path, None)
    has_field = "description" in frontmatter.parse(content).fields
    updated = frontmatter.with_value(content, "description", description) if has_field else content
    if frontmatter.parse(updated).string("description") != description:
        raise SkillgateError(f"{subject.skill.file} has no description that can be replaced. Run: skillgate lint")
    files.write(path, updated)
    return subject.skill.file
