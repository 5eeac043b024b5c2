"""What the hook does only in a real `git commit`: it records, it has a time limit, and it ends with git."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import replace

import psutil
import pytest

from fixtures import sandbox
from fixtures.scripted_api import Reply, word_overlap
from tests import drafts, managers, tools, topics
from tests.managers import assert_carried, commit, said
from tests.repo import CASES, DAMAGED, GOOD, HARMLESS, LIGHT, RECORDING, Repo

pytestmark = tools.posix_only

SKILL, DRAFTED = "skills/pdf/SKILL.md", "skills/pdf/evals/triggers.json"
OTHER = f"{GOOD} Needs no account."
FRAMEWORK = """\
repos:
- repo: local
  hooks:
  - {id: gate, name: gate, entry: skillgate check --staged, language: system, require_serial: true, verbose: true}
"""
LEFTHOOK = "pre-commit:\n  commands:\n    skillgate: {run: skillgate check --staged}\n"
MANAGERS = ["pre-commit", "prek", "lefthook"]


def hook(repo, name, script):
    repo.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
    (repo.path / ".git/hooks" / name).chmod(0o755)
    return repo


def install(repo, manager="git"):
    repo.configure("record-on-commit = true")
    if manager == "git":
        shutil.copy(tools.ROOT / "hooks/pre-commit", repo.path / ".git/hooks")
        return repo.commit()
    tools.put_on_path(**{manager: sandbox.installed(manager)})
    repo.write(".pre-commit-config.yaml", FRAMEWORK).write("lefthook.yml", LEFTHOOK).commit()
    assert repo.shell(manager, "install").code == 0
    return repo


def aborted(repo, *args):
    """The hook passes, and git then finds the message empty."""
    done = repo.shell("git", "commit", "-m", "", *args)
    assert (done.code, "Added to the commit" in said(done)) == (1, True)


def committed(repo):
    return repo.git("show", "--format=", "--name-only", "--no-renames").split()


def edit_the_recording(repo):
    """It still means the same."""
    return repo.write(RECORDING, json.dumps(json.loads(repo.read(RECORDING)), indent=7)).read(RECORDING)


@pytest.fixture
def group(repo, api):
    """With the SDK of `light`."""
    api.model = topics.model()
    return repo.configure(LIGHT).connect(api)


@pytest.fixture
def gated(light):
    return install(light)


@pytest.fixture
def undrafted(group, api):
    """An edit of a skill that has no eval set."""
    api.model = drafts.model()
    install(group.configure('on-no-evals = "draft"').describe(topics.description("a", "b")))
    return group.describe(topics.description("a", "b", "c"))


def test_each_way_to_commit_carries_the_recording_and_the_branch_replays(gated):
    gated.git("switch", "-c", "topic")
    gated.git("config", "alias.save", "commit --all")
    ways = [["commit", "--include", SKILL], ["-C", "skills/pdf", "commit", "SKILL.md"], ["save"]]
    for number, way in enumerate(ways):
        done = gated.describe(f"{GOOD} Version {number}.").shell("git", *way, "-m", "edit")
        assert gated.shell("git", "diff-index", "--quiet", "HEAD").code == 0
        assert_carried(gated, done)
        assert committed(gated) == [RECORDING, SKILL]
    assert_carried(gated, done, "main")


@pytest.mark.parametrize("manager", ["git", *MANAGERS])
def test_the_first_try_succeeds_and_records_the_staged_text(light, manager):
    managers.assert_commits_are_recorded(install(light, manager))


def test_a_first_commit(repo, api):
    repo.connect(api).skill().configure(LIGHT).configure("record-on-commit = true")
    shutil.copy(tools.ROOT / "hooks/pre-commit", repo.path / ".git/hooks")
    assert_carried(repo, commit(repo.stage()), "0000000")


def test_a_linked_worktree(gated, tmp_path):
    gated.git("worktree", "add", str(tmp_path / "linked"))
    linked = Repo(tmp_path / "linked", gated.variables)
    assert_carried(linked, commit(linked.describe(HARMLESS), SKILL))
    assert RECORDING not in gated.files()


@pytest.mark.parametrize("first", [[], ["--no-verify"]], ids=["recorded", "unrecorded"])
def test_an_amended_commit_replays_against_its_parent(gated, first):
    assert commit(gated.describe(HARMLESS), "-a", *first).code == 0
    assert_carried(gated, commit(gated.describe(OTHER), "-a", "--amend"))


def test_a_renamed_skill_takes_its_recording_along(gated):
    gated.recorded().git("mv", "skills/pdf", "skills/forms")
    assert_carried(gated, commit(gated.describe(GOOD, "skills/forms"), "skills"))
    assert gated.git("ls-files", ".skillgate") == ".skillgate/skills+forms.json"


def test_a_merge_of_edits_made_apart(group):
    topics.add(group, "skills/a", "a")
    topics.add(group, "skills/b", "b")
    install(group).recorded().git("switch", "-c", "topic")
    assert group.describe(topics.description("a", "x"), "skills/a").record().code == 0
    group.commit().git("switch", "main")
    assert group.describe(topics.description("b", "y"), "skills/b").record().code == 0
    group.commit().git("merge", "--no-commit", "topic")
    assert_carried(group, group.using(GIT_EDITOR=":").shell("git", "merge", "--continue"), "HEAD~2")


def test_a_case_that_is_added_after_an_edit_on_the_branch_is_recorded(gated):
    gated.git("switch", "-c", "topic")
    assert gated.describe(HARMLESS).record().code == 0
    gated.commit().cases({**CASES, "sign my lease": True})
    assert_carried(gated, commit(gated, "-a"), "main")


def test_any_other_added_case_needs_no_agent(gated):
    done = commit(gated.recorded().cases({**CASES, "sign my lease": True}).offline, "-a")
    assert (done.code, "The recording lacks 1 of the cases" in said(done)) == (0, True)


def test_an_edit_of_the_body_does_not_pay_for_earlier_commits(gated, api):
    gated.git("switch", "-c", "topic")
    done = commit(gated.describe(HARMLESS).commit().describe(HARMLESS, body="More."), "-a")
    assert (done.code, committed(gated), api.requests) == (0, [SKILL], [])


def test_a_refusal_does_not_pay_for_the_bases_that_only_a_recording_needs(group, api):
    about = [f"t{number}" for number in range(10)]
    topics.add(group, "skills/pdf", *about)
    install(group).git("switch", "-c", "topic")
    on_main = topics.description(*about)
    assert_carried(group, commit(group.describe(f"{on_main} Quickly."), "-a"))
    api.requests.clear()
    done = commit(group.describe(topics.description(*about[1:])), "-a")
    assert (done.code, "1 regression" in said(done), "gainst main" in said(done)) == (1, True, False)
    asked = Counter(request.listing["pdf"] for request in api.requests if request.query == topics.query("t0"))
    assert asked[on_main] < asked[f"{on_main} Quickly."] - 2


def test_a_drafted_set_is_carried_after_an_aborted_try(undrafted):
    aborted(undrafted, "-a")
    assert_carried(undrafted, commit(undrafted, "-a"))
    assert committed(undrafted) == [RECORDING, SKILL, DRAFTED]


def test_the_users_own_set_is_neither_staged_nor_overwritten(undrafted):
    before = undrafted.cases(topics.cases("a")).files()
    done = commit(undrafted, "-a")
    assert (done.code, committed(undrafted), undrafted.files()) == (0, [SKILL], before)
    assert f"unstaged changes to {DRAFTED}" in said(done)


def test_what_an_aborted_try_left_is_replaced(gated):
    aborted(gated.describe(HARMLESS), SKILL)
    assert_carried(gated, commit(gated.describe(OTHER), SKILL))


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_an_aborted_try_can_be_repeated_under_a_framework(light, manager):
    aborted(install(light.recorded(), manager).describe(HARMLESS), SKILL)
    assert_carried(light, commit(light, SKILL))


def test_a_recording_that_was_made_by_hand_and_not_staged_is_carried(gated):
    assert gated.describe(HARMLESS).record().code == 0
    assert_carried(gated, commit(gated, "-a"))


def test_an_acceptance_is_carried_until_its_loss_is_repaired(gated):
    gated.recorded().git("switch", "-c", "topic")
    assert gated.describe(DAMAGED).record("--accept", "no more signing").code == 0
    assert_carried(gated, commit(gated, "-a"))
    assert "no more signing" in gated.read(RECORDING)
    assert_carried(gated, commit(gated.describe(HARMLESS), "-a"), "main")
    assert "no more signing" not in gated.read(RECORDING)


def test_a_partial_commit_leaves_what_else_is_staged(gated):
    edited = edit_the_recording(gated.recorded())
    done = commit(gated.write("notes.md", "x").stage().describe(HARMLESS), SKILL)
    assert_carried(gated, done, left=f"M  {RECORDING}\nA  notes.md")
    assert gated.read(RECORDING) == edited


@pytest.mark.parametrize("manager", ["git", *MANAGERS])
def test_unstaged_edits_to_a_recording_are_neither_staged_nor_lost(light, manager):
    install(light.recorded(), manager)
    # lefthook puts aside only files that are partly staged.
    light.write(RECORDING, light.read(RECORDING) + "\n").describe(HARMLESS).stage()
    edited = edit_the_recording(light)
    before = light.describe(OTHER).files()
    done = commit(light)
    assert (done.code, light.files()) == (0, before)
    assert light.git("show", f"HEAD:{RECORDING}") != edited
    if manager in ("pre-commit", "prek"):
        assert f"unstaged changes to {RECORDING}" in said(done)
        assert "skillgate record skills/pdf --base" in said(done)
    else:
        assert_carried(light, done, left=f"M {RECORDING}\n M {SKILL}")


def test_nothing_is_written_through_a_link(gated):
    before = gated.write("elsewhere/note", "").link(".skillgate", "elsewhere").commit().describe(HARMLESS).files()
    done = commit(gated, "-a")
    assert (done.code, "a link or a submodule" in said(done), gated.files()) == (0, True, before)


def test_ignored_recordings_are_not_forced_in(gated):
    before = gated.write(".gitignore", ".skillgate/\n").commit().describe(HARMLESS).files()
    done = commit(gated, "-a")
    assert (done.code, committed(gated), gated.files()) == (0, [SKILL], before)
    assert f"git ignores {RECORDING}" in said(done)


def test_a_refused_or_unmeasured_commit_writes_nothing(gated):
    before = (
        gated.skill("Bake fresh cakes.", "skills/cake", {"bake fresh buns": True}).describe(DAMAGED).stage().files()
    )
    staged = gated.git("write-tree")
    for repo, words in ((gated.offline, "2 unmeasured"), (gated, "1 regression, 1 pass")):
        done = commit(repo)
        assert (done.code, words in said(done), "CI cannot replay" in said(done)) == (1, True, False)
        assert (gated.files(), gated.git("write-tree")) == (before, staged)


def test_without_the_setting_a_commit_only_gives_advice(light):
    before = hook(light, "pre-commit", "skillgate check --staged").describe(HARMLESS).files()
    done = commit(light, "-a")
    assert (done.code, "CI cannot replay" in said(done), light.files()) == (0, True, before)


def test_no_other_caller_writes(light):
    before = install(light, "pre-commit").describe(HARMLESS).stage().files()
    assert light.shell("pre-commit", "run").code == 0
    assert (
        light.using(GIT_INDEX_FILE=".git/index").shell("git", "-c", "alias.x=!skillgate check --staged", "x").code == 0
    )
    done = commit(hook(hook(light, "pre-commit", ""), "commit-msg", "skillgate check --staged; exit 1"))
    assert ("1 pass" in said(done), light.files()) == (True, before)


# Prints the limit that a check would have.
PRINT_MAX_TIME = """\
import sys
from skillgate.changes.snapshots import take
from skillgate.cli.hook import called_by_git
from skillgate.gate.request import Request
from skillgate.repo.git import Repository
flags = {"max_time": float(sys.argv[1]) if sys.argv[1:] else None}
snapshots = take(Repository(), base=None, head=None, staged=True, flags=flags)
with called_by_git(snapshots, Request(staged=True, flags=flags)) as (snapshots, request):
    print(snapshots.settings.max_time, request.in_commit, request.flags == flags)
