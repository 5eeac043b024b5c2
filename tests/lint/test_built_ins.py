"""Skills that are named like an agent's own."""

import json

import pytest

from skillgate.skills import built_ins
from tests.manifests import PLUGIN, plugin
from tests.programs.listings.agents import requests
from tests.repo import DAMAGED, FILL, SIGN


def messages(done):
    return [item["message"] for item in done.json["findings"] if item["rule"] == "name-built-in"]


def names(*clashes):
    return {name for (agent, name), clash in built_ins.CLASHES.items() if agent == "claude" and clash in clashes}


@pytest.mark.parametrize(
    ("folder", "settings", "said"),
    [
        (".claude/skills/code-review", "", ["Claude Code has a built-in skill"]),
        (".claude/skills/plan", "", ["Claude Code has a built-in command /plan"]),
        ("skills/claude-api", "", ["never loads"]),
        (".agents/skills/skill-creator", 'agents = ["gemini"]', ["Codex", "Gemini CLI"]),
        (".agents/skills/code-review", "", []),
        (".claude/skills/skill-creator", "", []),
        ("skills/plan", "", []),
    ],
)
def test_it_is_a_warning_for_the_agents_that_load_it(repo, folder, settings, said):
    done = repo.configure(settings).describe("Forms.", folder).lint()
    assert done.code == 0
    assert all(words in message for words, message in zip(said, messages(done), strict=True))


def test_a_plugins_prefix_keeps_them_apart_and_a_links_name_counts(repo):
    repo.describe("Forms.", "skills/debug").write(PLUGIN, plugin())
    assert messages(repo.lint()) == []
    [message] = messages(repo.link(".claude/skills/simplify", "../../skills/debug").lint())
    assert "simplify" in message


def test_such_a_skill_is_measured_in_the_place_of_the_built_in_one(repo, api):
    repo.connect(api).skill(DAMAGED, ".claude/skills/code-review", {FILL: True, SIGN: True})
    rows = repo.run("eval", "code-review", "--runs-per-query", "1").json["results"]
    assert [row["triggers"] for row in rows] == [1, 0]
    assert len(messages(repo.offline.check())) == 1


def test_the_table_is_what_the_pinned_claude_code_does(repo):
    _, printed = requests("claude", repo.path, "--output-format", "stream-json", "--verbose")
    opening = json.loads(printed.partition("\n")[0])
    assert set(opening["skills"]) <= names(built_ins.REPLACED, built_ins.KEPT)
    assert {name for name in opening["slash_commands"] if "workflow" not in name} <= built_ins.NAMES

    for name in names(built_ins.REPLACED, built_ins.KEPT, built_ins.COMMAND):
        repo.describe("Mine.", f".claude/skills/{name}")
    [sent], _ = requests("claude", repo.path)
    assert {name for name, text in sent.listing.items() if text == "Mine."} == names(
        built_ins.REPLACED, built_ins.COMMAND
    )
