"""Commands, which stand in a listing beside skills."""

import json

import pytest

from fixtures import sandbox
from skillgate.agents.claude import isolation
from skillgate.skills.loaders import may_be_command
from tests.manifests import PLUGIN, plugin
from tests.repo import Repo
from tests.skills.listed import bans, catalog_for, members, skills, staged, texts

PDF = ".claude/skills/pdf"
SHIP = ".claude/commands/ship.md"


def described(text, extra=""):
    return f"---\ndescription: {text}\n{extra}---\nBody.\n"


@pytest.mark.parametrize(
    ("content", "by_claude", "by_copilot"),
    [
        (described("Ships."), "Ships.", "Ships."),
        ("\ufeff" + described("Ships.").replace("\n", "\r\n"), "Ships.", "Ships."),
        (described("Ships.", "when_to_use: Fridays.\n"), "Ships. - Fridays.", "Ships."),
        (described("Ships.", "disable-model-invocation: true\n"), None, None),
        (described("Ships.", "argument-hint: [a] [b]\n"), "Ships.", None),
        (described("Use when: late."), "Use when: late.", None),
        (described('"Half" quoted'), "Body.", None),
        ("# Ship\n\none\ntwo\n## More\nthree\nfour\n", "Ship", "one two three"),
        ("---\nmodel: sonnet\n---\n\n" + "x" * 101, "x" * 97 + "...", "x" * 101),
        ("", "Custom command", None),
    ],
)
def test_what_each_agent_shows_of_a_command(repo, content, by_claude, by_copilot):
    skills(repo, PDF).write(SHIP, content)
    assert (texts(repo).get("ship"), texts(repo, runner="copilot").get("ship")) == (by_claude, by_copilot)
    assert catalog_for(repo, "opencode").skill(SHIP).listed is None
    assert members(repo, "opencode") == members(repo, "triggers") == {".claude/skills": [PDF]}


def test_a_command_is_listable_and_no_skill(repo):
    catalog = catalog_for(skills(repo, PDF).write(SHIP, "Ships.").write(".claude/commands/notes.txt", "None."))
    assert (list(catalog.files), catalog.commands, list(catalog.listable)) == ([PDF], {SHIP: SHIP}, [PDF, SHIP])
    assert [catalog.skill(key).is_command for key in catalog.listable] == [False, True]
    assert (catalog.groups.of(SHIP), catalog.eval_set(SHIP).cases) == ([".claude/skills"], ())
    assert list(repo.listed()) == [PDF]


def test_a_folder_is_part_of_the_name_and_only_claude_code_looks_into_it(repo):
    skills(repo, PDF).write(".claude/commands/templates/new.md", "Starts one.")
    assert (set(texts(repo)), set(texts(repo, runner="copilot"))) == ({"pdf", "templates:new"}, {"pdf"})


def test_a_linked_command_goes_by_its_own_file(repo):
    skills(repo, PDF).write("prompts/ship.md", "Ships.").link(".claude/commands", "../prompts")
    repo.link("prompts/loop", ".").link("prompts/up", "..").write("README.md", "No command.")
    assert (list(catalog_for(repo).commands), set(texts(repo))) == (["prompts/ship.md"], {"pdf", "ship"})


def test_a_skill_among_commands_is_listed_and_its_pages_are_not(repo):
    skills(repo, PDF, ".claude/commands/tax").write(".claude/commands/tax/rates.md", "A page.")
    assert members(repo) == {".claude/skills": [".claude/commands/tax", PDF]}


def test_commands_that_are_ignored_excluded_or_samples_do_not_count(repo):
    skills(repo, PDF).write(".gitignore", SHIP).configure('exclude = ["**/fixtures/**", "**/old.md"]')
    for file in (SHIP, ".claude/commands/old.md", f"fixtures/{SHIP}", f"node_modules/x/{SHIP}"):
        repo.write(file, "Ships.")
    assert catalog_for(repo).commands == {}


