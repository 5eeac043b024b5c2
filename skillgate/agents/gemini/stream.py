"""Reading Gemini CLI's `stream-json` output, its log and its telemetry, into an outcome."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event, event_of, maps_in, parsed
from skillgate.agents.reader import Reader, logged
from skillgate.agents.run import Entries, Run
from skillgate.agents.signs import cause_of, failure_in, status_in
from skillgate.agents.tokens import Tokens, number
from skillgate.skills.nested import as_map, value_at
from skillgate.skills.skill import Entry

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


class Stream(Reader):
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
                return self._tool_use(event)
            case "tool_result":
                self._tool_result(event)
            case "message" if event.get("role") == "assistant":
                self.text += str(event.get("content", ""))
            case "error":
                self._error = str(event.get("message"))
            case "result":
                # Its telemetry is written as it exits.
                self.is_count_pending = True
                return self._result(event)
        return None

    def _tool_use(self, event: Event) -> Run | Failure | None:
        parameters = as_map(event.get("parameters"))
        if event.get("tool_name") == "activate_skill":
            self._calls[str(event.get("tool_id"))] = parameters.get("name")
            self.call(parameters.get("name"))
        elif event.get("tool_name") == "read_file":
            self.read_file(parameters.get("file_path"))
        # The reply's count is logged before its tools run.
        self.is_count_pending = True
        return self.hit()

    def _tool_result(self, event: Event) -> None:
        self.is_count_pending = False
        call = str(event.get("tool_id"))
        if call in self._calls and event.get("status") == "success":
            self.call(self._calls[call], has_loaded=True)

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
        for reply in _logged_replies(home):
            self.tokens.append(_tokens(reply))
            self.answered_by(reply.get("model"))
        telemetry = _telemetry(home)
        if isinstance(ended, Failure):
            return self._with_its_status(ended, telemetry)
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

    def _with_its_status(self, problem: Failure, telemetry: Sequence[Event]) -> Failure:
        statuses = (status_in(record.get("status_code")) for record in reversed(telemetry))
        status = next(filter(None, statuses), 0)
        if self._error and status >= 400:
            return failure_in(self._error, _CAUSES, status)
        return problem


def _logged_replies(home: Path) -> list[Event]:
    """One that is logged again replaces its earlier line."""
    events = logged(home, ".gemini/tmp/*/chats/*.jsonl")
    by_id = {str(event.get("id")): event for event in events if event.get("tokens")}
    return list(by_id.values())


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
    """Its chunks, as the API sent them. The agent's requests for its own ends have other roles."""
    for record in reversed(telemetry):
        if "response_text" in record and record.get("role", "main") == "main":
            return maps_in(parsed(str(record["response_text"])))
    return []
