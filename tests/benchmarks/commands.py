"""The wait and the bill of each command and runner, with default settings, on a virtual clock. Linux only.

python -m tests.benchmarks.commands [WORD...]

With words, as in `mend large` or `codex`, it measures only the rows that have them all.
"""

import itertools
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from fixtures import sandbox
from fixtures.metered_api import Bill, Latency, MeteredAPI
from fixtures.scripted_api import ScriptedAPI
from tests.benchmarks import catalogs
from tests.programs import users
from tests.repo import Repo

CATALOGS = {
    "small": catalogs.catalog([(5, 3), (3, 2), (6, 4)]),
    "large": catalogs.catalog([(16, 14), (8, 4), (6, 6), *[(3, 2), (4, 4), (7, 3), (5, 0)] * 9, (12, 8)]),
}
APIS = ("anthropic", "openai")
# The other agents have theirs in their users' settings.
MODELS = {"claude": "claude-sonnet-5-6", "anthropic": "claude-sonnet-5-6", "openai": "gpt-6.2-sol"}
# A program is charged for its start about the processor seconds that one of its runs takes.
STARTS = {"claude": 0.5, "codex": 1, "gemini": 2, "copilot": 2, "opencode": 6}


def write(repo, skill, **changes):
    repo.describe(json.dumps(skill.description(**changes)), f"skills/{skill.name}")


def as_it_is(repo, skills):
    pass


def without_cases(repo, skills):
    for skill in skills:
        repo.git("rm", "-r", f"skills/{skill.name}/evals")
    repo.commit()


def reworded(repo, skills):
    write(repo, skills[0], verb="Prepares and reviews")


def damaged(repo, skills):
    """Two harmless changes, and one that loses a query."""
    write(repo, skills[0], verb="Prepares and reviews", without=skills[0].terms[2:3])


def three_damaged(repo, skills):
    """The first loses three queries, each to a phrase of its own."""
    write(repo, skills[0], verb="Prepares and reviews", without=skills[0].terms[1:10:4])
    damaged(repo, skills[1:])
    damaged(repo, skills[2:])


def weak(repo, skills):
    """It has never had the terms of half of its queries."""
    write(repo, skills[0], without=skills[0].terms[1::2])
    repo.commit()


class Row(NamedTuple):
    command: str
    catalog: str
    runner: str
    prepare: Callable = as_it_is


# A thousand runs of a real program would take too long, so most of the large rows use an API.
ROWS = (
    Row("record --all", "small", "claude"),
    Row("record --all", "large", "anthropic"),
    Row("map", "small", "claude"),
    Row("map", "large", "anthropic"),
    Row("eval", "small", "claude"),
    Row("eval", "large", "anthropic"),
    Row("draft --all", "small", "claude", without_cases),
    Row("draft --all", "large", "claude", without_cases),
    Row("mend", "small", "claude", damaged),
    Row("mend", "large", "anthropic", three_damaged),
    Row("tune", "small", "claude", weak),
    Row("tune", "large", "anthropic", weak),
    # Only here do proposals win, so that the gate is asked about them.
    Row("tune --holdout 0", "large", "anthropic", weak),
    *(Row("check", "small", runner, reworded) for runner in (*APIS, *users.MODELS)),
    *(Row("check", "large", runner, reworded) for runner in APIS),
)


def metered(repo, runner, *arguments):
    """Only Claude Code gets its replies piece by piece."""
    latency = Latency(start=STARTS.get(runner, 0))
    with MeteredAPI(catalogs.model(), latency) as api, ScriptedAPI(api.whole_reply) as wires:
        repo.connect(api if runner == "claude" else wires)
        if runner in users.MODELS:
            users.set_up(runner, wires)
        return repo.shell("skillgate", *arguments), api


def measure(row, scratch):
    skills = CATALOGS[row.catalog]
    repo = Repo.create(scratch / "catalog").configure(f'runner = "{row.runner}"')
    if row.runner in MODELS:
        repo.configure(f'model = "{MODELS[row.runner]}"')
    for skill in skills:
        write(repo, skill)
        repo.write(f"skills/{skill.name}/evals/triggers.json", json.dumps(skill.cases()))
    row.prepare(repo.commit(), skills)
    if row.command == "mend":
        # It follows a refusal, whose runs are in the cache.
        done, _ = metered(repo, row.runner, "check", "--max-runs", "2000")
        assert done.code == 1, done.out + done.err

    arguments = [skills[0].name] if row.command.startswith(("eval", "tune")) else ["--format", "json"]
    done, api = metered(repo, row.runner, *row.command.split(), *arguments)
    assert done.code == 0, done.out + done.err
    return done.runs, api


def most_at_once(calls):
    steps = sorted([(call.arrived, 1) for call in calls] + [(call.ended, -1) for call in calls])
    return max(itertools.accumulate(step for _, step in steps))


def main():
    print("| Work | Catalog | Runner | Runs | Bill | Wait | Most at once | Floor |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for row in ROWS:
        if not {*row.command.split(), row.catalog, row.runner}.issuperset(sys.argv[1:]):
            continue
        if row.runner in users.MODELS and not users.INSTALLED.exists():
            print(f"{row.runner} is left out. To install it: make test-agents", file=sys.stderr)
            continue
        with (
            tempfile.TemporaryDirectory() as scratch,
            mock.patch.dict(os.environ, sandbox.bare(Path(scratch)), clear=True),
        ):
            runs, api = measure(row, Path(scratch))
        bill = f"${Bill.of(api.calls).total:.2f}" if all(call.tokens for call in api.calls) else ""
        # No order of these requests is quicker, with no more of them at once.
        at_once = most_at_once(api.calls)
        lengths = [call.ended - call.arrived for call in api.calls]
        floor = max(*lengths, sum(lengths) / at_once)
        print(
            f"| `{row.command}` | {row.catalog} | {row.runner} | {runs} | {bill} | {api.seconds:.0f} s "
            f"| {at_once} | {floor:.0f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main()
