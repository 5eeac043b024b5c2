"""The gate with the real Codex, Gemini CLI, Copilot CLI and OpenCode, each against its scripted API."""

import json
import os
import re
from pathlib import Path

import psutil
import pytest

from skillgate.runners import RUNNERS
from tests import drafts
from tests.agents import direct, wrappers
from tests.programs import users
from tests.programs.users import only
from tests.repo import DAMAGED, GOOD, HARMLESS, RECORDING, SIGN

pytestmark = pytest.mark.programs


@pytest.fixture
def gated(repo, agent, home):
    return repo.configure(f'runner = "{agent}"').skill(cases={SIGN: True}).commit()


def leftovers():
    """The files and the processes of a call that is over."""
    scratch = os.environ["TMPDIR"]
    running = [found for found in psutil.process_iter(["cwd"]) if (found.info["cwd"] or "").startswith(scratch)]
    return [*Path(scratch).iterdir(), *running]


def test_a_check_has_the_users_login_and_model_and_meets_nothing_else_of_theirs(repo, agent, home, api, tmp_path):
    skills = str(home.path / ".agents/skills")
    os.environ.update(COPILOT_SKILLS_DIRS=skills, COPILOT_CUSTOM_INSTRUCTIONS_DIRS=str(home.path / ".codex"))
    os.environ["OPENCODE_CONFIG_DIR"] = str(home.path / ".agents")
    os.environ["OPENCODE_CONFIG_CONTENT"] = json.dumps({"instructions": [f"{skills}/mine/SKILL.md"]})
    os.environ.update({f"{agent.upper()}_NEXT_YEARS_DIRS": skills, "THEIR_VAULT": "vault"})
    wrappers.wrap(agent, agent, f"env > {tmp_path}/given.$$")
    with direct.started(agent) as runner:
        assert not any(runner.runner.thinking().values())
    sign_of_thinking_less = users.think_less(agent, home)
    before = home.files()

    done = repo.configure(f'runner = "{agent}"').skill(cases={SIGN: True}).record()
    assert (done.verdict, done.skill["runner"], done.skill["candidate"]["recall"]) == ((0, "pass"), agent, 1)
    assert ("sends names only" in done.notes, "administrator" in done.err) == (agent == "codex", False)

    # Their login, their model, and how it thinks. With their own provider, Copilot does not send that setting.
    sent = json.dumps([request.body for request in api.requests])
    assert done.skill["model"].endswith(users.MODELS[agent])
    assert {
        (request.key.removeprefix("Bearer "), request.body["model"].replace(".", "-")) for request in api.requests
    } == {(users.KEY, users.MODELS[agent].replace(".", "-"))}
    assert sign_of_thinking_less in sent or agent == "copilot"

    # Nothing else of theirs, and nothing left behind.
    assert [request.listing for request in api.openings if not request.is_control] == [{"pdf": GOOD}] * 3
    assert users.PRIVATE not in sent
    given = [file.read_text() for file in tmp_path.glob("given.*")]
    assert {("NEXT_YEARS_DIRS" in text, "THEIR_VAULT=vault" in text) for text in given} == {(False, True)}
    assert home.files() == before
    assert leftovers() == []

    first = [request.usage for request in api.openings]
    first_requests = sum(sum(usage.values()) - usage["output_tokens"] for usage in first)
    assert first_requests <= done.json["cost"]["input_tokens"] <= api.tokens[0]
    recording = repo.read(RECORDING)
    assert list(json.loads(recording)["runners"]) == [agent]
    assert f'"agent_version": "{RUNNERS[agent].package.rpartition("@")[2]}"' in recording
    assert re.search(r'"settings": "\w{12}"', recording)
    assert repo.check("--mode", "replay").verdict == (0, "pass")


@only("codex", "copilot")
def test_a_harmless_edit_passes_and_a_damaging_one_is_refused_though_the_users_own_copy_would_fire(gated, api):
    """That takes over thirty runs, and the rule is the same for every agent. So the two that start quickly do."""
    assert gated.describe(HARMLESS).check().verdict == (0, "pass")
    listings = [request.listing for request in api.requests if not request.is_control]
    assert {tuple(listing.items()) for listing in listings} == {(("pdf", GOOD),), (("pdf", HARMLESS),)}
    done = gated.describe(DAMAGED).check()
    assert done.verdict == (1, "regression")
    assert [case["query"] for case in done.skill["cases"] if case["status"] == "lost"] == [SIGN]


def test_an_agent_with_no_skill_tool_is_no_verdict(gated, agent, api):
    users.without_the_skill_tool(agent)
    done = gated.describe(HARMLESS).check()
    assert done.verdict == (3, "unmeasured")
    assert "control stayed silent" in done.skill["reason"] or "no skill tool" in done.skill["reason"]
    assert all(request.is_control or not request.listing for request in api.requests)


@only("codex")
def test_doctor_draft_and_eval(repo, agent, home, api):
    api.model = drafts.model()
    examined = repo.describe("Handles forms.").commit().run("doctor", "--runner", agent)
    assert examined.code == 0, examined.out
    assert f"{agent} {RUNNERS[agent].package.rpartition('@')[2]}, model" in examined.out
    assert "sends names only" in examined.out
    assert repo.run("draft", "skills/pdf", "--runner", agent).code == 0
    assert repo.eval_set() == drafts.cases("forms")
    repo.cases({"on topic:forms": True, "on topic:bread": False})
    measured = repo.run("eval", "--skill-path", "skills/pdf", "--runner", agent, "--runs-per-query", 1)
    assert (measured.code, measured.json["summary"]["passed"]) == (0, 2)


@pytest.mark.parametrize(
    ("agent", "change", "cause"),
    [
        ("codex", {".codex/config.toml": "model = "}, "bad_config"),
        ("gemini", {".gemini/.env": ""}, "auth"),
        ("copilot", {".copilot/settings.json": "{}"}, "no_model"),
        ("opencode", {".config/opencode/opencode.jsonc": "{}"}, "no_model"),
        ("opencode", {".config/opencode/opencode.jsonc": '{"model": "anthropic/nope"}'}, "model_not_found"),
    ],
)
def test_a_fault_in_the_users_own_setup_is_named(gated, home, api, change, cause):
    for path, text in change.items():
        home.write(path, text)
    done = gated.describe(HARMLESS).check()
    assert (done.verdict, api.requests) == ((3, "unmeasured"), [])
    assert f"{cause}:" in done.skill["reason"]
