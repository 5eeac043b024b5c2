"""`on-no-evals = "draft"`: a skill with no eval set is judged on cases drafted from its old description."""

import json
from dataclasses import replace

import pytest

from fixtures.scripted_api import Reply
from tests import drafts, topics
from tests.topics import add, description

SET = "skills/pdf/evals/triggers.json"
OLD = description("forms", "signing")
HARMLESS = description("forms", "signing", "offline")
DAMAGED = description("forms")


@pytest.fixture
def drafting(group, api):
    api.model = drafts.model()
    group.configure('on-no-evals = "draft"')
    group.describe(OLD, body="The old body.").describe(description("letters"), "skills/docx")
    return group.commit()


def notes(done):
    return " ".join(note["text"] for note in [*done.skill["notes"], *done.json["notes"]])


def test_damage_is_refused_on_cases_from_the_old_text_and_nothing_is_written(drafting, api):
    before = drafting.describe(DAMAGED, body="The new body.").files()
    done = drafting.check()
    assert (done.verdict, done.skill["drafted"]) == ((1, "regression"), True)
    [prompt] = drafts.prompts(api)
    assert (OLD in prompt, "The old body." in prompt, "new body" in prompt) == (True, True, False)
    assert drafting.files() == before
    assert "drafted 8 cases from the old description" in notes(done)
    assert SET in notes(done)


def test_a_second_try_meets_the_same_cases(drafting, api):
    refused = drafting.describe(DAMAGED).check()
    api.model = drafts.model(drafts.cases("forms"))
    again = drafting.check()
    assert (again.verdict, again.runs, again.skill["cases"]) == (refused.verdict, 0, refused.skill["cases"])
    drafting.describe(description("letters", "memos"), "skills/docx").git("commit", "-m", "x", "skills/docx")
    assert drafting.check("--mode", "live").verdict == (1, "regression")
    assert drafting.describe(HARMLESS).check().verdict == (0, "pass")
    assert len(drafts.prompts(api)) == 1


@pytest.mark.parametrize(
    ("text", "verdict", "is_committed_first"), [(HARMLESS, (0, "pass"), False), (DAMAGED, (1, "regression"), True)]
)
def test_the_printed_command_keeps_the_cases_and_a_keyless_clone_replays(drafting, text, verdict, is_committed_first):
    base = drafting.git("rev-parse", "HEAD")
    keep = next(note["command"] for note in drafting.describe(text).check().skill["notes"] if SET in note["text"])
    if is_committed_first:
        drafting.commit()
    recorded = drafting.follow(keep, "--format", "json")
    assert (recorded.verdict, recorded.runs) == (verdict, 0)
    expected = drafts.cases("forms", "signing")
    assert drafting.eval_set() == expected
    assert {case["source"] for case in json.loads(drafting.read(SET))} == {"model-labelled"}

    assert drafting.follow(recorded.json["notes"][-1]["command"], cwd="skills").code == 0
    drafting.git("commit", "-am", "edit")
    replayed = drafting.clone().check("--base", base)
    assert (replayed.verdict, replayed.skill["source"]) == (verdict, "replay")


def test_a_person_can_correct_a_label_that_refused_the_edit(drafting):
    assert drafting.describe(DAMAGED).record().code == 1
    drafting.cases({query: label and "forms" in query for query, label in drafting.eval_set().items()})
    assert drafting.record().verdict == (0, "pass")


def test_a_loss_on_drafted_cases_can_be_accepted(drafting):
    accept = drafting.describe(DAMAGED).check().command
    assert drafting.run(*accept).code == 0
    assert drafting.stage().offline.check("--staged").verdict == (0, "accepted")


@pytest.mark.parametrize("options", [(), ("--all",)])
def test_record_covers_a_branchs_earlier_commits(drafting, options):
    drafting.git("switch", "-c", "topic")
    drafting.describe(DAMAGED).commit()
    assert drafting.record(*options).code == 1
    assert drafting.commit().offline.check("--base", "main").verdict == (1, "regression")
    assert not (drafting.path / "skills/docx/evals").exists()


