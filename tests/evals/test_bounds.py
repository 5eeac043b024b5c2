"""Small files that ask for a great deal of work get their result, or a refusal that names them."""

import json

import pytest

from skillgate.catalog.project import whole_project
from tests.caps import capped
from tests.evals.fuzz import CONFIG, PLACES, SET, fuzz, suite
from tests.evals.test_plugin_evals import grader, yaml_case
from tests.evals.test_promptfoo import case, used

ONE = [case("a", used())]
SLOW = r"^(?:.|..|.?.){1,60}(.*)(.*)(.*)\1\2\3\d$"


def chain(last):
    names = {f"v{number}": f"{{{{v{number + 1}}}}}" * 100 for number in range(4)}
    return suite(tests=[{"vars": {"request": "a{{v0}}", **names, "v4": last}, "assert": [used()]}])


def many(count, prefix="q"):
    return [f"{prefix}{number}" for number in range(count)]


def graders(*patterns):
    return lambda repo: yaml_case(repo, "evals/one", "a", *map(grader, patterns))


# Each with the cases that it gives, or else the file and the words of its refusal.
INPUTS = {
    "variables that end in an empty one": (chain(""), {"a": True}),
    "variables that end in a word": (chain("word"), (CONFIG, "grows beyond")),
    "tags with no end": (
        suite(prompts=["{{request}}" + "{{ " * 20_000], tests=ONE),
        {"a" + " ".join(["{{"] * 20_000): True},
    ),
    "references": (
        suite(
            a=[{"$ref": "#/b"}] * 300, b=[{"$ref": "#/c"}] * 300, c=[used()] * 300, tests=[case("a", {"$ref": "#/a"})]
        ),
        (CONFIG, "steps"),
    ),
    "prompts by values": (
        suite(
            prompts=[f"{name} {{{{request}}}} {{{{long}}}}" for name in many(200)],
            tests=[{"vars": {"request": many(2000), "long": "x " * 45_000}, "assert": [used()]}],
        ),
        (CONFIG, "over 20,000 cases"),
    ),
    "a long variable in every case": (
        suite(
            prompts=["{{request}} {{long}}"],
            tests=[{"vars": {"request": many(2000), "long": "x " * 45_000}, "assert": [used()]}],
        ),
        (CONFIG, "steps"),
    ),
    "a long suffix": (suite(tests=[case(many(2000), used(), options={"suffix": "x" * 90_000})]), (CONFIG, "steps")),
    "scenarios": (suite(scenarios=[{"config": [{}] * 9000, "tests": ONE * 1000}]), (CONFIG, "steps")),
    "files of files": (
        suite(tests=["file://a.json"] * 300)
        | {"qa/a.json": json.dumps(["file://b.json"] * 300), "qa/b.json": json.dumps(ONE * 300)},
        (CONFIG, "steps"),
    ),
    "filters": (
        suite(prompts=many(4000), defaultTest={"prompts": many(4000, "p")}, tests=ONE * 500),
        (CONFIG, "steps"),
    ),
    "a wide table of tests": (
        suite(tests="file://t.csv") | {"qa/t.csv": ",".join(["__expected", *many(9000)]) + "\nskill-used: pdf" * 9000},
        ("qa/t.csv", "cells"),
    ),
    "a repeat of a repeat": (graders("(a{9999}){9999}"), ("evals/one/case.yaml", "repeats")),
    "nested repeats": (graders("(" * 40 + "a" + ")+" * 40), ("evals/one/case.yaml", "repeats")),
    "a repeat in free spacing": (graders("(?x)(a{9 9 9 9}) {9 9 9 9}"), ("evals/one/case.yaml", "free spacing")),
    "many large patterns": (graders(*(f"a{{{999 + n}}}" for n in range(900))), ("evals/one/case.yaml", "steps")),
    "many slow patterns": (
        lambda repo: [yaml_case(repo, f"evals/c{n}", "a", grader(f"{SLOW}|{n}")) for n in range(60)],
        ("/case.yaml", "steps"),
    ),
    "a wide table": ({SET[:-4] + "csv": ",".join(["query", *many(9000)]) + "\na" * 60_000}, ("triggers.csv", "cells")),
    "queries by skills": (
        {SET: json.dumps([{"queries": many(2000), "expected_skill": "pdf", "not_skills": many(15_000)}])},
        (SET, "name skills"),
    ),
    "deep lists": ({SET: "[" * 500 + "]" * 500}, (SET, "nested")),
}


@pytest.mark.parametrize("name", INPUTS)
def test_it_ends_soon(bare, name):
    files, expected = INPUTS[name]
    if callable(files):
        files(bare)
    else:
        for path, text in files.items():
            bare.write(path, text)
    with capped():
        evals = whole_project(str(bare.path)).eval_set("skills/pdf")
    if isinstance(expected, dict):
        assert {found.query: found.should_trigger for found in evals.cases} == expected
    else:
        [(path, reason)] = [*((path, fault.message) for path, fault in evals.faults), *evals.passed_over]
        assert (evals.cases, path.endswith(expected[0]), expected[1] in reason) == ((), True, True)


def test_no_edit_passes_on_a_part_of_a_suite(quick):
    quick.write(CONFIG, INPUTS["prompts by values"][0][CONFIG])
    assert quick.lint().rules == [("evals-too-large", "error")]
    assert quick.commit().describe("Forms.").check().verdict == (3, "unmeasured")


def test_a_large_suite_of_another_kind_is_no_error(bare):
    bare.write(CONFIG, suite(prompts=many(200), tests=[case(many(2000), {"type": "is-json"})] * 9)[CONFIG])
    assert (bare.lint().rules, bare.passed_over()) == ([], {})


@pytest.mark.parametrize("pattern", ["**/" * 25 + "x.json", "**/*/" * 12 + "x.json", "*/" * 14 + "x.json"])
def test_a_pattern_that_reaches_a_folder_in_many_ways(bare, pattern):
    path = "/".join(many(14, "d")) + "/x.json"
    bare.write(path, '[{"query": "a", "should_trigger": true}]').configure(f'evals = ["{pattern}"]')
    for name in many(5, "loop"):
        bare.link(name, ".")
    with capped():
        assert bare.eval_set() == {"a": True}


def test_any_text_gets_an_answer_soon(bare):
    assert {fuzz(bare, seed) for seed in range(6 * len(PLACES))} == {0, 1}
