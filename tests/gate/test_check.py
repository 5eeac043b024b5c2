"""Verdicts, modes and costs, through the quick runner."""

import itertools

from fixtures.scripted_api import Reply, load, word_overlap
from tests.repo import BREAD, CASES, DAMAGED, FILL, GOOD, HARMLESS, SIGN, ZERO

HIDDEN = "disable-model-invocation: true\n"
TRACK = "track contract changes"


def measured(api):
    """The runs that were no controls."""
    return [request for request in api.requests if not request.is_control and not request.turn]


def test_the_json_contract(quick):
    quick.describe("Sign lease.", "skills/sign").commit()
    done = quick.describe(f"{DAMAGED} Bake bread.").check()
    assert (done.json["version"], done.json["exit_code"], done.json["findings"]) == (1, 1, [])
    assert done.skill["baseline"] == {"recall": 1.0, "false_trigger_rate": 0.0, "precision": 1.0}
    assert done.skill["candidate"] == {"recall": 0.5, "false_trigger_rate": 1.0, "precision": 0.5}
    assert [case["taken_by"] for case in done.skill["cases"]] == [[], ["sign"], []]


def test_a_flawless_skill_with_a_recorded_baseline_costs_30_runs_and_its_controls(quick, api):
    cases = {f"{query} {number}": label for number in range(10) for query, label in ((FILL, True), (BREAD, False))}
    quick.cases(cases).commit().recorded()
    api.requests.clear()
    assert quick.describe(HARMLESS).check().verdict == (0, "pass")
    assert len(measured(api)) == 30


def test_a_drop_within_noise_passes_and_is_shown(quick, api):
    slip = iter([Reply("Done.")])
    api.model = lambda r: (r.query == SIGN and r.listing["pdf"] == HARMLESS and next(slip, None)) or word_overlap(r)
    done = quick.describe(HARMLESS).run("check")
    assert done.code == 0
    assert f'noise    6/6 -> 6/7   "{SIGN}"' in done.out


def test_a_new_skill_must_fire_and_meet_min_recall(quick):
    assert quick.skill(DAMAGED, "new/a").check("new/a").verdict == (0, "pass")
    assert quick.skill(ZERO, "other/b").check("other/b").verdict == (1, "zero-baseline")
    assert quick.configure("min-recall = 0.6").check("new/a").verdict == (1, "regression")


def test_a_zero_candidate_cannot_be_accepted(quick):
    done = quick.describe(ZERO).record("--accept", "please")
    assert (done.verdict, done.skill["candidate"]["precision"]) == ((1, "regression"), None)
    assert quick.offline.check().verdict == (1, "regression")


def test_a_set_without_positives_gates_false_triggers(quick):
    done = quick.cases({BREAD: False}).commit().describe(ZERO).check()
    assert (done.verdict, done.skill["candidate"]["recall"]) == ((0, "pass"), None)
    assert done.rules == [("evals-one-sided", "warning")]
    assert quick.describe("Bake bread.").check().verdict == (1, "regression")


def test_no_evals_is_one_warning(repo):
    done = repo.describe("One.", "a/one").describe("Two.", "b/two").run("check")
    assert (done.code, done.out.count("skillgate draft")) == (0, 1)
    done = repo.configure("require-evals = true").check()
    assert (done.code, set(done.verdicts.values())) == (1, {"no-evals"})


def test_unmeasured_gives_a_hint_that_is_no_recall(quick):
    done = quick.recorded().describe(ZERO).offline.check()
    assert (done.verdict, done.skill["candidate"], done.skill["coverage_drop"]) == ((3, "unmeasured"), None, 1)
    assert "another description" in done.skill["reason"]
    assert "recall" not in quick.offline.run("check").out
    quick.configure('on-unmeasured = "warn"').git("commit", "-m", "warn", "skillgate.toml")
    assert quick.offline.check().verdict == (0, "unmeasured")


def test_failed_wins_over_unmeasured(repo):
    assert repo.skill().describe("x #y", "skills/bad").check().code == 1


def test_modes(quick, api):
    first = quick.describe(HARMLESS).check().runs
    assert quick.check().runs == 0
    assert quick.check("--mode", "replay").verdict == (3, "unmeasured")
    assert quick.check("--record").runs == 0
    assert quick.check("--mode", "replay").verdict == (0, "pass")
    assert quick.check("--mode", "live").runs == quick.record("--fresh").runs == first > 0
    assert quick.offline.check("--mode", "live").verdict == (3, "unmeasured")


