"""Bulk edits, probes, and calls that cover only a part of a change: a path or a shard."""

import itertools
import re

import pytest

from tests import topics
from tests.topics import add, cases, description, query

# With the padding, so many skills do not fit one listing.
MANY = 12
PADDING = ["padding"] * 120


@pytest.fixture
def office(group):
    add(group, "skills/pdf", "forms", "signing", negatives=["bread"])
    add(group, "skills/docx", "letters")
    return group.commit()


def runs(api):
    return [request for request in api.requests if not request.is_control and not request.turn]


def write_many(repo, count, *words):
    for number in range(count):
        own = [f"a{number}", f"b{number}"]
        repo.skill(description(*own, *words), f"skills/s{number}", cases(*own, negatives=[f"no{number}"]))


@pytest.mark.parametrize("padding", [[], PADDING], ids=["in-one-listing", "over-the-budget"])
def test_a_bulk_edit_costs_no_more_than_each_skills_own_cases(group, api, padding):
    write_many(group, 1, *padding)
    group.commit()
    write_many(group, 1, *padding, "reworded")
    group.check()
    alone = len(runs(api))

    write_many(group, MANY, *padding)
    group.commit()
    write_many(group, MANY, *padding, "again")
    api.requests.clear()
    done = group.check()
    assert (done.code, list(done.verdicts.values())) == (0, ["pass"] * MANY)
    assert len(runs(api)) <= MANY * alone


def test_a_theft_inside_a_bulk_edit_of_a_large_group(group):
    write_many(group, MANY, *PADDING)
    group.commit()
    write_many(group, MANY, *PADDING, "again")
    group.describe(description("a7", "b7", "a9", "a9", *PADDING), "skills/s7")

    live = group.record()
    assert [path for path, verdict in live.verdicts.items() if verdict != "pass"] == ["skills/s7"]
    assert group.offline.check().verdicts == live.verdicts
    assert group.offline.check("skills/s7").verdict == (1, "regression")
    assert group.commit().offline.check("--all").verdicts == live.verdicts

    assert group.record("skills/s7", "--base", "HEAD~1", "--accept", "ours now").code == 0
    assert group.commit().offline.check("--base", "HEAD~2").verdicts == live.verdicts | {"skills/s7": "accepted"}


def test_a_taker_outside_the_path_is_drawn_in(office):
    office.describe(description("letters", "signing", "signing"), "skills/docx")
    office.describe(description("forms", "signing", "offline"))
    done = office.check("skills/pdf")
    assert (done.code, done.verdicts) == (1, {"skills/pdf": "pass", "skills/docx": "regression"})
    assert [case["status"] for case in done.json["skills"][0]["cases"]] == [None, "taken", None]


def test_a_loss_is_the_owners_once_the_rival_takes_its_edit_back(office):
    office.describe(description("letters", "signing"), "skills/docx")
    office.describe(description("forms"))
    assert office.record().verdicts == {"skills/docx": "regression", "skills/pdf": "pass"}

    office.git("checkout", "skills/docx")
    assert office.offline.check("skills/pdf").verdict == (3, "unmeasured")
    assert office.check("skills/pdf").verdict == (1, "regression")


def test_an_untaken_probe_costs_one_run(office, api):
    office.describe(description("letters", "offline"), "skills/docx")
    office.check()
    asked = [request.query for request in runs(api)]
    assert (asked.count(query("forms")), asked.count(query("signing"))) == (1, 1)


def test_the_probes_setting_keeps_the_nearest_and_lowering_it_is_pointed_out(office):
    lowered = office.configure("probes = 1").check()
    assert (lowered.code, lowered.rules) == (0, [("settings-loosened", "warning")])
    office.commit().describe(description("letters", "signing", "signing"), "skills/docx")
    done = office.check()
    assert done.verdict == (1, "regression")
    assert [probe["query"] for probe in done.skill["probes"]] == [query("signing")]


