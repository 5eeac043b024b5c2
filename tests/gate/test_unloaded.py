"""A skill that stops loading, by Claude Code's manifests or by another agent's."""

import json

import pytest

from tests.manifests import CODEX_PLUGIN, COPILOT_PLUGIN, EXTENSION, MARKETPLACE, PLUGIN, entry, marketplace, plugin
from tests.repo import DAMAGED, FILL, GOOD

BOTH = ["./skills/pdf", "./skills/docx"]
POLICY = "skills/pdf/agents/openai.yaml"
OFF = "policy:\n  allow_implicit_invocation: false\n"


@pytest.fixture
def pair(repo):
    return repo.skill().describe("Documents.", "skills/docx")


def move(repo, old, new):
    (repo.path / new).parent.mkdir(parents=True, exist_ok=True)
    repo.git("mv", old, new)


def offer(repo, *entries):
    return repo.write(MARKETPLACE, marketplace(*entries))


# What loads the skill, what stops that, and the words for it.
REGRESSIONS = {
    "an entry drops it": (
        lambda repo: offer(repo, entry(skills=BOTH)),
        lambda repo: offer(repo, entry(skills=BOTH[1:])),
        "the plugin office no longer loads pdf: .claude-plugin/marketplace.json leaves it out",
    ),
    "an entry's first list leaves it out": (
        lambda repo: offer(repo, entry()),
        lambda repo: offer(repo, entry(skills="./skills/docx")),
        "leaves it out",
    ),
    "one of its two plugins drops it": (
        lambda repo: offer(repo, entry("all", skills=BOTH), entry(skills=BOTH)),
        lambda repo: offer(repo, entry("all", skills=BOTH), entry(skills=BOTH[1:])),
        "the plugin office no longer loads pdf",
    ),
    "the marketplace drops its plugin": (
        lambda repo: offer(repo.write(PLUGIN, plugin()), entry()),
        offer,
        "no longer offers that plugin",
    ),
    "the marketplace drops an entry of another name": (
        lambda repo: offer(repo.write(PLUGIN, plugin("inner")), entry()),
        offer,
        "no longer offers that plugin",
    ),
    "the manifest breaks": (
        lambda repo: repo.write(PLUGIN, plugin()),
        lambda repo: repo.write(PLUGIN, "{"),
        "Claude Code refuses .claude-plugin/plugin.json",
    ),
    "the manifest goes": (
        lambda repo: repo.write(PLUGIN, plugin()),
        lambda repo: repo.git("rm", PLUGIN),
        "no longer has that plugin",
    ),
    "it moves into a category of a plugin": (
        lambda repo: repo.write(PLUGIN, plugin()),
        lambda repo: move(repo, "skills/pdf", "skills/files/pdf"),
        "skills/files/pdf lies too deep",
    ),
    "it is renamed and the manifest is not": (
        lambda repo: offer(repo, entry(skills=BOTH)),
        lambda repo: move(repo, "skills/pdf", "files/pdf"),
        "leaves it out",
    ),
    "it moves into a category of Claude Code's folder": (
        lambda repo: move(repo.stage(), "skills", ".claude/skills"),
        lambda repo: move(repo, ".claude/skills/pdf", ".claude/skills/files/pdf"),
        "Claude Code no longer lists pdf: .claude/skills/files/pdf lies too deep",
    ),
    "it moves out of that folder": (
        lambda repo: move(repo.stage(), "skills", ".claude/skills"),
        lambda repo: move(repo, ".claude/skills/pdf", ".agents/skills/pdf"),
        "Claude Code no longer lists pdf: it moved out of .claude/skills",
    ),
    "Claude Code's link goes": (
        lambda repo: repo.link(".claude/skills/pdf", "../../skills/pdf"),
        lambda repo: repo.git("rm", ".claude/skills/pdf"),
        ".claude/skills/pdf no longer leads to it",
    ),
    "a named agent's link goes": (
        lambda repo: repo.link(".agents/skills", "../skills").configure('agents = ["gemini"]'),
        lambda repo: repo.git("rm", ".agents/skills"),
        "Codex, Gemini CLI, Copilot and OpenCode no longer list pdf",
    ),
    "a named agent's policy": (
        lambda repo: repo.configure('agents = ["claude", "codex"]'),
        lambda repo: repo.write(POLICY, OFF),
        "Codex no longer lists pdf: policy.allow_implicit_invocation",
    ),
    "with the triggers runner": (
        lambda repo: offer(repo, entry(skills=BOTH)).configure('runner = "triggers"'),
        lambda repo: offer(repo, entry(skills=BOTH[1:])),
        "leaves it out",
    ),
}


