"""Repositories of made-up skills. Their recordings are computed, not measured: they serve for timing only."""

import json
import random
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from fixtures import sandbox
from skillgate.agents.run import Agent
from skillgate.judge.question import Comparison, Measured, Measurement, Purpose, Rule, Runs, Sides, TrialCase
from skillgate.judge.result import Key, Tally
from skillgate.measure.digests import entry_digest, listing_digest
from skillgate.recordings import store
from skillgate.recordings.recording import Ancestor, Beside, Track
from skillgate.recordings.store import path_of
from skillgate.skills.skill import Entry

_generator = random.Random(0)
WORDS = ["".join(_generator.choices("abcdefghiklmnoprstuw", k=_generator.randint(4, 9))) for _ in range(5000)]
AGENT = Agent("computed-for-timing", "0", "computed-for-timing")
# As many as fit one listing.
SIBLINGS = 25


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    folder: str
    sections: int
    # Cumulative, for each of WORDS. None makes all words equally likely.
    word_weights: tuple[float, ...] | None


CATALOG = Shape("catalog", "skills", sections=6, word_weights=None)
# One agent loads them all, their bodies have 5 kB, and they share their common words as real texts do (Zipf's law).
_ZIPF = tuple(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
CROWDED = Shape("crowded", ".claude/skills", sections=11, word_weights=_ZIPF)
SHAPES = (CATALOG, CROWDED)


@cache
def entry_of(number, shape):
    return Skill(number, shape).entry


class Skill:
    def __init__(self, number, shape=CATALOG):
        generator = random.Random(number)

        def text(words):
            return " ".join(generator.choices(WORDS, cum_weights=shape.word_weights, k=words))

        self.number = number
        self.shape = shape
        self.name = f"skill-{number}"
        self.folder = f"{shape.folder}/{self.name}"
        self.description = f"Use for {text(35)}."
        self.body = "".join(f"## {text(2)}\n\n{text(60)}.\n\n" for _ in range(shape.sections))
        self.cases = {text(12): index < 10 for index in range(20)}
        self.globs = [f"*.{text(1)}", f"**/{text(1)}/**/*", generator.choice(["*.ts", "*.py", "docs/", "*.{md,mdx}"])]
        self.keywords = [text(1), text(1), text(1), text(2), text(2)]

    def write(self, root):
        (root / self.folder / "evals").mkdir(parents=True, exist_ok=True)
        fields = f"trigger_files: {json.dumps(self.globs)}\ntrigger_keywords: {json.dumps(self.keywords)}"
        head = f"---\nname: {self.name}\ndescription: {self.description}\n{fields}\n---\n"
        (root / self.folder / "SKILL.md").write_text(head + self.body)
        items = [{"query": query, "should_trigger": label} for query, label in self.cases.items()]
        (root / self.folder / "evals/triggers.json").write_text(json.dumps(items, indent=2))

    @property
    def entry(self):
        return Entry(self.name, self.description)

    @property
    def siblings(self):
        """Its neighbours by number, within its own hundred."""
        first = self.number - self.number % 100
        return sorted(entry_of(first + (self.number + step) % 100, self.shape) for step in range(1, SIBLINGS + 1))

    def measurement(self):
        cases = {}
        for query, label in self.cases.items():
            cases[Key(query)] = Measured(label, Tally(3, 3) if label else Tally(0, 2))
        names = tuple(sibling.name for sibling in self.siblings)
        return Measurement(self.entry, AGENT, names, listing_digest([*self.siblings, self.entry]), cases)

    def comparison(self, old):
        """Of a harmless edit of the entry that `old` measured, with 20 probes."""
        runs = {}
        for query, label in self.cases.items():
            chosen = ((self.name,),) * 2 if label else ((),)
            runs[TrialCase(query, label, self.name, self.name)] = Runs(old.cases[Key(query)].tally, new=chosen)
        for owner in old.siblings[:20]:
            query = next(iter(Skill(int(owner.partition("-")[2]), self.shape).cases))
            runs[TrialCase(query, True, owner, owner, is_probe=True)] = Runs(new=((owner,),))
        return Comparison(
            purpose=Purpose.EDIT,
            before=entry_digest(old.entry),
            sides=Sides(self.shape.folder, old.siblings, old.listing, self.measurement().listing),
            cases=tuple(runs),
            agent=AGENT,
            runs={case.key: found for case, found in runs.items()},
            rule=Rule.NEW_SIDE_FIRST,
            decided=True,
        )

    def record(self, root, baseline=None):
        (root / ".skillgate").mkdir(exist_ok=True)
        track = Track(self.measurement(), beside=Beside(frozenset(map(entry_digest, self.siblings)), is_whole=False))
        if baseline:
            lineage = {entry_digest(baseline.entry): Ancestor(baseline.entry)}
            track = track._replace(best=baseline, lineage=lineage, comparisons=(self.comparison(baseline),))
        (root / path_of(self.folder)).write_bytes(store.dump(self.folder, {"claude": track}))


def repository(root, count, environment, shape=CATALOG):
    for number in range(count):
        skill = Skill(number, shape)
        skill.write(root)
        skill.record(root)
    for command in (["init", "-b", "main"], ["add", "."], ["-c", "gc.auto=0", "commit", "-m", "skills"], ["gc"]):
        sandbox.git(root, environment, *command)
    return root
