"""The `anthropic` runner: the Messages API, through the official SDK."""

from typing import Any

import anthropic

from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.conversation import TOOL_DESCRIPTION, TOOL_INPUT, TOOL_NAME, Call, Conversation, Reply
from skillgate.agents.tokens import of_message

_MOST_TOKENS = 8192
_STOPS = {"refusal": Cause.REFUSAL, "max_tokens": Cause.MAX_TOKENS, "model_context_window_exceeded": Cause.MAX_TOKENS}


class Anthropic(Conversation):
    sdk = anthropic

    def connect(self) -> anthropic.AsyncAnthropic:
        try:
            client = anthropic.AsyncAnthropic()
        except anthropic.AnthropicError as error:
            raise NoAnswer(failure(Cause.AUTH, str(error))) from error
        if not (client.api_key or client.auth_token or client.credentials):
            raise NoAnswer(failure(Cause.AUTH, "ANTHROPIC_API_KEY is not set"))
        return client

    async def send(self, system: str | None, messages: list[Any], timeout: float) -> Reply:
        offer: dict[str, Any] = {}
        if system:
            # The breakpoint after the listing lets every query share the cached prefix.
            offer["system"] = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
            offer["tools"] = [{"name": TOOL_NAME, "description": TOOL_DESCRIPTION, "input_schema": TOOL_INPUT}]
        message = await self.client.messages.create(
            model=self.model, max_tokens=_MOST_TOKENS, messages=messages, timeout=timeout, **offer
        )
        return Reply(
            "".join(block.text for block in message.content if block.type == "text"),
            [Call(block.id, block.name, block.input) for block in message.content if block.type == "tool_use"],
            _STOPS.get(message.stop_reason),
            {"role": "assistant", "content": message.content},
            of_message(str(message.model or ""), message.to_dict(warnings=False).get("usage")),
        )

    def results(self, answers: list[tuple[Call, str]]) -> list[Any]:
        blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in answers]
        return [{"role": "user", "content": blocks}]


start = Anthropic
