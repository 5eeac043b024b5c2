"""An agent that is too old is asked for its version, and started for nothing else."""

import json
import os

import pytest

from fixtures import sandbox
from tests import tools
from tests.agents import wrappers
from tests.repo import DAMAGED, FILL, GOOD

pytestmark = tools.posix_only

TOO_OLD = "old_agent: the agent is too old (Claude Code 2.1.256 is older than 2.1.257; run claude update)"


@pytest.fixture
def printing(tmp_path):
    """Makes an agent of a script that prints this text. Gives the file in which it notes its arguments."""

    def make(text, agent="claude"):
        wrappers.wrap(agent, "false", f'echo "$@" >> {tmp_path}/started; echo "{text}"; exit')
        return tmp_path / "started"

    return make


def test_whatever_needs_a_run_is_unmeasured_and_says_how_to_update(repo, printing):
    started = printing("2.1.256 (Claude Code)")
    checked = repo.skill().commit().describe(DAMAGED).check()
    assert (checked.verdict, checked.runs, TOO_OLD in checked.skill["reason"]) == ((3, "unmeasured"), 0, True)
    repo.describe("Edit documents.", "skills/docx")
    with_a_skill = [[command, "skills/pdf"] for command in ("eval", "tune", "mend", "map", "record")]
    for call in (["doctor"], ["draft", "skills/docx"], ["try", FILL], *with_a_skill):
        done = repo.run(*call)
        assert (done.code, TOO_OLD in done.out + done.err) == (3, True), call
    assert "Update Claude Code, or point SKILLGATE_CLAUDE at a newer one." in repo.run("doctor").out
    assert repo.check("--dry-run").code == 0
    assert set(started.read_text().splitlines()) == {"--version"}


def test_nor_is_it_asked_for_a_draft_in_a_check(repo, printing):
    started = printing("2.1.256 (Claude Code)")
    done = repo.configure('on-no-evals = "draft"').describe(GOOD).commit().describe(DAMAGED).check()
    assert (done.code, TOO_OLD in done.out, started.read_text()) == (3, True, "--version\n")


def test_a_replay_is_unaffected(new, printing):
    assert new.record().code == 0
    started = printing("2.1.256 (Claude Code)")
    done = new.offline.check()
    assert (done.verdict, done.skill["source"], started.exists()) == ((0, "pass"), "replay", False)


@pytest.mark.parametrize(
    ("agent", "text", "words"),
    [
        ("claude", "2.1.99 (Claude Code)", "2.1.99 is older"),
        ("claude", "Now using node v22.1.0\n1.9.300 (Claude Code)", "1.9.300 is older"),
        ("claude", "Welcome", "cli_error: the agent failed (it names no version)"),
        ("copilot", "GitHub Copilot CLI 1.0.99.", "Copilot 1.0.99 is older than 1.0.100; run copilot update"),
    ],
)
def test_what_is_refused(repo, printing, agent, text, words):
    started = printing(text, agent)
    done = repo.skill().check("--runner", agent)
    assert (done.verdict, words in done.skill["reason"]) == ((3, "unmeasured"), True)
    assert started.read_text() == "--version\n"


@pytest.mark.parametrize("version", ["2.1.257", "2.1.1000", "2.10.0-beta.1"])
def test_what_is_not(repo, printing, version):
    started = printing(f"{version} (Claude Code)")
    assert "old_agent" not in repo.skill().check().skill["reason"]
    assert "stream-json" in started.read_text()


def test_a_script_that_starts_it_may_print_a_version_of_its_own(new):
    wrappers.wrap("claude", sandbox.pinned_claude(), "echo launcher 1.4")
    done = new.using(SKILLGATE_CLAUDE=os.environ["SKILLGATE_CLAUDE"]).run("doctor")
    assert (done.code, "warn  agent" in done.out) == (0, False)


@pytest.mark.parametrize(
    ("result", "words"),
    [({"is_error": True, "api_error_status": 401}, "auth: "), ({}, "/context did not show its skills")],
)
def test_one_that_is_new_enough_has_to_show_its_skills_or_say_why_not(repo, result, words):
    events = [{"type": "system", "subtype": "init", "model": "any"}, {"type": "result", **result}]
    prints = "; ".join(f"echo '{json.dumps(event)}'" for event in events)
    wrappers.wrap("claude", "false", f'echo "2.1.257 (Claude Code)"; {prints}; exit')
    done = repo.skill().check()
    assert (done.verdict, done.runs, words in done.skill["reason"]) == ((3, "unmeasured"), 0, True)