def test_a_recording_that_was_never_staged_does_not_count(quick):
    quick.describe(HARMLESS).stage().record()
    done = quick.check("--staged", "--mode", "replay")
    assert done.verdict == (3, "unmeasured")
    assert "not staged" in done.out
    assert quick.stage().check("--staged", "--mode", "replay").verdict == (0, "pass")


def test_max_runs_refuses_at_once_or_stops_and_resumes(quick, api):
    quick.describe(DAMAGED)
    done = quick.check("--max-runs", "7")
    assert (done.verdict, api.requests) == ((3, "unmeasured"), [])
    assert "at least 10 runs" in done.skill["reason"]

    stopped = quick.check("--max-runs", "16")
    assert stopped.verdict == (3, "unmeasured")
    assert "max-runs (16) was reached" in stopped.skill["reason"]
    assert stopped.runs <= 16

    assert quick.check("--max-runs", "16").verdict == (1, "regression")
    resumed = len(measured(api))
    api.requests.clear()
    quick.check("--mode", "live")
    assert resumed == len(measured(api))


def runs_of_its_cases(done):
    return sum(case[side]["runs"] for case in done.skill["cases"] for side in ("baseline", "candidate") if case[side])


def test_an_inconclusive_run_is_retried_and_never_scored(quick, api):
    flaky = itertools.cycle([True, False, False, False])
    api.model = lambda r: Reply("No.", stop="refusal") if not r.is_control and next(flaky) else word_overlap(r)
    done = quick.describe(HARMLESS).check("--workers", "1")
    assert (done.verdict, done.skill["candidate"]["recall"]) == ((0, "pass"), 1)
    counted = runs_of_its_cases(done)
    assert len(measured(api)) > counted


def test_a_dead_negative_earns_no_pass_and_finished_runs_are_kept(quick, api):
    api.model = lambda request: Reply(status=400) if request.query == BREAD else word_overlap(request)
    done = quick.describe(HARMLESS).record()
    assert done.verdict == (3, "unmeasured")
    assert BREAD in done.skill["reason"]
    assert not (quick.path / ".skillgate").exists()

    finished = sum(request.query != BREAD for request in measured(api))
    api.requests.clear()
    api.model = word_overlap
    resumed = quick.record()
    counted = runs_of_its_cases(resumed)
    assert len(measured(api)) == counted - finished < counted


def test_an_outage_in_mid_measurement_stops_early(quick, api):
    api.model = lambda request: word_overlap(request) if request.is_control else Reply(status=400)
    quick.cases({f"{FILL} {number}": True for number in range(30)})
    done = quick.describe(HARMLESS).check("--workers", "4")
    assert done.verdict == (3, "unmeasured")
    assert done.runs <= 13


def test_editing_cases_alone_passes_and_lists_what_went(quick, api):
    done = quick.cases({FILL: True, BREAD: False}).check()
    assert (done.verdict, api.requests) == ((0, "unchanged"), [])
    assert f'removed the case \\"{SIGN}' in done.out


def test_hiding_a_skill_needs_no_run_to_see_or_accept(repo):
    repo.skill().commit()
    for field in (HIDDEN, "paths: '*.pdf'\n"):
        done = repo.describe(GOOD, extra=field).check()
        assert done.verdict == (1, "regression")
        assert repo.run(*done.command).code == 0
        assert repo.check().verdict == (0, "accepted")
        repo.git("clean", "-fd")


def test_an_old_acceptance_does_not_cover_hiding_it_again(repo):
    repo.skill().commit().describe(GOOD, extra=HIDDEN).record("--accept", "for now")
    repo.commit().describe(GOOD).commit()
    assert repo.describe(GOOD, extra=HIDDEN).check().verdict == (1, "regression")
    assert repo.record("--accept", "for now").verdict == (0, "accepted")
    assert repo.check().verdict == (0, "accepted")


def test_paths_that_reach_every_positive_hide_nothing(repo):
    repo.describe(GOOD).write("skills/pdf/triggers.yaml", "positive: [{query: a, files: [x/a.pdf]}]\nnegative: [b]")
    assert repo.commit().describe(GOOD, extra="paths: '**/*.pdf'\n").check().verdict == (0, "unchanged")
    assert repo.commit().describe(GOOD, extra="paths: '*.txt'\n").check().verdict == (1, "regression")


def test_a_hidden_skill_is_not_gated_until_it_is_shown(quick):
    quick.describe(GOOD, extra=HIDDEN).commit()
    assert quick.describe(ZERO, extra=HIDDEN).check().verdict == (0, "unchanged")
    assert quick.describe(ZERO).check().verdict == (1, "zero-baseline")


