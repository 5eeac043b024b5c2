"""Reading Claude Code's `stream-json` output into an outcome."""

import math
from collections.abc import Collection
from pathlib import Path

from skillgate.agents.causes import Cause, Failure, cause_of, failure, redact
from skillgate.agents.claude.replies import Replies
from skillgate.agents.events import Event, as_list, as_map
from skillgate.agents.reader import Reader
from skillgate.agents.run import Agent, Entries, Run, callable_names

# Seconds that the agent may wait between its retries, until the API has answered once.
_FIRST_PATIENCE = 5.0
_BY_ERROR = {
    "authentication_failed": Cause.AUTH,
    "billing_error": Cause.BILLING,
    "max_output_tokens": Cause.MAX_TOKENS,
    "model_not_found": Cause.MODEL_NOT_FOUND,
    "rate_limit": Cause.RATE_LIMIT,
}


class Stream(Reader):
    def __init__(
        self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True, is_listed: bool = False
    ) -> None:
        """`is_listed` says that the watched skills are known to be listed. The stream's own list omits some names."""
        super().__init__(watched, listing, is_patient=is_patient)
        self._patience = math.inf if is_patient else _FIRST_PATIENCE
        self._is_listed = is_listed
        self.names = callable_names(listing)
        self._replies = Replies()
        self._init: Event = {}
        self._error = self._retried = ""
        self._doubt: Cause | None = None
        self._has_replied = False
        self.skills: list[Event] | None = None
        self.result: Event | None = None

    @property
    def agent(self) -> Agent | None:
        model, version = self._init.get("model"), self._init.get("claude_code_version", "unknown")
        return Agent(str(model), str(version)) if model else None

    def feed(self, event: Event) -> Run | Failure | None:
        self._replies.feed(event)
        self.is_count_pending = self._replies.is_count_pending
        kind, subtype = event.get("type"), event.get("subtype")
        if kind == "system" and subtype == "init":
            self._start(event)
        elif kind == "system" and subtype == "api_retry":
            return self._retry(event)
        elif kind == "system" and subtype == "model_fallback":
            self._doubt = Cause.MODEL_FALLBACK
        elif kind == "user" and "refusal_retry" in event:
            self._doubt = self._doubt or Cause.REFUSAL
        elif kind == "assistant":
            return self._assistant(event)
        elif kind == "result":
            self.result = event
            self.text = str(event.get("result", ""))
            return self._failure() or self._finished()
        return None

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        self.tokens = self._replies.tokens
        return ended

    def _start(self, event: Event) -> None:
        self._init = event
        listed = [name for name in as_list(event.get("skills")) if isinstance(name, str)]
        if not self.names:
            self.names = {name: name for name in [*listed, *self.watched]}
            # A plugin's skill goes by `plugin:name`.
            for bare in set(self.watched) - set(listed):
                self.names |= {name: bare for name in listed if name.endswith(f":{bare}")}

    def _retry(self, event: Event) -> Failure | None:
        self._retried = str(event.get("error"))
        delay, status = event.get("retry_delay_ms"), event.get("error_status")
        if not isinstance(delay, int | float):
            return None
        self._patience -= delay / 1000
        if self._patience >= 0:
            return None
        cause = cause_of(status) if isinstance(status, int) else Cause.CONNECTION
        return failure(cause, f"the next try needs a wait of {delay / 1000:.0f} s")

    def _assistant(self, event: Event) -> Run | Failure | None:
        message = as_map(event.get("message"))
        if "context_usage" in event:
            self.skills = list(map(as_map, as_list(as_map(event["context_usage"]).get("skills"))))
        if message.get("model") == "<synthetic>":
            self._error = str(event.get("error"))
            return None
        if not self.models:
            self.answered_by(message.get("model"))
        self._has_replied = True
        for block in map(as_map, as_list(message.get("content"))):
            called = _skill_called(block)
            self.choose(self.names.get(called, called if called in self.watched else None))
            if self.has_chosen_all:
                return failure(self._doubt) if self._doubt is Cause.MODEL_FALLBACK else self.run()
        return None

    def _failure(self) -> Failure | None:
        """Why the finished run is no answer from the model, if it is not."""
        result = self.result or {}
        text = redact(str(result.get("result") or result.get("subtype")), self.environment)
        if result.get("subtype") == "error_max_budget_usd":
            return failure(Cause.BUDGET)
        if result.get("is_error") and result.get("subtype") != "error_max_turns":
            cause, status = self._cause(result), result.get("api_error_status")
            # A refusal of a key may quote it, and one from a helper program is not known here to be hidden.
            return failure(cause, f"HTTP {status}" if cause is Cause.AUTH and status else text)
        if self._doubt:
            return failure(self._doubt)
        if not self._has_replied:
            return failure(Cause.EMPTY_REPLY if result.get("num_turns") else Cause.NO_MODEL_CALL)
        if result.get("terminal_reason", "completed") not in ("completed", "max_turns"):
            return failure(Cause.CLI_ERROR, f"it ended with {result['terminal_reason']}")
        return None

    def _cause(self, result: Event) -> Cause:
        status = result.get("api_error_status")
        if result.get("stop_reason") == "refusal":
            return Cause.REFUSAL
        if self._error in _BY_ERROR:
            return _BY_ERROR[self._error]
        if self._error == "server_error" and self._retried == "overloaded":
            return Cause.OVERLOADED
        if self._error == "server_error":
            return Cause.SERVER_ERROR if status else Cause.CONNECTION
        return cause_of(status) if isinstance(status, int) else Cause.CLI_ERROR

    def _finished(self) -> Run | Failure:
        if self.watched and "Skill" not in as_list(self._init.get("tools")):
            return failure(Cause.SKILL_NOT_VISIBLE, "it had no Skill tool")
        named = [self.names.get(str(name)) for name in as_list(self._init.get("skills"))]
        for name in self.watched:
            if not self._is_listed and name not in named:
                return failure(Cause.SKILL_NOT_VISIBLE, name)
        return self.run()


def _skill_called(block: Event) -> str:
    arguments = as_map(block.get("input")) if block.get("type") == "tool_use" else {}
    if block.get("name") == "Skill":
        return str(arguments.get("skill", "")).strip().removeprefix("/")
    if block.get("name") == "Read":
        parts = str(arguments.get("file_path", "")).replace("\\", "/").split("/")
        return parts[-2] if len(parts) > 1 and parts[-1] == "SKILL.md" else ""
    return ""
