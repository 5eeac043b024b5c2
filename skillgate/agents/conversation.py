"""What the two API runners share: the listing, the Skill tool, and the turns of a run."""

import asyncio
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple

from skillgate.agents.causes import Cause, Failure, NoAnswer, NoModel, cause_of, failure, redact
from skillgate.agents.run import MOST_TURNS, STUB_BODY, Agent, Entries, Run, callable_names, has_chosen_all
from skillgate.agents.tokens import Report, Tokens, usage_of
from skillgate.evals.prompts import NO_WORKSPACE, Workspace
from skillgate.settings import Settings
from skillgate.skills.skill import ENTRY_CAP

# Stands for the agent's version in a recording. Raise it when the request changes.
_REQUEST_VERSION = "1"
_INSTRUCTIONS = (
    "You are an assistant with skills. When one fits the user's request, load it with the Skill tool before "
    "you answer. When none fits, answer without one.\n\nThese skills can be loaded with the Skill tool:\n\n"
)
TOOL_NAME = "Skill"
TOOL_DESCRIPTION = "Load one of the listed skills by its name."
TOOL_INPUT: dict[str, Any] = {
    "type": "object",
    "properties": {"skill": {"type": "string", "description": "The skill's name, as listed."}},
    "required": ["skill"],
}


class Call(NamedTuple):
    id: str
    tool: str
    arguments: Any


class Reply(NamedTuple):
    text: str
    calls: list[Call]
    # The cause, where the model stopped for another reason than being done.
    stopped: Cause | None
    # The reply as the API wants it back in the next request.
    message: Any
    tokens: Tokens


class Conversation(ABC):
    # The SDK's module. Both name their errors alike.
    sdk: Any

    def __init__(self, settings: Settings, report: Report) -> None:
        if not settings.model:
            raise NoModel(settings.runner)
        self.model = settings.model
        self.timeout = settings.timeout
        self._report = report
        self.client = self.connect()
        # An SDK's timeout holds for each of its tries. Only a task can be stopped between them.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    @abstractmethod
    def connect(self) -> Any:
        """The SDK's asynchronous client. Raises `NoAnswer` if it has no key."""

    @abstractmethod
    async def send(self, system: str | None, messages: list[Any], timeout: float) -> Reply:
        """One request. With a system text it offers the tool."""

    @abstractmethod
    def results(self, answers: list[tuple[Call, str]]) -> list[Any]:
        """The messages that answer these calls."""

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._hang_up(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _hang_up(self) -> None:
        requests = asyncio.all_tasks() - {asyncio.current_task()}
        for request in requests:
            request.cancel()
        await asyncio.gather(*requests, return_exceptions=True)
        await self.client.close()

    def identify(self, listing: Entries) -> Agent:
        return Agent(self.model, _REQUEST_VERSION)

    def run(
        self, listing: Entries, query: str, watched: Collection[str], workspace: Workspace = NO_WORKSPACE
    ) -> Run | Failure:
        assert not workspace.files
        system = _INSTRUCTIONS + "\n".join(f"- {entry.listed_name}: {entry.text[:ENTRY_CAP]}" for entry in listing)
        # No alias is shown here, so none can be meant.
        listed = callable_names(tuple(entry._replace(alias="") for entry in listing))
        messages: list[Any] = [{"role": "user", "content": query}]
        deadline = time.monotonic() + self.timeout
        chosen: list[str] = []
        used = []
        said = ""
        while True:
            reply = self._reply(system, messages, deadline)
            if isinstance(reply, Failure):
                return reply
            used.append(reply.tokens)
            said = reply.text or said
            answers = []
            for call in reply.calls:
                name = call.arguments.get("skill") if isinstance(call.arguments, dict) else None
                if call.tool == TOOL_NAME and not isinstance(name, str):
                    return failure(Cause.MALFORMED)
                name = str(name).strip().removeprefix("/") if call.tool == TOOL_NAME else ""
                if name in listed and listed[name] not in chosen:
                    chosen.append(listed[name])
                if has_chosen_all(watched, chosen):
                    return Run(tuple(chosen), usage_of(used), reply.tokens.model)
                answers.append((call, STUB_BODY if name in listed else "There is no such tool or skill."))
            if not answers or len(used) == MOST_TURNS:
                return Run(tuple(chosen), usage_of(used), reply.tokens.model, redact(said))
            messages += [reply.message, *self.results(answers)]

    def complete(self, prompt: str) -> str:
        reply = self._reply(None, [{"role": "user", "content": prompt}], time.monotonic() + self.timeout)
        if isinstance(reply, Failure):
            raise NoAnswer(reply)
        return reply.text

    def _reply(self, system: str | None, messages: list[Any], deadline: float) -> Reply | Failure:
        if (left := deadline - time.monotonic()) <= 0:
            return failure(Cause.TIMEOUT, f"after {self.timeout:g} s")
        try:
            request = asyncio.wait_for(self.send(system, messages, left), left)
            reply = asyncio.run_coroutine_threadsafe(request, self._loop).result()
        except (TimeoutError, self.sdk.APITimeoutError):
            return failure(Cause.TIMEOUT, f"after {self.timeout:g} s")
        except self.sdk.APIConnectionError as error:
            return failure(Cause.CONNECTION, str(error.__cause__ or error))
        except self.sdk.APIStatusError as error:
            return failure(cause_of(error.status_code), str(error))
        except (self.sdk.APIError, AttributeError, IndexError, TypeError, ValueError) as error:
            # The SDKs hand on whatever a server answers with status 200.
            return failure(Cause.SERVER_ERROR, f"its answer is not a reply of this API: {error}")
        self._report(reply.tokens)
        if reply.stopped:
            return failure(reply.stopped)
        # After a skill's empty body, a model may rightly have nothing to add.
        return reply if reply.text.strip() or reply.calls or len(messages) > 1 else failure(Cause.EMPTY_REPLY)
