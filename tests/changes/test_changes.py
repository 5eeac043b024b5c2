"""Change detection. With no agent, a changed entry shows as `unmeasured`."""

import os
import shutil

import pytest

from tests.repo import CASES, DAMAGED, GOOD, HARMLESS, Repo

CHANGED = {"skills/pdf": "unmeasured"}


@pytest.fixture
def base(repo):
    return repo.skill().commit()


def test_the_work_tree_and_the_index_are_apart(base):
    base.describe(HARMLESS).skill(folder="new/untracked")
    assert base.check().verdicts == {**CHANGED, "new/untracked": "unmeasured"}
    assert base.check("--staged").verdicts == {}
    base.git("add", "skills")
    assert base.describe(GOOD).check("--staged").verdicts == CHANGED


def test_a_first_commit(repo):
    assert repo.check("--staged").code == 0
    assert repo.skill().stage().check("--staged").verdicts == CHANGED


def test_a_file_that_is_only_intended_is_not_in_the_commit(base):
    base.skill(folder="skills/later").git("add", "-N", ".")
    assert base.check("--staged").json["skills"] == []


def test_ranges_start_at_the_merge_base(base):
    base.git("switch", "-c", "topic")
    base.describe(HARMLESS).commit().git("switch", "main")
    base.skill(folder="skills/other").commit()
    assert base.check("--base", "main", "--head", "topic").verdicts == CHANGED
    pushed = base.using(PRE_COMMIT_FROM_REF="main", PRE_COMMIT_TO_REF="topic")
    assert pushed.check("--staged").verdicts == CHANGED


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--base", "origin/main"], "git fetch origin main:refs/remotes/origin/main"),
        (["--base", "HEAD~5"], "git fetch --deepen"),
        (["--base=--help"], "does not know"),
        (["--base", ""], "empty"),
        (["--head", "HEAD"], "needs --base"),
        (["--mode", "reply"], "'replay'"),
        (["--shard", "0/2"], "I/N"),
        (["nowhere"], "no skill at nowhere"),
    ],
)
def test_wrong_usage(base, args, words):
    done = base.check(*args)
    assert (done.code, done.out) == (2, "")
    assert words in done.err


def test_no_repository(tmp_path):
    done = Repo(tmp_path).check()
    assert done.code == 2
    assert "no git repository" in done.err


def test_a_shallow_clone_without_the_merge_base(base):
    base.git("branch", "old")
    clone = base.commit().commit().clone("--depth=1", "--no-single-branch")
    done = clone.check("--base", "origin/old")
    assert done.code == 2
    assert "git fetch --unshallow" in done.err


@pytest.mark.parametrize("folder", ["my skills/é $(x)/技能", ".", "-odd/pdf"])
def test_any_path_from_any_folder(repo, folder):
    repo.skill(folder=folder).write("docs/a.md", "x").commit().describe(HARMLESS, folder).stage()
    done = repo.check("--staged", cwd="docs")
    assert (done.verdicts, done.rules) == ({folder: "unmeasured"}, [])
    assert repo.commit().run(*done.command, "--format", "json", cwd="docs").verdicts == {folder: "unmeasured"}


def test_a_linked_worktree(base, tmp_path):
    base.git("worktree", "add", str(tmp_path / "other"))
    assert Repo(tmp_path / "other").describe(HARMLESS).stage().check("--staged").verdicts == CHANGED
    assert base.check().verdicts == {}


def test_paths_narrow_except_under_staged(base):
    base.skill("Other.", "skills/other").commit().describe(HARMLESS).stage()
    assert base.check("other", cwd="skills").verdicts == {"skills/other": "unchanged"}
    assert base.check("skills/pdf/evals/triggers.json").verdicts == CHANGED
    assert base.check("--staged", "skills/other/SKILL.md", "README.md").verdicts == {
        **CHANGED,
        "skills/other": "unchanged",
    }


def test_a_deletion_passes_and_is_named(base):
    shutil.rmtree(base.path / "skills/pdf")
    done = base.run("check")
    assert done.code == 0
    assert "skills/pdf was removed" in done.out


def test_a_move_keeps_the_entry(base):
    base.git("mv", "skills", "moved")
    assert base.check("--staged").verdicts == {"moved/pdf": "unchanged"}


@pytest.mark.parametrize(("folder", "cases"), [("skills/forms", CASES), ("elsewhere/pdf", {"fill forms now": True})])
def test_a_rename_does_not_hide_damage(quick, folder, cases):
    shutil.rmtree(quick.recorded().path / "skills/pdf")
    assert quick.skill(DAMAGED, folder, cases).check().verdicts == {folder: "regression"}


