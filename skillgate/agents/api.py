"""One run through an API's official SDK: offer the listing and a Skill tool, and follow the model's calls.

Each of the two APIs says how to `connect`, how to `send` a request, and how to `read` a reply.
"""

import asyncio
import contextlib
import json
import os
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

import httpx2

from skillgate.agents import network, signs
from skillgate.agents.causes import Cause, Failure, NoAnswer, NoModel, failure, timed_out
from skillgate.agents.events import Event, event_of
from skillgate.agents.run import (
    CHARACTERS_A_TOKEN,
    REQUEST_VERSION,
    SHORTEST_CACHED,
    Agent,
    Entries,
    Hunch,
    OnHunch,
    Report,
    Run,
    Tokens,
    has_chosen_all,
    usage_of,
)
from skillgate.agents.runner import LONGEST_PAUSE, MOST_TURNS, STUB_BODY, Runner, callable_names, change_of_model
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.redaction import redact
from skillgate.settings import Settings
from skillgate.skills.nested import as_map, value_at
from skillgate.skills.skill import ENTRY_CAP

Done = TypeVar("Done")

# A change to what the model is shown needs a new REQUEST_VERSION.
TOOL_NAME = "Skill"
TOOL_DESCRIPTION = "Load one of the listed skills by its name."
_INSTRUCTIONS = (
    "You are an assistant with skills. When one fits the user's request, load it with the Skill tool before "
    "you answer. When none fits, answer without one.\n\nThese skills can be loaded with the Skill tool:\n\n"
)
# The start of the headers in which Anthropic tells of a subscription's limits.
_SUBSCRIPTION = "anthropic-ratelimit-unified-"


class Offer(NamedTuple):
    """What the model is shown of the skills."""

    system: str
    # The JSON schema of the tool's arguments.
    tool_input: dict[str, Any]


class ToolCall(NamedTuple):
    id: str
    tool: str
    arguments: Any


class Reply(NamedTuple):
    text: str
    calls: list[ToolCall]
    # Set where the model stopped for another reason than being done.
    unfinished: Failure | None
    # The reply as the API wants it back in the next request.
    message: Any
    tokens: Tokens


class Api(Runner):
    # The SDK's module, and the variable that moves it to another server. Both SDKs name their parts alike.
    sdk: Any
    url_variable: str

    def __init__(self, settings: Settings, report: Report) -> None:
        if not settings.model:
            raise NoModel(settings.runner)
        super().__init__(settings, report)
        self.model = settings.model
        if problem := network.bad_address(self.url_variable):
            raise NoAnswer(problem)
        try:
            # Not the SDK's default one: Anthropic's cannot be made with NO_PROXY=[::1].
            hooks: dict[str, list[Any]] = {"request": [self._before_a_try], "response": [self._after_a_try]}
            self.client = self.connect(httpx2.AsyncClient(follow_redirects=True, event_hooks=hooks))
        except NoAnswer:
            raise
        except Exception as error:
            # Its only input is the environment, and the HTTP client's errors share no base.
            raise NoAnswer(network.of_client_error(error, self.url_variable)) from error

    @abstractmethod
    def connect(self, http_client: Any) -> Any:
        """The SDK's asynchronous client. Raises `NoAnswer` if it has no key."""

    @abstractmethod
    async def send(self, offer: Offer | None, messages: list[Any]) -> Any:
        """Makes one request, for its raw response. The SDKs' own types hide what a server really sent."""

    @abstractmethod
    def read(self, body: Event) -> Reply | Failure: ...

    @abstractmethod
    def results(self, answers: list[tuple[ToolCall, str]]) -> list[Any]:
        """The messages that answer these calls."""

    @classmethod
    def address(cls, model: str | None) -> str:
        return os.environ.get(cls.url_variable, "")

    async def identify(self, listing: Entries) -> Agent:
        return Agent(self.model, REQUEST_VERSION)

    async def run(
        self,
        listing: Entries,
        query: str,
        watched: Collection[str],
        context: Context = NO_CONTEXT,
        on_hunch: OnHunch | None = None,
    ) -> Run | Failure:
        assert not context.workspace.files
        messages = [*context.history.messages, {"role": "user", "content": query}]
        offer = _offer(listing)
        # No alias is shown here, so none can be meant.
        names = callable_names(tuple(entry._replace(alias="") for entry in listing))
        is_cached = len(offer.system) >= SHORTEST_CACHED * CHARACTERS_A_TOKEN
        async with self.throttle.after_the_first(listing if is_cached else None) as has_begun:
            return await self._in_time(self._converse(offer, messages, names, watched, has_begun, on_hunch))

    async def complete(self, prompt: str) -> str | Failure:
        reply = await self._in_time(self._reply(None, [{"role": "user", "content": prompt}], is_first=True))
        if isinstance(reply, Failure):
            return reply
        return reply.unfinished or reply.text

    async def close(self) -> None:
        await self.client.close()

    async def _in_time(self, work: Awaitable[Done]) -> Done | Failure:
        """Holds all tries and all turns to one timeout. An SDK's own holds for each try."""
        try:
            async with asyncio.timeout(self.settings.timeout):
                return await work
        except TimeoutError:
            return timed_out(self.settings.timeout)

    async def _converse(
        self,
        offer: Offer,
        messages: list[Any],
        names: Mapping[str, str],
        watched: Collection[str],
        has_begun: Callable[[], None],
        on_hunch: OnHunch | None,
    ) -> Run | Failure:
        """Answers the model's calls, turn by turn, until it has chosen every watched skill or makes no more."""
        chosen: list[str] = []
        used: list[Tokens] = []
        last_words = ""
        while True:
            reply = await self._reply(offer, messages, is_first=not used)
            has_begun()
            if isinstance(reply, Failure):
                return reply
            used.append(reply.tokens)
            if changed := change_of_model(tokens.model for tokens in used):
                return changed
            answers = []
            for call in reply.calls:
                skill = None
                if call.tool == TOOL_NAME:
                    called = value_at(call.arguments, "skill")
                    if not isinstance(called, str):
                        return reply.unfinished or failure(Cause.MALFORMED)
                    skill = _skill_meant(called, names)
                if skill and skill not in chosen:
                    chosen.append(skill)
                if has_chosen_all(watched, chosen):
                    return Run(tuple(chosen), usage_of(used), reply.tokens.model)
                answers.append((call, STUB_BODY if skill else "There is no such tool or skill."))
            if reply.unfinished:
                return reply.unfinished
            last_words = reply.text or last_words
            if not reply.calls or len(used) == MOST_TURNS:
                return Run(tuple(chosen), usage_of(used), reply.tokens.model, redact(last_words))
            if on_hunch:
                # Replies come whole here, so an answer gives no earlier sign.
                on_hunch(Hunch(tuple(chosen), is_strong=False))
            messages += [reply.message, *self.results(answers)]

    async def _reply(self, offer: Offer | None, messages: list[Any], *, is_first: bool) -> Reply | Failure:
        """Makes one request, and reports its tokens. A reply that is given is whole, or has only run out of room."""
        try:
            response = (await self.send(offer, messages)).http_response
        except self.sdk.APITimeoutError:
            return timed_out(self.settings.timeout)
        except self.sdk.APIConnectionError as error:
            return failure(Cause.CONNECTION, str(error.__cause__ or error))
        except self.sdk.APIStatusError as error:
            return self._of_status(error.response, str(error))
        except (self.sdk.APIError, ValueError) as error:
            return failure(Cause.BAD_REQUEST, f"it could not be sent: {error}")
        body = event_of(response.content)
        if body.get("error"):
            return of_embedded_error(body["error"])
        reply = self.read(body) if body else not_a_reply(response.text)
        if isinstance(reply, Failure):
            return reply
        self.report(reply.tokens)
        if reply.unfinished:
            # A call that was whole before the reply ran out of room is a choice all the same.
            return reply if reply.unfinished.cause is Cause.MAX_TOKENS else reply.unfinished
        # Later, after a skill's empty body, a model may rightly have nothing to add.
        if is_first and not reply.text.strip() and not reply.calls:
            return failure(Cause.EMPTY_REPLY)
        return reply

    def _of_status(self, response: httpx2.Response, message: str) -> Failure:
        if spent := _billing_failure(response):
            return spent
        status = response.status_code
        may_be_the_address = status == 404 and self.model not in response.text
        if may_be_the_address and (wrong := network.wrong_path(self.url_variable)):
            return wrong
        return failure(signs.cause_of(status, response.text), message, status)

    async def _before_a_try(self, request: httpx2.Request) -> None:
        await self.throttle.wait()

    async def _after_a_try(self, response: httpx2.Response) -> None:
        """Backs off after a 429. The SDKs retry each, even an empty account's, unless `x-should-retry` says not to."""
        if not signs.cause_of(response.status_code).asks_to_back_off:
            return
        await response.aread()
        is_spent = _billing_failure(response)
        if not is_spent:
            self.throttle.back_off(_retry_after(response))
        if is_spent or self.throttle.pause > LONGEST_PAUSE:
            response.headers["x-should-retry"] = "false"


