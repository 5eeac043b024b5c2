"""The `anthropic` runner: the Messages API, through the official SDK."""

from typing import Any

import anthropic

from skillgate.agents.api import TOOL_DESCRIPTION, TOOL_NAME, Api, Offer, Reply, ToolCall, not_a_reply
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import Event, message_tokens, parts_of, text_of
from skillgate.agents.network import ANTHROPIC_URL
from skillgate.agents.signs import unfinished

_MOST_TOKENS = 8192


class Anthropic(Api):
    sdk = anthropic
    url_variable = ANTHROPIC_URL

    def connect(self, http_client: Any) -> anthropic.AsyncAnthropic:
        try:
            client = anthropic.AsyncAnthropic(http_client=http_client)
        except anthropic.AnthropicError as error:
            raise NoAnswer(failure(Cause.AUTH, str(error))) from error
        if not (client.api_key or client.auth_token or client.credentials):
            raise NoAnswer(failure(Cause.AUTH, "ANTHROPIC_API_KEY is not set"))
        return client

    async def send(self, offer: Offer | None, messages: list[Any]) -> Any:
        request: dict[str, Any] = {"model": self.model, "max_tokens": _MOST_TOKENS, "messages": messages}
        if offer:
            # The breakpoint after the listing lets every query share the cached prefix.
            request["system"] = [{"type": "text", "text": offer.system, "cache_control": {"type": "ephemeral"}}]
            request["tools"] = [{"name": TOOL_NAME, "description": TOOL_DESCRIPTION, "input_schema": offer.tool_input}]
        return await self.client.messages.with_raw_response.create(**request, timeout=self.settings.timeout)

    def read(self, body: Event) -> Reply | Failure:
        if "content" not in body:
            return not_a_reply(body)
        calls = parts_of(body["content"], "tool_use")
        return Reply(
            text=text_of(body["content"]),
            calls=[ToolCall(str(call.get("id")), str(call.get("name")), call.get("input")) for call in calls],
            unfinished=unfinished(body.get("stop_reason")),
            message={"role": "assistant", "content": body["content"]},
            tokens=message_tokens(str(body.get("model") or ""), body.get("usage")),
        )

    def results(self, answers: list[tuple[ToolCall, str]]) -> list[Any]:
        blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in answers]
        return [{"role": "user", "content": blocks}]