def test_badly_labelled_cases_refuse_nothing_even_under_min_recall(drafting, api):
    wrong = {"a topic:baking": True, "b topic:baking": True, "c topic:forms": False}
    api.model = drafts.model(drafts.cases("forms") | wrong)
    drafting.configure("min-recall = 0.9").commit()
    assert drafting.describe(HARMLESS).check().verdict == (0, "pass")


@pytest.mark.parametrize("text", [HARMLESS, description("baking")], ids=["still zero", "now fires"])
def test_a_draft_that_the_old_text_is_zero_on_says_nothing(drafting, api, text):
    api.model = drafts.model(drafts.cases("baking", each=10))
    done = drafting.describe(text).check()
    assert done.verdict == (0, "no-evals")
    assert "fired on none" in notes(done)
    assert done.runs < 80
    assert drafting.record().verdict == (0, "no-evals")
    assert not (drafting.path / SET).exists()
    assert drafting.commit().offline.check("--base", "HEAD~1").verdict == (0, "no-evals")


def test_a_fall_to_zero_is_refused(drafting):
    assert drafting.describe("Helps out.").check().verdict == (1, "regression")


@pytest.mark.parametrize(
    ("drafted", "verdict"),
    [(None, (1, "regression")), (drafts.cases("baking"), (0, "no-evals"))],
    ids=["edit", "draft"],
)
def test_a_zero_after_a_move_is_the_edits_or_the_drafts(drafting, api, drafted, verdict):
    drafting.describe(description("charts"), "other/skills/charts").commit()
    drafting.git("mv", "skills/pdf", "other/skills/pdf")
    api.model = drafts.model(drafted)
    assert drafting.describe("Helps out.", "other/skills/pdf").check().verdict == verdict


def test_a_useless_draft_still_leaves_the_siblings_protected(drafting, api):
    add(drafting, "skills/docx", "letters")
    api.model = drafts.model(drafts.cases("baking"))
    done = drafting.commit().describe(description("letters", "letters")).check()
    assert (done.verdict, "takes queries from docx" in done.skill["reason"]) == ((1, "regression"), True)


@pytest.mark.parametrize(
    ("reply", "words"),
    [(Reply("I cannot."), "no JSON list"), (Reply(status=401), "auth"), (Reply("No.", stop="refusal"), "refusal")],
)
def test_a_draft_that_fails_is_unmeasured_until_its_command_is_run(drafting, api, reply, words):
    api.model = lambda request: reply
    done = drafting.describe(DAMAGED).check()
    assert (done.verdict, words in done.skill["reason"]) == ((3, "unmeasured"), True)
    api.model = drafts.model()
    assert drafting.run(*done.command).code == 1


def test_so_is_a_missing_agent_or_a_broken_one_whether_or_not_the_draft_is_cached(drafting, api):
    drafting.describe(DAMAGED)
    assert drafting.offline.check().verdict == (3, "unmeasured")
    working = api.model
    api.model = lambda request: working(request) if drafts.is_draft(request) else Reply("No tools.")
    silent = drafting.check()
    assert (silent.verdict, "control stayed silent" in silent.skill["reason"]) == ((3, "unmeasured"), True)
    assert drafting.offline.check().verdict == (3, "unmeasured")
    assert drafting.check("--mode", "replay").verdict == (3, "unmeasured")
    assert drafting.write("skillgate.toml", 'runner = "anthropic"\non-no-evals = "draft"').check().code == 3


def test_a_drafted_query_that_the_model_declines_is_dropped(drafting, api):
    declined, working = "job 0 on topic:forms", api.model
    api.model = lambda request: Reply("No.", stop="refusal") if request.query == declined else working(request)
    assert drafting.describe(HARMLESS).record().verdict == (0, "pass")
    assert drafting.eval_set().keys() == drafts.cases("forms", "signing").keys() - {declined}


