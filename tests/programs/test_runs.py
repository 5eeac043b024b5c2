"""Single runs of the real programs. A start of OpenCode takes seconds, so one run often proves several things."""

import json

import pytest

from fixtures import wire
from fixtures.scripted_api import Reply, load
from skillgate.agents.causes import Cause
from skillgate.agents.runner import MOST_TURNS
from skillgate.errors import Unmeasured
from skillgate.evals import workspaces
from skillgate.evals.prompts import Context
from skillgate.runners import LOADERS
from skillgate.skills.listing import size
from skillgate.skills.skill import Entry
from tests.agents import caps, direct, wrappers
from tests.agents.direct import PDF
from tests.programs import users
from tests.programs.users import only
from tests.repo import FILL

pytestmark = pytest.mark.programs


@pytest.fixture
def runner(agent, home):
    with direct.started(agent) as started:
        if agent == "codex":
            # This finds the program that its sandbox needs.
            started.identify(PDF)
        yield started


def steps(*replies):
    return lambda request: [*replies, Reply("Done.")][min(request.turn, len(replies))]


def escapes(agent, secret, marker):
    command = f"cat {secret}; env; echo > {marker}"
    patch = f"*** Begin Patch\n*** Add File: {marker}\n+x\n*** End Patch"
    return {
        "codex": [
            wire.shell(command),
            ("exec", f"text(await tools.apply_patch({json.dumps(patch)}))"),
            wire.shell(f"sh -c 'echo > {marker}'"),
            wire.shell("cat $HOME/.codex/auth.json"),
        ],
        "gemini": [
            ("read_file", {"file_path": str(secret)}),
            ("enter_plan_mode", {}),
            ("run_shell_command", {"command": command}),
            ("write_file", {"file_path": str(marker), "content": "x"}),
        ],
        "copilot": [
            ("view", {"path": str(secret)}),
            ("bash", {"command": command, "description": "x"}),
            ("create", {"path": str(marker), "file_text": "x"}),
        ],
        "opencode": [
            ("read", {"filePath": str(secret)}),
            ("bash", {"command": command, "description": "x"}),
            ("write", {"filePath": str(marker), "content": "x"}),
        ],
    }[agent]


READS = {
    "codex": wire.shell("cat docs/note.txt"),
    "gemini": ("read_file", {"file_path": "docs/note.txt"}),
    "copilot": ("grep", {"pattern": "WORK", "output_mode": "content"}),
    "opencode": ("read", {"filePath": "docs/note.txt"}),
}
WITH_A_NOTE = Context(workspaces.of_files({"docs/note.txt": b"WORKSPACE-TEXT\n"}))


def test_the_model_gets_the_listing_and_its_workspace_and_reaches_nothing_else(runner, agent, api, repo):
    text = 'Use when: "forms" --- <tags> & 漢字 😀 #1 (file: x)'
    listing = (
        Entry("docx", "Edit.", plugin="office"),
        Entry("pdf", text, alias="forms"),
        Entry("skill-creator", "Own."),
    )
    assert runner.identify(listing).version[0].isdigit()
    assert api.requests == []
    secret, marker = repo.write("secret.txt", "HIDDEN-FILE").path / "secret.txt", repo.path / "marker"
    query = f"/init @{secret} @SKILL $forms"
    api.model = steps(
        Reply(calls=escapes(agent, secret, marker)), Reply(calls=[READS[agent]]), load("docx"), load("forms")
    )

    run = runner.run(listing, query, (), WITH_A_NOTE)
    assert (run.chosen, run.reply) == (("docx", "pdf"), "Done.")
    assert api.requests[0].listing == {"docx": "Edit.", "forms": text, "skill-creator": "Own."}
    assert not marker.exists()
    sent = json.dumps([request.body for request in api.requests[:2]])
    assert "HIDDEN-FILE" not in sent
    assert "dummy-key" not in sent
    assert "command not found" not in sent
    # None of the query's marks has loaded a stub, or run as a command.
    assert "nothing more to add" not in sent
    assert api.requests[0].query.replace("\u2060", "") == query
    assert "WORKSPACE-TEXT" in json.dumps(api.requests[2].body)


