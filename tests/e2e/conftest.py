import sys

import pytest

from fixtures import sandbox
from tests.action import TOKEN, Runner
from tests.github import GitHub
from tests.repo import Repo


@pytest.fixture(scope="session")
def runner(tmp_path_factory):
    """A machine on which the Action is installed. Its tests are in the group "action", so that they share one."""
    runner = Runner(tmp_path_factory.mktemp("runner"))
    # A pull request could bring modules of these names.
    workspace = Repo(runner.folder / "workspace", runner.environment).write("venv.py", "1/0").write("pip.py", "1/0")
    workspace.git("init")
    # A login in the job's variables has to bring the agent, as a key does.
    done = runner.install(workspace.path, {"python": sys.executable}, {"CLAUDE_CODE_OAUTH_TOKEN": TOKEN})
    assert done.returncode == 0, done.stderr
    inputs = {"api-key": sandbox.DUMMY_KEY, "runner": "anthropic", "comment": "true", "python": sys.executable}
    done = runner.install(workspace.path, inputs, payload={"pull_request": {"number": 7}})
    assert done.returncode == 0, done.stderr
    return runner


@pytest.fixture
def github(repo):
    """It serves `repo`."""
    with GitHub(repo) as server:
        yield server
