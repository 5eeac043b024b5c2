"""Which of the user's settings OpenCode would go by."""

import json
import os

import pytest

from skillgate.agents.opencode import user_config, user_model
from skillgate.errors import Unmeasured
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
    assert user_model(user_config()) == "last/used"
    for file in FILES:
        home.write(file, json.dumps({"model": file}))
        assert user_model(user_config()) == file
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"model": "inline"}')
    assert user_model(user_config()) == "inline"


def test_a_providers_options_are_merged(home):
    home.write(FILES[0], json.dumps({"provider": {"theirs": {"baseURL": "old", "timeout": 5}}}))
    home.write(FILES[1], json.dumps({"provider": {"theirs": {"baseURL": "new"}}}))
    assert user_config()["provider"] == {"theirs": {"baseURL": "new", "timeout": 5}}


@pytest.mark.parametrize(
    "model", ["{env:CHOSEN}", "{env:MAKER}/big", "{file:model.txt}", "{file:~/.config/opencode/{env:MAKER}.txt}"]
)
def test_the_model_can_come_from_a_variable_or_a_file(home, monkeypatch, model):
    monkeypatch.setenv("CHOSEN", "acme/big")
    monkeypatch.setenv("MAKER", "acme")
    home.write(".config/opencode/model.txt", "acme/big\n").write(".config/opencode/acme.txt", "acme/big")
    home.write(FILES[0], json.dumps({"model": model}))
    assert user_model(user_config()) == "acme/big"


def test_a_variable_that_is_not_set_chooses_no_model(home):
    home.write(FILES[0], json.dumps({"model": "acme/big", "agent": {"build": {"model": "{env:UNSET}"}}}))
    assert user_model(user_config()) == "acme/big"


@pytest.mark.parametrize("model", ["{file:missing.txt}", "{file:notes.txt}", "acme/{env:ACME_KEY}"])
def test_what_is_no_name_is_refused_and_not_quoted(home, monkeypatch, model):
    monkeypatch.setenv("ACME_KEY", "SECRET")
    home.write(".config/opencode/notes.txt", "a/SECRET-NOTES\nand more").write(FILES[0], json.dumps({"model": model}))
    with pytest.raises(Unmeasured, match="bad_config") as refusal:
        user_model(user_config())
    assert "SECRET" not in str(refusal.value)
