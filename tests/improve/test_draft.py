import json

import pytest

from fixtures.scripted_api import Reply, word_overlap
from tests.repo import BREAD, DAMAGED, FILL, GOOD, SIGN

SET = "skills/pdf/evals/triggers.json"
FAIR = [
    {"query": f"{query} {when}", "should_trigger": query != BREAD}
    for query, times in ((FILL, "today now soon"), (SIGN, "please"), (BREAD, "today now soon please"))
    for when in times.split()
]


def drafts(api, reply):
    api.model = lambda request: word_overlap(request) if request.listing else Reply(reply)


@pytest.fixture
def bare(quick):
    quick.git("rm", SET)
    return quick.commit()


def test_the_real_cli_drafts_from_the_committed_text_a_set_that_refuses_a_loss(repo, api):
    repo.connect(api).describe(GOOD).describe("Edit documents.", "skills/docx").commit()
    unfair = [{"query": query, "should_trigger": True} for query in ("use the pdf skill", f"please {GOOD}")]
    drafts(api, f"Certainly:\n```json\n{json.dumps(FAIR + unfair)}\n```")

    assert repo.describe("An edit under test.").run("draft", "skills/pdf").code == 0
    [prompt] = [request.query for request in api.requests]
    assert f"{GOOD}\n" in prompt
    assert "- docx: Edit documents." in prompt
    assert "under test" not in prompt
    assert json.loads(repo.read(SET)) == [{**case, "source": "model-labelled"} for case in FAIR]

    repo.configure('runner = "anthropic"\nmodel = "scripted"')
    assert repo.describe(GOOD).record().verdict == (0, "pass")
    assert repo.commit().describe(DAMAGED).check().verdict == (1, "regression")


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot.",
        "[]",
        '[{"query": }]',
        json.dumps(FAIR[:4]),
        json.dumps([*FAIR, {"query": "x", "should_trigger": "?"}]),
    ],
    ids=range(6),
)
def test_a_malformed_or_empty_draft_writes_nothing(bare, api, reply):
    drafts(api, reply)
    before = bare.files()
    assert (bare.run("draft", "skills/pdf").code, bare.files()) == (3, before)


def test_it_never_overwrites_and_all_takes_the_rest(bare, api):
    drafts(api, json.dumps(FAIR))
    bare.describe("Other.", "skills/other").write("evals/other/triggers.yaml", "positive: [a]")
    assert (bare.run("draft", "skills/other").code, api.requests) == (2, [])
    before = bare.files()
    assert bare.run("draft", "--all", "--runner", "openai").code == 0
    assert bare.files().keys() - before.keys() == {SET}
    assert bare.run("draft").code == bare.run("draft", "nowhere").code == 2


def test_a_limit_keeps_what_was_written_and_names_the_flag(bare, api):
    drafts(api, json.dumps(FAIR))
    bare.describe("Other.", "skills/other").describe("Third.", "skills/third")
    stopped = bare.run("draft", "--all", "--max-runs", "2", "--format", "json")
    assert (stopped.code, len(stopped.json["written"]), "--max-runs" in stopped.err) == (3, 2, True)
    assert bare.run("draft", "--all", "--format", "json").json["written"] == ["skills/third/evals/triggers.json"]


def test_it_shows_progress(bare, api, monkeypatch):
    drafts(api, json.dumps(FAIR))
    monkeypatch.setattr("skillgate.cli.spending._SECONDS_BETWEEN_LINES", 0)
    lines = bare.describe("Other.", "skills/other").run("draft", "--all", "--workers", "1").err.splitlines()
    steps = [(line.split()[1], line.split()[-1]) for line in lines if " left, " in line]
    assert steps == [("1/2", "other"), ("2/2", "pdf")]
