"""The `openai` runner: any server that speaks Chat Completions, through the official SDK."""

import json
from typing import Any

import openai

from skillgate.agents.causes import BY_FINISH_REASON, Cause, NoAnswer, failure
from skillgate.agents.conversation import TOOL_DESCRIPTION, TOOL_INPUT, TOOL_NAME, Call, Conversation, Reply
from skillgate.agents.tokens import Tokens, number


class OpenAI(Conversation):
    sdk = openai

    def connect(self) -> openai.AsyncOpenAI:
        missing = failure(Cause.AUTH, "OPENAI_API_KEY is not set; a local server takes any value")
        try:
            client = openai.AsyncOpenAI()
        except openai.OpenAIError as error:
            raise NoAnswer(missing) from error
        if not client.api_key:
            raise NoAnswer(missing)
        return client

    async def send(self, system: str | None, messages: list[Any], timeout: float) -> Reply:
        offer: dict[str, Any] = {}
        if system:
            # These servers cache by prefix, so the listing goes first.
            messages = [{"role": "system", "content": system}, *messages]
            function = {"name": TOOL_NAME, "description": TOOL_DESCRIPTION, "parameters": TOOL_INPUT}
            offer["tools"] = [{"type": "function", "function": function}]
        answer = await self.client.chat.completions.create(
            model=self.model, messages=messages, timeout=timeout, **offer
        )
        choice = answer.choices[0]
        message = choice.message
        calls = message.tool_calls or []
        return Reply(
            message.content or "",
            [Call(call.id, call.function.name, _arguments(call.function.arguments)) for call in calls],
            Cause.REFUSAL if message.refusal else BY_FINISH_REASON.get(choice.finish_reason),
            message.model_dump(exclude_none=True, warnings=False),
            _tokens(str(answer.model or ""), answer.to_dict(warnings=False).get("usage")),
        )

    def results(self, answers: list[tuple[Call, str]]) -> list[Any]:
        return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in answers]


def _tokens(model: str, usage: Any) -> Tokens:
    prompt = number(usage, "prompt_tokens")
    cached = min(prompt, number(usage, "prompt_tokens_details", "cached_tokens"))
    return Tokens(model, prompt, number(usage, "completion_tokens"), cache_read=cached)


def _arguments(text: str) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return None


start = OpenAI
