"""Claude Code's plugin manifests, for a test's repository."""

import json

PLUGIN = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"


def plugin(name="office", **fields):
    return json.dumps({"name": name, **fields})


def entry(name="office", source="./", **fields):
    return {"name": name, "source": source, **fields}


def marketplace(*entries, **fields):
    return json.dumps({"name": "market", "owner": {"name": "skillgate"}, "plugins": entries, **fields})
