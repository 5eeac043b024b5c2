import json

import pytest

from fixtures.scripted_api import Reply, word_overlap
from tests.repo import BREAD, DAMAGED, FILL, GOOD, SIGN, ZERO, Repo

API = ("--runner", "anthropic", "--model", "scripted")


@pytest.fixture
def folder(tmp_path, api):
    """No repository."""
    return Repo(tmp_path).connect(api).skill(folder="pdf")


def evaluate(folder, *args):
    return folder.run("eval", "--skill-path", "pdf", "--eval-set", "pdf/evals/triggers.json", *args)


def test_it_takes_run_evals_flags_and_prints_its_json(folder):
    flags = (
        "--num-workers 2 --timeout 60 --runs-per-query 2 --trigger-threshold 0.5 --model m --verbose --runner anthropic"
    )
    before = folder.files()
    done = evaluate(folder, "--description", DAMAGED, *flags.split())
    assert (done.code, done.json["skill_name"], done.json["description"]) == (0, "pdf", DAMAGED)
    keys = ("query", "should_trigger", "trigger_rate", "triggers", "runs", "pass")
    assert [[row[key] for key in keys] for row in done.json["results"]] == [
        [FILL, True, 1, 2, 2, True],
        [SIGN, True, 0, 0, 2, False],
        [BREAD, False, 0, 0, 2, True],
    ]
    counts = {"total": 3, "passed": 2, "failed": 1, "inconclusive": 0, "inconclusive_runs": 0}
    assert done.json["summary"] == {**counts, "recall": 0.5, "precision": 1}
    assert (SIGN in done.err, folder.files()) == (True, before)


def test_zero_true_positives_fail(folder):
    assert evaluate(folder, *API, "--description", ZERO, "--trigger-threshold", "0").code == 1


def test_a_broken_harness_gives_no_figure(folder, api):
    api.model = lambda request: Reply(status=400) if request.query == BREAD else word_overlap(request)
    done = evaluate(folder, *API)
    assert (done.code, [row["pass"] for row in done.json["results"]]) == (3, [True, True, None])
    assert (done.json["summary"]["inconclusive"], done.json["summary"]["recall"]) == (1, None)
    assert evaluate(folder.offline).code == evaluate(folder, *API, "--max-runs", "5").code == 3


def test_siblings_compete(folder, api):
    folder.describe("Sign this lease.", "lease")
    assert evaluate(folder, *API).json["summary"]["recall"] == 0.5
    assert api.requests[1].listing.keys() == {"pdf", "lease"}


def test_the_matcher_as_runner(folder):
    folder.describe(GOOD, "pdf", "triggers: [lease]\n")
    assert folder.offline.run("eval", "--skill-path", "pdf", "--runner", "triggers").json["summary"]["recall"] == 0.5


@pytest.mark.parametrize("cases", ["[]", "[", json.dumps([{"query": "a", "should_trigger": "perhaps"}])])
def test_a_bad_eval_set_costs_no_run(folder, api, cases):
    done = evaluate(folder.write("pdf/evals/triggers.json", cases))
    assert (done.code, "triggers.json" in done.err, api.requests) == (2, True, [])


@pytest.mark.parametrize("command", ["eval", "tune"])
def test_it_has_the_listing_that_a_check_has(quick, api, command):
    quick.describe("A sample.", "skills/templates/sample")
    quick.describe("Kept elsewhere.", "vendor/testdata/linked")
    quick.link("skills/linked", "../vendor/testdata/linked")
    quick.commit()

    def listings():
        return {frozenset(request.listing) for request in api.requests if not request.is_control}

    quick.run(command, "--skill-path", "skills/pdf")
    assert listings() == {frozenset(["pdf", "linked"])}

    quick.describe(DAMAGED).check()
    assert listings() == {frozenset(["pdf", "linked"])}


def test_an_excluded_sibling_stays_out_without_a_repository_too(folder, api):
    folder.describe("A sample.", "sample").configure('exclude = ["sample"]')
    evaluate(folder, *API)
    assert api.requests[1].listing.keys() == {"pdf"}


def test_a_rate_that_equals_the_threshold_counts_as_triggered(folder):
    done = evaluate(folder, *API, "--trigger-threshold", "1")
    assert [row["pass"] for row in done.json["results"]] == [True, True, True]


def test_a_lint_error_is_a_warning_while_there_is_a_description_to_measure(folder):
    folder.describe(f"{GOOD} #cut", "pdf")
    done = evaluate(folder, *API)
    assert done.code == 0
    assert done.err.startswith("skillgate: warning: pdf/SKILL.md:3: ")


def test_a_skill_with_no_description_needs_one_as_a_flag(folder, api):
    folder.write("pdf/SKILL.md", "---\nname: pdf\n---\n")
    refused = evaluate(folder, *API)
    assert (refused.code, api.requests) == (2, [])
    assert refused.err.startswith("skillgate: pdf/SKILL.md:")

    measured = evaluate(folder, *API, "--description", GOOD)
    assert (measured.code, measured.json["summary"]["recall"]) == (0, 1)
    assert "warning" not in measured.err
