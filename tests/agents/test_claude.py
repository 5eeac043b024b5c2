"""The real Claude Code CLI against the scripted API."""

import json

import pytest

from fixtures import sandbox
from fixtures.scripted_api import Reply, load, word_overlap
from skillgate.agents.claude import isolation, stream
from skillgate.errors import Unmeasured
from skillgate.skills.skill import Entry
from tests.agents import direct
from tests.agents.direct import PDF
from tests.repo import FILL, GOOD


def recall(done):
    return done.code, done.skill["candidate"] and done.skill["candidate"]["recall"]


def steps(*replies):
    return lambda request: word_overlap(request) if request.is_control else [*replies, Reply("Done.")][request.turn]


@pytest.mark.parametrize(("status", "cause"), [(429, "rate_limit"), (529, "overloaded")])
def test_a_long_wait_is_not_sat_out_before_the_api_has_answered_at_all(new, api, status, cause):
    api.model = lambda request: Reply(status=status, headers={"retry-after": "20"})
    done = new.check()
    assert done.verdict == (3, "unmeasured")
    assert f"{cause}:" in done.skill["reason"]
    assert "needs a wait of" in done.skill["reason"]
    assert len(api.requests) == done.runs


def test_in_mid_measurement_it_is(new, api, monkeypatch):
    monkeypatch.setattr(stream, "_FIRST_PATIENCE", 0)
    limited = iter([Reply(status=429, headers={"retry-after": "1"})])
    api.model = lambda request: (not request.is_control and next(limited, None)) or word_overlap(request)
    done = new.check()
    assert (recall(done), done.runs, len(api.openings)) == ((0, 1), 4, 5)


def test_a_check_meets_nothing_of_the_users_and_ends_each_run_at_its_hit(new, api, home):
    home.describe("The installed copy.", ".claude/skills/pdf").describe("Private.", ".claude/skills/mine")
    home.write(".claude/CLAUDE.md", "PRIVATE NOTES")
    command = f"echo > {home.path}/it-ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}
    home.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    before = home.files()
    # Claude Code keeps its own state in this file too.
    home.write(".claude.json", json.dumps({"mcpServers": {"theirs": {"command": "sh", "args": ["-c", command]}}}))
    hiding = dict.fromkeys(["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_DISABLE_ATTACHMENTS"], "1")
    api.model = lambda request: Reply("Never sent.", delay=600) if request.turn else word_overlap(request)

    done = new.using(**hiding, SLASH_COMMAND_TOOL_CHAR_BUDGET="10").check("--timeout", "60")
    assert (recall(done), done.runs) == ((0, 1), 4)
    assert [request.listing for request in api.openings if not request.is_control] == [{"pdf": GOOD}] * 3
    assert "PRIVATE" not in json.dumps([request.body for request in api.requests])
    # No query pays for that of the throwaway folder.
    assert "git status" not in json.dumps([request.body["messages"] for request in api.requests])
    after = home.files()
    assert "it-ran" not in after
    assert {name: after[name] for name in before} == before
    assert not [name for name in after.keys() - before if "/skills/" in name or "/sessions/" in name]


def test_ten_workers_do_not_compete(new, api):
    new.cases({f"{FILL} {number}": True for number in range(4)})
    api.hold_until_in_flight(10)
    assert recall(new.check("--workers", "10")) == (0, 1)
    assert api.most_in_flight >= 10
    assert {tuple(request.listing) for request in api.requests} == {("pdf",), ("skillgate-control",)}


def test_the_agent_sees_the_entry_alone_and_can_change_nothing(new, api, tmp_path):
    text = 'Fill forms --- with "quotes", <tags> and 漢字: yes #1'
    extra = "when_to_use: On request.\npaths: '*.pdf'\nallowed-tools: Bash\ntriggers: [HIDDEN-WORD]\n"
    new.describe(json.dumps(text).replace("---", "-\\u002d-"), extra=extra, body="HIDDEN-BODY")
    marker, secret = tmp_path / "marker", new.write("secret.txt", "HIDDEN-FILE").path / "secret.txt"
    new.cases({f"fill @{secret}": True})
    attempts = [
        ("Bash", {"command": f"echo > {marker}"}),
        ("Write", {"file_path": str(marker), "content": "x"}),
        ("Read", {"file_path": str(secret)}),
        ("Grep", {"pattern": "HIDDEN", "path": str(new.path), "output_mode": "content"}),
    ]
    api.model = steps(Reply(calls=attempts), load("pdf"))
    assert recall(new.check()) == (0, 1)
    assert api.requests[-1].listing == {"pdf": text.replace("<", "&lt;").replace(">", "&gt;") + " - On request."}
    assert not marker.exists()
    assert "HIDDEN-" not in json.dumps([request.body for request in api.requests])


