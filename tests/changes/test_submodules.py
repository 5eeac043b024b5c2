"""Skills that come in through a submodule."""

import shlex

import pytest

from tests.repo import DAMAGED, HARMLESS, Repo

LOCAL = ("-c", "protocol.file.allow=always")
SKILL = "vendor/lib/skills/pdf"


@pytest.fixture
def upstream(tmp_path):
    return Repo.create(tmp_path / "upstream").skill().commit()


@pytest.fixture
def outer(repo, api, upstream):
    repo.connect(api).configure('runner = "anthropic"\nmodel = "scripted"')
    repo.git(*LOCAL, "submodule", "add", upstream.path.as_uri(), "vendor/lib")
    return repo.commit()


def bump(outer):
    outer.git("-C", "vendor/lib", "pull", "--ff-only")


@pytest.mark.parametrize(("words", "verdict"), [(DAMAGED, (1, "regression")), (HARMLESS, (0, "pass"))])
def test_a_bump_is_compared(outer, upstream, words, verdict):
    upstream.describe(words).commit()
    bump(outer)
    assert (outer.check().verdict, outer.check().skill["path"]) == (verdict, SKILL)
    assert outer.check("--staged").verdicts == {}
    assert outer.stage().check("--staged").verdict == verdict
    outer.record()
    clone = outer.commit().clone()
    clone.git(*LOCAL, "submodule", "update", "--init")
    assert clone.check("--base", "HEAD~1", "--head", "HEAD").verdict == verdict


def test_a_real_commit_hook_sees_it(outer, upstream):
    outer.write(".git/hooks/pre-commit", "#!/bin/sh\nexec skillgate check --staged\n")
    (outer.path / ".git/hooks/pre-commit").chmod(0o755)
    upstream.describe(DAMAGED).commit()
    bump(outer)
    done = outer.shell("git", "commit", "-am", "bump")
    assert (done.code, f"{SKILL}/SKILL.md:3  regression" in done.err) == (1, True)


def test_a_bump_that_leaves_the_skills_alone(outer, upstream):
    upstream.write("README.md", "Skills.").commit()
    bump(outer)
    done = outer.offline.check()
    assert (done.code, done.verdicts, done.notes) == (0, {}, "")


def test_a_linked_skill_of_a_submodule_is_a_sibling(outer, upstream):
    outer.skill("Bake bread.", ".claude/skills/oven", {"bake bread": True})
    outer.link(".claude/skills/pdf", f"../../{SKILL}").commit()
    upstream.describe("Fill forms quickly. Sign lease papers. Bake bread.").cases({"fill forms": True}).commit()
    outer.describe("Sign this lease. Bake bread.", ".claude/skills/oven")
    assert outer.check().skill["reason"].endswith("it takes queries from pdf")


def test_nothing_is_measured_without_such_a_sibling(outer):
    outer.skill("Bake bread.", ".claude/skills/oven", {"bake bread": True})
    clone = outer.link(".claude/skills/pdf", f"../../{SKILL}").commit().clone()
    clone = clone.using(GIT_ALLOW_PROTOCOL="file", **outer.variables)
    done = clone.describe("Sign this lease. Bake bread.", ".claude/skills/oven").record()
    assert done.verdict == (3, "unmeasured")
    assert clone.follow(done.skill["notes"][-1]["command"]).code == 0
    assert clone.check().verdict == (1, "regression")


@pytest.mark.parametrize("options", [None, ("--depth", "1")], ids=["not checked out", "shallow"])
def test_without_both_commits_the_report_says_so_and_its_command_helps(outer, upstream, options):
    upstream.describe(DAMAGED).commit()
    bump(outer)
    outer.record()
    clone = outer.commit().clone().using(GIT_ALLOW_PROTOCOL="file")
    if options:
        clone.git("submodule", "update", "--init", *options)
    done = clone.check("--base", "HEAD~1")
    assert "the submodule vendor/lib was not checked" in done.notes
    assert (done.code, done.verdicts["vendor/lib"]) == (1 if options else 3, "unmeasured")
    assert clone.shell(*shlex.split(done.json["notes"][0]["command"])).code == 0
    assert clone.check("--base", "HEAD~1").verdict == (1, "regression")


@pytest.mark.parametrize(
    ("setting", "code"),
    [('exclude = ["vendor/lib/**"]', 0), ('exclude = ["vendor/lib"]', 0), ('on-unmeasured = "warn"', 3)],
)
def test_the_same_change_can_exclude_one_that_is_not_at_hand(outer, upstream, setting, code):
    upstream.write("README.md", "Skills.").commit()
    bump(outer)
    assert outer.configure(setting).commit().clone().check("--base", "HEAD~1").code == code


def test_the_recordings_of_a_missing_submodule_are_kept(outer):
    clone = outer.recorded().clone()
    assert "the submodule vendor/lib was not checked" in clone.record("--all").notes
    assert (clone.git("status", "--short"), "orphaned" in clone.run("doctor").out) == ("", False)


def test_an_excluded_submodule_is_left_alone(outer, upstream):
    outer.configure('exclude = ["vendor/**"]').commit()
    upstream.describe(DAMAGED).commit()
    bump(outer)
    assert outer.check().verdicts == {}
    assert outer.commit().clone().check("--base", "HEAD~1").notes == ""


def test_a_submodule_of_a_submodule(repo, api, upstream, tmp_path):
    middle = Repo.create(tmp_path / "middle")
    middle.git(*LOCAL, "submodule", "add", upstream.path.as_uri(), "inner")
    middle.commit()
    repo.connect(api).configure('runner = "anthropic"\nmodel = "scripted"')
    repo.git(*LOCAL, "submodule", "add", middle.path.as_uri(), "middle")
    repo.git(*LOCAL, "submodule", "update", "--init", "--recursive")
    repo.commit()
    upstream.describe(DAMAGED).commit()
    repo.git("-C", "middle/inner", "pull", "origin", "main")
    repo.git("-C", "middle", "commit", "-am", "bump")
    assert repo.check().verdicts == {"middle/inner/skills/pdf": "regression"}
