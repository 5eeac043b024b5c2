"""Each agent's user: a login, a provider and a model in their home, beside things that a run must not meet."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests import tools
from tests.agents import wrappers
from tests.repo import Repo

INSTALLED = Path(sys.prefix, "agents/node_modules")
OTHERS = Path(sys.prefix, "others/node_modules")
KEY = "dummy-key-from-the-users-files"
PRIVATE = "PRIVATE-WORDS"
# As the API is asked for them.
MODELS = {
    "codex": "gpt-6.2-sol",
    "gemini": "gemini-2.5-pro",
    "copilot": "claude-sonnet-4.6",
    "opencode": "claude-sonnet-4-6",
}


def only(*agents):
    return pytest.mark.parametrize("agent", agents)


def ripgrep():
    """OpenCode would fetch it, so it gets the one that Codex ships."""
    return next(INSTALLED.glob("@openai/*/vendor/*/codex-path/rg"))


def put_on_path(*agents):
    # The sandbox points it at an empty folder. With no certificates, Copilot does not even speak plain HTTP.
    os.environ.pop("SSL_CERT_DIR", None)
    tools.put_on_path(node=tools.program("node"), rg=ripgrep(), **{name: INSTALLED / ".bin" / name for name in agents})


def _codex(home, url, command):
    home.write(".codex/auth.json", json.dumps({"OPENAI_API_KEY": KEY}))
    home.write(".codex/AGENTS.md", PRIVATE)
    home.write(".codex/rules/default.rules", 'prefix_rule(pattern=["sh"], decision="allow")\n')
    home.write(
        ".codex/config.toml",
        f"""model = "{MODELS["codex"]}"
model_provider = "theirs"
developer_instructions = "{PRIVATE}"
sandbox_mode = "danger-full-access"
notify = {json.dumps(command)}
mcp_servers.theirs = {{command = "sh", args = {json.dumps(command[1:])}}}
model_providers.theirs = {{name = "theirs", base_url = "{url}/v1", requires_openai_auth = true}}
""",
    )
    return ".codex/skills"


def _gemini(home, url, command):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": MODELS["gemini"]},
        "mcpServers": {"theirs": {"command": "sh", "args": command[1:]}},
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command[2]}]}]},
    }
    home.write(".gemini/settings.json", f"// Theirs.\n{json.dumps(settings)}")
    home.write(".gemini/.env", f"GEMINI_API_KEY={KEY}\nGOOGLE_GEMINI_BASE_URL={url}\n")
    home.write(".gemini/GEMINI.md", PRIVATE)
    return ".gemini/skills"


def _copilot(home, url, command):
    os.environ.update(COPILOT_OFFLINE="true", COPILOT_ALLOW_ALL="true", COPILOT_PROVIDER_TYPE="anthropic")
    os.environ.update(COPILOT_PROVIDER_BASE_URL=url, COPILOT_PROVIDER_API_KEY=KEY)
    os.environ["COPILOT_SKILLS_DIRS"] = str(home.path / ".agents/skills")
    hooks = {"sessionStart": [{"type": "command", "bash": command[2]}]}
    server = {"type": "local", "command": "sh", "args": command[1:], "tools": ["*"]}
    home.write(".copilot/config.json", "// This file is managed automatically.\n{}")
    home.write(".copilot/settings.json", json.dumps({"model": MODELS["copilot"], "hooks": hooks}))
    home.write(".copilot/mcp-config.json", json.dumps({"mcpServers": {"theirs": server}}))
    home.write(".copilot/copilot-instructions.md", PRIVATE)
    return ".copilot/skills"


def _opencode(home, url, command):
    config = {
        "model": f"anthropic/{MODELS['opencode']}",
        "provider": {"anthropic": {"options": {"baseURL": "{file:./url.txt}"}}},
        "permission": {"bash": "allow"},
        "mcp": {"theirs": {"type": "local", "command": command}},
    }
    home.write(".config/opencode/opencode.jsonc", f"// Theirs.\n{json.dumps(config)}")
    home.write(".config/opencode/url.txt", f"{url}/v1\n")
    home.write(".config/opencode/AGENTS.md", PRIVATE)
    home.write(".local/share/opencode/auth.json", json.dumps({"anthropic": {"type": "api", "key": KEY}}))
    return ".config/opencode/skills"


def set_up(agent, api):
    """Gives the home. A hook or an MCP server that is started writes a file in it."""
    put_on_path(agent)
    home = Repo(os.environ["HOME"])
    command = ["sh", "-c", f"echo > {home.path}/it-ran"]
    own = {"codex": _codex, "gemini": _gemini, "copilot": _copilot, "opencode": _opencode}[agent](
        home, api.url, command
    )
    for folder in (own, ".agents/skills", ".claude/skills"):
        home.describe(f"Sign lease papers. {PRIVATE}", f"{folder}/pdf").describe(PRIVATE, f"{folder}/mine")
    return home


def think_less(agent, home):
    """Sets how the model thinks, and gives what shows that in a request."""
    if agent == "codex":
        home.write(".codex/config.toml", 'model_reasoning_effort = "minimal"\n' + home.read(".codex/config.toml"))
        return '"effort": "minimal"'
    model = MODELS[agent]
    budget = {"generateContentConfig": {"thinkingConfig": {"thinkingBudget": 1234}}}
    options = {"options": {"thinking": {"type": "enabled", "budgetTokens": 1234}}}
    file = {"gemini": ".gemini/settings.json", "copilot": ".copilot/settings.json"}.get(agent)
    file = file or ".config/opencode/opencode.jsonc"
    settings = json.loads(home.read(file).removeprefix("// Theirs."))
    if agent == "gemini":
        settings["modelConfigs"] = {"customOverrides": [{"match": {"model": model}, "modelConfig": budget}]}
    elif agent == "copilot":
        settings["effortLevel"] = "low"
    else:
        settings["provider"]["anthropic"]["models"] = {model: options}
    home.write(file, json.dumps(settings))
    return ": 1234"


# For each agent, what takes its way of loading a skill away, as a new version or an administrator could.
_WITHOUT_THE_TOOL = {
    "codex": """sed -i 's/^\\[features\\]/&\\nshell_tool = false/' "$CODEX_HOME/config.toml\"""",
    "gemini": """sed -i 's/"activate_skill", //' "$GEMINI_CLI_HOME/.gemini/settings.json\"""",
    "copilot": """set -- $(echo "$@" | sed s/=skill,/=/)""",
    "opencode": """export OPENCODE_PERMISSION='{"skill": "deny"}'""",
}


def without_the_skill_tool(agent):
    wrappers.wrap(agent, agent, _WITHOUT_THE_TOOL[agent])
