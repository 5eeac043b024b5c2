"""The `gemini` runner: the user's own Gemini CLI, with a home of its own."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from skillgate.agents import launch, logins, staging
from skillgate.agents.gemini.stream import TELEMETRY, Stream
from skillgate.agents.program import Program, Shown, without_leading_slash
from skillgate.agents.run import Agent, Entries
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.tokens import Report
from skillgate.encoding import decode
from skillgate.runners import GEMINI
from skillgate.settings import Settings
from skillgate.skills import built_ins
from skillgate.skills.nested import as_map, value_at

# Left to itself, it picks a model for each query.
_PINNED_MODEL = "gemini-3.8-flash"
_BUILT_IN = built_ins.replaceable(GEMINI)
_LOGINS = (
    ".env",
    *(f".gemini/{name}" for name in (".env", "oauth_creds.json", "google_accounts.json", "gemini-credentials.json")),
)
_NEEDED = (
    *launch.LOGINS,
    *("GEMINI_API_*", "GEMINI_MODEL", "GEMINI_CLI_CUSTOM_HEADERS", "GEMINI_FORCE_*_STORAGE"),
    *("GEMINI_DEFAULT_AUTH_TYPE", "GEMINI_CLI_AUTH_OVERRIDE", "GEMINI_CLI_USE_COMPUTE_ADC"),
)
_LISTED = re.compile(r"^(.+) \[Enabled\]( \[Built-in\])?\n +Description: ((?s:.*?))\n +Location: +(.*)$", re.MULTILINE)
_SETTINGS = {
    # Headless, it has `activate_skill` only if that is named here. With plan mode it could approve its own writes.
    "tools": {"core": ["activate_skill", "read_file", "list_directory", "glob", "grep_search"]},
    "model": {"maxSessionTurns": MOST_TURNS},
    "general": {"maxAttempts": 2, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    # With the search, `@word` in a query attaches any stub whose path holds the word.
    "context": {"includeDirectoryTree": False, "fileFiltering": {"enableRecursiveFileSearch": False}},
    "experimental": {"enableAgents": False},
    "hooksConfig": {"enabled": False},
    "advanced": {"ignoreLocalEnv": True},
    "privacy": {"usageStatisticsEnabled": False},
}
_FORCED = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SYSTEM_MD": "false",
    "GEMINI_WRITE_SYSTEM_MD": "false",
    "GEMINI_SANDBOX": "false",
    "NO_BROWSER": "true",
    # To a file in the private folder. Nothing else says how a reply ended, or gives an error's status.
    "GEMINI_TELEMETRY_ENABLED": "true",
    "GEMINI_TELEMETRY_TARGET": "local",
    "GEMINI_TELEMETRY_USE_CLI_AUTH": "false",
    # This adds each reply as the API sent it. The summary beside it has "stop" for a missing or unknown reason.
    "GEMINI_TELEMETRY_LOG_PROMPTS": "true",
}


class Gemini(Program):
    reader = Stream
    # OpenTelemetry's variables can turn the telemetry off, or shorten its values.
    variables = launch.Variables(("GEMINI_", "OTEL_"), _NEEDED)

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._real = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
        user = staging.user_config(self._real / ".gemini/settings.json")
        self._settings = staging.picked(user, ["modelConfigs"]) | {"security": {"auth": _auth(user)}}
        self._dotenv = _dotenv(self._real)
        variable = os.environ.get("GEMINI_MODEL") or self._dotenv.get("GEMINI_MODEL")
        model = settings.model or variable or value_at(user, "model", "name")
        is_chosen = isinstance(model, str) and not model.startswith("auto")
        self.model = str(model) if is_chosen else _PINNED_MODEL

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_repository(project)
        for entry in listing:
            staging.write_stub(entry, project / ".gemini/skills")

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        skills = {"skills": {"disabled": staging.unless_listed(_BUILT_IN, listing)}}
        staging.write(home / ".gemini/settings.json", self._settings | _SETTINGS | skills)
        # It takes from the user's .env each variable that is not set, if only to nothing.
        emptied = {name: "" for name in self._dotenv if not self.variables.allows(name)}
        return emptied | _FORCED | {"GEMINI_CLI_HOME": str(home), "GEMINI_TELEMETRY_OUTFILE": str(home / TELEMETRY)}

    def login_files(self) -> Mapping[Path, Path]:
        # A folder named .env is a virtual environment.
        return logins.under(self._real, (name for name in _LOGINS if not (self._real / name).is_dir()))

    def thinking(self) -> Mapping[str, Any]:
        return staging.picked(self._settings, ["modelConfigs"])

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return "--output-format", "stream-json", "--model", self.model

    def as_text(self, query: str, listing: Entries) -> str:
        """`/init` would run as a command."""
        return without_leading_slash(query)

    async def preflight(self, listing: Entries) -> Agent:
        listed = _LISTED.findall(await self.output(listing, "skills", "list"))
        self.expect(listing, [Shown(name, text, path) for name, built_in, text, path in listed if not built_in])
        return await self.agent()


def _dotenv(home: Path) -> dict[str, str | None]:
    """Of its two .env files, it reads the first that is there."""
    for file in (home / ".gemini/.env", home / ".env"):
        if file.is_file():
            return dotenv_values(stream=io.StringIO(decode(file.read_bytes(), lossy=True)))
    return {}


def _auth(user: dict[str, Any]) -> dict[str, Any]:
    """With a base URL, it does not work out for itself that a key is meant."""
    auth = as_map(value_at(user, "security", "auth"))
    is_in_a_cloud = any(name.startswith("GOOGLE_GENAI_USE_") for name in os.environ)
    if os.environ.get("GEMINI_API_KEY") and not is_in_a_cloud:
        return {"selectedType": "gemini-api-key"} | auth
    return auth


def address(model: str | None) -> str:
    return os.environ.get("GOOGLE_GEMINI_BASE_URL", "")


start = Gemini