def of_pdf(done):
    return next(skill for skill in done.json["skills"] if skill["name"] == "pdf")


@pytest.mark.parametrize("name", REGRESSIONS)
def test_a_regression_that_can_be_accepted(pair, name):
    load, unload, words = REGRESSIONS[name]
    load(pair)
    unload(pair.commit())
    done = pair.stage().check("--staged")
    skill = of_pdf(done)
    assert (done.code, skill["verdict"], done.runs) == (1, "regression", 0)
    assert words in skill["reason"]
    assert [case["status"] for case in skill["cases"]] == ["lost", "lost"]

    command = skill["notes"][-1]["command"].replace('"REASON"', "retired").split()[1:]
    assert pair.run(*command).code == 0
    accepted = pair.stage().check("--staged")
    assert (accepted.code, of_pdf(accepted)["verdict"]) == (0, "accepted")
    assert pair.commit().check("--base", "HEAD~1", "--mode", "replay").code == 0
    assert pair.check("--all").code == 0


WARNINGS = {
    "Codex's policy": (lambda repo: None, lambda repo: repo.write(POLICY, OFF), "allow_implicit_invocation"),
    "Codex's policy as Windows saves it": (
        lambda repo: repo.write(POLICY, "interface: {}\n"),
        lambda repo: repo.write(POLICY, "\ufeff" + OFF.replace("\n", "\r\n")),
        "Codex no longer lists pdf",
    ),
    "another agent's link": (
        lambda repo: repo.link(".agents/skills/pdf", "../../skills/pdf").write(PLUGIN, plugin()),
        lambda repo: repo.git("rm", ".agents/skills/pdf"),
        ".agents/skills/pdf no longer leads to it",
    ),
    "a link to the file in place of one to the folder": (
        lambda repo: repo.link(".agents/skills/pdf", "../../skills/pdf"),
        lambda repo: (
            repo.git("rm", ".agents/skills/pdf"),
            repo.link(".agents/skills/pdf/SKILL.md", "../../../skills/pdf/SKILL.md"),
        ),
        "Codex no longer lists pdf",
    ),
    "too deep for Gemini CLI alone": (
        lambda repo: move(repo.stage(), "skills", ".agents/skills"),
        lambda repo: move(repo, ".agents/skills/pdf", ".agents/skills/files/pdf"),
        "Gemini CLI no longer lists pdf",
    ),
    "Gemini CLI's settings": (
        lambda repo: repo.link(".gemini/skills", "../skills").write(PLUGIN, plugin()),
        lambda repo: repo.write(".gemini/settings.json", json.dumps({"skills": {"disabled": ["pdf"]}})),
        "skills.disabled",
    ),
    "OpenCode's permissions": (
        lambda repo: repo.link(".claude/skills", "../skills"),
        lambda repo: repo.write("opencode.json", json.dumps({"permission": {"skill": {"*": "allow", "p*": "deny"}}})),
        "permission.skill",
    ),
    "a link, while a plugin still loads it": (
        lambda repo: repo.write(PLUGIN, plugin()).link(".claude/skills/pdf", "../../skills/pdf"),
        lambda repo: repo.git("rm", ".claude/skills/pdf"),
        "Claude Code",
    ),
    "a skill with no positive case": (
        lambda repo: offer(repo, entry(skills=BOTH)),
        lambda repo: offer(repo, entry(skills=BOTH[:1])),
        "no longer loads docx",
    ),
}


@pytest.mark.parametrize("name", WARNINGS)
def test_a_warning(pair, name):
    load, unload, words = WARNINGS[name]
    load(pair)
    unload(pair.commit())
    done = pair.stage().check("--staged")
    assert (done.code, done.rules) == (0, [("skill-unloaded", "warning")])
    assert words in done.json["findings"][0]["message"]


