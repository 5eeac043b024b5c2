"""The gate's main scenarios, with each runner's real client."""

import shutil
import socket
from itertools import product

import pytest

from fixtures.scripted_api import Reply, load, word_overlap
from tests import tools
from tests.repo import BREAD, DAMAGED, FILL, GOOD, HARMLESS, RECORDING, SIGN, ZERO

RUNNERS = ["claude", "anthropic", "openai"]


@pytest.fixture(params=RUNNERS)
def gated(request, repo, api):
    repo.connect(api).configure(f'runner = "{request.param}"\nmodel = "scripted"')
    return repo.skill().commit()


def test_pass_regression_and_replay(gated):
    before = gated.describe(HARMLESS).files()
    harmless = gated.check()
    assert (harmless.verdict, harmless.skill["source"]) == ((0, "pass"), "live")
    assert harmless.runs in (9 + 1, 9 + 2)  # a second control, if a miss was the last to finish
    assert gated.files() == before
    assert gated.commit().run(*harmless.command).out.endswith("1 pass\n")  # no run is paid for twice
    gated.commit("--amend")

    damaging = gated.describe(DAMAGED).record()
    assert damaging.verdict == (1, "regression")
    assert (damaging.skill["baseline"]["recall"], damaging.skill["candidate"]["recall"]) == (1, 0.5)
    [lost] = [case for case in damaging.skill["cases"] if case["status"] == "lost"]
    assert (lost["query"], lost["candidate"]["hits"]) == (SIGN, 0)
    assert lost["baseline"]["hits"] == lost["baseline"]["runs"]

    clone = gated.commit().clone()
    assert clone.check("--base", "HEAD~2", "--head", "HEAD~1").verdict == (0, "pass")
    replayed = clone.check("--base", "HEAD~1")
    assert (replayed.verdict, replayed.skill["source"]) == ((1, "regression"), "replay")
    assert replayed.skill["cases"] == damaging.skill["cases"]


def test_a_zero_is_never_a_reference(quick, api):
    api.model = lambda request: word_overlap(request) if request.is_control else Reply("Done.")
    quick.cases({FILL: True}).commit().describe(HARMLESS)
    assert quick.record("--accept", "please").verdict == (1, "zero-baseline")
    assert quick.offline.check().verdict == (1, "zero-baseline")
    assert quick.commit().describe(GOOD).check().verdict == (1, "zero-baseline")


def test_a_silent_control_stops_everything(gated, api):
    api.model = lambda request: Reply("Done.")
    done = gated.describe(HARMLESS).record()
    assert (done.verdict, done.runs) == ((3, "unmeasured"), 2)
    assert all(request.is_control for request in api.requests)
    assert "The fault lies with the agent or its API, not with the description" in done.skill["reason"]
    assert not (gated.path / ".skillgate").exists()


def break_down(repo, api, fault):
    if isinstance(fault, int):
        api.model = lambda request: Reply(status=fault, headers={"retry-after": "0"} if fault != 401 else {})
    elif fault == "timeout":
        api.model = lambda request: Reply("Late.", delay=60)
    elif fault == "refused":
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        repo.variables |= {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": url}
    else:
        repo.variables |= {"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": ""}


FAULTS = {
    401: "auth",
    429: "rate_limit",
    500: "server_error",
    "timeout": "timeout",
    "refused": "connection",
    "no login": "auth",
}


def timeout_for(repo, fault):
    if fault != "timeout":
        return "60"
    return "3" if '"claude"' in repo.read("skillgate.toml") else "0.3"


# The two SDKs share the code that reads their errors.
@pytest.mark.parametrize(
    ("gated", "fault"),
    [
        *product(["claude"], FAULTS),
        *product(["anthropic"], [429, "timeout", "no login"]),
        *product(["openai"], [401, 500, "refused", "no login"]),
    ],
    indirect=["gated"],
)
def test_an_outage_is_never_a_verdict_on_the_description(gated, api, fault):
    break_down(gated, api, fault)
    done = gated.describe(HARMLESS).check("--timeout", timeout_for(gated, fault))
    assert done.verdict == (3, "unmeasured")
    assert f"{FAULTS[fault]}:" in done.skill["reason"]
    assert [done.skill[key] for key in ("baseline", "candidate", "source")] == [None] * 3
    # What keeps it short: at most two controls, of three tries each, and nothing after them.
    assert done.runs <= 2
    assert len(api.requests) <= 6


def test_a_recording_carries_a_check_through_an_outage(quick, api):
    quick.describe(DAMAGED).record()
    break_down(quick, api, 401)
    assert quick.check("--mode", "live").verdict == (3, "unmeasured")

    # Without this, the cache could answer in the recording's place.
    shutil.rmtree(quick.path / ".git/skillgate")
    api.requests.clear()
    done = quick.check()
    assert (done.verdict, done.skill["source"], api.requests) == ((1, "regression"), "replay", [])


def test_a_stray_hit_does_not_lift_a_zero_and_a_repair_replays(quick, api):
    stray = iter([load("pdf")])
    api.model = lambda request: (
        (request.listing.get("pdf") == "Still helps out." and next(stray, None)) or word_overlap(request)
    )
    quick.skill(ZERO, cases={FILL: True}).commit()
    done = quick.describe("Still helps out.").check()
    assert (done.verdict, done.skill["cases"][0]["candidate"]["hits"]) == ((1, "zero-baseline"), 1)

    assert quick.describe(ZERO).record("--all").verdict == (1, "zero-baseline")
    assert quick.commit().describe(GOOD).record().verdict == (0, "pass")
    assert ZERO not in quick.read(RECORDING)
    assert quick.commit().clone().check("--base", "HEAD~1").verdict == (0, "pass")


@pytest.mark.parametrize(
    "text",
    [
        f"---\nname: pdf\ndescription: {GOOD}\n---\nAnother body.",
        "---\r\nname: 'pdf'\r\ndescription: |\r\n  Fill forms quickly.\r\n  Sign lease papers.\r\nx: y\r\n---\r\n",
    ],
    ids=["body", "reflow"],
)
@tools.posix_only
def test_what_an_agent_does_not_read_starts_none(live, tmp_path, text):
    tripwire = tmp_path / "claude"
    tripwire.write_text(f"#!/bin/sh\necho > {tmp_path}/started\n")
    tripwire.chmod(0o755)
    live.write("skills/pdf/SKILL.md", text).cases({FILL: True, BREAD: False, "one more": False})
    assert live.using(SKILLGATE_CLAUDE=str(tripwire)).check("skills/pdf/SKILL.md").verdict == (0, "unchanged")
    assert not (tmp_path / "started").exists()
    live.describe(HARMLESS).using(SKILLGATE_CLAUDE=str(tripwire)).check()
    assert (tmp_path / "started").exists()