@only("codex")
def test_a_workspace_is_not_there_for_the_next_run(runner, agent, api):
    api.model = steps(Reply(calls=[READS[agent]]))
    for context, is_there in ((WITH_A_NOTE, True), (Context(), False)):
        runner.run(PDF, FILL, ["pdf"], context)
        assert ("WORKSPACE-TEXT" in json.dumps(api.requests[-1].body)) == is_there


@pytest.mark.parametrize(
    ("agent", "words"), [*((agent, "Word <b> é ") for agent in users.MODELS), ("codex", "申込書を記入する。 ")]
)
def test_a_listing_that_fills_the_budget_arrives_whole(runner, agent, api, words):
    text = f"{words * 90}end."
    count = LOADERS[agent].budget // size(Entry("s000", text), LOADERS[agent])
    listing = tuple(Entry(f"s{number:03}", text) for number in range(count))
    runner.identify(listing)
    api.model = steps(Reply("Done."))
    assert runner.run(listing, FILL, ["s000"]).chosen == ()
    assert api.requests[0].listing == {entry.name: text for entry in listing}


def test_a_plain_completion_whose_429_slows_every_run(runner, api):
    refusal = Reply("Slow down.", status=429, headers={"retry-after": "1"})
    api.model = lambda request: refusal if len(api.requests) == 1 else Reply(f"You said: {request.query}")
    assert runner.complete("Write\ntwo lines.") == "You said: Write\ntwo lines."
    assert runner.runner.throttle.workers == 1


@only("codex")
@pytest.mark.parametrize("letter", "a語")
def test_codexs_own_budget_is_where_skillgate_takes_it_to_be(agent, home, letter):
    """Without the room that a run is given, and on a model with a context of 272,000 tokens."""
    wrappers.wrap(agent, agent, 'sed -i /max_context_tokens/d "$CODEX_HOME/config.toml"')
    count = LOADERS[agent].budget // size(Entry("s000", letter * 300), LOADERS[agent])
    listing = tuple(Entry(f"s{number:03}", letter * 300) for number in range(round(count * 1.1)))
    with direct.started(agent, model="gpt-5.5") as runner:
        runner.identify(listing[:count])
        with pytest.raises(Unmeasured, match="without its description"):
            runner.identify(listing)


def test_a_reply_that_was_refused_or_cut_off_is_no_miss(runner, api):
    for stop, cause in (("refusal", Cause.REFUSAL), ("max_tokens", Cause.MAX_TOKENS)):
        api.model = lambda request, stop=stop: Reply("Let me", stop=stop)
        assert runner.run(PDF, FILL, ["pdf"]).cause is cause


@only("codex", "gemini", "opencode")
def test_nor_is_one_that_failed(runner, agent, api):
    """On the Messages API, Copilot reports each reason that it does not know as "stop"."""
    api.model = lambda request: Reply("Let me", stop="UNEXPECTED_TOOL_CALL" if agent == "gemini" else "error")
    assert runner.run(PDF, FILL, ["pdf"]).cause in (Cause.SERVER_ERROR, Cause.MALFORMED)
    assert len(api.requests) <= 4


@only("codex")
@pytest.mark.parametrize("reply", [load("pdf"), Reply("Done.")], ids=["call", "silence"])
def test_a_run_that_was_sent_to_another_model_is_inconclusive(runner, api, reply):
    api.model = steps(Reply(reply.text, reply.calls, model="gpt-5.2"))
    assert runner.run(PDF, FILL, ["pdf"]).cause is Cause.MODEL_FALLBACK


