"""Whole processes, timed side by side. Run `make benchmark`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fixtures import sandbox
from fixtures.scripted_api import ScriptedAPI
from skillgate.agents import claude
from skillgate.agents.claude import isolation
from skillgate.skills.skill import Entry
from tests.benchmarks import generated, live, mapping

FLOOR = (sys.executable, "-c", "import click, yaml")
STAGED = ("skillgate", "check", "--staged")
LINT = ("skillgate", "lint")
REPLAY = ("skillgate", "check", "--all", "--mode", "replay")
WORKERS = 4


def process(command, folder, environment, codes=(0,), text=b""):
    """A job that runs one process and gives its peak memory in MiB."""

    def job():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen(command, cwd=folder, env=environment, **pipes)
        with child.stdin:
            child.stdin.write(text)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in codes:
            sys.exit(f"{command} gave exit {child.returncode}")
        return usage.ru_maxrss / 1024

    return job


def compare(title, job, other, reference, rounds):
    """Medians of alternating rounds, after one that warms the caches."""
    times = ([], [])
    for _ in range(rounds + 1):
        for each, taken in zip((job, other), times, strict=True):
            started = time.perf_counter()
            each()
            taken.append(time.perf_counter() - started)
    ours, theirs = (statistics.median(taken[1:]) * 1000 for taken in times)
    print(f"| {title} | {ours:,.0f} ms | {reference}, {theirs:,.0f} ms | {ours / theirs:.2f} |", flush=True)


def hook(root, environment, shape):
    floor, check = process(FLOOR, root, environment), process(STAGED, root, environment)
    (root / "README.md").write_text("Skills.")
    sandbox.git(root, environment, "add", ".")
    compare(f"`check --staged`, no skill touched, {shape.name}", check, floor, "floor", 60)
    sandbox.git(root, environment, "commit", "-m", "readme")
    skill = generated.Skill(500, shape)
    baseline = skill.measurement()
    skill.description += " Also for more."
    skill.write(root)
    skill.record(root, baseline)
    sandbox.git(root, environment, "add", ".")
    compare(f"`check --staged`, one change, replayed, {shape.name}", check, floor, "floor", 60)
    sandbox.git(root, environment, "commit", "-m", "edit")


def lint(root, environment, shape):
    ours = process(LINT, root, environment)
    agnix = process([Path(sys.executable).with_name("agnix"), "."], root, environment, codes=(0, 1))
    compare(f"`lint`, {shape.name}, {ours():.0f} MiB", ours, agnix, "agnix", 20)


def tenfold(root, scratch, environment):
    large = generated.repository(scratch / "large", 10_000, environment)
    for title, command in (("`lint`", LINT), ("`check --all --mode replay`", REPLAY)):
        jobs = (process(command, folder, environment) for folder in (large, root))
        compare(f"{title}, 10,000 skills", *jobs, "1,000 skills", 3)


def alone(title, job, rounds=3):
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    print(f"| {title} | {statistics.median(times) * 1000:,.0f} ms | | |", flush=True)


def bulk(root, scratch, environment):
    """Work that must grow with the change. With no agent at hand, the first ends where its runs would begin."""
    for number in range(1000):
        skill = generated.Skill(number)
        skill.description += " Also for the rest."
        skill.write(root)
    sandbox.git(root, environment, "add", ".")
    alone("`check --staged`, 1,000 siblings reworded, no agent", process(STAGED, root, environment, (3,)))
    sandbox.git(root, environment, "reset", "--hard")
    moved = generated.repository(scratch / "moved", 3000, environment)
    sandbox.git(moved, environment, "mv", "skills", "library")
    alone("`check --staged`, a folder of 3,000 skills moved", process(STAGED, moved, environment))


def through_claude(scratch, environment):
    root, skill = scratch / "live", generated.Skill(0)
    skill.description = " ".join(word for query, label in skill.cases.items() if label for word in query.split()[:3])
    skill.write(root)
    sandbox.git(root, environment, "init")
    with ScriptedAPI() as api:
        environment = environment | sandbox.agent(api.url)
        check = process(("skillgate", "check", "--mode", "live", "--workers", str(WORKERS)), root, environment)
        check()
        queries = [request.query for request in api.openings]
        stage = scratch / "stage/project"
        settings = isolation.stage(stage, (Entry(skill.name, skill.description),), {}).settings
        command = (sandbox.pinned_claude(), *claude.FLAGS, "--tools", claude.TOOLS, "--settings", settings)

        def bare():
            with ThreadPoolExecutor(WORKERS) as pool:
                list(pool.map(lambda query: process(command, stage, environment, text=query.encode())(), queries))

        compare(f"a live check of {len(queries)} runs", check, bare, "bare `claude -p`", 5)


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        environment = sandbox.bare(scratch)
        for shape in generated.SHAPES:
            root = generated.repository(scratch / shape.name, 1000, environment, shape)
            hook(root, environment, shape)
            lint(root, environment, shape)
        catalog = scratch / generated.CATALOG.name
        tenfold(catalog, scratch, environment)
        bulk(catalog, scratch, environment)
        mapping.growth(scratch, environment)
        live.api_check(scratch, environment)
        through_claude(scratch, environment)


if __name__ == "__main__":
    main()
