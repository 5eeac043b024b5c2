"""Instructions that still name a skill which a change takes away."""

import pytest

from skillgate.skills import mentions
from tests.manifests import PLUGIN, plugin

OLD, NEW = ".claude/skills/garden", ".claude/skills/allotment"


def stale(repo, *args):
    done = repo.stage().check("--staged", *args)
    return {(item["path"], item["line"]): item["message"] for item in done.json["findings"] if "stale" in item["rule"]}


def renamed(repo, old=OLD, new=NEW):
    repo.git("rm", "-r", old)
    return repo.describe("Plants.", new)


@pytest.fixture
def garden(repo):
    return repo.configure('runner = "triggers"').describe("Plants.", OLD).describe("Bikes.", ".claude/skills/bikes")


@pytest.mark.parametrize(
    "text",
    [
        "First load /garden.",
        "Type `/garden beans`",
        "Use $garden for plants",
        "Use the garden skill.",
        "The skill `garden` knows.",
        'Call Skill(skill="garden")',
        "Plants: invoke garden",
        "Load **garden** first",
        "## Skills\n- garden: plants",
        "| Topic | Skill |\n|---|---|\n| Plants | garden |",
        "skills: bikes, garden",
        "skills:\n  - bikes\n  - garden",
        "For PDFs use `pdf-forms`, always.",
        "Forms -> pdf-forms",
    ],
)
def test_a_skill_is_named(text):
    assert [line for _, line, _ in mentions.of_names(text, {"garden", "pdf-forms"})] == [text.count("\n") + 1]


@pytest.mark.parametrize(
    "text",
    [
        "We sell garden tools for the garden.",
        "This skill covers lawns, garden, and sheds.",
        "Run `garden` to build, and use `garden` to deploy.",
        "See src/garden, /garden/beds, garden.py, https://example.com/garden and [this](/garden).",
        "GET /garden lists them",
        "Load /garden-tools or the garden-tools skill.",
        "## Skills\n- bikes: for the garden path\n## Folders\n- garden: plants",
        "```sh\necho $garden\n```",
        "Run `pdf-forms --help` to see how pdf-forms are parsed.",
    ],
)
def test_a_word_is_not(text):
    assert list(mentions.of_names(text, {"garden", "pdf-forms"})) == []


def test_every_file_that_an_agent_follows(garden):
    followed = [
        *("CLAUDE.md", "app/AGENTS.md", "GEMINI.md", ".github/copilot-instructions.md", ".cursorrules"),
        *(".claude/rules/plants/a.md", ".cursor/rules/a.mdc", ".claude/agents/a.md", ".claude/commands/a.md"),
        "docs/routing.md",
    ]
    for path in (*followed, "CHANGELOG.md", "tests/fixtures/CLAUDE.md"):
        garden.write(path, "See @docs/routing.md\nLoad /garden.\n")
    garden.describe("Bikes.", ".claude/skills/bikes", body="Then /garden.\n").link("AGENTS.md", "CLAUDE.md").commit()
    assert set(stale(renamed(garden))) == {(path, 2) for path in followed} | {(".claude/skills/bikes/SKILL.md", 5)}


def test_it_is_told_once_a_file_with_the_new_name(garden):
    garden.write("CLAUDE.md", "/garden\n\n/garden\n").commit()
    [message] = stale(renamed(garden)).values()
    assert f"now allotment in {NEW}" in message and "line 3" in message
    assert stale(garden.write("CLAUDE.md", "/allotment\n")) == {}


def test_a_deleted_skill_is_a_warning_that_can_be_ignored(garden):
    garden.write("CLAUDE.md", "Load /garden.\n").commit().git("rm", "-r", OLD)
    assert (garden.check().code, garden.check().rules) == (0, [("reference-stale", "warning")])
    assert stale(garden.configure('ignore = ["reference-stale"]')) == {}


def test_a_move_leaves_the_name_and_takes_the_path(garden):
    garden.write("CLAUDE.md", f"Load /garden.\nRead @{OLD}/SKILL.md.\nNot ~/{OLD}/SKILL.md\n")
    garden.describe("Bikes.", ".claude/skills/bikes", body="[Plants](../garden/SKILL.md)\n").commit()
    found = stale(renamed(garden, new=f"app/{OLD}"))
    assert set(found) == {("CLAUDE.md", 2), (".claude/skills/bikes/SKILL.md", 5)}


def test_a_name_that_still_leads_somewhere(garden):
    garden.write("CLAUDE.md", "Load /garden.\n").commit()
    assert stale(garden.configure(f'exclude = ["{OLD}/**"]')) == {}
    assert stale(renamed(garden).write(".claude/commands/garden.md", "Dig.\n")) == {}


def test_a_renamed_link_plugin_or_name_field(repo):
    repo.configure('runner = "triggers"').describe("Forms.").write(PLUGIN, plugin())
    repo.write("other/a/SKILL.md", "---\nname: sow\ndescription: Plants.\n---\n")
    repo.link(".claude/skills/forms", "../../skills/pdf").write(
        "AGENTS.md", "/pdf\n/forms\noffice:pdf\n$sow\n"
    ).commit()
    assert set(stale(repo.describe("Plants.", "other/a"))) == {("AGENTS.md", 4)}
    repo.commit().git("mv", ".claude/skills/forms", ".claude/skills/papers")
    assert set(stale(repo.write(PLUGIN, '{"name": "desk"}'))) == {("AGENTS.md", 2), ("AGENTS.md", 3)}


def test_an_edit_that_takes_no_name_reads_no_instructions(garden, monkeypatch):
    garden.write("CLAUDE.md", "Load /garden.\n").commit().describe("Plants and trees.", OLD)
    monkeypatch.delattr(mentions, "of_names")
    assert stale(garden) == {}
