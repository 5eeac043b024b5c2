"""Reading Claude Code's `stream-json` output into an outcome."""

import re
from collections.abc import Collection
from pathlib import Path

from skillgate.agents import network
from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event, maps_in, message_tokens
from skillgate.agents.reader import Reader, skill_folder
from skillgate.agents.run import Entries, Run
from skillgate.agents.runner import callable_names, change_of_model
from skillgate.agents.signs import cause_of, named_in, of_error, status_in, unfinished
from skillgate.redaction import redact
from skillgate.skills.nested import as_list, as_map, value_at

# The model of a message that Claude Code has written itself.
_SYNTHETIC = "<synthetic>"
# Seconds that the agent may wait between its retries, until the API has answered once.
_FIRST_PATIENCE = 5.0
_BY_ERROR = {
    "authentication_failed": Cause.AUTH,
    "billing_error": Cause.BILLING,
    "max_output_tokens": Cause.MAX_TOKENS,
    "model_not_found": Cause.MODEL_NOT_FOUND,
    "rate_limit": Cause.RATE_LIMIT,
}


class ClaudeReader(Reader):
    def __init__(
        self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True, is_listed: bool = False
    ) -> None:
        """`is_listed` says that the watched skills are known to be listed. The stream's own list omits some names."""
        super().__init__(watched, listing, is_patient=is_patient)
        self._seconds_waited = 0.0
        self._is_listed = is_listed
        self._commands = [entry.listed_name for entry in listing if entry.is_command]
        self.names = callable_names(listing)
        # Each reply by its id, and the one that is still being written.
        self._replies: dict[str, Event] = {}
        self._unfinished: Event | None = None
        self._init: Event = {}
        # The agent's names for the error that ended the run, and for the last one that it tried again after.
        self._error = ""
        self._retried_error = ""
        self._was_refused = False
        self._has_replied = False
        # What `/context` has shown.
        self.skills: list[Event] | None = None
        self.result: Event | None = None
        self.has_managed_servers = False

    @property
    def started_as(self) -> tuple[str, str]:
        """The model that the agent asks for, and its own version."""
        return str(self._init.get("model") or ""), str(self._init.get("claude_code_version"))

    @property
    def plugins(self) -> list[Event]:
        return maps_in(self._init.get("plugins"))

    def feed(self, event: Event) -> Run | Failure | None:
        self._note_tokens(event)
        self._note_models(event)
        match event:
            case {"type": "system", "subtype": "init"}:
                self._init = event
                self.names = self.names or _names_without_a_listing(as_list(event.get("skills")), self.watched)
            case {"type": "system", "subtype": "api_retry"}:
                return self._retry(event)
            case {"type": "user", "refusal_retry": _}:
                self._was_refused = True
            case {"type": "stream_event", "event": {"type": "message_start"}}:
                self.text = ""
            case {"type": "stream_event", "event": {"delta": {"text": str(words)}}}:
                self.text += words
            case {"type": "assistant"}:
                return self._assistant(event)
            case {"type": "result"}:
                self.result = event
                self.text = str(event.get("result", ""))
                return self._failure(event) or self._unlisted() or self.run()
        return None

    def at_the_end(self, errors: str) -> None:
        self.has_managed_servers = "enterprise MCP config" in errors

    def _note_tokens(self, event: Event) -> None:
        """Keeps each reply's count. A whole message repeats the opening count, and the real one comes last."""
        part = as_map(event.get("event"))
        if event.get("type") == "assistant":
            self._reply(as_map(event.get("message")))
        elif part.get("type") == "message_start":
            self._unfinished = self._reply(as_map(part.get("message")))
        elif part.get("type") == "message_delta" and self._unfinished is not None:
            counts = {name: count for name, count in as_map(part.get("usage")).items() if count}
            self._unfinished["usage"] = as_map(self._unfinished.get("usage")) | counts
            self._unfinished = None
        elif event.get("type") == "result" or event.get("subtype") == "api_retry":
            self._unfinished = None
        self.is_count_pending = self._unfinished is not None

    def _reply(self, message: Event) -> Event | None:
        if message.get("model") == _SYNTHETIC:
            return None
        return self._replies.setdefault(str(message.get("id")), dict(message))

    def _note_models(self, event: Event) -> None:
        """Notes the model of any event that names one. A reply that is refused shows only in its first part."""
        if event.get("parent_tool_use_id"):
            # A sub-agent has a model of its own.
            return
        message = as_map(event.get("message") or value_at(event, "event", "message"))
        if message.get("model") != _SYNTHETIC:
            self.answered_by(message.get("model"))
        if event.get("fallback_model"):
            self.answered_by(event.get("original_model") or self._init.get("model"))
            self.answered_by(event["fallback_model"])

    def run(self) -> Run | Failure:
        """A live run is also held to its control's model. A saved stream has none, and is held to its first event."""
        is_saved = self.watched and not self.listing
        started = str(self._init.get("model"))
        if is_saved and _are_other_releases(started, self.first_model):
            return failure(Cause.MODEL_FALLBACK, f"{self.first_model}, not {started}")
        return super().run()

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        replies = self._replies.values()
        self.tokens = [message_tokens(str(reply.get("model") or ""), reply.get("usage")) for reply in replies]
        return ended

    def _retry(self, event: Event) -> Failure | None:
        self._retried_error = str(event.get("error"))
        milliseconds = event.get("retry_delay_ms")
        if not isinstance(milliseconds, int | float):
            return None
        seconds = milliseconds / 1000
        self._seconds_waited += seconds
        status = event.get("error_status")
        cause = cause_of(status) if isinstance(status, int) else Cause.CONNECTION
        if cause.asks_to_back_off:
            self.back_off(seconds)
        if self.is_patient or self._seconds_waited <= _FIRST_PATIENCE:
            return None
        return failure(cause, f"the next try needs a wait of {seconds:.0f} s")

    def _assistant(self, event: Event) -> Run | Failure | None:
        message = as_map(event.get("message"))
        if "context_usage" in event:
            self.skills = maps_in(value_at(event, "context_usage", "skills"))
        if message.get("model") == _SYNTHETIC:
            self._error = str(event.get("error"))
            return None
        self._has_replied = True
        for block in maps_in(message.get("content")):
            self.has_called_a_tool |= block.get("type") == "tool_use"
            called = _skill_called(block)
            if called in self.names or called in self.watched:
                self.choose(self.names.get(called, called))
            if self.has_chosen_all:
                return self.run()
        return None

    def _failure(self, result: Event) -> Failure | None:
        """Why the finished run is no answer from the model, if it is not."""
        if result.get("subtype") == "error_max_budget_usd":
            return failure(Cause.BUDGET)
        if result.get("is_error") and result.get("subtype") != "error_max_turns":
            return self._api_error(result)
        if self._was_refused:
            return change_of_model(self.models) or failure(Cause.REFUSAL)
        if not self._has_replied:
            return failure(Cause.EMPTY_REPLY if result.get("num_turns") else Cause.NO_MODEL_CALL)
        # A stream that was saved long ago may give neither reason.
        reason = result.get("terminal_reason", "completed")
        if reason not in ("completed", "max_turns"):
            return failure(Cause.CLI_ERROR, f"it ended with {reason}")
        return unfinished(result.get("stop_reason") or "end_turn")

    def _api_error(self, result: Event) -> Failure:
        text = redact(str(result.get("result") or result.get("subtype")), self.environment)
        status = result.get("api_error_status")
        cause = named_in(text, status) or self._cause(result)
        of_a_variable = None
        if cause is Cause.MODEL_NOT_FOUND:
            of_a_variable = network.wrong_path(network.ANTHROPIC_URL, self.environment)
        elif cause is Cause.CLI_ERROR:
            of_a_variable = network.bad_address(network.ANTHROPIC_URL, self.environment)
        return of_a_variable or of_error(cause, text, status_in(status))

    def _cause(self, result: Event) -> Cause:
        status = result.get("api_error_status")
        if result.get("stop_reason") == "refusal":
            return Cause.REFUSAL
        if result.get("api_error") == "usage_limit_reached":
            return Cause.BILLING
        if self._error in _BY_ERROR:
            return _BY_ERROR[self._error]
        if self._error != "server_error":
            return cause_of(status) if isinstance(status, int) else Cause.CLI_ERROR
        if self._retried_error == "overloaded":
            return Cause.OVERLOADED
        if status:
            return Cause.SERVER_ERROR
        return Cause.CONNECTION

    def _unlisted(self) -> Failure | None:
        """Why the model could not have chosen a watched skill."""
        if self.watched and "Skill" not in as_list(self._init.get("tools")):
            return failure(Cause.SKILL_NOT_VISIBLE, "it had no Skill tool")
        if self._is_listed:
            return None
        commands = [name for name in self._commands if name in as_list(self._init.get("slash_commands"))]
        listed = [self.names.get(str(name)) for name in [*as_list(self._init.get("skills")), *commands]]
        for name in self.watched:
            if name not in listed:
                return failure(Cause.SKILL_NOT_VISIBLE, name)
        return None


def _names_without_a_listing(skills: list[object], watched: Collection[str]) -> dict[str, str]:
    """What each call means in a saved stream, by the skills that its first event names."""
    listed = [name for name in skills if isinstance(name, str)]
    names = {name: name for name in [*listed, *watched]}
    # A plugin's skill goes by `plugin:name`.
    for bare in set(watched).difference(listed):
        names |= {name: bare for name in listed if name.endswith(f":{bare}")}
    return names


def _are_other_releases(one: str, other: str) -> bool:
    """Whether two of Anthropic's own names differ in more than a cloud's prefix, a date or `[1m]`."""
    releases = [re.search(r"claude-[a-z]+-\d+(-[1-9]\d?(?!\d))?", name) for name in (one, other)]
    return len({release[0] for release in releases if release}) == 2


def _skill_called(block: Event) -> str:
    if block.get("type") != "tool_use":
        return ""
    arguments = as_map(block.get("input"))
    if block.get("name") == "Skill":
        return str(arguments.get("skill", "")).strip().removeprefix("/")
    if block.get("name") == "Read":
        return skill_folder(arguments.get("file_path"))
    return ""
