"""What an agent needs of the user's real home, though it runs in a private one."""

import json
import os
from pathlib import Path

import pytest

from skillgate.errors import Unmeasured
from tests import tools
from tests.agents import direct, wrappers
from tests.programs import users
from tests.programs.users import only
from tests.repo import GOOD, Repo

pytestmark = pytest.mark.programs


def script(home: Repo, name: str, text: str) -> Path:
    home.write(name, f"#!/bin/sh\n{text}\n")
    (home.path / name).chmod(0o755)
    return home.path / name


@pytest.mark.parametrize(
    ("agent", "login", "its_home"),
    [
        ("codex", ".codex/auth.json", "$HOME"),
        ("gemini", ".gemini/.env", "$GEMINI_CLI_HOME"),
        ("opencode", ".local/share/opencode/auth.json", "$HOME"),
    ],
)
def test_where_links_are_refused_the_run_starts_and_its_new_token_is_kept(
    agent, home, api, monkeypatch, login, its_home
):
    wrappers.refuse_links(monkeypatch, "symlink", "link")
    wrappers.wrap(agent, agent, f'sed -i s/{users.KEY}/refreshed/ "{its_home}/{login}"')
    assert direct.one_run(agent).chosen == ("pdf",)
    assert api.requests[0].key.endswith("refreshed")
    assert "refreshed" in home.read(login)


# Each manager, as far as it matters here: it finds the version and the program through the home, and mise sets the
# user's variables. asdf's shim is a script that calls it, and mise's a link to it.
MANAGERS = {
    "asdf": """
        tool="$HOME/.asdf/installs/tools/$(cat .tool-versions 2>/dev/null || cat "$HOME/.tool-versions")/bin/$2"
        [ -x "$tool" ] || exit 126
        [ "$1" = which ] && echo "$tool" && exit
        shift 2; exec "$tool" "$@"
    """,
    "mise": """
        [ "${0##*/}" = mise ] || set -- exec "${0##*/}" "$@"
        tool="$HOME/.local/share/mise/installs/tools/$(cat "$HOME/.tool-versions")/bin/$2"
        [ -x "$tool" ] || exit 1
        [ "$1" = which ] && echo "$tool" && exit
        shift 2; CODEX_HOME="$HOME/.codex" exec "$tool" "$@"
    """,
}


def behind_shims(manager: str, home: Repo, *names: str) -> None:
    """Moves these programs off PATH, and leaves their shims there."""
    own = os.environ["PATH"]
    data = ".asdf" if manager == "asdf" else ".local/share/mise"
    program = script(home, f".local/bin/{manager}", MANAGERS[manager])
    home.write(".tool-versions", "1")
    for name in names:
        home.link(f"{data}/installs/tools/1/bin/{name}", Path(own, name).readlink())
        tools.take_off_path(name)
        if manager == "asdf":
            script(home, f"{data}/shims/{name}", f'# asdf-plugin: tools 1\nexec asdf exec "{name}" "$@"')
        else:
            home.link(f"{data}/shims/{name}", program)
    os.environ["PATH"] = os.pathsep.join([str(home.path / data / "shims"), str(program.parent), own])


@pytest.mark.parametrize(("agent", "manager"), [("codex", "asdf"), ("codex", "mise"), ("opencode", "mise")])
def test_an_agent_and_its_node_can_be_shims(agent, home, api, manager):
    behind_shims(manager, home, agent, "node", "rg")
    assert direct.one_run(agent).chosen == ("pdf",)
    assert api.requests[0].listing == {"pdf": GOOD}
    assert users.PRIVATE not in json.dumps([request.body for request in api.requests])


@only("codex")
def test_so_can_one_that_a_script_starts(agent, home):
    wrappers.wrap(agent, agent)
    behind_shims("asdf", home, agent, "node")
    assert direct.one_run(agent).chosen == ("pdf",)


@only("codex")
def test_the_repository_does_not_choose_the_program_behind_a_shim(agent, home, repo, monkeypatch):
    behind_shims("asdf", home, agent)
    (home.path / ".tool-versions").unlink()
    monkeypatch.chdir(repo.write(".tool-versions", "1").path)
    with pytest.raises(Unmeasured, match="asdf has no version of it for your home folder"):
        direct.one_run(agent)


def logged_in_by(home: Repo, auth: str) -> None:
    home.write(".codex/config.toml", home.read(".codex/config.toml").replace("requires_openai_auth = true", auth))


@only("codex")
@pytest.mark.parametrize(
    "auth",
    [
        """auth = {command = "sh", args = ["-c", 'cat "$HOME/my vault/token"']}""",
        """auth = {command = "./print-token"}""",
        """auth = {command = "cat", args = ["token"], cwd = "~/my vault"}""",
    ],
)
def test_codexs_login_command_runs_in_the_real_home(agent, home, api, auth):
    home.write("my vault/token", "dummy-key-from-a-command\n")
    script(home, ".codex/print-token", 'cat "$CODEX_HOME/../my vault/token"')
    logged_in_by(home, auth)
    assert direct.one_run(agent).chosen == ("pdf",)
    assert api.requests[0].key == "Bearer dummy-key-from-a-command"
    assert users.PRIVATE not in json.dumps([request.body for request in api.requests])


@only("opencode")
def test_opencodes_model_and_key_can_come_from_variables(agent, home, api):
    options = {"baseURL": "{file:{env:HOME}/.config/opencode/url.txt}", "apiKey": "{env:OPENCODE_THEIRS}"}
    config = {"model": "{env:OPENCODE_MODEL}", "provider": {"anthropic": {"options": options}}}
    home.write(".config/opencode/opencode.jsonc", json.dumps(config))
    os.environ.update(OPENCODE_MODEL="anthropic/claude-haiku-4-5", OPENCODE_THEIRS="dummy-key-from-a-variable")
    assert direct.one_run(agent).chosen == ("pdf",)
    assert (api.requests[0].body["model"], api.requests[0].key) == ("claude-haiku-4-5", "dummy-key-from-a-variable")


@only("opencode")
def test_a_repository_cannot_have_them_filled_in(agent, home, repo):
    home.write("theirs.txt", users.PRIVATE)
    os.environ["THEIRS"] = users.PRIVATE
    repo.write("opencode.json", json.dumps({"model": "anthropic/{env:THEIRS}{file:~/theirs.txt}"})).skill().commit()
    examined = repo.run("doctor", "--runner", agent, "--dry-run")
    assert f"model anthropic/{users.MODELS[agent]}" in examined.out
    for placeholder in ("{env:THEIRS}", "{file:~/theirs.txt}"):
        refused = repo.write("skillgate.toml", f'model = "anthropic/{placeholder}"').run("doctor", "--runner", agent)
        assert (refused.code, users.PRIVATE in refused.out + refused.err) == (2, False)
