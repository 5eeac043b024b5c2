import pytest

from tests.action import Runner
from tests.github import GitHub


@pytest.fixture
def light(repo, api):
    """`quick` for tests that start processes. This SDK is quicker to import, and a local model needs no prices."""
    return repo.configure('runner = "openai"\nmodel = "scripted-1b"').connect(api).skill().commit()


@pytest.fixture
def runner(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("runner"))


@pytest.fixture
def github(repo):
    """It serves `repo`."""
    with GitHub(repo) as server:
        yield server
