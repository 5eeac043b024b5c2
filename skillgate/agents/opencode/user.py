"""The user's own OpenCode: its folders, its configuration, and the model that it would use."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skillgate.agents import staging
from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.events import maps_in
from skillgate.agents.network import LOCAL_SERVERS
from skillgate.encoding import decode
from skillgate.redaction import redact
from skillgate.skills.nested import as_map, value_at

# Where each XDG_*_HOME is, in a home that does not set it.
FOLDERS = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
# OpenCode replaces these with the variable's value, and with the file's text. A variable can be part of a path.
_VARIABLE = re.compile(r'\{env:([^}"]+)\}')
_FILE = re.compile(r'\{file:((?:\{env:[^}"]+\}|[^{}"])+)\}')


def folder(kind: str) -> Path:
    return Path(os.environ.get(f"XDG_{kind}_HOME") or Path.home() / FOLDERS[kind], "opencode")


def config() -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for file in _config_files():
        merged = _merged(merged, _anchored(staging.user_config(file), file.parent))
    try:
        inline = staging.commented_json(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))
    except ValueError as error:
        raise NoAnswer(failure(Cause.BAD_CONFIG, f"OPENCODE_CONFIG_CONTENT: {error}")) from error
    # OpenCode would count its paths from the current folder, where a pull request can put a link to any file.
    return _merged(merged, _anchored(as_map(inline), folder("CONFIG")))


def model(config: dict[str, Any]) -> str:
    """A placeholder that comes to nothing chooses no model."""
    for chosen in (value_at(config, "agent", "build", "model"), config.get("model")):
        name = _filled_in(str(chosen or ""))
        if "\n" in name or redact(name) != name:
            # It would go into reports and recordings.
            raise NoAnswer(failure(Cause.BAD_CONFIG, f"its model, {chosen}, gives a key or several lines, not a name"))
        if name:
            return name
    return _last_used_model()


def address(config: dict[str, Any], name: str) -> str:
    provider = name.partition("/")[0]
    url = value_at(config, "provider", provider, "options", "baseURL")
    return _filled_in(str(url or LOCAL_SERVERS.get(provider, "")))


def variables(config: dict[str, Any]) -> list[str]:
    """Those that the providers name."""
    return [name.upper() for name in _VARIABLE.findall(json.dumps(config.get("provider")))]


def model_options(config: dict[str, Any], name: str) -> dict[str, Any]:
    """The model's own, which hold its effort and its budget for thinking. Its provider's hold the login."""
    provider, _, model_id = name.partition("/")
    entry = as_map(value_at(config, "provider", provider, "models", model_id))
    return as_map(_with_each_text(staging.picked(entry, ("options", "reasoning")), _filled_in))


def _config_files() -> list[Path]:
    """Later ones win. The repository's own is a pull request's, and is never read."""
    files = _files_in(folder("CONFIG"))
    if named_file := os.environ.get("OPENCODE_CONFIG"):
        files.append(Path(named_file))
    files += _files_in(Path.home() / ".opencode")
    if named_folder := os.environ.get("OPENCODE_CONFIG_DIR"):
        files += _files_in(Path(named_folder))
    return files


def _files_in(place: Path) -> list[Path]:
    return [place / name for name in ("config.json", "opencode.json", "opencode.jsonc")]


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    merged = old | new
    for key, value in new.items():
        if isinstance(value, dict):
            merged[key] = _merged(as_map(old.get(key)), value)
    return merged


def _anchored(config: dict[str, Any], place: Path) -> dict[str, Any]:
    """`{file:PATH}` counts from the file's folder or from the home, and both will be others."""

    def absolute(found: re.Match[str]) -> str:
        path = place / os.path.expanduser(_with_variables(found[1]))
        return f"{{file:{path.absolute().as_posix()}}}"

    return as_map(_with_each_text(config, lambda text: _FILE.sub(absolute, text)))


def _filled_in(text: str) -> str:
    def content(found: re.Match[str]) -> str:
        try:
            return decode(Path(found[1]).read_bytes(), lossy=True).strip()
        except (OSError, ValueError) as error:
            raise NoAnswer(failure(Cause.BAD_CONFIG, f"{found[0]}: {error}")) from error

    return _FILE.sub(content, _with_variables(text))


def _with_variables(text: str) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found[1], ""), text)


def _with_each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _with_each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _last_used_model() -> str:
    recent = maps_in(staging.user_config(folder("STATE") / "model.json").get("recent"))
    if not recent:
        return ""
    return f"{recent[0].get('providerID')}/{recent[0].get('modelID')}"
