"""promptfoo's suites, as data."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skillgate.evals import promptfoo, tools
from skillgate.evals.tools import SuiteReading
from skillgate.repo.snapshot import Folder
from tests.manifests import PLUGIN, plugin
from tests.repo import BREAD, DAMAGED, FILL, SIGN

CONFIG = "qa/promptfooconfig.yaml"


def used(value="pdf"):
    return {"type": "skill-used", "value": value}


def unused(value="pdf"):
    return {"type": "not-skill-used", "value": value}


def case(request, *assertions, **fields):
    return {"vars": {"request": request}, "assert": list(assertions), **fields}


def saved(repo, path=CONFIG, **config):
    return repo.write(path, yaml.safe_dump({"prompts": ["{{request}}"], **config}))


def test_a_suite_gates_an_edit_that_also_drops_its_test(quick):
    quick.git("rm", "-r", "skills/pdf/evals")
    tests = [case(FILL, used("office:pdf")), case(BREAD, unused("office:pdf")), case(SIGN, used("office:pdf"))]
    saved(quick, tests=["file://tests/*.yaml"]).write("qa/tests/a.yaml", yaml.safe_dump(tests))
    listed = quick.write(PLUGIN, plugin()).commit().listed()["skills/pdf"]
    assert (listed["positives"], listed["negatives"], listed["evals"]) == (2, 1, ["qa/tests/a.yaml"])
    quick.write("qa/tests/a.yaml", yaml.safe_dump(tests[:2]))
    assert "removed the case" in quick.stage().check("--staged").skill["notes"][0]["text"]
    assert quick.describe(DAMAGED).check().verdict == (1, "regression")


SUITES = {
    "a template": (
        {"prompts": ["Please {{ request | trim }}.{# why #}"], "tests": [case(" a ", used())]},
        {},
        "Please a.",
    ),
    "a prompt file with two": (
        {"prompts": ["file://p.txt"], "tests": [case("a", used())]},
        {"p.txt": "One {{request}}\r\n---\r\nTwo {{request}}\r\n"},
        "One a|Two a",
    ),
    "a chat": (
        {"prompts": ["file://p.json"], "tests": [case("a", used())]},
        {"p.json": '[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Do {{request}}"}]'},
        "Do a",
    ),
    "a prompt chosen by its label": (
        {
            "prompts": [{"raw": "One {{request}}", "label": "one"}, {"raw": "Two {{request}}", "label": "two"}],
            "tests": [case("a", used(), prompts=["two"])],
        },
        {},
        "Two a",
    ),
    "prompts chosen by an id, a group, a start and a file": (
        {
            "prompts": [
                {"raw": "One {{request}}", "id": "first", "label": "Some:one"},
                {"raw": "Two {{request}}", "label": "Other:two"},
                {"raw": "Three {{request}}", "label": "Otherwise"},
                "file://p/*.md",
            ],
            "tests": [
                case("a", used(), prompts=["first"]),
                case("b", used(), prompts=["Other"]),
                case("c", used(), prompts=["Other*"]),
                case("d", used(), prompts=["p/four.md"]),
            ],
        },
        {"p/four.md": "Four {{request}}", "p/five.md": "Five {{request}}"},
        "One a|Two b|Two c|Three c|Four d",
    ),
    "prompts chosen by the providers": (
        {
            "prompts": [{"raw": f"{name} {{{{request}}}}", "label": name} for name in ("One", "Two", "Three")],
            "providers": [{"id": "x:agent", "label": "ours", "prompts": ["One"]}, {"y:chat": {"prompts": ["Two"]}}],
            "tests": [case("a", used()), case("b", used(), providers=["ours"]), case("c", used(), providers=["y"])],
        },
        {},
        "One a|Two a|One b|Two c",
    ),
    "a provider with no filter": (
        {"providers": [{"id": "x", "prompts": []}, "y"], "tests": [case("a", used())]},
        {},
        "a",
    ),
    "a tag that is never closed": ({"tests": [case("what is {{ for", used())]}, {}, "what is {{ for"),
    "defaults": (
        {
            "prompts": ["{{greeting}} {{request}}"],
            "defaultTest": {"vars": {"greeting": "Hi", "skill": "pdf"}, "assert": [used("{{skill}}")]},
            "tests": [case("a"), case("b", options={"suffix": "!"})],
        },
        {},
        "Hi a|Hi b!",
    ),
    "a list of values": ({"tests": [case(["a", "b"], used())]}, {}, "a|b"),
    "a variable in a file": ({"tests": [case("file://a.md", used())]}, {"a.md": "from a file\n"}, "from a file"),
    "a scenario": (
        {"scenarios": [{"config": [{"vars": {"request": x}} for x in "ab"], "tests": [{"assert": [used()]}]}]},
        {},
        "a|b",
    ),
    "a reference": (
        {"assertionTemplates": {"fires": used()}, "tests": [case("a", {"$ref": "#/assertionTemplates/fires"})]},
        {},
        "a",
    ),
    "a set": ({"tests": [case("a", {"type": "assert-set", "assert": [used()]})]}, {}, "a"),
    "bounds": (
        {"tests": [case("a", used({"name": "pdf", "min": 1, "max": 2})), case("b", used({"pattern": "P*"}))]},
        {},
        "a|b",
    ),
    "a table": ({"tests": "file://t.csv"}, {"t.csv": 'request,__expected\n"a, b",skill-used: pdf\n'}, "a, b"),
    "a table of variables": (
        {"tests": "file://t.csv", "defaultTest": {"assert": [used()]}},
        {"t.csv": "request\na"},
        "a",
    ),
    "JSON Lines": ({"tests": "file://t.jsonl"}, {"t.jsonl": json.dumps(case("a", used()))}, "a"),
}


@pytest.mark.parametrize("name", SUITES)
def test_the_query_is_what_promptfoo_would_send(bare, name):
    config, files, queries = SUITES[name]
    for path, text in files.items():
        bare.write(f"qa/{path}", text)
    assert (saved(bare, **config).eval_set(), bare.passed_over()) == (dict.fromkeys(queries.split("|"), True), {})


def test_labels(bare):
    tests = [
        case("a", used(), unused("docx")),
        case("b", unused(["pdf", "docx"])),
        case("c", unused({"pattern": "*"})),
        case("d", used({"name": "pdf", "max": 0}), unused("theirs:docx")),
    ]
    saved(bare.write(PLUGIN, plugin()), tests=tests)
    assert bare.eval_set() == {"a": True, "b": False, "c": False, "d": False}
    assert bare.eval_set("skills/docx") == {"a": False, "b": False, "c": False}


def test_a_configuration_of_another_name_takes_its_tests_in(quick):
    quick.git("rm", "-r", "skills/pdf/evals")
    saved(quick, "skills/pdf/evals/suite.yaml", prompts=["Now {{request}}"], tests="file://../../../qa/t.yaml")
    quick.write("qa/t.yaml", yaml.safe_dump([case(FILL, used()), case(SIGN, used())])).commit()
    assert quick.eval_set() == {f"Now {FILL}": True, f"Now {SIGN}": True}
    quick.write("qa/t.yaml", yaml.safe_dump([case(FILL, used())]))
    assert quick.describe(DAMAGED).check().verdict == (1, "regression")


def test_tests_among_a_skills_evals_are_read_once(bare):
    tests = [case("a", used(), description="should trigger"), case("b", unused())]
    bare.write("skills/pdf/evals/triggers.yaml", yaml.safe_dump(tests))
    assert bare.eval_set() == {"a": True, "b": False}
    saved(bare, prompts=["Now {{request}}"], tests="file://../skills/pdf/evals/triggers.yaml")
    assert (bare.eval_set(), bare.lint().rules) == ({"Now a": True, "Now b": False}, [])


ONE = [case("a", used())]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"prompts": ["{% if x %}{{request}}{% endif %}"], "tests": ONE}, "template code"),
        ({"prompts": ["{{ range.constructor('return 1')() }}"], "tests": ONE}, "template code"),
        ({"prompts": ["{{request}} {{env.HOME}}"], "tests": ONE}, "needs the variable env.HOME"),
        ({"prompts": ["file://code.py:prompt"], "tests": ONE}, "a script"),
        ({"tests": ["file://code.py:skill_tests"]}, "a script"),
        ({"tests": [case("file://code.py", used())]}, "a script"),
        ({"tests": [case("a", used(), options={"transformVars": "{...vars}"})]}, "a script"),
        ({"tests": [case("file://../../secret.txt", used())]}, "outside the repository"),
        ({"tests": ["https://example.invalid/skill-tests.csv"]}, "outside the repository"),
        ({"tests": ["file://skill-tests.yaml"]}, "names no file"),
        ({"tests": [case("a", used(), prompts=[])]}, "names no prompt"),
        ({"tests": [case("{{request}}", used())]}, "without end"),
        ({"tests": [case("a", {"type": "llm-rubric", "value": "uses the skill"})]}, "no label"),
        (
            {"tests": [case("a", {"type": "assert-set", "threshold": 0.5, "assert": [used(), {"type": "is-json"}]})]},
            "no label",
        ),
    ],
)
def test_what_is_not_data_is_named_and_never_run(bare, config, words):
    bare.write("qa/code.py", f"open('{bare.path}/ran', 'w')").write("../secret.txt", "secret")
    saved(bare, providers=["file://code.py"], **config)
    assert (bare.eval_set(), bare.lint().rules, (bare.path / "ran").exists()) == ({}, [], False)
    assert words in bare.passed_over()[CONFIG]
    refused = bare.configure(f'evals = ["{CONFIG}"]').lint()
    assert (refused.rules, words in refused.json["findings"][0]["message"]) == ([("evals-unreadable", "error")], True)


def test_a_broken_file_of_tests_is_an_error(bare):
    saved(bare, tests="file://t.yaml").write("qa/t.yaml", "- assert: [{type: skill-used, value: pdf}\n")
    assert bare.lint().rules == bare.lint(CONFIG).rules == [("evals-unreadable", "error")]
    assert (bare.listed()["skills/pdf"]["evals"], bare.listed()["skills/docx"]["evals"]) == (["qa/t.yaml"], [])


def test_a_table_that_promptfoo_would_not_read(bare):
    saved(bare, tests="file://t.csv").write("qa/t.csv", "request;__expected\na;skill-used: pdf\n")
    assert "with commas" in bare.lint().json["findings"][0]["message"]


@pytest.mark.parametrize("path", ["qa/promptfoo-results.json", "skills/pdf/evals/latest.json"])
def test_its_results_are_no_suite(bare, path):
    bare.write(path, json.dumps({"config": {"tests": ONE}, "results": " " * 6 * 2**20}))
    assert (bare.eval_set(), bare.lint().rules) == ({}, [])


def test_a_set_with_labels_of_its_own_stays_one_when_a_suite_takes_it_in(bare):
    bare.write("skills/pdf/evals/triggers.csv", "request,should_trigger\na,true\nb,false\n")
    saved(bare, tests="file://../skills/pdf/evals/triggers.csv")
    assert (bare.eval_set(), bare.passed_over()) == ({"a": True, "b": False}, {})
    assert bare.write("skills/pdf/evals/triggers.csv", "request,should_trigger\na,b,true\n").lint().code == 1


def test_a_suite_that_is_not_about_skills_is_left_alone(bare):
    saved(bare, tests=[case("a", {"type": "contains", "value": "b"})]).write("x/promptfooconfig.yaml", "[broken")
    assert (bare.passed_over(), bare.lint().rules) == ({}, [])


WORDS = "prompts tests scenarios config defaultTest vars assert type value name pattern min max options $ref raw path"
TEXTS = ["skill-used", "not-skill-used", "assert-set", "pdf", "{{name}}", "#/tests", "#", "file://c.json", "file://*"]
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(TEXTS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=4),
    max_leaves=12,
)


def test_any_configuration_is_read_or_named(tmp_path):
    @given(DATA, DATA, DATA)
    def read(config, test, assertion):
        tests = [{**case("a", used(), assertion), **(test if isinstance(test, dict) else {})}]
        data = {"tests": tests, **(config if isinstance(config, dict) else {})}
        (tmp_path / "c.json").write_text(json.dumps(data))
        reading = SuiteReading(Folder(str(tmp_path)))
        promptfoo.read(reading, "c.json")
        assert all(isinstance(scenario.query, str) for scenario in reading.scenarios)
        assert reading.scenarios or reading.skipped or data["tests"] is not tests or "skill" not in str(tests)

    read()


def test_a_misspelt_skill_is_named_though_the_rest_of_its_test_counts(bare):
    saved(bare, tests=[case("a", used("PDF"), unused("docx"))])
    assert (bare.eval_set("skills/docx"), bare.passed_over()) == ({"a": False}, {CONFIG: '"PDF" names no skill here'})


def test_an_assertion_with_no_weight_gives_no_label(bare):
    saved(bare, tests=[case("counts", used()), case("only watched", {**used(), "weight": 0})])
    assert bare.eval_set() == {"counts": True}


def test_a_test_may_turn_the_default_assertions_off(bare):
    tests = [case("by default"), case("exempt", unused(), options={"disableDefaultAsserts": True})]
    saved(bare, defaultTest={"assert": [used()]}, tests=tests)
    assert bare.eval_set() == {"by default": True, "exempt": False}


def test_a_tool_that_is_added_gives_cases_and_its_broken_file_is_an_error(bare, monkeypatch):
    def read(reading, path):
        query, _, skill = reading.text(path).partition(" -> ")
        reading.scenarios.append(tools.Scenario(path, query, (tools.Expectation(True, skill),)))

    monkeypatch.setattr(tools, "TOOLS", (tools.Tool("bench", (".routes",), read),))
    assert bare.write("qa/bench.routes", "a -> pdf").eval_set() == {"a": True}
    assert bare.write("qa/bench.routes", b"\xff").lint().rules == [("not-utf8", "error")]
