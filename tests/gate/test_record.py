"""What recordings hold, which ranges of commits they answer for, and that they cannot launder damage."""

import itertools
import json

import pytest

from fixtures.scripted_api import Reply, word_overlap
from tests.repo import BREAD, CASES, DAMAGED, FILL, GOOD, HARMLESS, RECORDING, SIGN, ZERO

CONTROLS = 2
STAMP = "stamp the invoice"
THREE = f"{GOOD} Stamp invoices."


def test_recording_again_changes_nothing(quick):
    quick.recorded().describe(HARMLESS).record()
    before = quick.commit().files()
    assert quick.record("--all").runs == 0
    assert quick.files() == before


def test_a_description_becomes_the_best_by_being_good_on_one_more_case_and_not_by_being_equal(quick):
    quick.cases({**CASES, STAMP: True}).commit().recorded()
    for text in (THREE, f"{THREE} Truly."):
        assert quick.describe(text).record().verdict == (0, "pass")
        quick.commit()
    assert json.loads(quick.read(RECORDING))["runners"]["anthropic"]["best"]["entry"]["description"] == THREE


@pytest.mark.parametrize("damage", [DAMAGED, ZERO])
def test_damage_that_went_around_the_hook_stays_refused(quick, damage):
    quick.recorded().describe(damage).commit()
    assert quick.offline.check("--all").verdict == (3, "unmeasured")
    assert quick.check("skills/pdf/SKILL.md").verdict == (1, "regression")
    for options in ([], [], ["--fresh"]):
        assert quick.record("--all", *options).verdict == (1, "regression")
        assert quick.commit().offline.check("--all").verdict == (1, "regression")
    quick.git("rm", RECORDING)
    assert quick.record("--all").verdict == (1, "regression")
    assert quick.describe(GOOD).record().verdict == (0, "pass")
    assert quick.commit().offline.check("--all").verdict == (0, "pass")


def test_neither_a_later_edit_nor_a_deleted_case_launders_it(quick):
    quick.recorded().describe(DAMAGED).commit().cases({FILL: True, BREAD: False}).commit()
    done = quick.describe(f"{DAMAGED} Truly.").record()
    assert done.verdict == (0, "pass")
    assert "this is a regression" in done.out
    assert quick.commit().offline.check("--all").verdict == (1, "regression")
    assert quick.run(*done.command).code == 0
    assert quick.commit().offline.check("--all").verdict == (0, "accepted")


def test_hiding_a_skill_around_the_hook_is_caught(quick):
    quick.recorded().describe(GOOD, extra="disable-model-invocation: true\n").commit()
    assert quick.offline.check("--all").verdict == (1, "regression")
    assert quick.offline.record("skills/pdf", "--accept", "manual only").verdict == (0, "accepted")
    assert quick.commit().offline.check("--all").verdict == (0, "accepted")


def test_an_edit_that_was_taken_back_binds_nobody(quick):
    quick.describe(DAMAGED).commit().describe(GOOD).record()
    assert quick.describe(DAMAGED).check().code == 0
    assert quick.record("--all").code == 0


def test_an_acceptance_covers_the_cases_lost_then_and_no_others(quick):
    quick.skill(THREE, cases={**CASES, STAMP: True}).commit().git("switch", "-c", "topic")
    assert quick.describe(GOOD).record("--accept", "no stamps").verdict == (0, "accepted")
    assert quick.describe(HARMLESS).record().verdict == (0, "accepted")
    done = quick.describe(DAMAGED).check()
    assert done.verdict == (1, "regression")
    assert {case["query"]: case["status"] for case in done.skill["cases"] if case["status"]} == {
        SIGN: "lost",
        STAMP: "accepted",
    }

    quick.describe(HARMLESS).commit().describe(f"{HARMLESS} Truly.").record()
    assert quick.commit().offline.check("--base", "main").verdict == (0, "accepted")


def test_an_acceptance_does_not_outlive_a_repair(quick):
    quick.describe(DAMAGED).record("--accept", "for now")
    quick.commit().describe(GOOD).commit()
    assert quick.describe(DAMAGED).check().verdict == (1, "regression")


