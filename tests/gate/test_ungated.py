"""Ways in which a skill could lose its cases, and then pass with any description."""

import json

import pytest

from tests.repo import BREAD, CASES, FILL, GOOD, HARMLESS, SIGN, ZERO

SET = "skills/pdf/evals/triggers.json"
OPEN = "fill these forms for me"
AS_PDF = {"query": OPEN, "should_trigger": True, "files": ["a.pdf"]}
AS_DOCX = {"query": OPEN, "should_trigger": False, "files": ["a.docx"]}
NAMED = f'Left out, as both a positive and a negative: "{OPEN}"'


def with_cases(repo, *items, others=()):
    plain = [{"query": query, "should_trigger": CASES[query]} for query in others]
    return repo.write(SET, json.dumps([*items, *plain]))


def notes(done):
    return " ".join(note["text"] for note in done.skill["notes"])


@pytest.mark.parametrize("others", [[], [BREAD]], ids=["alone", "with a negative"])
@pytest.mark.parametrize("negative", [AS_DOCX, AS_PDF | {"should_trigger": False}], ids=["other files", "old error"])
def test_nothing_passes_once_the_only_positive_is_left_out(quick, negative, others):
    done = with_cases(quick, AS_PDF, negative, others=others).commit().describe(ZERO).check()
    assert (done.verdict, done.runs) == ((3, "unmeasured"), 0)
    assert NAMED in notes(done)


def test_a_case_that_is_left_out_is_named_by_every_command(quick, api):
    assert NAMED in notes(with_cases(quick, AS_PDF, AS_DOCX, others=CASES).check())
    done = quick.commit().describe(HARMLESS).check()
    assert (done.verdict, NAMED in notes(done)) == ((0, "pass"), True)
    assert (NAMED in quick.run("eval", "pdf").err, NAMED in quick.run("map").out) == (True, True)
    assert OPEN not in {request.query for request in api.requests}


def test_nor_does_a_recording_of_the_negatives_pass_for_it(quick):
    with_cases(quick, AS_PDF, others=[BREAD]).recorded()
    with_cases(quick, AS_PDF, AS_DOCX, others=[BREAD]).commit()
    assert quick.check("--all").verdict == (3, "unmeasured")
    assert quick.run("eval", "pdf").code == 3


def test_the_change_that_removes_the_negative_is_measured_on_the_positive(quick):
    with_cases(quick, AS_PDF, AS_DOCX).commit()
    assert with_cases(quick, AS_PDF).describe(ZERO).check().verdict == (1, "regression")


DELETIONS = {
    "deleted": lambda repo: repo.git("rm", SET),
    "emptied": lambda repo: repo.write(SET, "[]"),
    "moved away": lambda repo: repo.git("mv", SET, "old.json"),
    "with an edit": lambda repo: repo.describe(HARMLESS).git("rm", SET),
    "with new keywords": lambda repo: repo.describe(GOOD, extra="triggers: [forms]\n").git("rm", SET),
    "with a move": lambda repo: (repo.git("rm", SET), repo.git("mv", "skills", "kit")),
}


@pytest.mark.parametrize("how", DELETIONS)
def test_require_evals_refuses_the_loss_of_the_only_set(quick, how):
    quick.configure("require-evals = true").commit()
    DELETIONS[how](quick)
    done = quick.stage().check("--staged")
    assert (done.code, done.runs) == (1, 0)
    assert done.skill["verdict"] in ("no-evals", "invalid")


def test_it_promises_no_drafted_cases_in_their_place(quick):
    quick.configure('require-evals = true\non-no-evals = "draft"').commit().git("rm", SET)
    done = quick.check("--staged")
    assert (done.code, "require-evals demands one" in done.notes, "drafted" in done.notes) == (1, True, False)


def test_it_allows_the_loss_of_one_set_of_two_and_of_the_whole_skill(quick):
    quick.configure("require-evals = true").write("evals/pdf.json", json.dumps({"positives": [f"{SIGN} now"]})).commit()
    quick.git("rm", SET)
    assert quick.check("--staged").code == 0
    quick.git("rm", "-r", "skills", "evals")
    assert quick.check("--staged").code == 0


def test_a_skill_that_no_model_may_invoke_needs_no_set(quick):
    quick.configure("require-evals = true").describe(GOOD, extra="disable-model-invocation: true\n").commit()
    quick.git("rm", SET)
    assert quick.check("--staged").code == 0


def test_without_it_the_set_may_go(quick):
    quick.git("rm", SET)
    assert quick.check("--staged").code == 0


BROKEN = f'[{{"query": "{FILL}", "should_trigger": true}},'


@pytest.mark.parametrize("name", ["history", "run-benchmark-suite"])
@pytest.mark.parametrize("place", ["evals/{}.json", "evals/{}/{}.cases.json", "skills/{}/evals/{}_triggers.json"])
def test_a_skills_own_name_does_not_make_its_broken_set_a_results_file(repo, name, place):
    path = place.replace("{}", name)
    repo.describe(GOOD, f"skills/{name}").write(path, BROKEN)
    for done in (repo.check(), repo.lint(), repo.using(PRE_COMMIT="1").lint(path)):
        assert (done.code, done.rules) == (1, [("evals-unreadable", "error")])


@pytest.mark.parametrize("path", ["evals/report-writer/report-writer-results.json", "evals/pdf/report-writer.json"])
def test_the_rest_of_a_name_still_does(repo, path):
    repo.describe(GOOD, "skills/report-writer").describe(HARMLESS).write(path, BROKEN)
    assert repo.lint().code == 0


def test_nor_does_it_make_tests_of_outputs_a_trigger_set(repo):
    repo.describe(GOOD, "skills/trigger-tester").write(
        "evals/trigger-tester.json", '[{"prompt": "a", "expected_output": "b"}]'
    )
    assert (repo.lint().code, list(repo.passed_over("skills/trigger-tester"))) == (0, ["evals/trigger-tester.json"])
