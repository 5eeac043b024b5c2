"""Replies that break off, as the real programs meet them."""

import json

import pytest

from fixtures import wire
from fixtures.scripted_api import Reply, load
from skillgate.agents.causes import Cause
from tests.agents import direct
from tests.agents.direct import PDF
from tests.programs.users import only
from tests.repo import FILL

pytestmark = pytest.mark.programs

LOOK = Reply(calls=[("glob", {"pattern": "*.txt"})])
HALF = Reply("Let me", breaks="ends")
HALF_A_CALL = Reply("Let me", load("pdf").calls, breaks="ends")


@pytest.fixture
def ask(agent, home, api):
    """Makes a run whose requests get these replies in turn, and then the last one again."""
    with direct.started(agent) as runner:

        def run(*replies):
            api.requests.clear()
            api.model = lambda request: replies[min(len(api.requests), len(replies)) - 1]
            return runner.run(PDF, FILL, ["pdf"])

        yield run


@pytest.fixture
def openai_form(home, api, monkeypatch):
    """Picks the form in which Copilot speaks to an OpenAI provider."""
    monkeypatch.setenv("COPILOT_PROVIDER_TYPE", "openai")
    monkeypatch.setenv("COPILOT_PROVIDER_BASE_URL", f"{api.url}/v1")
    return lambda form: monkeypatch.setenv("COPILOT_PROVIDER_WIRE_API", form)


def test_a_stream_that_breaks_off_with_an_error_is_no_miss(ask, agent):
    cause = Cause.CLI_ERROR if agent == "opencode" else Cause.SERVER_ERROR
    assert ask(Reply("Let me", breaks="error")).cause is cause


@only("gemini", "copilot")
def test_a_second_try_that_is_whole_counts(ask, agent):
    # Gemini CLI does not try again after a cut.
    run = ask(Reply("Let me", breaks="ends" if agent == "gemini" else "cut"), Reply("Done."))
    assert (run.chosen, run.reply) == ((), "Done.")


@only("gemini")
def test_gemini_needs_the_reason_that_the_api_gave(ask):
    assert ask(LOOK, HALF).evidence == "it ended with no reason"
    assert ask(Reply("Let me", stop="OTHER")).evidence == "it ended with OTHER"


@only("gemini")
def test_a_long_reply_counts_whatever_the_user_has_told_opentelemetry(ask, monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "100")
    text = " ".join(str(number**3) for number in range(10_000))
    run = ask(Reply(text))
    assert (run.chosen, run.reply) == ((), text)


@only("copilot")
def test_half_a_call_is_no_miss_unless_it_is_made_again(ask, openai_form):
    openai_form("completions")
    assert ask(HALF_A_CALL, Reply("Done.")).cause is Cause.MALFORMED
    assert ask(HALF_A_CALL, load("other"), Reply("Done.")).chosen == ()


@only("copilot")
def test_a_response_without_its_count_is_whole_only_from_a_provider_that_never_counts(ask, openai_form):
    openai_form("responses")
    counts = {"input_tokens": 1, "output_tokens": 1}
    usage = f', "usage": {json.dumps(counts | {"total_tokens": 2})}'
    uncounted = wire.responses_stream(Reply("Done."), "imitated", counts).replace(usage, "")
    run = ask(Reply(body=uncounted))
    assert (run.chosen, run.usage) == ((), (0, 0))
    assert ask(load("pdf")).chosen == ("pdf",)
    assert ask(HALF).evidence == "it ended with no reason"


@only("copilot")
def test_the_model_that_a_gateway_answered_with_is_seen(ask):
    hit = Reply(calls=load("pdf").calls, model="other")
    assert ask(hit).model == "other"
    assert ask(LOOK, hit).cause is Cause.MODEL_FALLBACK
