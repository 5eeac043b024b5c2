"""Gemini CLI and Copilot CLI print half a reply as they print a whole one. Only their logs tell the two apart."""

import json

import pytest

from skillgate.agents import copilot, gemini
from skillgate.agents.causes import Cause
from skillgate.agents.runner import MOST_TURNS
from tests.agents.test_other_streams import folder
from tests.repo import Repo

TEXT = {"text": "Let me"}
CALL = {"functionCall": {"name": "glob", "args": {}}}


def recorded(agent, name):
    return (folder(agent) / f"{name}.jsonl").read_bytes().splitlines()


def outcome(reader, lines, home):
    stream = reader(["quokka-ledger"])
    return stream.with_logs(stream.read_all(lines), home)


def chunk(part, reason=None):
    return {"candidates": [{"content": {"parts": [part]}, "finishReason": reason}]}


def telemetry(*chunks, role="main"):
    return json.dumps({"attributes": {"role": role, "response_text": json.dumps(chunks)}}, indent=2) + "\n"


def of_gemini(home, *records, stream="miss-answer"):
    Repo(home).write(gemini.TELEMETRY, "".join(records))
    return outcome(gemini.GeminiReader, recorded("gemini", stream), home)


def copilots_miss():
    """Its events, and the last of its replies."""
    events = [json.loads(line) for line in recorded("copilot", "miss-answer")]
    return events, [event for event in events if event["type"] == "assistant.message"][-1]


def of_copilot(home, *usages):
    own = {"apiCallId": copilots_miss()[1]["data"]["apiCallId"]}
    events = [{"type": "session.usage_record", "data": {"usage": own | usage}} for usage in usages]
    Repo(home).write("session-state/1/events.jsonl", "\n".join(map(json.dumps, events)))
    return outcome(copilot.CopilotReader, recorded("copilot", "miss-answer"), home)


@pytest.mark.parametrize(("name", "reader"), [("gemini", gemini.GeminiReader), ("copilot", copilot.CopilotReader)])
def test_without_a_log_only_a_hit_counts(name, reader, tmp_path):
    assert outcome(reader, recorded(name, "miss-answer"), tmp_path).cause is Cause.CLI_ERROR
    assert outcome(reader, recorded(name, "hit-first"), tmp_path).chosen == ("quokka-ledger",)


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (chunk(TEXT), Cause.SERVER_ERROR),
        (chunk(TEXT, "FINISH_REASON_UNSPECIFIED"), Cause.SERVER_ERROR),
        (chunk(TEXT, "MAX_TOKENS"), Cause.MAX_TOKENS),
        (chunk(TEXT, "RECITATION"), Cause.REFUSAL),
        ({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, Cause.REFUSAL),
    ],
)
def test_the_end_of_geminis_last_reply_decides(tmp_path, last, cause):
    first, aside = telemetry(chunk(CALL, "STOP")), telemetry(chunk(TEXT, "STOP"), role="utility_loop_detector")
    assert of_gemini(tmp_path, first, telemetry(chunk(TEXT), last), aside).cause is cause


def test_a_chunk_may_follow_the_one_with_the_reason(tmp_path):
    reply = telemetry(chunk({"text": "Hm.", "thought": True}), chunk({"text": "Done."}, "STOP"), chunk({}))
    assert of_gemini(tmp_path, telemetry(chunk(TEXT)), reply).chosen == ()


def test_an_earlier_reply_does_not_vouch_for_one_that_is_half_logged(tmp_path):
    first, last = telemetry(chunk(CALL, "STOP")), telemetry(chunk(TEXT, "STOP"))
    assert of_gemini(tmp_path, first, last[:-10]).cause is Cause.CLI_ERROR


def test_a_run_that_is_out_of_turns_needs_no_log(tmp_path):
    assert of_gemini(tmp_path, telemetry(chunk(TEXT)), stream="miss-max-turns").chosen == ()
    events, reply = copilots_miss()
    reply["data"]["toolRequests"] = [{"name": "glob", "arguments": {"pattern": "*"}}]
    lines = [json.dumps(event).encode() for event in events[: events.index(reply)] + [reply] * MOST_TURNS]
    assert outcome(copilot.CopilotReader, lines, tmp_path).chosen == ()


def test_the_end_of_copilots_last_reply_decides(tmp_path):
    whole, cut_off, aside = {"finishReason": "stop"}, {"finishReason": "length"}, {"apiCallId": "another"}
    assert of_copilot(tmp_path, cut_off, whole, cut_off | aside).chosen == ()
    assert of_copilot(tmp_path, whole, cut_off, whole | aside).cause is Cause.MAX_TOKENS
    assert of_copilot(tmp_path, whole, {}).cause is Cause.SERVER_ERROR
    assert of_copilot(tmp_path, whole | aside).cause is Cause.CLI_ERROR


def test_a_request_of_copilots_own_is_no_change_of_model(tmp_path):
    replies = [{"id": "title", "model": "small"}, {"id": copilots_miss()[1]["data"]["apiCallId"], "model": "served"}]
    opening = "[DEBUG] [rust:model_wire] response (Request-ID undefined):\ndata:\n"
    Repo(tmp_path).write("logs/1.log", "".join(f"{opening}{json.dumps(reply, indent=2)}\n" for reply in replies))
    assert of_copilot(tmp_path, {"finishReason": "stop"}).model == "served"
