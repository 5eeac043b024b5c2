"""A seeded random walk of git operations over skills that compete for queries.

Each step is checked live, recorded and replayed, and all three must agree with the oracle.
For a long one: python -m tests.walk.walk FIRST_SEED WALKS STEPS
"""

import json
import os
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path
from unittest import mock

from fixtures import sandbox
from fixtures.scripted_api import ScriptedAPI
from tests import topics
from tests.repo import Repo
from tests.walk.oracle import Oracle, Skill

GROUPS = ("skills", "tools")
SETTINGS = 'runner = "anthropic"\nmodel = "scripted"\nprobes = 100\nmax-runs = 5000'
MOST_SKILLS = 7
PASSING = {"pass", "accepted", "unchanged"}
# Each as often as it is to be chosen.
OPERATIONS = ("edit", "edit", "edit", "bulk_edit", "bulk_edit", "move", "rename", "add", "split", "delete")


class Walk:
    def __init__(self, repo, seed):
        self.repo = repo
        self.random = random.Random(seed)
        self.numbers = count()
        self.seen = Counter()
        # Every entry that each skill has had, for the gate may compare it with the best of them.
        self.entries = {}
        repo.configure(SETTINGS)
        world = {}
        for group in (*GROUPS, *GROUPS):
            world |= self.create(group, [self.topic(), self.topic()])
        self.write({}, world)
        repo.commit().recorded()

    def read(self):
        world = {}
        for file in sorted(self.repo.path.glob("*/*/SKILL.md")):
            description, number = re.search(r"description: (.*)\n---\nNumber (\d+)", file.read_text()).groups()
            items = json.loads((file.parent / "evals/triggers.json").read_text())
            cases = {item["query"]: item["should_trigger"] for item in items}
            world[int(number)] = Skill(file.parent.parent.name, file.parent.name, description, cases)
        return world

    def write(self, before, after):
        for skill in before.values():
            shutil.rmtree(self.repo.path / skill.folder)
        for number, skill in after.items():
            self.repo.describe(skill.description, skill.folder, body=f"Number {number}\n")
            self.repo.cases(skill.cases, skill.folder)
            self.entries.setdefault(number, set()).add(skill.entry)

    def topic(self):
        return f"t{next(self.numbers)}"

    def name(self):
        return f"{self.random.choice('abcdefgh')}{next(self.numbers)}"

    def wording(self, words):
        """No two descriptions are alike, so the gate cannot take a new skill for a renamed one."""
        return topics.description(*words, f"v{next(self.numbers)}")

    def create(self, group, owned, more=(), negatives=("bread",)):
        cases = topics.cases(*owned, negatives=negatives)
        return {next(self.numbers): Skill(group, self.name(), self.wording([*owned, *more]), cases)}

    def any_topic(self, world):
        queries = sorted({query for skill in world.values() for query in skill.cases})
        return self.random.choice(queries).partition("topic:")[2]

    def reworded(self, skill, world):
        words = skill.description.split()[1:-1]
        kind = self.random.choice(["same", "same", "add", "add", "add twice", "drop"])
        if kind == "add":
            words.append(self.any_topic(world))
        elif kind == "add twice":
            topic = self.any_topic(world)
            words += [topic, topic]
        elif kind == "drop" and words:
            words.remove(self.random.choice(words))
        return skill._replace(description=self.wording(words))

    def pick(self, world):
        return self.random.choice(sorted(world))

    def pick_spare(self, world):
        """One that does not leave its group empty."""
        sizes = Counter(skill.group for skill in world.values())
        spare = [number for number in sorted(world) if sizes[world[number].group] > 1]
        return self.random.choice(spare) if spare else None

    def edit(self, world):
        number = self.pick(world)
        return world | {number: self.reworded(world[number], world)}

    def bulk_edit(self, world):
        numbers = self.random.sample(sorted(world), self.random.randint(2, len(world)))
        return world | {number: self.reworded(world[number], world) for number in numbers}

    def move(self, world):
        number = self.pick_spare(world)
        if number is None:
            return self.add(world)
        [other] = set(GROUPS) - {world[number].group}
        moved = world[number]._replace(group=other)
        return world | {number: self.random.choice([moved, self.reworded(moved, world)])}

    def rename(self, world):
        number = self.pick(world)
        return world | {number: world[number]._replace(name=self.name())}

    def add(self, world):
        if len(world) >= MOST_SKILLS:
            return self.delete(world)
        more = [self.any_topic(world)] * self.random.randint(0, 2)
        owned = [self.topic(), self.topic()]
        negative = self.any_topic(world)
        return world | self.create(self.random.choice(GROUPS), owned, more, [negative])

    def split(self, world):
        number = self.pick(world)
        skill = world[number]
        positives = [query for query, label in skill.cases.items() if label]
        if len(positives) < 2 or len(world) >= MOST_SKILLS:
            return self.add(world)
        query = self.random.choice(positives)
        topic = query.partition("topic:")[2]
        words = [word for word in skill.description.split()[1:-1] if word != topic]
        kept = {other: label for other, label in skill.cases.items() if other != query}
        rest = skill._replace(description=self.wording(words), cases=kept)
        return world | {number: rest} | self.create(skill.group, [topic, self.topic()])

    def delete(self, world):
        number = self.pick_spare(world)
        if number is None:
            return self.edit(world)
        rest = {other: skill for other, skill in world.items() if other != number}
        return self.random.choice([rest, self.edit(rest)])

    def step(self):
        operation = getattr(self, self.random.choice(OPERATIONS))
        before = self.read()
        after = operation(before)
        self.write(before, after)
        self.seen.update(["steps", operation.__name__])

        oracle = Oracle(before, after)
        live = self.judged(self.repo.check("--mode", "live"), oracle)
        self.assert_right(live, oracle)
        recorded = self.repo.record()
        assert self.judged(recorded, oracle) == live
        if set(self.over_the_branch(recorded).values()) - PASSING:
            self.seen["refused over the branch"] += 1
            self.reset("HEAD")
            return
        assert self.judged(self.repo.offline.check(), oracle) == live
        self.seen.update(live.values())
        self.settle(oracle, live)

    def over_the_branch(self, done):
        """`record` also judges skills that changed earlier on the branch. The oracle knows only this step."""
        skills = [skill for skill in done.json["skills"] if "did not cover the commits" in str(skill["notes"])]
        return {skill["path"]: skill["verdict"] for skill in skills}

    def judged(self, done, oracle):
        """The verdicts of the changed skills. No other skill may fail."""
        folders = {oracle.after[number].folder for number in oracle.changed}
        others = done.verdicts.keys() - folders - self.over_the_branch(done).keys()
        assert {done.verdicts[folder] for folder in others} <= PASSING, done.out
        assert done.code == (0 if set(done.verdicts.values()) <= PASSING else 1), done.out
        return {folder: done.verdicts[folder] for folder in folders}

    def assert_right(self, verdicts, oracle, accepted=()):
        for number in oracle.changed:
            skill = oracle.after[number]
            given = verdicts[skill.folder]
            right = oracle.verdict(number)
            if given in accepted and right != "zero-baseline":
                continue
            if (given, right) == ("regression", "pass"):
                assert any(oracle.does_better_today(number, entry, skill.cases) for entry in self.entries[number])
                self.seen["against the best entry"] += 1
            else:
                assert given == right, (skill, oracle.before, oracle.after)

    def settle(self, oracle, verdicts):
        """Commit the step, with its losses accepted, or take it back."""
        if any(verdict != "pass" for verdict in verdicts.values()):
            gives_up = self.random.random() < 0.4
            if gives_up or not self.accept(oracle):
                self.reset("HEAD")
                return
        expected = {folder: "pass" if verdict == "pass" else "accepted" for folder, verdict in verdicts.items()}
        self.repo.stage()
        assert self.judged(self.repo.offline.check("--staged"), oracle) == expected
        self.repo.commit()
        assert self.judged(self.repo.offline.check("--base", "HEAD~1"), oracle) == expected
        everything = self.repo.offline.check("--all")
        assert everything.code == 0, everything.out

    def accept(self, oracle):
        """Whether that worked. It must, unless a skill is zero."""
        done = self.repo.record("--accept", "meant")
        is_zero = any(oracle.is_zero(number) for number in oracle.changed)
        assert (done.code == 1) == is_zero, done.out
        self.seen["accept"] += not is_zero
        return not is_zero

    def reset(self, commit):
        self.repo.git("reset", "--hard", commit)
        self.repo.git("clean", "-fd")

    def merge(self):
        """Steps on two branches, then one into the other, checked as a whole."""
        repo = self.repo
        repo.git("switch", "-C", "topic")
        for branch in ("topic", "main"):
            repo.git("switch", branch)
            for _ in range(self.random.randint(1, 2)):
                self.step()
        before = self.read()
        start = repo.git("rev-parse", "HEAD")
        if self.merged() and self.is_plain(before, self.read()):
            self.check_the_merge(Oracle(before, self.read()), start)
        else:
            self.reset(start)

    def check_the_merge(self, oracle, start):
        repo = self.repo
        self.seen.update(["steps", "merge"])
        assert repo.record().code in (0, 1)
        live = repo.check("--base", start, "--mode", "live")
        verdicts = {folder: live.verdicts[folder] for folder in oracle.verdicts()}
        self.assert_right(verdicts, oracle, accepted=["accepted"])
        replayed = repo.offline.check("--base", start)
        assert {folder: replayed.verdicts[folder] for folder in verdicts} == verdicts, replayed.out
        if replayed.code or repo.offline.check("--all").code:
            assert "unmeasured" not in replayed.verdicts.values(), replayed.out
            self.reset(start)
        else:
            repo.commit()

    def merged(self):
        """A file that both sides changed is taken whole from either. Any other conflict ends the merge."""
        repo = self.repo
        repo.shell("git", "merge", "--no-ff", "--no-commit", "topic")
        for line in repo.git("status", "--porcelain").splitlines():
            if line.startswith("UU"):
                repo.git("checkout", self.random.choice(["--ours", "--theirs"]), line[3:])
                self.seen["conflict"] += 1
            elif "U" in line[:2] or line[:2] in ("AA", "DD"):
                return False
        repo.commit()
        files = [len(list(repo.path.glob(f"*/*/{name}"))) for name in ("SKILL.md", "evals/triggers.json")]
        return files[0] == files[1] == len(self.read()) and repo.lint().code == 0

    def is_plain(self, before, after):
        """Where one skill went and another came, the gate may rightly see a rename that the oracle does not."""
        has_both = before.keys() - after.keys() and after.keys() - before.keys()
        return not has_both and {skill.group for skill in after.values()} == set(GROUPS)

    def go(self, steps):
        while self.seen["steps"] < steps:
            if self.random.random() < 0.15:
                self.merge()
            else:
                self.step()
        return self.seen


def main():
    first, walks, steps = map(int, sys.argv[1:])
    seen = Counter()
    for seed in range(first, first + walks):
        scratch = Path(tempfile.mkdtemp())
        print(f"seed {seed}, in {scratch}", flush=True)
        with mock.patch.dict(os.environ, sandbox.bare(scratch), clear=True), ScriptedAPI(topics.model()) as api:
            seen += Walk(Repo.create(scratch / "repo").connect(api), seed).go(steps)
        shutil.rmtree(scratch)
    print(dict(seen))


if __name__ == "__main__":
    main()