def test_an_edit_that_was_recorded_before_a_sibling_came_is_measured_again(office):
    office.describe(description("forms", "signing", "offline"))
    office.record()
    assert "Other skills" not in office.offline.check().out

    add(office, "skills/xlsx", "tables")
    office.git("add", "skills/xlsx")
    office.git("commit", "-m", "another skill")
    replayed = office.offline.check()
    assert (replayed.verdict, "it and xlsx were edited apart" in replayed.skill["reason"]) == ((3, "unmeasured"), True)
    assert office.check().skill["source"] == "live"


def test_a_replay_says_when_a_sibling_has_changed_with_no_recording(office):
    office.recorded().describe("Has no cases.", "skills/notes").commit()
    done = office.offline.check("skills/pdf")
    assert (done.verdict, "Other skills have changed since skills/pdf was recorded" in done.out) == ((0, "pass"), True)


def test_a_siblings_new_case_is_tried_before_a_recording_is_trusted(office):
    office.describe(description("letters", "notes"), "skills/docx")
    office.git("commit", "-am", "notes")
    office.describe(description("forms", "signing", "notes", "notes"))
    assert office.record().verdict == (0, "pass")

    office.cases(cases("letters", "notes"), "skills/docx")
    assert office.check("skills/pdf").verdict == (1, "regression")


def test_a_query_that_a_sibling_was_allowed_to_take_is_not_held_against_its_owner(office):
    office.describe(description("forms", "signing", "signing", "signing"))
    office.commit().recorded()
    office.describe(description("forms", "signing"))
    assert office.record().verdict == (0, "pass")
    office.commit()
    office.describe(description("letters", "signing", "signing"), "skills/docx")
    assert office.record("--accept", "signing is ours").verdict == (0, "accepted")
    office.commit()

    office.describe(description("forms", "signing", "offline"))
    assert office.record().verdict == (0, "pass")
    assert office.offline.check().verdict == (0, "pass")


def test_nor_is_it_drift(office):
    office.recorded().describe(description("letters", "signing", "signing"), "skills/docx")
    assert office.record("--accept", "signing is ours").verdict == (0, "accepted")
    done = office.commit().check("skills/pdf", "--mode", "live")
    assert (done.verdict, done.skill["candidate"]["recall"]) == ((0, "pass"), 0.5)


def test_accepting_a_loss_against_the_best_entry_leaves_a_rivals_theft_with_the_rival(group):
    group.skill(description("signing", "signing", "signing"), cases=cases("signing"))
    add(group, "skills/docx", "letters")
    group.commit().recorded()
    group.describe(description("signing"))
    group.commit().recorded()

    group.describe(description("signing", "offline"))
    group.describe(description("letters", "signing", "signing"), "skills/docx")
    assert set(group.record().verdicts.values()) == {"regression"}
    accepted = {"skills/docx": "accepted", "skills/pdf": "accepted"}
    assert group.record("--accept", "signing is ours").verdicts == accepted
    assert group.offline.check().verdicts == accepted


def test_a_moved_folder_is_no_change_and_gets_one_note(office):
    office.recorded()
    office.git("mv", "skills", "library")
    done = office.offline.check()
    assert (done.code, set(done.verdicts.values())) == (0, {"unchanged"})

    [note] = done.json["notes"]
    assert office.offline.run(*note["command"].split()[1:]).code == 0
    assert sorted(file.name for file in (office.path / ".skillgate").iterdir()) == [
        "library+docx.json",
        "library+pdf.json",
    ]


def test_cases_that_were_still_open_at_a_refusal_are_shown(group, api):
    own = [f"pdf{number}" for number in range(4)]
    add(group, "skills/pdf", *own)
    group.commit().recorded()
    flips = itertools.chain([0, 0], itertools.cycle([0, 1, 1]))

    def chance(request):
        is_weakened = request.query == query("pdf1") and "pdf0" not in request.listing["pdf"]
        return next(flips) if is_weakened else 1

    api.model = topics.noisy(chance, seed=1)
    group.describe(description(*own[1:]))

    done = group.run("check", "--workers", "1")
    assert done.code == 1
    statuses = {asked: status for status, asked in re.findall(r'^  ([a-z ]+?) +\d.*"(.*)"', done.out, re.MULTILINE)}
    assert statuses[query("pdf0")] == "lost"
    assert statuses[query("pdf1")] == "also missed"


