"""Login files in a private home, on systems that allow links and on those that do not."""

import os
from pathlib import Path

import pytest

from skillgate.agents import homes
from tests.agents.wrappers import refuse_links

OLD, REFRESHED, NEWER = '{"token": "old"}', '{"token": "refreshed"}', '{"token": "newer"}'
LOGIN = ".aws/sso/cache/token.json"


@pytest.fixture(params=[(), ("symlink",), ("symlink", "link")], ids=["links", "hard links", "copies"])
def lend(request, monkeypatch, home, tmp_path):
    home.write("auth.json", OLD).write(LOGIN, OLD)
    refuse_links(monkeypatch, *request.param)
    return lambda: homes.lent(homes.under(home.path, ["auth.json", ".aws", "missing.json"]), tmp_path)


def replace(file: Path, text: str) -> None:
    """As a program does that saves a file in one step."""
    file.with_suffix(".new").write_text(text)
    os.replace(file.with_suffix(".new"), file)


@pytest.mark.parametrize("save", [Path.write_text, replace])
@pytest.mark.parametrize("name", ["auth.json", LOGIN])
def test_a_refreshed_token_reaches_the_users_file(lend, home, tmp_path, save, name):
    with lend():
        assert (tmp_path / name).read_text() == OLD
        save(tmp_path / name, REFRESHED)
    assert home.read(name) == REFRESHED
    assert home.files().keys() == {"auth.json", LOGIN}


@pytest.mark.parametrize("save", [Path.write_text, replace])
@pytest.mark.parametrize("in_the_run", [OLD, REFRESHED])
def test_a_login_that_the_user_has_made_meanwhile_stays(lend, home, tmp_path, save, in_the_run):
    with lend():
        save(tmp_path / "auth.json", in_the_run)
        save(home.path / "auth.json", NEWER)
    assert home.read("auth.json") == NEWER


def test_a_logout_is_not_undone(lend, home, tmp_path):
    with lend():
        replace(tmp_path / "auth.json", REFRESHED)
        (home.path / "auth.json").unlink()
    assert not (home.path / "auth.json").exists()


@pytest.mark.parametrize("left", ["", REFRESHED[:9]])
def test_half_a_file_is_not_given_back(lend, home, tmp_path, left):
    with lend():
        replace(tmp_path / "auth.json", left)
    assert home.read("auth.json") == OLD


def test_an_interrupted_run_gives_its_token_back_too(lend, home, tmp_path):
    with pytest.raises(KeyboardInterrupt), lend():
        replace(tmp_path / "auth.json", REFRESHED)
        raise KeyboardInterrupt
    assert home.read("auth.json") == REFRESHED
