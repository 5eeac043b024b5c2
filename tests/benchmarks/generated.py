"""A repository of made-up skills. Its recordings are computed, not measured: they serve for timing only."""

import json
import random

from fixtures import sandbox
from skillgate.measure import store
from skillgate.measure.measurement import Context, Measurement, Question
from skillgate.measure.recording import Track, path_of
from skillgate.skills.skill import Entry

_generator = random.Random(0)
WORDS = ["".join(_generator.choices("abcdefghiklmnoprstuw", k=_generator.randint(4, 9))) for _ in range(5000)]


class Skill:
    def __init__(self, number):
        generator = random.Random(number)

        def text(words):
            return " ".join(generator.choices(WORDS, k=words))

        self.name = f"skill-{number}"
        self.folder = f"skills/{self.name}"
        self.description = f"Use for {text(35)}."
        self.body = "".join(f"## {text(2)}\n\n{text(60)}.\n\n" for _ in range(6))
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

    def measurement(self):
        labels = {Question(query): label for query, label in self.cases.items()}
        runs = {question: ((self.name,),) * 3 if label else ((),) * 2 for question, label in labels.items()}
        context = Context("claude", "computed-for-timing", "0", tuple(f"skill-{n}" for n in range(25)), "0")
        return Measurement(Entry(self.name, self.description), context, labels, runs)

    def record(self, root, baseline=None):
        (root / ".skillgate").mkdir(exist_ok=True)
        track = Track(self.measurement(), baseline)
        (root / path_of(self.folder)).write_bytes(store.dump(self.folder, {"claude": track}))


def repository(root, count, environment):
    for number in range(count):
        skill = Skill(number)
        skill.write(root)
        skill.record(root)
    for command in (["init", "-b", "main"], ["add", "."], ["-c", "gc.auto=0", "commit", "-m", "skills"], ["gc"]):
        sandbox.git(root, environment, *command)
    return root
