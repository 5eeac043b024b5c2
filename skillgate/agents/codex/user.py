"""The user's own Codex: its folder, and what a run keeps of its configuration."""

import os
import shlex
import tomllib
from pathlib import Path
from typing import Any

from skillgate.agents import staging
from skillgate.agents.network import LOCAL_SERVERS
from skillgate.repo import programs
from skillgate.skills.nested import as_list, as_map, value_at

_CARRIED_OVER = (
    *("model", "model_provider", "model_providers", "openai_base_url", "chatgpt_base_url"),
    *("model_reasoning_effort", "model_verbosity", "model_context_window", "service_tier"),
    *("forced_login_method", "forced_chatgpt_workspace_id"),
)
# Where a provider can name a command that prints its login.
_LOGIN_COMMANDS = (("auth",), ("aws", "credential_export"), ("gateway_oauth", "credential_export"))


def folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def config() -> dict[str, Any]:
    user = staging.user_config(folder() / "config.toml", tomllib.loads)
    kept = staging.picked(user, _CARRIED_OVER)
    kept["features"] = staging.picked(as_map(user.get("features")), ["enable_request_compression"])
    provider = _provider(kept)
    if "base_url" in provider:
        # With its defaults, an outage takes thirty requests to show.
        provider |= {"request_max_retries": 1, "stream_max_retries": 1}
    for keys in _LOGIN_COMMANDS:
        helper = as_map(value_at(provider, *keys))
        if isinstance(helper.get("command"), str):
            helper |= _in_the_real_home(helper)
    if auth := as_map(provider.get("auth")):
        # It counts from the configuration's folder. With none, the command would run among a pull request's files.
        auth["cwd"] = str(folder() / os.path.expanduser(str(auth.get("cwd", "."))))
    return kept


def address(config: dict[str, Any]) -> str:
    built_in = LOCAL_SERVERS.get(str(config.get("model_provider")))
    return str(_provider(config).get("base_url") or built_in or config.get("openai_base_url") or "")


def variables(config: dict[str, Any]) -> list[str]:
    """Those that the provider takes its key and its headers from."""
    provider = _provider(config)
    names = [provider.get("env_key"), *as_map(provider.get("env_http_headers")).values()]
    return [name.upper() for name in names if isinstance(name, str)]


def _provider(config: dict[str, Any]) -> dict[str, Any]:
    return as_map(as_map(config.get("model_providers")).get(str(config.get("model_provider"))))


def _in_the_real_home(helper: dict[str, Any]) -> dict[str, Any]:
    """The same command, with the user's home and PATH. Only Codex runs it, and the model sees nothing of it."""
    theirs = {"HOME": str(Path.home()), "CODEX_HOME": str(folder()), "PATH": os.pathsep.join(programs.safe_path())}
    export = shlex.join(["export", *(f"{name}={value}" for name, value in theirs.items())])
    arguments = ["-c", f'{export}; exec "$0" "$@"', helper["command"], *as_list(helper.get("args"))]
    return {"command": "/bin/sh", "args": arguments}
