"""What the two API runners share: the listing, the Skill tool, and the turns of a run."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

from skillgate.agents.api import Api
from skillgate.agents.causes import Cause, Failure, NoAnswer, NoModel, failure
from skillgate.agents.events import Event
from skillgate.agents.run import (
    MOST_TURNS,
    STUB_BODY,
    Agent,
    Caveat,
    Entries,
    Run,
    callable_names,
    change_of_model,
    has_chosen_all,
)
from skillgate.agents.tokens import Report, Tokens, usage_of
from skillgate.evals.prompts import NO_WORKSPACE, Workspace
from skillgate.redaction import redact
from skillgate.settings import Settings
from skillgate.skills.nested import as_map
from skillgate.skills.skill import ENTRY_CAP

# Stands for the agent's version in a recording. Raise it when the request changes.
_REQUEST_VERSION = "2"
_INSTRUCTIONS = (
    "You are an assistant with skills. When one fits the user's request, load it with the Skill tool before "
    "you answer. When none fits, answer without one.\n\nThese skills can be loaded with the Skill tool:\n\n"
)
TOOL_NAME = "Skill"
TOOL_DESCRIPTION = "Load one of the listed skills by its name."


class Offer(NamedTuple):
    """The skills that a request shows."""

    system: str
    tool_input: dict[str, Any]


class Call(NamedTuple):
    id: str
    tool: str
    arguments: Any


class Reply(NamedTuple):
    text: str
    calls: list[Call]
    # Set where the model stopped for another reason than being done.
    unfinished: Failure | None
    # The reply as the API wants it back in the next request.
    message: Any
    tokens: Tokens


class Conversation(ABC):
    # The SDK's module, and the variable that moves it to another server.
    sdk: Any
    base_url: str

    def __init__(self, settings: Settings, report: Report) -> None:
        if not settings.model:
            raise NoModel(settings.runner)
        self.model = settings.model
        self.timeout = settings.timeout
        self.caveats: list[Caveat] = []
        self._report = report
        self.api = Api(self.sdk, self.connect, base_url=self.base_url, model=self.model, timeout=self.timeout)

    @abstractmethod
    def connect(self, http_client: Any) -> Any:
        """The SDK's asynchronous client. Raises `NoAnswer` if it has no key."""

    @abstractmethod
    async def send(self, offer: Offer | None, messages: list[Any], timeout: float) -> Any:
        """One request, for its raw response."""

    @abstractmethod
    def read(self, body: Event) -> Reply | Failure: ...

    @abstractmethod
    def results(self, answers: list[tuple[Call, str]]) -> list[Any]:
        """The messages that answer these calls."""

    def close(self) -> None:
        self.api.close()

    def identify(self, listing: Entries) -> Agent:
        return Agent(self.model, _REQUEST_VERSION)

    def run(
        self, listing: Entries, query: str, watched: Collection[str], workspace: Workspace = NO_WORKSPACE
    ) -> Run | Failure:
        assert not workspace.files
        offer = _offer(listing)
        # No alias is shown here, so none can be meant.
        names = callable_names(tuple(entry._replace(alias="") for entry in listing))
        messages: list[Any] = [{"role": "user", "content": query}]
        deadline = time.monotonic() + self.timeout
        chosen: list[str] = []
        used: list[Tokens] = []
        said = ""
        while True:
            reply = self._reply(offer, messages, deadline)
            if isinstance(reply, Failure):
                return reply
            used.append(reply.tokens)
            if changed := change_of_model(tokens.model for tokens in used):
                return changed
            said = reply.text or said
            answers = []
            for call in reply.calls:
                if _is_malformed(call):
                    return reply.unfinished or failure(Cause.MALFORMED)
                skill = _skill_called(call, names)
                if skill and skill not in chosen:
                    chosen.append(skill)
                if has_chosen_all(watched, chosen):
                    return Run(tuple(chosen), usage_of(used), reply.tokens.model)
                answers.append((call, STUB_BODY if skill else "There is no such tool or skill."))
            if reply.unfinished:
                return reply.unfinished
            if not answers or len(used) == MOST_TURNS:
                return Run(tuple(chosen), usage_of(used), reply.tokens.model, redact(said))
            messages += [reply.message, *self.results(answers)]

    def complete(self, prompt: str) -> str:
        reply = self._reply(None, [{"role": "user", "content": prompt}], time.monotonic() + self.timeout)
        if isinstance(reply, Failure):
            raise NoAnswer(reply)
        if reply.unfinished:
            raise NoAnswer(reply.unfinished)
        return reply.text

    def _reply(self, offer: Offer | None, messages: list[Any], deadline: float) -> Reply | Failure:
        body = self.api.answer(partial(self.send, offer, messages), deadline)
        reply = body if isinstance(body, Failure) else self.read(body)
        if isinstance(reply, Failure):
            return reply
        self._report(reply.tokens)
        if reply.unfinished:
            # A call that was whole before the reply ran out of room is a choice all the same.
            return reply if reply.unfinished.cause is Cause.MAX_TOKENS else reply.unfinished
        # After a skill's empty body, a model may rightly have nothing to add.
        return reply if reply.text.strip() or reply.calls or len(messages) > 1 else failure(Cause.EMPTY_REPLY)


def _offer(listing: Entries) -> Offer:
    lines = (f"- {entry.listed_name}: {entry.text[:ENTRY_CAP]}" for entry in listing)
    skill: dict[str, Any] = {"type": "string", "description": "The skill's name, as listed."}
    if listing:
        skill["enum"] = [entry.listed_name for entry in listing]
    tool_input = {"type": "object", "properties": {"skill": skill}, "required": ["skill"]}
    return Offer(_INSTRUCTIONS + "\n".join(lines), tool_input)


def _is_malformed(call: Call) -> bool:
    return call.tool == TOOL_NAME and not isinstance(as_map(call.arguments).get("skill"), str)


def _skill_called(call: Call, names: Mapping[str, str]) -> str | None:
    if call.tool != TOOL_NAME:
        return None
    called = call.arguments["skill"].strip().removeprefix("/")
    if called in names:
        return names[called]
    # Not every server holds its model to the enum.
    alike = {skill for name, skill in names.items() if name.lower() == called.lower()}
    return alike.pop() if len(alike) == 1 else None
