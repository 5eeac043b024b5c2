"""What a plugin loads, held to the pinned Claude Code: the layouts are installed, and the listings compared."""

import json
import re

import pytest

from fixtures import sandbox
from skillgate.catalog.project import whole_project
from skillgate.skills.plugins import command_name
from tests.manifests import MARKETPLACE, PLUGIN, entry, marketplace, plugin
from tests.repo import Repo

TREE = ["skills/a", "skills/b", "skills/kind/c", "extra/d", "extra/e", "extra/kind/f"]
INNER = [f"inner/{folder}" for folder in TREE]
BARE = json.dumps({"disableBundledSkills": True, "skillOverrides": {"plugin-authoring": "off"}})


def offered(**fields):
    return {MARKETPLACE: marketplace(entry(**fields))}


# The skills' folders, the other files, and the skills that load.
LAYOUTS = {
    "the default folder, one level deep": (TREE, {PLUGIN: plugin()}, "a b"),
    "a string adds to it": (TREE, {PLUGIN: plugin(skills="./extra/")}, "a b d e"),
    "an array of skills adds to it": (TREE, {PLUGIN: plugin(skills=["./skills/kind/c", "./skills/a"])}, "a b c"),
    "paths that are no folder": (TREE, {PLUGIN: plugin(skills=["./x", "./extra/*", "./extra/d/SKILL.md"])}, "a b"),
    "a path with no ./": (TREE, {PLUGIN: plugin(skills=["extra"])}, ""),
    "an object for a path": (TREE, {PLUGIN: plugin(skills=[{"path": "./extra"}])}, ""),
    "a number for a version": (TREE, {PLUGIN: plugin(version=2)}, ""),
    "a number for a description": (TREE, {PLUGIN: plugin(description=2)}, "a b"),
    "a command with no ./": (TREE, {PLUGIN: plugin(commands="commands")}, ""),
    "a marketplace with no owner": (TREE, {MARKETPLACE: json.dumps({"name": "market", "plugins": [entry()]})}, ""),
    "a broken entry beside it": (TREE, {MARKETPLACE: marketplace(entry("desk", version=2), entry())}, "a b"),
    "a trailing comma": (TREE, {PLUGIN: '{"name": "office",}'}, ""),
    "a byte-order mark": (TREE, {PLUGIN: "\ufeff" + plugin()}, "a b"),
    "a name with a space": (TREE, {PLUGIN: plugin("my office")}, ""),
    "the root as a folder of skills": ([*TREE, "top"], {PLUGIN: plugin(skills=".")}, "a b top"),
    "a lone skill at the root": (["."], {PLUGIN: plugin()}, "pdf"),
    "a root skill beside skills/": ([".", "skills/a"], {PLUGIN: plugin()}, "a"),
    "a root skill that is named": ([".", "skills/a", "top"], {PLUGIN: plugin(skills="./")}, "a pdf"),
    "a SKILL.md in skills/ itself": (["skills", "skills/a"], {PLUGIN: plugin()}, "skills"),
    "namesakes": (["x/a", "y/a"], {PLUGIN: plugin(skills=["./y", "./x"])}, "a"),
    "an entry with no skills": (TREE, offered(), "a b"),
    "an entry at the root has only its own": (TREE, offered(skills=["./skills/a", "./extra"]), "a d e"),
    "unless none of them exists": (TREE, offered(skills=["./gone"]), "a b"),
    "or it names the root": ([*TREE, "top"], offered(skills=["./", "./extra/d"]), "a b d top"),
    "an entry elsewhere adds to the default": (INNER, offered(source="./inner", skills="./extra/d"), "a b d"),
    "a path out of the plugin": ([*INNER, "out"], offered(source="./inner", skills="./../out"), "a b"),
    "a source that is a skill": (["skills/a"], offered(source="./skills/a"), "a"),
    "a source that is a folder of skills": (TREE, offered(source="./extra"), ""),
    "pluginRoot": (
        ["all/inner/skills/a"],
        {MARKETPLACE: marketplace(entry(source="inner"), metadata={"pluginRoot": "./all"})},
        "a",
    ),
    "both manifests": (
        INNER,
        {**offered(source="./inner", skills="./extra/d"), f"inner/{PLUGIN}": plugin("desk", skills="./extra/e")},
        "a b d e",
    ),
    "both at the root": (TREE, {**offered(skills="./extra/d"), PLUGIN: plugin("desk", skills="./extra/e")}, "d"),
    "both, and not strict": (TREE, {**offered(strict=False, skills="./extra/d"), PLUGIN: plugin()}, ""),
}


def shown_by_claude(api, folder, *plugins):
    """The description under each name that the model is shown. A plugin is installed from its marketplace, if any."""
    here = Repo(folder).connect(api)
    claude, options = sandbox.pinned_claude(), []
    for repo in plugins:
        if (repo.path / MARKETPLACE).exists():
            market = json.loads(repo.read(MARKETPLACE))
            here.shell(claude, "plugin", "marketplace", "add", repo.path)
            here.shell(claude, "plugin", "install", f"{market['plugins'][-1]['name']}@{market['name']}")
        else:
            options += ["--plugin-dir", repo.path]
    here.shell(claude, "-p", "--settings", BARE, *options, input="hello")
    return api.requests[-1].listing


