import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillgate.catalog.project import whole_project
from skillgate.evals import keys, shapes

YES, NO = "填写, this; form", "bake bread"
LIST = [{"query": YES, "should_trigger": True}, {"query": NO, "should_trigger": False}]
CLEAN = {YES: True, NO: False}
FORMATS = {
    "json": json.dumps(LIST, indent=2, ensure_ascii=False),
    "jsonl": "\n\n".join(map(json.dumps, LIST)),
    "yaml": f"- query: {YES}\n  should_trigger: yes\n\n- query: {NO}\n  should_trigger: No\n",
    "toml": f'[[case]]\nquery = "{YES}"\nshould_trigger = true\n\n[[case]]\nquery = "{NO}"\nshould_trigger = false\n',
    "csv": f'query,should_trigger\n"{YES}",TRUE\n\n,\n{NO},0\n',
}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("query", "Query").replace("should_trigger", "Should-Trigger"),
        lambda text: text.replace("should_trigger", "shouldTrigger"),
    ],
)
def test_each_format_as_people_save_it(bare, suffix, saved):
    assert bare.write(f"skills/pdf/evals/triggers.{suffix}", saved(FORMATS[suffix])).eval_set() == CLEAN
    assert bare.lint().rules == []


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_another_encoding_is_named(bare, suffix, encoding):
    text = FORMATS[suffix].replace("\\u586b", "填")
    assert bare.write(f"skills/pdf/evals/triggers.{suffix}", text.encode(encoding)).lint().rules == [
        ("not-utf8", "error")
    ]


@pytest.mark.parametrize(
    "text",
    [
        f'query;should_trigger\n"{YES}";true\n{NO};false\n',
        f'```csv\nquery,expected_skill\n"{YES}",pdf\n{NO},\n```\n',
        f"sep=\t\nquery\tshould_trigger\n{YES}\ttrue\n{NO}\tfalse\n",
        f'Query;Should Trigger\n"{YES}";true\n{NO};false\n',
        f'Our cases,,\n\nid, prompt, should_trigger,\n1, "{YES}", yes,\n2, {NO}, no,\n',
    ],
)
def test_spreadsheets(bare, text):
    assert bare.write("skills/pdf/evals/triggers.csv", text).eval_set() == CLEAN


@pytest.mark.parametrize(
    "data",
    [
        {"skill_name": "an-older-name", "queries": LIST},
        {"train": LIST[:1], "validation": LIST[1:]},
        {"triggers": LIST, "test_cases": [{"prompt": "x", "assertions": []}]},
        {"evals": [*LIST, {"prompt": "x", "expected_output": "y"}]},
        [{"q": YES, "expect": "trigger"}, {"q": NO, "expect": "no-trigger"}],
        [{"prompt": YES, "should_trigger": "true"}, {"prompt": NO, "should_trigger": "false"}],
        {"should_trigger": [YES], "should_not_trigger": [NO]},
        {"positive": [{"text": YES}], "near_neighbor": [{"prompt": NO}]},
        [{"query": YES, "expected_skill": "pdf"}, {"query": NO, "expected_skill": "docx"}],
    ],
)
def test_shapes(bare, data):
    assert bare.write("skills/pdf/evals/evals.json", json.dumps(data)).eval_set() == CLEAN


@pytest.mark.parametrize(
    "data",
    [
        {"skills": {"pdf": {"should_trigger": [YES], "should_not_trigger": [NO]}, "docx": {"positive": ["d"]}}},
        {"pdf": LIST, "docx": [{"query": "d", "should_trigger": True}]},
        {"skills": [{"name": "pdf", "positive": [YES], "negative": [NO]}, {"name": "docx", "positive": ["d"]}]},
        [*({**item, "skill": "pdf"} for item in LIST), {"query": "d", "should_trigger": True, "skill": "docx"}],
        [
            {"query": YES, "expected_skill": "pdf"},
            {"query": "d", "expected_skill": "docx"},
            {"query": NO, "expected_skill": "other", "expected_not_skills": ["pdf"]},
        ],
    ],
)
def test_one_file_for_many_skills(bare, data):
    bare.write("evals/triggers.json", json.dumps(data)).describe("Other.", "skills/third")
    assert (bare.eval_set(), bare.eval_set("skills/docx"), bare.eval_set("skills/third")) == (CLEAN, {"d": True}, {})


