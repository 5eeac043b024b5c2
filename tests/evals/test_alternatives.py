"""A case that allows either of two skills."""

import json

import pytest

from skillgate.catalog.project import whole_project
from tests import topics
from tests.evals.test_plugin_evals import case as case_folder
from tests.evals.test_plugin_evals import grader
from tests.evals.test_promptfoo import case, saved, unused, used
from tests.topics import description, query

EITHER = ("docx", "pdf")
BARROW = query("barrow")
OWN, SHARED = "skills/garden/evals/more.json", "evals/triggers.json"


def read(repo):
    """Of each skill: its one case's alternatives, or False for a negative."""
    catalog = whole_project(str(repo.path))
    cases = {folder[len("skills/") :]: catalog.eval_set(folder).cases for folder in catalog.files}
    return {name: found[0].should_trigger and found[0].alternatives for name, found in cases.items() if found}


@pytest.mark.parametrize(
    "fields",
    [
        {"expected_skill": "pdf", "acceptable_alternative": "docx"},
        {"expect": ["pdf"], "also_ok": ["office:docx"]},
        {"skill": "pdf", "should_trigger": True, "allowed_skills": "docx"},
        {"any_of": ["pdf", "docx"]},
        {"expected": {"one_of": ["pdf", "docx"]}},
        {"expected_skill": "pdf | docx"},
        {"expected_skill": "docx or pdf"},
    ],
)
def test_in_an_eval_file(bare, fields):
    assert read(bare.write(SHARED, json.dumps([{"query": "a", **fields}]))) == {"pdf": EITHER, "docx": EITHER}


@pytest.mark.parametrize("fields", [{"acceptable_alternative": None}, {"alternatives": ["a polite no"]}])
def test_what_allows_no_other_skill(bare, fields):
    assert read(bare.write(SHARED, json.dumps([{"query": "a", "expected_skill": "pdf", **fields}]))) == {"pdf": ()}


RUBRIC = {"type": "llm-rubric", "value": "is polite"}


@pytest.mark.parametrize(
    ("test", "cases"),
    [
        (case("a", used(), used("docx"), threshold=0.5), {"pdf": EITHER, "docx": EITHER}),
        (case("a", used(), used("docx"), RUBRIC, threshold=0.66), {"pdf": EITHER, "docx": EITHER}),
        (case("a", used(), used("docx"), RUBRIC, threshold=0.7), {"pdf": (), "docx": ()}),
        (case("a", used(), used("docx")), {"pdf": (), "docx": ()}),
        (case("a", {**used(), "weight": 3}, used("docx"), threshold=0.5), {"pdf": ()}),
        (case("a", used(), unused("docx"), RUBRIC, threshold=0.3), {"pdf": (), "docx": False}),
        (
            case("a", {"type": "assert-set", "threshold": 0.5, "assert": [used(), used("docx")]}, RUBRIC),
            {"pdf": EITHER, "docx": EITHER},
        ),
        (case("a", {"type": "assert-set", "threshold": 0.5, "assert": [unused(), unused("docx")]}), {}),
    ],
)
def test_promptfoos_threshold(bare, test, cases):
    assert read(saved(bare, tests=[test])) == cases


def test_a_threshold_for_every_test(bare):
    saved(bare, defaultTest={"threshold": 0.5}, tests=[case("a", used(), used("docx"))])
    assert read(bare) == {"pdf": EITHER, "docx": EITHER}


def test_a_graders_pattern(bare):
    assert read(case_folder(bare, "evals/one", "a", grader("pdf|docx"))) == {"pdf": EITHER, "docx": EITHER}


def allow(repo, path=SHARED, **fields):
    item = {"query": BARROW, "expected_skill": "garden", "acceptable_alternative": "bikes", **fields}
    return repo.write(path, json.dumps([item]))


@pytest.fixture
def yard(group):
    topics.add(group, "skills/bikes", "chains", negatives=["weather"])
    topics.add(group, "skills/garden", "beans", negatives=["weather"])
    return group.describe(description("beans", "barrow"), "skills/garden")