def test_a_rename_that_leaves_its_set_behind(repo):
    repo.describe(GOOD).write("evals/pdf/triggers.yaml", "positive: [a]\nnegative: [b]\n").commit()
    shutil.rmtree(repo.path / "skills/pdf")
    done = repo.describe(GOOD, "skills/forms").check()
    assert (done.verdict, done.rules) == ((3, "unmeasured"), [("evals-left-behind", "warning")])


def test_links_are_aliases(base):
    base.link(".claude/skills/pdf", "../../skills/pdf").link(".agents/pdf/SKILL.md", "../../skills/pdf/SKILL.md")
    assert base.check().verdicts == {}
    base.commit().describe(HARMLESS)
    assert base.check().verdicts == base.check(".claude/skills/pdf").verdicts == CHANGED


def test_an_edit_behind_a_link_is_seen(repo):
    repo.skill()
    os.rename(repo.path / "skills/pdf/SKILL.md", repo.path / "source.txt")
    repo.link("skills/pdf/SKILL.md", "../../source.txt").commit()
    repo.write("source.txt", repo.read("source.txt").replace(GOOD, HARMLESS)).stage()
    assert repo.check("--staged").verdicts == CHANGED


def test_a_link_is_an_error_on_the_change_that_breaks_it(base):
    base.link("alias/pdf", "../skills/pdf").link("skills/dead", "nowhere").commit().git("mv", "skills/pdf", "pdf")
    done = base.check("--staged")
    assert (done.code, [(f["path"], f["rule"]) for f in done.json["findings"]]) == (1, [("alias/pdf", "broken-link")])


def test_mirrors_with_the_same_siblings_share_their_runs(quick):
    quick.skill(folder=".agents/pdf").commit()
    quick.describe(HARMLESS).describe(HARMLESS, ".agents/pdf")
    one = quick.check("skills/pdf", "--mode", "live")
    both = quick.record("--fresh")
    assert (both.verdicts, both.runs) == ({".agents/pdf": "pass", "skills/pdf": "pass"}, one.runs)
    assert quick.offline.check("skills/pdf").code == quick.offline.check(".agents/pdf").code == 0


def test_a_merge_forgives_a_parents_entry_only_while_it_is_committed(base):
    base.git("switch", "-c", "topic")
    base.describe(HARMLESS).commit().git("switch", "main")
    base.write("a", "a").commit().git("merge", "--no-commit", "topic")
    assert base.check("--staged").verdicts == {"skills/pdf": "unchanged"}
    assert base.describe(DAMAGED).stage().check("--staged").verdicts == CHANGED
    assert base.describe(HARMLESS).commit().check("--base", "HEAD^1").verdicts == CHANGED


def test_an_unresolved_conflict_is_named(base):
    base.git("switch", "-c", "topic")
    base.describe(HARMLESS).commit().git("switch", "main")
    base.describe(DAMAGED).commit().shell("git", "merge", "topic")
    assert "merge conflict" in base.check("--staged").err
    assert base.check().verdict == (1, "invalid")


def test_shards_cover_each_skill_once(repo):
    for number in range(100):
        repo.skill(f"Skill {number}.", f"skills/s{number}")
    shards = [list(repo.check("--shard", f"{index}/4").verdicts) for index in (1, 2, 3, 4)]
    assert sorted(path for shard in shards for path in shard) == sorted(f"skills/s{n}" for n in range(100))
    assert min(map(len, shards)) >= 15
    assert set(repo.skill(folder="skills/a").check("--shard", "2/4").verdicts) - {"skills/a"} == set(shards[1])


def test_git_calls_do_not_grow_with_the_skills(repo, tmp_path):
    def calls(count):
        for number in range(count):
            repo.skill(f"Skill {number}.", f"skills/s{number}")
        repo.commit()
        for number in range(count):
            repo.describe(f"Changed {number}.", f"skills/s{number}")
        trace = tmp_path / f"trace{count}"
        assert len(repo.stage().using(GIT_TRACE=str(trace)).check("--staged", "--all").verdicts) == count
        return trace.read_text().count("built-in: git")

    assert 0 < calls(2) == calls(30)


def test_a_merge_is_not_blamed_for_what_the_other_parent_holds(quick):
    quick.git("switch", "-c", "topic")
    quick.recorded().describe(GOOD, extra="triggers: [[a]]\n").commit().describe(HARMLESS, extra="triggers: [[a]]\n")
    quick.commit().git("switch", "main")
    quick.write("a", "a").commit().git("merge", "--no-commit", "topic")
    done = quick.offline.check("--staged")
    assert (done.verdict, done.rules) == ((0, "unchanged"), [("trigger-type", "warning")])


def test_copies_that_differ_are_judged_apart(quick):
    quick.skill(folder=".agents/pdf").commit().describe(HARMLESS).describe(DAMAGED, ".agents/pdf")
    assert quick.check().verdicts == {".agents/pdf": "regression", "skills/pdf": "pass"}
