"""The base of the two API runners. Each says how to connect, how to send a request, and how to read a reply."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection
from typing import Any, TypeVar

from skillgate.agents.api import Api
from skillgate.agents.causes import Cause, Failure, NoModel, failure
from skillgate.agents.events import Event
from skillgate.agents.offer import REQUEST_VERSION, Offer, offer_of
from skillgate.agents.run import Agent, Caveat, Entries, OnHunch, Run
from skillgate.agents.runner import timed_out
from skillgate.agents.tokens import CHARACTERS_A_TOKEN, SHORTEST_CACHED, Report
from skillgate.agents.turns import Call, Reply, Turns
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.settings import Settings

Answer = TypeVar("Answer")


class Conversation(ABC):
    # The SDK's module, and the variable that moves it to another server.
    sdk: Any
    url_variable: str

    def __init__(self, settings: Settings, report: Report) -> None:
        if not settings.model:
            raise NoModel(settings.runner)
        self.model = settings.model
        self.timeout = settings.timeout
        self.caveats: list[Caveat] = []
        self._report = report
        self.api = Api(self.sdk, self.connect, url_variable=self.url_variable, model=self.model, timeout=self.timeout)
        self.throttle = self.api.throttle

    @abstractmethod
    def connect(self, http_client: Any) -> Any:
        """The SDK's asynchronous client. Raises `NoAnswer` if it has no key."""

    @abstractmethod
    async def send(self, offer: Offer | None, messages: list[Any]) -> Any:
        """One request, for its raw response."""

    @abstractmethod
    def read(self, body: Event) -> Reply | Failure: ...

    @abstractmethod
    def results(self, answers: list[tuple[Call, str]]) -> list[Any]:
        """The messages that answer these calls."""

    async def close(self) -> None:
        await self.api.client.close()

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
        offer = offer_of(listing)
        is_cached = len(offer.system) >= SHORTEST_CACHED * CHARACTERS_A_TOKEN
        async with self.throttle.after_the_first(listing if is_cached else None) as has_begun:
            return await self._in_time(self._converse(offer, Turns(listing, watched), messages, has_begun, on_hunch))

    async def complete(self, prompt: str) -> str | Failure:
        reply = await self._in_time(self._reply(None, [{"role": "user", "content": prompt}], is_first=True))
        if isinstance(reply, Failure):
            return reply
        return reply.unfinished or reply.text

    async def _in_time(self, work: Awaitable[Answer]) -> Answer | Failure:
        """An SDK's own timeout holds for each of its tries. This one holds for them all, and for every turn."""
        try:
            async with asyncio.timeout(self.timeout):
                return await work
        except TimeoutError:
            return timed_out(self.timeout)

    async def _converse(
        self, offer: Offer, turns: Turns, messages: list[Any], has_begun: Callable[[], None], on_hunch: OnHunch | None
    ) -> Run | Failure:
        given = len(messages)
        while True:
            reply = await self._reply(offer, messages, is_first=len(messages) == given)
            has_begun()
            if isinstance(reply, Failure):
                return reply
            if ended := turns.feed(reply):
                return ended
            if on_hunch:
                on_hunch(turns.hunch)
            answers = [(call, turns.answer_to(call)) for call in reply.calls]
            messages += [reply.message, *self.results(answers)]

    async def _reply(self, offer: Offer | None, messages: list[Any], *, is_first: bool) -> Reply | Failure:
        body = await self.api.answer(self.send(offer, messages))
        if isinstance(body, Failure):
            return body
        reply = self.read(body)
        if isinstance(reply, Failure):
            return reply
        self._report(reply.tokens)
        return _fault_of(reply, is_first=is_first) or reply


def _fault_of(reply: Reply, *, is_first: bool) -> Failure | None:
    if reply.unfinished and reply.unfinished.cause is Cause.MAX_TOKENS:
        # A call that was whole before the reply ran out of room is a choice all the same.
        return None
    if reply.unfinished:
        return reply.unfinished
    # Later, after a skill's empty body, a model may rightly have nothing to add.
    if is_first and reply.is_empty:
        return failure(Cause.EMPTY_REPLY)
    return None
