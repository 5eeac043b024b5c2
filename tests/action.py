"""A stand-in for GitHub's runner, which takes the Action's steps from action.yml."""

import json
import re
import subprocess

import yaml

from fixtures import sandbox
from tests import tools
from tests.repo import Repo

ACTION = yaml.safe_load((tools.ROOT / "action.yml").read_bytes())
INSTALL, CHECK = ACTION["runs"]["steps"]


class Runner:
    def __init__(self, folder):
        self.folder = folder
        tools.copy_source(folder / "action")
        self.environment = {
            **sandbox.bare(folder / "env"),
            **tools.PIP_OFFLINE,
            "RUNNER_TEMP": str(folder),
            "GITHUB_ACTION_PATH": str(folder / "action"),
        }

    def step(self, step, workspace, inputs, variables=()):
        inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"token": "dummy-token"} | inputs

        def expand(expression):
            name, is_test = re.fullmatch(r"\$\{\{ inputs\.([\w-]+)( != '')? \}\}", expression).groups()
            return str(inputs[name] != "").lower() if is_test else inputs[name]

        assert "${{" not in step["run"]
        environment = {**self.environment, **dict(variables), **{name: expand(e) for name, e in step["env"].items()}}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True)

    def job(self, remote, event, payload, commit, *, url=None, variables=(), **inputs):
        """A checkout as actions/checkout makes it by default, then the check step."""
        scratch = next(path for n in range(99) if not (path := remote.path.with_name(f"job{n}")).exists())
        workspace = Repo.create(scratch / "workspace")
        workspace.git("remote", "add", "origin", remote.path.as_uri())
        workspace.git("fetch", "--depth=1", "origin", commit)
        workspace.git("checkout", "--detach", "FETCH_HEAD")
        (scratch / "event").write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
        (scratch / "summary").touch()
        variables = {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(scratch / "event"),
            "GITHUB_OUTPUT": str(scratch / "output"),
            "GITHUB_STEP_SUMMARY": str(scratch / "summary"),
            **({"ANTHROPIC_BASE_URL": url} if url else {}),
            **dict(variables),
        }
        done = self.step(CHECK, workspace.path, {"api-key": sandbox.DUMMY_KEY if url else "", **inputs}, variables)
        assert "Traceback" not in done.stderr
        assert workspace.git("status", "--porcelain") == ""
        done.outputs = dict(line.split("=", 1) for line in (scratch / "output").read_text().splitlines())
        done.summary = (scratch / "summary").read_text()
        assert done.outputs["exit-code"] == str(done.returncode)
        return done
