"""The case folders of `claude plugin eval`."""

import json

import pytest
import yaml

from fixtures import sandbox
from fixtures.scripted_api import Reply, load
from tests.manifests import MARKETPLACE, PLUGIN, entry, marketplace, plugin
from tests.repo import BREAD, DAMAGED, FILL, HARMLESS, SIGN

NEVER = {"min": 0, "max": 0}


def grader(match="pdf", **fields):
    return {"type": "tool_used", "tool": "Skill", **({"input_match": match} if match else {}), **fields}


def documented(name):
    return rf'"skill"\s*:\s*"(?:[\w-]+:)?{name}"'


def case(repo, folder, prompt, *graders):
    repo.write(f"{folder}/prompt.md", f"---\nruns: 1\n---\n\n{prompt}\n")
    for number, fields in enumerate(graders):
        repo.write(f"{folder}/graders/g{number}.md", f"---\n{yaml.safe_dump(fields)}---\nA note.\n")
    return repo


def yaml_case(repo, folder, prompt, *graders, **fields):
    named = [{"name": f"inline{number}", **found} for number, found in enumerate(graders)]
    data = {"schema_version": "1.1", "name": folder.rpartition("/")[2], "execution": {"prompt": prompt}, **fields}
    return repo.write(f"{folder}/case.yaml", yaml.safe_dump({**data, "graders": named}))


def test_the_pinned_cli_runs_the_same_prompts_and_agrees_with_each_label(bare, api):
    """A model that obeys the labels as skillgate reads them must pass the suite, and one that does not must fail."""
    evals = "quality/routing"
    bare.write(PLUGIN, plugin(experimental={"evals": evals})).connect(api)
    case(bare, f"{evals}/pdf/plain", "first line\n\nsecond line", grader())
    case(bare, f"{evals}/routed", "routed", grader(documented("docx")), grader(documented("pdf"), **NEVER))
    case(bare, f"{evals}/silent", "silent", grader(None, **NEVER))
    yaml_case(bare, f"{evals}/deep/er/yaml", "in yaml", grader('"office:pdf"', min=1))
    yaml_case(bare, f"{evals}/merged", "overridden", grader("docx", **NEVER))
    case(bare, f"{evals}/merged", "from the body", grader())
    bare.write(f"{evals}/bare/prompt.md", "no frontmatter\r\n").write(f"{evals}/bare/graders/README.md", "Notes.")
    bare.write(f"{evals}/bare/graders/g.md", "---\r\ntype: tool_used\r\ntool: Skill\r\ninput_match: docx\r\n---\r\n")
    for no_case in (f"{evals}/routed/resources/inner", f"{evals}/results/old", "tests/stray"):
        case(bare, no_case, "never run", grader())

    labels = {name: bare.eval_set(f"skills/{name}") for name in ("pdf", "docx")}
    assert labels == {
        "pdf": {
            "first line\n\nsecond line": True,
            "routed": False,
            "silent": False,
            "in yaml": True,
            "from the body": True,
        },
        "docx": {"routed": True, "silent": False, "from the body": False, "no frontmatter": True},
    }

    def scores(wanted):
        def model(request):
            chosen = [name for name in labels if labels[name].get(request.query) is wanted]
            return load(f"office:{chosen[0]}") if chosen and not request.turn else Reply("Done.")

        api.model = model
        options = ("--trust-plugin", "--no-publish", "--ablation", "none", "--runs", "1", "-j", "2", "--json")
        report = json.loads(bare.shell(sandbox.pinned_claude(), "plugin", "eval", ".", *options).out)
        return [found["aggregates"]["score"] for found in report["cases"]]

    assert scores(True) == [1] * 6
    assert {request.query for request in api.requests} == {*labels["pdf"], *labels["docx"]}
    assert scores(False) == [0] * 6


def test_the_pinned_cli_agrees_that_an_order_needs_the_skill_on_either_side(bare, api):
    skill = {"tool": "Skill", "input_match": "pdf"}
    case(bare.write(PLUGIN, plugin()), "evals/first", "first", {"type": "tool_order", "before": skill, "after": "Read"})
    yaml_case(bare, "evals/pdf/last", "last", {"type": "tool_order", "before": "Read", "after": "Skill"})
    assert (bare.eval_set(), bare.eval_set("skills/docx")) == ({"first": True, "last": True}, {})

    def scores(calls):
        def model(request):
            steps = calls if request.query == "first" else calls[::-1]
            return steps[request.turn] if request.turn < len(steps) else Reply("Done.")

        api.model = model
        options = ("--trust-plugin", "--no-publish", "--ablation", "none", "--runs", "1", "-j", "2", "--json")
        report = json.loads(bare.connect(api).shell(sandbox.pinned_claude(), "plugin", "eval", ".", *options).out)
        return [found["aggregates"]["score"] for found in report["cases"]]

    read = Reply(calls=[("Read", {"file_path": "notes.txt"})])
    assert (scores([load("office:pdf"), read]), scores([read])) == ([1, 1], [0, 0])


def test_the_cases_gate_an_edit_and_replay(quick):
    quick.git("rm", "-r", "skills/pdf/evals")
    for number, prompt in enumerate((FILL, SIGN)):
        case(quick, f"evals/pdf/c{number}", prompt, grader())
    case(quick, "evals/pdf/c2", BREAD, grader(**NEVER)).write(PLUGIN, plugin()).commit()
    assert quick.describe(HARMLESS).record().verdict == quick.offline.check().verdict == (0, "pass")
    quick.git("rm", "-r", "evals/pdf/c1")
    assert quick.describe(DAMAGED).check().verdict == (1, "regression")


