import re

import pytest

from fixtures.scripted_api import Reply, load, word_overlap
from tests import topics
from tests.repo import BREAD, DAMAGED, SIGN
from tests.topics import query

SAID = "I will sign the SECRET-REPLY now."


def try_(repo, *args):
    return repo.run("try", "--format", "json", *args)


def says(api, text):
    def model(request):
        reply = word_overlap(request)
        return reply if reply.calls else Reply(text)

    api.model = model


def test_through_the_real_cli_before_and_after(live, api):
    says(api, SAID)
    done = try_(live.describe(DAMAGED), SIGN, "--base", "HEAD", "--runs", "2")
    assert done.code == 0
    assert done.json["baseline_runs"] == [{"chosen": ["pdf"], "reply": SAID}] * 2
    assert done.json["runs"] == [{"chosen": [], "reply": SAID}] * 2
    assert not any(b"SECRET-REPLY" in file.read_bytes() for file in live.path.rglob("*") if file.is_file())


def test_it_counts_the_choices_and_asks_anew_each_time(quick, api):
    answers = iter([load("pdf"), Reply("Loaded."), Reply("No need."), load("pdf"), Reply("Loaded.")] * 2)
    api.model = lambda request: word_overlap(request) if request.is_control else next(answers)
    for _ in range(2):
        done = quick.run("try", BREAD, "--workers", "1")
        assert done.out.startswith("2/3  pdf\n  | Loaded.\n\n1/3  no skill\n  | No need.\n")
    assert next(answers, None) is None


def test_a_reply_is_inert_and_holds_no_key(quick, api):
    says(api, f"\x1b[2J\x07\n::error::forged\r##[group]x \u202e {quick.variables['ANTHROPIC_API_KEY']}" + "\nmore" * 50)
    out = quick.run("try", BREAD).out
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]|##\\[|^\\s*::|dummy-key", out, re.MULTILINE)
    assert ("forged" in out, len(out.splitlines()) < 15) == (True, True)
    assert try_(quick, BREAD).json["runs"][0]["reply"].count("more") == 50


def test_it_gives_the_gate_no_second_chance(quick, api):
    assert quick.describe(DAMAGED).check().verdict == (1, "regression")
    api.model = lambda request: load(next(iter(request.listing))) if not request.turn else Reply("Done.")
    assert try_(quick, SIGN, "--runs", "8").json["runs"][0]["chosen"] == ["pdf"]
    assert (quick.check().verdict, quick.check().runs) == ((1, "regression"), 0)


def test_it_lists_the_group_nearest_to_the_query_or_that_of_a_skill(group):
    topics.add(group, "office/skills/pdf", "forms")
    topics.add(group, "kitchen/skills/oven", "bread")
    nearest = try_(group, query("bread")).json
    assert (nearest["group"], nearest["runs"][0]["chosen"]) == ("kitchen/skills", ["oven"])
    named = try_(group, query("bread"), "pdf").json
    assert (named["group"], named["runs"][0]["chosen"]) == ("office/skills", [])
    assert "one of 2 groups" in group.run("try", query("bread")).out


def test_a_new_skill_is_missing_before(quick):
    report = try_(quick.describe("Bake some bread.", "skills/oven"), BREAD, "--base", "HEAD").json
    assert (report["baseline_runs"][0]["chosen"], report["runs"][0]["chosen"]) == ([], ["oven"])


def test_a_broken_harness_is_no_miss(quick, api):
    api.model = lambda request: Reply("I have no tools.")
    done = try_(quick, SIGN)
    assert (done.code, done.json["runs"], "control" in done.json["error"]) == (3, [], True)
    assert try_(quick.offline, SIGN).code == 3


def test_the_limits(quick, api):
    assert try_(quick, SIGN, "--dry-run").json["estimate"]["least_runs"] == 4
    assert try_(quick, SIGN, "--max-runs", "3").code == 3
    assert try_(quick, SIGN, "--model", "claude-sonnet-4-6", "--max-cost", "0.0001").code == 3
    assert api.requests == []


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([" "], "empty"),
        ([SIGN, "pfd"], "no skill"),
        ([SIGN, "--base", "nowhere"], "nowhere"),
        ([SIGN, "--workspace", "skills/pdf/evals"], "has no files"),
        ([SIGN, "--workspace", "skills/pdf"], "SKILL.md"),
        ([SIGN, "--runner", "triggers"], "no model"),
    ],
)
def test_bad_input_costs_no_run(quick, api, args, cause):
    done = quick.run("try", *args)
    assert (done.code, cause in done.err, api.requests) == (2, True, [])