@pytest.mark.parametrize(
    "change",
    [
        lambda repo: repo.describe(OLD, body="Another body."),
        lambda repo: repo.describe(DAMAGED, extra="disable-model-invocation: true\n"),
        lambda repo: repo.describe("Cut #here"),
        lambda repo: repo.describe(DAMAGED).configure("require-evals = true"),
        lambda repo: repo.write("skillgate.toml", 'runner = "anthropic"\nmodel = "x"').commit().describe(DAMAGED),
    ],
    ids=["body", "disabled", "lint error", "require-evals", "the default"],
)
def test_what_is_not_drafted_for_spends_nothing(drafting, api, change):
    assert change(drafting).check().skill["verdict"] not in ("regression", "pass")
    assert api.requests == []


def test_turning_it_off_is_a_loosened_setting(drafting):
    done = drafting.write("skillgate.toml", 'runner = "anthropic"\nmodel = "scripted"').check()
    assert done.rules == [("settings-loosened", "warning")]


def test_mirrors_share_a_draft_and_its_runs(drafting, api):
    drafting.describe(OLD, "copy/pdf", body="The old body.").describe(description("letters"), "copy/docx").commit()
    done = drafting.describe(DAMAGED).describe(DAMAGED, "copy/pdf").check()
    assert set(done.verdicts.values()) == {"regression"}
    assert len(drafts.prompts(api)) == 1


def test_two_drafted_skills_replay_together_and_the_taker_is_blamed(drafting):
    drafting.describe(HARMLESS).describe(description("letters", "signing", "signing"), "skills/docx")
    expected = {"skills/docx": "regression", "skills/pdf": "pass"}
    assert drafting.record().verdicts == expected
    assert drafting.offline.check().verdicts == expected


def test_a_bulk_edit_over_the_limit_stops_before_any_draft(drafting, api):
    for text in ("old", "new"):
        drafting.commit()
        for number in range(4):
            drafting.describe(
                description(f"topic{number}", text), f"skills/s{number}", "triggers: [word]\n" * (text == "new")
            )
    done = drafting.check("--max-runs", "100")
    assert (done.code, set(done.verdicts.values()), api.requests) == (3, {"unmeasured"}, [])
    assert [skill for skill in done.json["skills"] if skill["cases"] or skill["triggers"]] == []
    assert drafting.follow(done.json["notes"][-1]["command"]).code == 1


def test_max_cost_stops_among_the_drafts_and_the_next_call_goes_on(drafting, api):
    working = api.model
    api.model = lambda request: replace(working(request), model=drafts.PRICED)
    drafting.describe(HARMLESS).describe(description("letters", "memos"), "skills/docx")
    stopped = drafting.check("--max-cost", "0.000001", "--workers", "1")
    assert (stopped.code, len(api.requests)) == (3, 1)
    assert drafting.check().code == 0
    assert len(drafts.prompts(api)) == 2


def test_a_dry_run_counts_the_draft_and_its_runs(drafting, api):
    estimate = drafting.describe(HARMLESS).record("--dry-run").json["estimate"]
    assert api.requests == []
    assert estimate["least_runs"] <= drafting.check().runs
    drafting.git("checkout", ".")
    api.model = drafts.model(each=10)
    drafting.describe(description("letters", "memos"), "skills/docx")
    assert 50 < drafting.check().runs <= estimate["expected_runs"]


def test_a_set_that_is_not_staged_is_never_overwritten(drafting):
    drafting.describe(HARMLESS).stage().cases(topics.cases("forms"))
    mine = drafting.read(SET)
    done = drafting.check("--staged", "--record")
    assert (drafting.read(SET), "not staged" in notes(done)) == (mine, True)


def test_record_to_leaves_the_set_beside_the_recordings(drafting, tmp_path):
    before = drafting.describe(HARMLESS).files()
    drafting.check("--record-to", tmp_path / "out")
    assert drafting.files() == before
    assert (tmp_path / "out" / SET).exists()


