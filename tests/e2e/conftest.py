import pytest

from tests.action import Runner
from tests.github import GitHub


@pytest.fixture
def light(repo, api):
    """Like `quick`, for tests that start processes: this SDK takes a third of the time to import."""
    return repo.configure('runner = "openai"\nmodel = "scripted"').connect(api).skill().commit()


@pytest.fixture
def runner(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("runner"))


@pytest.fixture
def github(repo):
    """It serves `repo`."""
    with GitHub(repo) as server:
        yield server
