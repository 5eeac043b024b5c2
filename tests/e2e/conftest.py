import pytest

from tests.action import Runner
from tests.github import GitHub
from tests.repo import LIGHT


@pytest.fixture
def light(repo, api):
    """`quick` for tests that start processes."""
    return repo.configure(LIGHT).connect(api).skill().commit()


@pytest.fixture
def runner(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("runner"))


@pytest.fixture
def github(repo):
    """It serves `repo`."""
    with GitHub(repo) as server:
        yield server
