"""What Codex, Gemini CLI, Copilot CLI and OpenCode printed, and what `transcript` makes of it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillgate import agents
from skillgate.agents.causes import Cause, Failure
from skillgate.agents.codex import CodexReader
from skillgate.agents.run import Run
from skillgate.skills.skill import Entry
from tests.repo import Repo
from tests.tools import ROOT

AGENTS = ("codex", "gemini", "copilot", "opencode")
# Each looks like a miss. tests/programs shows that the runner prevents it, or finds the hit in the agent's log.
UNTELLING = {
    "codex/hit-missing-from-stdout",
    "codex/query-names-skill",
    "gemini/skill-not-loaded",
    "opencode/skill-tool-missing",
}
CAUSES = {
    "error-401": "auth",
    "error-no-login": "auth",
    "error-429": "rate_limit",
    "error-connection-refused": "connection",
    "error-refused-killed": "timeout",
    "error-unknown-model": "cli_error",
    "permission-rejected": "cli_error",
    "error-empty-reply": "empty_reply",
    "empty-reply": "empty_reply",
    "max-tokens": "max_tokens",
    "refusal": "refusal",
    "skill-not-loaded": "skill_not_visible",
    "skill-tool-missing": "skill_not_visible",
}


def folder(agent):
    return ROOT / "fixtures/agents" / agent / "streams"


def telling():
    for agent in AGENTS:
        for item in json.loads((folder(agent) / "index.json").read_bytes())["streams"]:
            name = item["file"].removesuffix(".jsonl")
            if f"{agent}/{name}" not in UNTELLING:
                yield pytest.param(agent, name, item["outcome"], id=f"{agent}/{name}")


def transcript(agent, name):
    return Repo(folder(agent)).run("transcript", f"{name}.jsonl", "--skill", "quokka-ledger", "--runner", agent)


@pytest.mark.parametrize(("agent", "name", "outcome"), list(telling()))
def test_recorded_streams(agent, name, outcome):
    done = transcript(agent, name)
    assert done.out.split()[0] == outcome
    assert done.code == (3 if outcome == "inconclusive" else 0)
    assert outcome != "inconclusive" or done.out.split()[1] == f"{CAUSES[name]}:"


@pytest.mark.parametrize(
    ("agent", "name", "chosen"),
    [
        ("codex", "miss-other-skill", "quokka-ledger-pro"),
        ("opencode", "miss-other-skill", "quokka-ledger-pro"),
        ("gemini", "miss-unknown-skill", "no skill"),
        ("copilot", "miss-unknown-skill", "no skill"),
    ],
)
def test_a_miss_names_real_skills_only(agent, name, chosen):
    assert transcript(agent, name).out == f"miss  the agent chose {chosen}\n"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_miss_that_is_cut_short_is_inconclusive(agent):
    lines = (folder(agent) / "miss-answer.jsonl").read_bytes().splitlines()
    assert all(isinstance(agents.outcome(agent, lines[:end], "quokka-ledger"), Failure) for end in range(len(lines)))


@pytest.mark.parametrize("agent", ["claude", *AGENTS])
def test_another_agents_stream_is_inconclusive(agent):
    for other in set(AGENTS) - {agent}:
        lines = (folder(other) / "miss-answer.jsonl").read_bytes().splitlines()
        assert isinstance(agents.outcome(agent, lines, "quokka-ledger"), Failure)


def test_a_miss_by_two_models_is_inconclusive():
    text = (folder("gemini") / "miss-answer.jsonl").read_text().replace('"models":{', '"models":{"other":{},')
    assert agents.outcome("gemini", text.encode().splitlines(), "quokka-ledger").cause is Cause.MODEL_FALLBACK


def test_a_miss_in_a_sandbox_that_did_not_start_is_inconclusive():
    lines = (folder("codex") / "hit-no-sandbox.jsonl").read_bytes().splitlines()
    assert agents.outcome("codex", lines, "wombat-notes").cause is Cause.NO_SANDBOX


def test_a_read_that_only_the_log_of_codex_shows_is_a_hit(tmp_path):
    call = {"type": "custom_tool_call", "call_id": "1", "input": "cat S* && touch x"}
    output = {"type": "custom_tool_call_output", "call_id": "1", "output": [{"text": '{"output":"LOADED:pdf:\\n"}'}]}
    log = "".join(f"{json.dumps({'type': 'response_item', 'payload': item})}\n" for item in (call, output))
    Repo(tmp_path).write(".codex/sessions/2026/rollout.jsonl", log)
    assert CodexReader(["pdf"], (Entry("pdf", "Forms."),)).with_logs(Run(()), tmp_path).chosen == ("pdf",)


TYPES = ["tool_use", "tool_result", "error", "result", "item.completed", "turn.failed", "assistant.message", "text"]
WORDS = st.sampled_from([*TYPES, "command_execution", "skill", "session.skills_loaded", "", 1, None, True])
KEYS = st.sampled_from(["type", "item", "data", "part", "state", "error", "stats", "skills", "toolRequests", "name"])
JUNK = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5))


@settings(max_examples=100)
@given(st.sampled_from(AGENTS), st.lists(JUNK, max_size=5))
def test_junk_is_inconclusive(agent, items):
    assert isinstance(agents.outcome(agent, (json.dumps(item).encode() for item in items), "pdf"), Failure)
