"""What Claude Code is started with: the user's login, the staged stubs, and nothing else of theirs."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.run import STUB_BODY, Entries
from skillgate.skills.frontmatter import quote
from skillgate.skills.names import PLUGIN_MANIFEST
from skillgate.skills.skill import FILE_NAME, Entry, is_folder_name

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


def environment(user: dict[str, Any], scratch: Path) -> dict[str, str]:
    """The settings' `env` goes through the environment, so that a key in it is never written to disk."""
    extra = user["env"] if isinstance(user.get("env"), dict) else {}
    merged = {**os.environ, **{name: str(value) for name, value in extra.items()}}
    kept = {name: value for name, value in merged.items() if name not in _HIDE_SKILLS and name[:4] != "GIT_"}
    # A killed agent leaves sockets and probes behind.
    return kept | _FORCED | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))


class Stage(NamedTuple):
    # The folder to run in. The rest lies outside it.
    project: Path
    settings: Path
    plugins: list[Path]


def stage(folder: Path, listing: Entries, user: dict[str, Any]) -> Stage:
    project = folder / "project"
    # An empty .git stops the search for skills in the folders above.
    (project / ".git").mkdir(parents=True)
    names = sorted({entry.plugin for entry in listing if entry.plugin})
    plugins = {name: folder / f"plugin-{number}" for number, name in enumerate(names)}
    for name, root in plugins.items():
        (root / PLUGIN_MANIFEST).parent.mkdir(parents=True)
        (root / PLUGIN_MANIFEST).write_text(json.dumps({"name": name}), encoding="utf-8")
    for entry in listing:
        _write_stub(entry, plugins.get(entry.plugin, project / ".claude") / "skills")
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
    return Stage(project, file, list(plugins.values()))


def _write_stub(entry: Entry, skills: Path) -> None:
    if not is_folder_name(entry.own_name):
        raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, f"{entry.own_name!r} cannot be the name of a skill's folder"))
    fields = {"name": entry.declared_name, "description": entry.description}
    fields |= {"when_to_use": entry.when_to_use} if entry.when_to_use else {}
    head = "".join(f"{key}: {quote(value)}\n" for key, value in fields.items())
    home = skills / entry.own_name
    home.mkdir(parents=True)
    (home / FILE_NAME).write_bytes(f"---\n{head}---\n{STUB_BODY}\n".encode(errors="replace"))


def forget_session(pid: int) -> None:
    """Claude Code registers each process in the user's home, and a killed one cannot take that back."""
    sessions = config_folder() / "sessions"
    for leftover in [sessions / f"{pid}.json", *sessions.glob(f"{pid}.*.key")]:
        try:
            leftover.unlink()
        except OSError:
            continue