def test_nor_does_it_cover_the_same_loss_around_the_hook(quick):
    quick.git("switch", "-c", "topic")
    quick.describe(DAMAGED).record("--accept", "for now")
    quick.commit().describe(HARMLESS).record()
    quick.commit().describe(f"{DAMAGED} Again.").commit()
    assert quick.record("--all").verdict == (1, "regression")
    assert quick.commit().offline.check("--all").verdict == (1, "regression")


def test_a_case_added_later_tells_against_the_branch_but_not_against_its_commit(quick):
    quick.cases({FILL: True}).commit().git("switch", "-c", "topic")
    quick.describe(DAMAGED).record()
    done = quick.commit().cases(CASES).record()
    assert (done.code, "Against main this is a regression" in done.out) == (0, True)
    assert quick.stage().offline.check("--staged").code == 0
    assert quick.commit().offline.check("--base", "main").verdict == (1, "regression")
    assert quick.run(*done.command).code == 0
    assert quick.commit().offline.check("--base", "main", "--all").verdict == (0, "accepted")


def test_an_accepted_low_recall_holds_through_harmless_edits(quick):
    quick.configure("min-recall = 0.9").commit().describe(DAMAGED).record("--accept", "narrower")
    for text in ("Truly.", "Really."):
        assert quick.commit().describe(f"{DAMAGED} {text}").record().verdict == (0, "accepted")


@pytest.mark.parametrize("accepted", [GOOD, DAMAGED], ids=["never-under", "recovered"])
def test_a_recall_that_meets_min_recall_within_rounding_leaves_no_waiver(quick, accepted):
    cases = {**CASES, STAMP: True}
    quick.configure("min-recall = 0.6666666667").skill(THREE, cases=cases).commit()
    assert quick.describe(accepted).record("--accept", "narrower").verdict == (0, "accepted")
    assert quick.commit().describe(HARMLESS).record().verdict == (0, "pass")
    quick.commit().skill(f"{GOOD} Truly.", cases={**cases, "never fires": True})
    assert quick.check().verdict == (1, "regression")


def test_the_accept_command_works_after_the_commit_too(quick):
    done = quick.describe(DAMAGED).check()
    assert quick.commit().run(*done.command).code == 0
    assert quick.stage().offline.check("--staged").verdict == (0, "accepted")
    assert quick.commit().offline.check("--base", "HEAD~2").verdict == (0, "accepted")


def test_an_added_case_costs_only_its_own_runs(quick):
    quick.recorded().cases({**CASES, "a new one": False})
    assert "lacks 1 of the cases" in quick.check().out
    assert quick.offline.check("--all").verdict == (0, "pass")
    assert quick.record().runs == CONTROLS + 2


def test_a_case_added_since_counts_towards_the_stored_pairs_recall(quick):
    quick.describe(HARMLESS).record()
    quick.commit().cases({**CASES, "never fires": True}).record()
    assert quick.commit().offline.check("--all").skill["candidate"]["recall"] == pytest.approx(2 / 3)


def test_one_measurement_never_mixes_contexts(quick):
    quick.recorded().describe("A new neighbour.", "skills/other").commit().cases({**CASES, "a new one": False})
    assert quick.record().runs == CONTROLS + 10


def test_editing_a_sibling_leaves_a_recording_current(quick):
    quick.skill("Track changes.", "skills/docx", {"track changes": True}).commit().recorded()
    quick.describe("Track changes well.", "skills/docx").record()
    assert quick.commit().offline.check("--all").verdicts == {"skills/docx": "pass", "skills/pdf": "pass"}


def test_a_mismatch_says_which_input_differs(quick):
    quick.describe(HARMLESS).record()
    assert "model scripted, not other" in quick.offline.check("--model", "other").skill["reason"]
    assert 'lacks the query "more"' in quick.cases({**CASES, "more": False}).offline.check().skill["reason"]
    assert "another when_to_use" in quick.describe(HARMLESS, extra="when_to_use: x\n").offline.check().skill["reason"]


def test_list_shows_the_state_of_each_recording(quick):
    def state():
        skill = quick.run("list", "--format", "json").skill
        return skill["recording"], skill["recall"]

    assert state() == ("none", None)
    quick.recorded()
    assert state() == ("current", 1)
    quick.cases({**CASES, "more": True})
    assert state() == ("incomplete", 1)
    quick.describe(ZERO)
    assert state() == ("stale", 1)


