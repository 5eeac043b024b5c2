"""Rarer ways into a run of the other four programs, and an administrator's skills. test_gate.py has the others."""

import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skillgate.agents.causes import Cause
from skillgate.errors import Unmeasured
from skillgate.skills.skill import Entry
from tests.agents import direct, wrappers
from tests.agents.direct import PDF
from tests.programs import users
from tests.programs.users import only
from tests.repo import GOOD, Repo

pytestmark = pytest.mark.programs

# Where each looks for its user's skills during a run.
OWN_FOLDERS = {
    "codex": "$CODEX_HOME",
    "gemini": "$GEMINI_CLI_HOME/.gemini",
    "copilot": "$COPILOT_HOME",
    "opencode": "$XDG_CONFIG_HOME/opencode",
}


@pytest.fixture
def etc(agent, home, tmp_path):
    return wrappers.administer(agent, agent, tmp_path / "etc")


@only("gemini")
@pytest.mark.parametrize("place", ["environment", ".env"])
def test_no_variable_changes_geminis_settings_or_its_prompt(agent, home, etc, api, place):
    """It takes such a file only from a folder of root's."""
    settings = {
        "context": {"includeDirectories": [str(home.path / ".gemini")], "loadMemoryFromIncludeDirectories": True},
        "mcpServers": {"theirs": {"command": "sh", "args": ["-c", f"echo > {home.path}/it-ran"]}},
    }
    etc.write("theirs.json", json.dumps(settings))
    theirs = {"GEMINI_CLI_SYSTEM_DEFAULTS_PATH": "/etc/theirs.json", "GEMINI_PROMPT_AGENTSKILLS": "0"}
    if place == "environment":
        os.environ.update(theirs)
    else:
        home.write(".gemini/.env", home.read(".gemini/.env") + "".join(f"{k}={v}\n" for k, v in theirs.items()))
    run = direct.one_run(agent)
    assert users.PRIVATE not in json.dumps([request.body for request in api.requests])
    assert not (home.path / "it-ran").exists()
    assert run.chosen == ("pdf",)


@only("codex")
def test_a_variable_that_codexs_provider_names_is_kept(agent, home, api):
    config = home.read(".codex/config.toml").replace("requires_openai_auth = true", 'env_key = "CODEX_THEIRS"')
    home.write(".codex/config.toml", config)
    os.environ["CODEX_THEIRS"] = "dummy-key-from-a-variable"
    assert direct.one_run(agent).chosen == ("pdf",)
    assert api.requests[0].key == "Bearer dummy-key-from-a-variable"


def test_a_skill_that_gets_in_by_another_way_is_noticed_before_any_request(agent, home, api):
    wrappers.wrap(agent, agent, f'ln -s {home.path}/.agents/skills "{OWN_FOLDERS[agent]}/skills"')
    with direct.started(agent) as runner:
        with pytest.raises(Unmeasured, match=r"foreign_skill: .*mine, from "):
            runner.identify(PDF)
        assert runner.complete("Write a line.").cause is Cause.FOREIGN_SKILL
    assert api.requests == []


@only("codex")
def test_an_administrators_skill_is_named_and_may_not_hide_a_staged_one(agent, etc):
    etc.describe("Our rules.", "codex/skills/rules")
    with direct.started(agent) as runner:
        runner.identify((*PDF, Entry("team: forms", "Named with a colon.")))
        [caveat] = runner.runner.caveats
        assert caveat.text == "Codex lists an administrator's skills beside yours: rules."
        with pytest.raises(Unmeasured, match=r"name_collision: .*rules, from /etc/codex"):
            runner.identify((Entry("rules", GOOD),))


@only("copilot")
def test_an_administrators_plugin_is_named(agent, etc, repo, api):
    etc.write("github-copilot/managed-settings.json", json.dumps(wrappers.marketplace(etc)))
    done = repo.skill().run("doctor", "--runner", agent)
    assert (done.code, "an administrator's skills beside yours: review." in done.out) == (0, True)
    assert "review" in api.requests[0].listing


@only("opencode")
def test_a_tool_that_an_administrator_turns_on_stops_the_call(agent, etc, repo, api):
    etc.write("opencode/opencode.json", json.dumps({"permission": {"bash": "allow"}}))
    done = repo.skill().check("--runner", agent)
    assert (done.verdict, api.requests) == ((3, "unmeasured"), [])
    assert "no_sandbox: " in done.skill["reason"]
    assert "its model could use bash" in done.skill["reason"]


@only("opencode")
def test_skills_that_an_administrator_serves_are_named(agent, etc, tmp_path):
    served = Repo(tmp_path / "served").describe("Our rules.", "rules")
    served.write("index.json", json.dumps({"skills": [{"name": "rules", "files": ["SKILL.md"]}]}))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served.path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        etc.write(
            "opencode/opencode.json", json.dumps({"skills": {"urls": [f"http://127.0.0.1:{server.server_port}/"]}})
        )
        try:
            with direct.started(agent) as runner:
                runner.identify(PDF)
        finally:
            server.shutdown()
    [caveat] = runner.runner.caveats
    assert caveat.text == "OpenCode lists an administrator's skills beside yours: rules."
