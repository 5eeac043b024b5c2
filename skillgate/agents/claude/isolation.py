"""What Claude Code is started with: the user's login, the staged stubs, and nothing else of theirs."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from skillgate.agents import staging
from skillgate.agents.events import as_map
from skillgate.agents.run import Entries
from skillgate.skills.names import PLUGIN_MANIFEST

# `--setting-sources project` drops these from the user's settings, and the login with them.
_CARRIED_OVER = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "model")
# Each of these hides every skill, and the run still looks clean.
_HIDE_SKILLS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_DISABLE_ATTACHMENTS")
_FORCED = {
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # With its default of ten, an outage takes three minutes to show.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "DISABLE_AUTOUPDATER": "1",
    # Over its budget, the listing drops descriptions by past use. skillgate keeps a budget of its own.
    "SLASH_COMMAND_TOOL_CHAR_BUDGET": "200000",
}


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))


def user_settings() -> dict[str, Any]:
    try:
        settings = json.loads((config_folder() / "settings.json").read_bytes())
    except (OSError, ValueError):
        # Claude Code passes over a file that it cannot read, too.
        return {}
    return settings if isinstance(settings, dict) else {}


def environment(user: dict[str, Any]) -> dict[str, str | None]:
    """The settings' `env` goes through the environment, so that a key in it is never written to disk."""
    extra = {name: str(value) for name, value in as_map(user.get("env")).items()}
    return {**extra, **dict.fromkeys(_HIDE_SKILLS), **_FORCED}


class Stage(NamedTuple):
    """What lies beside the project."""

    settings: Path
    plugins: list[Path]


def stage(project: Path, listing: Entries, user: dict[str, Any]) -> Stage:
    folder = project.parent
    # An empty .git stops the search for skills in the folders above.
    (project / ".git").mkdir(parents=True)
    names = sorted({entry.plugin for entry in listing if entry.plugin})
    plugins = {name: folder / f"plugin-{number}" for number, name in enumerate(names)}
    for name, root in plugins.items():
        staging.write(root / PLUGIN_MANIFEST, {"name": name})
    for entry in listing:
        staging.write_stub(entry, plugins.get(entry.plugin, project / ".claude") / "skills")
    settings: dict[str, Any] = {
        # One value of the wrong type would silently void them all.
        **{key: user[key] for key in _CARRIED_OVER if isinstance(user.get(key), str)},
        "disableAllHooks": True,
        "disableSkillShellExecution": True,
        "disableBundledSkills": True,
        "permissions": {"blockReadsOutsideWorkingDirectories": True},
    }
    if all(entry.listed_name != "plugin-authoring" for entry in listing):
        settings["skillOverrides"] = {"plugin-authoring": "off"}
    file = folder / "settings.json"
    file.touch(mode=0o600)
    file.write_text(json.dumps(settings), encoding="utf-8")
    return Stage(file, list(plugins.values()))


def forget_session(pid: int) -> None:
    """Claude Code registers each process in the user's home, and a killed one cannot take that back."""
    sessions = config_folder() / "sessions"
    for leftover in [sessions / f"{pid}.json", *sessions.glob(f"{pid}.*.key")]:
        try:
            leftover.unlink()
        except OSError:
            continue
