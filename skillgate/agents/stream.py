"""Reading Claude Code's `stream-json` output into an outcome."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from skillgate.agents.run import Agent, Outcome, Run, cause_of, inconclusive

Event = dict[str, Any]

_BY_ERROR = {
    "authentication_failed": "auth",
    "billing_error": "billing",
    "max_output_tokens": "max_tokens",
    "model_not_found": "model_not_found",
    "rate_limit": "rate_limit",
}


def event_of(line: bytes) -> Event:
    """The event on a line. Anything else that an agent prints is an empty one."""
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _map(value: Any) -> Event:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class Reader:
    """Takes events as they come, so that a run can be ended as soon as its outcome is known."""

    def __init__(
        self, target: str, names: Mapping[str, str] | None = None, *, listed: bool = False, patience: float = math.inf
    ) -> None:
        """`listed` says that the target is known to be in the listing. The stream's own list omits some names.

        `patience` is how many seconds the agent may spend on waiting between its retries.
        """
        self._patience = patience
        self._target = target
        self._listed = listed
        # Each name that a call may use, with the skill that it means. Other names are the model's own text.
        self._names = dict(names or {})
        self._chosen: list[str] = []
        self._init: Event = {}
        self._error = self._retried = self._doubt = ""
        self._answered = False
        self.skills: list[Event] | None = None
        self.result: Event | None = None

    @property
    def agent(self) -> Agent | None:
        model, version = self._init.get("model"), self._init.get("claude_code_version", "unknown")
        return Agent(str(model), str(version)) if model else None

    def feed(self, event: Event) -> Run | None:
        kind, subtype = event.get("type"), event.get("subtype")
        if kind == "system" and subtype == "init":
            self._start(event)
        elif kind == "system" and subtype == "api_retry":
            return self._retry(event)
        elif kind == "system" and subtype == "model_fallback":
            self._doubt = "model_fallback"
        elif kind == "user" and "refusal_retry" in event:
            self._doubt = self._doubt or "refusal"
        elif kind == "assistant":
            return self._assistant(event)
        elif kind == "result":
            self.result = event
            return self.failure() or self._miss(event)
        return None

    def _start(self, event: Event) -> None:
        self._init = event
        listed = [name for name in _list(event.get("skills")) if isinstance(name, str)]
        if not self._names:
            self._names = {name: name for name in [*listed, self._target]}
            # A plugin's skill goes by `plugin:name`.
            if self._target not in listed:
                self._names |= {name: self._target for name in listed if name.endswith(f":{self._target}")}

    def _retry(self, event: Event) -> Run | None:
        self._retried = str(event.get("error"))
        delay, status = event.get("retry_delay_ms"), event.get("error_status")
        if not isinstance(delay, int | float):
            return None
        self._patience -= delay / 1000
        if self._patience >= 0:
            return None
        cause = cause_of(status) if isinstance(status, int) else "connection"
        return inconclusive(cause, f"the next try needs a wait of {delay / 1000:.0f} s")

    def _assistant(self, event: Event) -> Run | None:
        message = _map(event.get("message"))
        if "context_usage" in event:
            self.skills = list(map(_map, _list(_map(event["context_usage"]).get("skills"))))
        if message.get("model") == "<synthetic>":
            self._error = str(event.get("error"))
            return None
        self._answered = True
        for block in map(_map, _list(message.get("content"))):
            if not (called := _skill_called(block)):
                continue
            name = self._names.get(called, called if called == self._target else None)
            if name and name not in self._chosen:
                self._chosen.append(name)
            if name == self._target:
                if self._doubt == "model_fallback":
                    return inconclusive(self._doubt)
                return Run(Outcome.HIT, tuple(self._chosen), evidence=f"{block['name']} call for {called}")
        return None

    def failure(self) -> Run | None:
        """Why the finished run is no answer from the model, if it is not."""
        result = self.result or {}
        text = str(result.get("result") or result.get("subtype"))
        if result.get("subtype") == "error_max_budget_usd":
            return inconclusive("budget")
        if result.get("is_error") and result.get("subtype") != "error_max_turns":
            cause, status = self._cause(result), result.get("api_error_status")
            # A refusal of a key may quote it, and one from a helper program is not known here to be hidden.
            return inconclusive(cause, f"HTTP {status}" if cause == "auth" and status else text)
        if self._doubt:
            return inconclusive(self._doubt)
        if not self._answered:
            return inconclusive("empty_reply" if result.get("num_turns") else "no_model_call")
        if result.get("terminal_reason", "completed") not in ("completed", "max_turns"):
            return inconclusive("cli_error", f"it ended with {result['terminal_reason']}")
        return None

    def _cause(self, result: Event) -> str:
        status = result.get("api_error_status")
        if result.get("stop_reason") == "refusal":
            return "refusal"
        if self._error in _BY_ERROR:
            return _BY_ERROR[self._error]
        if self._error == "server_error":
            return "overloaded" if self._retried == "overloaded" else "server_error" if status else "connection"
        return cause_of(status) if isinstance(status, int) else "cli_error"

    def _miss(self, result: Event) -> Run:
        if "Skill" not in _list(self._init.get("tools")):
            return inconclusive("skill_not_visible", "it had no Skill tool")
        named = [self._names.get(str(name)) for name in _list(self._init.get("skills"))]
        if not self._listed and self._target not in named:
            return inconclusive("skill_not_visible", self._target)
        ending = "used up its turns" if result.get("subtype") == "error_max_turns" else "finished"
        choice = f"chose {', '.join(self._chosen)}" if self._chosen else "chose no skill"
        return Run(Outcome.MISS, tuple(self._chosen), evidence=f"the agent {ending} and {choice}")


def _skill_called(block: Event) -> str:
    arguments = _map(block.get("input")) if block.get("type") == "tool_use" else {}
    if block.get("name") == "Skill":
        return str(arguments.get("skill", "")).strip().removeprefix("/")
    if block.get("name") == "Read":
        parts = str(arguments.get("file_path", "")).replace("\\", "/").split("/")
        return parts[-2] if len(parts) > 1 and parts[-1] == "SKILL.md" else ""
    return ""


def outcome(lines: Iterable[bytes], target: str) -> Run:
    reader = Reader(target)
    for line in lines:
        if run := reader.feed(event_of(line)):
            return run
    if reader.agent:
        return inconclusive("timeout", "the stream has no result event")
    return inconclusive("cli_error", "the stream has no events")