def shown_by_skillgate(repo, agent="claude"):
    catalog = whole_project(str(repo.path))
    mounts = (mount for found in catalog.groups.mounts.values() for mount in found if agent in mount.agents)
    entries = (mount.listed(catalog.skill(mount.folder).entry) for mount in mounts)
    return {entry.listed_name: entry.description for entry in entries}


def test_the_layouts(api, tmp_path):
    """One run lists them all, so each layout's plugins and marketplace have its number in their names."""
    repos, listed, loaded = [], {}, {}
    for number, (layout, (folders, files, _)) in enumerate(LAYOUTS.items()):
        repo = Repo(tmp_path / str(number)).configure("")
        for folder in folders:
            repo.describe(f"{layout}, in {folder}", folder)
        for path, text in files.items():
            repo.write(path, re.sub(r'"(office|desk|market)"', rf'"\1-{number}"', text))
        listing = shown_by_skillgate(repo)
        repos.append(repo)
        listed |= listing
        loaded[layout] = " ".join(sorted(name.partition(":")[2] for name in listing))
    assert loaded == {layout: skills for layout, (_, _, skills) in LAYOUTS.items()}
    assert listed == shown_by_claude(api, tmp_path / "elsewhere", *repos)


def test_links_and_other_names_in_a_plugin(repo, api, tmp_path):
    repo.write(PLUGIN, plugin(skills="./direct/folder")).describe("Linked.", "library/real")
    repo.link("skills/mounted", "../library/real")
    repo.write("direct/folder/SKILL.md", "---\nname: declared\ndescription: Direct.\n---\n")
    repo.write("skills/plain/SKILL.md", "---\nname: other\ndescription: Plain.\n---\n")
    expected = {"office:mounted": "Linked.", "office:declared": "Direct.", "office:plain": "Plain."}
    assert shown_by_skillgate(repo) == shown_by_claude(api, tmp_path / "elsewhere", repo) == expected


def test_names_that_a_plugin_spells_alike_load_once(repo, api, tmp_path):
    repo.write(PLUGIN, plugin()).describe("First.", "skills/技能").describe("Second.", "skills/表格")
    [name] = shown_by_skillgate(repo)
    assert list(shown_by_claude(api, tmp_path / "elsewhere", repo)) == [
        f"office:{command_name(name.partition(':')[2])}"
    ]


def test_claude_codes_own_folder(repo, api):
    for folder in (".claude/skills/a", ".claude/skills/kind/b", ".claude/skills/a/inner", "library/real", "shelf/c"):
        repo.describe(f"Lies in {folder}", folder)
    repo.link(".claude/skills/mounted", "../../library/real").link(".claude/skills/shelf", "../../shelf")
    expected = {"a": "Lies in .claude/skills/a", "mounted": "Lies in library/real"}
    assert shown_by_skillgate(repo) == shown_by_claude(api, repo.path) == expected


def test_an_override_takes_the_description_out_of_the_listing(repo, api):
    overrides = {"a": "off", "b": "user-invocable-only", "c": "name-only"}
    for name in overrides:
        repo.skill(f"About {name}.", f".claude/skills/{name}")
    repo.describe("Stays.", ".claude/skills/d").commit()
    repo.write(".claude/settings.json", json.dumps({"skillOverrides": overrides}))
    done = repo.check()
    assert (done.code, done.verdicts) == (1, {f".claude/skills/{name}": "regression" for name in overrides})
    assert list(filter(None, shown_by_claude(api, repo.path).values())) == ["Stays."]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({PLUGIN: '{"name": "office",}'}, "Remove the comma"),
        ({PLUGIN: "[]"}, "Make it an object"),
        ({PLUGIN: plugin().encode("utf-16")}, "not UTF-8"),
        ({PLUGIN: "[" * 100_000}, "too deeply"),
        ({PLUGIN: plugin(skills="skills")}, 'start with "./"'),
        ({PLUGIN: plugin(skills="./gone")}, "no folder"),
        ({MARKETPLACE: "{}"}, "has no name"),
        ({MARKETPLACE: marketplace(7)}, "Make it an object"),
        ({MARKETPLACE: marketplace(entry(source="./gone"))}, "not in the repository"),
    ],
)
def test_a_manifest_that_does_not_load_is_a_warning(repo, files, words):
    [(path, text)] = files.items()
    done = repo.describe("Forms.").write(path, text).lint()
    assert (done.code, done.rules) == (0, [("manifest-invalid", "warning")])
    assert words in done.json["findings"][0]["message"]
    assert (repo.lint(path).rules, repo.lint("skills/pdf").rules) == (done.rules, [])
