"""What Claude Code is started with: the user's login, the staged stubs, and nothing else of theirs.

It takes variables from three places: the environment, its settings and its state file.
"""

import fnmatch
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skillgate.agents import staging
from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.events import parsed
from skillgate.agents.homes import picked
from skillgate.agents.program import LOGINS, Allowlist
from skillgate.agents.run import Entries
from skillgate.skills.names import PLUGIN_MANIFEST
from skillgate.skills.nested import as_map

# `--setting-sources project` drops the user's settings: the login, the way to the API, and how the model thinks.
# Each has its type here, or for a map that of its values. One of the wrong type would silently void our settings too.
_CARRIED_OVER: dict[str, type] = {
    **dict.fromkeys(("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"), str),
    **dict.fromkeys(("proxyAuthHelper", "model", "effortLevel"), str),
    "alwaysThinkingEnabled": bool,
}
_CARRIED_OVER_MAPS = {"modelOverrides": str, "modelSettings": dict}
_THINKING_SETTINGS = ("modelSettings", "effortLevel", "alwaysThinkingEnabled")

_EXTRA_BODY = "CLAUDE_CODE_EXTRA_BODY"
# Each has it log in to a cloud, in the place of Anthropic's own API.
CLOUDS = tuple(
    f"CLAUDE_CODE_USE_{name}"
    for name in ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
)
# These follow CLAUDE_CODE_.
_LOGIN = (
    *("OAUTH_*", "CUSTOM_OAUTH_URL", "API_KEY_*", "FEDERATION_CACHE_DIR", "FORCE_WINDOWS_CREDMAN"),
    *("HOST_AUTH_*", "HOST_CREDS_FILE", "HOST_GATEWAY_*", "PROVIDER_MANAGED_BY_HOST", "ORGANIZATION_UUID"),
)
_CLOUD = (
    *("USE_ANTHROPIC_*", "USE_GATEWAY*"),
    *("SKIP_*_AUTH", "SKIP_AWS_CRED_CACHE", "SKIP_GOOGLE_CREDENTIAL_CHECK", "GOOGLE_CREDENTIAL_HOSTS"),
)
_NETWORK = (
    *("PROXY_*", "HTTP_PROXY", "HTTPS_PROXY", "HOST_*_PROXY_PORT", "ENABLE_PROXY_AUTH_HELPER"),
    *("CERT_STORE", "CLIENT_CERT", "CLIENT_KEY_PASSPHRASE", "GZIP_*", "*_TTL_MS"),
    *("GATEWAY_*", "ENABLE_GATEWAY_MODEL_DISCOVERY", "ATTRIBUTION_HEADER", "EXTRA_METADATA", "EXTRA_BODY"),
)
_MODEL = (
    *("EFFORT_LEVEL", "ALWAYS_ENABLE_EFFORT", "MODEL_CAPABILITIES", "ALLOW_OTHER_MODELS", "NO_MODEL_FALLBACK"),
    *("MAX_OUTPUT_TOKENS", "MAX_CONTEXT_TOKENS"),
)
# What turns a thing off adds nothing, and a company's count of its use must not miss these runs.
_OTHERS = ("DISABLE_*", "ENABLE_TELEMETRY", "SPEND_*", "GIT_BASH_PATH")
GIVEN = Allowlist(
    own_prefixes=("CLAUDE", "SYSTEM_REMINDER_"),
    needed=(
        *LOGINS,
        *CLOUDS,
        *("CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR", "*_TOKEN_FILE", "*_TIMEOUT_MS"),
        *(f"CLAUDE_CODE_{name}" for name in (*_LOGIN, *_CLOUD, *_NETWORK, *_MODEL, *_OTHERS)),
    ),
)
_FORCED = {
    # It hides every skill, and the run still looks clean.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # The git status of the throwaway folder tells the model nothing, and would be paid for with each query.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    # With its default of ten, an outage takes three minutes to show.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "DISABLE_AUTOUPDATER": "1",
    # Under a subscription it would pay more to keep each query in the cache for an hour.
    "FORCE_PROMPT_CACHING_5M": "1",
    # Over its budget, the listing drops descriptions by past use. skillgate keeps a budget of its own.
    "SLASH_COMMAND_TOOL_CHAR_BUDGET": "200000",
}
# The parts of a request that hold instructions, tools or skills. A gateway may need any other.
_CONTENT = ("system", "messages", "tools", "mcp_servers", "container")
_THINKING_VARIABLES = (
    *("CLAUDE_CODE_EFFORT_LEVEL", "CLAUDE_CODE_ALWAYS_ENABLE_EFFORT", "MAX_THINKING_TOKENS"),
    *("CLAUDE_CODE_DISABLE_*THINK*", "DISABLE_INTERLEAVED_THINKING"),
    # They say whether a model can think at all.
    *("CLAUDE_CODE_MODEL_CAPABILITIES", "ANTHROPIC_*_SUPPORTED_CAPABILITIES"),
)


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))


