import json

import pytest

from fixtures.scripted_api import Reply, word_overlap
from tests.repo import BREAD, CASES, FILL, GOOD, SIGN

EVALS = "skills/pdf/evals"
NEW = 'file "my" taxes: #2, für 😀'
AS_JSON = json.dumps(NEW, ensure_ascii=False)


@pytest.fixture
def saver(repo, api):
    return repo.connect(api).configure('runner = "anthropic"\nmodel = "scripted"').describe(GOOD)


def save(repo, *options, query=NEW):
    return repo.run("try", query, "--save", "pdf", "--runs", "1", *options)


# In each file, what the new positive adds stands between < and >.
FORMS = {
    "a.json": '[\n\t{\n\t\t"query": "a \\ud83d\\ude00",\n\t\t"should_trigger": true\n\t}'
    f'<,\n\t{{\n\t\t"query": {AS_JSON},\n\t\t"should_trigger": true\n\t}}>\n]',
    "b.json": '{"skill": "pdf", "cases": [\n  { "id": 7, "prompt": "a", "expect": "trigger", "note": "n" },\n'
    '  { "id": 8, "prompt": "b", "expect": "no-trigger" }'
    f'<,\n  {{ "id": 9, "prompt": {AS_JSON}, "expect": "trigger" }}>\n]}}\n',
    "c.json": f'{{"should_trigger": ["a"<, {AS_JSON}>], "should_not_trigger": ["b"]}}',
    "d.json": '[{"query": "b", "should_not_fire": true, "source": "model-labelled"}'
    f'<, {{"query": {AS_JSON}, "should_not_fire": false}}>]',
    "a.jsonl": f'// ours\n{{"q":"a","label":1}}\n{{"q":"b","label":0}}<\n{{"q":{AS_JSON},"label":1}}>\n',
    "a.yaml": "# ours\ncases:\n  - id: pos-09\n    query: a  # why\n    should_trigger: yes\n"
    "  - should_trigger: no\n    query: |\n      b\n      c"
    f"<\n  - id: pos-10\n    query: {AS_JSON}\n    should_trigger: yes>\n\n# the end\nversion: 1\n",
    "b.yaml": f"positives:\n- 😀 a  # why<\n- {AS_JSON}>\nnegatives: [b]\n",
    "a.csv": 'id;query;note;should_trigger\n1;a;n;TRUE<\n2;"file ""my"" taxes: #2, für 😀";;TRUE>\n',
    "a.toml": f'[[cases]]\nquery = "a"\nshould_trigger = true'
    f"<\n\n[[cases]]\nquery = {AS_JSON}\nshould_trigger = true>\n",
    "should-trigger.txt": f"# ours\na<\n{NEW}>",
}


@pytest.mark.parametrize(
    "as_saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "windows"]
)
@pytest.mark.parametrize("name", FORMS)
def test_a_file_keeps_its_form_and_gains_one_case(saver, name, as_saved):
    before, added, after = FORMS[name].replace(">", "<").split("<")
    done = save(saver.write(f"{EVALS}/{name}", as_saved(before + after)))
    assert f"Saved as a positive in {EVALS}/{name}." in done.out
    assert saver.read(f"{EVALS}/{name}") == as_saved(before + added + after)


@pytest.mark.parametrize(("query", "written"), [("file my taxes", "file my taxes"), ("yes", '"yes"')])
def test_yaml_gets_quotes_only_where_it_needs_them(saver, query, written):
    save(saver.write(f"{EVALS}/a.yaml", "positives:\n  - a\nnegatives:\n  - b\n"), "--negative", query=query)
    assert saver.read(f"{EVALS}/a.yaml") == f"positives:\n  - a\nnegatives:\n  - b\n  - {written}\n"


@pytest.mark.parametrize(
    "files",
    [
        {},
        {f"{EVALS}/triggers.json": "[]"},
        {f"{EVALS}/a.json": '{"query": "a", "should_trigger": true}'},
        {f"{EVALS}/a.jsonl": '[{"query": "a", "should_trigger": true}]\n[{"query": "b", "should_trigger": false}]'},
        {f"{EVALS}/evals.json": '{"evals": [{"id": 1, "prompt": "a", "expected_output": "b"}]}'},
        {f"{EVALS}/a/prompt.md": "a", f"{EVALS}/a/graders/a.md": "---\ntype: tool_used\ntool: Skill\n---\n"},
        {"promptfooconfig.yaml": "tests:\n- vars: {query: a}\n  assert: [{type: skill-used, value: pdf}]\n"},
    ],
)
def test_beside_files_that_cannot_hold_it_it_gets_one_of_our_own(saver, files):
    for name, text in files.items():
        saver.write(name, text)
    before, cases = saver.files(), saver.eval_set()
    assert (save(saver).code, save(saver, "--negative", query=BREAD).code) == (0, 0)
    assert {name for name, _ in saver.files().items() - before.items()} == {f"{EVALS}/triggers.json"}
    assert saver.eval_set() == {**cases, NEW: True, BREAD: False}


