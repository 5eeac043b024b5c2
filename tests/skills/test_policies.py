"""The settings that hide, block or cut a skill. tests/programs/listings holds these rules to the agents."""

import json

import pytest

from fixtures import sandbox
from fixtures.scripted_api import Reply, load
from tests.manifests import PLUGIN, plugin
from tests.skills.listed import bans, catalog_for, members, skills, texts

PDF = ".claude/skills/pdf"
SHARED = ".agents/skills/folder"
CLAUDE, GEMINI, COPILOT = ".claude/settings.json", ".gemini/settings.json", ".github/copilot/settings.json"
OFF = json.dumps({"skillOverrides": {"pdf": "off"}})


def deny(rule):
    return {"permissions": {"deny": [rule]}}


def write(repo, file, settings):
    return repo.write(file, settings if isinstance(settings, str) else json.dumps(settings))


@pytest.mark.parametrize(
    ("file", "settings", "key"),
    [
        (CLAUDE, OFF, "skillOverrides"),
        (CLAUDE, f"\ufeff{OFF}\r\n", "skillOverrides"),
        (".claude/settings.local.json", OFF, "skillOverrides"),
        *((CLAUDE, deny(rule), "permissions.deny") for rule in ("Skill", "Skill(*)", "*")),
        (CLAUDE, {"skillListingBudgetFraction": 0.001}, "skillListingBudgetFraction"),
        (CLAUDE, {"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "100"}}, "env.SLASH_COMMAND_TOOL_CHAR_BUDGET"),
        (CLAUDE, {"skillListingBudgetFraction": 0.001, "disableBundledSkills": True}, None),
        (CLAUDE, {"skillListingBudgetFraction": 0.005}, None),
        (CLAUDE, f"// A comment.\n{OFF}", None),
        (CLAUDE, {"skillOverrides": {"pdf": "off", "tax": "no such value"}}, None),
        (CLAUDE, {"skillOverrides": {"pdf": "off"}, "skillListingMaxDescChars": "8"}, None),
        (CLAUDE, {"skillOverrides": {"PDF": "off", "pdf": "on"}}, None),
        (CLAUDE, "[" * 100_000, None),
        (f"app/{CLAUDE}", OFF, None),
    ],
    ids=lambda value: str(value)[:60],
)
def test_claude_codes_settings(repo, file, settings, key):
    write(skills(repo, PDF), file, settings)
    assert bans(repo, PDF) == ([("claude", file, key, "OFF")] if key else [])
    skill = catalog_for(repo).skill(PDF)
    assert skill.is_off == skill.disabled == bool(key)
    assert catalog_for(repo).as_written(PDF).listed
    assert catalog_for(repo, "copilot").skill(PDF).listed


def test_a_denied_skill_stays_listed_and_claude_code_refuses_the_call(repo, api):
    """Each rule has a skill of its own, with a letter in place of the `@`, and one conversation calls them all."""
    blocking = ["@pdf", "/@pdf", "@forms", "@pd *", "@pd:*", "skill:@p*f"]
    rules = dict(zip("abcdefghi", [*blocking, "@pd*", "@PDF", "@pdf now"], strict=True))
    for letter in rules:
        repo.write(f".claude/skills/{letter}pdf/SKILL.md", f"---\nname: {letter}forms\ndescription: Forms.\n---\n")
    denied = [f"Skill({rule.replace('@', letter)})" for letter, rule in rules.items()]
    write(repo, CLAUDE, {"permissions": {"deny": denied}})
    banned = [bans(repo, f".claude/skills/{letter}pdf") for letter in rules]
    assert banned == [[("claude", CLAUDE, "permissions.deny", "BLOCKED")]] * len(blocking) + [[], [], []]

    replies = [*(load(f"{letter}pdf") for letter in rules), Reply("Done.")]
    api.model = lambda request: replies[request.turn]
    repo.connect(api).shell(sandbox.pinned_claude(), "-p", input="hello")
    assert texts(repo) == {f"{letter}pdf": api.requests[0].listing[f"{letter}pdf"] for letter in rules}
    blocks = (block for message in api.requests[-1].body["messages"] for block in message["content"])
    results = [block for block in blocks if isinstance(block, dict) and block["type"] == "tool_result"]
    assert [result.get("is_error", False) for result in results] == [rule in blocking for rule in rules.values()]


def permission(rules):
    return {"permission": rules}


@pytest.mark.parametrize(
    ("agent", "file", "settings", "key"),
    [
        ("gemini", GEMINI, '// A comment.\r\n{"skills": {"disabled": ["FORMS"]}}', "skills.disabled"),
        ("gemini", GEMINI, {"skills": {"disabled": ["folder"]}}, None),
        ("gemini", GEMINI, {"skills": {"enabled": False}}, "skills.enabled"),
        ("copilot", COPILOT, {"disabledSkills": ["forms"]}, "disabledSkills"),
        ("copilot", COPILOT, {"disabledSkills": ["FORMS", "folder"]}, None),
        ("copilot", COPILOT, '\ufeff{"disabledSkills": ["forms"]}', None),
        ("codex", ".codex/config.toml", "skills.include_instructions = false", "skills.include_instructions"),
        ("codex", ".codex/config.toml", "no toml", None),
        ("codex", f"{SHARED}/agents/openai.yaml", "policy:\n  products: [chatgpt]", "policy.products"),
        ("opencode", "opencode.jsonc", '\ufeff// A comment.\n{"permission": {"skill": "deny",}}', "permission.skill"),
        ("opencode", ".opencode/opencode.json", permission({"skill": {"f?r*": "deny"}}), "permission.skill"),
        ("opencode", "opencode.json", permission("deny"), "permission.*"),
        ("opencode", "opencode.json", permission({"skill": "allow", "*": "deny"}), "permission.*"),
        ("opencode", "opencode.json", permission({"*": "deny", "skill": {"forms": "ask"}}), None),
        ("opencode", "opencode.json", permission({"skill": {"folder": "deny", "[f]orms": "deny"}}), None),
        ("opencode", "opencode.json", {"tools": {"skill": False}}, "tools.skill"),
        ("opencode", "opencode.json", {"tools": {"skill": False}, **permission({"skill": "allow"})}, None),
        ("opencode", "opencode.json", {"agent": {"build": permission("deny")}}, "agent.build.permission.*"),
        ("opencode", "opencode.json", {"agent": {"plan": permission("deny")}}, None),
    ],
)
def test_the_other_agents_settings(repo, agent, file, settings, key):
    write(repo, file, settings).write(f"{SHARED}/SKILL.md", "---\nname: forms\ndescription: Forms.\n---\n")
    assert bans(repo, SHARED) == ([(agent, file, key, "OFF")] if key else [])
    assert catalog_for(repo, agent).skill(SHARED).is_off == bool(key)


def test_gemini_lists_a_skill_that_it_has_no_tool_for(repo):
    write(skills(repo, SHARED), GEMINI, {"tools": {"exclude": ["activate_skill"]}})
    assert bans(repo, SHARED) == [("gemini", GEMINI, "tools.exclude", "BLOCKED")]


def test_opencode_lays_a_nested_projects_rules_over_the_roots(repo):
    write(skills(repo, "app/.agents/skills/a", "app/.agents/skills/b"), "opencode.json", permission("deny"))
    write(repo, "app/opencode.json", permission({"skill": {"a": "allow"}}))
    assert list(texts(repo, "app/.agents/skills", "opencode")) == ["a"]


def test_a_users_own_settings_do_not_count(repo):
    skills(repo, PDF).write(".claude/settings.local.json", OFF).write(".gitignore", "*.local.json")
    assert bans(repo, PDF) == []


def test_a_skill_that_is_off_in_the_project_stays_in_its_plugin(repo):
    skills(repo, "skills/pdf", ".claude/skills/tax").write(PLUGIN, plugin()).link(PDF, "../../skills/pdf")
    catalog = catalog_for(repo.write(CLAUDE, OFF))
    assert members(repo) == {"plugin:office": ["skills/pdf"], ".claude/skills": [".claude/skills/tax"]}
    assert catalog.skill("skills/pdf").listed
    assert [ban.group for ban in catalog.bans("skills/pdf")] == [".claude/skills"]


def test_a_nested_project_may_turn_a_skill_off_for_itself(repo):
    skills(repo, PDF, "app/.claude/skills/tax").write(f"app/{CLAUDE}", OFF)
    assert (catalog_for(repo).groups.of(PDF), bans(repo, PDF)) == ([".claude/skills"], [])


def test_a_small_budget_takes_the_descriptions_that_no_longer_fit(repo):
    for name, length in {"a": 100, "b": 300, "c": 50}.items():
        repo.describe("x" * length, f".claude/skills/{name}")
    write(repo, CLAUDE, {"skillListingBudgetFraction": 0.0022})
    assert list(texts(repo)) == ["a", "c"]


@pytest.mark.parametrize(("most", "text"), [(12, "a<b cd -…"), (15, "a<b cd - ef…"), (16, "a<b cd - efgh")])
def test_a_lower_cap_cuts_the_entry(repo, most, text):
    write(repo.describe("a<b cd", PDF, "when_to_use: efgh\n"), CLAUDE, {"skillListingMaxDescChars": most})
    assert texts(repo) == {"pdf": text}
