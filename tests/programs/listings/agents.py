"""What each pinned agent shows its model when it is started in a folder, read from its request to the scripted API."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from fixtures import sandbox
from fixtures.scripted_api import Reply, ScriptedAPI
from skillgate.agents.staging import write
from tests.programs.users import INSTALLED, MODELS

_BUILT_IN = {
    *("skill-creator", "antigravity-support", "customize-cloud-agent", "github-pr-media", "discover-resources"),
    *("customize-opencode", "dataviz", "update-config", "keybindings-help", "code-review", "simplify", "loop"),
    *("fewer-permission-prompts", "claude-api", "workflow-authoring", "run", "plugin-authoring", "init"),
    "security-review",
}


def _claude(home, url, folder):
    return [sandbox.pinned_claude(), "-p"], {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": sandbox.DUMMY_KEY}


def _codex(home, url, folder):
    root = next(place for place in (folder, *folder.parents) if (place / ".git").exists())
    config = f"""model = "{MODELS["codex"]}"
model_provider = "scripted"
model_providers.scripted = {{name = "scripted", base_url = "{url}/v1"}}
features = {{omit_skill_descriptions = false, plugins = false, apps = false, shell_snapshot = false}}
skills.bundled.enabled = false
analytics.enabled = false
check_for_update_on_startup = false
projects.{json.dumps(str(root))}.trust_level = "trusted"
"""
    write(home / ".codex/config.toml", config)
    return [INSTALLED / ".bin/codex", "exec", "-"], {}


def _gemini(home, url, folder):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    write(home / ".gemini/settings.json", settings)
    variables = {
        "GEMINI_API_KEY": sandbox.DUMMY_KEY,
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }
    return [INSTALLED / ".bin/gemini", "--model", MODELS["gemini"]], variables


def _copilot(home, url, folder):
    variables = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": url,
        "COPILOT_PROVIDER_API_KEY": sandbox.DUMMY_KEY,
        # It trusts the folder, as its user would have done.
        "COPILOT_ALLOW_ALL": "true",
    }
    return [INSTALLED / ".bin/copilot", "--model", MODELS["copilot"], "--no-auto-update"], variables


def _opencode(home, url, folder):
    provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": sandbox.DUMMY_KEY}}}
    write(home / ".config/opencode/opencode.json", {"provider": provider, "snapshot": False, "share": "disabled"})
    variables = {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
    # Each start would install its plugin SDK.
    variables |= {"OPENCODE_DB": ":memory:", "npm_config_offline": "true", "npm_config_registry": url}
    command = [INSTALLED / ".bin/opencode", "run", "--pure", "--title", "t", "-m", f"anthropic/{MODELS['opencode']}"]
    return command, variables


STARTS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "copilot": _copilot, "opencode": _opencode}


def requests(agent, folder, *options, model=lambda request: Reply("Done.")):
    """Those of one turn, with a new home. The first start of Copilot unpacks 235 MB, so the cache is kept."""
    with ScriptedAPI(model) as api, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command, variables = STARTS[agent](Path(home), api.url, folder)
        places = {"HOME": home, "PWD": str(folder), "XDG_CACHE_HOME": str(Path(os.environ["HOME"], ".cache"))}
        done = subprocess.run(
            [*command, *options],
            cwd=folder,
            env={**os.environ, **places, **variables},
            input="hello",
            capture_output=True,
            text=True,
            timeout=180,
        )
        return api.requests, done.stdout + done.stderr


def shown(agent, folder, *options):
    """The name and the text of each of the project's entries that has a text."""
    sent, printed = requests(agent, folder, *options)
    assert sent, printed
    found = sent[0].listing.items()
    if agent == "codex":
        # It alone can list two of one name.
        text = "\n".join(sent[0]._texts("system"))
        found = re.findall(r"^- (.+?): (.*?) ?\(file: \S+\)$", text, re.MULTILINE)
    left_out = _BUILT_IN
    if agent == "copilot" and any(place.joinpath(".github/copilot").exists() for place in (folder, *folder.parents)):
        # It obeys a project's `disabledSkills` at a terminal and in this list, but not when it runs headless.
        _, printed = requests(agent, folder, "skill", "list")
        left_out = left_out | set(re.findall(r"^  (\S+) \(disabled\)", printed, re.MULTILINE))
    return sorted((name, text) for name, text in found if text and name not in left_out)
