"""What is particular to the two API runners. tests/e2e/test_gate.py takes them through the gate."""

import sys
from dataclasses import replace

import pytest

from fixtures.scripted_api import Reply, load, word_overlap
from tests import drafts
from tests.repo import DAMAGED, FILL, GOOD, HARMLESS, RECORDING


@pytest.fixture(params=["anthropic", "openai"])
def runner(request):
    return request.param


@pytest.fixture
def new(repo, api, runner):
    return repo.connect(api).configure(f'runner = "{runner}"\nmodel = "scripted"').skill(cases={FILL: True})


def after_control(api, model):
    api.model = lambda request: word_overlap(request) if request.is_control else model(request)


def test_tool_calls_are_followed_over_several_turns(new, api):
    new.describe("Edit documents.", "skills/docx")
    after_control(api, lambda request: [load("docx"), load("unknown"), load("/pdf")][request.turn])
    assert new.check("skills/pdf").skill["candidate"]["recall"] == 1


def test_using_up_the_turns_is_a_miss(new, api):
    after_control(api, lambda request: load("unknown"))
    assert new.check().verdict == (1, "zero-baseline")
    assert max(request.turn for request in api.requests) == 7


def test_the_listing_is_a_prefix_that_can_be_cached(new, api, runner):
    new.check()
    body = api.requests[-1].body
    prefix = body["system"][-1] if runner == "anthropic" else body["messages"][0]
    assert f"- pdf: {GOOD}" in str(prefix)
    assert prefix.get("cache_control", prefix.get("role")) in ({"type": "ephemeral"}, "system")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("No.", stop="refusal"), "refusal"),
        (Reply("Let me", stop="max_tokens"), "max_tokens"),
        (Reply(calls=[("Skill", '{"skill": "pd')]), "malformed"),
        (Reply(calls=[("Skill", {"name": "pdf"})]), "malformed"),
        (Reply(), "empty_reply"),
    ],
)
def test_a_broken_reply_is_inconclusive(new, api, reply, cause):
    after_control(api, lambda request: reply)
    done = new.check()
    assert (done.verdict, done.skill["candidate"]) == ((3, "unmeasured"), None)
    assert cause in done.skill["reason"]


def test_the_sdk_retries_as_the_server_asks(new, api):
    limited = iter([Reply(status=429, headers={"retry-after": "0.01"})] * 2)
    api.model = lambda request: next(limited, None) or word_overlap(request)
    done = new.check()
    assert (done.verdict, done.runs, len(api.requests)) == ((0, "pass"), 4, 6)


@pytest.mark.parametrize(
    "reply", [Reply("Late.", delay=60), Reply(status=429, headers={"retry-after": "20"})], ids=["hang", "wait"]
)
def test_the_timeout_covers_the_sdks_retries(new, api, reply):
    api.model = lambda request: reply
    done = new.check("--timeout", "0.5")
    assert (done.verdict, "timeout:" in done.skill["reason"]) == ((3, "unmeasured"), True)
    assert len(api.requests) <= done.runs


@pytest.mark.parametrize(("runner", "workers"), [("anthropic", 1), ("openai", 3), ("anthropic", 8)])
def test_as_many_requests_are_in_flight_as_there_are_workers_and_never_more(new, api, workers):
    """The negatives are enough to bring on a control in mid-round. The delay lets a request too many show."""
    new.cases({FILL: True} | {f"bake bread {number}": False for number in range(20)})
    api.model = lambda request: replace(word_overlap(request), delay=0.01 * workers)
    api.hold_until_in_flight(workers)
    assert new.check("--workers", workers).verdict == (0, "pass")
    assert sum(request.is_control for request in api.requests) >= 3
    assert api.most_in_flight == workers


def test_as_many_drafts_are_in_flight_as_there_are_workers(new, api):
    for number in range(6):
        new.describe(f"Handles topic{number}.", f"skills/s{number}")
    drafter = drafts.model()
    api.model = lambda request: replace(drafter(request), delay=0.05)
    api.hold_until_in_flight(3)
    assert new.run("draft", "--all", "--workers", "3").code == 0
    assert api.most_in_flight == 3


def test_a_model_must_be_set(new, runner):
    done = new.write("skillgate.toml", f'runner = "{runner}"').check()
    assert done.code == 2
    assert "--model" in done.err


def test_a_replay_needs_no_model_though_an_agent_would_try_a_siblings_new_case(repo, api, runner):
    repo.connect(api).write("skillgate.toml", f'runner = "{runner}"').describe("Draw charts.", "skills/charts")
    assert repo.skill().commit().describe(HARMLESS).record("--model", "scripted").code == 0
    repo.cases({"draw some charts": True}, "skills/charts").git("add", "skills/charts")
    repo.git("commit", "-m", "a sibling's case")
    recorded = repo.read(RECORDING)

    done = repo.offline.check()
    assert done.code == 0, done.err
    assert (done.skill["verdict"], done.skill["source"]) == ("pass", "replay")
    assert repo.offline.record().code == 0
    assert repo.read(RECORDING) == recorded
    assert repo.offline.check("--mode", "live").code == 2
    assert repo.describe(DAMAGED).offline.check().code == 2


def test_a_missing_extra_names_the_install_line(new, runner, monkeypatch):
    monkeypatch.setitem(sys.modules, runner, None)
    monkeypatch.delitem(sys.modules, f"skillgate.agents.{runner}_api", raising=False)
    done = new.check()
    assert done.verdict == (3, "unmeasured")
    assert "pip install '/" in done.skill["reason"]
    assert f"[{runner}]" in done.skill["reason"]


def test_one_runners_recording_never_stands_in_for_anothers(quick):
    quick.describe(HARMLESS).record()
    done = quick.check("--mode", "replay", "--runner", "openai")
    assert done.verdict == (3, "unmeasured")
    assert "runner anthropic, not openai" in done.skill["reason"]
    assert quick.run(*done.command).code == 0
    assert [quick.check("--mode", "replay", "--runner", name).code for name in ("anthropic", "openai")] == [0, 0]
