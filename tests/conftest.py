import gc
import os
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from fixtures import sandbox
from fixtures.scripted_api import ScriptedAPI
from tests import tools, topics
from tests.repo import Repo

pytest.register_assert_rewrite("tests.managers")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The collector would go through the SDKs' and the tests' modules again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def environment(tmp_path_factory):
    """No test sees the machine's variables, home or PATH."""
    variables = sandbox.bare(tmp_path_factory.mktemp("env")) | tools.NO_CERTIFICATES
    with mock.patch.dict(os.environ, variables, clear=True):
        yield


@pytest.fixture
def api():
    with ScriptedAPI() as server:
        yield server


@pytest.fixture
def repo(tmp_path):
    """An empty repository, with no agent at hand."""
    return Repo.create(tmp_path / "repo")


@pytest.fixture
def live(repo, api):
    """One committed skill, and the real Claude Code against the scripted model."""
    repo.connect(api).skill().commit()
    return repo


@pytest.fixture
def quick(repo, api):
    """The same through the real Anthropic SDK, for tests of the gate's logic that need many runs."""
    repo.write("skillgate.toml", 'runner = "anthropic"\nmodel = "scripted"\n')
    repo.connect(api).skill().commit()
    return repo


@pytest.fixture
def group(repo, api):
    """No skill yet, and through the SDK the scripted model that goes by topics."""
    api.model = topics.model()
    repo.connect(api)
    return repo.configure('runner = "anthropic"\nmodel = "scripted"\nmax-runs = 2000')


@pytest.fixture
def bare(repo):
    """Two skills with no eval set."""
    return repo.describe("Forms.").describe("Documents.", "skills/docx")
