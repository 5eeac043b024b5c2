"""Which of the user's settings OpenCode would go by."""

import json
import os

import pytest

from skillgate.agents.opencode import user
from tests.repo import Repo

# From the weakest to the strongest.
FILES = [".config/opencode/opencode.jsonc", "named.json", ".opencode/opencode.json", "named/config.json"]


@pytest.fixture
def home(monkeypatch):
    home = Repo(os.environ["HOME"])
    monkeypatch.setenv("OPENCODE_CONFIG", str(home.path / "named.json"))
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(home.path / "named"))
    return home


def test_each_place_wins_over_those_before_it(home, monkeypatch):
    home.write(".local/state/opencode/model.json", json.dumps({"recent": [{"providerID": "last", "modelID": "used"}]}))
    assert user.model(user.config()) == "last/used"
    for file in FILES:
        home.write(file, json.dumps({"model": file}))
        assert user.model(user.config()) == file
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"model": "inline"}')
    assert user.model(user.config()) == "inline"


def test_a_providers_options_are_merged(home):
    home.write(FILES[0], json.dumps({"provider": {"theirs": {"baseURL": "old", "timeout": 5}}}))
    home.write(FILES[1], json.dumps({"provider": {"theirs": {"baseURL": "new"}}}))
    assert user.config()["provider"] == {"theirs": {"baseURL": "new", "timeout": 5}}