def test_an_ignored_folder_is_pointed_out(quick):
    assert "Git ignores" in quick.write(".gitignore", ".skillgate\n").record("--all").out


def test_a_recording_holds_no_model_text_or_path(quick, api):
    invented = Reply("MODEL-TEXT", calls=[("Skill", {"skill": "MODEL-TEXT"})])
    api.model = lambda request: invented if request.query == BREAD and not request.turn else word_overlap(request)
    text = quick.recorded().read(RECORDING)
    assert "MODEL-TEXT" not in text
    assert str(quick.path) not in text
    assert json.loads(text)["version"] == 2


def test_the_usage_of_an_added_case_is_added_to_the_recorded_one(quick):
    def input_tokens():
        return json.loads(quick.read(RECORDING))["runners"]["anthropic"]["current"]["usage"]["input_tokens"]

    quick.recorded()
    before = input_tokens()
    quick.cases({**CASES, "a new one": False})
    quick.record()
    assert input_tokens() > before


def test_the_few_runs_that_cleared_an_edit_do_not_fail_a_later_min_recall(quick):
    quick.cases({**CASES, "never fires": True})
    quick.commit().recorded()
    quick.describe(HARMLESS).record()
    quick.configure("min-recall = 0.9")
    quick.commit()

    assert quick.offline.check("--all").verdict == (3, "unmeasured")
    surveyed = quick.check("--all")
    assert (surveyed.verdict, surveyed.skill["source"]) == ((1, "regression"), "live")


def test_a_few_lucky_runs_do_not_end_the_acceptance_of_a_flaky_case(quick, api):
    hits = itertools.cycle([False, False, True])

    def flaky(request):
        is_flaky = request.query == SIGN and request.listing["pdf"] == HARMLESS and not request.turn
        if is_flaky and not next(hits):
            return Reply("Done.")
        return word_overlap(request)

    api.model = flaky
    quick.describe(HARMLESS)
    assert quick.record("--accept", "flaky", "--workers", "1").verdict == (0, "accepted")
    quick.commit()

    quick.describe(f"{HARMLESS} Truly.")
    done = quick.record()

    assert {case["query"]: case["candidate"] for case in done.skill["cases"]}[SIGN] == {"hits": 3, "runs": 3}
    assert [given["queries"] for given in quick.listed()["skills/pdf"]["accepted"]] == [[SIGN]]


def test_several_recorded_commits_on_main_are_cleared_by_their_two_ends(quick):
    quick.recorded()
    for text in (HARMLESS, f"{HARMLESS} Truly."):
        quick.describe(text).record()
        quick.commit()
    done = quick.offline.check("--base", "HEAD~2")
    assert (done.verdict, done.skill["source"]) == ((0, "pass"), "replay")
    assert quick.offline.check("--base", "0000000").verdict == (0, "pass")


def test_but_two_ends_never_refuse(quick):
    quick.recorded()
    quick.describe(DAMAGED).commit()
    quick.git("rm", RECORDING)
    quick.commit().recorded()
    done = quick.offline.check("--base", "HEAD~3")
    assert done.verdict == (3, "unmeasured")
    assert "no comparison with the baseline" in done.skill["reason"]

    assert quick.run(*done.command).code == 1
    assert quick.offline.check("--base", "HEAD~3").verdict == (1, "regression")


def test_record_covers_an_earlier_commit_of_the_branch(quick):
    quick.recorded()
    quick.git("switch", "-c", "topic")
    quick.describe(HARMLESS).commit()
    assert quick.offline.check("--base", "main").verdict == (3, "unmeasured")

    assert quick.record().verdict == (0, "pass")
    assert quick.stage().offline.check("--staged").verdict == (0, "pass")
    assert quick.commit().offline.check("--base", "main").verdict == (0, "pass")
    assert "Nothing to record" in quick.record().out


def test_record_covers_what_a_push_will_send(quick):
    quick.git("switch", "-c", "topic")
    quick.describe(f"{GOOD} Pushed.").commit()
    quick.git("branch", "pushed")
    quick.git("branch", "--set-upstream-to", "pushed")
    for text in (DAMAGED, f"{DAMAGED} Truly."):
        quick.describe(text).record()
        quick.commit()
    assert quick.offline.check("--base", "pushed").verdict == (1, "regression")
