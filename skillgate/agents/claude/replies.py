"""Counting the tokens of the replies in Claude Code's stream."""

from skillgate.agents.events import Event
from skillgate.agents.tokens import Tokens, of_message
from skillgate.skills.nested import as_map

# The model of a message that Claude Code has written itself.
SYNTHETIC = "<synthetic>"


class Replies:
    """A whole message repeats the count that the reply began with. The real one comes in the reply's last event."""

    def __init__(self) -> None:
        self._messages: dict[str, Event] = {}
        self._unfinished: Event | None = None

    @property
    def is_count_pending(self) -> bool:
        return self._unfinished is not None

    @property
    def tokens(self) -> list[Tokens]:
        return [of_message(str(found.get("model") or ""), found.get("usage")) for found in self._messages.values()]

    def feed(self, event: Event) -> None:
        kind = event.get("type")
        part = as_map(event.get("event"))
        if kind == "assistant":
            self._begin(as_map(event.get("message")))
        elif part.get("type") == "message_start":
            self._unfinished = self._begin(as_map(part.get("message")))
        elif part.get("type") == "message_delta":
            self._finish(as_map(part.get("usage")))
        elif kind == "result" or event.get("subtype") == "api_retry":
            self._unfinished = None

    def _finish(self, usage: Event) -> None:
        if self._unfinished is None:
            return
        counts = {name: count for name, count in usage.items() if count}
        self._unfinished["usage"] = as_map(self._unfinished.get("usage")) | counts
        self._unfinished = None

    def _begin(self, message: Event) -> Event | None:
        if message.get("model") == SYNTHETIC:
            return None
        return self._messages.setdefault(str(message.get("id")), dict(message))
