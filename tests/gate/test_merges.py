"""Edits that were made apart need new runs once they stand in one listing. Edits that were made in turn do not."""

import itertools
import json

import pytest

from tests import topics
from tests.repo import RECORDING
from tests.topics import add, cases, description, query

PDF, DOCX, XLSX = "skills/pdf", "skills/docx", "skills/xlsx"
# After each of these, HEAD^1 is what main was.
JOINS = {
    "merge": [("merge", "--no-edit", "topic")],
    "squash": [("merge", "--squash", "topic"), ("commit", "-m", "squashed")],
    "rebase": [("switch", "topic"), ("rebase", "main")],
}
CHECKS = {"range": ("--base", "HEAD^1"), "all": ("--all",)}


def edit(repo, folder, *words):
    """A harmless edit, recorded and committed. Returns the runs that it took."""
    done = repo.describe(description(*words), folder).record()
    assert (done.code, done.verdicts[folder]) == (0, "pass")
    repo.commit()
    return done.runs


def edit_apart(repo, *, docx, pdf):
    repo.git("switch", "-c", "topic")
    runs = edit(repo, DOCX, *docx)
    repo.git("switch", "main")
    return runs + edit(repo, PDF, *pdf)


def join(repo, way):
    for command in JOINS[way]:
        repo.git(*command)


def two_recorded_skills(repo):
    repo.skill(description("forms", "sign", "sign", "sign"), PDF, cases("forms", "sign"))
    add(repo, DOCX, "letters")
    repo.commit().recorded()


def two_edits_that_clash(repo):
    two_recorded_skills(repo)
    edit_apart(repo, docx=["letters", "sign", "sign"], pdf=["forms", "sign"])


@pytest.fixture
def office(group, once):
    return once(group, two_recorded_skills)


@pytest.fixture
def clash(group, once):
    """Neither edit loses a query. Together, they give "sign" to docx."""
    return once(group, two_edits_that_clash)


def assert_unmeasured(done):
    assert (done.code, "unmeasured" in done.verdicts.values()) == (3, True), done.verdicts


def assert_refused(done):
    assert (done.code, "regression" in done.verdicts.values()) == (1, True), done.verdicts


@pytest.mark.parametrize("option", ["--no-commit", "--squash"])
def test_the_hook_sees_what_two_harmless_edits_lose_together(clash, option):
    clash.git("merge", option, "topic")
    assert_unmeasured(clash.offline.check("--staged"))
    assert_refused(clash.check("--staged"))


@pytest.mark.parametrize(("way", "check"), [("merge", "range"), ("squash", "all"), ("rebase", "range")])
def test_so_does_a_check_of_the_commit(clash, way, check):
    join(clash, way)
    for arguments in CHECKS.values():
        assert_unmeasured(clash.offline.check(*arguments))
    assert_refused(clash.check(*CHECKS[check]))


def test_so_does_recording_every_skill_and_the_refusal_then_replays(clash):
    join(clash, "rebase")
    assert_refused(clash.record("--all"))
    assert_refused(clash.commit().offline.check("--all"))


@pytest.mark.parametrize("way", ["merge", "rebase"])
def test_edits_that_are_harmless_together_too_are_unmeasured_until_one_record(office, way):
    spent = edit_apart(office, docx=["letters", "offline"], pdf=["forms", "sign"])
    join(office, way)
    for arguments in CHECKS.values():
        assert_unmeasured(office.offline.check(*arguments))
        assert "skillgate record" in office.offline.run("check", *arguments).out

    mended = office.record()
    assert mended.code == 0
    assert 0 < mended.runs <= spent

    ci = office.commit("--amend").clone()
    for arguments in CHECKS.values():
        done = ci.check(*arguments)
        assert (done.code, set(done.verdicts.values())) == (0, {"pass"})


def test_edits_that_were_made_apart_in_two_groups_need_no_run(office):
    add(office, "tools/zip", "archives")
    office.commit().recorded()
    office.git("switch", "-c", "topic")
    edit(office, "tools/zip", "archives", "sign", "sign")
    office.git("switch", "main")
    edit(office, PDF, "forms", "sign")
    join(office, "merge")
    assert [office.offline.check(*arguments).code for arguments in CHECKS.values()] == [0, 0]


