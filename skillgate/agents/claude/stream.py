"""Reading Claude Code's `stream-json` output into an outcome."""

import math
import re
from collections.abc import Collection
from pathlib import Path

from skillgate.agents import network
from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.claude.replies import Replies
from skillgate.agents.events import Event
from skillgate.agents.reader import Reader
from skillgate.agents.run import Agent, Entries, Run
from skillgate.agents.runner import callable_names, change_of_model
from skillgate.agents.signs import cause_of, named_in, of_error, unfinished
from skillgate.redaction import redact
from skillgate.skills.nested import as_list, as_map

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
        self._was_refused = False
        self._has_replied = False
        self.skills: list[Event] | None = None
        self.result: Event | None = None
        self.has_managed_servers = False

    @property
    def agent(self) -> Agent | None:
        model, version = self._init.get("model"), self._init.get("claude_code_version", "unknown")
        return Agent(str(model), str(version)) if model else None

    def feed(self, event: Event) -> Run | Failure | None:
        self._replies.feed(event)
        self.is_count_pending = self._replies.is_count_pending
        self._note_models(event)
        kind, subtype = event.get("type"), event.get("subtype")
        if kind == "system" and subtype == "init":
            self._start(event)
        elif kind == "system" and subtype == "api_retry":
            return self._retry(event)
        elif kind == "user" and "refusal_retry" in event:
            self._was_refused = True
        elif kind == "assistant":
            return self._assistant(event)
        elif kind == "result":
            self.result = event
            self.text = str(event.get("result", ""))
            return self._failure() or self._finished()
        return None

    def at_the_end(self, errors: str) -> None:
        self.has_managed_servers = "enterprise MCP config" in errors

    def _note_models(self, event: Event) -> None:
        """From any event that names one. A reply that is refused shows only in its first part."""
        if event.get("parent_tool_use_id"):
            # A sub-agent has a model of its own.
            return
        message = as_map(event.get("message") or as_map(event.get("event")).get("message"))
        if message.get("model") != "<synthetic>":
            self.answered_by(message.get("model"))
        if event.get("fallback_model"):
            self.answered_by(event.get("original_model") or self._init.get("model"))
            self.answered_by(event["fallback_model"])

    def run(self) -> Run | Failure:
        """A live run is also held to its control's model. A saved stream has none, and is held to its first event."""
        is_saved = self.watched and not self.has_listing
        started, answered = str(self._init.get("model")), "".join(self.models[:1])
        if is_saved and _are_other_releases(started, answered):
            return failure(Cause.MODEL_FALLBACK, f"{answered}, not {started}")
        return super().run()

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
        self._has_replied = True
        for block in map(as_map, as_list(message.get("content"))):
            called = _skill_called(block)
            self.choose(self.names.get(called, called if called in self.watched else None))
            if self.has_chosen_all:
                return self.run()
        return None

    def _failure(self) -> Failure | None:
        """Why the finished run is no answer from the model, if it is not."""
        result = self.result or {}
        if result.get("subtype") == "error_max_budget_usd":
            return failure(Cause.BUDGET)
        if result.get("is_error") and result.get("subtype") != "error_max_turns":
            return self._api_error(result)
        if self._was_refused:
            return change_of_model(self.models) or failure(Cause.REFUSAL)
        if not self._has_replied:
            return failure(Cause.EMPTY_REPLY if result.get("num_turns") else Cause.NO_MODEL_CALL)
        if result.get("terminal_reason", "completed") not in ("completed", "max_turns"):
            return failure(Cause.CLI_ERROR, f"it ended with {result['terminal_reason']}")
        # An older agent gives no reason.
        return unfinished(result.get("stop_reason") or "end_turn")

    def _api_error(self, result: Event) -> Failure:
        text = redact(str(result.get("result") or result.get("subtype")), self.environment)
        status = result.get("api_error_status")
        cause = named_in(text, status) or self._cause(result)
        if cause is Cause.MODEL_NOT_FOUND and (problem := network.wrong_path(network.ANTHROPIC_URL, self.environment)):
            return problem
        if cause is Cause.CLI_ERROR and (problem := network.bad_address(network.ANTHROPIC_URL, self.environment)):
            return problem
        return of_error(cause, text, status)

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


def _are_other_releases(one: str, other: str) -> bool:
    """Only Anthropic's own names can be compared, and without their clouds' prefixes, their dates and `[1m]`."""
    releases = [re.search(r"claude-[a-z]+-\d+(-[1-9]\d?(?!\d))?", name) for name in (one, other)]
    return len({release[0] for release in releases if release}) == 2


def _skill_called(block: Event) -> str:
    arguments = as_map(block.get("input")) if block.get("type") == "tool_use" else {}
    if block.get("name") == "Skill":
        return str(arguments.get("skill", "")).strip().removeprefix("/")
    if block.get("name") == "Read":
        parts = str(arguments.get("file_path", "")).replace("\\", "/").split("/")
        return parts[-2] if len(parts) > 1 and parts[-1] == "SKILL.md" else ""
    return ""