@pytest.mark.parametrize("path", [OWN, SHARED])
def test_either_may_have_it_even_if_it_is_required_and_that_replays(yard, path):
    allow(yard, path, required=True).configure("min-recall = 1").commit().recorded()
    for folder, words in [("bikes", ("chains", "barrow", "barrow")), ("garden", ("beans",))]:
        done = yard.describe(description(*words), f"skills/{folder}").record()
        assert (done.verdict, done.skill["candidate"]["recall"]) == ((0, "pass"), 1)
        assert yard.offline.check().verdict == (0, "pass")
        yard.commit()
    assert yard.offline.check("--all").code == yard.offline.check("--base", "HEAD~2").code == 0
    assert yard.check("--all", "--mode", "live").code == 0


def test_it_is_lost_once_neither_has_it(yard):
    allow(yard).describe(description("beans"), "skills/garden")
    yard.describe(description("chains", "barrow"), "skills/bikes").commit()
    assert yard.describe(description("chains"), "skills/bikes").check().verdict == (1, "regression")


def test_a_third_skill_may_not_take_it_from_the_alternative(yard):
    topics.add(yard, "skills/tools", "saws")
    allow(yard, OWN).describe(description("chains", "barrow", "barrow"), "skills/bikes").commit()
    done = yard.describe(description("saws", *["barrow"] * 3), "skills/tools").check()
    assert (done.verdict, "from garden" in done.skill["reason"]) == ((1, "regression"), True)


def test_the_other_skills_hit_does_not_lift_a_zero(yard):
    allow(yard).commit().git("rm", "-r", "skills/bikes")
    yard.commit().skill(description("nothing"), "skills/bikes", topics.cases("chains"))
    assert yard.check().verdict == (1, "zero-baseline")


def test_an_edit_cannot_allow_its_own_loss(yard):
    yard.describe(description("chains", "barrow"), "skills/bikes")
    allow(yard, OWN, acceptable_alternative=None).describe(description("beans", "barrow", "barrow"), "skills/garden")
    allow(yard.commit(), OWN).describe(description("beans"), "skills/garden")
    assert yard.check().verdict == (1, "regression")


def test_a_recorded_refusal_is_measured_again_once_the_case_allows_the_taker(yard):
    yard.describe(description("chains", "barrow", "barrow"), "skills/bikes").configure("min-recall = 1")
    assert allow(yard, OWN, acceptable_alternative=None).commit().record("--all").code == 1
    assert allow(yard.commit(), OWN).record("--all").code == yard.offline.check("--all").code == 0


def test_being_an_alternative_spares_no_draft(yard):
    allow(yard).configure('on-no-evals = "draft"').commit().git("rm", "-r", "skills/bikes/evals")
    done = yard.commit().describe(description("nothing"), "skills/bikes").check()
    assert (done.verdict, "draft" in done.skill["reason"]) == ((3, "unmeasured"), True)


def test_the_map_shows_who_has_it_and_calls_that_no_fault(yard):
    allow(yard, OWN).describe(description("chains", "barrow", "barrow"), "skills/bikes").commit().recorded()
    [found] = yard.offline.run("map", "--format", "json").json["groups"]
    assert (found["pairs"], found["matrix"]["garden"]) == ([], {"garden": 3, "bikes": 3})


def test_eval_counts_either_in_a_file_that_it_is_given(yard):
    allow(yard, "given.json").describe(description("chains", "barrow", "barrow"), "skills/bikes")
    [result] = yard.run("eval", "garden", "--eval-set", "given.json").json["results"]
    assert (result["trigger_rate"], result["pass"]) == (1, True)


def test_the_matcher(repo):
    def keywords(name, words):
        return repo.describe("Helps.", f"skills/{name}", extra=f"trigger_keywords: [{words}]\n")

    keywords("bikes", "chains, barrow").configure('runner = "triggers"')
    allow(keywords("garden", "beans, barrow").cases(topics.cases("beans"), "skills/garden")).commit()
    assert keywords("garden", "beans").check().verdict == (0, "pass")
    repo.commit()
    assert keywords("bikes", "chains").check().verdict == (1, "regression")
