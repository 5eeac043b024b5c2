"""Working on in a repository whose recordings are of format 1."""

import json

import pytest

from fixtures.scripted_api import load, word_overlap
from tests.recordings.test_frozen import rebuild
from tests.repo import DAMAGED, HARMLESS, RECORDING, SIGN
from tests.tools import ROOT


def history(repo, name):
    rebuild(repo, ROOT / f"fixtures/format-1/replays/{name}.json")
    return repo


def version(repo):
    return json.loads(repo.read(RECORDING))["version"]


@pytest.mark.parametrize(
    ("name", "code"), [("regression", 1), ("accepted", 0), ("probes", 1), ("zero-repaired", 0), ("noise", 0)]
)
def test_recording_what_it_already_holds_leaves_it_alone(repo, name, code):
    before = history(repo, name).files()
    assert (repo.record("--all").code, repo.record("--base", "HEAD~1").code) == (code, code)
    assert repo.files() == before


def test_a_file_is_upgraded_only_when_there_is_something_new(repo, api):
    before = history(repo, "pass").connect(api).files()
    for done in (repo.record("--all"), repo.record("--base", "HEAD~1")):
        assert (done.code, done.runs) == (0, 0)
    assert (repo.files(), version(repo)) == (before, 1)

    assert repo.describe(f"{HARMLESS} Truly.").record().verdict == (0, "pass")
    assert version(repo) == 2


def test_its_acceptance_survives_the_upgrade(repo, api):
    history(repo, "accepted").connect(api)
    [given] = json.loads(repo.read(RECORDING))["runners"]["anthropic"]["accepted"]
    assert repo.describe(f"{DAMAGED} Truly.").record().verdict == (0, "pass")
    done = repo.commit().offline.check("--base", "HEAD~2")
    assert done.verdict == (0, "accepted")
    assert done.skill["reason"].endswith(given["reason"])


def test_its_refusal_can_be_accepted_with_no_agent(repo):
    assert history(repo, "regression").record("skills/pdf", "--accept", "meant").verdict == (0, "accepted")
    repo.commit()
    assert repo.check("skills/pdf").verdict == repo.check("--base", "HEAD~2").verdict == (0, "accepted")


def test_its_misses_excuse_nothing(repo, api):
    history(repo, "accepted").connect(api)
    api.model = lambda r: word_overlap(r) if r.query != SIGN or r.listing["pdf"] != DAMAGED or r.turn else load("pdf")
    assert repo.describe(f"{DAMAGED} Truly.").check().verdict == (1, "regression")


def test_surveys_by_two_agents_cannot_refuse(repo, api):
    text = history(repo, "regression").read(RECORDING)
    head, _, tail = text.rpartition('"agent_version": "')
    edited = f'{head}"agent_version": "older-{tail}'
    repo.git("reset", "--hard", "HEAD~1")
    repo.git("rm", RECORDING)
    repo.commit()

    done = repo.describe(DAMAGED).write(RECORDING, edited).check()
    assert done.verdict == (3, "unmeasured")
    assert "agent version older-" in done.skill["reason"]
    assert repo.connect(api).check().verdict == (1, "regression")


def test_a_change_to_two_skills_is_measured_again_where_an_agent_answers(repo, api):
    history(repo, "two-skills")
    replayed = repo.check("--base", "HEAD~1")
    measured = repo.connect(api).check("--base", "HEAD~1")
    assert (replayed.code, {skill["source"] for skill in replayed.json["skills"]}) == (0, {"replay"})
    assert (measured.code, {skill["source"] for skill in measured.json["skills"]}) == (0, {"live"})


@pytest.mark.parametrize("name", ["pass", "regression", "accepted", "probes", "zero-repaired", "noise"])
def test_it_gives_the_same_answers_once_another_runner_has_upgraded_the_file(repo, api, name):
    def answers():
        done = repo.offline.check("skills/pdf", "--base", "HEAD~1")
        return done.verdict, done.skill["cases"], done.skill["probes"], repo.offline.listed()

    history(repo, name)
    before = answers()
    repo.connect(api).record("--all", "--runner", "openai", "--model", "scripted")
    assert version(repo) == 2
    assert answers() == before
