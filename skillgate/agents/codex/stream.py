"""Reading Codex's `exec --json` output, and its log, into an outcome."""

import json
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event
from skillgate.agents.reader import Reader, logged
from skillgate.agents.run import Entries, Run
from skillgate.agents.runner import MOST_TURNS, STUB_BODY, change_of_model
from skillgate.agents.signs import failure_in
from skillgate.agents.tokens import Tokens, number
from skillgate.skills.nested import as_map, value_at
from skillgate.skills.skill import FILE_NAME, Entry

_MARK = re.compile(r"LOADED:(.+?):(?:$|\\)", re.MULTILINE)
# Nothing else that it prints or logs names the model that answered.
_REROUTED = re.compile(r"model rerouted: (?P<asked>\S+) -> (?P<answering>\S+)")
_CAUSES = {
    "Missing environment variable|refresh token": Cause.AUTH,
    "Quota exceeded|with your ChatGPT plan, upgrade": Cause.BILLING,
    "model_not_found|model .*(does not exist|is not supported)": Cause.MODEL_NOT_FOUND,
    "max_output_tokens": Cause.MAX_TOKENS,
    "content_filter": Cause.REFUSAL,
    "high demand": Cause.OVERLOADED,
    "Connection failed|error sending request": Cause.CONNECTION,
    "invalid_request_error": Cause.BAD_REQUEST,
}


def marked_body(entry: Entry) -> str:
    """A stub's body. Its mark shows in the output of any command that reads it."""
    return f"LOADED:{entry.own_name}:\n{STUB_BODY}"


class Stream(Reader):
    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        self._commands = 0
        # Why a miss could not be trusted.
        self._doubt: Failure | None = None

    def feed(self, event: Event) -> Run | Failure | None:
        kind = event.get("type")
        item = as_map(event.get("item"))
        if item.get("type") == "command_execution":
            return self._command(item, is_done=kind == "item.completed")
        if item.get("type") == "agent_message":
            self.text = str(item.get("text", ""))
            return None
        if rerouted := _REROUTED.match(str(item.get("message"))):
            self.answered_by(rerouted["asked"])
            self.answered_by(rerouted["answering"])
            return change_of_model(self.models)
        if kind == "error":
            self._note_retry(str(event.get("message")))
        if kind == "turn.failed":
            return failure_in(str(value_at(event, "error", "message")), _CAUSES)
        if kind == "turn.completed":
            self.tokens = [_tokens("", event.get("usage"))]
            return self._doubt or self.answer()
        return None

    def _note_retry(self, message: str) -> None:
        if message.startswith("Reconnecting") and failure_in(message, _CAUSES).cause.asks_to_back_off:
            self.back_off(None)

    def _command(self, item: Event, *, is_done: bool) -> Run | Failure | None:
        output = str(item.get("aggregated_output", ""))
        self._note_reads(str(item.get("command", "")), output)
        # The reply's count is logged while its command runs.
        self.is_count_pending = not is_done
        if is_done:
            self._commands += 1
        if output.startswith("bwrap:"):
            self._doubt = failure(Cause.NO_SANDBOX, output)
        if self.has_chosen_all:
            return self.run()
        if self._commands >= MOST_TURNS:
            return self._doubt or self.run()
        return None

    def _note_reads(self, command: str, output: str) -> None:
        """A path in the output is no choice: `find` prints them all."""
        named = self._folders_in(command)
        printed = set(_MARK.findall(output))
        if not self.has_listing and FILE_NAME in command:
            printed.update(re.findall(r"^name: *[\"']?([\w.-]+)", output, re.MULTILINE))
        unnamed = printed.difference(named)
        if len(unnamed) > 1:
            self._doubt = failure(Cause.AMBIGUOUS, command)
            unnamed = set()
        for folder in [*named, *unnamed]:
            self.read_file(f"{folder}/{FILE_NAME}")

    def _folders_in(self, command: str) -> list[str]:
        if not self.has_listing:
            return re.findall(r"([\w.-]+)[/\\]+SKILL\.md", command)
        return [name for name in self.folders if re.search(rf"(?<![\w.-]){re.escape(name)}[/\\]+SKILL\.md", command)]

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        """A command that the sandbox denied can be missing from the stream, which also names no model."""
        events = list(logged(home, ".codex/sessions/**/*.jsonl"))
        for context in _payloads(events, "turn_context"):
            self.answered_by(context.get("model"))
        self._note_logged_reads(events)
        self.tokens = self._logged_tokens(events)
        if self.has_chosen_all:
            return self.run()
        if isinstance(ended, Failure):
            return ended
        return self._doubt or self.run()

    def _note_logged_reads(self, events: Iterable[Event]) -> None:
        commands: dict[str, str] = {}
        for event in events:
            payload = as_map(event.get("payload"))
            kind = str(payload.get("type"))
            call = str(payload.get("call_id"))
            if kind.endswith("_call"):
                commands[call] = str(payload.get("input") or payload.get("arguments"))
            elif kind.endswith("_call_output"):
                self._note_reads(commands.get(call, ""), json.dumps(payload.get("output"), ensure_ascii=False))

    def _logged_tokens(self, events: Iterable[Event]) -> list[Tokens]:
        """Where the log has none, the stream's count stands."""
        if records := _payloads(events, "token_usage_record"):
            return [_tokens(str(record.get("model") or ""), record.get("usage")) for record in records]
        return [tokens._replace(model=self.first_model) for tokens in self.tokens]


def _payloads(events: Iterable[Event], kind: str) -> list[Event]:
    return [as_map(event.get("payload")) for event in events if event.get("type") == kind]


def _tokens(model: str, usage: Any) -> Tokens:
    return Tokens(
        model=model,
        input=number(usage, "input_tokens"),
        output=number(usage, "output_tokens"),
        cache_read=number(usage, "cached_input_tokens"),
        cache_write=number(usage, "cache_write_input_tokens"),
    )
