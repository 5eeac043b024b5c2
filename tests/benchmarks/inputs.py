"""The processor time of a commit's check, on small files that ask for much work and on large honest ones."""

import json
import os
import random
import resource
import sys
import tempfile
from pathlib import Path
from unittest import mock

from fixtures import sandbox
from tests.evals.fuzz import SET, suite
from tests.evals.test_bounds import INPUTS
from tests.evals.test_promptfoo import case, unused, used
from tests.repo import Repo

SKILL = "skills/pdf/SKILL.md"
CHECK = ("check", "--staged")
INIT = ("init", "--repo", "https://example.invalid/skillgate", "--rev", "v1")
ALIASES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(30))


def skill(field):
    return {SKILL: f"---\nname: pdf\ndescription: Forms.\n{field}\n---\n"}


def globs(*texts):
    return skill(f"trigger_files: {json.dumps(texts)}")


def words(count, seed):
    return skill("when_to_use: " + " ".join(random.Random(seed).choices(["the", "of", "and", "to", "a"], k=count)))


def eval_set(count):
    return {SET: json.dumps([{"query": f"sign lease {n}", "expected_skill": "pdf"} for n in range(count)])}


def tests(count):
    return suite(tests=[case(f"sign lease {n}", used(), unused("docx")) for n in range(count)])


# The files before the change, those that it writes, and the command. Most are there already when a skill is edited.
ROWS = {
    **{name: (files, skill(""), CHECK) for name, (files, _) in INPUTS.items()},
    "`**/` 25 times": ({"skillgate.toml": f'evals = ["{"**/" * 25}x"]', "a/" * 12 + "x": "[]"}, skill(""), CHECK),
    "100 globs with ranges": (eval_set(20), globs(*(f"{{1..999}}x{n}" for n in range(100))), CHECK),
    "a glob of 30,000 `[`": (eval_set(20), globs("[" * 30_000), CHECK),
    "aliases in a workflow": ({".github/workflows/a.yml": f"# skillgate\n{ALIASES}jobs: *a30"}, {}, INIT),
    **{f"an eval set of {n:,}": (eval_set(n), skill(""), CHECK) for n in (20, 200, 2000)},
    **{f"a promptfoo suite of {n:,}": (tests(n), skill(""), CHECK) for n in (20, 200, 2000)},
    **{
        f"a rewording of {n:,} words": (eval_set(20) | words(n, 0), words(n, 1), (*CHECK, "--format", "html"))
        for n in (185, 1850, 18_500)
    },
}


def write(repo, files):
    if callable(files):
        files(repo)
    else:
        for path, text in files.items():
            repo.write(path, text)
    return repo


def seconds(repo, command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    code = repo.shell(sys.executable, "-m", "skillgate", *command).code
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, code


def main():
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, sandbox.bare(Path(folder)), clear=True):
        for number, (name, (before, after, command)) in enumerate(ROWS.items()):
            repo = Repo.create(Path(folder, str(number))).describe("Old forms.").describe("Words.", "skills/docx")
            write(write(repo, before).commit(), after).stage()
            spent, code = sorted(seconds(repo, command) for _ in range(3))[1]
            print(f"{name:40}{spent:5.2f} s  exit {code}", flush=True)


if __name__ == "__main__":
    main()
