import json
import tomllib

import pytest
import yaml

from skillgate.catalog.project import whole_project
from tests import tools
from tests.repo import FILL, GOOD

FLAGS = ("--repo", "https://github.com/owner/skillgate.git", "--rev", "1234567")
ENTRY = {"repo": FLAGS[1], "rev": "1234567", "hooks": [{"id": "skillgate"}]}
CONFIG, WORKFLOW = ".pre-commit-config.yaml", ".github/workflows/skillgate.yml"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a remark",
        "repos:\n",
        "repos: []  # none yet\nfail_fast: true\n",
        "fail_fast: true",
        "# ours\nrepos:\n-   repo: meta # why\n    hooks:\n    -   id: identity\n\n# for the bot\nci:\n    skip: []\n",
        "shared: &meta {repo: meta, hooks: [{id: identity}]}\nrepos:\n  - *meta\nfail_fast: true\n",
        "---\nfail_fast: true\n...\n",
        "repos:\n- repo: meta\n  hooks: [{id: identity}]\n...\n",
        "  fail_fast: true\n",
        "  repos:\n    - repo: meta\n      hooks: [{id: identity}]\n  fail_fast: true\n",
        "repos:\n  - repo: meta\n    # - id: skillgate\n    hooks: [{id: identity}]\n",
        "\ufeffrepos:\r\n  - repo: meta\r\n    hooks: [{id: skillgate-lint}]",
    ],
)
def test_what_the_user_wrote_is_kept_and_a_second_call_changes_nothing(repo, text):
    assert repo.write(CONFIG, text).run("init", *FLAGS).code == 0
    old = yaml.safe_load(text) or {}
    assert yaml.safe_load(repo.read(CONFIG)) == {**old, "repos": [*(old.get("repos") or []), ENTRY]}
    lines = iter(repo.read(CONFIG).splitlines())
    assert all(line in lines for line in text.replace(" []  #", "  #").splitlines())
    before = repo.files()
    assert repo.run("init", *FLAGS).code == 0
    assert repo.files() == before


def test_added_lines_end_as_the_files_own_do(repo):
    repo.write(CONFIG, "repos:\r\n  - repo: meta\r\n    hooks: [{id: identity}]\r\n")
    repo.run("init", *FLAGS)
    assert repo.read(CONFIG).endswith("    hooks:\r\n      - id: skillgate\r\n")


def test_the_workflow_names_the_agents_that_the_action_has_to_install(repo):
    repo.configure('runner = ["gemini", "claude"]').run("init", *FLAGS)
    inputs = yaml.safe_load(repo.read(WORKFLOW))["jobs"]["skillgate"]["steps"][1]["with"]
    assert (inputs["runner"], inputs["api-key"]) == ("gemini, claude", "${{ secrets.GEMINI_API_KEY }}")


def test_the_workflow_checks_the_pushes_to_the_default_branch(repo):
    repo.commit().git("branch", "--move", "trunk")
    clone = repo.clone()
    clone.git("switch", "--create", "add-the-gate")
    clone.run("init", *FLAGS)
    assert "branches: [trunk]\n" in clone.read(WORKFLOW)


def test_the_workflow_names_the_action_and_an_existing_one_stays(repo):
    repo.run("init", *FLAGS)
    assert yaml.safe_load(repo.read(WORKFLOW))["jobs"]["skillgate"]["steps"][1]["uses"] == "owner/skillgate@1234567"
    assert "runs no check" in repo.write(WORKFLOW, "mine").run("init", *FLAGS).out
    assert repo.read(WORKFLOW) == "mine"


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("repos: [", FLAGS, "not valid YAML"),
        ("repos: [{repo: meta}]", FLAGS, "by hand"),
        ("{fail_fast: true}", FLAGS, "by hand"),
        ("- a list", FLAGS, "by hand"),
        ("repos: 5", FLAGS, "by hand"),
        ("repos:\n- repo: local\n  entry: |\n    run\n    # this is text\n", FLAGS, "by hand"),
        ("", FLAGS[:2], "--rev"),
        ("", ("--repo", "https://name:secret@git.example/s", "--rev", "v1"), "holds a login"),
    ],
)
def test_a_refusal_changes_nothing(repo, text, flags, words):
    done = repo.write(CONFIG, text).run("init", *flags)
    assert (done.code, repo.files()) == (2, {CONFIG: text.encode()})
    assert words in done.err


@pytest.mark.parametrize(
    ("name", "text", "parse"),
    [
        (CONFIG, "repos: [{repo: meta}]", yaml.safe_load),
        ("prek.toml", 'repos = [{ repo = "meta" }]', lambda entry: tomllib.loads(f"x = {entry}")["x"]),
        (
            "pyproject.toml",
            '[[tool.prek.repos]]\nhooks = [{\n id = "a",\n}]',
            lambda entry: tomllib.loads(f"x = {entry}")["x"],
        ),
    ],
)
def test_the_entry_to_add_by_hand_is_in_the_files_own_format(repo, name, text, parse):
    done = repo.write(name, text).run("init", *FLAGS)
    assert (done.code, repo.files()) == (2, {name: text.encode()})
    assert parse(done.err.partition("run init again: ")[2]) == ENTRY


