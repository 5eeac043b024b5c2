"""The folders that an agent joins into one list. tests/programs/listings holds these rules to the agents."""

import pytest

from skillgate.catalog.project import whole_project
from tests.skills.listed import bans, catalog_for, members, skills

A, B, C = ".claude/skills/a", ".agents/skills/b", ".github/skills/c"


@pytest.mark.parametrize(
    ("runner", "folder"),
    [("claude", ".claude"), ("codex", ".agents"), ("copilot", ".github"), ("opencode", ".opencode")],
)
def test_a_nested_project_has_the_skills_of_those_above_it(repo, runner, folder):
    top, nested, beside = (f"{project}{folder}/skills" for project in ("", "-app/", "lib/"))
    skills(repo, f"{top}/a", f"{nested}/b", f"{beside}/c")
    assert members(repo, runner) == {
        top: [f"{top}/a"],
        nested: [f"{nested}/b", f"{top}/a"],
        beside: [f"{top}/a", f"{beside}/c"],
    }
    assert catalog_for(repo, runner).groups.distinct(f"{top}/a") == [top, nested, beside]


@pytest.mark.parametrize("runner", ["gemini", "claude", "triggers"])
def test_but_not_for_an_agent_that_does_not_climb_there(repo, runner):
    skills(repo, B, f"app/{B}2")
    assert members(repo, runner) == {".agents/skills": [B], "app/.agents/skills": [f"app/{B}2"]}


def test_each_runner_joins_the_folders_that_its_agent_reads(repo):
    catalog = whole_project(str(skills(repo, A, B, C, ".gemini/skills/d").path))
    assert len(catalog.groups.members) == 4

    def siblings(runner):
        groups = catalog.for_runner(catalog.settings.for_runner(runner)).groups
        return {path: sorted(groups.members[path]) for path in groups.of(B)}

    assert siblings("copilot") == {".claude/skills": ["a", "b", "c"]}
    assert siblings("opencode") == {".claude/skills": ["a", "b"]}
    assert siblings("gemini") == {".agents/skills": ["b", "d"]}
    assert siblings("codex") == siblings("claude") == {".agents/skills": ["b"]}


def test_the_runners_agent_decides_how_deep_a_member_may_lie(repo):
    skills(repo, B, ".agents/skills/kind/deep", f"{B}/inner")
    assert members(repo, "codex")[".agents/skills"] == [B, f"{B}/inner", ".agents/skills/kind/deep"]
    assert members(repo, "copilot")[".agents/skills"] == [B, ".agents/skills/kind/deep"]
    assert members(repo, "gemini")[".agents/skills"] == [B]


def test_copies_keep_the_groups_of_their_folders_and_hide_nothing(repo):
    copies = [".agents/skills/pdf", ".claude/skills/pdf"]
    repo.describe("Forms.", copies[0]).describe("Forms.", copies[1], body="Another body.")
    assert members(repo, "copilot") == members(repo) == {".agents/skills": copies[:1], ".claude/skills": copies[1:]}
    assert bans(repo, copies[0]) == bans(repo, copies[1]) == []


def test_a_skill_beside_copies_is_measured_once_and_is_listed_with_each(repo):
    skills(repo, A, B).describe("Forms.", ".agents/skills/pdf").describe("Forms.", ".claude/skills/pdf")
    assert members(repo, "copilot") == {
        ".agents/skills": [B, ".agents/skills/pdf", A],
        ".claude/skills": [B, A, ".claude/skills/pdf"],
    }
    groups = catalog_for(repo, "copilot").groups
    assert groups.of(A) == groups.of(B) == [".agents/skills"]


@pytest.mark.parametrize("runner", ["claude", "codex", "copilot"])
def test_links_in_a_second_folder_add_no_group_to_measure(repo, runner):
    skills(repo, B).link(".claude/skills/b", f"../../{B}").write(".claude/commands/ship.md", "Ship it.")
    assert catalog_for(repo, runner).groups.distinct(B) == [".claude/skills"]


def test_a_namesake_by_frontmatter_in_an_earlier_folder_hides_a_skill(repo):
    skills(repo, A).write(f"{C}/SKILL.md", "---\nname: a\ndescription: Another.\n---\n")
    assert members(repo, "copilot") == {".claude/skills": [A], ".github/skills": [C]}
    assert bans(repo, A) == [("copilot", f"{C}/SKILL.md", "", "HIDDEN_BY")]
    assert bans(repo, C) == []


def test_a_namesake_that_the_agent_cannot_read_hides_nothing(repo):
    skills(repo, A).write(".github/skills/a/SKILL.md", "No frontmatter.")
    assert bans(repo, A) == []


def test_codex_lists_both_namesakes(repo):
    assert bans(skills(repo, B, ".codex/skills/b"), ".codex/skills/b") == []


def test_a_nested_namesake_takes_a_skills_place_only_in_its_own_project(repo):
    skills(repo, A, f"app/{A}")
    assert members(repo) == {".claude/skills": [A], "app/.claude/skills": [f"app/{A}"]}
    assert [ban for ban in bans(repo, A) if ban[0] == "claude"] == []


def test_two_links_of_one_name_are_never_staged_together(repo):
    skills(repo, "x/one", "y/two").link(".agents/skills/same", "../../x/one").link(".codex/skills/same", "../../y/two")
    assert members(repo, "codex") == {".agents/skills": ["x/one"], ".codex/skills": ["y/two"]}


@pytest.mark.parametrize(("link", "target"), [("far", "../vendor/pack/far"), ("pack", "../vendor/pack")])
def test_a_link_in_a_plain_skills_folder_is_a_member(repo, link, target):
    skills(repo, "skills/a", "vendor/pack/far").link(f"skills/{link}", target).link("skills/up", "..")
    assert members(repo) == {"skills": ["skills/a", "vendor/pack/far"]}


def test_no_skill_is_read_to_group_one_folder(repo):
    catalog = catalog_for(skills(repo, A, f"{A}2", f"{A}3").write(".claude/settings.json", "{}"), "copilot")
    assert (len(catalog.groups.members[".claude/skills"]), catalog.bans(A)) == (3, [])
    assert not any(map(catalog.is_read, catalog.files))
