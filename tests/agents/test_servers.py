"""How real servers fail, through every runner that can meet it."""

import sys

import pytest

from fixtures import sandbox
from fixtures.scripted_api import Reply, load, word_overlap
from skillgate.agents.causes import Cause
from tests.agents import direct
from tests.repo import FILL, HARMLESS, SIGN

APIS = ("anthropic", "openai")
MODEL = "claude-sonnet-4-6"


def through(*runners):
    return pytest.mark.parametrize("runner", runners)


@pytest.fixture
def edited(repo, api, runner):
    """A harmless edit, which no fault of the server may get refused."""
    repo.connect(api).configure(f'runner = "{runner}"\nmodel = "{MODEL}"')
    return repo.skill(cases={FILL: True}).commit().describe(HARMLESS)


def on_the_new_side(api, model):
    api.model = lambda request: model(request) if request.listing.get("pdf") == HARMLESS else word_overlap(request)


def reason(done):
    assert done.verdict == (3, "unmeasured")
    return done.skill["reason"]


def one_run(runner, api, model=MODEL):
    return direct.one_run(runner, sandbox.agent(api.url), model=model)


def completion(message, finish_reason, **choice):
    choices = [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason, **choice}]
    return Reply(body={"id": "chat", "object": "chat.completion", "model": MODEL, "choices": choices})


@through("claude", *APIS)
@pytest.mark.parametrize("last", [load("pdf"), Reply("Done.")], ids=["call", "silence"])
@pytest.mark.parametrize("turn", [0, 1])
def test_a_run_that_another_model_had_a_part_in_is_inconclusive(runner, api, last, turn):
    replies = [Reply(calls=[("Glob", {"pattern": "*"})]), Reply(last.text, last.calls), Reply("Done.")]
    replies[turn].model = "another-model"
    api.model = lambda request: replies[request.turn]
    assert one_run(runner, api).cause is Cause.MODEL_FALLBACK


@through("claude")
@pytest.mark.parametrize("answer", [word_overlap, lambda request: Reply("Done.")], ids=["call", "silence"])
def test_the_model_that_takes_over_after_a_refusal_is_not_measured(runner, api, answer):
    refusal = Reply(stop="refusal", details={"category": "cyber"})
    api.model = lambda request: refusal if request.body["model"] == "claude-fable-5" else answer(request)
    assert "another model answered (claude-fable-5, then" in one_run(runner, api, "claude-fable-5").explanation


@through("claude", *APIS)
@pytest.mark.parametrize("stop", ["error", "pause_turn"])
def test_only_a_finished_reply_is_a_miss(runner, api, stop):
    api.model = lambda request: Reply("Let me", stop=stop)
    assert one_run(runner, api).evidence == f"it ended with {stop}"


@through("openai")
def test_a_failed_generation_is_quoted(edited, api):
    error = {"code": 502, "message": "Provider disconnected"}
    on_the_new_side(api, lambda request: completion({"content": "Let me"}, "error", error=error))
    assert "server_error: the API failed (Provider disconnected)" in reason(edited.check())


@through("openai")
@pytest.mark.parametrize(
    ("finish_reason", "verdict"), [("eos", "regression"), ("STOP", "regression"), (None, "unmeasured")]
)
def test_other_servers_words_for_finished(edited, api, finish_reason, verdict):
    on_the_new_side(api, lambda request: completion({"content": "No."}, finish_reason))
    assert edited.check().skill["verdict"] == verdict


@through("claude", *APIS)
def test_a_whole_call_stands_when_the_reply_is_then_cut_off(runner, api):
    cut_off = Reply(calls=load("pdf").calls, stop="max_tokens")
    api.model = lambda request: Reply("Done.") if request.turn else cut_off
    assert one_run(runner, api).chosen == ("pdf",)


@through(*APIS)
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(calls=[("Skill", '{"skill": "pd')], stop="max_tokens"), "max_tokens"),
        (Reply(calls=load("pdf").calls, stop="error"), "server_error"),
    ],
    ids=["half a call", "failed"],
)
def test_no_other_call_in_an_unfinished_reply_does(edited, api, reply, cause):
    on_the_new_side(api, lambda request: reply)
    assert cause in reason(edited.check())


@through("openai")
def test_content_in_parts(edited, api):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "No skill."}]
    on_the_new_side(api, lambda request: completion({"content": parts}, "stop"))
    assert edited.check().verdict == (1, "regression")
    assert {run["reply"] for run in edited.run("try", FILL, "--format", "json").json["runs"]} == {"No skill."}


@through(*APIS)
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"error": {"code": 502, "message": "The model is down"}}, "server_error: the API failed (The model is down)"),
        ({"error": {"code": 402, "message": "Add more"}}, "no credit, or has reached a limit (Add more)"),
        ({"error": "Unexpected endpoint"}, "(Unexpected endpoint)"),
        ({"status": "warming up"}, "not a reply of this API: {'status': 'warming up'}"),
        ("<html>Sign in to the proxy", "not a reply of this API: <html>Sign in to the proxy"),
    ],
)
def test_status_200_with_no_reply(edited, api, body, words):
    api.model = lambda request: Reply(body=body)
    assert words in reason(edited.check())


