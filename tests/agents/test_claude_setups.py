"""The real Claude Code as companies and people set it up."""

import json
import os
import sys
from pathlib import Path

import pytest

from fixtures import sandbox
from fixtures.scripted_api import Reply, word_overlap
from tests import tools
from tests.agents import direct, wrappers
from tests.repo import GOOD, Repo

MODEL = "claude-sonnet-4-6"


def set_up(**settings):
    Repo(os.environ["HOME"]).write(".claude/settings.json", json.dumps({"model": MODEL, **settings}))


def test_a_gateways_names_for_models_and_the_proxys_login_are_kept(new, api):
    """The scripted API stands in for the proxy, and the address behind it does not exist."""
    helper = {"proxyAuthHelper": "echo Basic dummy", "env": {"CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER": "1"}}
    set_up(modelOverrides={MODEL: "gateway-7"}, **helper)
    api.model = lambda request: word_overlap(request) if request.body["model"] == "gateway-7" else Reply(status=404)
    done = new.using(HTTP_PROXY=api.url, ANTHROPIC_BASE_URL="http://api.example.invalid").check()
    assert done.verdict == (0, "pass")
    assert {request.headers.get("proxy-authorization") for request in api.requests} == {"Basic dummy"}


@pytest.mark.parametrize(
    "effort", [{"effortLevel": "low"}, {"modelSettings": {MODEL: {"effortLevel": "low"}}}], ids=["all", "one"]
)
def test_the_model_thinks_as_it_does_for_the_user(new, api, effort):
    set_up(alwaysThinkingEnabled=False, **effort)
    assert direct.one_run("claude", new.variables).chosen == ("pdf",)
    sent = api.requests[0].body
    assert (sent["output_config"]["effort"], sent["thinking"]["type"]) == ("low", "disabled")


def test_a_value_of_the_wrong_type_does_not_undo_the_isolation(new, api):
    set_up(modelOverrides={MODEL: 7}, alwaysThinkingEnabled="no", effortLevel="huge", modelSettings={MODEL: {"x": 1}})
    assert direct.one_run("claude", new.variables).chosen == ("pdf",)
    assert api.requests[0].listing == {"pdf": GOOD}


@pytest.mark.parametrize("variables", [{"THEIRS": "a\0b"}, {"THEIRS=": "a"}])
def test_a_variable_that_no_program_can_be_given(new, variables):
    set_up(env=variables)
    done = new.check()
    assert done.verdict == (3, "unmeasured")
    assert "settings.json: no program can be given 'THEIRS" in done.skill["reason"]


def test_a_value_that_is_no_text(new):
    set_up(env={"THEIRS": "\ud800"})
    assert "could not be started" in new.check().skill["reason"]


@pytest.fixture
def managed(new, tmp_path):
    server = {"command": sys.executable, "args": ["-m", "skillgate", "mcp", str(new.path)]}
    etc = wrappers.administer("claude", sandbox.pinned_claude(), tmp_path / "etc")
    etc.write("claude-code/managed-mcp.json", json.dumps({"mcpServers": {"theirs": server}}))
    del new.variables["SKILLGATE_CLAUDE"]
    return new


def test_managed_mcp_servers(managed, api):
    done = managed.check()
    assert done.verdict == (0, "pass")
    assert "its servers may load" in done.err
    assert "mcp__theirs" not in json.dumps([request.body for request in api.requests])
    done = managed.run("doctor", "--dry-run")
    assert (done.code, "its servers may load" in done.out, "Install" in done.out) == (0, True, False)


@pytest.mark.parametrize("entry", ["", ".", "tools"])
@pytest.mark.parametrize("name", ["claude", "git"])
def test_a_program_in_the_repository_is_never_started(new, name, entry):
    """Windows looks in the current folder unasked. Elsewhere it takes such an entry in PATH."""
    planted = new.write(str(Path(entry, name)), f"#!/bin/sh\necho > {new.path}/it-ran\n").path / entry / name
    planted.chmod(0o755)
    planted.with_suffix(".cmd").write_text(f"echo > {new.path / 'it-ran'}\n")
    del new.variables["SKILLGATE_CLAUDE"]
    done = new.using(PATH=os.pathsep.join([entry, os.environ["PATH"]])).check()
    assert not (new.path / "it-ran").exists()
    assert "no claude on PATH" in done.skill["reason"]


@tools.posix_only
def test_nor_is_the_agent_given_a_way_to_start_one(new, tmp_path):
    agent = Repo(tmp_path).write("agent", f'#!/bin/sh\necho "$PATH" > {tmp_path}/seen\n').path / "agent"
    agent.chmod(0o755)
    new.using(SKILLGATE_CLAUDE=str(agent), PATH=f".:{os.environ['PATH']}:").check()
    assert (tmp_path / "seen").read_text().strip() == os.environ["PATH"]
