import json
import subprocess
import threading

import pytest

from fixtures.scripted_api import Reply, word_overlap
from tests.repo import BREAD, DAMAGED, FILL, GOOD, SIGN, ZERO, Repo

CASES = {f"{query} no. {n}": label for n in range(3) for query, label in ((SIGN, True), (BREAD, False))} | {FILL: True}
API = ("--runner", "anthropic", "--model", "scripted")


@pytest.fixture
def folder(tmp_path, api):
    return Repo(tmp_path / "skills").connect(api).skill(DAMAGED, "pdf", CASES, "license: MIT # kept\n")


def proposes(api, *descriptions):
    """Returns the prompts that the proposer is given."""
    prompts, waiting = [], list(descriptions)

    def model(request):
        if request.listing:
            return word_overlap(request)
        prompts.append(request.query)
        return Reply(f"Here it is. <description>{waiting.pop(0)}</description>")

    api.model = model
    return prompts


def tune(folder, *args):
    return folder.run("tune", "--skill-path", "pdf", *args)


def test_it_mends_a_weak_description_without_showing_held_out_queries(folder, api):
    prompts = proposes(api, "Fill forms faster.", f"{GOOD}: #1")
    before = folder.read("pdf/SKILL.md")
    report = tune(folder, *API).json
    assert (report["original_description"], report["best_description"]) == (DAMAGED, f"{GOOD}: #1")
    assert (report["best_score"], report["iterations_run"], report["exit_reason"]) == (
        "3/3",
        3,
        "all_passed (iteration 3)",
    )
    assert "optimistic" in report["note"]
    held_out = [row["query"] for row in report["history"][0]["test_results"]]
    assert (len(held_out), [query for query in held_out if query in "".join(prompts)]) == (3, [])
    assert SIGN in prompts[0]
    assert folder.read("pdf/SKILL.md") == before

    paid = len(api.requests)
    free = {"agent_runs": 0, "cost": {"input_tokens": 0, "output_tokens": 0, "usd": 0}}
    assert tune(folder, *API, "--write").json == report | free
    assert len(api.requests) == paid
    assert folder.read("pdf/SKILL.md") == before.replace(DAMAGED, f'"{GOOD}: #1"')


@pytest.mark.parametrize(
    ("proposal", "why"),
    [
        ("x" * 1025, "description-too-long"),
        ("", "description-missing"),
        ("Sign lease papers.", "regression"),
        (DAMAGED, "tried"),
    ],
    ids=lambda value: value[:20],
)
def test_the_original_stays_against_a_bad_proposal(folder, api, proposal, why):
    proposes(api, proposal)
    before = folder.files()
    done = tune(folder, *API, "--max-iterations", "2", "--write")
    assert (done.code, done.json["best_description"], folder.files()) == (0, DAMAGED, before)
    assert why in done.json["history"][1]["rejected"]


def test_a_proposal_may_not_win_by_taking_a_siblings_query(folder, api):
    folder.skill("Track changes.", "docx", {"track contract changes": True})
    proposes(api, f"{GOOD} Track contract changes.")
    assert "from docx" in tune(folder, *API, "--max-iterations", "2").json["history"][1]["rejected"]


def test_no_proposal_on_a_zero_or_unmeasured_baseline(folder, api):
    prompts = proposes(api, GOOD)
    done = tune(folder, *API, "--description", ZERO)
    assert (done.code, done.json["exit_reason"].split(":")[0], prompts) == (1, "zero_baseline", [])
    model = api.model
    api.model = lambda request: Reply(status=400) if request.query == FILL else model(request)
    assert (tune(folder, *API).code, prompts) == (3, [])


def test_at_max_runs_it_writes_no_unmeasured_proposal_and_the_next_call_resumes(folder, api):
    prompts = proposes(api, GOOD)
    before = folder.files()

    stopped = tune(folder, *API, "--max-runs", "45", "--write")
    assert len(prompts) == 1, "the limit is to fall between the proposal and its scores"
    assert (stopped.code, stopped.json["best_description"]) == (3, DAMAGED)
    assert len(api.requests) <= 45
    assert folder.files() == before

    assert tune(folder, *API, "--max-runs", "45").json["best_description"] == GOOD
    assert len(prompts) == 1


def test_a_search_that_ends_unmeasured_does_not_write_its_best_text_so_far(folder, api):
    folder.cases(CASES | {"stamp the deed": True}, "pdf")
    last = f"{GOOD} Stamp a deed."
    proposes(api, GOOD, last)
    model = api.model
    api.model = lambda request: Reply(status=400) if request.listing.get("pdf") == last else model(request)
    before = folder.files()

    done = tune(folder, *API, "--holdout", "0", "--write")
    assert (done.code, done.json["best_description"]) == (3, GOOD)
    assert folder.files() == before


def test_a_proposal_that_only_equals_the_original_does_not_replace_it(folder, api):
    proposes(api, "Fill forms faster.")
    done = tune(folder, *API, "--max-iterations", "2")
    original, proposal = done.json["history"]
    assert (proposal["rejected"], proposal["test_passed"]) == (None, original["test_passed"])
    assert done.json["best_description"] == DAMAGED


