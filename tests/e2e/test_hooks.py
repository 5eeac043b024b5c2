"""Real `git commit` and `git push`, through pre-commit, prek, lefthook and the plain hooks."""

import re
import shutil
import sys

import pytest

from fixtures import sandbox
from tests import managers, tools
from tests.managers import commit, said, with_keywords
from tests.manifests import MARKETPLACE, entry, marketplace
from tests.repo import DAMAGED, FILL, HARMLESS, SIGN, Repo

# The tests share one installation of the hook. Those of test_commit_hook.py need none.
pytestmark = [pytest.mark.programs, pytest.mark.xdist_group("hooks")]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """skillgate as a git repository, and a place for pre-commit's environments."""
    folder = tmp_path_factory.mktemp("source")
    environment = sandbox.bare(folder / "env")
    tools.copy_source(folder / "skillgate")
    for command in (["init"], ["add", "."], ["commit", "-m", "source"]):
        sandbox.git(folder / "skillgate", environment, *command)
    return folder / "skillgate", sandbox.git(folder / "skillgate", environment, "rev-parse", "HEAD")


@pytest.fixture
def framework(light, source, monkeypatch):
    for name, value in {**tools.PIP_OFFLINE, "PRE_COMMIT_HOME": str(source[0].parent / "home")}.items():
        monkeypatch.setenv(name, value)
    light.run("init", "--repo", source[0], "--rev", source[1])
    return light.commit()


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda repo: repo.write(MARKETPLACE, marketplace(entry(skills=["./other"]))), 1, "leaves it out"),
        (lambda repo: repo.git("rm", ".agents/skills/pdf"), 0, "no longer leads to it"),
        (lambda repo: repo.write("skills/pdf/agents/openai.yaml", "policy: {products: [chatgpt]}"), 0, "turns it off"),
    ],
    ids=["manifest", "link", "policy"],
)
def test_the_hook_wakes_when_no_skill_file_changes(framework, change, code, words):
    framework.write(MARKETPLACE, marketplace(entry())).describe("Other.", "other")
    framework.link(".agents/skills/pdf", "../../skills/pdf").commit()
    framework.shell("pre-commit", "install")
    change(framework)
    done = commit(framework.stage())
    assert (done.code, words in said(done)) == (code, True)


def test_git_commit_refuses_damage_and_a_clone_agrees(framework):
    framework.write("skillgate.toml", "record-on-commit = true").cases({FILL: True, SIGN: True}).commit()
    framework.shell("pre-commit", "install")
    refused = commit(framework.describe(DAMAGED), "-a")
    assert (refused.code, "regression" in said(refused)) == (1, True)
    assert framework.record().runs == 0
    damage = framework.commit().git("rev-parse", "HEAD")
    framework.git("branch", "damage")
    framework.git("reset", "--hard", "HEAD~1")

    managers.assert_carried(framework, commit(framework.describe(HARMLESS), "skills/pdf/SKILL.md"))

    clone = framework.clone()
    clone.shell("pre-commit", "install")
    for ref, code in ((damage, 1), ("origin/main", 0)):
        clone.git("reset", "--hard", f"{damage}~1")
        clone.git("checkout", ref, "--", "skills")
        clone.git("restore", "--source", ref, "--", ".skillgate")
        assert "unmeasured" in said(commit(clone))  # the recording lies there, but is not staged
        done = commit(clone.stage())
        assert (done.code, "replay" in said(done)) == (code, True)


@pytest.fixture
def quick_framework(framework):
    return managers.gated_by_keywords(framework.write("skillgate.toml", "")).commit()


def lose_a_keyword(repo):
    return with_keywords(repo, "forms")


def gain_a_keyword(repo):
    return with_keywords(repo, "forms, lease, stamp")


def test_all_files_catches_what_went_around_the_hook(framework):
    assert framework.recorded().offline.shell("pre-commit", "run", "--all-files").code == 0
    framework.describe(DAMAGED)
    assert "not staged" in framework.offline.shell("pre-commit", "run", "--all-files").out
    assert "unmeasured" in framework.commit().offline.shell("pre-commit", "run", "--all-files").out
    assert framework.record("--all").code == 1
    done = framework.commit().offline.shell("pre-commit", "run", "--all-files")
    assert (done.code, "regression" in done.out) == (1, True)


def test_a_range(quick_framework):
    lose_a_keyword(gain_a_keyword(quick_framework).commit()).commit()
    for start, end, code in (("HEAD~2", "HEAD~1", 0), ("HEAD~1", "HEAD", 1)):
        assert quick_framework.shell("pre-commit", "run", "--from-ref", start, "--to-ref", end).code == code


def test_both_hooks_run(quick_framework):
    config = ".pre-commit-config.yaml"
    quick_framework.write(config, quick_framework.read(config) + "      - id: skillgate-lint\n").commit()
    lose_a_keyword(quick_framework).describe("Cut #here", "skills/cut").describe("x #y", "fixtures/sample").stage()
    done = quick_framework.shell("pre-commit", "run")
    assert (done.code, done.out.count("Failed"), done.out.count("description-cut")) == (1, 2, 2)
    assert "regression" in done.out


def plain_hooks(repo):
    for name in ("pre-commit", "pre-push"):
        shutil.copy(tools.ROOT / "hooks" / name, repo.path / ".git/hooks")


@pytest.mark.parametrize("kind", ["framework", "plain"])
def test_a_push_is_judged_by_what_is_pushed(quick_framework, kind):
    repo = quick_framework
    repo.shell("pre-commit", "install", "-t", "pre-push") if kind == "framework" else plain_hooks(repo)
    managers.assert_pushes_are_judged(repo)