def test_one_passing_fault_of_the_api_lets_no_edit_through(drafting, api):
    faults, working = iter([Reply(status=400)]), api.model
    api.model = lambda request: next(faults, None) or working(request)
    drafting.describe(DAMAGED).describe(description("letters", "memos"), "skills/docx")
    assert drafting.check("--workers", "1").verdicts == {"skills/docx": "pass", "skills/pdf": "regression"}


def test_an_api_that_stays_down_is_not_asked_for_every_draft(drafting, api):
    api.model = lambda request: Reply(status=400)
    for number in range(12):
        drafting.describe(description(f"topic{number}"), f"skills/s{number}")
    done = drafting.check("--workers", "1")
    assert (done.code, set(done.verdicts.values()), len(api.requests)) == (3, {"unmeasured"}, 9)


@pytest.mark.parametrize(
    "more",
    [
        lambda repo: repo.describe(DAMAGED, extra="paths: '*.pdf'\n"),
        lambda repo: repo.write(SET, "[]"),
        lambda repo: repo.write("skillgate.toml", 'runner = "anthropic"\nmodel = "scripted"'),
    ],
    ids=["paths", "an empty set", "drafting is turned off"],
)
def test_nothing_else_in_the_change_spares_it_the_draft(drafting, more):
    done = more(drafting.describe(DAMAGED)).record()
    assert (done.verdict, done.skill["reason"]) == ((1, "regression"), "recall 100% -> 50%")
    assert drafting.offline.check().verdict == (1, "regression")


def test_nor_do_negatives_that_all_skills_share(drafting):
    drafting.write("negatives.json", json.dumps({"negatives": ["topic:bread"]})).configure('evals = ["negatives.json"]')
    assert drafting.commit().describe(DAMAGED).record().verdict == (1, "regression")
    assert ("bread" in drafting.read(SET), drafting.offline.check().verdict) == (False, (1, "regression"))


def test_paths_do_not_hide_a_skill_from_drafted_cases(drafting):
    assert drafting.describe(HARMLESS, extra="paths: '*.pdf'\n").check().verdict == (0, "pass")


def test_a_new_skill_is_judged_on_cases_from_its_body(drafting, api):
    body = description("charts", "plots")
    done = drafting.describe("Helps out.", "skills/new", body=body).check()
    assert (done.verdict, done.skill["drafted"]) == ((1, "zero-baseline"), True)
    assert "skills/new/evals/triggers.json, where you can correct them" in notes(done)

    drafting.configure("min-recall = 0.9")
    assert drafting.describe(description("charts"), "skills/new", body=body).check().verdict == (0, "pass")
    [prompt] = drafts.prompts(api)
    assert (body in prompt, "Helps out" in prompt) == (True, False)
    assert drafting.offline.check().verdict == (3, "unmeasured")
    assert drafting.describe(body, "skills/new", body=body).record().code == 0
    assert drafting.offline.check().verdict == (0, "pass")


def test_a_first_push_drafts_nothing(drafting, api):
    done = drafting.check("--base", "0" * 40)
    assert (done.code, set(done.verdicts.values()), api.requests) == (0, {"no-evals"}, [])


BODY = "Open the file, find each empty field, fill it in and then sign at the end."


def test_a_skill_that_is_renamed_and_reworded_is_known_by_its_body(drafting, api):
    drafting.describe(OLD, body=f"# pdf\n{BODY}").commit().git("mv", "skills/pdf", "skills/forms")
    done = drafting.describe(DAMAGED, "skills/forms", body=f"# forms\n{BODY} Be quick.").check()
    assert (done.verdict, done.notes.count("removed")) == ((1, "regression"), 0)
    assert OLD in drafts.prompts(api)[0]


def test_a_body_that_its_neighbours_have_too_shows_nothing(drafting):
    drafting.describe(OLD, body=BODY).describe(description("letters"), "skills/docx", body=BODY).commit()
    drafting.git("rm", "-r", "skills/pdf")
    done = drafting.describe(description("charts"), "skills/charts", body=f"{BODY} {description('charts')}").check()
    assert (done.verdict, "skills/pdf was removed" in done.notes) == ((0, "pass"), True)