@pytest.mark.parametrize(
    ("path", "setting"),
    [
        ("skills/pdf/evals/anything.json", None),
        ("skills/pdf/eval_queries.json", None),
        ("evals/pdf/trigger-eval.json", None),
        ("evals/pdf.json", None),
        ("testing/pdf/cases.json", "testing/{name}/cases.json"),
        ("skills/pdf/qa/a.json", "{dir}/qa/*.{json,yaml}"),
        ("a/b/pdf.eval.json", "**/{name}.eval.json"),
    ],
)
def test_places(bare, path, setting):
    bare.write(path, FORMATS["json"]).configure(f'evals = ["{setting}"]' if setting else "")
    assert (bare.eval_set(), bare.eval_set("skills/docx")) == (CLEAN, {})


def test_files_add_up_and_a_repeat_counts_once(bare):
    bare.write("skills/pdf/evals/train_queries.json", json.dumps(LIST)).cases({NO: False, "third": True})
    assert bare.eval_set() == {**CLEAN, "third": True}
    assert bare.lint().rules == [("query-repeated", "warning")]


def required_queries(repo):
    cases = whole_project(str(repo.path)).eval_set("skills/pdf").cases
    return [case.query for case in cases if case.required]


@pytest.mark.parametrize("marks", [(True, False), (False, True)])
def test_a_repeated_case_is_required_if_either_says_so(bare, marks):
    items = [{"query": YES, "should_trigger": True, "required": mark} for mark in marks]
    bare.write("skills/pdf/evals/triggers.json", json.dumps(items))
    assert required_queries(bare) == [YES]


def test_a_case_that_is_required_of_another_skill_is_an_ordinary_negative(bare):
    items = [
        {"query": YES, "expected_skill": "pdf", "required": True},
        {"query": NO, "expected_skill": "docx", "required": True},
    ]
    bare.write("skills/pdf/evals/triggers.json", json.dumps(items))
    assert bare.eval_set() == CLEAN
    assert required_queries(bare) == [YES]


def test_a_shared_files_negatives_for_all_go_only_to_the_skills_that_it_names(bare):
    items = [{"query": YES, "expected_skill": "pdf"}, {"query": NO, "expected_skill": "none"}]
    bare.write("evals/triggers.json", json.dumps(items))
    assert bare.eval_set() == CLEAN
    assert bare.eval_set("skills/docx") == {}


def test_a_label_that_contradicts_its_list_is_a_conflict(bare):
    data = {"positives": [YES, {"query": "torn", "should_trigger": False}], "negatives": [NO]}
    bare.write("skills/pdf/evals/triggers.json", json.dumps(data))
    assert bare.eval_set() == CLEAN
    assert bare.lint().rules == [("query-conflict", "error")]


@pytest.mark.parametrize(("written", "query"), [(" a b ", "a b"), ("a\r\nb", "a\nb")])
def test_a_query_loses_its_outer_spaces_and_its_carriage_returns(bare, written, query):
    bare.cases({"first": True, written: True, "last": False})
    assert list(bare.eval_set()) == ["first", query, "last"]


@pytest.mark.parametrize(("count", "rules"), [(2000, []), (2001, [("evals-too-large", "error")])])
def test_a_plain_list_may_hold_2000_cases(bare, count, rules):
    bare.cases({f"query {number}": number > 0 for number in range(count)})
    assert bare.lint().rules == rules


def test_other_files_are_no_eval_sets(bare):
    bare.write("skills/pdf/evals/trigger_report.json", json.dumps({"results": [{**LIST[0], "trigger_rate": 1}]}))
    bare.write("skills/pdf/evals/run.json", json.dumps([{**LIST[0], "pass": True}]))
    bare.write("skills/pdf/evals/evals.json", json.dumps({"evals": [{"prompt": "x", "expected_output": "y"}]}))
    bare.write("skills/pdf/evals/input.json", "{broken on purpose").write("skills/pdf/build-trigger.yaml", "on: push")
    assert (bare.eval_set(), bare.lint().rules) == ({}, [])


