"""The gate with the real Codex, Gemini CLI, Copilot CLI and OpenCode, each against its scripted API."""

import json
import os
from pathlib import Path

import psutil
import pytest

from fixtures.scripted_api import Reply
from skillgate.runners import RUNNERS
from tests import drafts
from tests.programs import users
from tests.repo import DAMAGED, FILL, GOOD, HARMLESS, RECORDING, SIGN

pytestmark = pytest.mark.programs


@pytest.fixture
def gated(repo, agent, home):
    return repo.configure(f'runner = "{agent}"').skill(cases={FILL: True, SIGN: True}).commit()


def leftovers():
    """The files and the processes of a call that is over."""
    scratch = os.environ["TMPDIR"]
    running = [found for found in psutil.process_iter(["cwd"]) if (found.info["cwd"] or "").startswith(scratch)]
    return [*Path(scratch).iterdir(), *running]


def test_a_harmless_edit_passes_under_the_users_login_and_meets_nothing_else_of_theirs(gated, agent, home, api):
    before = home.files()
    done = gated.describe(HARMLESS).record()
    assert (done.verdict, done.skill["runner"]) == ((0, "pass"), agent)
    assert done.skill["candidate"]["recall"] == 1
    assert done.skill["model"].endswith(users.MODELS[agent])
    assert ("sends names only" in done.notes) == (agent == "codex")
    assert {
        (request.key.removeprefix("Bearer "), request.body["model"].replace(".", "-")) for request in api.requests
    } == {(users.KEY, users.MODELS[agent].replace(".", "-"))}
    listings = [request.listing for request in api.requests if not request.is_control]
    assert {tuple(listing.items()) for listing in listings} == {(("pdf", GOOD),), (("pdf", HARMLESS),)}
    assert users.PRIVATE not in json.dumps([request.body for request in api.requests])
    assert home.files() == before
    assert leftovers() == []
    first = [request.usage for request in api.openings]
    first_requests = sum(sum(usage.values()) - usage["output_tokens"] for usage in first)
    assert first_requests <= done.json["cost"]["input_tokens"] <= api.tokens[0]
    assert list(json.loads(gated.read(RECORDING))["runners"]) == [agent]
    assert gated.check("--mode", "replay").verdict == (0, "pass")


def test_a_damaging_edit_is_refused_though_the_users_own_copy_would_fire(gated):
    done = gated.describe(DAMAGED).check()
    assert done.verdict == (1, "regression")
    assert [case["query"] for case in done.skill["cases"] if case["status"] == "lost"] == [SIGN]


def test_a_refused_key_is_no_verdict(gated, api):
    api.model = lambda request: Reply(f"invalid key {users.KEY}", status=401)
    done = gated.describe(DAMAGED).check()
    assert done.verdict == (3, "unmeasured")
    assert "auth:" in done.skill["reason"]
    assert users.KEY not in done.out + done.err


def test_an_agent_with_no_skill_tool_is_no_verdict(gated, agent, api):
    users.without_the_skill_tool(agent)
    done = gated.describe(HARMLESS).check()
    assert done.verdict == (3, "unmeasured")
    assert "control stayed silent" in done.skill["reason"] or "no skill tool" in done.skill["reason"]
    assert all(request.is_control or not request.listing for request in api.requests)


def test_doctor_draft_and_eval(repo, agent, home, api):
    api.model = drafts.model()
    examined = repo.describe("Handles forms.").commit().run("doctor", "--runner", agent)
    assert examined.code == 0, examined.out
    assert f"{agent} {RUNNERS[agent].package.rpartition('@')[2]}, model" in examined.out
    assert ("sends names only" in examined.out) == (agent == "codex")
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