@pytest.mark.parametrize(
    ("step", "is_a_gate"),
    [
        ("run: make  # skillgate check comes later", False),
        ("run: |\n          # skillgate check\n          make", False),
        ("{run: pre-commit run -a, env: {SKIP: skillgate}}", False),
        ("run: skillgate record --all", False),
        ("run: python -m skillgate check --base origin/main", True),
        ("uses: owner/skillgate@v1", True),
    ],
)
def test_only_a_workflow_that_checks_is_there_already(repo, step, is_a_gate):
    repo.write(".github/workflows/ci.yml", f"# Try skillgate check.\njobs:\n  a:\n    steps:\n      - {step}\n")
    out = repo.run("init", *FLAGS).out
    assert ("is there already" in out, WORKFLOW in repo.files()) == (is_a_gate, not is_a_gate)


@tools.posix_only
@pytest.mark.parametrize(
    ("script", "mode", "is_installed"),
    [
        ("skillgate check --staged", 0o755, True),
        ("# skillgate check --staged", 0o755, False),
        ("skillgate check --staged", 0o644, False),
    ],
    ids=["runs", "commented out", "not executable"],
)
def test_doctor_sees_whether_git_runs_the_gate(repo, script, mode, is_installed):
    repo.write(".git/hooks/pre-commit", f"#!/bin/sh\n{script}\n")
    (repo.path / ".git/hooks/pre-commit").chmod(mode)
    assert ("no commit here is checked" not in repo.run("doctor").out) == is_installed


def test_stray_eval_sets_are_proposed_and_bare_skills_named(repo):
    cases = json.dumps([{"query": FILL, "should_trigger": True}])
    for name in ("one", "two", "three", "bare"):
        repo.describe(GOOD, f"skills/{name}")
    repo.write("testing/one/cases.json", cases).write("skills/two/qa/set.json", cases).write("data/x.json", "[]")
    repo.write("tests/all.yaml", "skills:\n  three: {should_trigger: [a]}\n")
    out = repo.run("init", *FLAGS).out
    [line] = [line.strip() for line in out.splitlines() if "evals = " in line]
    assert line == 'evals = ["testing/{name}/cases.json", "tests/all.yaml", "{dir}/qa/set.json"]'
    assert "skillgate draft skills/bare" in out
    assert [skill["positives"] for skill in repo.configure(line).run("list", "--format", "json").json["skills"]] == [
        0,
        1,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("skillgate.toml", ""),
        ("skillgate.toml", "\ufeff# ours\r\nprobes = 5"),
        ("skillgate.toml", 'probes = 5\n[model]\nclaude = "theirs"\n'),
        ("skillgate.toml", 'on-no-evals = "draft"\n[eval-keys]\nquery = ["ask"]\n'),
        ("pyproject.toml", '[tool.skillgate] # ours\nprobes = 5\n\n[project]\nname = "x"\n'),
        ("pyproject.toml", '[project]\nname = "x"\ndependencies = ["skillgate-hook"]\n'),
    ],
)
def test_drafting_and_recording_are_turned_on_and_no_setting_is_lost(repo, name, text):
    before = whole_project(str(repo.write(name, text).path)).settings
    repo.run("init", *FLAGS)
    after = whole_project(str(repo.path)).settings
    assert (after.on_no_evals, after.record_on_commit, after.probes) == ("draft", True, before.probes)
    assert set(text.splitlines()) <= set(repo.read(name).splitlines())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("skillgate.toml", 'on-no-evals = "warn"\nrecord-on-commit = false'),
        ("pyproject.toml", "[tool]\nskillgate.probes = 5"),
    ],
)
def test_a_choice_that_was_made_and_a_layout_that_it_cannot_edit_stay(repo, name, text):
    assert repo.write(name, text).run("init", *FLAGS).code == 0
    assert (repo.files().keys(), repo.read(name)) == ({name, CONFIG, WORKFLOW}, text)


def test_with_pre_commit_at_hand_that_is_the_advice(repo):
    assert "  pre-commit install\n" in repo.run("init", *FLAGS).out
    assert repo.shell("pre-commit", "install").code == 0
    assert "pre-commit install" not in repo.run("init", *FLAGS).out


def test_a_plain_hook_that_pre_commit_has_moved_aside_still_counts(repo):
    repo.run("init", *FLAGS, "--git-hook")
    assert repo.write(CONFIG, "repos: []").shell("pre-commit", "install").code == 0
    assert "ok    hook" in repo.run("doctor").out


def test_the_plain_hook_needs_no_path_and_imports_nothing_of_the_repository(repo):
    assert [repo.run("init", *FLAGS, "--git-hook").code for _ in range(2)] == [0, 0]
    assert CONFIG not in repo.files()
    tools.take_off_path("skillgate")
    done = repo.write("click.py", "1/0").describe("Cut #here").stage().shell("git", "commit", "-m", "x")
    assert (done.code, "description-cut" in done.err) == (1, True)


def test_a_hook_of_the_users_or_a_shared_folder_of_hooks_is_left_alone(repo):
    done = repo.write(".git/hooks/pre-commit", "mine").run("init", *FLAGS, "--git-hook")
    assert (done.code, repo.read(".git/hooks/pre-commit"), "check --staged" in done.err) == (2, "mine", True)
    repo.git("config", "core.hooksPath", "shared")
    assert (repo.run("init", *FLAGS, "--git-hook").code, repo.files()) == (2, {})
