"""Never a false "no eval set"."""

import json

import pytest

from tests.evals.test_plugin_evals import case, grader
from tests.repo import BREAD, DAMAGED, HARMLESS

TABLE = "| Phrase | Fires |\n|---|---|\n| sign this lease | yes |\n"
OUTPUT_EVALS = [{"prompt": text, "expectations": ["is polite"]} for text in ("a", "b")]
LABELLED = json.dumps([{"query": "a", "should_trigger": True}])
INIT = ("init", "--repo", "https://example.invalid/skillgate", "--rev", "v1")


@pytest.mark.parametrize(
    ("setting", "path", "text", "words"),
    [
        ("qa/cases.md", "qa/cases.md", TABLE, "this format"),
        ("qa/*.md", "qa/cases.md", TABLE, "this format"),
        ("{dir}/cases.xlsx", "skills/pdf/cases.xlsx", "PK", "this format"),
        ("qa/{name}.txt", "qa/pdf.txt", "sign this lease\n", "no label"),
        ("qa/cases.json", "qa/cases.json", json.dumps(OUTPUT_EVALS), "no labelled case"),
        ("qa/cases.json", "qa/cases.json", '[{"query": "a", "should_trigger": true, "pass": true}]', "results"),
        ("qa/cases.json", "qa/misspelt.json", LABELLED, "missing"),
    ],
)
def test_a_file_that_the_settings_name_is_read_or_is_an_error(repo, setting, path, text, words):
    repo.describe("Forms.").write(path, text).commit().configure(f'evals = ["{setting}"]')
    for done in (repo.lint(), repo.check()):
        assert (done.code, done.rules) == (1, [("evals-unreadable", "error")])
        assert words in done.json["findings"][0]["message"]
    assert words in repo.run("list").err
    assert repo.commit().describe(DAMAGED).check().verdict == (3, "unmeasured")


def test_a_named_file_of_any_suffix_may_hold_json(repo):
    repo.describe("Forms.").write("qa/pdf.cases", LABELLED).configure('evals = ["qa/{name}.cases"]')
    assert repo.eval_set() == {"a": True}


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("skills/pdf/evals/evals.json", json.dumps({"evals": OUTPUT_EVALS}), "2 prompts have no label"),
        ("skills/pdf/evals/prompts.yaml", "- one\n- two\n- three\n", "3 prompts have no label"),
        ("skills/pdf/evals/suite.json", '[{"ask": "a", "fires": true}]', "no labelled case"),
        ("skills/pdf/evals/cases.json", '[{"query": "a",}]', "not valid JSON"),
        ("skills/pdf/evals/cases.json", '[{"query": "a", "should_trigger": true, "pass": true}]', "results"),
        ("skills/pdf/evals/trigger-phrases.md", TABLE, "this format"),
        ("skills/pdf/tests/routing.json", LABELLED, '"{dir}/tests/routing.json"'),
        ("tests/activation/pdf.json", LABELLED, '"tests/activation/{name}.json"'),
        ("evals/pdf-should-trigger.txt", "a\n", '"evals/{name}-should-trigger.txt"'),
        ("skills/pdf/evals/should-trigger.txt", "# None yet\n", "no query"),
        ("qa/promptfooconfig.yaml", "", "no test"),
        ("evals/triggers.json", LABELLED, "name no skill"),
        ("evals/triggers.json", '[{"query": "a", "expected_skill": "pfd"}]', "name no skill"),
    ],
)
def test_check_and_list_name_a_likely_file(bare, path, text, words):
    done = bare.write(path, text).commit().describe(DAMAGED).check()
    assert done.verdict == (0, "no-evals")
    for said in (done.notes, bare.run("check").out, bare.run("list").out):
        assert (path in said, words in said, "no eval set" in said) == (True, True, False)
    assert bare.lint().code == 0


def test_a_broken_file_of_prompts_is_named_beside_a_whole_set(repo):
    repo.skill().write("skills/pdf/evals/routes.toml", 'prompt =\xa0"a"')
    assert "no-break space" in repo.passed_over()["skills/pdf/evals/routes.toml"]


def test_prompts_with_no_label_are_named_beside_a_set_that_has_only_negatives(quick):
    quick.cases({BREAD: False}).write("skills/pdf/evals/outputs.json", json.dumps({"evals": OUTPUT_EVALS})).commit()
    done = quick.describe(HARMLESS).check()
    assert "skills/pdf/evals/outputs.json (2 prompts have no label" in done.notes
    assert done.skill["candidate"]["recall"] is None


def test_so_are_some_of_one_files_prompts(bare):
    items = [{"prompt": "c", "skill_should_trigger": False}, {"prompt": "d", "expected_behavior": "helps"}]
    bare.write("skills/pdf/evals/evals.json", json.dumps(items))
    assert (bare.eval_set(), bare.lint().code) == ({"c": False}, 0)
    assert bare.passed_over()["skills/pdf/evals/evals.json"].startswith("1 prompt has no label")


def test_a_skill_with_a_whole_set_hears_nothing_of_other_files(repo):
    repo.skill().write("skills/pdf/evals/README.md", "Notes.").write("skills/pdf/evals/input.json", '{"pages": 3}')
    repo.write("skills/pdf/evals/trigger_report.json", '[{"query": "a", "should_trigger": true, "pass": true}]')
    assert repo.passed_over() == {}