def test_in_a_straight_history_every_range_replays_whatever_siblings_did_since(office):
    add(office, XLSX, "tables")
    office.commit().recorded()
    start = office.git("rev-parse", "HEAD")
    edit(office, PDF, "forms", "sign", "sign")
    edit(office, DOCX, "letters", "sign")
    edit(office, XLSX, "tables", "offline")
    edit(office, PDF, "forms", "sign", "sign", "offline")
    assert office.offline.check("--all").code == 0
    office.git("rm", "-r", XLSX)
    office.commit()

    done = office.offline.check("--all")
    assert (done.code, done.verdicts) == (0, {DOCX: "pass", PDF: "pass"})
    commits = [start, *office.git("rev-list", "--reverse", f"{start}..").split()]
    for (first, base), (last, head) in itertools.combinations(enumerate(commits), 2):
        done = office.offline.check("--base", base, "--head", head)
        assert (done.code, done.runs) == (0, 0), (first, last, done.verdicts)


@pytest.mark.parametrize("seed", [2, 19])
def test_a_chain_of_passed_edits_answers_for_its_range_though_cases_are_flaky(group, api, seed):
    own = ["forms", "sign", "stamps", "merging", "scans"]
    flaky = {query("merging"), query("scans")}
    api.model = topics.noisy(lambda request: 0.5 if request.query in flaky else 1, seed)
    add(group.configure("workers = 1"), PDF, *own)
    group.commit().recorded()
    for word in ("offline", "online", "quickly"):
        edit(group, PDF, *own, word)
    assert group.offline.check("--base", "HEAD~3").verdict == (0, "pass")


def accept(repo, reason, *words):
    assert repo.describe(description(*words)).record("--accept", reason).verdict == (0, "accepted")
    repo.commit()


def merge_main(repo, *words, kept, is_committed):
    """The user settles the description by hand, and leaves the recording to `record`."""
    repo.shell("git", "merge", "main")
    assert "<<<<<<<" in repo.read(RECORDING)
    repo.describe(description(*words))
    if kept != "markers":
        repo.git("checkout", f"--{kept}", RECORDING)
        repo.stage()
    if is_committed:
        repo.commit()


def assert_mended(repo, reasons):
    done = repo.record()
    assert done.code == 0, done.err
    pdf = repo.commit().offline.listed()[PDF]
    assert (pdf["recording"], {given["reason"] for given in pdf["accepted"]}) == ("current", reasons)
    for arguments in (["--all"], ["--base", "main"], ["--base", "fork"]):
        assert repo.offline.check(*arguments).code == 0, arguments


def a_loss_accepted_on_main(repo):
    add(repo, PDF, "forms", "sign", "stamps")
    repo.commit().recorded().git("tag", "fork")
    accept(repo, "no signing", "forms", "stamps")
    repo.git("switch", "-c", "topic", "fork")


def and_an_edit_on_the_branch(repo):
    a_loss_accepted_on_main(repo)
    edit(repo, PDF, "forms", "sign", "stamps", "offline")


@pytest.fixture
def narrowed(group, once):
    """Main has accepted a loss since the branch, which is checked out, left it."""
    return once(group, a_loss_accepted_on_main)


@pytest.fixture
def diverged(group, once):
    """The branch has recorded a harmless edit of the same skill."""
    return once(group, and_an_edit_on_the_branch)


@pytest.mark.parametrize(("kept", "is_committed"), [("markers", False), ("ours", True), ("theirs", False)])
def test_record_mends_a_conflict_and_keeps_what_main_accepted(diverged, kept, is_committed):
    merge_main(diverged, "forms", "stamps", "offline", kept=kept, is_committed=is_committed)
    assert_mended(diverged, {"no signing"})


@pytest.mark.parametrize(("kept", "is_committed"), [("markers", True), ("ours", False), ("theirs", True)])
def test_record_mends_a_conflict_and_keeps_what_both_parents_accepted(narrowed, kept, is_committed):
    accept(narrowed, "no stamps", "forms", "sign")
    merge_main(narrowed, "forms", kept=kept, is_committed=is_committed)
    assert_mended(narrowed, {"no signing", "no stamps"})


