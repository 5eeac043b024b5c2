"""Drift, stolen queries, the fixed eval set and branches."""

import json
from dataclasses import replace

from fixtures.scripted_api import Reply, word_overlap
from tests.repo import BREAD, CASES, DAMAGED, FILL, HARMLESS, RECORDING, SIGN

TRACK = "track contract changes"


def test_drift_is_blamed_on_the_agent(quick, api):
    quick.recorded()

    def upgraded(request):
        return replace(Reply("Done.") if request.query == SIGN else word_overlap(request), model="newer-model")

    api.model = upgraded
    nightly = quick.check("--all", "--mode", "live")
    assert nightly.verdict == (1, "drift")
    assert "-> newer-model" in nightly.skill["reason"]

    edit = quick.describe(HARMLESS).record()
    assert edit.verdict == (0, "pass")
    assert "the agent changed, not the description" in edit.out
    assert quick.offline.check().verdict == (0, "pass")


def test_a_skill_with_no_cases_may_not_take_a_siblings_query(repo, api):
    repo.configure('runner = "anthropic"\nmodel = "scripted"')
    repo.connect(api).skill("Track changes.", "skills/docx", {TRACK: True}).recorded()
    sibling = repo.read(".skillgate/skills+docx.json")
    done = repo.describe("Track contract changes.", "skills/legal").record()
    assert done.verdict == (1, "regression")
    assert "docx" in done.skill["reason"]
    assert [(p["query"], p["owner"], p["taken_by"]) for p in done.skill["probes"]] == [(TRACK, "docx", ["legal"])]

    clone = repo.commit().clone()
    assert clone.check("--base", "HEAD~1").verdict == (1, "regression")
    assert clone.check("--all").verdicts == {"skills/docx": "pass", "skills/legal": "regression"}
    assert clone.read(".skillgate/skills+docx.json") == sibling


def test_a_failing_case_cannot_be_edited_away_but_can_be_accepted(quick):
    quick.recorded().describe(DAMAGED)
    for edit, cases in (("removed", {FILL: True, BREAD: False}), ("relabelled", {**CASES, SIGN: False})):
        done = quick.cases(cases).check()
        assert done.verdict == (1, "regression")
        assert [(c["query"], c["edit"]) for c in done.skill["cases"] if c["status"]] == [(SIGN, edit)]
    quick.git("rm", "-rf", "skills/pdf/evals")
    assert quick.check().verdict == (1, "regression")

    assert quick.cases(CASES).commit().record("--all").verdict == (1, "regression")
    assert quick.commit().clone().check("--all").verdict == (1, "regression")

    assert quick.record("skills/pdf", "--accept", "signing moved out").verdict == (0, "accepted")
    assert "signing moved out" in quick.read(RECORDING)
    assert quick.commit().clone().check("--all").verdict == (0, "accepted")


def test_a_whole_branch_replays_and_merges(repo, api):
    repo.configure('runner = "anthropic"\nmodel = "scripted"')
    repo.connect(api).skill(cases={FILL: True}).skill("Track changes.", "tools/docx", {TRACK: True}).commit()
    repo.git("switch", "-c", "one")
    repo.describe(HARMLESS).record()
    repo.commit().describe(f"{HARMLESS} Really.").record()
    repo.commit("--amend").cases({FILL: True, BREAD: False})
    assert repo.record().runs == 2 + 2  # the controls, and the new case's survey
    repo.commit().describe(f"{HARMLESS} Truly.").record()
    done = repo.commit().offline.check("--base", "main", "--mode", "replay")
    assert (done.verdict, len(done.skill["cases"])) == ((0, "pass"), 2)
    assert len(json.loads(repo.read(RECORDING))["runners"]["anthropic"]["comparisons"]) == 2

    repo.git("switch", "-c", "two", "main")
    repo.describe("Track changes well.", "tools/docx").record()
    repo.commit().git("merge", "one")
    merged = repo.offline.check("--base", "main", "--all", "--mode", "replay")
    assert merged.verdicts == {"skills/pdf": "pass", "tools/docx": "pass"}