BOMB = "a: &a [x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n" for old, new in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("name", "text", "rule", "line"),
    [
        ("triggers.json", '[\n{"query": "a",}]', "evals-unreadable", 2),
        ("evals.json", "[", "evals-unreadable", 1),
        ("mine.json", '[{"query": "a", "should_trigger": true', "evals-unreadable", 1),
        ("triggers.json", "", "evals-unreadable", 1),
        ("triggers.json", '["a", "b"]', "evals-unreadable", 1),
        ("triggers.json", '[{"query": "a", "should_trigger": false, "should_trigger": true}]', "evals-unreadable", 1),
        ("triggers.jsonl", '{"query": "a", "should_trigger": true}\n{', "evals-unreadable", 2),
        ("triggers.yaml", "positive:\n- fix issue #12\n", "evals-unreadable", 2),
        ("triggers.yaml", "positive: [a]\npositive: [b]\n", "evals-unreadable", 2),
        ("triggers.csv", "query,should_trigger\nyes, no,true\n", "evals-unreadable", 2),
        ("triggers.toml", 'positive = ["a"]\nnegative = [b]\n', "evals-unreadable", 2),
        ("should-trigger.txt", "a".encode("utf-16"), "not-utf8", 1),
        ("triggers.csv", "a,true\nb,false\n", "evals-unreadable", 1),
        ("triggers.csv", "query,should_trigger\none,true\ntwo,maybe\n", "label-invalid", 3),
        ("triggers.csv", "query,should_trigger\none,true\ntwo\n", "label-invalid", 3),
        ("triggers.json", '[{"query": "one", "should_trigger": 2}]', "label-invalid", 1),
        ("triggers.json", '[{"query": "one", "should_trigger": true},\n{"query": "two"}]', "label-invalid", 2),
        ("triggers.json", '[\n{"query": "", "should_trigger": true}]', "query-empty", 2),
        ("triggers.json", '[{"query": "\\ud800", "should_trigger": true}]', "query-empty", 1),
        ("triggers.yaml", "positive: [same]\nnegative: [same]\n", "query-conflict", 2),
        ("triggers.yaml", BOMB, "evals-too-large", 6),
        pytest.param("triggers.yaml", "[" * 200_000, "evals-too-large", 1, id="deep-yaml"),
        pytest.param("triggers.json", "[" * 200_000, "evals-too-large", 1, id="deep-json"),
        pytest.param("triggers.json", " " * (5 * 2**20) + "[]", "evals-too-large", 1, id="big"),
        pytest.param(
            "triggers.json", json.dumps({"positive": list(map(str, range(2001)))}), "evals-too-large", 1, id="many"
        ),
    ],
)
def test_refusals(bare, name, text, rule, line):
    done = bare.write(f"skills/pdf/evals/{name}", text).lint()
    errors = [
        (item["rule"], item["path"], item["line"]) for item in done.json["findings"] if item["severity"] == "error"
    ]
    assert (done.code, errors) == (1, [(rule, f"skills/pdf/evals/{name}", line)])


@pytest.mark.parametrize("labels", [{"a": True}, {"a": False}])
def test_a_one_sided_set_is_a_warning(bare, labels):
    assert bare.cases(labels).lint().rules == [("evals-one-sided", "warning")]


def test_list_shows_what_was_found(bare):
    bare.cases({"a": True, "b": True, "c": False}).describe("x", "tests/fixtures/sample")
    listed = bare.run("list", "--format", "json", cwd="skills").json
    assert [(s["name"], s["positives"], s["negatives"]) for s in listed["skills"]] == [("docx", 0, 0), ("pdf", 2, 1)]
    assert bare.run("list").out.endswith("2 skills, 1 excluded\n")


# The first spellings of each role. The rest mean the same.
KEYS = st.sampled_from([key for spellings in keys.SPELLINGS.values() for key in spellings.split()[:2]])
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)
NOISE = st.lists(st.sampled_from([*"[]{},:;\"'#&*!|>-\n\t \0", "query", "should_trigger", "true", "é"])).map("".join)


@given(DATA.map(json.dumps) | NOISE, st.sampled_from(list(FORMATS)))
def test_any_file_is_read_or_refused(text, suffix):
    file = shapes.read(f"triggers.{suffix}", text.encode(), required=True)
    assert all(row.case.query and isinstance(row.case.should_trigger, bool) for row in file.rows)
    assert not (file.unreadable and (file.rows or not file.faults))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("triggers.json", '[{"query": "a", "should_trigger": true},\n]', "comma"),
        ("triggers.json", "// ours\n[]", "Remove the comment"),
        ("triggers.json", "```json\n[]\n```", "``` lines"),
        ("triggers.toml", 'positive = ["a"]\rnegative = ["b"]\r', "line endings"),
        ("triggers.yaml", "positive:\n\t- a\n", "not tabs"),
        ("triggers.jsonl", "\n", "it is empty"),
        ("triggers.yaml", "- query:\xa0a\n  should_trigger: true\n", "no-break space"),
    ],
)
def test_a_common_slip_is_named(bare, name, text, cause):
    assert cause in bare.write(f"skills/pdf/evals/{name}", text).run("lint").out


def test_a_folder_that_git_ignores_is_read_when_it_is_named(bare):
    bare.write(".gitignore", "build/\n")
    bare.describe("Cut #here", "build/skills/draft")
    assert bare.lint().code == 0
    assert bare.lint("build").code == 1
    assert bare.lint("build/skills").code == 1
