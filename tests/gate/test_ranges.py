"""Ranges of several commits."""

from tests.repo import DAMAGED, GOOD, HARMLESS, RECORDING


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
