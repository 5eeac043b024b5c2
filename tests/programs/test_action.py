"""The Action installs the agent that its input names, and gives it the key."""

import json
import os
import sys
from pathlib import Path

import pytest

from fixtures import sandbox
from skillgate.agents.opencode import key_variables
from skillgate.settings import Settings
from tests import tools
from tests.action import Runner
from tests.programs import users
from tests.repo import FILL, Repo

pytestmark = pytest.mark.programs

CACHE = Path(sys.prefix, "npm-cache")


def on_a_push(repo, runner, npm, /, **inputs):
    """Both steps, for a new skill."""
    for name, program in (("node", tools.program("node")), ("npm", npm)):
        Path(runner.environment["PATH"], name).symlink_to(program)
    offline = {"npm_config_offline": "true", "npm_config_cache": str(CACHE)}
    offline["npm_config_registry"] = (CACHE / "registry").read_text().strip()
    # From the pull request's own registry, nothing could be installed.
    repo.write(".npmrc", "@openai:registry=http://127.0.0.1:1/\n").commit()
    before = repo.git("rev-parse", "HEAD")
    head = repo.skill(cases={FILL: True}).commit().git("rev-parse", "HEAD")
    inputs |= {"api-key": sandbox.DUMMY_KEY, "python": sys.executable}

    installed = runner.install(repo.path, inputs, offline)
    assert installed.returncode == 0, installed.stderr
    return runner.job(repo, "push", {"ref": "refs/heads/main", "before": before}, head, **inputs)


def test_codex(repo, api, tmp_path):
    runner = Runner(tmp_path / "runner")
    config = f'openai_base_url = "{api.url}/v1"\nfeatures.enable_request_compression = false\n'
    Repo(runner.environment["HOME"]).write(".codex/config.toml", config)
    done = on_a_push(repo, runner, tools.program("npm"), runner="codex")

    assert (done.returncode, done.outputs["verdict"]) == (0, "pass"), done.stdout
    assert {request.key for request in api.requests} == {f"Bearer {sandbox.DUMMY_KEY}"}
    assert '"agent_version": "0.177.3"' in Path(done.outputs["recordings"], "skills+pdf.json").read_text()


def test_opencode_under_npm_12_with_a_provider_whose_variable_is_not_its_name(repo, api, tmp_path):
    runner = Runner(tmp_path / "runner")
    Path(runner.environment["PATH"], "rg").symlink_to(users.ripgrep())
    provider = {"options": {"baseURL": f"{api.url}/v1"}, "models": {"scripted": {}}}
    config = json.dumps({"provider": {"huggingface": provider}})
    Repo(runner.environment["HOME"]).write(".config/opencode/opencode.json", config)
    done = on_a_push(repo, runner, users.OTHERS / ".bin/npm", runner="opencode", model="huggingface/scripted")

    assert (done.returncode, done.outputs["verdict"]) == (0, "pass"), done.stdout
    assert {request.key for request in api.requests} == {f"Bearer {sandbox.DUMMY_KEY}"}


@pytest.mark.parametrize(
    ("provider", "variables"),
    [
        ("google", ["GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"]),
        ("amazon-bedrock", ["AWS_BEARER_TOKEN_BEDROCK"]),
    ],
)
def test_of_a_providers_variables_only_those_for_a_key_get_it(provider, variables):
    users.put_on_path("opencode")
    assert key_variables(Settings().with_flags(runner="opencode", model=f"{provider}/any")) == variables
    assert not os.listdir(os.environ["HOME"])
