"""A recording stays with its skill, also when the rename was committed without it."""

import pytest

from tests.repo import CASES, DAMAGED, FILL, GOOD, HARMLESS, RECORDING

UNREADABLE = [("{", "is corrupt"), ("<<<<<<< HEAD\n", "conflict markers"), ('{"version": 99}', "newer")]


def recordings(repo):
    return sorted(path.name for path in (repo.path / ".skillgate").iterdir())


def move(repo, folder, description):
    repo.git("rm", "-r", "skills/pdf")
    return repo.skill(description, folder).commit()


def test_a_recording_follows_its_skill(quick):
    quick.recorded().git("mv", "skills", "tools")
    assert quick.offline.run(*quick.check().command).code == 0
    assert recordings(quick) == ["tools+pdf.json"]
    quick.commit().git("rm", "-r", "tools")
    quick.record("--all")
    assert recordings(quick) == []


@pytest.mark.parametrize("folder", ["tools/pdf", "skills/forms"])
def test_a_rename_around_the_hook_does_not_launder_damage(quick, folder):
    move(quick.recorded(), folder, DAMAGED)
    assert quick.offline.check("--all").verdict == (3, "unmeasured")
    done = quick.record("--all")
    assert done.verdict == (1, "regression")
    assert recordings(quick) == [f"{folder.replace('/', '+')}.json"]
    assert quick.commit().clone().check("--all").verdict == (1, "regression")
    assert quick.run(*done.command).code == 0
    assert quick.commit().clone().check("--all").verdict == (0, "accepted")


def test_nor_does_removing_the_old_file_before_recording(quick):
    move(quick.recorded(), "tools/pdf", DAMAGED).git("rm", RECORDING)
    assert quick.record("--all").verdict == (1, "regression")


def test_a_recording_that_was_left_behind_still_replays_and_is_moved_for_free(quick):
    move(quick.recorded(), "tools/pdf", GOOD)
    done = quick.offline.check("--all")
    assert (done.verdict, done.skill["source"]) == ((0, "pass"), "replay")
    assert quick.run("list", "--format", "json").skill["recording"] == "current"
    advice = quick.run("doctor").out
    assert "skillgate record tools/pdf" in advice
    assert "git rm" not in advice
    assert quick.offline.run(*done.command).code == 0
    assert recordings(quick) == ["tools+pdf.json"]


def test_it_is_the_baseline_of_the_next_edit(quick):
    clone = move(quick.recorded(), "tools/pdf", GOOD).clone().using(**quick.variables)
    done = clone.describe(HARMLESS, "tools/pdf").record()
    assert done.verdict == (0, "pass")
    assert done.skill["cases"][2]["baseline"] == {"hits": 0, "runs": 2}
    assert recordings(clone) == ["tools+pdf.json"]


def test_a_message_names_it_where_it_lies(quick):
    done = move(quick.recorded(), "tools/pdf", DAMAGED).offline.check("--all")
    assert f"{RECORDING} is of another description" in done.skill["reason"]


def test_an_edit_to_it_is_judged(quick):
    assert quick.describe(DAMAGED).record().verdict == (1, "regression")
    failing = (quick.path / RECORDING).read_text()
    quick.git("checkout", "--", ".")
    (quick.path / RECORDING).unlink()
    move(quick.recorded(), "tools/pdf", DAMAGED).write(RECORDING, failing)
    assert quick.offline.check().verdict == (1, "regression")


def test_deleting_it_is_pointed_out(quick):
    move(quick.recorded(), "tools/pdf", GOOD).git("rm", RECORDING)
    assert "This change deletes its recording." in quick.offline.run("check").out


def test_a_new_skill_at_the_old_place_keeps_its_own_recording(quick):
    move(quick.recorded(), "tools/pdf", GOOD).skill("Track changes.", cases={"track changes": True})
    assert quick.record("--all").verdicts == {"skills/pdf": "pass", "tools/pdf": "pass"}
    assert recordings(quick) == ["skills+pdf.json", "tools+pdf.json"]


def test_a_renamed_skill_with_a_lint_error_keeps_its_recording(quick):
    quick.recorded().git("mv", "skills/pdf", "skills/forms")
    assert quick.record("--all").verdict == (1, "invalid")
    assert recordings(quick) == ["skills+pdf.json"]


def test_a_skill_that_stood_beside_a_removed_one_does_not_inherit_its_recording(quick):
    quick.describe("Edit documents.", "skills/office").commit().recorded().git("rm", "-r", "skills/pdf")
    quick.cases(CASES, "skills/office").commit()
    assert quick.offline.check("--all").verdict == (0, "unchanged")


def test_nor_does_an_unrelated_one(quick):
    quick.recorded().git("rm", "-r", "skills/pdf")
    quick.skill("Track changes.", "skills/docx", {"track changes": True, FILL: False}).commit()
    assert quick.offline.check("--all").verdict == (0, "unchanged")


@pytest.mark.parametrize("folder", ["tools/pdf", "skills/forms"])
@pytest.mark.parametrize("description", [GOOD, HARMLESS], ids=["alone", "with-an-edit"])
def test_a_change_that_corrupts_it_is_refused(quick, folder, description):
    move(quick.recorded(), folder, GOOD).describe(description, folder).write(RECORDING, "{")
    done = quick.offline.run("check")
    assert done.code == 2
    assert f"{RECORDING} is corrupt" in done.err


@pytest.mark.parametrize(("content", "cause"), UNREADABLE)
def test_one_that_was_committed_unreadable_is_known_by_its_file_name(quick, content, cause):
    move(quick.recorded().write(RECORDING, content), "tools/pdf", DAMAGED)
    for command in ("check", "record"):
        done = quick.run(command, "--all")
        assert done.code == 2
        assert cause in done.err
    assert recordings(quick) == ["skills+pdf.json"]
    assert quick.run("list", "--format", "json").skill["recording"] == "corrupt"


def test_restoring_it_mends_the_check(quick):
    sound = (quick.recorded().path / RECORDING).read_text()
    move(quick.write(RECORDING, "{"), "tools/pdf", GOOD).write(RECORDING, sound)
    assert quick.offline.check().verdict == (0, "pass")


@pytest.mark.parametrize("content", [content for content, _ in UNREADABLE])
def test_an_unreadable_file_of_no_known_skill_stops_nothing_and_is_kept(quick, content):
    quick.write(".skillgate/gone.json", content).commit()
    assert quick.record("--all").verdict == (0, "pass")
    assert recordings(quick) == ["gone.json", "skills+pdf.json"]
    assert ".skillgate/gone.json cannot be read" in quick.run("doctor").out
