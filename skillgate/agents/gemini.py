"""The `gemini` runner: the user's own Gemini CLI, with a home of its own."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from skillgate.agents import staging
from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event
from skillgate.agents.program import Program, without_leading_slash
from skillgate.agents.reader import Reader, logged
from skillgate.agents.run import Agent, Entries, Run
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.signs import failure_in, unfinished
from skillgate.agents.tokens import Report, Tokens, number
from skillgate.settings import Settings
from skillgate.skills.nested import as_map, value_at
from skillgate.skills.skill import Entry

# Left to itself, it picks a model for each query.
_PINNED_MODEL = "gemini-3.8-flash"
_BUILT_IN = ("skill-creator", "antigravity-support")
_LOGINS = (
    ".env",
    *(f".gemini/{name}" for name in (".env", "oauth_creds.json", "google_accounts.json", "gemini-credentials.json")),
)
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
# Set, and not removed, as the user's .env would fill them in.
_FORCED = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SYSTEM_MD": "false",
    "GEMINI_WRITE_SYSTEM_MD": "false",
    "GEMINI_SANDBOX": "false",
    "NO_BROWSER": "true",
    # To a file. Nothing else says that a reply was cut off or filtered, or gives an error's status.
    "GEMINI_TELEMETRY_ENABLED": "true",
    "GEMINI_TELEMETRY_TARGET": "local",
    "GEMINI_TELEMETRY_LOG_PROMPTS": "false",
}
_TELEMETRY = "telemetry.json"
_NO_LOGIN = "GEMINI_API_KEY|[Aa]uth method|[Aa]uthenticat|[Aa]uthoriz"
_CAUSES = {
    "UNAUTHENTICATED|PERMISSION_DENIED|API key|authentication credentials": Cause.AUTH,
    "RESOURCE_EXHAUSTED|[Qq]uota": Cause.RATE_LIMIT,
    "NOT_FOUND|not found": Cause.MODEL_NOT_FOUND,
    "UNAVAILABLE|overloaded": Cause.OVERLOADED,
    "INVALID_ARGUMENT": Cause.BAD_REQUEST,
    "fetch failed": Cause.CONNECTION,
    "empty response": Cause.EMPTY_REPLY,
    "[Ss]afety|blocked": Cause.REFUSAL,
    "[Ll]oop|[Mm]alformed": Cause.MALFORMED,
}


class Stream(Reader):
    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        self._calls: dict[str, object] = {}
        self._error = ""

    @staticmethod
    def shown_name(entry: Entry) -> str:
        return re.sub(r'[:\\/<>*?"|]', "-", entry.declared_name)

    def feed(self, event: Event) -> Run | Failure | None:
        kind, call = event.get("type"), str(event.get("tool_id"))
        if kind == "tool_use":
            return self._tool_use(event, call)
        if kind == "tool_result":
            self.is_count_pending = False
            if call in self._calls and event.get("status") == "success":
                self.call(self._calls[call], has_loaded=True)
        elif kind == "message" and event.get("role") == "assistant":
            self.text += str(event.get("content", ""))
        elif kind == "error":
            self._error = str(event.get("message"))
        elif kind == "result":
            # Its telemetry is written as it exits.
            self.is_count_pending = True
            return self._result(event)
        return None

    def _tool_use(self, event: Event, call: str) -> Run | Failure | None:
        tool, parameters = event.get("tool_name"), as_map(event.get("parameters"))
        if tool == "activate_skill":
            self._calls[call] = parameters.get("name")
            self.call(parameters.get("name"))
        elif tool == "read_file":
            self.read_file(parameters.get("file_path"))
        # The reply's count is logged before its tools run.
        self.is_count_pending = True
        return self.hit()

    def _result(self, event: Event) -> Run | Failure:
        for model in as_map(value_at(event, "stats", "models")):
            self.answered_by(model)
        error = as_map(event.get("error"))
        if not self._error and error.get("type") == "FatalTurnLimitedError":
            return self.run()
        if self._error or event.get("status") != "success":
            self._error = str(error.get("message") or self._error)
            return failure_in(self._error, _CAUSES)
        return self.answer()

    def at_the_end(self, errors: str) -> Failure | None:
        lines = [line for line in errors.splitlines() if re.search(_NO_LOGIN, line)]
        return failure(Cause.AUTH, lines[0]) if lines else None

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        events = logged(home, ".gemini/tmp/*/chats/*.jsonl")
        replies = {str(event.get("id")): event for event in events if event.get("tokens")}
        self.tokens = [_tokens(str(reply.get("model") or ""), reply["tokens"]) for reply in replies.values()]
        for reply in replies.values():
            self.answered_by(reply.get("model"))
        if isinstance(ended, Failure):
            status = int(_last(home, r'"status_code": (\d+)') or 0)
            return failure_in(self._error, _CAUSES, status) if self._error and status >= 400 else ended
        if self.has_chosen_all:
            return self.run()
        reason = _last(home, r'"finish_reasons": \[\s*"(\w+)"')
        problem = unfinished(reason) if reason else None
        return problem or self.run()


def _tokens(model: str, counts: Any) -> Tokens:
    output = number(counts, "output") + number(counts, "thoughts")
    return Tokens(model, number(counts, "input"), output, cache_read=number(counts, "cached"))


def _last(home: Path, pattern: str) -> str:
    """In the telemetry, which is a row of indented JSON objects."""
    file = home / _TELEMETRY
    text = file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""
    return "".join(re.findall(pattern, text)[-1:])


class Gemini(Program):
    reader = Stream

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._real = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
        user = staging.user_config(self._real / ".gemini/settings.json")
        self._settings = staging.picked(user, ["modelConfigs"]) | {"security": {"auth": _auth(user)}}
        model = settings.model or self._variable("GEMINI_MODEL") or value_at(user, "model", "name")
        self.model = model if isinstance(model, str) and not model.startswith("auto") else _PINNED_MODEL

    def _variable(self, name: str) -> str | None:
        """Of its two .env files, it reads the first that is there."""
        from dotenv import dotenv_values

        files = [file for file in (self._real / ".gemini/.env", self._real / ".env") if file.is_file()]
        return os.environ.get(name) or (dotenv_values(files[0]).get(name) if files else None)

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_repository(project)
        for entry in listing:
            staging.write_stub(entry, project / ".gemini/skills")

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        skills = {"skills": {"disabled": staging.unless_listed(_BUILT_IN, listing)}}
        staging.write(home / ".gemini/settings.json", self._settings | _SETTINGS | skills)
        staging.link(self._real, home, _LOGINS)
        editor = dict.fromkeys(name for name in os.environ if name.startswith("GEMINI_CLI_IDE_"))
        return editor | _FORCED | {"GEMINI_CLI_HOME": str(home), "GEMINI_TELEMETRY_OUTFILE": str(home / _TELEMETRY)}

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return "--output-format", "stream-json", "--model", self.model

    def as_text(self, query: str, listing: Entries) -> str:
        """`/init` would run as a command."""
        return without_leading_slash(query)

    async def preflight(self, listing: Entries) -> Agent:
        printed = await self.output(listing, "skills", "list")
        self.expect(listing, dict(re.findall(r"^(.+) \[Enabled\]\n +Description: (.*)$", printed, re.MULTILINE)))
        return await self.agent()


def _auth(user: dict[str, Any]) -> dict[str, Any]:
    """With a base URL, it does not work out for itself that a key is meant."""
    auth = as_map(value_at(user, "security", "auth"))
    is_in_a_cloud = any(name.startswith("GOOGLE_GENAI_USE_") for name in os.environ)
    if os.environ.get("GEMINI_API_KEY") and not is_in_a_cloud:
        return {"selectedType": "gemini-api-key"} | auth
    return auth


start = Gemini
