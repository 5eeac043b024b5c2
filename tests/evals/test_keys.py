"""Keys and file names, read by their parts."""

import json

import pytest

from tests.manifests import PLUGIN, plugin
from tests.repo import BREAD, DAMAGED, FILL, SIGN

BOTH = {"yes": True, "no": False}


def saved(repo, data, name="cases.json"):
    return repo.write(f"skills/pdf/evals/{name}", json.dumps(data))


@pytest.mark.parametrize(
    "key",
    [
        *("skill_should_trigger", "skillShouldFire", "Skill Should Activate", "skill-should-load", "skill_should_run"),
        *("should_invoke", "should_use_skill", "should_be_triggered", "must_fire", "should_select", "should_route"),
        *("expect_trigger", "expected_activation", "expected_to_fire", "trigger_expected", "expects_skill_use"),
    ],
)
def test_a_label(bare, key):
    assert saved(bare, [{"prompt": query, key: label} for query, label in BOTH.items()]).eval_set() == BOTH


@pytest.mark.parametrize("key", ["should_not_trigger", "skill_must_not_fire", "shouldnt_load", "no_trigger"])
def test_a_negated_label(bare, key):
    assert saved(bare, [{"prompt": query, key: not label} for query, label in BOTH.items()]).eval_set() == BOTH


@pytest.mark.parametrize("key", ["should_pass", "should_fail", "should_refuse", "should_use_tools", "skill_fired"])
def test_no_label(bare, key):
    saved(bare, [{"prompt": query, key: label} for query, label in BOTH.items()])
    assert (bare.eval_set(), bare.lint().rules, list(bare.passed_over())) == ({}, [], ["skills/pdf/evals/cases.json"])


def test_a_label_by_parts_is_held_to_true_or_false(bare):
    saved(bare, [{"prompt": "a", "skill_should_fire": "sometimes"}])
    assert bare.lint().rules == [("label-invalid", "error")]


@pytest.mark.parametrize(
    ("positives", "negatives"),
    [
        ("should_fire", "should_not_fire"),
        ("shouldActivate", "shouldNeverActivate"),
        ("skill_should_trigger", "skill_should_not_trigger"),
        ("must_load_queries", "must_not_load_queries"),
        ("should_match", "shouldnt_match"),
        ("positive_prompts", "hard_negatives"),
        ("triggers", "non_triggers"),
        ("trigger_on", "do_not_trigger_on"),
    ],
)
def test_two_lists(bare, positives, negatives):
    assert saved(bare, {positives: ["yes"], negatives: [{"prompt": "no"}]}).eval_set() == BOTH


@pytest.mark.parametrize(
    "data",
    [
        {"triggers": ["keyword"]},
        {"negative_cases": [{"prompt": "a corrupt file", "expected_output": "an error"}]},
        {"negative_patterns": ["regex"], "false_positives": ["it fired"]},
        [{"task": "list the files", "should_use": ["Glob"], "should_not_use": ["Bash"]}],
        [{"prompt": "a", "expect": ["gives a date"]}, {"prompt": "b", "expect": ["summary"]}],
        {"input": "a fixture", "expected": True},
    ],
)
def test_what_only_looks_like_a_label_is_not_guessed_at(bare, data):
    assert (saved(bare, data).eval_set(), bare.lint().rules) == ({}, [])


@pytest.mark.parametrize(
    ("expect", "forbid"),
    [("expect", "forbid"), ("should_trigger", "should_not_trigger"), ("target_skills", "forbidden_skills")],
)
def test_lists_of_skills(bare, expect, forbid):
    items = [
        {"prompt": "yes", expect: ["pdf"], forbid: ["docx"]},
        {"prompt": "no", expect: [], forbid: ["pdf"]},
        {"prompt": "other", expect: "docx"},
    ]
    bare.write("evals/triggers.json", json.dumps(items))
    assert (bare.eval_set(), bare.eval_set("skills/docx")) == (BOTH, {"yes": False, "no": False, "other": True})
    assert bare.lint().rules == []


