"""The `copilot` runner: the user's own GitHub Copilot CLI, with a home of its own."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from skillgate.agents import homes, staging
from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event, event_of, maps_in, number, parsed
from skillgate.agents.process import Process
from skillgate.agents.program import DEFAULT_MODEL, LOGINS, Allowlist, Program, ShownSkill
from skillgate.agents.reader import Reader, logged
from skillgate.agents.run import Entries, OnHunch, Report, Run, Tokens
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.signs import cause_of, failure_in, spent, status_in
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.redaction import redact
from skillgate.runners import COPILOT
from skillgate.settings import Settings
from skillgate.skills import built_ins
from skillgate.skills.nested import as_map, value_at
from skillgate.skills.skill import Entry

_FLAGS = (
    *("--output-format", "json", "--available-tools=skill,view,glob,grep", "--deny-tool=shell,write,url"),
    *("--disallow-temp-dir", "--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user"),
    *("--no-auto-update", "--no-remote-export", "--disable-client-telemetry"),
)
_BUILT_IN = (*built_ins.replaceable(COPILOT), "discover-resources")
# The rest of config.json would bring the user's plugins.
_LOGIN = ("loggedInUsers", "lastLoggedInUser", "copilotTokens")
_CARRIED_OVER = ("model", "effortLevel", "contextTier", "storeTokenPlaintext", "proxyUrl")
_PROVIDERS = ("COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDERS_CONFIG")
_NEEDED = (
    *LOGINS,
    *("COPILOT_PROVIDER_*", "COPILOT_PROVIDERS_CONFIG", "COPILOT_ENABLE_ALT_PROVIDERS", "COPILOT_OFFLINE"),
    *("COPILOT_GH_HOST", "COPILOT_API_URL", "GITHUB_COPILOT_INTEGRATION_ID"),
    *("COPILOT_ENTRA_*", "COPILOT_DISABLE_KEYTAR"),
    *("COPILOT_PROXY_*", "COPILOT_ENABLE_HTTP2", "COPILOT_CLI_DISABLE_WEBSOCKET_RESPONSES", "*_TIMEOUT_MS"),
    *("COPILOT_MODEL", "COPILOT_AUTO_TIER"),
)

# The sources of an administrator's skills. The private home has no plugin of the user's.
_MANAGED = ("plugin", "remote")
_FILTERED = "the response was blocked by content filtering"
_CAUSES = {"No response was returned": Cause.EMPTY_REPLY, "[Cc]onnect": Cause.CONNECTION}
# In its debug log, each reply is an indented JSON object.
_LOGGED_REPLY = re.compile(rb"(?ms)model_wire\] response [^\n]*\ndata:\n(\{$.*?^\}$)")
_AT_THE_START = {
    "No authentication information|[Aa]uthentication failed|could not be validated": Cause.AUTH,
    "require an explicit model": Cause.NO_MODEL,
    "[Mm]odel .* is not available": Cause.MODEL_NOT_FOUND,
}


class CopilotReader(Reader):
    """Reads the JSON output, and the logs."""

    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        # A call may be in any case.
        self.names = {name.lower(): skill for name, skill in self.names.items()}
        self._listed: set[str] = set()
        self.managed: list[str] = []
        # The API's id of each reply.
        self._replies: list[object] = []
        # The tools whose last call broke off.
        self._broken: set[str] = set()
        # Whether the provider is known to count the tokens of a whole reply.
        self.expects_counts = False
        self._failed_requests = 0
        self._has_skill_tool = True
        self.has_ended = False
        # Its counts are logged as it exits.
        self.is_count_pending = True

    @staticmethod
    def shown_name(entry: Entry) -> str:
        return _dashed(entry.declared_name)

    def feed(self, event: Event) -> Run | Failure | None:
        data = as_map(event.get("data"))
        match event.get("type"):
            case "session.skills_loaded":
                self._note_listed(data)
            case "session.info" if re.match(r"Disabled tools:.* skill(,|$)", str(data.get("message"))):
                self._has_skill_tool = False
            case "assistant.message":
                return self._message(data)
            case "model.call_failure":
                return self._failed_request(data)
            case "session.error":
                return failure_in(str(data.get("message")), _CAUSES, data.get("statusCode"))
            case "result":
                self.has_ended = True
                if event.get("exitCode") != 0:
                    return failure(Cause.CLI_ERROR, f"it exited with {event.get('exitCode')}")
                if _FILTERED in self.text:
                    return failure(Cause.REFUSAL)
                return self._doubt() or self.answer()
        return None

    def _note_listed(self, data: Event) -> None:
        for skill in maps_in(data.get("skills")):
            name = str(skill.get("name"))
            if not self.listing:
                self.names.setdefault(name.lower(), name)
            known = self.names.get(_dashed(name).lower())
            if known and skill.get("enabled"):
                self._listed.add(known)
            if skill.get("enabled") and skill.get("source") in _MANAGED:
                self.managed.append(_dashed(name))

    def _message(self, data: Event) -> Run | Failure | None:
        self.answered_by(data.get("model"))
        self.text = str(data.get("content") or "")
        self._replies.append(data.get("apiCallId"))
        calls = maps_in(data.get("toolRequests"))
        for call in calls:
            # Each tool needs arguments. Those that broke off are printed as none, and the model may try again.
            if as_map(call.get("arguments")):
                self._broken.discard(str(call.get("name")))
            else:
                self._broken.add(str(call.get("name")))
            if call.get("name") == "skill":
                self.call(str(value_at(call, "arguments", "skill")).lower())
            elif call.get("name") == "view":
                self.read_file(value_at(call, "arguments", "path"))
        if self.has_chosen_all:
            return self.run()
        if calls and len(self._replies) >= MOST_TURNS:
            self.is_out_of_turns = True
            return self._doubt() or self.run()
        return None

    def _failed_request(self, data: Event) -> Failure | None:
        self._failed_requests += 1
        status = status_in(data.get("statusCode"))
        said = redact(str(data.get("errorMessage") or ""), self.environment)
        cause = cause_of(status, said)
        if cause is Cause.BILLING:
            problem = spent(said, status)
        elif status is not None:
            problem = failure(cause, f"HTTP {status}", status)
        elif data.get("failureKind") == "api":
            problem = failure(cause, "an error in mid-reply")
        else:
            problem = failure(Cause.CONNECTION)
        if self.gives_up_on(problem, self._failed_requests):
            return problem
        if cause.asks_to_back_off:
            self.back_off(None)
        return None

    def _doubt(self) -> Failure | None:
        """Why the model could not have chosen a watched skill."""
        for name in self.watched:
            if name not in self._listed:
                return failure(Cause.SKILL_NOT_VISIBLE, name)
        if self.watched and not self._has_skill_tool:
            return failure(Cause.SKILL_NOT_VISIBLE, "it had no skill tool")
        # Either call may have been meant to load one.
        if self._broken & {"skill", "view"}:
            return failure(Cause.MALFORMED)
        return None

    def at_the_end(self, errors: str) -> Failure | None:
        for pattern, cause in _AT_THE_START.items():
            if line := re.search(f".*({pattern}).*", errors):
                return failure(cause, line[0])
        return None

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        """Adds the tokens, the model and how the last reply ended. In the stream, a refusal may look whole."""
        events = logged(home, "session-state/*/events.jsonl")
        records = [event for event in events if event.get("type") == "session.usage_record"]
        usages = [as_map(value_at(record, "data", "usage")) for record in records]
        self.tokens = [_tokens(usage) for usage in usages]
        self.expects_counts |= any(tokens.input for tokens in self.tokens)
        if isinstance(ended, Failure):
            return ended
        # The stream names the model that was asked for.
        self.models = self._answering_models(home) or self.models
        return self.if_whole(self._stop_reason(usages))

    def _answering_models(self, home: Path) -> list[str]:
        log = b"".join(path.read_bytes() for path in sorted(home.glob("logs/*.log")))
        replies = map(event_of, _LOGGED_REPLY.findall(log))
        return [str(reply["model"]) for reply in replies if reply.get("model") and reply.get("id") in self._replies]

    def _stop_reason(self, usages: Iterable[Event]) -> str | None:
        """Why the last reply ended. Some providers give every reply the same id."""
        own = [usage for usage in usages if usage.get("apiCallId") in self._replies[-1:]]
        if not own:
            return None
        # Where the Responses API's closing event is missing, it logs "stop" all the same, but no count.
        if self.expects_counts and own[-1].get("apiEndpoint") == "/responses" and "inputTokens" not in own[-1]:
            return ""
        return str(own[-1].get("finishReason") or "")


def _tokens(usage: Event) -> Tokens:
    return Tokens(
        model=str(usage.get("model") or ""),
        input=number(usage, "inputTokens"),
        output=number(usage, "outputTokens"),
        cache_read=number(usage, "cacheReadTokens"),
        cache_write=number(usage, "cacheWriteTokens"),
    )


class Copilot(Program):
    reader = CopilotReader
    variables = Allowlist(("COPILOT_", "GITHUB_COPILOT_"), _NEEDED)

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._real = _folder()
        self._login = homes.picked(homes.user_config(self._real / "config.json"), _LOGIN)
        self._settings = _user_settings()
        self.model = settings.model or _user_model(self._settings)
        self._has_provider = any(map(os.environ.get, _PROVIDERS)) or (self._real / "providers.json").exists()
        # Whether a reply has come with a count of its tokens.
        self._has_counted = False

    @classmethod
    def address(cls, model: str | None) -> str:
        """A model of a provider in providers.json goes by PROVIDER/MODEL."""
        model = model or _user_model(_user_settings())
        for provider in maps_in(homes.user_config(_folder() / "providers.json").get("providers")):
            if model.startswith(f"{provider.get('name')}/"):
                return str(provider.get("baseUrl") or "")
        return os.environ.get("COPILOT_PROVIDER_BASE_URL", "")

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_project(project, listing, ".github/skills")

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        off = {"disableAllHooks": True, "memory": False, "ide": {"autoConnect": False}}
        skills = {"disabledSkills": staging.unless_listed(_BUILT_IN, listing)}
        staging.write(home / "settings.json", self._settings | off | skills)
        staging.write(home / "config.json", self._login)
        return {
            "COPILOT_HOME": str(home),
            "COPILOT_AUTO_UPDATE": "false",
            # Its first start unpacks 235 MB here.
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            # Over its budget, it lists bare names. skillgate keeps a budget of its own.
            "SKILL_CHAR_BUDGET": "200000",
        }

    def login_files(self) -> Mapping[Path, Path]:
        return homes.under(self._real, ["providers.json"])

    def thinking(self) -> Mapping[str, Any]:
        return homes.picked(self._settings, ["effortLevel"])

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        flags = list(_FLAGS)
        if self._has_provider:
            # Only this log, in the private folder, names the model that a gateway answered with.
            flags += ["--log-level", "debug"]
        if self.model != DEFAULT_MODEL:
            flags += ["--model", self.model]
        return flags

    async def wind_down(self, process: Process, reader: Reader) -> None:
        """After an interrupt it writes its logs, and sends no further request."""
        has_ended = isinstance(reader, CopilotReader) and reader.has_ended
        if has_ended or process.interrupt():
            await super().wind_down(process, reader)

    async def preflight(self, listing: Entries) -> None:
        shown = []
        for skill in maps_in(parsed(await self.output(listing, "skill", "list", "--json"))):
            name, description, path = (str(skill.get(key)) for key in ("name", "description", "path"))
            if skill.get("enabled") and skill.get("source") != "builtin":
                shown.append(ShownSkill(_dashed(name), description, path, is_managed=skill.get("source") in _MANAGED))
        self.expect(listing, shown)

    async def run(
        self,
        listing: Entries,
        query: str,
        watched: Collection[str],
        context: Context = NO_CONTEXT,
        on_hunch: OnHunch | None = None,
    ) -> Run | Failure:
        reader = CopilotReader(watched, listing, is_patient=self.has_answered)
        reader.expects_counts = self._has_counted
        ended = await self.ask(listing, query, reader, context, on_hunch)
        self._has_counted |= reader.expects_counts
        # `skill list` leaves out an administrator's plugins, so they show only in a run.
        self.name_managed(reader.managed)
        return ended


def _folder() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")


def _user_settings() -> dict[str, Any]:
    return homes.picked(homes.user_config(_folder() / "settings.json"), _CARRIED_OVER)


def _user_model(settings: Mapping[str, Any]) -> str:
    return str(os.environ.get("COPILOT_MODEL") or settings.get("model") or DEFAULT_MODEL)


def _dashed(name: str) -> str:
    """A skill's name as Copilot shows it to its model."""
    return name.replace(" ", "-")
