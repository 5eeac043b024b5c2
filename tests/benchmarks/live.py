"""A live check through each API runner, against a scripted API that takes 200 ms to answer."""

import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from fixtures import sandbox
from fixtures.scripted_api import ScriptedAPI
from tests import topics
from tests.drafts import PRICED
from tests.repo import Repo

DELAY = 0.2
ROUNDS = 5
SIBLINGS = 4


class SlowModel:
    def __init__(self):
        self.arrivals = []
        self._choose = topics.model()

    def __call__(self, request):
        self.arrivals.append(time.perf_counter())
        return replace(self._choose(request), delay=DELAY)


def harmless_edit(root, environment):
    """Of a skill with ten positives and ten negatives. Its siblings' positives are twenty probes."""
    repo = Repo(root)
    own = [f"own{number}" for number in range(10)]
    topics.add(repo, "skills/pdf", *own, negatives=[f"none{number}" for number in range(10)])
    for sibling in range(SIBLINGS):
        topics.add(repo, f"skills/sibling{sibling}", *(f"s{sibling}x{number}" for number in range(5)))
    for command in (["init"], ["add", "."], ["commit", "-m", "Add the skills"]):
        sandbox.git(root, environment, *command)
    repo.describe(f"{topics.description(*own)} Works offline.")


def timed_check(root, environment, runner, workers):
    """The seconds from the first request until the process has ended, and the number of requests."""
    model = SlowModel()
    command = ["skillgate", "check", "--mode", "live", "--runner", runner, "--model", PRICED, "--workers", str(workers)]
    with ScriptedAPI(model) as api:
        subprocess.run(command, cwd=root, env=environment | sandbox.agent(api.url), capture_output=True, check=True)
        return time.perf_counter() - model.arrivals[0], len(model.arrivals)


def api_check(scratch, environment):
    root = scratch / "api"
    harmless_edit(root, environment)
    for runner in ("anthropic", "openai"):
        for workers in (4, 8):
            timings = [timed_check(root, environment, runner, workers) for _ in range(ROUNDS)]
            seconds, runs = statistics.median_low(timings)
            least = runs * DELAY / workers
            title = f"a live check of {runs} runs through `{runner}`, {workers} workers, after start-up"
            reference = f"runs x {DELAY * 1000:.0f} ms / workers, {least * 1000:,.0f} ms"
            print(f"| {title} | {seconds * 1000:,.0f} ms | {reference} | {seconds / least:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        api_check(Path(name), sandbox.bare(Path(name)))
