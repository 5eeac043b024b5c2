"""The `openai` runner: any server that speaks Chat Completions, through the official SDK."""

from typing import Any

import openai

from skillgate.agents.api import (
    TOOL_DESCRIPTION,
    TOOL_NAME,
    Api,
    Offer,
    Reply,
    ToolCall,
    not_a_reply,
    of_embedded_error,
)
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import Event, maps_in, number, parsed, text_of
from skillgate.agents.network import OPENAI_URL
from skillgate.agents.run import Caveat, Tokens
from skillgate.agents.signs import unfinished
from skillgate.skills.nested import as_map

_EFFORT = "reasoning_effort"
_NO_REASONING = Caveat(
    "This model takes tools on Chat Completions only with its reasoning off, so it is measured that way.",
    "To measure it as it reasons, use the codex runner.",
)


class OpenAI(Api):
    sdk = openai
    url_variable = OPENAI_URL

    def connect(self, http_client: Any) -> openai.AsyncOpenAI:
        missing = failure(Cause.AUTH, "OPENAI_API_KEY is not set; a local server takes any value")
        try:
            client = openai.AsyncOpenAI(http_client=http_client)
        except openai.OpenAIError as error:
            raise NoAnswer(missing) from error
        if not client.api_key:
            raise NoAnswer(missing)
        return client

    async def send(self, offer: Offer | None, messages: list[Any]) -> Any:
        create = self.client.chat.completions.with_raw_response.create
        request: dict[str, Any] = {"model": self.model, "messages": messages, "timeout": self.settings.timeout}
        if not offer:
            return await create(**request)
        # These servers cache by prefix, so the listing goes first.
        request["messages"] = [{"role": "system", "content": offer.system}, *messages]
        function = {"name": TOOL_NAME, "description": TOOL_DESCRIPTION, "parameters": offer.tool_input}
        request["tools"] = [{"type": "function", "function": function}]
        if _NO_REASONING not in self.caveats:
            try:
                return await create(**request)
            except openai.BadRequestError as error:
                # Other models refuse the parameter, so it waits to be asked for. Gateways keep only the message.
                if error.param != _EFFORT and _EFFORT not in error.message:
                    raise
        response = await create(**request, reasoning_effort="none")
        self.caveats = [_NO_REASONING]
        return response

    def read(self, body: Event) -> Reply | Failure:
        choices = maps_in(body.get("choices"))
        if not choices:
            return not_a_reply(body)
        choice = choices[0]
        message = as_map(choice.get("message"))
        return Reply(
            text=text_of(message.get("content")),
            calls=[_call(call) for call in maps_in(message.get("tool_calls"))],
            unfinished=_unfinished(choice, message),
            message={key: value for key, value in message.items() if value is not None},
            tokens=_tokens(str(body.get("model") or ""), body.get("usage")),
        )

    def results(self, answers: list[tuple[ToolCall, str]]) -> list[Any]:
        return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in answers]


def _call(call: Event) -> ToolCall:
    function = as_map(call.get("function"))
    arguments = function.get("arguments")
    # Some servers send the object itself in the place of its JSON.
    return ToolCall(str(call.get("id")), str(function.get("name")), as_map(arguments) or parsed(str(arguments)))


def _unfinished(choice: Event, message: Event) -> Failure | None:
    if choice.get("error"):
        return of_embedded_error(choice["error"])
    if message.get("refusal"):
        return failure(Cause.REFUSAL, str(message["refusal"]))
    return unfinished(choice.get("finish_reason"))


def _tokens(model: str, usage: Any) -> Tokens:
    return Tokens(
        model=model,
        input=number(usage, "prompt_tokens"),
        output=number(usage, "completion_tokens"),
        cache_read=number(usage, "prompt_tokens_details", "cached_tokens"),
        cache_write=number(usage, "prompt_tokens_details", "cache_write_tokens"),
    )
