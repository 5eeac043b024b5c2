"""Reading Copilot CLI's JSON output, and its log, into an outcome."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from skillgate.agents import billing
from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event, event_of, maps_in
from skillgate.agents.reader import Reader, logged
from skillgate.agents.run import Entries, Run
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.signs import cause_of, failure_in, status_in
from skillgate.agents.tokens import Tokens, number
from skillgate.redaction import redact
from skillgate.skills.nested import as_map, value_at
from skillgate.skills.skill import Entry

# The sources of an administrator's skills. The private home has no plugin of the user's.
MANAGED = ("plugin", "remote")
_FILTERED = "the response was blocked by content filtering"
_CAUSES = {"No response was returned": Cause.EMPTY_REPLY, "[Cc]onnect": Cause.CONNECTION}
# In its debug log, each reply is an indented JSON object.
_LOGGED_REPLY = re.compile(rb"(?ms)model_wire\] response [^\n]*\ndata:\n(\{$.*?^\}$)")
_AT_THE_START = {
    "No authentication information|[Aa]uthentication failed|could not be validated": Cause.AUTH,
    "require an explicit model": Cause.NO_MODEL,
    "[Mm]odel .* is not available": Cause.MODEL_NOT_FOUND,
}


def dashed(name: str) -> str:
    """As Copilot shows a skill's name to its model."""
    return name.replace(" ", "-")


class Stream(Reader):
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
        return dashed(entry.declared_name)

    def feed(self, event: Event) -> Run | Failure | None:
        data = as_map(event.get("data"))
        match event.get("type"):
            case "session.skills_loaded":
                self._note_listed(data)
            case "session.info":
                self._note_disabled_tools(str(data.get("message")))
            case "assistant.message":
                return self._message(data)
            case "model.call_failure":
                return self._failed_request(data)
            case "session.error":
                return failure_in(str(data.get("message")), _CAUSES, data.get("statusCode"))
            case "result":
                self.has_ended = True
                return self._result(event)
        return None

    def _note_listed(self, data: Event) -> None:
        for skill in maps_in(data.get("skills")):
            name = str(skill.get("name"))
            if not self.has_listing:
                self.names.setdefault(name.lower(), name)
            known = self.names.get(dashed(name).lower())
            if known and skill.get("enabled"):
                self._listed.add(known)
            if skill.get("enabled") and skill.get("source") in MANAGED:
                self.managed.append(dashed(name))

    def _note_disabled_tools(self, message: str) -> None:
        if re.match(r"Disabled tools:.* skill(,|$)", message):
            self._has_skill_tool = False

    def _message(self, data: Event) -> Run | Failure | None:
        self.answered_by(data.get("model"))
        self.text = str(data.get("content") or "")
        self._replies.append(data.get("apiCallId"))
        calls = maps_in(data.get("toolRequests"))
        for call in calls:
            self._note_call(call)
        if self.has_chosen_all:
            return self.run()
        if calls and len(self._replies) >= MOST_TURNS:
            self.is_out_of_turns = True
            return self._doubt() or self.run()
        return None

    def _note_call(self, call: Event) -> None:
        # Each tool needs arguments. Those that broke off are printed as none, and the model may try again.
        if as_map(call.get("arguments")):
            self._broken.discard(str(call.get("name")))
        else:
            self._broken.add(str(call.get("name")))
        if call.get("name") == "skill":
            self.call(str(value_at(call, "arguments", "skill")).lower())
        elif call.get("name") == "view":
            self.read_file(value_at(call, "arguments", "path"))

    def _failed_request(self, data: Event) -> Failure | None:
        self._failed_requests += 1
        status = status_in(data.get("statusCode"))
        said = redact(str(data.get("errorMessage") or ""), self.environment)
        cause = cause_of(status, said)
        if cause is Cause.BILLING:
            problem = billing.with_its_end(said, status)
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

    def _result(self, event: Event) -> Run | Failure:
        if event.get("exitCode") != 0:
            return failure(Cause.CLI_ERROR, f"it exited with {event.get('exitCode')}")
        if _FILTERED in self.text:
            return failure(Cause.REFUSAL)
        return self._doubt() or self.answer()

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
        """In the stream, a refusal that has some text looks like an answer."""
        usages = _usages(logged(home, "session-state/*/events.jsonl"))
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
        """Of the last reply. Some providers give every reply the same id."""
        own = [usage for usage in usages if usage.get("apiCallId") in self._replies[-1:]]
        if not own:
            return None
        # Where the Responses API's closing event is missing, it logs "stop" all the same, but no count.
        if self.expects_counts and own[-1].get("apiEndpoint") == "/responses" and "inputTokens" not in own[-1]:
            return ""
        return str(own[-1].get("finishReason") or "")


def _usages(events: Iterable[Event]) -> list[Event]:
    return [as_map(value_at(event, "data", "usage")) for event in events if event.get("type") == "session.usage_record"]


def _tokens(usage: Event) -> Tokens:
    return Tokens(
        model=str(usage.get("model") or ""),
        input=number(usage, "inputTokens"),
        output=number(usage, "outputTokens"),
        cache_read=number(usage, "cacheReadTokens"),
        cache_write=number(usage, "cacheWriteTokens"),
    )