def test_the_manuals_snippet_works_under_lefthook(repo):
    manual = (tools.ROOT / "docs/setup.md").read_text(encoding="utf-8").partition("For lefthook")[2]
    script = re.search("`(.*?)`", manual)[1]
    repo.write("lefthook.yml", re.search("```yaml\n(.*?)```", manual, re.DOTALL)[1])
    repo.write(script, (tools.ROOT / "hooks/pre-push").read_bytes())
    (repo.path / script).chmod(0o755)
    tools.put_on_path(lefthook=sandbox.installed("lefthook"))
    assert managers.gated_by_keywords(repo).commit().shell("lefthook", "install").code == 0
    managers.assert_commits_are_judged(repo)
    managers.assert_pushes_are_judged(repo)


@pytest.fixture
def prek(repo, source):
    """It makes the hook's environment with uv, from the downloaded wheels and the tests' own Python."""
    tools.put_on_path(prek=sandbox.installed("prek"), uv=sandbox.installed("uv"), python3=sys.executable)
    repo.variables |= {"PREK_HOME": str(source[0].parent / "prek"), **tools.UV_OFFLINE}
    return managers.gated_by_keywords(repo)


THEIR_TOML = (
    'repos]]\nrepo = "local"\nhooks = [{ id = "a", name = "THEIR-HOOK", entry = "cat", language = "system" }]\n'
)
THEIR_YAML = "repos:\n- repo: local\n  hooks: [{id: a, name: THEIR-HOOK, entry: cat, language: system}]\n"
PREK_CONFIGS = {
    "prek.toml": f"[[{THEIR_TOML}",
    ".pre-commit-config.yaml": THEIR_YAML,
    ".pre-commit-config.yml": THEIR_YAML,
    "pyproject.toml": f"[[tool.prek.{THEIR_TOML}\n[tool.ruff]\nline-length = 99",
    "Cargo.toml": f"[[workspace.metadata.prek.{THEIR_TOML}",
}


@pytest.mark.parametrize("name", PREK_CONFIGS)
def test_under_prek_the_gate_runs_beside_the_users_own_hooks(prek, source, name):
    prek.write(name, PREK_CONFIGS[name])
    done = prek.run("init", "--repo", source[0], "--rev", source[1])
    assert (PREK_CONFIGS.keys() & prek.files().keys(), f"Added the hook to {name}" in done.out) == ({name}, True)
    assert ("  prek install\n" in done.out) == (name != ".pre-commit-config.yaml")
    assert prek.commit().shell("prek", "install").code == 0
    managers.assert_commits_are_judged(prek)
    assert "THEIR-HOOK" in said(commit(prek.write("notes.md", "x").stage()))


def test_prek_judges_pushes_and_takes_the_lint_hook(prek, source):
    prek.run("init", "--repo", source[0], "--rev", source[1])
    prek.write(".pre-commit-config.yaml", prek.read(".pre-commit-config.yaml") + "      - id: skillgate-lint\n")
    assert prek.commit().shell("prek", "install", "-t", "pre-push").code == 0
    managers.assert_pushes_are_judged(prek)
    done = prek.write("skills/pdf/train_queries.json", "[").stage().shell("prek", "run", "skillgate-lint")
    assert (done.code, "evals-unreadable" in done.out) == (1, True)


def test_with_two_configs_the_one_that_git_runs_is_edited(repo, source):
    repo.write("prek.toml", PREK_CONFIGS["prek.toml"]).write(".pre-commit-config.yaml", THEIR_YAML)
    repo.shell("pre-commit", "install")
    assert "no commit here is checked" in repo.run("doctor").out
    assert "Added the hook to .pre-commit-config.yaml" in repo.run("init", "--repo", source[0], "--rev", source[1]).out


@pytest.mark.parametrize("how", [["-a"], ["skills/pdf/SKILL.md"]])
def test_the_plain_hook_sees_the_index_that_git_commits(repo, tmp_path, how):
    plain_hooks(repo.skill(extra="triggers: [forms, lease]\n").commit())
    repo.git("worktree", "add", str(tmp_path / "linked"))
    for checkout in (repo, Repo(tmp_path / "linked")):
        assert "regression" in said(commit(lose_a_keyword(checkout), *how))
        assert commit(checkout.write("a", "a"), "--allow-empty").code == 0
        assert commit(gain_a_keyword(checkout), *how).code == 0


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_installed_outside_the_checkout(repo, source, tmp_path, kind):
    def uv(*arguments):
        done = Repo(tmp_path, tools.UV_OFFLINE).shell(sandbox.installed("uv"), *arguments)
        assert done.code == 0, done.err

    python = tmp_path / "venv" / sandbox.installed("python").relative_to(sys.prefix)
    uv("venv", "venv")
    if kind == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, source[0])
    uv("pip", "install", "--python", python, next(tmp_path.glob("*.whl"), f"git+{source[0].as_uri()}"))
    installed = python.with_stem("skillgate")
    done = repo.skill().shell(installed, "check", "--format", "html")
    assert (done.code, "<style>" in done.out) == (3, True)
    assert "pip install" in repo.shell(installed, "mcp").err
    done = repo.shell(installed, "init")
    if kind == "wheel":
        assert (done.code, "--repo" in done.err) == (2, True)
    else:
        assert source[1] in repo.read(".pre-commit-config.yaml")