def test_the_held_out_scores_do_not_choose_the_text_that_the_next_proposal_starts_from(folder, api):
    folder.cases({FILL: True, SIGN: True, "stamp the deed": True}, "pdf")
    as_good_in_training = "Fill forms faster."
    prompts = proposes(api, GOOD, as_good_in_training, ZERO)

    report = tune(folder, *API, "--holdout", "0.3", "--max-iterations", "4").json
    assert [row["query"] for row in report["history"][0]["test_results"]] == [SIGN]
    assert report["best_description"] == GOOD
    assert f"Present description:\n{as_good_in_training}\n" in prompts[2]


def test_a_case_that_never_passed_gets_no_extra_runs_where_it_fails_again(folder, api):
    folder.cases({FILL: True, SIGN: True}, "pdf")
    proposes(api, "Fill forms faster.")
    history = tune(folder, *API, "--holdout", "0", "--max-iterations", "2").json["history"]
    runs = [{row["query"]: row["runs"] for row in attempt["train_results"]} for attempt in history]
    assert runs == [{FILL: 3, SIGN: 9}, {FILL: 3, SIGN: 3}]


def test_too_few_positives_to_split(folder):
    assert tune(folder.cases({FILL: True, BREAD: False}, "pdf"), *API).code == 2


def test_a_kill_leaves_the_skill_whole(folder, api):
    proposes(api, GOOD)
    model, trying = api.model, threading.Event()

    def watched(request):
        if request.listing.get("pdf") != GOOD:
            return model(request)
        trying.set()
        return Reply("Late.", delay=600)

    api.model = watched
    before = folder.files()
    command = ["skillgate", "tune", "--skill-path", "pdf", "--write", "--runner", "openai", "--model", "scripted"]
    with subprocess.Popen(command, cwd=folder.path, env=folder.environment) as process:
        reached = trying.wait(120)
        process.kill()
    assert (reached, folder.files()) == (True, before)


SIGN_HELD_OUT = {FILL: True, f"then {FILL}": True, SIGN: True}


def in_a_repository(quick, *args):
    done = quick.run("tune", "pdf", "--write", *args)
    return done.code, done.json["exit_reason"].split(":")[0].split(" (")[0]


def test_a_text_that_check_would_refuse_is_no_success(quick, api):
    proposes(api, "Fill forms faster.")
    before = quick.describe(DAMAGED).files()
    assert in_a_repository(quick, "--max-iterations", "2") == (1, "refused")
    assert quick.files() == before


def test_a_lost_case_that_is_held_out_is_still_mended(quick, api):
    quick.cases(SIGN_HELD_OUT).commit()
    prompts = proposes(api, f"{GOOD} Now faster.")
    done = quick.describe(DAMAGED).run("tune", "skills/pdf", "--write", "--holdout", "0.9")
    assert SIGN in [row["query"] for row in done.json["history"][0]["test_results"]]
    assert (done.code, SIGN in prompts[0], "regression" in done.json["history"][0]["rejected"]) == (0, True, True)
    assert f"description: {GOOD} Now faster.\n" in quick.read("skills/pdf/SKILL.md")
    assert (quick.check().verdict, quick.check().runs) == ((0, "pass"), 0)


def test_in_a_group_too_large_to_list_a_proposal_is_scored_and_vetted_in_one_listing(quick, api):
    for number in range(12):
        quick.skill(f"Kind{number}. {'Is long. ' * 100}", f"skills/other{number}", {f"job {number}": True})
    quick.configure("probes = 1").cases({"quickly fill the tax forms": True}, "skills/other9")
    quick.describe(DAMAGED).commit()
    proposes(api, GOOD)
    assert in_a_repository(quick, "--holdout", "0") == (0, "all_passed")
    [listed] = {tuple(request.listing) for request in api.requests if "pdf" in request.listing}
    assert "other9" in listed
    assert len(listed) < 13


def test_a_held_out_failure_is_not_all_passed(quick):
    quick.skill(DAMAGED, cases=SIGN_HELD_OUT).commit()
    assert in_a_repository(quick, "--holdout", "0.9") == (0, "train_passed")


def test_it_compares_with_the_base(quick, api):
    quick.describe(DAMAGED).commit()
    assert in_a_repository(quick, "--max-iterations", "1")[0] == 0
    assert in_a_repository(quick, "--max-iterations", "1", "--base", "HEAD~") == (1, "refused")


@pytest.mark.parametrize("has_git", [True, False])
def test_min_recall_binds_the_original_and_each_proposal(folder, api, has_git):
    folder.configure("min-recall = 0.9").cases(CASES | {"stamp the deed": True}, "pdf")
    if has_git:
        Repo.create(folder.path).commit()
    proposes(api, GOOD, f"{GOOD} Stamp a deed.")
    done = tune(folder, *API, "--holdout", "0", "--max-iterations", "2")
    assert (done.code, ["min-recall" in attempt["rejected"] for attempt in done.json["history"]]) == (1, [True, True])
    assert tune(folder, *API, "--holdout", "0").json["best_description"] == f"{GOOD} Stamp a deed."


def test_with_another_eval_set_the_skills_own_still_gates_it(quick, api):
    quick.write("other.json", json.dumps({"should_trigger": [FILL, "stamp the deed"]}))
    proposes(api, f"{DAMAGED} Stamp a deed.")
    done = quick.run("tune", "pdf", "--eval-set", "other.json", "--holdout", "0", "--max-iterations", "2", "--write")
    assert (done.json["best_description"], "regression" in done.json["history"][1]["rejected"]) == (GOOD, True)
