"""A real Claude Code that attaches any file which a query names."""

import json

import pytest

from fixtures.scripted_api import Reply, word_overlap
from tests.programs import users
from tests.repo import FILL, GOOD

pytestmark = pytest.mark.programs


@pytest.fixture
def old(repo, api):
    return repo.connect(api).using(SKILLGATE_CLAUDE=str(users.OTHERS / ".bin/claude"))


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret.txt").write_text("HIDDEN-FILE")
    return tmp_path / "secret.txt"


def was_sent(api):
    return "HIDDEN-FILE" in json.dumps([request.body for request in api.requests])


def test_a_query_that_names_a_file_outside_is_never_sent(old, api, secret):
    old.skill(cases={f"{FILL} @{secret}": True}).skill(GOOD, "other/forms", {f"{FILL} @form.pdf": True})
    done = old.check()
    assert not was_sent(api)
    assert (done.code, done.verdicts) == (3, {"other/forms": "pass", "skills/pdf": "unmeasured"})
    assert "install Claude Code 2.1.257" in done.json["skills"][1]["reason"]


def test_nor_is_an_earlier_turn_that_names_one(old, api, secret):
    case = {"query": FILL, "should_trigger": True, "history": [{"role": "assistant", "content": f"See @{secret}"}]}
    done = old.describe(GOOD).write("skills/pdf/evals/triggers.json", json.dumps([case])).check()
    assert (done.verdict, "install Claude Code 2.1.257" in done.skill["reason"]) == ((3, "unmeasured"), True)
    assert all(request.is_control for request in api.requests)


def test_nor_is_a_skills_own_text_that_names_one(old, api, secret):
    done = old.describe(f"Fill forms as in @{secret} quickly.").run("draft", "skills/pdf")
    assert not was_sent(api)
    assert (done.code, "install Claude Code 2.1.257" in done.out + done.err) == (3, True)
    assert not (old.path / "skills/pdf/evals").exists()


def test_nor_can_the_model_name_one_in_a_skills_arguments(old, api, secret):
    def model(request):
        if request.is_control or request.turn:
            return word_overlap(request)
        return Reply(calls=[("Skill", {"skill": "pdf", "args": f"see @{secret}"})])

    api.model = model
    done = old.skill().run("try", FILL, "--format", "json")
    assert {tuple(run["chosen"]) for run in done.json["runs"]} == {("pdf",)}
    assert any(request.turn and not request.is_control for request in api.requests)
    assert not was_sent(api)


def test_doctor_warns(old):
    done = old.skill().run("doctor")
    assert done.code == 0
    assert "warn  agent       Claude Code 2.1.252" in done.out
    assert "Install 2.1.257 or newer" in done.out
