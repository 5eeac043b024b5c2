"""The job that the Action runs in: its inputs, its event, and the files through which it answers."""

import json
import os
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from skillgate import settings
from skillgate.cli.options import shard_in
from skillgate.errors import SkillgateError
from skillgate.measure.digests import digest
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder
from skillgate.reports.formats import job_annotation
from skillgate.skills.nested import value_at


class GitHubJob:
    def __init__(self) -> None:
        # The inputs that are secret leave the environment, which the agents inherit.
        self.key = os.environ.pop("SKILLGATE_KEY", "").strip()
        self.token = os.environ.pop("SKILLGATE_TOKEN", "").strip()
        self.event_name = os.environ.get("GITHUB_EVENT_NAME", "")
        self.server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
        self.repository_name = os.environ.get("GITHUB_REPOSITORY", "")
        self.temporary = Path(os.environ["RUNNER_TEMP"])

    def given(self, name: str) -> str:
        """One of the Action's inputs, which action.yml passes as variables."""
        return os.environ.get(f"SKILLGATE_{name.upper().replace('-', '_')}", "").strip()

    def is_on(self, name: str) -> bool:
        return self.given(name).lower() == "true"

    @cached_property
    def event(self) -> Any:
        return json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())

    @property
    def pull_request(self) -> Any:
        """None for any other event."""
        return self.event["pull_request"] if self.event_name == "pull_request" else None

    @property
    def is_from_a_fork(self) -> bool:
        """Also where a review of a fork's pull request, or one of its workflows, has started the job."""
        if run := self.event.get("workflow_run"):
            return bool(value_at(run, "head_repository", "full_name") != value_at(run, "repository", "full_name"))
        head, base = (value_at(self.event, "pull_request", side, "repo", "full_name") for side in ("head", "base"))
        return bool(head != base)

    @property
    def is_dependabots(self) -> bool:
        return os.environ.get("GITHUB_ACTOR") == "dependabot[bot]"

    def enter_the_checkout(self) -> None:
        folder = self.given("working-directory") or "."
        if not os.path.isdir(folder):
            raise SkillgateError(f"working-directory is {folder}, which is no folder. Give it the checkout's path.")
        with Repository(folder) as repository:
            os.chdir(repository.root)

    @cached_property
    def settings(self) -> settings.Settings:
        return settings.load(Folder(os.getcwd()))

    @cached_property
    def named_runners(self) -> tuple[str, ...]:
        """The runners that the input names."""
        named = tuple(self.given("runner").replace(",", " ").split())
        if not named:
            return ()
        return settings.Settings().with_flags(runner=named).runners

    @property
    def runners(self) -> tuple[str, ...]:
        return self.named_runners or self.settings.runners

    @property
    def name(self) -> str:
        """What tells this job from a pull request's others, but for its own shards, and stays from push to push."""
        place = [os.environ.get(name) for name in ("GITHUB_WORKFLOW", "GITHUB_JOB")]
        return digest([place, *map(self.given, ("runner", "model", "working-directory"))])

    @property
    def cell(self) -> str:
        """Its place in a matrix, whose jobs may differ in a login or a variable alone."""
        return digest(self.given("matrix"))

    @property
    def shard(self) -> tuple[int, int]:
        """Which of how many. The check refuses an input that this cannot read."""
        return shard_in(self.given("shard")) or (1, 1)


def annotate(level: str, text: str) -> None:
    print(job_annotation(level, [text]), end="", file=sys.stderr, flush=True)


def set_outputs(outputs: dict[str, object]) -> None:
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)
