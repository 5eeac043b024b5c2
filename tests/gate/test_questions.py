"""Changes that leave every description alone and still need an answer, and calls that must lose nothing stored."""

import json
import subprocess
import threading
from dataclasses import replace

import pytest

from fixtures.scripted_api import Reply
from skillgate.gate.questions import Agenda
from tests import topics
from tests.topics import add, cases, description, query

PDF, DOCX = "skills/pdf", "skills/docx"


def two_recorded_skills(repo):
    add(repo, PDF, "forms", "sign")
    add(repo, DOCX, "letters")
    repo.commit().recorded()


@pytest.fixture
def office(group, once):
    return once(group, two_recorded_skills)


def move_beside(repo, *words):
    """pdf moves, unedited, to the group of a skill with these words."""
    repo.skill(description("archives", *words), "tools/zip", cases("archives")).commit().recorded()
    repo.git("mv", PDF, "tools/pdf")


def test_an_unedited_move_to_where_a_sibling_takes_a_query_stays_refused_until_it_is_accepted(office):
    move_beside(office, "sign", "sign")
    assert office.offline.check().verdict == (3, "unmeasured")
    assert office.check().verdict == office.record().verdict == (1, "regression")
    assert office.commit().offline.check("--base", "HEAD~1").verdict == (1, "regression")
    assert office.offline.check("--all").verdicts["tools/pdf"] == "regression"

    office.describe(description("forms", "sign", "later"), "tools/pdf").record()
    assert office.commit().offline.check("--all").verdicts["tools/pdf"] == "regression"
    assert office.record("pdf", "--accept", "zip signs").verdict == (0, "accepted")
    assert office.commit().offline.check("--all").code == 0


def test_an_unedited_move_that_loses_nothing_passes(office):
    move_beside(office)
    assert office.record().verdict == (0, "pass")
    assert office.commit().offline.check("--base", "HEAD~1").verdict == (0, "pass")


def require(repo, topic):
    items = json.loads(repo.read(f"{PDF}/evals/triggers.json"))
    items.append({"query": query(topic), "should_trigger": True, "required": True})
    return repo.write(f"{PDF}/evals/triggers.json", json.dumps(items))


def test_a_change_that_only_adds_a_required_case_is_unmeasured_and_then_refused_if_that_fails(office):
    assert require(office, "stamps").stage().offline.check("--staged").verdict == (3, "unmeasured")
    done = office.check("--staged")
    assert (done.verdict, "recall" in done.skill["reason"]) == ((1, "regression"), False)
    assert office.commit().offline.check("--base", "HEAD~1").verdict == (3, "unmeasured")


@pytest.mark.parametrize(("topic", "code", "verdict"), [("stamps", 1, "regression"), ("scans", 0, "pass")])
def test_a_required_case_that_the_recording_lacks_is_a_question_for_all(office, topic, code, verdict):
    assert office.describe(description("forms", "sign", "scans")).record().code == 0
    require(office.commit(), topic).commit()
    done = office.offline.check("--all")
    assert (done.code, done.verdicts[PDF]) == (3, "unmeasured")
    for done in (office.check("--all"), office.record("--all"), office.offline.check("--all")):
        assert (done.code, done.verdicts[PDF]) == (code, verdict)


def test_plain_record_takes_in_a_case_that_a_commit_of_the_branch_added(office):
    office.git("switch", "-c", "topic")
    office.cases(cases("forms", "sign", negatives=["bread"])).commit()
    assert office.listed()[PDF]["recording"] == "incomplete"
    assert office.record().code == 0
    assert office.listed()[PDF]["recording"] == "current"


@pytest.fixture
def weaker(group, api):
    """The settings now name a model that misses three of the four queries."""
    own = [f"form{number}" for number in range(4)]
    missed = {query(topic) for topic in own[1:]}
    add(group, PDF, *own)
    group.commit().recorded()
    reliable = topics.model()
    api.model = lambda request: Reply("Done.") if request.query in missed else reliable(request)
    return group.write("skillgate.toml", group.read("skillgate.toml").replace('"scripted"', '"scripted-weaker"'))


def figures(repo):
    pdf = repo.listed()[PDF]
    return pdf["model"], round(pdf["recall"], 2)


@pytest.mark.parametrize("options", [["--fresh"], ["--accept", "a cheaper model"]], ids=["fresh", "accept"])
def test_a_model_that_does_worse_is_drift_and_its_figures_are_stored_only_when_the_user_says_so(weaker, options):
    for _ in range(2):
        assert weaker.record("pdf").verdict == (1, "drift")
        assert figures(weaker) == ("scripted", 1)
    assert weaker.record("pdf", *options).code == 0
    assert figures(weaker) == ("scripted-weaker", 0.25)
    assert weaker.commit().offline.check("--all").code == 0


