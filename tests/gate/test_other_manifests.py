"""Manifests of other agents, alone and beside Claude Code's."""

import pytest

from tests.manifests import CODEX_PLUGIN, COPILOT_PLUGIN, EXTENSION, PLUGIN, plugin

OTHERS = {CODEX_PLUGIN: "Codex", COPILOT_PLUGIN: "Copilot", EXTENSION: "Gemini CLI"}


def add_others(repo):
    for path in OTHERS:
        repo.write(path, plugin(version="1"))
    return repo.commit()


@pytest.mark.parametrize("has_claudes", [True, False])
def test_they_leave_the_listing_and_its_recording_as_they_were(quick, has_claudes):
    if has_claudes:
        quick.write(PLUGIN, plugin()).describe("Too deep for Claude Code.", "skills/kind/odt")
    add_others(quick.describe("Documents.", "skills/docx").commit().recorded())
    assert quick.offline.listed()["skills/pdf"]["recording"] == "current"
    assert quick.groups()["skills/pdf"][0] == ("plugin:office" if has_claudes else "plugin:office@codex")
    done = quick.offline.check("--base", "HEAD~1")
    assert (done.code, done.runs) == (0, 0)


@pytest.mark.parametrize("path", OTHERS)
def test_a_broken_one_is_a_regression_that_names_its_agent(repo, path):
    add_others(repo.skill().write(PLUGIN, plugin())).write(path, "{")
    done = repo.run("check")
    assert done.code == 1
    assert f"{OTHERS[path]} refuses {path}" in done.out


@pytest.mark.parametrize(("path", "code"), [(CODEX_PLUGIN, 0), (COPILOT_PLUGIN, 0), (EXTENSION, 1)])
def test_a_deleted_one_is_no_loss_to_an_agent_that_reads_claude_codes(repo, path, code):
    add_others(repo.skill().write(PLUGIN, plugin())).git("rm", path)
    assert repo.check().code == code
