"""A clone with core.symlinks=false, where each link is a text file, gives what one with real links does."""

import pytest

from skillgate.repo import links

UNQUOTED = "---\nname: notes\ndescription: Notes: short ones.\n---\n"


@pytest.fixture
def clones(repo):
    repo.configure('runner = "triggers"')
    for name in ("pdf", "docx"):
        repo.skill(f"About {name}.", f"skills/{name}", extra="triggers: [forms, lease]\n")
    repo.link(".claude/skills/pdf/SKILL.md", "../../../skills/pdf/SKILL.md").link(".agents/skills", "../skills")
    repo.link(".claude/skills/docx", "../../skills/docx").link(".claude/skills/gone", "nowhere")
    repo.write("texts/notes.md", UNQUOTED).link("skills/notes/SKILL.md", "../../texts/notes.md").commit()
    real, text = repo.clone(), repo.clone("-c", "core.symlinks=false")
    assert text.read(".claude/skills/docx") == "../../skills/docx"
    return real, text


@pytest.mark.parametrize(
    "command",
    [
        "lint",
        "lint .claude/skills/pdf/SKILL.md",
        "lint .claude",
        "lint .claude/skills/docx",
        "lint .agents/skills/docx/SKILL.md",
        "check .agents/skills/pdf",
        "list",
        "check --all",
        "detect --text lease",
    ],
)
def test_commands_say_the_same(clones, command):
    real, text = (clone.run(*command.split()) for clone in clones)
    assert real.out
    assert text == real


def test_a_link_that_is_pointed_elsewhere_and_not_yet_staged(clones):
    real, text = clones
    (real.path / ".claude/skills/docx").unlink()
    real.link(".claude/skills/docx", "../../skills/moved")
    text.write(".claude/skills/docx", "../../skills/moved")
    assert ("broken-link", "error") in real.check().rules
    assert text.run("check") == real.run("check")


def test_a_fix_goes_where_the_link_leads(clones):
    _, text = clones
    text.run("lint", "--fix")
    assert text.git("status", "--short").split() == ["M", "texts/notes.md"]


def test_init_writes_where_a_link_leads(repo):
    repo.write("config/hooks.yaml", "repos: []\n").link(".pre-commit-config.yaml", "config/hooks.yaml").commit()
    text = repo.clone("-c", "core.symlinks=false")
    text.run("init", "--repo", "https://example.com/skillgate", "--rev", "v1")
    assert text.read(".pre-commit-config.yaml") == "config/hooks.yaml"
    assert "skillgate" in text.read("config/hooks.yaml")


def test_a_file_in_the_place_of_a_real_link_is_a_file(clones):
    real, _ = clones
    (real.path / ".claude/skills/pdf/SKILL.md").unlink()
    real.describe("A copy.", ".claude/skills/pdf")
    assert ".claude/skills/pdf" in real.listed()
    assert ".claude/skills/pdf" in real.check().verdicts


def test_a_path_on_disk_is_followed_through_them(clones):
    _, text = clones
    assert links.realpath(str(text.path / ".agents/skills/notes/SKILL.md")) == str(text.path / "texts/notes.md")
    assert links.realpath(str(text.path / ".claude/skills/docx/new/a")) == str(text.path / "skills/docx/new/a")
