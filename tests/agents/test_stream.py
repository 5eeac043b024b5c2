import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillgate import agents
from skillgate.agents.causes import Cause, Failure
from tests.repo import Repo
from tests.tools import ROOT

STREAMS = ROOT / "fixtures/streams"
INDEX = json.loads((STREAMS / "index.json").read_bytes())
OUTCOMES = {"triggered": "hit", "not_triggered": "miss", "inconclusive": "inconclusive"}
# This one cannot be told from its stream. test_claude.py shows that the runner prevents it.
TELLING = [item for item in INDEX["streams"] if item["cause"] != "query_is_command"]


@pytest.mark.parametrize("item", TELLING, ids=lambda item: item["file"])
def test_recorded_streams(item):
    done = Repo(STREAMS).run("transcript", item["file"], "--skill", INDEX["target_skill"])
    assert done.out.split()[0] == OUTCOMES[item["verdict"]]
    assert done.code == (3 if item["cause"] else 0)
    assert not item["cause"] or done.out.split()[1] == f"{item['cause']}:"


def events(name):
    return [json.loads(line) for line in (STREAMS / name).read_bytes().splitlines()]


def outcome(items):
    return agents.outcome("claude", (json.dumps(item).encode() for item in items), "quokka-ledger")


def test_a_hit_by_a_fallback_model_is_not_counted():
    fallback = [event for event in events("model-fallback.jsonl") if event.get("subtype") == "model_fallback"]
    assert outcome(fallback + events("trigger-first.jsonl")).cause is Cause.MODEL_FALLBACK


@pytest.mark.parametrize("name", ["trigger-first.jsonl", "no-trigger.jsonl"])
@pytest.mark.parametrize(
    ("model", "is_another"),
    [("claude-opus-4-8", True), ("us.anthropic.claude-opus-5-6-20261001-v1:0", False), ("gateway-7", False)],
)
def test_the_models_are_compared_whatever_event_tells_of_a_change(name, model, is_another):
    items = events(name)
    for event in items:
        if event["type"] == "assistant":
            event["message"]["model"] = model
    assert isinstance(outcome(items), Failure) == is_another


def test_a_sub_agent_may_have_a_model_of_its_own():
    items = events("trigger-in-subagent.jsonl")
    for event in items:
        if event["type"] == "assistant" and event.get("parent_tool_use_id"):
            event["message"]["model"] = "claude-haiku-4-5"
    assert outcome(items).chosen == ("quokka-ledger",)


def test_a_miss_names_listed_skills_only():
    assert outcome(events("no-trigger-longer-name.jsonl")).chosen == ("quokka-ledger-pro",)
    assert outcome(events("no-trigger-unknown-skill.jsonl")).chosen == ()


def test_reading_a_file_that_holds_the_name_is_no_hit():
    text = (STREAMS / "trigger-read-skill-md.jsonl").read_text().replace("ledger/SKILL.md", "ledger.md")
    assert agents.outcome("claude", text.encode().splitlines(), "quokka-ledger").chosen == ()


WORDS = st.sampled_from(["system", "init", "assistant", "result", "tool_use", "Skill", "Read", "", 1, None, True])
KEYS = st.sampled_from(["type", "subtype", "message", "content", "input", "name", "skills", "tools", "is_error"])
JUNK = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5))


@settings(max_examples=100)
@given(st.lists(JUNK, max_size=5))
def test_junk_is_inconclusive(items):
    assert isinstance(outcome(items), Failure)