@pytest.mark.parametrize("kept", ["markers", "theirs"])
def test_record_mends_a_conflict_that_stops_a_rebase(diverged, kept):
    diverged.shell("git", "rebase", "main")
    diverged.describe(description("forms", "stamps", "offline"))
    if kept != "markers":
        diverged.git("checkout", f"--{kept}", RECORDING)
    assert_mended(diverged, {"no signing"})


def test_record_brings_back_what_main_accepted_after_a_rebase_that_kept_the_branchs_side(diverged):
    diverged.git("rebase", "--strategy-option=theirs", "main")
    diverged.describe(description("forms", "stamps", "offline"))
    diverged.git("checkout", "ORIG_HEAD", "--", RECORDING)
    assert_mended(diverged.commit("--amend"), {"no signing"})


def test_an_acceptance_follows_a_skill_that_the_other_side_renamed(narrowed):
    narrowed.git("mv", PDF, "skills/acro")
    narrowed.describe(description("forms", "sign", "stamps"), "skills/acro").record()
    narrowed.commit().shell("git", "merge", "main")
    narrowed.git("rm", "-rf", "--ignore-unmatch", PDF, RECORDING)
    assert narrowed.describe(description("forms", "stamps"), "skills/acro").record().code == 0
    assert [given["reason"] for given in narrowed.listed()["skills/acro"]["accepted"]] == ["no signing"]


def test_an_acceptance_that_the_merge_had_no_need_of_covers_no_later_edit(diverged):
    merge_main(diverged, "forms", "sign", "stamps", "offline", kept="ours", is_committed=True)
    assert diverged.describe(description("forms", "stamps", "later")).record().verdict == (1, "regression")


def test_a_dry_run_leaves_a_conflict_as_it_is(diverged):
    merge_main(diverged, "forms", "stamps", "offline", kept="markers", is_committed=False)
    before = diverged.files()
    assert (diverged.record("--dry-run").code, diverged.files()) == (0, before)


def test_of_edits_made_apart_the_one_that_takes_the_query_is_blamed_and_can_be_accepted(clash):
    join(clash, "merge")
    assert clash.record("--all").verdicts == {DOCX: "regression", PDF: "pass"}
    assert clash.record(DOCX, "--accept", "ours now").code == 0
    assert clash.commit().offline.check("--all").verdicts == {DOCX: "accepted", PDF: "pass"}


def test_a_later_edit_does_not_clear_what_a_merge_lost(clash):
    join(clash, "merge")
    clash.commit()
    done = clash.describe(description("letters", "sign", "sign", "later"), DOCX).record(DOCX)
    assert (done.code, "this is a regression" in done.out) == (0, True)
    assert_refused(clash.commit().offline.check("--all"))


def test_the_hook_measures_a_merge_of_skills_that_nobody_recorded(group):
    group.skill(description("forms", "sign", "sign", "sign"), PDF, cases("forms", "sign"))
    add(group, DOCX, "letters")
    group.commit().git("switch", "-c", "topic")
    group.describe(description("letters", "sign", "sign"), DOCX).commit().git("switch", "main")
    group.describe(description("forms", "sign")).commit().git("merge", "--no-commit", "topic")
    assert_unmeasured(group.offline.check("--staged"))
    assert group.check("--staged").verdicts[DOCX] == "regression"


def test_recordings_that_list_no_siblings_replay_after_a_merge(clash):
    join(clash, "merge")
    for file in (clash.path / ".skillgate").iterdir():
        recording = json.loads(file.read_bytes())
        del recording["runners"]["anthropic"]["beside"]
        file.write_text(json.dumps(recording))
    done = clash.commit("--amend").offline.check("--base", "HEAD^1")
    assert (done.code, "Other skills have changed" in done.notes) == (0, True)


