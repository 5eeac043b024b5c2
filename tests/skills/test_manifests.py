"""What skillgate reads from manifests, with no agent. tests/programs/test_manifests.py holds it to the agents."""

import json

import pytest

from skillgate.catalog.project import whole_project
from tests.manifests import (
    CODEX_MARKETPLACE,
    CODEX_PLUGIN,
    COPILOT_MARKETPLACE,
    COPILOT_PLUGIN,
    EXTENSION,
    HOOKS,
    MARKETPLACE,
    PLUGIN,
    PORTABLE,
    entry,
    marketplace,
    plugin,
)

TREE = ["skills/a", "skills/kind/b", "extra/c"]
OPTION = {"type": "string", "title": "Token", "description": "Yours."}
NO_HOOK = [{"hooks": [{"type": "command"}]}]


def plugins(repo, files):
    for folder in TREE:
        repo.describe("Forms.", folder)
    for path, text in files.items():
        repo.write(path, text)
    return whole_project(str(repo.path)).found.plugins


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({PLUGIN: plugin()}, "commands"),
        ({PLUGIN: plugin(commands="./more/")}, "more"),
        ({PLUGIN: plugin(commands=[])}, ""),
        ({PLUGIN: plugin(commands=["./one.md", "./one.txt", "./gone"])}, "one.md"),
        ({PLUGIN: plugin(commands={"a": {"source": "./one.md"}, "b": {"content": "Hello."}})}, "one.md"),
        ({MARKETPLACE: marketplace(entry(commands="./more"))}, "commands more"),
        ({MARKETPLACE: marketplace(entry(commands="./more")), PLUGIN: plugin(commands="./one.md")}, "one.md more"),
    ],
)
def test_where_a_plugins_commands_lie(repo, files, commands):
    [found] = plugins(repo, files | dict.fromkeys(["commands/x.md", "more/y.md", "one.md", "one.txt"], "Text.")).found
    assert found.commands == tuple(commands.split())


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        (PLUGIN, plugin(version=2), "Claude Code refuses it, as version is a number. Make it a string."),
        (PLUGIN, plugin(version=None), "version is null. Make it a string."),
        (PLUGIN, plugin(commands=["./a", "b"]), 'commands[1] must start with "./". Write it so.'),
        (PLUGIN, plugin(commands={"a": {}}), "commands.* must have either source or content."),
        (PLUGIN, plugin(agents="./agents"), 'agents must start with "./" and end in ".md".'),
        (
            PLUGIN,
            plugin(mcpServers={"a": {"url": "u"}}),
            "mcpServers.* is taken for the type stdio, and it has no command.",
        ),
        (PLUGIN, plugin(userConfig={"a": OPTION | {"enum": []}}), "has the unknown field enum. Remove that."),
        (PLUGIN, plugin(userConfig={"a-b": OPTION}), "a key of userConfig must be letters"),
        (PLUGIN, plugin(hooks={"PreToolUse": NO_HOOK}), "hooks.PreToolUse[0].hooks[0] has no command."),
        (MARKETPLACE, json.dumps({"name": "market", "plugins": [entry()]}), "it has no owner. Add that."),
        (MARKETPLACE, marketplace(entry(), owner={"name": ""}), "owner.name is empty. Fill it in."),
        (MARKETPLACE, marketplace(entry(), name="my market"), "name must be letters"),
        (MARKETPLACE, marketplace(entry(), name="Claude-Plugins"), "is reserved. Choose another."),
        (MARKETPLACE, marketplace(entry(), name="agent-skills"), "is reserved. Choose another."),
        (MARKETPLACE, marketplace(entry(author="Ann")), "the plugin office, as author is a string. Make it an object."),
        (MARKETPLACE, marketplace(entry(dependencies=["desk"])), "desk in its dependencies is not in the marketplace"),
        (MARKETPLACE, marketplace(entry(source="./extra/.."), entry()), 'hold no ".."'),
        (CODEX_PLUGIN, plugin(keywords="forms"), "Codex refuses it, as keywords is a string. Make it a list."),
        (CODEX_PLUGIN, "\ufeff" + plugin(), "byte-order mark"),
        (CODEX_MARKETPLACE, marketplace(entry()), f"it has no {CODEX_PLUGIN}"),
        (CODEX_MARKETPLACE, marketplace(entry(policy={"products": []})), "its policy keeps it from Codex"),
        (EXTENSION, plugin(), "Gemini CLI refuses it, as it has no version. Add that."),
        (COPILOT_PLUGIN, plugin(skills="../extra"), 'Copilot refuses it, as "../extra" in skills is no folder'),
        (COPILOT_MARKETPLACE, marketplace(entry(), entry("desk", version=2)), "plugins[1].version is a number"),
        (COPILOT_MARKETPLACE, marketplace(entry(), entry()), "two plugins of one name"),
    ],
)
def test_a_refusal_names_the_field_and_the_mend(repo, path, text, words):
    read = plugins(repo, {path: text})
    [(faulty, fault)] = read.faults
    assert (read.found, faulty) == ([], path)
    assert words in fault.message


