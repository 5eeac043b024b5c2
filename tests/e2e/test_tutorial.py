"""The tutorial's commands, typed into the shell of `make practice`, print what the page shows."""

import sys

import pytest
import yaml

from fixtures import sandbox
from tests import manual, tools
from tests.repo import Repo

pytestmark = [tools.posix_only, pytest.mark.xdist_group("manual")]


@pytest.fixture
def remote(tmp_path_factory, tmp_path, repo):
    """The reader's repository, as it would be pushed."""
    followed, _ = manual.tutorial(tmp_path_factory.getbasetemp())
    repo.git("clone", str(followed), str(tmp_path / "remote"))
    pushed = Repo(tmp_path / "remote")
    pushed.git("branch", "main", "origin/main")
    return pushed


def pull_request_job(runner, remote):
    """The step of the workflow that `init` wrote, in a repository that has no secret, with no comment."""
    [job] = yaml.safe_load(remote.read(".github/workflows/skillgate.yml"))["jobs"].values()
    assert job["steps"][-1] == {
        "uses": "your-org/skillgate@main",
        "with": {"api-key": "${{ secrets.ANTHROPIC_API_KEY }}", "comment": True, "cache": True},
    }
    head = remote.git("rev-parse", "reword")
    event = {"pull_request": {"base": {"ref": "main"}, "head": {"ref": "reword", "sha": head}}}
    return runner.job(remote, "pull_request", event, head)


def test_each_command_prints_what_the_page_shows(tmp_path_factory):
    _, typed = manual.tutorial(tmp_path_factory.getbasetemp())
    for step, output in typed:
        assert manual.shows(step, output), f"{step.command}\n{output}"


def test_the_workflows_job_is_green_and_prints_what_the_pages_check_does(runner, remote):
    [check] = [step for step in manual.steps(manual.text_of("tutorial.md")) if "--mode replay" in step.command]
    done = pull_request_job(runner, remote)
    assert (done.returncode, done.outputs["verdict"]) == (0, "pass")
    assert done.stdout == check.shown


def test_without_the_new_recording_the_job_is_unmeasured(runner, remote):
    remote.git("restore", "--source", "main", ".skillgate")
    remote.commit()
    done = pull_request_job(runner, remote)
    assert (done.returncode, done.outputs["verdict"]) == (3, "unmeasured")


def test_the_practice_shell_is_empty_has_none_of_the_users_logins_and_leaves_nothing(tmp_path):
    own = {"ANTHROPIC_API_KEY": "the-users-own", "CLAUDE_CODE_OAUTH_TOKEN": "the-users-own", "TMPDIR": str(tmp_path)}
    typed = 'env; echo "files:" *; echo note > note.txt'
    done = Repo(tools.ROOT, own).shell(sys.executable, "-m", "fixtures.practice", input=typed)
    assert "the-users-own" not in done.out
    assert f"ANTHROPIC_API_KEY={sandbox.DUMMY_KEY}\n" in done.out
    assert "ANTHROPIC_BASE_URL=http://127.0.0.1:" in done.out
    assert done.out.endswith("files: *\n")
    assert list(tmp_path.iterdir()) == []