def test_in_a_group_too_large_for_one_listing_edits_made_apart_are_told_from_those_made_in_turn(office):
    for number in range(40):
        office.describe(description(f"s{number}", *["padding"] * 40), f"skills/s{number}")
    office.commit()
    edit(office, PDF, "forms", "sign", "sign", "sign", "offline")
    edit(office, DOCX, "letters", "offline")
    assert len(json.loads(office.read(RECORDING))["runners"]["anthropic"]["current"]["siblings"]) < 41
    assert office.offline.check("--base", "HEAD~2", "--all").code == 0

    edit_apart(office, docx=["letters", "sign", "sign"], pdf=["forms", "sign"])
    join(office, "rebase")
    assert_unmeasured(office.offline.check("--all"))
    assert_refused(office.record())


def test_an_agent_is_not_asked_again_about_edits_that_were_recorded_in_turn(office):
    for words in (["offline"], ["offline", "online"]):
        edit(office, PDF, "forms", "sign", "sign", "sign", *words)
        edit(office, DOCX, "letters", *words)
    done = office.check("--base", "HEAD~4")
    assert (done.code, done.runs, {skill["source"] for skill in done.json["skills"]}) == (0, 0, {"replay"})


def test_the_hook_measures_a_skill_that_one_side_moved_and_the_other_edited(office):
    office.skill(description("archives", "sign", "sign"), "tools/zip", cases("archives")).commit().recorded()
    office.git("switch", "-c", "topic")
    office.git("mv", PDF, "tools/pdf")
    assert office.record().code == 0
    office.commit().git("switch", "main")
    edit(office, PDF, "forms", "sign")
    office.shell("git", "merge", "--no-commit", "topic")
    assert office.record().verdicts["tools/pdf"] == "regression"
    assert_refused(office.stage().offline.check("--staged"))


@pytest.mark.parametrize(("style", "is_staged"), [("merge", False), ("merge", True), ("diff3", True)])
def test_record_mends_the_conflict_of_a_squash(narrowed, style, is_staged):
    narrowed.cases(cases("forms", "sign", "stamps", negatives=["bread"])).record()
    narrowed.commit().git("switch", "main")
    narrowed.shell("git", "-c", f"merge.conflictStyle={style}", "merge", "--squash", "topic")
    assert "<<<<<<<" in narrowed.read(RECORDING)
    if is_staged:
        narrowed.stage()
    assert_mended(narrowed, {"no signing"})
    assert narrowed.listed()[PDF]["recall"] == pytest.approx(2 / 3)


def test_an_acceptance_that_a_merge_had_no_need_of_covers_no_loss_of_a_later_merge(office):
    office.git("switch", "-c", "other")
    accept(office, "no signing", "forms")
    office.git("switch", "main")
    edit(office, PDF, "forms", "sign", "sign", "sign", "offline")
    office.shell("git", "merge", "other")
    office.git("checkout", "--ours", ".")
    assert office.record().code == 0
    assert [given["reason"] for given in office.commit().listed()[PDF]["accepted"]] == ["no signing"]

    office.git("switch", "-c", "topic")
    edit(office, PDF, "forms", "sign")
    office.git("switch", "main")
    edit(office, DOCX, "letters", "sign", "sign")
    office.git("merge", "--no-commit", "topic")
    assert_refused(office.record())


def test_record_mends_a_merge_in_which_git_took_one_skills_recording_for_anothers(office):
    edit_apart(office, docx=["letters", "offline"], pdf=["forms", "sign"])
    office.git("merge", "--no-commit", "topic")
    office.write(RECORDING, office.read(".skillgate/skills+docx.json")).commit()
    assert office.record().code == 0
    assert office.commit().offline.check("--all").verdicts == {DOCX: "pass", PDF: "pass"}
    assert "letters" not in json.loads(office.read(RECORDING))["runners"]["anthropic"]["best"]["entry"]["description"]


def test_record_refuses_a_taker_that_was_reworded_while_the_merge_was_settled(clash):
    clash.git("switch", "topic")
    clash.git("reset", "--hard", "HEAD~1")
    edit(clash, PDF, "forms", "sign", "again")
    clash.git("switch", "main")
    clash.git("reset", "--hard", "HEAD~1")
    edit(clash, DOCX, "letters", "sign", "sign")
    clash.git("merge", "--no-commit", "topic")
    assert_refused(clash.describe(description("letters", "sign", "sign", "settled"), DOCX).record())
