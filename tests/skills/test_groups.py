"""Which skills load together, as `list` shows it."""

import pytest

from tests.manifests import MARKETPLACE, PLUGIN, entry, marketplace, plugin


def skills(repo, *folders):
    for folder in folders:
        repo.describe(f"Lies in {folder}.", folder)
    return repo


def test_with_nothing_to_go_by_a_skills_folder_or_else_the_parent(repo):
    skills(repo, "skills/desk/a", "skills/shop/b", "tools/desk/c", "tools/shop/d", "e")
    assert repo.groups() == {
        "e": ["."],
        "skills/desk/a": ["skills"],
        "skills/shop/b": ["skills"],
        "tools/desk/c": ["tools/desk"],
        "tools/shop/d": ["tools/shop"],
    }
    assert "tools/shop" in repo.run("list").out.splitlines()[-2].split()


def test_translations_under_one_skills_folder_do_not_load_together(repo):
    skills(repo, "skills/en/a", "skills/en/b", "skills/fr/a", "skills/fr/b")
    assert list(repo.groups().values()) == [["skills"], ["skills"], ["skills/fr"], ["skills/fr"]]


def test_the_plugins_of_a_marketplace_part_one_folder(repo):
    desk, shop = entry("desk", skills=["./skills/a", "./skills/b"]), entry("shop", skills=["./skills/b"])
    skills(repo, "skills/a", "skills/b", "skills/draft").write(MARKETPLACE, marketplace(desk, shop))
    assert repo.groups() == {
        "skills/a": ["plugin:desk"],
        "skills/b": ["plugin:desk", "plugin:shop"],
        "skills/draft": ["skills"],
    }


def test_two_plugins_of_one_name_stay_apart(repo):
    skills(repo, "old/skills/a", "new/skills/b").write(f"old/{PLUGIN}", plugin()).write(f"new/{PLUGIN}", plugin())
    assert list(repo.groups().values()) == [["plugin:office@new"], ["plugin:office@old"]]


@pytest.mark.parametrize("folder", [".claude/skills", ".agents/skills", ".github/skills", "app/.kiro/skills"])
def test_an_agents_folder_holds_what_is_linked_there(repo, folder):
    skills(repo, f"{folder}/own", "library/far").link(f"{folder}/far", "../" * (folder.count("/") + 1) + "library/far")
    assert list(repo.groups().values()) == [[folder], [folder]]


@pytest.mark.parametrize(("link", "target"), [(".claude/skills", "../shared/skills"), (".claude", "shared")])
def test_a_link_may_stand_for_the_whole_folder(repo, link, target):
    assert skills(repo, "shared/skills/a").link(link, target).groups() == {"shared/skills/a": [".claude/skills"]}


def test_each_agent_reads_to_its_own_depth(repo):
    skills(repo, ".claude/skills/a", ".claude/skills/kind/b", ".agents/skills/kind/c")
    assert list(repo.groups().values()) == [[".agents/skills"], [".claude/skills"], [".claude/skills/kind"]]


def test_of_two_namesakes_in_an_agents_folder_the_shallower_is_listed(repo):
    skills(repo, ".agents/skills/old/pdf", ".agents/skills/pdf")
    assert repo.groups() == {
        ".agents/skills/old/pdf": [".agents/skills/old"],
        ".agents/skills/pdf": [".agents/skills"],
    }


def test_an_agent_follows_a_link_that_git_ignores(repo):
    skills(repo, ".claude/skills/own", "library/far")
    repo.link(".claude/skills/far", "../../library/far")
    repo.write(".gitignore", ".claude/skills/far\n")
    assert repo.groups()["library/far"] == [".claude/skills"]


def test_a_link_back_up_ends(repo):
    skills(repo, ".agents/skills/a").link(".agents/skills/loop", ".").link(".agents/skills/root", "../..")
    assert repo.groups() == {".agents/skills/a": [".agents/skills"]}


def test_a_linked_skill_stays_beside_those_that_are_not_linked(repo):
    skills(repo, "skills/a", "skills/b").link(".claude/skills/a", "../../skills/a")
    assert repo.groups() == {"skills/a": [".claude/skills", "skills"], "skills/b": ["skills"]}


def test_the_setting_comes_first(repo):
    for name in ("billing", "tax", "other"):
        skills(repo, f"plugins/{name}/skills/{name}").write(f"plugins/{name}/{PLUGIN}", plugin(name))
    glob = "plugins/{billing,tax}/skills/*"
    assert list(repo.configure(f'groups = ["{glob}"]').groups().values()) == [[glob], ["plugin:other"], [glob]]


def test_a_glob_that_matches_nothing_is_named(repo):
    skills(repo, "skills/a").commit().configure('groups = ["skils/*"]')
    assert repo.lint().rules == repo.check().rules == [("group-empty", "warning")]


def test_twins_are_found_across_a_plugins_folders(repo):
    repo.describe("Same.", "desk/a").describe("Same.", "shop/b")
    assert repo.lint().rules == []
    repo.write(PLUGIN, plugin(skills=["./desk", "./shop"]))
    assert repo.lint().rules == repo.check().rules == [("description-shared", "warning")]