def test_a_file_for_other_skills_leaves_a_true_no_eval_set(bare):
    bare.write("evals/triggers.json", '[{"query": "a", "expected_skill": "docx"}]').configure("probes = 0").commit()
    assert bare.describe(DAMAGED).check().skill["reason"] == "no eval set, so it is not gated"


def test_exclude_silences_a_file(bare):
    bare.write("skills/pdf/evals/evals.json", json.dumps(OUTPUT_EVALS)).configure('exclude = ["**/evals.json"]')
    assert bare.passed_over() == {}


def test_a_pattern_that_finds_nothing_is_named(bare):
    assert list(bare.configure('evals = ["qa/{name}.jsno"]').passed_over()) == ["qa/pdf.jsno"]


def proposed(repo):
    """Runs `init`, and does as it says."""
    out = repo.run(*INIT).out
    repo.configure(next(line for line in out.splitlines() if line.startswith("  evals = ")))
    return out


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("tests/routes/negative.jsonl", '{"prompt": "neither", "expected_skill": ""}\n'),
        ("tests/routes/off-topic.json", '[{"query": "neither", "should_trigger": false}]'),
        ("evals/should-not-trigger.txt", "neither\n"),
    ],
)
def test_init_takes_in_shared_negatives(bare, path, text):
    for name in ("pdf", "docx"):
        bare.write(f"tests/routes/{name}.jsonl", json.dumps({"prompt": name, "expected_skill": name}))
    assert f"{path} holds negatives for every skill." in proposed(bare.write(path, text))
    for name in ("pdf", "docx"):
        assert bare.eval_set(f"skills/{name}") == {name: True, "neither": False}
    assert "evals = " not in bare.run(*INIT).out


def test_init_takes_in_case_folders_that_lie_elsewhere(bare):
    assert "quality" in case(bare, "quality/one", "a", grader()).passed_over()
    proposed(bare)
    assert (bare.eval_set(), bare.passed_over()) == ({"a": True}, {})


LINES = "sign this lease\nfill these forms\n"
LOOKALIKES = {
    "skills/pdf/TRIGGERS.md": TABLE,
    "skills/pdf/tests/trigger-queries.md": TABLE,
    "skills/pdf/tests/test_triggers.py": "QUERIES = ['sign this lease']",
    "skills/pdf/tests/queries.txt": LINES,
    "skills/pdf/evals/triggers/set.json": '[{"ask": "sign this", "ok": true}]',
    "skills/pdf/evals/negative-prompts.md": LINES,
    "skills/pdf/qa/more.json": LABELLED,
    "tests/skill-triggering/prompts/pdf.txt": LINES,
    "tests/activation/pdf/should-not/1.md": LINES,
    "tests/fixtures/triggers/pdf.yaml": "- sign this lease\n",
    "docs/trigger-queries.xlsx": "PK",
    "qa/routing.md": "Which skill gets which query? pdf: sign this lease",
    "qa/trigger-evals.json": LABELLED,
}
OTHERS = {
    "skills/pdf/references/triggers.md": "On database triggers.",
    "skills/pdf/references/routing-examples.md": "On routes.",
    "skills/pdf/references/prompts.md": "Prompts for images.",
    "skills/pdf/scripts/trigger.py": "",
    "skills/pdf/tests/queries.sql": "select 1",
    "skills/pdf/tests/trigger-results.md": TABLE,
    "skills/pdf/templates/evals/triggers.json": LABELLED,
    "skills/docx/tests/triggers.md": TABLE,
    "tests/fixtures/pdf/SKILL.md": "---\nname: pdf\ndescription: A sample.\n---\n",
    "tests/fixtures/pdf/evals/triggers.json": LABELLED,
    "db/tests/triggers.json": '[{"table": "pdf", "when": "after insert"}]',
    "app/tests/test_triggers.py": "import pdf",
    "app/tests/queries.json": '["select 1"]',
}


def test_files_that_look_like_trigger_queries_are_named_beside_a_whole_set(bare):
    for path, text in (LOOKALIKES | OTHERS).items():
        bare.write(path, text)
    assert bare.cases({"b": True, "c": False}).commit().passed_over().keys() == LOOKALIKES.keys()
    for said in (bare.run("list").out, bare.run(*INIT).out, bare.describe(DAMAGED).run("check").out):
        assert [path for path in LOOKALIKES if path not in said and "qa/more" not in path] == []
    assert (
        bare.configure(f"exclude = {json.dumps([*LOOKALIKES, '**/fixtures/**', '**/templates/**'])}").passed_over()
        == {}
    )


def test_a_skills_own_name_is_no_sign(repo):
    repo.skill(folder="skills/trigger-tests").write("skills/trigger-tests/references/guide.md", "Notes.")
    assert repo.write("docs/trigger-tests/guide.md", "On the skill.").passed_over("skills/trigger-tests") == {}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "No case can be read from"),
        ('[{"query": "a", "should_tri', "No case can be read from"),
        ('[{"query": "a"}]', "No case can be read from"),
        ("[]", "There is no case yet in"),
    ],
)
def test_init_does_not_take_a_file_for_an_eval_set(repo, text, words):
    assert "Every skill has an eval set" in repo.skill().run(*INIT).out
    out = repo.write("skills/pdf/evals/triggers.json", text).run(*INIT).out
    assert ("Every skill has" in out, f"{words} skills/pdf/evals/triggers.json" in out) == (False, True)