"""


@pytest.mark.parametrize(
    ("setting", "flag", "variables", "has_terminal", "seconds"),
    [
        ("", "", {}, False, 100),
        ("", "", {"CI": "false"}, False, 100),
        ("", "", {"CI": "true"}, False, None),
        ("", "", {}, True, None),
        ("max-time = 0", "", {}, False, 0),
        ("", "500", {}, False, 500.0),
    ],
)
def test_the_default_of_max_time(repo, setting, flag, variables, has_terminal, seconds):
    import pty

    repo.configure(setting).write("limit.py", PRINT_MAX_TIME).stage()
    ours, theirs = pty.openpty()

    def take_the_terminal():
        if has_terminal:
            os.login_tty(theirs)
        else:
            os.setsid()

    hook(repo, "pre-commit", f"{sys.executable} limit.py {flag} > limit.txt")
    repo.using(**variables).shell("git", "commit", "-qm", "edit", preexec_fn=take_the_terminal)
    os.close(ours)
    os.close(theirs)
    assert repo.read("limit.txt") == f"{seconds} True True\n"
    assert repo.shell(sys.executable, "limit.py", start_new_session=True).out.endswith(" False True\n")


def test_a_commit_that_runs_out_of_time_resumes_with_the_same_command(light, api):
    install(light.configure("max-time = 5\nworkers = 1")).describe(HARMLESS)
    # The third run outlasts the limit, but not the time that is left to runs under way.
    api.model = lambda request: replace(word_overlap(request), delay=5 * (len(api.requests) == 3))
    head = light.git("rev-parse", "HEAD")
    stopped = light.shell("git", "commit", "-qam", "edit")
    assert (stopped.code, light.git("rev-parse", "HEAD")) == (1, head)
    assert "max-time (5 s) was reached" in said(stopped)
    assert "the same git commit command" in said(stopped)

    paid = len(api.requests)
    assert light.shell("git", "commit", "-qam", "edit").code == 0
    resumed = len(api.requests) - paid
    api.model = word_overlap
    assert resumed < light.check("--base", "HEAD~1", "--mode", "live").runs


def stuck_in_the_hook(repo, api, *command):
    """Git, once its hook waits for a reply that does not come, and the processes below it."""
    is_stuck = threading.Event()

    def model(request):
        if request.is_control:
            return word_overlap(request)
        is_stuck.set()
        return Reply("Late.", delay=600)

    api.model = model
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    git = psutil.Popen(["git", *command], cwd=repo.path, env=repo.environment, start_new_session=True, **pipes)
    assert is_stuck.wait(120)
    git.stdout.close()
    return git, git.children(recursive=True)


def assert_they_end(processes):
    def is_alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    for _ in range(200):
        if not (alive := list(filter(is_alive, processes))):
            return
        time.sleep(0.1)
    for process in alive:
        process.kill()
    pytest.fail(f"still running: {alive}")


@pytest.mark.parametrize("manager", MANAGERS)
def test_the_hook_ends_when_git_is_killed(light, api, manager):
    before = install(light, manager).describe(HARMLESS).stage().files()
    git, below = stuck_in_the_hook(light, api, "commit", "-m", "edit")
    git.kill()
    assert_they_end(below)
    assert (git.wait(), light.files()) == (-signal.SIGKILL, before)


def test_a_hook_whose_turn_comes_after_git_was_killed_spends_nothing(light, api):
    earlier = "  - {id: wait, name: wait, entry: sh -c 'echo > .git/started; sleep 1', language: system}\n"
    install(light, "pre-commit").write(".pre-commit-config.yaml", FRAMEWORK.replace("  - {", earlier + "  - {"))
    light.commit().describe(HARMLESS).stage()
    with open(light.path / ".git/output", "w") as output:
        git = psutil.Popen(["git", "commit", "-m", "edit"], cwd=light.path, env=light.environment, stderr=output)
    while git.poll() is None and not (light.path / ".git/started").exists():
        time.sleep(0.05)
    [framework] = git.children()
    git.kill()
    git.wait()
    adopter = framework.parent()
    assert_they_end([framework])
    if adopter.pid != 1 and adopter.name() != "systemd":
        pytest.skip("orphans go to a program here that could be a git client")
    assert ("has ended" in light.read(".git/output"), api.requests) == (True, [])


def test_the_hook_of_a_push_ends_with_git(light, api, tmp_path):
    shutil.copy(tools.ROOT / "hooks/pre-push", light.path / ".git/hooks")
    light.git("init", "--bare", str(tmp_path / "remote"))
    git, below = stuck_in_the_hook(light, api, "push", str(tmp_path / "remote"), "main")
    git.kill()
    assert_they_end(below)
    git.wait()


@pytest.mark.parametrize(("manager", "kill"), [("git", "kill"), ("git", "killpg"), ("lefthook", "killpg")])
def test_the_agents_end_too(live, api, manager, kill):
    install(live.configure("workers = 1"), manager).describe(HARMLESS)
    git, below = stuck_in_the_hook(live, api, "commit", "-am", "edit")
    assert any("claude" in process.name() for process in below)
    getattr(os, kill)(git.pid, signal.SIGKILL)
    assert_they_end(below)
    git.wait()
