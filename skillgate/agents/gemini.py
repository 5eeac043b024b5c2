"""The `gemini` runner: the user's own Gemini CLI, with a home of its own."""

import io
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from skillgate.agents import homes, staging
from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event, event_of, maps_in, number, parsed
from skillgate.agents.program import LOGINS, Allowlist, Program, ShownSkill, without_leading_slash
from skillgate.agents.reader import Reader, logged
from skillgate.agents.run import Entries, Report, Run, Tokens
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.signs import cause_of, failure_in, status_in
from skillgate.encoding import decode
from skillgate.runners import GEMINI
from skillgate.settings import Settings
from skillgate.skills import built_ins
from skillgate.skills.nested import as_map, value_at
from skillgate.skills.skill import Entry

# Left to itself, it picks a model for each query.
_PINNED_MODEL = "gemini-3.8-flash"
_BUILT_IN = built_ins.replaceable(GEMINI)
_LOGINS = (
    ".env",
    *(f".gemini/{name}" for name in (".env", "oauth_creds.json", "google_accounts.json", "gemini-credentials.json")),
)
_NEEDED = (
    *LOGINS,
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
# In the run's private folder.
TELEMETRY = "telemetry.json"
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


class GeminiReader(Reader):
    """Reads the output as `stream-json`, the log and the telemetry."""

    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        # The skill that each call names, by the call's id.
        self._calls: dict[str, object] = {}
        self._error = ""
        self._retries = 0

    @staticmethod
    def shown_name(entry: Entry) -> str:
        return re.sub(r'[:\\/<>*?"|]', "-", entry.declared_name)

    def feed(self, event: Event) -> Run | Failure | None:
        match event.get("type"):
            case "tool_use":
                parameters = as_map(event.get("parameters"))
                if event.get("tool_name") == "activate_skill":
                    self._calls[str(event.get("tool_id"))] = parameters.get("name")
                    self.call(parameters.get("name"))
                elif event.get("tool_name") == "read_file":
                    self.read_file(parameters.get("file_path"))
                # The reply's count is logged before its tools run.
                self.is_count_pending = True
                return self.hit()
            case "tool_result":
                self.is_count_pending = False
                call = str(event.get("tool_id"))
                if call in self._calls and event.get("status") == "success":
                    self.call(self._calls[call], has_loaded=True)
            case "message" if event.get("role") == "assistant":
                self.text += str(event.get("content", ""))
            case "error":
                self._error = str(event.get("message"))
            case "result":
                # Its telemetry is written as it exits.
                self.is_count_pending = True
                return self._result(event)
        return None

    def _result(self, event: Event) -> Run | Failure:
        for model in as_map(value_at(event, "stats", "models")):
            self.answered_by(model)
        error = as_map(event.get("error"))
        if not self._error:
            if error.get("type") == "FatalTurnLimitedError":
                self.is_out_of_turns = True
                return self.run()
            if event.get("status") == "success":
                return self.answer()
        self._error = str(error.get("message") or self._error)
        return failure_in(self._error, _CAUSES)

    def feed_errors(self, errors: str) -> None:
        statuses = re.findall(r"Attempt \d+ failed with status (\d+)\. Retrying", errors)
        if any(cause_of(int(status)).asks_to_back_off for status in statuses[self._retries :]):
            self.back_off(None)
        self._retries = len(statuses)

    def at_the_end(self, errors: str) -> Failure | None:
        for line in errors.splitlines():
            if re.search(_NO_LOGIN, line):
                return failure(Cause.AUTH, line)
        return None

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        """Adds the tokens from the log, and from the telemetry an error's status and how the last reply ended."""
        # A reply that is logged again replaces its earlier line.
        log = logged(home, ".gemini/tmp/*/chats/*.jsonl")
        for reply in {str(event.get("id")): event for event in log if event.get("tokens")}.values():
            self.tokens.append(_tokens(reply))
            self.answered_by(reply.get("model"))
        telemetry = _telemetry(home)
        if isinstance(ended, Failure):
            status = next(filter(None, (status_in(record.get("status_code")) for record in reversed(telemetry))), 0)
            return failure_in(self._error, _CAUSES, status) if self._error and status >= 400 else ended
        chunks = _last_reply(telemetry)
        candidates = [candidate for chunk in chunks for candidate in maps_in(chunk.get("candidates"))]
        parts = [part for candidate in candidates for part in maps_in(value_at(candidate, "content", "parts"))]
        # Telemetry is written in batches, so its last reply may be an earlier one: a call is followed by another.
        if not chunks or self.is_out_of_turns or any("functionCall" in part for part in parts):
            return self.if_whole(None)
        # The stream also holds the words of a try that broke off.
        self.text = "".join(str(part.get("text", "")) for part in parts if not part.get("thought")) or self.text
        reasons = [value_at(chunk, "promptFeedback", "blockReason") for chunk in chunks]
        reasons += [candidate.get("finishReason") for candidate in candidates]
        return self.if_whole(next((str(reason) for reason in reversed(reasons) if reason), ""))


def _tokens(reply: Event) -> Tokens:
    counts = reply["tokens"]
    return Tokens(
        model=str(reply.get("model") or ""),
        input=number(counts, "input"),
        output=number(counts, "output") + number(counts, "thoughts"),
        cache_read=number(counts, "cached"),
    )


def _telemetry(home: Path) -> list[Event]:
    """The attributes of each record. The file is a row of indented JSON objects, which no parser takes whole."""
    file = home / TELEMETRY
    if not file.exists():
        return []
    records = re.findall(rb"(?ms)^\{$.*?^\}$", file.read_bytes())
    return [as_map(event_of(record).get("attributes")) for record in records]


def _last_reply(telemetry: Sequence[Event]) -> list[Event]:
    """The chunks of the last reply, as the API sent them. The agent's own requests have other roles."""
    for record in reversed(telemetry):
        if "response_text" in record and record.get("role", "main") == "main":
            return maps_in(parsed(str(record["response_text"])))
    return []


class Gemini(Program):
    reader = GeminiReader
    # OpenTelemetry's variables can turn the telemetry off, or shorten its values.
    variables = Allowlist(("GEMINI_", "OTEL_"), _NEEDED)

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._real = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
        user = homes.user_config(self._real / ".gemini/settings.json")
        auth = as_map(value_at(user, "security", "auth"))
        is_in_a_cloud = any(name.startswith("GOOGLE_GENAI_USE_") for name in os.environ)
        if os.environ.get("GEMINI_API_KEY") and not is_in_a_cloud:
            # With a base URL, it does not work out for itself that a key is meant.
            auth = {"selectedType": "gemini-api-key"} | auth
        self._settings = homes.picked(user, ["modelConfigs"]) | {"security": {"auth": auth}}
        # Of its two .env files, it reads the first that is there.
        file = next(filter(Path.is_file, (self._real / ".gemini/.env", self._real / ".env")), None)
        self._dotenv = dotenv_values(stream=io.StringIO(decode(file.read_bytes(), lossy=True) if file else ""))
        variable = os.environ.get("GEMINI_MODEL") or self._dotenv.get("GEMINI_MODEL")
        model = settings.model or variable or value_at(user, "model", "name")
        is_chosen = isinstance(model, str) and not model.startswith("auto")
        self.model = str(model) if is_chosen else _PINNED_MODEL

    @classmethod
    def address(cls, model: str | None) -> str:
        return os.environ.get("GOOGLE_GEMINI_BASE_URL", "")

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_project(project, listing, ".gemini/skills")

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        skills = {"skills": {"disabled": staging.unless_listed(_BUILT_IN, listing)}}
        staging.write(home / ".gemini/settings.json", self._settings | _SETTINGS | skills)
        # It takes from the user's .env each variable that is not set, if only to nothing.
        emptied = {name: "" for name in self._dotenv if not self.variables.allows(name)}
        return emptied | _FORCED | {"GEMINI_CLI_HOME": str(home), "GEMINI_TELEMETRY_OUTFILE": str(home / TELEMETRY)}

    def login_files(self) -> Mapping[Path, Path]:
        # A folder named .env is a virtual environment.
        return homes.under(self._real, (name for name in _LOGINS if not (self._real / name).is_dir()))

    def thinking(self) -> Mapping[str, Any]:
        return homes.picked(self._settings, ["modelConfigs"])

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return "--output-format", "stream-json", "--model", self.model

    def as_text(self, query: str, listing: Entries) -> str:
        """`/init` would run as a command."""
        return without_leading_slash(query)

    async def preflight(self, listing: Entries) -> None:
        listed = _LISTED.findall(await self.output(listing, "skills", "list"))
        self.expect(listing, [ShownSkill(name, text, path) for name, built_in, text, path in listed if not built_in])
