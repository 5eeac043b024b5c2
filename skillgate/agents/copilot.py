"""The `copilot` runner: the user's own GitHub Copilot CLI, with a home of its own."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from skillgate.agents import staging
from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event, parsed
from skillgate.agents.process import Process
from skillgate.agents.program import DEFAULT_MODEL, Program
from skillgate.agents.reader import Reader, logged
from skillgate.agents.run import Agent, Entries, Run
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.signs import cause_of, failure_in, unfinished
from skillgate.agents.tokens import Report, Tokens, number
from skillgate.settings import Settings
from skillgate.skills.nested import as_list, as_map, value_at
from skillgate.skills.skill import Entry

_FLAGS = (
    *("--output-format", "json", "--available-tools=skill,view,glob,grep", "--deny-tool=shell,write,url"),
    *("--disallow-temp-dir", "--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user"),
    *("--no-auto-update", "--no-remote-export", "--disable-client-telemetry"),
)
_BUILT_IN = ("customize-cloud-agent", "github-pr-media", "discover-resources")
# The rest of config.json would bring the user's plugins.
_LOGIN = ("loggedInUsers", "lastLoggedInUser", "copilotTokens")
_CARRIED_OVER = ("model", "effortLevel", "contextTier", "storeTokenPlaintext", "proxyUrl")
_REMOVED = (
    *("COPILOT_ALLOW_ALL", "COPILOT_SKILLS_DIRS", "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"),
    *("COPILOT_CACHE_HOME", "COPILOT_PKG_CACHE_HOME", "COPILOT_OTEL_FILE_EXPORTER_PATH"),
)
_FILTERED = "the response was blocked by content filtering"
_CAUSES = {"No response was returned": Cause.EMPTY_REPLY, "[Cc]onnect": Cause.CONNECTION}
_AT_THE_START = {
    "No authentication information|[Aa]uthentication failed|could not be validated": Cause.AUTH,
    "require an explicit model": Cause.NO_MODEL,
    "[Mm]odel .* is not available": Cause.MODEL_NOT_FOUND,
}


class Stream(Reader):
    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        # A call may be in any case.
        self.names = {name.lower(): skill for name, skill in self.names.items()}
        self._loaded: set[str] = set()
        self._turns = self._failures = 0
        self._doubt: Failure | None = None
        self.has_ended = False
        # Its counts are logged as it exits.
        self.is_count_pending = True

    @staticmethod
    def shown_name(entry: Entry) -> str:
        return entry.declared_name.replace(" ", "-")

    def feed(self, event: Event) -> Run | Failure | None:
        kind, data = event.get("type"), as_map(event.get("data"))
        if kind == "session.skills_loaded":
            self._load(data)
        elif kind == "session.info" and re.match(r"Disabled tools:.* skill(,|$)", str(data.get("message"))):
            self._doubt = failure(Cause.SKILL_NOT_VISIBLE, "it had no skill tool")
        elif kind == "assistant.message":
            return self._message(data)
        elif kind == "model.call_failure":
            return self._failed_call(data)
        elif kind == "session.error":
            return failure_in(str(data.get("message")), _CAUSES, data.get("statusCode"))
        elif kind == "result":
            self.has_ended = True
            return self._result(event)
        return None

    def _load(self, data: Event) -> None:
        for skill in map(as_map, as_list(data.get("skills"))):
            name = str(skill.get("name"))
            if not self.has_listing:
                self.names.setdefault(name.lower(), name)
            if skill.get("enabled") and (known := self.names.get(name.replace(" ", "-").lower())):
                self._loaded.add(known)

    def _message(self, data: Event) -> Run | Failure | None:
        self.answered_by(data.get("model"))
        self.text = str(data.get("content") or "")
        calls = list(map(as_map, as_list(data.get("toolRequests"))))
        for call in calls:
            if call.get("name") == "skill":
                self.call(str(value_at(call, "arguments", "skill")).lower())
            elif call.get("name") == "view":
                self.read_file(value_at(call, "arguments", "path"))
        self._turns += 1
        if calls and self._turns >= MOST_TURNS and not self.has_chosen_all:
            return self._unlisted() or self.run()
        return self.hit()

    def _failed_call(self, data: Event) -> Failure | None:
        self._failures += 1
        status, problem = data.get("statusCode"), failure(Cause.CONNECTION)
        if isinstance(status, int):
            problem = failure(cause_of(status, str(data.get("errorMessage"))), f"HTTP {status}", status)
        return problem if self.gives_up_on(problem, self._failures) else None

    def _result(self, event: Event) -> Run | Failure:
        if event.get("exitCode") != 0:
            return failure(Cause.CLI_ERROR, f"it exited with {event.get('exitCode')}")
        if _FILTERED in self.text:
            return failure(Cause.REFUSAL)
        return self._unlisted() or self.answer()

    def _unlisted(self) -> Failure | None:
        for name in self.watched:
            if name not in self._loaded:
                return failure(Cause.SKILL_NOT_VISIBLE, name)
        return self._doubt if self.watched else None

    def at_the_end(self, errors: str) -> Failure | None:
        for pattern, cause in _AT_THE_START.items():
            if line := re.search(f".*({pattern}).*", errors):
                return failure(cause, line[0])
        return None

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        """In the stream, a refusal that has some text looks like an answer."""
        events = logged(home, "session-state/*/events.jsonl")
        usages = [
            as_map(value_at(event, "data", "usage")) for event in events if event.get("type") == "session.usage_record"
        ]
        self.tokens = list(map(_tokens, usages))
        if isinstance(ended, Failure) or self.has_chosen_all or not usages:
            return ended
        return unfinished(usages[-1].get("finishReason", "stop")) or ended


def _tokens(usage: Any) -> Tokens:
    counts = (number(usage, name) for name in ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"))
    return Tokens(str(usage.get("model") or ""), *counts)


class Copilot(Program):
    reader = Stream

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._real = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
        config = staging.user_config(self._real / "config.json")
        self._login = staging.picked(config, _LOGIN)
        # Older versions kept the settings in config.json.
        self._settings = staging.picked(config | staging.user_config(self._real / "settings.json"), _CARRIED_OVER)
        own = os.environ.get("COPILOT_MODEL") or self._settings.get("model")
        self.model = str(settings.model or own or DEFAULT_MODEL)

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_repository(project)
        for entry in listing:
            staging.write_stub(entry, project / ".github/skills")

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        off = {"disableAllHooks": True, "memory": False, "ide": {"autoConnect": False}}
        skills = {"disabledSkills": staging.unless_listed(_BUILT_IN, listing)}
        staging.write(home / "settings.json", self._settings | off | skills)
        staging.write(home / "config.json", self._login)
        staging.link(self._real, home, ["providers.json"])
        return dict.fromkeys(_REMOVED) | {
            "COPILOT_HOME": str(home),
            "COPILOT_AUTO_UPDATE": "false",
            # Its first start unpacks 235 MB here.
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            # Over its budget, it lists bare names. skillgate keeps a budget of its own.
            "SKILL_CHAR_BUDGET": "200000",
        }

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return _FLAGS if self.model == DEFAULT_MODEL else (*_FLAGS, "--model", self.model)

    async def wind_down(self, process: Process, reader: Reader) -> None:
        """After an interrupt it writes its logs, and sends no further request."""
        has_ended = isinstance(reader, Stream) and reader.has_ended
        if has_ended or process.interrupt():
            await super().wind_down(process, reader)

    async def preflight(self, listing: Entries) -> Agent:
        skills = map(as_map, as_list(parsed(await self.output(listing, "skill", "list", "--json"))))
        shown = {str(skill.get("name")): str(skill.get("description")) for skill in skills if skill.get("enabled")}
        self.expect(listing, {name.replace(" ", "-"): text for name, text in shown.items()})
        return await self.agent()


start = Copilot