def user_settings() -> dict[str, Any]:
    return _read(config_folder() / "settings.json")


def state_variables() -> dict[str, str]:
    """The `env` of its state file, which it reads whatever the setting sources are."""
    file = config_folder() / ".config.json"
    if not file.exists():
        name = ".claude-custom-oauth.json" if os.environ.get("CLAUDE_CODE_CUSTOM_OAUTH_URL") else ".claude.json"
        file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), name)
    return _variables_in(_read(file))


def _read(file: Path) -> dict[str, Any]:
    try:
        return as_map(json.loads(file.read_bytes()))
    except (OSError, ValueError):
        # Claude Code passes over a file that it cannot read, too.
        return {}


def _variables_in(settings: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in as_map(settings.get("env")).items()}


def environment(user: dict[str, Any]) -> dict[str, str]:
    """A run's variables. The settings' `env` goes this way too, so that a key in it is never written to disk."""
    extra = _variables_in(user)
    for name, value in extra.items():
        if "=" in name or "\0" in name + value:
            problem = f"no program can be given {name!r} as it stands under env"
            raise NoAnswer(failure(Cause.BAD_CONFIG, f"{config_folder() / 'settings.json'}: {problem}"))
    return _for_a_run({**os.environ, **extra})


def _for_a_run(theirs: Mapping[str, str]) -> dict[str, str]:
    variables = GIVEN.among(theirs) | _FORCED
    body = parsed(variables.get(_EXTRA_BODY, ""))
    if isinstance(body, dict) and any(key in body for key in _CONTENT):
        variables[_EXTRA_BODY] = json.dumps({key: value for key, value in body.items() if key not in _CONTENT})
    return variables


def thinking(user: dict[str, Any], state: dict[str, str]) -> dict[str, Any]:
    """The settings and the variables that change how the model thinks."""
    variables = environment(user) | state
    names = [name for pattern in _THINKING_VARIABLES for name in fnmatch.filter(variables, pattern)]
    # The rest of it is a gateway's, and may differ for each user.
    body = picked(as_map(parsed(variables.get(_EXTRA_BODY, ""))), ("thinking", "output_config", "reasoning"))
    return picked(_carried_over(user), _THINKING_SETTINGS) | picked(variables, names) | {_EXTRA_BODY: body}


def _carried_over(user: dict[str, Any]) -> dict[str, Any]:
    kept = {key: user[key] for key, kind in _CARRIED_OVER.items() if isinstance(user.get(key), kind)}
    for key, kind in _CARRIED_OVER_MAPS.items():
        if isinstance(user.get(key), dict) and all(isinstance(value, kind) for value in user[key].values()):
            kept[key] = user[key]
    return kept


class Stage(NamedTuple):
    """What lies beside the project."""

    settings: Path
    plugins: list[Path]


def stage(project: Path, listing: Entries, user: dict[str, Any], state: dict[str, str] | None = None) -> Stage:
    """Writes the stubs and our settings. `state` holds the variables of the state file."""
    # An empty .git stops the search for skills in the folders above.
    (project / ".git").mkdir(parents=True)
    # Claude Code lists a skill under its plugin's name, so each plugin is made again, with nothing in it but stubs.
    names = sorted({entry.plugin for entry in listing if entry.plugin})
    plugins = {name: project.parent / f"plugin-{number}" for number, name in enumerate(names)}
    for name, root in plugins.items():
        staging.write(root / PLUGIN_MANIFEST, {"name": name})
    for entry in listing:
        root = plugins.get(entry.plugin, project / ".claude")
        if entry.is_command:
            staging.write_command_stub(entry, root / "commands")
        else:
            staging.write_stub(entry, root / "skills")
    file = project.parent / "settings.json"
    file.touch(mode=0o600)
    staging.write(file, _settings(listing, user, state or {}))
    return Stage(file, list(plugins.values()))


def _settings(listing: Entries, user: dict[str, Any], state: dict[str, str]) -> dict[str, Any]:
    wanted = _for_a_run(state)
    settings: dict[str, Any] = {
        **_carried_over(user),
        "disableAllHooks": True,
        "disableSkillShellExecution": True,
        "disableBundledSkills": True,
        # Those of the user's claude.ai account. Here, unlike in their own settings, this removes no file.
        "syncClaudeAiSkills": False,
        "syncClaudeAiPlugins": False,
        # An administrator's MCP servers cannot be kept from starting, but their tools can be taken away.
        "permissions": {"blockReadsOutsideWorkingDirectories": True, "deny": ["mcp__*"]},
        # The state file's variables win over the environment. Only a settings file wins over them, and it cannot unset.
        "env": {name: wanted.get(name, "") for name, value in state.items() if wanted.get(name) != value},
    }
    if all(entry.listed_name != "plugin-authoring" for entry in listing):
        settings["skillOverrides"] = {"plugin-authoring": "off"}
    return settings