def test_a_record_that_is_under_way_does_not_erase_what_another_accepts(office, api):
    office.describe(description("forms")).cases(cases("letters", negatives=["bread"]), DOCX)
    reliable, is_under_way, may_go_on = topics.model(), threading.Event(), threading.Event()

    def holding(request):
        if "slow-call" in request.key and not request.is_control:
            is_under_way.set()
            may_go_on.wait(120)
        return reliable(request)

    api.model = holding
    slow = office.using(ANTHROPIC_API_KEY="dummy-key-of-the-slow-call")
    with subprocess.Popen(["skillgate", "record", "--all"], cwd=slow.path, env=slow.environment) as first:
        try:
            assert is_under_way.wait(60)
            assert office.record("pdf", "--accept", "no signing").code == 0
        finally:
            may_go_on.set()
    assert first.returncode in (0, 1)

    listed = office.listed()
    assert [given["reason"] for given in listed[PDF]["accepted"]] == ["no signing"]
    assert [listed[folder]["recording"] for folder in (PDF, DOCX)] == ["current", "current"]
    assert office.offline.check("pdf").verdict == (0, "accepted")


def test_no_report_says_that_queries_went_to_siblings_when_no_skill_was_chosen(group, api):
    add(group, PDF, "forms", "sign")
    group.describe(description("letters"), DOCX).commit()
    group.describe(description("letters", "sign", "sign"), DOCX)
    assert group.record("--accept", "ours now").verdict == (0, "accepted")

    # With no cases of its own and no theft under this model, docx has no figure to show.
    api.model = topics.noisy(lambda request: request.query != query("sign"), seed=1)
    done = group.check("--mode", "live", "--model", "scripted-silent")
    assert done.code == 0
    assert "went to" not in done.out


def test_a_case_that_becomes_required_is_not_passed_on_counts_from_before_a_sibling_took_it(office):
    office.describe(description("letters", "sign", "sign"), DOCX).record("--accept", "ours now")
    items = [item | {"required": True} for item in json.loads(office.commit().read(f"{PDF}/evals/triggers.json"))]
    office.write(f"{PDF}/evals/triggers.json", json.dumps(items))
    assert office.offline.check().verdict == (3, "unmeasured")
    assert office.check().verdict == office.record().verdict == (1, "regression")


def test_nor_does_an_earlier_edit_in_the_range_answer_for_it(group):
    group.skill(description("forms", "letters"), PDF, cases("forms", negatives=["letters"]))
    group.skill(description("letters", "letters"), DOCX, cases("letters")).commit().recorded()
    assert group.describe(description("forms", "letters", "offline")).record().code == 0
    group.commit().git("rm", "-r", DOCX)
    items = [item | {"required": True} for item in json.loads(group.commit().read(f"{PDF}/evals/triggers.json"))]
    group.write(f"{PDF}/evals/triggers.json", json.dumps(items))
    assert group.offline.check("--base", "HEAD~2").verdict == (3, "unmeasured")


def test_the_matcher_is_held_to_a_case_that_becomes_required(repo):
    repo.configure('runner = "triggers"').skill("Forms.", cases=cases("forms"), extra="triggers: [forms]\n").commit()
    assert require(repo, "stamps").check().verdict == (1, "regression")
    assert repo.commit().check("--all").verdict == (1, "regression")


def test_all_does_not_pass_on_the_recording_of_another_model(weaker):
    assert weaker.offline.check("--all").verdict == (3, "unmeasured")
    assert weaker.check("--all").verdict == (1, "drift")


def test_an_added_case_does_not_let_a_worse_model_behind_the_same_name_replace_the_figures(office, api):
    reliable = topics.model()

    def successor(request):
        return replace(Reply("Done.") if request.query == query("sign") else reliable(request), model="scripted-2")

    api.model = successor
    assert office.cases(cases("forms", "sign", negatives=["bread"])).record().verdict == (1, "drift")
    assert figures(office) == ("scripted", 1)


def test_a_change_that_raises_no_question_by_some_oversight_does_not_pass(office, monkeypatch):
    monkeypatch.setattr("skillgate.gate.check.agenda", lambda scope: Agenda())
    assert office.describe(description("forms")).check().verdict == (3, "unmeasured")


def test_a_range_replays_from_an_accepted_move_through_the_move_back(office):
    move_beside(office, "sign", "sign")
    assert office.record("--accept", "zip signs").code == 0
    office.commit().git("mv", "tools/pdf", PDF)
    assert office.cases(cases("forms")).record().code == 0
    assert office.commit().describe(description("forms", "offline")).record().code == 0
    assert office.commit().offline.check("--base", "HEAD~2").code == 0


def test_a_refusal_by_the_best_entry_replays_when_the_change_repairs_an_accepted_theft(group):
    add(group, "skills/pdf", "forms", "signing", negatives=["tables"])
    add(group, "skills/docx", "letters")
    group.commit().recorded().describe(description("letters", "signing", "signing"), "skills/docx")
    assert group.record("--accept", "meant").code == 0
    group.commit().describe(description("forms", "signing", "tables")).commit()
    group.describe(description("forms", "tables", "signing", "signing", "signing"))
    group.describe(description("letters", "signing", "signing", "memos"), "skills/docx")
    expected = {"skills/docx": "pass", "skills/pdf": "regression"}
    assert group.record().verdicts == group.offline.check().verdicts == expected