def test_when_to_use_is_part_of_the_entry(quick):
    quick.describe(DAMAGED, extra="when_to_use: Sign a lease.\n").commit()
    assert quick.describe(DAMAGED).check().verdict == (1, "regression")


def test_an_edit_may_not_take_a_siblings_query_even_if_the_case_is_deleted(quick):
    quick.skill("Track changes.", "skills/docx", {TRACK: True, "track my changes": True}).commit().recorded()
    done = quick.describe(f"{GOOD} Track contract changes.").check()
    assert (done.verdict, done.skill["candidate"]["recall"]) == ((1, "regression"), 1)

    quick.cases({"track my changes": True}, "skills/docx")
    assert quick.check("skills/pdf").verdict == (1, "regression")
    assert quick.record("skills/pdf", "--accept", "contracts are ours").verdict == (0, "accepted")
    assert quick.offline.check("skills/pdf").verdict == (0, "accepted")


def test_a_case_that_moves_along_with_its_query_is_handed_over(quick):
    quick.skill("Track changes.", "skills/docx", {TRACK: True, "track my changes": True}).commit().recorded()
    quick.skill(f"{GOOD} Track contract changes.", cases={**CASES, TRACK: True})
    quick.cases({"track my changes": True}, "skills/docx")
    done = quick.run("check")
    assert done.code == 0
    assert f'hands the case "{TRACK}" over to pdf' in done.out


def test_a_query_that_the_sibling_never_had_or_still_gets_is_not_stolen(quick, api):
    quick.skill("Edit documents.", "skills/docx", {TRACK: True}).commit()
    assert quick.describe(f"{GOOD} Track contract changes.").check().verdict == (0, "pass")
    quick.describe(GOOD).describe("Track changes.", "skills/docx").commit()
    api.model = lambda request: load("docx") if request.turn and request.query == TRACK else word_overlap(request)
    assert quick.describe(f"{GOOD} Track contract changes.").check().verdict == (0, "pass")


def test_cost_follows_the_change_in_a_large_catalog(quick, api):
    for number in range(60):
        quick.skill(
            f"Handle topic{number} well. {'Padding. ' * 30}", f"skills/s{number}", {f"topic{number} well": True}
        )
    quick.skill("Track changes.", "skills/zz", {TRACK: True}).commit()
    done = quick.describe(f"{GOOD} Track contract changes.").record()
    assert (done.verdict, len(done.skill["probes"])) == ((1, "regression"), 20)
    [staged] = {frozenset(request.listing) for request in api.requests if not request.is_control}
    assert {"pdf", "zz"} < staged
    assert len(staged) < 35

    api.requests.clear()
    quick.cases({**CASES, "topic55": False}).record()
    assert [request.query for request in measured(api)] == ["topic55"]


def test_the_nightly_job_measures_unrecorded_skills_too(quick):
    assert quick.check("--all").verdict == (0, "unchanged")
    assert quick.check("--all", "--mode", "live").verdict == (0, "pass")
    assert quick.describe(ZERO).commit().check("--all", "--mode", "live").verdict == (1, "zero-baseline")


def test_drift_has_to_show_twice_and_its_command_mends_it(quick, api):
    quick.recorded()
    slips = iter([Reply("Done.")] * 9)
    api.model = lambda request: (request.query == SIGN and next(slips, None)) or word_overlap(request)
    assert quick.check("--all", "--mode", "live").verdict == (0, "pass")
    slips = itertools.repeat(Reply("Done."))
    done = quick.check("--all", "--mode", "live")
    assert done.verdict == (1, "drift")
    assert quick.run(*done.command).code == 0
    assert quick.commit().check("--all", "--mode", "live").verdict == (0, "pass")


def test_a_newly_pinned_model_shows_as_drift_and_never_convicts_an_edit(quick, api):
    quick.recorded()
    api.model = lambda request: Reply("Done.") if request.query == SIGN else word_overlap(request)
    assert quick.check("--all", "--mode", "live", "--model", "newer").verdict == (1, "drift")
    done = quick.describe(HARMLESS).check("--model", "newer")
    assert done.verdict == (0, "pass")
    assert "the agent changed, not the description (model scripted -> newer)" in done.out


def test_a_query_is_no_longer_stolen_once_its_owner_is_gone(quick):
    quick.skill("Track changes.", "skills/docx", {TRACK: True}).commit()
    assert quick.describe(f"{GOOD} Track contract changes.").record().code == 1
    quick.commit().git("rm", "-r", "skills/docx")
    assert quick.commit().offline.check("--all").verdict == (0, "pass")
