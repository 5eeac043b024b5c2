"""A user's conversation with the pinned Claude Code, in the test's empty home, for the log that it leaves."""

import subprocess
import uuid
from pathlib import Path

from fixtures import sandbox
from fixtures.scripted_api import in_conversation


class Session:
    def __init__(self, repo, api, *options, folder="."):
        self._repo = repo
        self._api = api
        self._options = options
        self._folder = repo.path / folder
        self._id = str(uuid.uuid4())
        self._has_begun = False

    def say(self, text, reply=None):
        """The scripted model answers as in a conversation, unless it is given a `reply`."""
        usual = self._api.model
        self._api.model = (lambda request: reply) if reply else in_conversation
        command = [sandbox.pinned_claude(), "-p", "--permission-mode", "dontAsk", "--allowed-tools", "Skill"]
        command += ["--resume" if self._has_begun else "--session-id", self._id, *self._options]
        done = subprocess.run(
            command, input=text.encode(), cwd=self._folder, env=self._repo.environment, capture_output=True, timeout=120
        )
        assert not done.returncode or (reply and reply.status != 200), done
        self._api.model = usual
        self._has_begun = True
        return self

    @property
    def log(self):
        [log] = Path(self._repo.environment["HOME"]).rglob(f"{self._id}.jsonl")
        return log
