"""A change is judged by what it does to the whole listing."""

import pytest

from tests import topics
from tests.topics import add, cases, description, query

TEN = [f"pdf{number}" for number in range(10)]


@pytest.fixture
def office(repo, api):
    """`pdf` and `docx`, committed, with the Anthropic SDK as their runner."""
    api.model = topics.model()
    repo.connect(api)
    repo.configure('runner = "anthropic"\nmodel = "scripted"')
    add(repo, "skills/pdf", "forms", "signing", negatives=["bread"])
    add(repo, "skills/docx", "letters")
    return repo.commit()


def result_of(done, path):
    [found] = [skill for skill in done.json["skills"] if skill["path"] == path]
    return found


def stolen(skill):
    return [(probe["owner"], probe["query"]) for probe in skill["probes"] if probe["status"] == "lost"]


def test_two_edits_do_not_excuse_each_other(office):
    office.recorded()
    office.describe(description("letters", "signing", "signing"), "skills/docx")
    office.describe(description("forms", "signing", "offline"))

    live = office.record()
    assert (live.code, live.verdicts) == (1, {"skills/docx": "regression", "skills/pdf": "pass"})
    assert stolen(result_of(live, "skills/docx")) == [("pdf", query("signing"))]
    assert "agent changed" not in live.out

    replayed = office.commit().clone().check("--base", "HEAD~1")
    assert (replayed.code, replayed.verdicts) == (1, live.verdicts)
    assert result_of(replayed, "skills/docx")["probes"] == result_of(live, "skills/docx")["probes"]


def test_a_query_taken_through_a_synonym(office, api):
    api.model = topics.model(synonyms={"pdf9": "autograph"})
    add(office, "skills/pdf", *TEN)
    office.commit()
    office.describe(description("letters", "autograph", "autograph"), "skills/docx")

    done = office.check()
    assert done.verdict == (1, "regression")
    assert stolen(done.skill) == [("pdf", query("pdf9"))]


def test_a_move_into_a_group_is_a_change_to_it(office):
    add(office, "drafts/office", "signing", "signing", "slides")
    office.cases(cases("slides"), "drafts/office")
    office.commit().recorded()
    office.git("mv", "drafts/office", "skills/office")
    assert office.offline.check("--staged").verdict == (3, "unmeasured")

    done = office.check("--staged")
    assert (done.code, done.verdicts) == (1, {"skills/office": "regression"})
    assert stolen(done.skill) == [("pdf", query("signing"))]

    assert office.record().runs == 0
    assert office.commit().clone().check("--base", "HEAD~1").verdict == (1, "regression")


def test_each_mirror_is_judged_among_its_own_siblings(office):
    add(office, "tools/pdf", "forms", "signing", negatives=["bread"])
    add(office, "tools/xlsx", "tables")
    office.commit()
    for folder in ("skills/pdf", "tools/pdf"):
        office.describe(description("forms", "signing", "tables", "tables"), folder)

    done = office.check()
    assert (done.code, done.verdicts) == (1, {"skills/pdf": "pass", "tools/pdf": "regression"})


def test_misses_beside_a_deleted_rival_excuse_nothing(office):
    office.describe(description("signing", "signing"), "skills/rival")
    office.commit().recorded()
    office.git("rm", "-r", "skills/rival")
    assert office.offline.check("--staged").code == 0

    office.commit()
    office.describe(description("forms"))
    assert office.check().verdict == (1, "regression")


def test_a_split_is_a_hand_over(office):
    office.recorded()
    add(office, "skills/pdf", "forms", negatives=["bread"])
    add(office, "skills/sign", "signing")

    done = office.record()
    assert (done.code, done.verdicts) == (0, {"skills/pdf": "pass", "skills/sign": "pass"})
    assert f'"{query("signing")}" over to sign' in office.run("check").out

    clone = office.commit().clone()
    assert clone.check("--base", "HEAD~1").verdicts == done.verdicts
    assert clone.check("--all").code == 0
    assert [skill["recall"] for skill in clone.run("list", "--format", "json").json["skills"]] == [1, 1, 1]