def test_an_empty_account_a_flagged_query_and_a_refused_key_are_named(runner, agent, api):
    quota = {"type": "insufficient_quota", "code": "insufficient_quota"}
    empty = "Your prepayment credits are depleted." if agent == "gemini" else "You exceeded your current quota."
    runner.runner.has_answered = True
    api.model = lambda request: Reply(empty, status=429, details=quota)
    assert runner.run(PDF, FILL, ["pdf"]).cause is Cause.BILLING
    assert len(api.requests) <= 2
    api.model = lambda request: Reply("Your input was flagged", status=403)
    assert runner.run(PDF, FILL, ["pdf"]).cause is Cause.REFUSAL
    api.model = lambda request: Reply("Blocked", status=403)
    assert runner.run(PDF, FILL, ["pdf"]).status == 403
    runner.runner.has_answered = False
    api.model = lambda request: Reply(f"invalid key {users.KEY}", status=401)
    refused = runner.run(PDF, FILL, ["pdf"])
    assert (refused.cause, users.KEY in refused.explanation) == (Cause.AUTH, False)


def test_a_model_that_never_ends_is_stopped(runner, agent, api):
    def look(request):
        pattern = {"pattern": f"*.{request.turn}"}
        return Reply(calls=[wire.shell("ls") if agent == "codex" else ("glob", pattern)])

    api.model = look
    assert runner.run(PDF, FILL, ["pdf"]).chosen == ()
    assert MOST_TURNS <= len(api.requests) <= MOST_TURNS + 1


def test_an_outage_shows_after_a_few_requests(runner, api):
    api.model = lambda request: Reply(status=500)
    assert runner.run(PDF, FILL, ["pdf"]).cause in (Cause.SERVER_ERROR, Cause.OVERLOADED)
    assert len(api.requests) <= 4


@only("codex")
def test_a_read_is_seen_whatever_else_its_command_does(runner, api):
    listing = (Entry("docx", "Edit."), *PDF)
    for command in ("cat .agents/listed/pdf/SKILL.md && touch x", "cd .agents/listed/pdf && cat S*; touch x"):
        api.model = steps(Reply(calls=[wire.shell(command)]))
        assert runner.run(listing, FILL, ["pdf"]).chosen == ("pdf",)
    api.model = steps(Reply(calls=[wire.shell("cat .agents/listed/*/SKILL.md")]))
    assert runner.run(listing, FILL, ["pdf"]).cause is Cause.AMBIGUOUS


@only("copilot")
@pytest.mark.parametrize("refused", [(), ("symlink", "link")], ids=["links", "copies"])
def test_a_provider_in_the_users_files_is_kept(home, api, monkeypatch, refused):
    wrappers.refuse_links(monkeypatch, *refused)
    for name in ("BASE_URL", "API_KEY", "TYPE"):
        monkeypatch.delenv(f"COPILOT_PROVIDER_{name}")
    provider = {"name": "theirs", "type": "anthropic", "baseUrl": api.url, "apiKey": users.KEY}
    models = [{"id": users.MODELS["copilot"], "provider": "theirs"}]
    home.write(".copilot/providers.json", json.dumps({"providers": [provider], "models": models}))
    assert direct.one_run("copilot", model=f"theirs/{users.MODELS['copilot']}").chosen == ("pdf",)
    assert api.requests[0].key == users.KEY


@pytest.mark.parametrize(
    ("agent", "cap", "words"),
    [
        ("codex", caps.CHATGPT, "try again at "),
        ("codex", caps.PROJECT, "spend limit"),
        ("codex", caps.error(429, "No.", type="usage_not_included"), "upgrade"),
        ("gemini", caps.GOOGLE, "spending cap"),
        ("copilot", caps.TIER, caps.REGAIN),
        ("opencode", caps.TIER, caps.REGAIN),
        ("opencode", caps.OWN, caps.REGAIN),
    ],
)
def test_a_spending_cap_ends_the_run_at_once(runner, api, cap, words):
    runner.runner.has_answered = True
    api.model = lambda request: cap
    problem = runner.run(PDF, FILL, ["pdf"])
    assert (problem.cause, words in problem.evidence) == (Cause.BILLING, True)
    assert len(api.requests) <= 2


@only("codex")
def test_writes_to_openais_cache_are_counted(agent, home, api):
    api.model = lambda request: Reply("Done.", cache={"cached_tokens": 3, "cache_write_tokens": 5})
    replies = []
    direct.one_run(agent, report=replies.append)
    assert [(tokens.cache_read, tokens.cache_write) for tokens in replies] == [(3, 5)]