def test_a_changed_grader_alone_is_seen(bare):
    case(bare, "qa/one", "a", grader()).write(PLUGIN, plugin(experimental={"evals": "qa"})).commit()
    done = case(bare, "qa/one", "a", grader(**NEVER)).stage().check("--staged")
    assert 'relabelled the case "a"' in done.skill["notes"][0]["text"]


@pytest.mark.parametrize(
    ("folder", "setting"),
    [("skills/pdf/evals/one", ""), ("evals/one", ""), ("qa/one", "qa"), ("qa/pdf/one", "qa/{name}/*/prompt.md")],
)
def test_places_with_no_manifest(bare, folder, setting):
    bare.write("skills/pdf/prompt.md", "No case.").configure(f'evals = ["{setting}"]' if setting else "")
    assert (case(bare, folder, "a", grader()).eval_set(), bare.eval_set("skills/docx")) == ({"a": True}, {})
    assert (bare.passed_over(), bare.lint().code) == ({}, 0)


def test_each_plugin_has_its_own_cases(repo):
    for name in ("billing", "tax"):
        case(repo.describe("Reviews.", f"{name}/skills/review"), f"{name}/evals/one", name, grader("review"))
    repo.write(MARKETPLACE, marketplace(entry("billing", "./billing"), entry("tax", "./tax")))
    assert [repo.eval_set(f"{name}/skills/review") for name in ("billing", "tax")] == [{"billing": True}, {"tax": True}]


@pytest.mark.parametrize("folder", ["skills/pdf", "."])
def test_a_grader_may_use_the_frontmatters_name_and_a_new_one_hides_no_case(group, folder):
    def named(name, words):
        return group.write(f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: {words}\n---\n")

    case(named("paperwork", "Handles forms."), "evals/one", "help with topic:forms", grader(documented("paperwork")))
    assert group.commit().listed()[folder]["positives"] == 1
    assert named("pdf", "Handles nothing.").check().verdict == (1, "regression")


def test_a_whole_name_does_not_mean_a_longer_one(bare):
    case(bare.describe("More.", "skills/pdf-tools"), "evals/one", "a", grader("pdf", max=0))
    assert (bare.eval_set(), bare.eval_set("skills/pdf-tools")) == ({"a": False}, {})


def test_a_ban_on_every_skill_gives_no_set_to_a_skill_without_one(bare):
    case(bare.cases({"b": True}), "evals/one", "a", grader(None, **NEVER))
    assert (bare.eval_set(), bare.eval_set("skills/docx")) == ({"a": False, "b": True}, {})


def test_a_prompt_that_is_also_in_a_converted_set_is_no_repeat(bare):
    case(bare.cases({"a": True, "b": False}), "evals/one", "a", grader())
    assert case(bare, "evals/two", "a", grader()).lint().rules == []


@pytest.mark.parametrize(
    ("graders", "fields", "words"),
    [
        ([{"type": "regex", "pattern": "done"}], {}, "no label"),
        ([grader(min=0)], {}, "no label"),
        ([grader(None)], {}, "any of several skills"),
        ([grader("gone")], {}, "names no skill here"),
        ([grader("pdf(")], {}, "no regular expression"),
        ([grader(r"^(?:.|..|.?.){1,60}(.*)(.*)(.*)\1\2\3\d$")], {}, "takes too long"),
        ([grader(min="many")], {}, "no whole number"),
        ([grader()], {"context": {"history_file": "earlier.jsonl"}}, "is missing, a link or outside"),
    ],
)
def test_a_case_that_gives_no_label_is_named(bare, graders, fields, words):
    yaml_case(bare, "evals/one", "a", *graders, **fields)
    assert (bare.eval_set(), bare.lint().rules) == ({}, [])
    assert words in bare.passed_over()["evals/one/case.yaml"]


def test_one_prompt_with_both_labels_is_named(bare):
    case(case(bare, "evals/with-files", "a", grader()), "evals/without", "a", grader(**NEVER))
    assert (bare.eval_set(), bare.lint().rules) == ({}, [])
    assert "a positive in one test and a negative in another" in bare.passed_over()["evals/with-files/prompt.md"]


@pytest.mark.parametrize(
    ("name", "content", "rule"),
    [
        ("graders/g0.md", "---\ntype: tool_used\ntool: Skill\ninput_match: [pdf\n---\n", "evals-unreadable"),
        ("graders/g0.md", "---\ntype: tool_used\ntool: Skill\ninput_match: pdf\n", "evals-unreadable"),
        ("prompt.md", "a".encode("utf-16"), "not-utf8"),
    ],
)
def test_a_broken_case_is_an_error_for_its_skill(bare, name, content, rule):
    case(bare, "evals/one", "a", grader()).commit().write(f"evals/one/{name}", content)
    assert bare.check().verdicts == {"skills/pdf": "invalid"}
    assert bare.lint().rules == bare.lint(f"evals/one/{name}").rules == [(rule, "error")]


def test_no_scaffold_script_is_run(bare):
    yaml_case(bare, "evals/one", "a", grader(), context={"scaffold_script": "make.sh"})
    bare.write("evals/one/make.sh", f"echo > {bare.path}/ran")
    assert (bare.eval_set(), (bare.path / "ran").exists()) == ({"a": True}, False)