def _offer(listing: Entries) -> Offer:
    lines = (f"- {entry.listed_name}: {entry.text[:ENTRY_CAP]}" for entry in listing)
    skill: dict[str, Any] = {"type": "string", "description": "The skill's name, as listed."}
    if listing:
        skill["enum"] = [entry.listed_name for entry in listing]
    tool_input = {"type": "object", "properties": {"skill": skill}, "required": ["skill"]}
    return Offer(_INSTRUCTIONS + "\n".join(lines), tool_input)


def _skill_meant(called: str, names: Mapping[str, str]) -> str | None:
    """The skill of that name, or the only one of that name in other letters. Not every server enforces the enum."""
    called = called.strip().removeprefix("/")
    if called in names:
        return names[called]
    alike = {skill for name, skill in names.items() if name.lower() == called.lower()}
    return alike.pop() if len(alike) == 1 else None


def of_embedded_error(error: object) -> Failure:
    """Reads an error under status 200, which a gateway sends before its model fails. Its code is the real status."""
    status = signs.status_in(as_map(error).get("code"))
    cause = signs.cause_of(status, str(error))
    if cause is Cause.BILLING:
        return signs.spent(json.dumps(error), status)
    return failure(cause, str(as_map(error).get("message") or error), status)


def not_a_reply(answer: object) -> Failure:
    return failure(Cause.SERVER_ERROR, f"its answer is not a reply of this API: {answer}")


def _billing_failure(response: httpx2.Response) -> Failure | None:
    """Tells a spent account. A subscription's limit has the words of a rate limit, so there the headers decide."""
    status, headers = response.status_code, response.headers
    is_rejected = status == 429 and headers.get(f"{_SUBSCRIPTION}status") == "rejected"
    if is_rejected and f"{_SUBSCRIPTION}representative-claim" in headers:
        return signs.spent(response.text, status, headers.get(f"{_SUBSCRIPTION}reset", ""))
    if signs.cause_of(status, response.text) is Cause.BILLING:
        return signs.spent(response.text, status)
    return None


def _retry_after(response: httpx2.Response) -> float | None:
    """The seconds that the server asks for, as the SDKs read them."""
    for header, a_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return float(response.headers[header]) / a_second
    return None