def test_keywords_beside_two_lists_are_no_queries(bare):
    assert saved(bare, {"triggers": ["word"], "should_fire": ["yes"], "should_not_fire": ["no"]}).eval_set() == BOTH


def test_a_plugins_prefix_names_its_own_skills_only(bare):
    items = [{"prompt": "yes", "expected_skill": "office:pdf"}, {"prompt": "no", "expected_skill": "theirs:pdf"}]
    assert saved(bare.write(PLUGIN, plugin()), items).eval_set() == BOTH


def test_a_file_or_a_key_for_each_case(bare):
    saved(bare, {"query": "yes", "should_trigger": True}, "first.json")
    assert saved(bare, {"cases": {"second": {"query": "no", "should_trigger": False}}}).eval_set() == BOTH


@pytest.mark.parametrize(
    ("positives", "negatives"),
    [
        ("skills/pdf/evals/should-trigger.txt", "skills/pdf/evals/should-not-trigger.txt"),
        ("skills/pdf/evals/Positive.TXT", "skills/pdf/evals/negative_queries.txt"),
        ("skills/pdf/should_fire.txt", "skills/pdf/should_not_fire.txt"),
        ("skills/pdf/evals/trigger.txt", "skills/pdf/evals/no-trigger.txt"),
        ("evals/pdf.should-activate.txt", "evals/pdf/near-misses.txt"),
    ],
)
def test_text_files(bare, positives, negatives):
    bare.write(positives, "\ufeff# Ours\r\n\r\n  yes  \r\n#12 fails\r\n").write(negatives, "no")
    assert (bare.eval_set(), bare.eval_set("skills/docx")) == ({**BOTH, "#12 fails": True}, {})


@pytest.mark.parametrize("name", ["queries.txt", "triggers.txt", "false-positives.txt", "negative-review.txt"])
def test_a_text_file_whose_name_gives_no_label(bare, name):
    bare.write(f"skills/pdf/evals/{name}", "a\nb\n")
    assert (bare.eval_set(), bare.lint().rules) == ({}, [])
    assert "gives its lines no label" in bare.passed_over()[f"skills/pdf/evals/{name}"]


def test_an_empty_text_file_is_no_error(bare):
    assert bare.cases(BOTH).write("skills/pdf/evals/should-not-trigger.txt", "").lint().rules == []


SETS = {
    "labels by parts": {
        "skills/pdf/evals/evals.json": json.dumps(
            {"evaluations": [{"prompt": text, "skill_should_trigger": text != BREAD} for text in (FILL, SIGN, BREAD)]}
        )
    },
    "toml": {
        "skillgate.toml": 'runner = "anthropic"\nmodel = "scripted"\nevals = ["qa/routes.toml"]',
        "qa/routes.toml": f'[[route]]\nprompt = "{FILL}"\nexpect = ["pdf"]\n[[route]]\nprompt = "{SIGN}"\n'
        f'expect = ["pdf"]\n[[route]]\nprompt = "{BREAD}"\nexpect = []\nforbid = ["pdf"]\n',
    },
    "text": {
        "skills/pdf/evals/should-trigger.txt": f"{FILL}\n{SIGN}\n",
        "skills/pdf/evals/should-not-trigger.txt": BREAD,
    },
}


@pytest.mark.parametrize("name", SETS)
def test_it_gates_an_edit_that_also_empties_it(quick, name):
    quick.git("rm", "-r", "skills/pdf/evals")
    for path, text in SETS[name].items():
        quick.write(path, text)
    listed = quick.commit().listed()["skills/pdf"]
    assert (listed["positives"], listed["negatives"]) == (2, 1)
    for path in listed["evals"]:
        quick.write(path, quick.read(path).replace(SIGN, "fill the forms"))
    assert quick.describe(DAMAGED).check().verdict == (1, "regression")


def test_eval_takes_a_text_file(quick):
    quick.write("should-trigger.txt", FILL)
    done = quick.run("eval", "--skill-path", "skills/pdf", "--eval-set", "should-trigger.txt")
    assert [(row["query"], row["pass"]) for row in done.json["results"]] == [(FILL, True)]