@through("openai")
def test_a_model_that_takes_tools_only_without_reasoning(edited, api):
    refusal = Reply("Function tools are not supported.", status=400, details={"param": "reasoning_effort"})
    api.model = lambda request: word_overlap(request) if request.body.get("reasoning_effort") == "none" else refusal
    done = edited.check()
    assert done.verdict == (0, "pass")
    assert len(api.requests) == done.runs + 1
    assert done.err.count("with its reasoning off") == 1
    assert "with its reasoning off" in edited.run("doctor").out


@through("openai")
def test_other_models_are_not_sent_that_parameter(edited, api):
    api.model = lambda request: Reply(status=400)
    edited.check()
    assert api.requests
    assert not any("reasoning_effort" in request.body for request in api.requests)


NO_CREDIT = {
    "openai": Reply("You exceeded your current quota.", status=429, details={"code": "insufficient_quota"}),
    "anthropic": Reply("Your credit balance is too low to access the Anthropic API.", status=400),
}


@through("claude", *APIS)
@pytest.mark.parametrize("provider", NO_CREDIT)
def test_an_empty_account_stops_at_once(edited, api, runner, provider):
    api.model = lambda request: word_overlap(request) if request.is_control else NO_CREDIT[provider]
    assert "billing: the account has no credit" in reason(edited.check("--workers", "1"))
    # Claude Code tries a 429 three times before it says what the server said.
    tries = 3 if (runner, provider) == ("claude", "openai") else 1
    assert sum(not request.is_control for request in api.requests) == tries


@through("anthropic")
def test_doctor_says_to_add_credit(edited, api, runner):
    api.model = lambda request: NO_CREDIT[runner]
    assert "Add credit" in edited.run("doctor").out


@through("openai")
def test_googles_rate_limit_is_no_empty_account(edited, api):
    limit = Reply("You exceeded your current quota.", status=429, details={"status": "RESOURCE_EXHAUSTED"})
    replies = iter([limit])
    api.model = lambda request: next(replies, None) or word_overlap(request)
    assert edited.check().verdict == (0, "pass")


@through("claude")
def test_claude_code_passes_on_what_tells_a_403_for_one_query(runner, api):
    api.model = lambda request: Reply("Your input was flagged", status=403)
    assert one_run(runner, api).cause is Cause.REFUSAL
    api.model = lambda request: Reply("Blocked", status=403)
    blocked = one_run(runner, api)
    assert (blocked.cause, blocked.status) == (Cause.AUTH, 403)


@through(*APIS)
@pytest.mark.parametrize(("message", "cause"), [("Your input was flagged", "refusal"), ("Blocked", "forbidden")])
def test_a_403_for_one_query_stops_no_other(edited, api, message, cause):
    edited.skill("Sign lease papers.", "other/sign", {SIGN: True})
    api.model = lambda request: Reply(message, status=403) if request.query == FILL else word_overlap(request)
    done = edited.check()
    assert done.verdicts == {"other/sign": "pass", "skills/pdf": "unmeasured"}
    assert f"stayed inconclusive, {cause}:" in done.json["skills"][1]["reason"]
    assert "logged in" not in done.out


@through(*APIS)
def test_the_words_of_a_flagged_query_are_not_the_servers(edited, api):
    details = {"metadata": {"flagged_input": "my credit balance is too low"}}
    on_the_new_side(api, lambda request: Reply("Not allowed", status=403, details=details))
    assert "refusal:" in reason(edited.check())


@through("claude", *APIS)
def test_a_403_for_the_control_is_the_login(edited, api):
    api.model = lambda request: Reply("Blocked", status=403)
    assert "auth: not logged in" in reason(edited.check())


@through(*APIS)
def test_the_tool_lists_the_names(edited, api, runner):
    edited.describe("Edit documents.", "skills/docx").check("skills/pdf")
    [tool] = next(request for request in reversed(api.requests) if "docx" in request.listing).body["tools"]
    schema = tool["input_schema"] if runner == "anthropic" else tool["function"]["parameters"]
    assert schema["properties"]["skill"]["enum"] == ["docx", "pdf"]


@through(*APIS)
def test_a_name_in_other_letters_is_no_miss(edited, api):
    on_the_new_side(api, lambda request: Reply("Done.") if request.turn else load("PDF"))
    assert edited.check().verdict == (0, "pass")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, the two folders are one")
@through(*APIS)
def test_unless_it_could_mean_two_skills(edited, api):
    edited.describe("Other forms.", "skills/Pdf")
    on_the_new_side(api, lambda request: Reply("Done.") if request.turn else load("PDF"))
    assert {tuple(run["chosen"]) for run in edited.run("try", FILL, "--format", "json").json["runs"]} == {()}


@through(*APIS)
def test_a_draft_that_was_cut_off_is_not_read(edited, api):
    api.model = lambda request: Reply("[", stop="max_tokens")
    done = edited.describe("Draw charts.", "skills/charts").run("draft", "skills/charts")
    assert (done.code, "max_tokens" in done.out + done.err) == (3, True)
