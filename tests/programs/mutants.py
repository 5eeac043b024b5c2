"""Plugins whose manifests are changed at random. Each is installed with the real agent, and read by skillgate.

python -m tests.programs.mutants FIRST COUNT prints the seeds on which the two differ.
"""

import copy
import json
import os
import random
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from fixtures import sandbox
from fixtures.scripted_api import ScriptedAPI
from skillgate.catalog.project import whole_project
from tests import manifests
from tests.programs import users
from tests.repo import Repo

TREE = ["skills/a", "skills/b", "skills/kind/c", "extra/d", "extra/kind/e", "top"]
ABOUT = {
    "name": "office",
    "version": "1.0.0",
    "description": "Paperwork.",
    "author": {"name": "Ann", "email": "ann@example.invalid"},
    "homepage": "https://example.invalid",
    "repository": "https://example.invalid/office",
    "license": "MIT",
    "keywords": ["forms"],
}
HOOKS = {
    event: [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}] for event in ("PreToolUse", "Stop")
}
SERVERS = {"files": {"command": "true", "args": ["-v"], "env": {"LEVEL": "1"}}}
SKILLS = ["./extra", "./skills/", ["./extra/d", "./top"]]
# For each field that a manifest may be given, its right values.
CLAUDE = {
    "skills": SKILLS,
    "commands": ["./commands", ["./one.md"], {"one": {"source": "./one.md", "description": "One."}}],
    "agents": [["./one.md"]],
    "outputStyles": ["./styles"],
    "hooks": ["./more-hooks.json", HOOKS],
    "mcpServers": ["./.mcp.json", SERVERS],
    "lspServers": [{"go": {"command": "true", "extensionToLanguage": {".go": "go"}}}],
    "userConfig": [{"token": {"type": "string", "title": "Token", "description": "Yours.", "sensitive": False}}],
    "experimental": [{"themes": "./themes", "evals": "./cases"}],
}
CODEX = {
    "skills": SKILLS,
    "apps": ["./.app.json"],
    "mcpServers": ["./.mcp.json"],
    "interface": [{"displayName": "Office", "capabilities": ["Read"], "defaultPrompt": ["Fill it"], "logo": "./a.png"}],
}
CODEX_ENTRY = {"policy": [{"installation": "AVAILABLE", "authentication": "ON_USE"}], "category": ["Work"]}
COPILOT = {"skills": [*SKILLS, "extra", {"paths": ["./extra"]}], "agents": ["./agents"], "category": ["Work"]}
GEMINI = {"contextFileName": ["one.md"], "mcpServers": [SERVERS], "excludeTools": [["run_shell_command"]]}
VALUES = [None, 2, True, "", "word", "two words", "./gone", [], ["word"], [2], {}, {"name": "word"}]
GONE = object()


class Mutant(NamedTuple):
    agent: str
    # The plugin's folder, with its slash.
    root: str
    files: dict
    # The file that offers the plugin. Without one, it is installed from its folder.
    marketplace: str
    change: str

    def installed_as(self):
        """The plugin's name and the marketplace's, as their author would now give them."""
        try:
            data = self.files[self.marketplace]
            return str(data["plugins"][0]["name"]), str(data["name"])
        except (LookupError, TypeError):
            return "office", "market"


def _some(rng, fields):
    return {name: rng.choice(values) for name, values in fields.items() if rng.random() < 0.4}


def _offer(entry):
    return json.loads(manifests.marketplace(entry, {"name": "desk", "source": "./desk"}, metadata={"version": "1"}))


def _claude(rng, root):
    files = {root + manifests.PLUGIN: ABOUT | _some(rng, CLAUDE)}
    if rng.random() < 0.3:
        files[root + manifests.HOOKS] = {"hooks": HOOKS}
    if rng.random() < 0.4:
        return files, ""
    if rng.random() < 0.4:
        del files[root + manifests.PLUGIN]
    files[manifests.MARKETPLACE] = _offer(ABOUT | _some(rng, CLAUDE) | {"source": f"./{root}"})
    return files, manifests.MARKETPLACE


def _codex(rng, root):
    """It installs from a marketplace only."""
    own = ABOUT | _some(rng, CODEX)
    files = rng.choice(
        [
            {root + manifests.CODEX_PLUGIN: own},
            {root + manifests.CODEX_PLUGIN: own, root + manifests.PLUGIN: ABOUT},
            {root + manifests.PLUGIN: own},
            {root + "plugin.json": ABOUT | manifests.PORTABLE},
        ]
    )
    source = rng.choice([f"./{root}", {"source": "local", "path": f"./{root}"}])
    files[manifests.CODEX_MARKETPLACE] = _offer(manifests.entry(source=source, **_some(rng, CODEX_ENTRY)))
    return files, manifests.CODEX_MARKETPLACE


def _copilot(rng, root):
    files = {root + rng.choice([manifests.COPILOT_PLUGIN, ".plugin/plugin.json"]): ABOUT | _some(rng, COPILOT)}
    if rng.random() < 0.4:
        files[root + "plugin.json"] = ABOUT | rng.choice([manifests.PORTABLE, _some(rng, COPILOT)])
    if rng.random() < 0.5:
        return files, ""
    files[manifests.COPILOT_MARKETPLACE] = _offer(ABOUT | _some(rng, COPILOT) | {"source": f"./{root}"})
    return files, manifests.COPILOT_MARKETPLACE


def _gemini(rng, root):
    return {root + manifests.EXTENSION: {"name": "office", "version": "1.0.0", **_some(rng, GEMINI)}}, ""


def _places(holder, way=""):
    """Every value in it, as its holder, its key and the way to it."""
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key, f"{way} {key}"
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key], f"{way} {key}")