HARMLESS = {
    "a version bump": (PLUGIN, plugin(version="2.0.0")),
    "a list that only adds to skills/": (PLUGIN, plugin(skills=BOTH[1:])),
    "the entry now names this repository by its URL": (MARKETPLACE, marketplace(entry(source={"source": "github"}))),
    "a quoted false": (POLICY, 'policy: {allow_implicit_invocation: "false"}'),
    "a policy that allows it": (POLICY, "policy: {allow_implicit_invocation: true, products: [codex]}"),
    "a policy that is no YAML": (POLICY, "policy: ["),
    "an override, which plugins ignore": (".claude/settings.json", '{"skillOverrides": {"pdf": "off"}}'),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_change_that_unloads_nothing(pair, name):
    done = offer(pair.write(PLUGIN, plugin()), entry()).commit().write(*HARMLESS[name]).check()
    assert (done.code, done.verdicts, done.rules) == (0, {}, [])


def test_a_move_that_keeps_its_loader_is_no_loss(pair):
    move(pair.stage(), "skills", ".claude/skills")
    move(pair.commit(), ".claude/skills", "skills")
    done = pair.link(".claude/skills", "../skills").check()
    assert (done.code, set(done.verdicts.values()), done.rules) == (0, {"unchanged"}, [])


def test_a_move_to_another_plugin_is_measured_there_and_named(quick):
    quick.describe("Documents.", "skills/docx").describe("Notes.", "skills/notes")
    offer(quick, entry("one", skills=BOTH), entry("two", skills="./skills/notes")).commit()
    done = offer(quick, entry("one", skills=BOTH[1:]), entry("two", skills=["./skills/notes", BOTH[0]])).check()
    assert (done.verdict, done.rules) == ((0, "pass"), [("skill-unloaded", "warning")])


def test_deleting_its_cases_along_hides_nothing(pair):
    offer(pair, entry(skills=BOTH)).commit().git("rm", "-r", "skills/pdf/evals")
    assert offer(pair, entry(skills=BOTH[1:])).check().verdict == (1, "regression")


def test_deleting_the_skill_along_is_a_deletion(pair):
    offer(pair, entry(skills=BOTH)).commit().git("rm", "-r", "skills/pdf")
    done = offer(pair, entry(skills=BOTH[1:])).check()
    assert (done.code, done.notes) == (0, "skills/pdf was removed.")


def test_an_acceptance_covers_one_place_and_one_change(pair):
    offer(pair, entry(skills=BOTH)).configure('agents = ["codex"]').commit()
    assert pair.write(POLICY, OFF).record("--accept", "not for Codex").verdict == (0, "accepted")
    assert offer(pair, entry(skills=BOTH[1:])).check().verdict == (1, "regression")
    offer(pair, entry(skills=BOTH)).commit().write(POLICY, "{}").commit()
    assert pair.write(POLICY, OFF).check().verdict == (1, "regression")


def test_accepting_the_loss_does_not_accept_a_damaged_description(quick):
    quick.configure('agents = ["codex"]').commit()
    assert quick.write(POLICY, OFF).record("--accept", "not for Codex").verdict == (0, "accepted")
    assert quick.describe(DAMAGED).check().verdict == (1, "regression")


def test_an_unrecorded_commit_of_the_branch_does_not_hide_it_from_record(quick):
    quick.describe("Documents.", "skills/docx")
    offer(quick, entry(skills=BOTH[1:])).commit().git("checkout", "-b", "topic")
    offer(quick.describe(f"{GOOD} More."), entry(skills=BOTH)).commit()
    assert offer(quick, entry(skills=BOTH[1:])).record().verdict == (1, "regression")


def test_it_can_be_accepted_together_with_disabling(pair):
    offer(pair, entry(skills=BOTH)).commit()
    offer(pair, entry(skills=BOTH[1:])).describe(GOOD, extra="disable-model-invocation: true\n")
    assert pair.record("--accept", "retired").verdict == pair.check().verdict == (0, "accepted")
    assert FILL in pair.read(".skillgate/skills+pdf.json")


@pytest.mark.parametrize("setting", ['agents = ["claude", "codex"]', 'groups = ["skills/*"]'])
def test_dropping_the_setting_loosens_the_gate(pair, setting):
    pair.configure(setting).commit().write("skillgate.toml", "")
    assert pair.check().rules == [("settings-loosened", "warning")]


OTHERS = {CODEX_PLUGIN: "Codex", COPILOT_PLUGIN: "Copilot", EXTENSION: "Gemini CLI"}


def add_others(repo):
    for path in OTHERS:
        repo.write(path, plugin(version="1"))
    return repo.commit()


@pytest.mark.parametrize("has_claudes", [True, False])
def test_other_agents_manifests_leave_the_listing_and_its_recording_as_they_were(quick, has_claudes):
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
