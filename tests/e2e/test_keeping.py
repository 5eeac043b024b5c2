"""Recordings through conflicts, zeros and acceptances: nothing is lost, and each printed mend works."""

import re
import shlex

import pytest

from fixtures.scripted_api import Reply, word_overlap
from tests.repo import CASES, DAMAGED, GOOD, HARMLESS, RECORDING, SIGN, ZERO

STAMP = "stamp the invoice"


def listed(repo):
    skill = repo.run("list", "--format", "json").skill
    return skill["recording"], skill["recall"]


@pytest.mark.parametrize("kept", ["--ours", "--theirs"])
@pytest.mark.parametrize("wording", ["--ours", "--theirs"])
@pytest.mark.parametrize(("here", "there"), [("topic", "main"), ("main", "topic")])
def test_the_first_mend_for_a_conflict_works(quick, here, there, wording, kept):
    # Half of the rows mend after the merge's commit, so that each pair of choices is tried both ways.
    committed = (wording == kept) == (here == "main")
    quick.recorded()
    quick.git("branch", "topic")
    for branch in (there, here):
        quick.git("switch", branch)
        quick.describe(f"{GOOD} From {branch}.")
        quick.record()
        quick.commit()
    main = quick.git("rev-parse", "main")
    quick.shell("git", "merge", there)
    quick.git("checkout", wording, "skills")
    refusal = quick.run("check", "--all")
    assert refusal.code == 2

    quick.git("checkout", kept, RECORDING)
    quick.stage()
    if committed:
        quick.commit()
    mend = shlex.split(re.search("skillgate (record.*)", refusal.err)[1])
    assert quick.run(*mend).code == 0
    assert quick.commit().offline.check("--base", main, "--all").code == 0


def test_a_zero_that_was_never_anything_else_shows_until_it_is_repaired(quick):
    quick.describe(ZERO).commit()
    assert quick.record("--all").verdict == (1, "zero-baseline")
    quick.commit()
    assert listed(quick) == ("zero", 0)
    assert quick.offline.check("--all").verdict == (1, "zero-baseline")
    assert "is zero" in quick.run("doctor").out

    quick.describe(GOOD)
    assert quick.record().verdict == (0, "pass")
    quick.commit()
    assert listed(quick) == ("current", 1)
    assert quick.offline.check("--all").verdict == (0, "pass")


def test_a_zero_replaces_a_good_figure(quick, api):
    quick.recorded()
    api.model = lambda request: word_overlap(request) if request.is_control else Reply("Done.")
    assert quick.record("--all", "--fresh").code == 1
    quick.commit()
    assert listed(quick) == ("zero", 0)
    assert quick.offline.check("--all").verdict == (1, "zero-baseline")


def test_recording_the_index_keeps_an_acceptance_that_is_not_staged(quick):
    quick.recorded()
    quick.describe(DAMAGED).stage()
    quick.record("--accept", "signing moved out")

    assert quick.check("--staged", "--record").verdict == (1, "regression")
    assert "signing moved out" in quick.read(RECORDING)
    assert quick.stage().offline.check("--staged").verdict == (0, "accepted")

    quick.commit()
    quick.describe(f"{DAMAGED} Truly.")
    assert quick.check().verdict == (0, "pass")


def test_a_later_recording_on_main_keeps_an_acceptance(quick):
    quick.recorded()
    quick.describe(DAMAGED)
    quick.record("--accept", "signing moved out")
    quick.commit()
    quick.describe(f"{DAMAGED} Truly.")
    quick.record()
    quick.commit()

    assert "signing moved out" in quick.read(RECORDING)
    assert quick.offline.check("--base", "HEAD~2").verdict == (0, "accepted")


def test_each_case_keeps_its_own_reason_which_can_be_corrected(quick):
    quick.skill(f"{GOOD} Stamp invoices.", cases={**CASES, STAMP: True})
    quick.commit()
    quick.describe(GOOD)
    quick.record("--accept", "no stamps")
    quick.describe(DAMAGED)
    both = quick.record("--accept", "no leases")
    reasons = {case["query"]: case["accepted"] for case in both.skill["cases"] if case["status"]}
    assert reasons == {STAMP: "no stamps", SIGN: "no leases"}

    quick.describe(HARMLESS)
    repaired = quick.record()
    assert repaired.verdict == (0, "accepted")
    assert repaired.skill["reason"].endswith(": no stamps")

    quick.record("--accept", "stamps have a skill of their own")
    assert quick.offline.check().skill["reason"].endswith(": stamps have a skill of their own")


def test_a_rename_by_letter_case_on_a_disk_that_ignores_it(quick):
    quick.configure('ignore = ["name-invalid"]')
    quick.git("mv", "skills/pdf", "skills/PDF")
    quick.describe(GOOD, "skills/PDF")
    quick.commit().recorded()
    quick.git("mv", "skills/PDF", "skills/pdf")
    quick.describe(GOOD)
    # As on such a disk, both spellings reach one file, and git knows it by the old one.
    quick.link(RECORDING, "skills+PDF.json")
    quick.write(".git/info/exclude", RECORDING)

    assert quick.record("--all").code == 0
    assert '"name": "pdf"' in quick.read(RECORDING)
    assert quick.commit().clone().check("--all").verdict == (0, "pass")


def test_one_shard_alone_removes_the_recording_of_a_skill_that_is_gone(quick):
    """Their patches could not be applied together otherwise."""
    quick.recorded().git("rm", "-r", "skills/pdf")
    quick.skill("Bake fresh cakes.", "other/cake", {"bake fresh buns": True}).commit()
    for shard, is_kept in (("2/2", True), ("1/2", False)):
        quick.record("--all", "--shard", shard)
        assert (RECORDING in quick.files()) == is_kept
