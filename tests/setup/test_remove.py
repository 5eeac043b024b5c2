"""`init --remove`, and a plain hook whose Python has gone."""

import subprocess
import sys

import pytest

from tests import tools
from tests.repo import RECORDING

FLAGS = ("--repo", "https://github.com/owner/gate.git", "--rev", "1234567")
CONFIG, WORKFLOW, HOOK = ".pre-commit-config.yaml", ".github/workflows/skillgate.yml", ".git/hooks/pre-commit"
META = "repos:\n- repo: meta\n  hooks: [{id: identity}]\n"
OLD_HOOK = "#!/bin/sh\nexec {} -P -m skillgate check --staged\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", "No hooks yet."),
        (CONFIG, f"# ours\n{META}\n# for the bot\nci:\n    skip: []\n"),
        (CONFIG, "repos: []  # none yet\nfail_fast: true\n"),
        (CONFIG, "\ufeffrepos:\r\n  - repo: meta\r\n    hooks: [{id: skillgate-lint}]\r\n"),
        ("prek.toml", '[[repos]]\nrepo = "meta"\nhooks = [{ id = "identity" }]\n'),
        ("pyproject.toml", '[project]\r\nname = "x"\r\n\r\n[tool.prek]\r\nfail_fast = true\r\n'),
    ],
)
def test_it_leaves_the_files_as_they_were_before_init(repo, name, text):
    before = repo.skill().write(RECORDING, "{}").write(name, text).files()
    assert repo.run("init", *FLAGS).code == 0
    done = repo.run("init", "--remove")
    assert (done.code, repo.files(), "Note" in done.out) == (0, before, False)
    assert not (repo.path / ".github").exists()
    assert "Nothing that init writes" in repo.run("init", "--remove").out


def test_a_workflow_with_other_values_and_newer_actions_is_still_inits(repo):
    repo.configure('runner = "codex"').run("init", "--repo", "https://git.example/s.git", "--rev", "v1")
    repo.write(WORKFLOW, repo.read(WORKFLOW).replace("# v6.0.2", "# v7.0.0").replace("\n", "\r\n"))
    repo.run("init", "--remove")
    assert (list(repo.files()), 'runner = "codex"' in repo.read("skillgate.toml")) == (["skillgate.toml"], True)


def test_what_the_user_has_added_since_stays(repo):
    repo.run("init", *FLAGS)
    repo.write(CONFIG, repo.read(CONFIG) + "      # why\n      - id: skillgate-lint\n")
    workflow = repo.read(WORKFLOW) + "      - uses: theirs/action@v1\n"
    done = repo.write(WORKFLOW, workflow).run("init", "--remove")
    assert repo.read(CONFIG).endswith("    hooks:\n      # why\n      - id: skillgate-lint\n")
    assert (repo.read(WORKFLOW), "by hand" in done.out) == (workflow, True)


@pytest.mark.parametrize("more", ["        args: [--max-runs, '9']\n", "    broken: [\n"])
def test_a_hook_that_the_user_has_changed_is_named_and_left(repo, more):
    repo.run("init", *FLAGS)
    config = repo.read(CONFIG) + more
    done = repo.write(CONFIG, config).run("init", "--remove")
    assert (repo.files(), "by hand" in done.out) == ({CONFIG: config.encode()}, True)


def test_commits_go_on_under_a_framework_that_ran_both_hooks(repo):
    repo.run("init", *FLAGS, "--git-hook")
    repo.run("init", *FLAGS)
    assert repo.shell("pre-commit", "install").code == 0
    repo.run("init", "--remove")
    assert repo.describe("Cut #here").stage().shell("git", "commit", "-m", "x").code == 0


@tools.posix_only
def test_the_users_lines_in_the_plain_hook_stay(repo):
    repo.run("init", *FLAGS, "--git-hook")
    script = repo.read(HOOK)
    repo.run("init", "--remove")
    assert not (repo.path / HOOK).exists()
    repo.write(HOOK, script.replace("\n", "\nmake lint || exit\n", 1)).run("init", "--remove")
    assert repo.read(HOOK) == "#!/bin/sh\nmake lint || exit\n"


@tools.posix_only
@pytest.mark.parametrize("fate", ["deleted", "without skillgate"])
def test_a_hook_whose_python_has_gone_says_so_and_can_be_mended(repo, tmp_path, fate):
    python = tmp_path / "it's $gone/bin/python"
    if fate == "without skillgate":
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", python.parent.parent], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.executable", str(python))
        patch.setattr("skillgate.__file__", str(python.with_name("skillgate.py")))
        repo.run("init", *FLAGS, "--git-hook")

    refused = repo.stage().shell("git", "commit", "-m", "x")
    assert (refused.code, len(refused.err.splitlines())) == (1, 3)
    assert all(words in refused.err for words in (str(python), "skillgate init --git-hook", f"delete {HOOK}"))
    doctor = repo.run("doctor")
    assert (doctor.code, "FAIL  hook" in doctor.out, "skillgate init --git-hook" in doctor.out) == (2, True, True)

    assert "Mended" in repo.run("init", "--git-hook").out
    assert "ok    hook" in repo.run("doctor").out
    assert repo.shell("git", "commit", "-m", "x").code == 0
    assert "description-cut" in repo.describe("Cut #here").stage().shell("git", "commit", "-m", "x").err


@tools.posix_only
def test_a_hook_of_the_last_release_is_diagnosed_mended_and_removed(repo):
    repo.run("init", *FLAGS, "--git-hook")
    script = repo.read(HOOK)
    assert "FAIL  hook" in repo.write(HOOK, OLD_HOOK.format("/gone/python")).run("doctor").out
    assert (repo.run("init", "--git-hook").code, repo.read(HOOK)) == (0, script)
    repo.write(HOOK, OLD_HOOK.format("'/is gone/python'")).run("init", "--remove")
    assert not (repo.path / HOOK).exists()
