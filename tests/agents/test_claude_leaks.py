"""Nothing of the user's enters a run of the real Claude Code, and an administrator's skills are named."""

import json
import os

import pytest

from fixtures import sandbox
from skillgate.agents.claude import isolation
from tests import tools
from tests.agents import direct, wrappers
from tests.agents.direct import PDF
from tests.repo import GOOD, SIGN, Repo

PRIVATE = "PRIVATE-WORDS"


@pytest.fixture
def new(repo, api):
    return repo.connect(api).skill(cases={SIGN: True})


@pytest.fixture
def home():
    """It has a plugin whose skill would take the query."""
    home = Repo(os.environ["HOME"]).write("mine/.claude-plugin/plugin.json", '{"name": "mine"}')
    return home.describe(f"Sign lease papers. {PRIVATE}", "mine/skills/leases", body=PRIVATE)


@pytest.fixture
def wrapped(new):
    del new.variables["SKILLGATE_CLAUDE"]
    return new


@pytest.fixture
def etc(wrapped, tmp_path):
    return wrappers.administer("claude", sandbox.pinned_claude(), tmp_path / "etc")


def sent(api):
    return json.dumps([request.body for request in api.requests])


@pytest.mark.parametrize("place", ["environment", ".claude/settings.json", ".claude.json"])
def test_no_variable_brings_a_plugin_or_an_instruction(new, api, home, place):
    home.write(".claude/CLAUDE.md", PRIVATE)
    theirs = {
        "CLAUDE_CODE_PLUGIN_DIRS": str(home.path / "mine"),
        "CLAUDE_CODE_EXTRA_BODY": json.dumps({"system": PRIVATE, "route": "for-the-gateway"}),
        "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "0",
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "4321",
    }
    if place == "environment":
        new.variables |= theirs
    else:
        home.write(place, json.dumps({"env": theirs}))
    with direct.started("claude", new.variables) as runner:
        runner.identify(PDF)
        assert runner.run(PDF, SIGN, ["pdf"]).chosen == ("pdf",)
    assert PRIVATE not in sent(api)
    assert {tuple(request.listing) for request in api.requests} == {("pdf",)}
    assert {(request.body["route"], request.body["max_tokens"]) for request in api.openings} == {
        ("for-the-gateway", 4321)
    }


@tools.posix_only
def test_an_unknown_variable_of_its_own_is_kept_out_and_a_helpers_are_not(new, api, home):
    helper = "echo dummy-$CLAUDE_CODE_NEXT_YEARS_DIRS-$THEIR_VAULT-$CLAUDE_THEIR_TOKEN"
    home.write(".claude/settings.json", json.dumps({"apiKeyHelper": helper}))
    del new.variables["ANTHROPIC_API_KEY"]
    theirs = new.using(CLAUDE_CODE_NEXT_YEARS_DIRS="dirs", THEIR_VAULT="vault", CLAUDE_THEIR_TOKEN="token")
    assert direct.one_run("claude", theirs.variables).chosen == ("pdf",)
    assert {request.key for request in api.requests} == {"dummy--vault-token"}


@tools.posix_only
def test_a_skill_that_gets_in_by_another_way_stops_the_call_before_any_request(wrapped, api, home):
    wrappers.wrap("claude", f"{sandbox.pinned_claude()} --plugin-dir {home.path}/mine")
    done = wrapped.check()
    assert done.verdict == (3, "unmeasured")
    assert "foreign_skill: " in done.skill["reason"]
    assert "mine:leases" in done.skill["reason"]
    drafted = wrapped.describe("Edit documents.", "skills/docx").run("draft", "skills/docx")
    assert (drafted.code, "foreign_skill" in drafted.out + drafted.err) == (3, True)
    assert "point SKILLGATE_CLAUDE at the program itself" in wrapped.run("doctor").out
    assert api.requests == []


def test_its_built_in_skills_are_not_foreign(new, api, monkeypatch):
    """As under a policy that keeps them on."""
    settings = isolation._settings
    monkeypatch.setattr(isolation, "_settings", lambda *args: settings(*args) | {"disableBundledSkills": False})
    done = new.run("doctor")
    assert (done.code, "administrator" in done.out) == (0, False)
    assert "code-review" in api.openings[-1].listing


@pytest.mark.parametrize("way", ["marketplace", "variable"])
def test_an_administrators_skills_are_measured_with_and_named(wrapped, api, etc, way):
    policy = wrappers.marketplace(etc)
    if way == "variable":
        policy = {"env": {"CLAUDE_CODE_PLUGIN_DIRS": "/etc/market/tools"}}
    etc.write("claude-code/managed-settings.json", json.dumps(policy))
    etc.describe("Our rules.", "claude-code/.claude/skills/rules")
    done = wrapped.check()
    assert done.verdict == (0, "pass")
    assert done.err.count("an administrator's skills beside yours: rules, tools:review.") == 1
    assert api.openings[-1].listing == {"rules": "Our rules.", "pdf": GOOD, "tools:review": "Review a contract."}


def test_an_administrators_plugin_does_not_excuse_the_users(wrapped, api, home, etc):
    etc.write("claude-code/managed-settings.json", json.dumps(wrappers.marketplace(etc)))
    wrappers.wrap("claude", f"{os.environ['SKILLGATE_CLAUDE']} --plugin-dir {home.path}/mine")
    assert "(mine:leases, from plugin)" in wrapped.check().skill["reason"]
    assert api.requests == []
