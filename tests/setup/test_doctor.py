import os
from types import SimpleNamespace

import pytest

from fixtures.scripted_api import Reply
from tests.manifests import PLUGIN, plugin
from tests.repo import HARMLESS, Repo


def states(done):
    return {line.split()[1]: line.split()[0] for line in done.out.splitlines() if line[0] != " "}


def test_a_working_harness(live):
    done = live.run("doctor")
    assert done.code == 0
    assert [states(done)[topic] for topic in ("git", "settings", "agent", "login", "control")] == ["ok"] * 5
    assert "claude 2.1.358" in done.out


@pytest.mark.parametrize(
    ("variables", "topic", "mend"),
    [
        ({"SKILLGATE_CLAUDE": ""}, "agent", "Install Claude Code"),
        ({"ANTHROPIC_API_KEY": ""}, "login", "ANTHROPIC_API_KEY"),
        ({}, "control", "--model"),
    ],
)
def test_a_broken_harness(live, api, variables, topic, mend):
    api.model = lambda request: Reply("No.")
    done = live.using(**variables).run("doctor")
    assert (done.code, states(done)[topic]) == (3, "FAIL")
    assert mend in done.out


def test_shadows_and_recordings(quick):
    quick.skill(folder="old/gone").commit().recorded().git("rm", "-r", "old")
    Repo(os.environ["HOME"]).describe("Mine.", ".claude/skills/pdf")
    done = quick.describe(HARMLESS).run("doctor")
    assert done.code == 0
    for words in (
        "shadows skills/pdf",
        "skills/pdf is stale",
        "skillgate record skills/pdf",
        "git rm .skillgate/old+gone.json",
    ):
        assert words in done.out


def test_a_link_to_the_skill_is_no_shadow(bare):
    Repo(os.environ["HOME"]).link(".claude/skills/pdf", bare.path / "skills/pdf")
    assert "no installed skill shadows" in bare.run("doctor").out


def test_a_plugins_skill_is_not_shadowed_by_one_of_its_bare_name(bare):
    bare.write(PLUGIN, plugin())
    Repo(os.environ["HOME"]).describe("Mine.", ".claude/skills/pdf")
    assert "no installed skill shadows" in bare.run("doctor").out


def test_no_repository_and_bad_settings(tmp_path):
    done = Repo(tmp_path).write("skillgate.toml", "worker = 1").run("doctor")
    assert (done.code, states(done)) == (2, {"git": "FAIL", "settings": "FAIL"})


def test_codex_on_windows_is_sent_to_wsl(repo, monkeypatch):
    monkeypatch.setattr("skillgate.agents.codex.sys", SimpleNamespace(platform="win32"))
    done = repo.skill().run("doctor", "--runner", "codex")
    assert (done.code, "no_sandbox" in done.out, "WSL" in done.out) == (3, True, True)
    checked = repo.check("--runner", "codex")
    assert (checked.verdict, "WSL" in checked.skill["reason"]) == ((3, "unmeasured"), True)
