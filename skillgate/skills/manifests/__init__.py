"""How each agent reads its manifests. Tests hold these rules to the pinned programs. OpenCode has no manifest."""
