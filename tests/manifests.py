"""Plugin manifests, for a test's repository."""

import json

PLUGIN = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
HOOKS = "hooks/hooks.json"
CODEX_PLUGIN = ".codex-plugin/plugin.json"
CODEX_MARKETPLACE = ".agents/plugins/marketplace.json"
COPILOT_PLUGIN = ".github/plugin/plugin.json"
COPILOT_MARKETPLACE = ".github/plugin/marketplace.json"
EXTENSION = "gemini-extension.json"
PORTABLE = {"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"}


def plugin(name="office", **fields):
    return json.dumps({"name": name, **fields})


def entry(name="office", source="./", **fields):
    return {"name": name, "source": source, **fields}


def marketplace(*entries, **fields):
    return json.dumps({"name": "market", "owner": {"name": "skillgate"}, "plugins": entries, **fields})
