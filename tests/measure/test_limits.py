"""max-runs and max-cost: refusing at once, stopping, resuming, and the ways through."""

import re
from dataclasses import replace

import pytest

from tests import topics
from tests.drafts import PRICED
from tests.repo import Repo
from tests.topics import description


def skills(repo, number, *, cases=5, suffix=""):
    for index in range(number):
        about = [f"t{index}x{case}" for case in range(cases)]
        negatives = [f"n{topic}" for topic in about]
        repo.skill(description(*about) + suffix, f"g{index}/s{index}", topics.cases(*about, negatives=negatives))
    return repo


@pytest.fixture
def priced(repo, api):
    api.model = topics.model()
    return repo.connect(api).configure(f'runner = "anthropic"\nmodel = "{PRICED}"')


@pytest.fixture
def edited(priced):
    return skills(skills(priced, 2).commit(), 2, suffix=" Quickly.")


def way_through(done):
    return next(line.strip() for line in done.out.splitlines() if re.match(" +skillgate (check|record)", line))


@pytest.mark.parametrize("form", ["text", "github", "markdown"])
def test_a_refusal_is_a_few_lines_however_many_skills_wait(priced, api, form):
    skills(skills(priced, 40, cases=10).commit(), 40, cases=10, suffix=" Quickly.")
    done = priced.run("check", "--max-runs", "100", "--format", form)
    assert (done.code, api.requests) == (3, [])
    assert len([line for line in done.out.splitlines() if line]) <= 7
    assert "at least 1,201 runs" in done.out
    assert "--max-runs" in done.out


def test_the_default_limit_grows_with_the_cases(priced):
    skills(skills(priced, 1, cases=120).commit(), 1, cases=120, suffix=" Quickly.")
    assert priced.check("--max-runs", "300").runs == 0
    done = priced.check()
    assert (done.verdict, 360 < done.runs <= 375) == ((0, "pass"), True)


def test_the_default_limit_stops_growing(priced, api):
    skills(skills(priced, 7, cases=100).commit(), 7, cases=100, suffix=" Quickly.")
    done = priced.run("check")
    assert (done.code, api.requests, "but max-runs is 2000" in done.out) == (3, [], True)


@pytest.mark.parametrize("slow", ["topic:n", "topic:t"], ids=["misses end last", "hits end last"])
def test_the_least_that_it_names_is_enough_when_every_run_is_good(edited, api, slow):
    choose = api.model
    api.model = lambda request: replace(choose(request), delay=0.3 if slow in request.query else 0)
    least = int(re.search(r"at least (\d+) runs", edited.run("check", "--max-runs", "5").out)[1])
    assert edited.check("--max-runs", least - 1).runs == 0
    done = edited.check("--max-runs", least)
    assert (done.code, done.runs) == (0, least)


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (["check"], ["--max-runs", "5"]),
        (["check"], ["--max-cost", "0.001"]),
        (["check"], ["--max-cost", "0"]),
        (["check", "--mode", "live", "g0"], ["--max-cost", "0.001"]),
        (["record", "--all", "--fresh"], ["--max-runs", "5"]),
    ],
)
def test_the_printed_command_gets_a_verdict_even_for_a_loss(edited, call, limit):
    edited.describe(description("t0x0", "t0x1", "t0x2", "t0x3"), "g0/s0")
    stopped = edited.run(*call, *limit)
    assert stopped.code == 3
    assert way_through(stopped).startswith(f"skillgate {call[0]}")
    assert edited.follow(way_through(stopped)).code == 1


def test_after_commit_a_the_printed_command_serves_the_next_commit(edited):
    edited.configure("max-runs = 20").write(".git/hooks/pre-commit", "#!/bin/sh\nexec skillgate check --staged >&2\n")
    (edited.path / ".git/hooks/pre-commit").chmod(0o755)
    refused = edited.shell("git", "commit", "-am", "edit")
    refused.out = refused.err
    assert (refused.code, edited.follow(way_through(refused)).code) == (1, 0)
    assert edited.shell("git", "commit", "-am", "edit").code == 0


@pytest.mark.parametrize("workers", [1, 32])
def test_max_cost_stops_within_the_runs_in_flight_and_the_next_calls_resume(edited, api, workers):
    whole = edited.check("--mode", "live")
    limit = whole.json["cost"]["usd"] / 3
    clone = skills(Repo(edited.clone().path, edited.variables), 2, suffix=" Quickly.").configure(f"max-cost = {limit}")
    calls = [clone.check("--workers", workers)]
    assert calls[0].code == 3
    assert re.search(
        r"max-cost .* was reached. In all this takes at least 3\d runs", calls[0].json["skills"][0]["reason"]
    )
    while calls[-1].code and len(calls) < 8:
        calls.append(clone.check("--workers", workers))
    assert calls[-1].code == 0
    dearest_run = 0.001
    assert max(call.json["cost"]["usd"] for call in calls) <= limit + dearest_run
    assert sum(call.runs for call in calls) <= whole.runs + 3 * len(calls)


def test_one_reply_with_no_price_does_not_lift_max_cost(edited, api):
    choose = api.model
    api.model = lambda request: replace(choose(request), model="unknown" if len(api.requests) == 2 else None)
    done = edited.check("--max-cost", "0.002", "--workers", "1")
    assert (done.code, done.json["cost"]["usd"], "max-cost" in done.json["skills"][0]["reason"]) == (3, None, True)


def test_a_call_that_cannot_resume_is_refused_on_its_estimate(edited, api):
    done = edited.run("check", "--mode", "live", "--max-cost", "0.01")
    assert (done.code, api.requests) == (3, [])
    assert "not in live mode" in done.out
    assert edited.follow(done.out.splitlines()[-2]).code == 0
    assert edited.offline.check().code == 0


@pytest.mark.parametrize("command", ["eval", "tune"])
@pytest.mark.parametrize("limit", [("--max-runs", "5"), ("--max-cost", "0.001")])
def test_eval_and_tune_name_the_flag_that_finishes(edited, command, limit):
    stopped = edited.run(command, "--skill-path", "g0/s0", *limit)
    assert stopped.code == 3
    flags = re.search(r"To finish, add: (--\S+ \d+)", stopped.err)[1].split()
    assert edited.run(command, "--skill-path", "g0/s0", *flags).code == 0


@pytest.mark.parametrize("value", ["-1", "nan", "inf", "$5"])
def test_max_cost_is_a_number_of_dollars(edited, api, value):
    assert (edited.check("--max-cost", value).code, api.requests) == (2, [])


def test_shards_record_each_skill_once_and_together_the_whole_catalog(priced):
    skills(priced, 6, cases=2).commit()
    shares = [set(priced.record("--all", "--shard", f"{index}/3").verdicts) for index in (1, 2, 3)]
    assert sorted(path for share in shares for path in share) == sorted(priced.listed())
    assert max(map(len, shares)) < 6
    assert {skill["recording"] for skill in priced.listed().values()} == {"current"}


def test_a_shard_leaves_other_shards_earlier_commits_and_recordings_alone(priced):
    skills(priced, 6, cases=2).commit().recorded().git("switch", "-c", "topic")
    skills(priced, 6, cases=2, suffix=" Quickly.").commit()
    own = priced.record("--shard", "1/3").verdicts
    assert 0 < len(own) < 6
    assert len(priced.git("status", "--porcelain").splitlines()) == len(own)
    assert priced.record("--all", "--shard", "1/3").code == 0
    assert len(list((priced.path / ".skillgate").iterdir())) == 6
