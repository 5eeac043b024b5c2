"""What Claude Code is started with: the user's login, the staged stubs, and nothing else of theirs."""

import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from skillgate.agents import staging
from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.claude import variables
from skillgate.agents.run import Entries
from skillgate.skills.names import PLUGIN_MANIFEST
from skillgate.skills.nested import as_map


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_map_of(kind: type) -> Callable[[object], bool]:
    return lambda value: isinstance(value, dict) and all(isinstance(item, kind) for item in value.values())


# `--setting-sources project` drops the user's settings: the login, the way to the API, and how the model thinks.
# Each is checked, as one value of the wrong type would silently void our own settings too.
_CARRIED_OVER: dict[str, Callable[[object], bool]] = {
    **dict.fromkeys(("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"), _is_text),
    "proxyAuthHelper": _is_text,
    "model": _is_text,
    "modelOverrides": _is_map_of(str),
    "modelSettings": _is_map_of(dict),
    "effortLevel": _is_text,
    "alwaysThinkingEnabled": lambda value: isinstance(value, bool),
}
_THINKING = ("modelSettings", "effortLevel", "alwaysThinkingEnabled")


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
    """The settings' `env` goes through the environment, so that a key in it is never written to disk."""
    extra = _variables_in(user)
    for name, value in extra.items():
        if "=" in name or "\0" in name + value:
            problem = f"no program can be given {name!r} as it stands under env"
            raise NoAnswer(failure(Cause.BAD_CONFIG, f"{config_folder() / 'settings.json'}: {problem}"))
    return variables.for_a_run({**os.environ, **extra})


def thinking(user: dict[str, Any], state: dict[str, str]) -> dict[str, Any]:
    return staging.picked(_carried_over(user), _THINKING) | variables.thinking(environment(user) | state)


def _carried_over(user: dict[str, Any]) -> dict[str, Any]:
    return {key: user[key] for key, is_valid in _CARRIED_OVER.items() if is_valid(user.get(key))}


class Stage(NamedTuple):
    """What lies beside the project."""

    settings: Path
    settings_for_old_versions: Path
    plugins: list[Path]


def stage(project: Path, listing: Entries, user: dict[str, Any], state: dict[str, str] | None = None) -> Stage:
    """`state` holds the variables of the state file."""
    # An empty .git stops the search for skills in the folders above.
    (project / ".git").mkdir(parents=True)
    plugins = _write_stubs(project, listing)
    settings = _settings(listing, user) | {"env": variables.overrides(state or {})}
    # Those also attach a file that a skill's arguments name. A call that is denied still shows as the model's choice.
    for_old_versions = settings | {"permissions": settings["permissions"] | {"ask": ["Skill"]}}
    return Stage(
        _write_privately(project.parent / "settings.json", settings),
        _write_privately(project.parent / "settings-for-old-versions.json", for_old_versions),
        plugins,
    )


def _write_stubs(project: Path, listing: Entries) -> list[Path]:
    """Gives the folders of the plugins that some of them are in.

    Claude Code lists a skill under its plugin's name, so each plugin is made again, with nothing in it but stubs.
    """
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
    return list(plugins.values())


def _settings(listing: Entries, user: dict[str, Any]) -> dict[str, Any]:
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
    }
    if all(entry.listed_name != "plugin-authoring" for entry in listing):
        settings["skillOverrides"] = {"plugin-authoring": "off"}
    return settings


def _write_privately(file: Path, settings: dict[str, Any]) -> Path:
    file.touch(mode=0o600)
    file.write_text(json.dumps(settings), encoding="utf-8")
    return file


def forget_session(pid: int) -> None:
    """Claude Code registers each process in the user's home, and a killed one cannot take that back."""
    sessions = config_folder() / "sessions"
    for leftover in [sessions / f"{pid}.json", *sessions.glob(f"{pid}.*.key")]:
        with contextlib.suppress(OSError):
            leftover.unlink()