def test_a_file_of_our_name_that_cannot_hold_it_is_left_alone(saver):
    save(saver.write(f"{EVALS}/triggers.json", '{"positives": ["a"]}'), "--negative")
    assert (saver.eval_set(), saver.read(f"{EVALS}/triggers.json")) == ({"a": True, NEW: False}, '{"positives": ["a"]}')


def test_in_a_shared_file_it_is_a_case_of_no_other_skill(saver):
    shared = [("a", "pdf"), ("b", "docx"), ("c", None)]
    text = json.dumps([{"query": query, "expected_skill": skill} for query, skill in shared])
    saver.describe("Documents.", "skills/docx").write("evals/triggers.json", text)
    assert save(saver, "--format", "json").json["saved"] == "evals/triggers.json"
    assert save(saver, "--format", "json", "--negative", query=BREAD).json["saved"] == f"{EVALS}/triggers.json"
    assert saver.eval_set() == {"a": True, "c": False, NEW: True, BREAD: False}
    assert saver.eval_set("skills/docx") == {"b": True, "c": False}


def test_the_json_names_the_file_only_if_it_has_gained_the_case(saver):
    assert [save(saver, "--format", "json").json["saved"] for _ in range(2)] == [f"{EVALS}/triggers.json", None]


def test_a_first_case_does_not_take_the_place_of_the_drafted_ones(saver, api):
    saver.configure('on-no-evals = "draft"\nevals = ["negatives.json"]').write("negatives.json", '{"negatives": ["b"]}')
    refused = save(saver.commit(), "--negative")
    assert (refused.code, saver.eval_set()) == (2, {"b": False})

    drafted = {f"{words} {number}": words == SIGN for words in (SIGN, BREAD) for number in range(4)}
    reply = Reply(json.dumps([{"query": query, "should_trigger": label} for query, label in drafted.items()]))
    api.model = lambda request: word_overlap(request) if request.listing else reply
    assert (saver.follow(refused.err.rpartition(": ")[2]).code, save(saver, "--negative").code) == (0, 0)
    assert saver.eval_set() == {"b": False, **drafted, NEW: False}


def test_the_printed_command_records_the_case_even_if_the_try_was_not_measured(quick):
    quick.recorded()
    done = save(quick.offline)
    assert (done.code, quick.eval_set()) == (3, {**CASES, NEW: True})
    assert quick.follow(done.out.splitlines()[-1]).code == 0
    assert quick.listed()["skills/pdf"]["recording"] == "current"


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        ([FILL, "--save", "pdf"], 0, "has it as a positive already"),
        ([NEW, "--save", "pdf", "--dry-run"], 0, "runs"),
        ([BREAD, "--save", "pdf"], 2, "is a negative of pdf. Change its label in skills/pdf/evals/triggers.json"),
        ([NEW, "--save", "pfd"], 2, "no skill at pfd"),
        ([NEW, "--save", "docx"], 2, "docx/evals/triggers.json cannot be read, at line 1: it is not valid JSON"),
        ([NEW, "--save", "linked"], 2, "leads out of the repository"),
        ([NEW, "--negative"], 2, "needs --save"),
        ([NEW, "--save", "pdf", "--workspace", "."], 2, "does not save a workspace"),
    ],
)
def test_when_nothing_is_written(quick, api, tmp_path, args, code, words):
    (tmp_path / "outside").mkdir()
    quick.describe("Documents.", "skills/docx").write("skills/docx/evals/triggers.json", "[{")
    files = quick.describe("Links.", "skills/linked").link("skills/linked/evals", tmp_path / "outside").files()
    done = quick.run("try", *args)
    assert (done.code, words in done.out + done.err, quick.files()) == (code, True, files)
    assert not list((tmp_path / "outside").iterdir())
    assert not (code and api.requests)
