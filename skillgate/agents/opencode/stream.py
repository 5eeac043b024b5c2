"""Reading OpenCode's JSON output, and the log on its standard error, into an outcome."""

import re
from collections.abc import Collection
from typing import Any

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event
from skillgate.agents.reader import Reader
from skillgate.agents.run import Entries, Run
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.signs import failure_in, unfinished
from skillgate.agents.tokens import Tokens, number
from skillgate.skills.nested import as_map, value_at

_BY_NAME = {
    "ProviderAuthError": Cause.AUTH,
    "ContentFilterError": Cause.REFUSAL,
    "MessageOutputLengthError": Cause.MAX_TOKENS,
    "APIError": Cause.CONNECTION,
}


class Stream(Reader):
    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        self._stop_reason: object = None
        # An error whose cause may yet show in the log.
        self._unexplained: Failure | None = None
        self._failed_requests = 0

    def feed(self, event: Event) -> Run | Failure | None:
        part = as_map(event.get("part"))
        match event.get("type"):
            case "step_start":
                self._stop_reason = None
            case "text":
                self.text = str(part.get("text", ""))
            case "tool_use":
                return self._tool_use(part)
            case "step_finish":
                return self._step_finish(part)
            case "error":
                return self._error(as_map(event.get("error")))
        return None

    def _tool_use(self, part: Event) -> Run | Failure | None:
        state = as_map(part.get("state"))
        if part.get("tool") == "skill":
            self.call(value_at(state, "input", "name"), has_loaded=state.get("status") == "completed")
        elif part.get("tool") == "read":
            self.read_file(value_at(state, "input", "filePath"))
        self.is_count_pending = True
        return self.hit()

    def _step_finish(self, part: Event) -> Run | Failure | None:
        self.is_count_pending = False
        self._stop_reason = part.get("reason")
        self.tokens.append(_tokens(part.get("tokens")))
        # After a reason that it does not know, it would ask again without end.
        if problem := unfinished(self._stop_reason):
            return problem
        if self._stop_reason == "tool-calls" and len(self.tokens) >= MOST_TURNS:
            return self.run()
        return None

    def _error(self, error: Event) -> Failure | None:
        name = str(error.get("name"))
        status = value_at(error, "data", "statusCode")
        message = str(value_at(error, "data", "message") or name)
        if isinstance(status, int):
            return failure_in(message, {}, status)
        if name in _BY_NAME:
            return failure(_BY_NAME[name], message)
        self._unexplained = failure(Cause.CLI_ERROR, message)
        return None

    def feed_errors(self, errors: str) -> Failure | None:
        messages = re.findall(r'message="stream error".* error\.error="(.*)"', errors)
        if not messages:
            return None
        problem = failure_in(messages[-1], {"connect": Cause.CONNECTION})
        if self.gives_up_on(problem, len(messages)):
            return problem
        if len(messages) > self._failed_requests:
            # The log has no status, so any of them may be a 429.
            self.back_off(None)
        self._failed_requests = len(messages)
        return None

    def at_the_end(self, errors: str) -> Run | Failure | None:
        """It has no closing event."""
        if self._unexplained and "ModelNotFound" in errors:
            return failure(Cause.MODEL_NOT_FOUND)
        if self._unexplained:
            return self._unexplained
        if self._stop_reason == "stop":
            return self.answer()
        if self._stop_reason:
            return failure(Cause.CLI_ERROR, f"it ended with {self._stop_reason}")
        return None


def _tokens(counts: Any) -> Tokens:
    """The stream names no model."""
    read = number(counts, "cache", "read")
    written = number(counts, "cache", "write")
    return Tokens(
        model="",
        input=number(counts, "input") + read + written,
        output=number(counts, "output") + number(counts, "reasoning"),
        cache_read=read,
        cache_write=written,
    )
