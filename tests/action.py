"""A stand-in for GitHub's runner, which takes the Action's steps from action.yml."""

import contextlib
import io
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import yaml

from fixtures import sandbox
from skillgate.action.__main__ import main
from tests import tools
from tests.github import NAME
from tests.repo import Repo

ACTION = yaml.safe_load((tools.ROOT / "action.yml").read_bytes())
INSTALL, *LATER_STEPS = ACTION["runs"]["steps"]
# What is left of the first step on a machine that has all that it would install.
PREPARE = INSTALL | {"run": re.search(r"needs=\$\((.*)\)", (tools.ROOT / "hooks/action-install").read_text())[1]}
TOKEN = "sk-ant-oat01-dummy-token-for-the-scripted-api"
_RUN_IDS = itertools.count(1000)


def evaluate(expression, context):
    """As much of GitHub's language as the Action and its workflows use."""

    def look_up(path):
        value = context
        for key in path[0].split("."):
            value = (value or {}).get(key)
        return repr(value or "")

    if expression == "toJSON(matrix)":
        return json.dumps(context.get("matrix"), indent=2)
    python = re.sub(r"\b(inputs|steps|github|secrets)\.[\w.-]+", look_up, expression)
    return eval(python.replace("&&", "and").replace("||", "or"), {"always": lambda: True})


def expand(value, context):
    def text(value):
        return str(value).lower() if isinstance(value, bool) else str(value)

    return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: text(evaluate(found[1], context)), text(value))


class Runner:
    """Once the Action is installed here, its steps run in a shell. Before that, they are called in this process."""

    def __init__(self, folder):
        self.folder = folder
        self.is_installed = False
        self.environment = {
            **sandbox.bare(folder / "env"),
            **tools.PIP_OFFLINE,
            **tools.NO_CERTIFICATES,
            "RUNNER_TEMP": str(folder),
            "GITHUB_ACTION_PATH": str(folder / "action"),
            "home": str(folder / "skillgate-venv"),
        }

    def install(self, workspace, inputs, variables=(), payload=()):
        tools.copy_source(self.folder / "action")
        self.is_installed = True
        return self.first_step(INSTALL, workspace, inputs, variables, payload)

    def first_step(self, step, workspace, inputs, variables=(), payload=()):
        event = "pull_request" if payload else "push"
        variables = {**self._files(dict(payload)), "GITHUB_EVENT_NAME": event, **dict(variables)}
        return self._run(step, workspace, {"inputs": _with_defaults(inputs)}, variables)

    def _files(self, payload):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        (folder / "EVENT_PATH").write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
        (folder / "STEP_SUMMARY").touch()
        return {f"GITHUB_{name}": str(folder / name) for name in ("EVENT_PATH", "STEP_SUMMARY", "OUTPUT")}

    def _run(self, step, workspace, context, variables, cancel_when=None):
        assert "${{" not in step["run"]
        own = {name: expand(value, context) for name, value in step["env"].items()}
        environment = self.environment | variables | own
        output = Path(variables["GITHUB_OUTPUT"])
        output.write_text("")
        if self.is_installed:
            script = output.with_name("step.sh")
            script.write_text(step["run"])
            code, stdout, stderr = _in_a_shell(script, workspace, environment, cancel_when)
        else:
            code, stdout, stderr = _in_this_process(step["run"], workspace, environment)
        assert "Traceback" not in stderr
        assert "own fault" not in stderr
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        return SimpleNamespace(returncode=code, stdout=stdout, stderr=stderr, outputs=outputs)

    def job(self, remote, event, payload, commit, *, url=None, variables=(), checkout=None, cancel_when=None, **inputs):
        """A checkout as actions/checkout makes it by default, then the steps. `remote` is a repository or a GitHub."""
        github = None if isinstance(remote, Repo) else remote
        workspace = Path(tempfile.mkdtemp(dir=self.folder))
        clone = Repo.create(workspace / inputs.get("working-directory", "."))
        clone.git("remote", "add", "origin", f"{github.url}/{NAME}" if github else remote.path.as_uri())
        (checkout or _shallow)(clone, commit)
        variables = {
            **self._files(payload),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REPOSITORY": NAME,
            "GITHUB_RUN_ID": str(next(_RUN_IDS)),
            "GITHUB_RUN_ATTEMPT": "1",
            **({"GITHUB_SERVER_URL": github.url, "GITHUB_API_URL": f"{github.url}/api"} if github else {}),
            **({"ANTHROPIC_BASE_URL": url} if url else {}),
            **dict(variables),
        }
        context = {"matrix": inputs.pop("matrix", None), "steps": {}}
        context["inputs"] = _with_defaults({"api-key": sandbox.DUMMY_KEY if url else "", **inputs})
        ref = (
            f"refs/pull/{payload['pull_request'].get('number')}/merge"
            if event == "pull_request"
            else payload.get("ref")
        )

        has_failed = False
        # Only the cache needs the first step's outputs.
        for step in [PREPARE] * (context["inputs"]["cache"] == "true") + LATER_STEPS:
            condition = step.get("if", "True")
            if (has_failed and "always()" not in condition) or not evaluate(condition, context):
                continue
            if "uses" in step:
                given = {name: expand(value, context) for name, value in step["with"].items()}
                getattr(github, re.match(r"actions/cache/(\w+)@", step["uses"])[1])(ref, given)
                context["steps"][step.get("id")] = {"outcome": "success"}
                continue
            done = self._run(step, workspace, context, variables, cancel_when if step["id"] == "check" else None)
            has_failed = bool(done.returncode)
            context["steps"][step["id"]] = {"outputs": done.outputs}
        # The next job gets a new machine.
        if kept := evaluate("steps.install.outputs.cache", context):
            shutil.rmtree(kept)

        assert clone.git("status", "--porcelain") == ""
        done.written = done.outputs.keys()
        done.outputs = {name: expand(output["value"], context) for name, output in ACTION["outputs"].items()}
        done.summary = Path(variables["GITHUB_STEP_SUMMARY"]).read_text()
        assert done.outputs["exit-code"] == str(done.returncode), done.stderr
        return done


def _in_a_shell(script, workspace, environment, cancel_when):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", script]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=workspace, env=environment, **pipes) as process:
        if cancel_when:
            assert cancel_when.wait(60)
            process.send_signal(signal.SIGINT)
        # GitHub kills a step ten seconds after that signal.
        stdout, stderr = process.communicate(timeout=10 if cancel_when else None)
    return process.returncode, stdout, stderr


def _in_this_process(script, workspace, environment):
    command = re.search(r"-m skillgate\.action (\w+)", script)[1]
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        mock.patch.multiple("sys", argv=["skillgate.action", command], stdout=stdout, stderr=stderr),
        mock.patch("signal.signal"),
        contextlib.chdir(workspace),
    ):
        code = main()
    return code, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode()


def _with_defaults(inputs):
    return {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"token": "dummy-token"} | inputs


def _shallow(clone, commit):
    clone.git("fetch", "--depth=1", "origin", commit)
    clone.git("checkout", "--detach", "FETCH_HEAD")