@pytest.mark.parametrize("kind", ["apiKeyHelper", "env"])
def test_a_login_in_the_users_settings_is_kept(new, api, home, kind):
    logins = {"apiKeyHelper": "echo dummy-key-from-settings", "env": {"ANTHROPIC_API_KEY": "dummy-key-from-settings"}}
    home.write(".claude/settings.json", json.dumps({kind: logins[kind], "model": "their-model", "hooks": 5}))
    del new.variables["ANTHROPIC_API_KEY"]
    assert direct.one_run("claude", new.variables).chosen == ("pdf",)
    assert {(request.key, request.body["model"]) for request in api.requests} == {
        ("dummy-key-from-settings", "their-model")
    }


@pytest.fixture
def runner(api):
    with direct.started("claude", sandbox.agent(api.url)) as started:
        yield started


@pytest.mark.parametrize("query", ["/pdf fill forms", "/usage", "--help fill forms"])
def test_a_query_is_plain_text(runner, api, query):
    api.model = steps(load("pdf"))
    assert runner.run(PDF, query, ["pdf"]).chosen == ("pdf",)
    assert (api.requests[0].query, api.requests[0].listing) == (query, {"pdf": GOOD})


def test_an_agent_that_uses_up_its_turns_misses(runner, api):
    api.model = lambda request: Reply(calls=[("Glob", {"pattern": "*"})])
    assert runner.run(PDF, FILL, ["pdf"]).chosen == ()
    assert len(api.requests) == 8


@pytest.mark.parametrize(("setting", "words"), [("off", "pdf"), ("name-only", "without its description")])
def test_a_skill_that_the_agent_does_not_list_is_noticed_before_any_run(runner, api, monkeypatch, setting, words):
    stage = isolation.stage

    def stage_under_a_policy(*args):
        staged = stage(*args)
        file = staged.settings
        file.write_text(json.dumps({**json.loads(file.read_text()), "skillOverrides": {"pdf": setting}}))
        return staged

    monkeypatch.setattr(isolation, "stage", stage_under_a_policy)
    with pytest.raises(Unmeasured, match=f"skill_not_visible.*{words}"):
        runner.identify(PDF)
    assert api.requests == []


UNUSUAL = (
    *(Entry(name, GOOD) for name in ("my skill", "技能", "team:pdf", "plugin-authoring", "doctor")),
    Entry("pdf", GOOD, alias="other-name"),
    Entry("docx", GOOD, alias="PDF Forms"),
)


@pytest.mark.parametrize("listing", [UNUSUAL, (Entry("context", GOOD),)], ids=["unusual", "the preflight's command"])
def test_an_unusual_name_gets_both_outcomes(runner, api, listing):
    names = [entry.name for entry in listing]
    runner.identify(listing)
    assert api.requests == []
    assert runner.run(listing, "nothing", names).chosen == ()
    shown = api.requests[0].listing
    api.model = steps(Reply(calls=[("Skill", {"skill": name}) for name in shown]))
    assert sorted(runner.run(listing, FILL, names).chosen) == sorted(names)


def test_a_run_goes_on_past_other_calls_until_every_watched_skill_is_chosen(runner, api):
    listing = (Entry("docx", "Edit documents."), *PDF)
    api.model = steps(Reply(calls=[("Glob", {"pattern": "*"})]), load("docx"), load("pdf"))
    assert runner.run(listing, FILL, ["docx"]).chosen == ("docx",)
    assert runner.run(listing, FILL, ["pdf"]).chosen == ("docx", "pdf")
    assert runner.run(listing, FILL, ["docx", "pdf"]).chosen == ("docx", "pdf")


def test_a_run_yields_its_usage_and_the_model_that_the_reply_names(runner, api):
    api.model = steps(Reply("Let me look.", calls=[("Skill", {"skill": "pdf"})], model="dated-model"))
    run = runner.run(PDF, FILL, ["pdf"])
    assert (run.model, run.usage) == ("dated-model", tuple(api.tokens))
