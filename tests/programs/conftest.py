import pytest

from tests.programs import users


@pytest.fixture(params=list(users.MODELS))
def agent(request):
    return request.param


@pytest.fixture
def home(agent, api):
    return users.set_up(agent, api)
