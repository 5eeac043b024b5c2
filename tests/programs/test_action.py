"""The Action installs the agent that its input names, and gives it the key."""

import sys
from pathlib import Path

import pytest

from fixtures import sandbox
from tests import tools
from tests.action import INSTALL, Runner
from tests.repo import FILL, Repo

pytestmark = pytest.mark.programs

CACHE = Path(sys.prefix, "npm-cache")


def test_codex_on_a_push(repo, api, tmp_path):
    runner = Runner(tmp_path / "runner")
    for name in ("node", "npm"):
        Path(runner.environment["PATH"], name).symlink_to(tools.program(name))
    offline = {"npm_config_offline": "true", "npm_config_cache": str(CACHE)}
    offline["npm_config_registry"] = (CACHE / "registry").read_text().strip()
    config = f'openai_base_url = "{api.url}/v1"\nfeatures.enable_request_compression = false\n'
    Repo(runner.environment["HOME"]).write(".codex/config.toml", config)
    # From the pull request's own registry, nothing could be installed.
    repo.write(".npmrc", "@openai:registry=http://127.0.0.1:1/\n").commit()
    before = repo.git("rev-parse", "HEAD")
    head = repo.skill(cases={FILL: True}).commit().git("rev-parse", "HEAD")
    inputs = {"api-key": sandbox.DUMMY_KEY, "runner": "codex", "python": sys.executable}

    installed = runner.step(INSTALL, repo.path, inputs, offline)
    assert installed.returncode == 0, installed.stderr
    done = runner.job(repo, "push", {"ref": "refs/heads/main", "before": before}, head, **inputs)

    assert (done.returncode, done.outputs["verdict"]) == (0, "pass"), done.stdout
    assert {request.key for request in api.requests} == {f"Bearer {sandbox.DUMMY_KEY}"}
    assert '"agent_version": "0.177.3"' in Path(done.outputs["recordings"], "skills+pdf.json").read_text()