@pytest.mark.parametrize(
    ("files", "loaded"),
    [
        ({PLUGIN: plugin(author="Ann", keywords=None, unknown=1, hooks={"Stop": NO_HOOK})}, {"claude": "a"}),
        ({PLUGIN: plugin(), HOOKS: "{"}, {"claude": "a"}),
        ({MARKETPLACE: marketplace(entry(), name="agent-skills", owner={"name": "Anthropic"})}, {"claude": "a"}),
        ({CODEX_PLUGIN: plugin()}, {"codex": "a b"}),
        ({CODEX_PLUGIN: plugin(skills="./extra")}, {"codex": "c"}),
        ({CODEX_PLUGIN: plugin(skills="extra")}, {"codex": "a b"}),
        ({CODEX_MARKETPLACE: marketplace(entry()), PLUGIN: plugin()}, {"claude": "a", "codex": "a b"}),
        ({EXTENSION: plugin(version=2, skills="./extra")}, {"gemini": "a"}),
        ({COPILOT_PLUGIN: plugin(version=2, skills="extra")}, {"copilot": "c"}),
        ({COPILOT_PLUGIN: plugin(skills={"paths": ["extra"]})}, {"copilot": "a b c"}),
        ({"plugin.json": plugin()}, {"copilot": "a b"}),
        ({"plugin.json": plugin(skills="./extra", **PORTABLE)}, {"codex": "a", "copilot": "a b"}),
        # Other tools' files.
        ({"plugin.json": plugin(id="acme-panel", type="panel")}, {}),
        ({"plugin.json": plugin(skills=[{"name": "jump"}])}, {}),
        ({"plugin.json": "// An editor's.\n{}"}, {}),
        ({"skills/a/plugin.json": plugin(), "marketplace.json": '{"plugins": 3}', HOOKS: "[]"}, {}),
    ],
)
def test_what_loads_with_no_warning(repo, files, loaded):
    read = plugins(repo, files)
    reached = {one.agent: " ".join(folder[-1] for folder in TREE if one.reaches(folder)) for one in read.found}
    assert (reached, read.faults) == (loaded, [])
    assert all(bool(one.prefix) == (one.agent == "claude") for one in read.found)


def test_a_broken_guard_in_the_file_of_hooks_stops_the_plugin(repo):
    repo.skill().write(PLUGIN, plugin()).commit()
    repo.write(HOOKS, json.dumps({"hooks": {"PreToolUse": NO_HOOK}}))
    assert repo.check().verdict == (1, "regression")


def test_codex_and_copilot_fall_back_on_claude_codes_manifest_unless_theirs_is_there(repo):
    read = plugins(repo, {PLUGIN: plugin(), COPILOT_PLUGIN: "{"})
    agents = [agent for agent in ("claude", "codex", "gemini", "copilot") if read.falls_back(agent, "skills/a")]
    assert agents == ["codex"]
    assert not read.falls_back("codex", "extra/c")
