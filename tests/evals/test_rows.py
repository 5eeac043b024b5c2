"""Every row of an eval set becomes a case, or is named."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillgate.evals import evalsets, shapes
from tests.evals.test_passed_over import INIT
from tests.repo import BREAD, DAMAGED, FILL, SIGN

OWN, SHARED = "skills/pdf/evals/cases.json", "evals/triggers.json"
YES = {"query": "yes", "should_trigger": True}
NO = {"query": "no", "should_trigger": False}
ROUTED = [{"query": "yes", "expected_skill": "pdf"}, {"query": "no", "expected_skill": None}]
BOTH = {"yes": True, "no": False}
ODD = "the odd one"


@pytest.mark.parametrize(
    ("path", "data"),
    [
        (SHARED, [{**YES, "expect_skill": "pdf"}, NO]),
        (SHARED, [{**YES, "expect_skill": "pdf"}, {**NO, "expect_skill": None}]),
        (SHARED, [{**YES, "expected_skills": ["docx", "pdf"]}, NO]),
        (SHARED, {"pdf": [YES], "negatives": ["no"]}),
        (SHARED, {"skill_name": "pdf", "train": [YES], "validation": [NO]}),
        (SHARED, {"train": {"pdf": [YES]}, "validation": {"pdf": [NO]}}),
        (SHARED, [{"expected_skill": "/pdf", "prompts": ["yes"]}, {"expected_skill": "neither", "prompts": ["no"]}]),
        (SHARED, [{"intent": "yes", "route": "pdf"}, {"intent": "no", "route": "No skill"}]),
        (SHARED, {"good": [{"task": "yes", "expect": "pdf"}], "quiet": [{"task": "no", "expect": None}]}),
        (
            SHARED,
            [{"input": {"prompt": text}, "expected": {"skill": name}} for text, name in (("yes", "pdf"), ("no", ""))],
        ),
        (OWN, [{"inputs": {"prompt": text}, "expected": {"should_trigger": label}} for text, label in BOTH.items()]),
        (OWN, [{"user_input": "yes", "type": "should-trigger"}, {"user_input": "no", "type": "negative"}]),
        (OWN, [{"message": "yes", "activates": True}, {"message": "no", "activates": False}]),
        (OWN, [{"_comment": "The good ones"}, YES, {"note": "And the others"}, NO]),
        (OWN, [[YES], [NO]]),
        (OWN, [{**YES, "label": "pdf-basics"}, {**NO, "label": "pdf"}]),
        *((OWN, [{**ROUTED[0], "expected_skill": name}, ROUTED[1]]) for name in ("PDF", "`pdf`.", "\uff50df")),
        (SHARED, [{**YES, "skill": "Pdf"}, NO]),
        (OWN, [YES, {"name": "Harder ones", "cases": [NO]}]),
        (OWN, {"groups": [{"name": "easy", "cases": [YES]}, {"name": "hard", "cases": [NO]}]}),
        (OWN, [{"name": "pdf", "intent": "paper work", "should_trigger": ["yes"], "should_not_trigger": ["no"]}]),
        (OWN, {"a": {"b": {"c": {"d": {"e": {"f": [YES]}}}}}, "cases": [NO]}),
        (OWN, {"cases": [YES, NO], "notes": ["Run it twice"], "metadata": {"tags": ["paper work"]}}),
        (OWN, [YES, {**NO, "forbid": ["pdf"]}]),
        (OWN, [{**ROUTED[0], "should_not_trigger": "of-another-repository"}, ROUTED[1]]),
    ],
)
def test_each_row_is_a_case(bare, path, data):
    assert (bare.write(path, json.dumps(data)).eval_set(), bare.passed_over()) == (BOTH, {})
    assert [rule for rule, _ in bare.lint().rules if rule != "evals-one-sided"] == []


@pytest.mark.parametrize(
    "key",
    [
        *("should_not_trigger", "also_should_not_trigger", "must_not_fire", "not_expected", "expect_not", "never"),
        *(
            "avoid",
            "excluded_skills",
            "anti_skills",
            "negative_skills",
            "disallowed",
            "wrong_skill",
            "must_not_route_to",
        ),
    ],
)
@pytest.mark.parametrize("fields", [{"expected_skill": "docx"}, {"skill": "docx", "should_trigger": True}])
def test_skills_that_must_not_fire(bare, key, fields):
    bare.write(SHARED, json.dumps([{"prompt": "a", **fields, key: ["pdf"]}]))
    assert (bare.eval_set(), bare.eval_set("skills/docx")) == ({"a": False}, {"a": True})


@pytest.mark.parametrize(
    ("path", "data"),
    [
        (OWN, [*ROUTED, {"query": ODD, "chain": ["docx", "pdf"]}]),
        (OWN, [*ROUTED, {"turns": [{"role": "user", "content": ODD}], "expected_skill": "pdf"}]),
        (OWN, [*ROUTED, {"query": ODD, "expected_skill": "either"}]),
        (OWN, [*ROUTED, {"query": ODD, "expected_skill": ["pdf", "none"]}]),
        (OWN, [*ROUTED, {"query": ODD, "expected_skill": None, "acceptable_alternative": "pdf"}]),
        (OWN, [*ROUTED, {"query": ODD, "not_skills": ["docx"]}]),
        (OWN, [*ROUTED, {"query": ODD, "not_skills": []}]),
        (OWN, [*ROUTED, {"query": ODD, "expected_skill": "pdf after asking"}]),
        (OWN, [*ROUTED, {"query": ODD, "also_ok": "docx"}]),
        (OWN, [YES, NO, {"ask": ODD, "should_trigger": True}]),
        (OWN, [YES, NO, {"intent": "signing", "ask": ODD, "should_trigger": True}]),
        (SHARED, [*ROUTED, {"query": ODD, "should_trigger": True, "also_ok": "docx"}]),
        (OWN, [YES, NO, {"query": ODD, "should_trigger": True, "skill": "docx"}]),
        (OWN, [{**YES, "near_misses": [ODD]}, NO]),
        (OWN, {"positives": ["yes"], "negatives": ["no"], "borderline": [ODD]}),
        (OWN, {"cases": [YES, NO], "edge": [{"ask": ODD, "fires": "perhaps"}]}),
        (OWN, {"cases": {"one": YES, "two": NO, "three": {"ask": ODD, "should_trigger": True}}}),
        (SHARED, [*ROUTED, {"query": ODD, "expected_skill": "pfd"}]),
        (SHARED, [*ROUTED, {"query": ODD, "should_trigger": True}]),
        (SHARED, [*ROUTED, {"query": ODD, "should_trigger": False, "expected_skill": "docx"}]),
        (SHARED, {"pdf": [YES, NO], "renamed-since": [{"query": ODD, "should_trigger": False}]}),
    ],
)
def test_a_row_that_is_no_case_is_named_and_is_no_error(bare, path, data):
    assert (bare.write(path, json.dumps(data)).eval_set(), bare.lint().code) == (BOTH, 0)
    assert f'"{ODD}"' in bare.passed_over()[path]


def test_a_misspelt_skill_is_named_to_the_skill_that_it_leaves_with_no_case(bare):
    bare.write(SHARED, json.dumps([{"query": "a", "expected_skill": "docx"}, {"query": ODD, "expected_skill": "pfd"}]))
    assert ODD in bare.commit().describe(DAMAGED).check().notes


def test_a_file_may_use_another_skills_frontmatter_name(bare):
    bare.write("skills/docx/SKILL.md", "---\nname: word\ndescription: Documents.\n---\n")
    bare.write(SHARED, json.dumps([*ROUTED, {"query": "a", "expected_skill": "word"}]))
    assert (bare.eval_set("skills/docx"), bare.passed_over()) == ({"a": True, "no": False}, {})


@pytest.mark.parametrize(
    "text", [f"// Ours.\n{json.dumps(YES)}\n  # Theirs.\n{json.dumps(NO)}\n", json.dumps([YES, NO], indent=1)]
)
def test_json_lines_as_people_write_them(bare, text):
    assert (bare.write("skills/pdf/routing-eval.jsonl", text).eval_set(), bare.lint().rules) == (BOTH, [])


NAMES = st.sampled_from(["pdf", "docx", "gone", "none", None, [], ["pdf", "docx"], ["gone", "pdf"]])
FIELDS = dict.fromkeys(["skill", "expected_skill", "expect", "forbid", "acceptable", "chain"], NAMES)
ITEMS = st.fixed_dictionaries({}, optional={**FIELDS, "should_trigger": st.booleans(), "expected_output": st.just("x")})
LISTS = st.lists(st.tuples(st.sampled_from(["query", "intent", "ask", None]), ITEMS), min_size=1, max_size=2)
HEADINGS = st.sampled_from(["cases", "positives", "should_not_trigger", "train", "pdf", "docx", "gone"])


@given(st.dictionaries(HEADINGS, LISTS, max_size=2), st.sampled_from(["own", "given", "shared"]))
def test_no_query_drops_out_unnamed(lists, reach):
    data = {"tests": [{"query": "first one", "expected_skill": "pdf"}]}
    for heading, rows in lists.items():
        texts = (f"{heading} {number}" for number in range(2))
        data[heading] = [
            {key: text, **fields} if key else text for (key, fields), text in zip(rows, texts, strict=False)
        ]
    text = json.dumps(data)
    is_skill = {"pdf", "docx"}.__contains__
    file = shapes.read("triggers.json", text.encode(), required=True, is_skill_name=is_skill)

    readers = ["pdf"] if reach == "own" else ["pdf", "docx"]
    rows = [row for name in readers for row in evalsets.rows_for(file, (name,), reach, is_skill)]
    unplaced = evalsets.for_others(file, rows) if reach == "own" else evalsets.for_nobody(file, reach, is_skill)
    said = [item.reason for item in (*unplaced, *evalsets.unused(file))] + [fault.message for fault in file.faults]
    for query in re.findall(r'"(\w+ \d)"', text):
        is_named = any(f'"{query}"' in reason or "has no query" in reason for reason in said)
        assert is_named or query in [row.case.query for row in rows]


UNKNOWN = {
    "triggers.json": [{"id": 1, "ask": FILL, "ok": True}, {"id": 0, "ask": BREAD, "ok": False}],
    "cases.json": {
        "title": "Our cases",
        "rows": [{"ask": FILL, "should_trigger": 1}, {"ask": BREAD, "should_trigger": 0}],
    },
    "routes.json": [{"ask": FILL, "goes": "pdf"}, {"ask": BREAD, "keep_out": ["pdf"], "why": "it is about food"}],
    "skills.json": [{"prompt": FILL, "skill": "pdf"}, {"prompt": BREAD, "skill": None}],
    "lists.json": {"stay_quiet": [BREAD], "wake_up": [FILL]},
    "triggers.csv": f"Our cases,,\nid,Ask,Should Trigger\n1,{FILL},yes\n2,{BREAD},no\n",
    "cases.csv": f"frage;erwartet\n{FILL};true\n{BREAD};false\n",
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_a_file_that_gives_no_case_shows_the_line_that_makes_it_give_some(bare, name):
    data = UNKNOWN[name]
    bare.write(f"skills/pdf/evals/{name}", data if isinstance(data, str) else json.dumps(data))
    listed = bare.run("list")
    [line] = set(re.findall(r"eval-keys = \{.*\}", listed.out + listed.err))
    assert (bare.eval_set(), line in bare.run("check").out, line in bare.run(*INIT).out) == ({}, True, True)
    assert (bare.configure(line).eval_set(), bare.passed_over()) == ({FILL: True, BREAD: False}, {})


def test_the_line_keeps_what_the_setting_has(bare):
    bare.configure('eval-keys = {query = ["ask"]}').write(OWN, json.dumps([{"ask": "a", "ok": True}]))
    assert bare.passed_over()[OWN].endswith('eval-keys = {query = ["ask"], label = ["ok"]}')


def test_a_spelling_of_the_settings_comes_before_a_known_one(bare):
    bare.configure('eval-keys = {query = ["Ask Text"], forbid = ["keep_out"], allow = ["fine_too"]}')
    item = {
        "prompt": "a system prompt",
        "ask_text": "a",
        "expected_skill": "other",
        "fine_too": "docx",
        "keep-out": "pdf",
    }
    bare.write(SHARED, json.dumps([item]))
    assert (bare.eval_set(), bare.eval_set("skills/docx")) == ({"a": False}, {"a": True})


@pytest.mark.parametrize("value", ['["ask"]', '{qeury = ["ask"]}', '{query = "ask"}', '{query = [""]}'])
def test_a_wrong_setting_names_the_roles(bare, value):
    done = bare.configure(f"eval-keys = {value}").run("list")
    assert (done.code, '"query", "label"' in done.err) == (2, True)


def test_dropping_the_setting_hides_no_case_from_an_edit(quick):
    items = [{"query": FILL, "should_trigger": True}, {"ask": SIGN, "should_trigger": True}]
    quick.cases({BREAD: False}).write(OWN, json.dumps(items))
    settings = quick.read("skillgate.toml")
    quick.configure('eval-keys = {query = ["ask"]}').commit().write("skillgate.toml", settings)
    assert "removed the case" in quick.check().skill["notes"][0]["text"]
    done = quick.describe(DAMAGED).check()
    assert (done.verdict, done.rules) == ((1, "regression"), [("settings-loosened", "warning")])