def _slips(value):
    """What an author may write in its place."""
    if isinstance(value, str):
        return [value.removeprefix("./"), value.upper(), f"{value} x", f"{value}_x", f"../{value}", [value]]
    if isinstance(value, dict):
        return [{**value, "extra": "word"}, [value], *value.values()]
    return value if isinstance(value, list) else []


def mutant(seed):
    rng = random.Random(seed)
    # Claude Code has by far the most rules.
    agents = ["claude", "codex", "claude", "copilot", "claude", "gemini"]
    agent = agents[seed % len(agents)]
    root = rng.choice(["", "plugins/office/"])
    files, marketplace = AGENTS[agent][0](rng, root)
    # Through JSON, so that no two places share a value.
    files = json.loads(json.dumps(files))
    holder, key, way = rng.choice(list(_places(files)))
    if holder is files:
        text = json.dumps(files[key])
        new = rng.choice(["\ufeff" + text, text[:-1] + ",}", "// Ours.\n" + text, ""])
    else:
        new = rng.choice(rng.choice([[GONE], VALUES, VALUES, _slips(holder[key]) or VALUES]))
    if new is GONE:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(new)
    return Mutant(agent, root, files, marketplace, f"{way}: {'gone' if new is GONE else repr(new)[:80]}")


def _by_claude(user, folder, plugin, api):
    claude, options = sandbox.pinned_claude(), []
    if plugin.marketplace:
        user.shell(claude, "plugin", "marketplace", "add", folder)
        user.shell(claude, "plugin", "install", "@".join(plugin.installed_as()))
    else:
        options = ["--plugin-dir", folder / plugin.root]
    settings = json.dumps({"disableBundledSkills": True, "disableAllHooks": True})
    user.connect(api).shell(claude, "-p", "--strict-mcp-config", "--settings", settings, *options, input="hello")
    return json.dumps(api.requests.pop().listing)


def _by_codex(user, folder, plugin, api):
    Repo(os.environ["HOME"]).write(".codex/config.toml", "features.omit_skill_descriptions = false\n")
    user.shell("codex", "plugin", "marketplace", "add", folder, input="")
    user.shell("codex", "plugin", "add", "@".join(plugin.installed_as()), input="")
    return _output(user.shell("codex", "debug", "prompt-input", input=""))


def _by_copilot(user, folder, plugin, api):
    user = user.using(COPILOT_OFFLINE="true", COPILOT_AUTO_UPDATE="false")
    if plugin.marketplace:
        user.shell("copilot", "plugin", "marketplace", "add", folder, input="")
    source = "@".join(plugin.installed_as()) if plugin.marketplace else folder / plugin.root
    user.shell("copilot", "plugin", "install", source, input="")
    return _output(user.shell("copilot", "skill", "list", "--json", input=""))


def _by_gemini(user, folder, plugin, api):
    Repo(os.environ["HOME"]).write(".gemini/settings.json", '{"privacy": {"usageStatisticsEnabled": false}}')
    user = user.using(GEMINI_CLI_NO_RELAUNCH="true", GEMINI_CLI_TRUST_WORKSPACE="true")
    user.shell("gemini", "extensions", "install", folder / plugin.root, "--consent", input="y\n")
    # Some manifests make it crash, which lists nothing.
    return user.shell("gemini", "skills", "list", input="").out


def _output(done):
    assert done.code == 0, done.err
    return done.out


# How to write a sound plugin, and how to install one and print what is then listed.
AGENTS = {
    "claude": (_claude, _by_claude),
    "codex": (_codex, _by_codex),
    "copilot": (_copilot, _by_copilot),
    "gemini": (_gemini, _by_gemini),
}


def compare(plugin, folder, api, cache):
    """The skills that skillgate takes to load, and those that do. Copilot unpacks itself into `cache`."""
    repo = Repo.create(folder / "repo").write(f"{plugin.root}one.md", "One.").describe("Other.", "desk/skills/other")
    for skill in TREE:
        repo.describe(f"Lies in {skill}.", plugin.root + skill)
    for path, data in plugin.files.items():
        repo.write(path, data if isinstance(data, str) else json.dumps(data))

    found = [one for one in whole_project(str(repo.path)).found.plugins.found if one.agent == plugin.agent]
    if plugin.marketplace:
        found = [one for one in found if one.marketplace and one.name == plugin.installed_as()[0]]
    believed = {skill for skill in TREE if any(one.reaches(plugin.root + skill) for one in found)}

    if plugin.agent != "claude":
        users.put_on_path(plugin.agent)
    # What an agent would fetch for its own catalog ends at the scripted API.
    variables = {"XDG_CACHE_HOME": str(cache), "HTTPS_PROXY": api.url, "NO_PROXY": "127.0.0.1"}
    listing = AGENTS[plugin.agent][1](Repo(folder / "user", variables), repo.path, plugin, api)
    return believed, set(re.findall(r"Lies in ([\w/]+)\.", listing))


def main(first, count):
    differences = loading = 0
    with tempfile.TemporaryDirectory() as cache, ScriptedAPI() as api:
        for seed in range(first, first + count):
            plugin = mutant(seed)
            with (
                tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
                mock.patch.dict(os.environ, sandbox.bare(Path(folder)), clear=True),
            ):
                believed, loaded = compare(plugin, Path(folder), api, cache)
            loading += bool(loaded)
            if believed != loaded:
                differences += 1
                print(
                    f"{seed}{plugin.change}\n  skillgate {sorted(believed)}, {plugin.agent} {sorted(loaded)}",
                    flush=True,
                )
    print(f"{count} plugins, of which {loading} load. skillgate differs on {differences}.")
    return bool(differences)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