def test_a_word_that_the_edit_brings_in_picks_the_probes_before_an_old_word_does(office):
    office.configure("probes = 1")
    office.describe(description("forms", "forms", "signing"))
    office.describe(description("letters", "forms"), "skills/docx")
    office.commit()

    office.describe(description("letters", "forms", "signing", "signing"), "skills/docx")
    done = office.check()

    assert [probe["query"] for probe in done.skill["probes"]] == [query("signing")]
    assert done.verdict == (1, "regression")


def test_a_recorded_theft_stays_among_the_probes_when_a_nearer_query_comes(office):
    office.configure("probes = 1")
    office.commit()
    office.describe(description("letters", "signing", "signing"), "skills/docx")
    assert office.record().verdict == (1, "regression")

    nearer = f"docx letters signing: {query('tables')}"
    office.skill(description("tables"), "skills/xlsx", {nearer: True})
    office.git("add", "skills/xlsx")
    office.git("commit", "-m", "another skill")
    done = office.check()

    assert (done.verdict, done.skill["source"]) == ((1, "regression"), "live")
    assert {probe["query"] for probe in done.skill["probes"]} == {query("signing"), nearer}


def test_in_a_large_group_a_query_can_be_handed_to_a_sibling_that_shares_no_word_with_it(group, api):
    api.model = topics.model(synonyms={"a0": "elsewise"})
    group.configure("probes = 0")
    write_many(group, 100, *PADDING)
    group.skill(description("elsewise"), "skills/zzz", cases("a0"))
    group.commit()

    group.skill(description("b0", *PADDING), "skills/s0", cases("b0"))
    done = group.check()

    assert done.verdict == (0, "pass")
    assert {case["query"]: case["status"] for case in done.skill["cases"]}[query("a0")] == "handed-over"


def test_the_best_entry_gives_up_its_name_to_the_sibling_that_has_it_today(group, api):
    add(group, "skills/pdf", "forms", "signing")
    group.commit().recorded()
    group.git("mv", "skills/pdf", "skills/acro")
    group.commit().recorded()
    add(group, "skills/pdf", "tables")
    group.commit().recorded()

    group.describe(description("forms", "signing", "offline"), "skills/acro")
    api.requests.clear()
    assert group.check("--mode", "live").verdict == (0, "pass")

    assert {tuple(sorted(request.listing)) for request in runs(api)} == {("acro", "pdf")}


def test_a_zero_is_recorded_anew_once_the_sibling_that_took_its_queries_is_gone(group):
    add(group, "skills/pdf", "signing")
    group.describe(description("signing", "signing"), "skills/docx")
    group.commit()
    assert group.record("skills/pdf").verdict == (1, "zero-baseline")
    group.commit()

    group.git("rm", "-r", "skills/docx")
    group.commit()
    done = group.record("skills/pdf")

    assert (done.verdict, done.skill["source"]) == ((0, "pass"), "live")


def test_a_path_counts_from_the_current_folder_before_the_root(repo):
    repo.describe("Forms.", "skills/pdf")
    repo.describe("Letters.", "skills/docx")
    repo.describe("Other forms.", "tools/skills/pdf")

    assert list(repo.check("skills/pdf", cwd="tools").verdicts) == ["tools/skills/pdf"]
    assert list(repo.check("skills/docx", cwd="tools").verdicts) == ["skills/docx"]


def test_mirrors_meet_in_one_shard(repo):
    for number in range(12):
        repo.describe(f"Number {number}.", f"skills/s{number}")
        repo.describe(f"Number {number}.", f"mirror/s{number}")

    paths = set(repo.check("--shard", "1/3").verdicts)

    originals = {path.removeprefix("skills/") for path in paths if path.startswith("skills/")}
    mirrors = {path.removeprefix("mirror/") for path in paths if path.startswith("mirror/")}
    assert 0 < len(originals) < 12
    assert mirrors == originals
