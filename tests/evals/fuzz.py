"""Fuzzes the readers of eval sets and suites: python -m tests.evals.fuzz FIRST_SEED COUNT"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path
from unittest import mock

from fixtures import sandbox
from tests.caps import capped
from tests.evals.test_plugin_evals import grader
from tests.evals.test_promptfoo import case, used
from tests.repo import Repo

CONFIG = "qa/promptfooconfig.json"
SET = "skills/pdf/evals/triggers.json"


def suite(**config):
    return {CONFIG: json.dumps({"prompts": ["{{request}}"], **config})}


PIECES = [*"[]{}(),:;\"'#&*!|>-+?\\\n \t", "{{", "{#", "{%", "}}", "---\n", "- ", "a", "a ", " or ", "{9}", "file://"]
PIECES += ["query", "should_trigger", "skill-used", "type:", "tests:", "$ref", "**/", "pdf", "{name}", "expect", "not"]
PLACES = [
    *(lambda text, suffix=suffix: {f"{SET[:-4]}{suffix}": text} for suffix in ("json", "jsonl", "yaml", "toml", "csv")),
    lambda text: {"skills/pdf/evals/should-trigger.txt": text},
    lambda text: {SET[:-4] + "csv": f"query,should_trigger\n{text}"},
    lambda text: {SET: json.dumps([{"query": text, "expect": text, "workspace": text}, {text: text}])},
    lambda text: suite(prompts=[text], tests=[case(text, used())]),
    lambda text: suite(tests=[f"file://{text}", case("a", used({"pattern": text}), {"$ref": text})]),
    lambda text: suite(tests="file://t.csv") | {"qa/t.csv": text},
    lambda text: {"evals/one/case.yaml": json.dumps({"execution": {"prompt": "a"}, "graders": [grader(text)]})},
    lambda text: {"evals/one/prompt.md": f"---\n{text}", "evals/one/graders/g.md": f"---\n# tool_used Skill\n{text}"},
    lambda text: {"skillgate.toml": f"evals = [{json.dumps('qa/' + text)}]", "qa/a.json": "[]"},
]


def fuzz(repo, seed):
    """A few pieces, repeated, in one of the places that are parsed."""
    generator = random.Random(seed)
    start, piece, end = ("".join(generator.choices(PIECES, k=generator.randint(low, 4))) for low in (0, 1, 0))
    files = PLACES[seed % len(PLACES)](start + piece * (generator.choice([1, 40, 900, 60_000]) // len(piece) + 1) + end)
    for path, text in files.items():
        repo.write(path, text)
    with capped():
        code = repo.lint().code
    for path in files:
        (repo.path / path).unlink()
    return code


def main(first, count):
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, sandbox.bare(Path(folder)), clear=True):
        repo = Repo.create(Path(folder, "repo")).describe("Forms.")
        for seed in range(first, first + count):
            print(f"\rseed {seed}", end="", flush=True)
            fuzz(repo, seed)
    print(" passed, as did those before it")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