def test_commands_alone_are_no_group(repo):
    skills(repo, "skills/pdf").write(SHIP, "Ships.")
    assert (members(repo), catalog_for(repo).groups.distinct(SHIP)) == ({"skills": ["skills/pdf"]}, ())


def test_a_nested_projects_commands_meet_the_skills_above_only_there(repo):
    skills(repo, PDF).write(f"app/{SHIP}", "Ships.")
    assert members(repo) == {".claude/skills": [PDF], "app/.claude/commands": [PDF, f"app/{SHIP}"]}


def test_in_a_project_a_skill_wins_over_a_command_unless_it_is_for_users_only(repo):
    skills(repo, PDF).write(".claude/commands/pdf.md", "The command.")
    assert (texts(repo), bans(repo, PDF)) == ({"pdf": f"Lies in {PDF}"}, [])
    skills(repo, ".claude/skills/tax").describe("Mine.", PDF, "disable-model-invocation: true\n")
    assert texts(repo)["pdf"] == "The command."


@pytest.mark.parametrize(
    ("content", "hides"),
    [(described("Other."), True), ("No description.", False), (described("X", "disable-model-invocation: 1\n"), False)],
)
def test_in_a_plugin_a_command_that_is_listed_hides_the_skill(repo, content, hides):
    skills(repo, "skills/pdf", "skills/tax").write(PLUGIN, plugin()).write("commands/pdf.md", content)
    assert texts(repo, "plugin:office")["office:pdf"] == ("Other." if hides else "Lies in skills/pdf")
    assert bans(repo, "skills/pdf") == ([("claude", "commands/pdf.md", "", "HIDDEN_BY")] if hides else [])


def test_the_path_alone_tells_the_usual_places():
    paths = (SHIP, f"app/{SHIP}", "commands/git/ship.md", "commands/ship.py", "docs/commands.md")
    assert list(map(may_be_command, paths)) == [True, True, True, False, False]


def lines_shown(folder, repo, api, *plugins):
    options = [option for root in plugins for option in ("--plugin-dir", root)]
    bare = json.dumps({"disableBundledSkills": True, "skillOverrides": {"plugin-authoring": "off"}})
    here = Repo(folder, repo.connect(api).variables)
    here.shell(sandbox.pinned_claude(), "-p", "--settings", bare, *options, input="hello")
    sent = json.dumps(api.requests[-1].body)
    return sent.partition(r"Skill tool:\n\n")[2].partition(r"\n\n")[0].split(r"\n")


@pytest.mark.parametrize("root", [".claude", "office"])
def test_claude_code_lists_the_stubs_as_it_lists_the_files(repo, api, tmp_path, root):
    skills(repo, f"{root}/skills/pdf").write(f"office/{PLUGIN}", plugin())
    repo.write(f"{root}/commands/git/ship it.md", described("Ships <b>.", "when_to_use: Fridays.\n"))
    repo.write(f"{root}/commands/audit.md", described("Use when: late.", "name: other\nargument-hint: [a] [b]\n"))
    catalog = catalog_for(repo)
    [path] = catalog.groups.members
    stage = isolation.stage(tmp_path / "stage/project", staged(catalog, path), {})
    real = lines_shown(repo.path, repo, api, repo.path / "office")
    assert (len(real), lines_shown(tmp_path / "stage/project", repo, api, *stage.plugins)) == (3, real)


@pytest.mark.parametrize("name", ["git/ship", "context"])
def test_a_command_can_take_a_query(repo, api, name):
    """With one named `context`, the preflight cannot confirm the listing, and each run has to."""
    repo.connect(api).skill(folder=PDF).write(f".claude/commands/{name}.md", "Bake some bread with fresh yeast.")
    done = repo.run("try", "bake fresh bread", "--runs", "1")
    assert done.code == 0
    assert name.replace("/", ":") in done.out
