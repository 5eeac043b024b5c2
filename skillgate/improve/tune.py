"""Searching for a better description, with the output of skill-creator's run_loop.py."""

import random
import re
from dataclasses import dataclass, field
from typing import Any

from skillgate.errors import FAILED, PASSED, UNMEASURED, SkillgateError, Unmeasured
from skillgate.gate import fixed, pairs
from skillgate.gate.pairs import Baseline, Pair
from skillgate.gate.result import Verdict
from skillgate.gate.verdict import Standard
from skillgate.improve.evaluate import Subject, has_true_positive, row
from skillgate.lint import rules
from skillgate.lint.entry import MOST_DESCRIPTION
from skillgate.measure import neighbours, sampling
from skillgate.measure.measurement import Measurement, Question, Questions, digest
from skillgate.measure.sampler import Job, Sampler
from skillgate.repo import files
from skillgate.repo.snapshot import read_disk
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


def split(questions: Questions, holdout: float) -> set[Question]:
    """The held-out cases: a share of each label, leaving at least one of it on each side."""
    generator = random.Random(_SEED)
    held: set[Question] = set()
    for label in (True, False):
        group = sorted(question for question in questions if questions[question] == label)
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
    measurement: Measurement | None = None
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
    def __init__(self, subject: Subject, sampler: Sampler, *, runs: int, threshold: float, holdout: float) -> None:
        self._subject = subject
        self._sampler = sampler
        self._plan = sampling.at_least(runs)
        self._threshold = threshold
        self._held_out = split(subject.questions, holdout)
        self._staged = subject.staged()
        self.history: list[Attempt] = []

    @property
    def best(self) -> Attempt | None:
        """The first of the highest, so the original stays unless it is beaten."""
        eligible = [attempt for attempt in self.history if not attempt.rejected]
        return max(eligible, key=lambda attempt: _passed(attempt.deciding), default=None)

    def run(self, iterations: int) -> tuple[dict[str, Any], int]:
        try:
            reason, code = self._iterate(iterations)
        except Unmeasured as error:
            reason, code = f"unmeasured: {error}", UNMEASURED
        best, original = self.best, self._subject.entry
        won = bool(best and best.entry != original)
        return {
            "exit_reason": reason,
            "original_description": original.description,
            "best_description": (best.entry if best else original).description,
            "best_score": f"{_passed(best.deciding)}/{len(best.deciding)}" if best else None,
            "iterations_run": len(self.history),
            "train_size": len(self._subject.questions) - len(self._held_out),
            "test_size": len(self._held_out),
            "note": OPTIMISTIC if won else "The original description is kept.",
            "history": [attempt.data(number) for number, attempt in enumerate(self.history, 1)],
        }, code

    def _iterate(self, iterations: int) -> tuple[str, int]:
        self._sampler.announce(self._sampler.least_runs(self._job(self._subject.entry)))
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

    def _job(self, entry: Entry) -> Job:
        return Job(entry, self._staged, self._subject.questions, plan=self._plan)

    def _measure(self, entry: Entry) -> Attempt:
        measurement = self._sampler.measure(self._job(entry))
        attempt = Attempt(entry, measurement=measurement)
        for question, label in self._subject.questions.items():
            result = row(question.query, label, measurement.tally(question, label, self._plan), self._threshold)
            (attempt.test if question in self._held_out else attempt.train).append(result)
        return attempt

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
        assert leader.measurement
        context, cache = leader.measurement.context, self._sampler.cache
        key, slot = digest(["proposals", context.runner, context.model, self._subject.entry]), digest(prompt)
        reply = cache.read(key).get(slot)
        if not isinstance(reply, str):
            reply = self._sampler.harness.complete(prompt)
            cache.add(key, slot, reply)
        found = re.findall(r"<description>(.*?)</description>", reply, re.DOTALL)
        return leader.entry._replace(description=" ".join(found[-1].split()) if found else "")

    def _try(self, entry: Entry, original: Attempt) -> Attempt:
        if any(entry == attempt.entry for attempt in self.history):
            return Attempt(entry, rejected="it was tried already")
        if fault := _lint(entry):
            return Attempt(entry, rejected=fault)
        attempt = self._measure(entry)
        assert attempt.measurement
        baseline = Baseline(original.entry, fixed.as_they_are(self._subject.cases))
        judgement = Pair(baseline, attempt.measurement, original.measurement).judge(Standard())
        if judgement.verdict is Verdict.PASS and self.best and _passed(attempt.deciding) > _passed(self.best.deciding):
            judgement = self._probe(entry, original.entry).judge(Standard())
        if judgement.verdict is not Verdict.PASS:
            attempt.rejected = f"{judgement.verdict}: {judgement.reason}"
        return attempt

    def _probe(self, entry: Entry, original: Entry) -> Pair:
        """A wider description may win by taking its siblings' queries, which the gate would refuse."""
        subject = self._subject
        own = {case.query for case in subject.cases if case.should_trigger}
        positives = {
            skill.name: [
                c.query for c in subject.catalog.eval_set(skill.folder).cases if c.should_trigger and c.query not in own
            ]
            for skill in subject.siblings
            if skill.listed
        }
        probes = dict.fromkeys(neighbours.nearest_queries(entry, original, positives), True)
        staged = subject.staged(tuple(probe.owner for probe in probes))
        after = self._sampler.measure(Job(entry, staged, probes))
        before = self._sampler.measure(Job(original, staged, dict.fromkeys(pairs.suspects(after), True)))
        return Pair(Baseline(original, ()), after, before)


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
