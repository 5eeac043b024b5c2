"""Reading Claude Code's `stream-json` output into an outcome."""

import math
from collections.abc import Collection, Iterable, Mapping

from skillgate.agents.causes import Cause, Failure, cause_of, failure
from skillgate.agents.events import Event, as_list, as_map, event_of
from skillgate.agents.run import Agent, Run, has_chosen_all

_BY_ERROR = {
    "authentication_failed": Cause.AUTH,
    "billing_error": Cause.BILLING,
    "max_output_tokens": Cause.MAX_TOKENS,
    "model_not_found": Cause.MODEL_NOT_FOUND,
    "rate_limit": Cause.RATE_LIMIT,
}


class Reader:
    """Takes events as they come, so that a run can be ended as soon as its outcome is known."""

    def __init__(
        self,
        watched: Collection[str],
        names: Mapping[str, str] | None = None,
        *,
        listed: bool = False,
        patience: float = math.inf,
    ) -> None:
        """`listed` says that the watched skills are known to be listed. The stream's own list omits some names.

        `patience` is how many seconds the agent may spend on waiting between its retries.
        """
        self._patience = patience
        self._watched = watched
        self._listed = listed
        # Each name that a call may use, with the skill that it means. Other names are the model's own text.
        self._names = dict(names or {})
        self._chosen: list[str] = []
        self._init: Event = {}
        self._error = self._retried = self._model = ""
        self._doubt: Cause | None = None
        self._has_replied = False
        self.skills: list[Event] | None = None
        self.result: Event | None = None

    @property
    def agent(self) -> Agent | None:
        model, version = self._init.get("model"), self._init.get("claude_code_version", "unknown")
        return Agent(str(model), str(version)) if model else None

    def feed(self, event: Event) -> Run | Failure | None:
        kind, subtype = event.get("type"), event.get("subtype")
        if kind == "system" and subtype == "init":
            self._start(event)
        elif kind == "system" and subtype == "api_retry":
            return self._retry(event)
        elif kind == "system" and subtype == "model_fallback":
            self._doubt = Cause.MODEL_FALLBACK
        elif kind == "user" and "refusal_retry" in event:
            self._doubt = self._doubt or Cause.REFUSAL
        elif kind == "assistant":
            return self._assistant(event)
        elif kind == "result":
            self.result = event
            return self.failure() or self._finished()
        return None

    def _start(self, event: Event) -> None:
        self._init = event
        listed = [name for name in as_list(event.get("skills")) if isinstance(name, str)]
        if not self._names:
            self._names = {name: name for name in [*listed, *self._watched]}
            # A plugin's skill goes by `plugin:name`.
            for bare in set(self._watched) - set(listed):
                self._names |= {name: bare for name in listed if name.endswith(f":{bare}")}

    def _retry(self, event: Event) -> Failure | None:
        self._retried = str(event.get("error"))
        delay, status = event.get("retry_delay_ms"), event.get("error_status")
        if not isinstance(delay, int | float):
            return None
        self._patience -= delay / 1000
        if self._patience >= 0:
            return None
        cause = cause_of(status) if isinstance(status, int) else Cause.CONNECTION
        return failure(cause, f"the next try needs a wait of {delay / 1000:.0f} s")

    def _assistant(self, event: Event) -> Run | Failure | None:
        message = as_map(event.get("message"))
        if "context_usage" in event:
            self.skills = list(map(as_map, as_list(as_map(event["context_usage"]).get("skills"))))
        if message.get("model") == "<synthetic>":
            self._error = str(event.get("error"))
            return None
        self._model = self._model or str(message.get("model") or "")
        self._has_replied = True
        for block in map(as_map, as_list(message.get("content"))):
            called = _skill_called(block)
            name = self._names.get(called, called if called in self._watched else None)
            if name and name not in self._chosen:
                self._chosen.append(name)
            if has_chosen_all(self._watched, self._chosen):
                return failure(self._doubt) if self._doubt is Cause.MODEL_FALLBACK else self._run()
        return None

    def _run(self) -> Run:
        return Run(tuple(self._chosen), model=self._model)

    def failure(self) -> Failure | None:
        """Why the finished run is no answer from the model, if it is not."""
        result = self.result or {}
        text = str(result.get("result") or result.get("subtype"))
        if result.get("subtype") == "error_max_budget_usd":
            return failure(Cause.BUDGET)
        if result.get("is_error") and result.get("subtype") != "error_max_turns":
            cause, status = self._cause(result), result.get("api_error_status")
            # A refusal of a key may quote it, and one from a helper program is not known here to be hidden.
            return failure(cause, f"HTTP {status}" if cause is Cause.AUTH and status else text)
        if self._doubt:
            return failure(self._doubt)
        if not self._has_replied:
            return failure(Cause.EMPTY_REPLY if result.get("num_turns") else Cause.NO_MODEL_CALL)
        if result.get("terminal_reason", "completed") not in ("completed", "max_turns"):
            return failure(Cause.CLI_ERROR, f"it ended with {result['terminal_reason']}")
        return None

    def _cause(self, result: Event) -> Cause:
        status = result.get("api_error_status")
        if result.get("stop_reason") == "refusal":
            return Cause.REFUSAL
        if self._error in _BY_ERROR:
            return _BY_ERROR[self._error]
        if self._error == "server_error" and self._retried == "overloaded":
            return Cause.OVERLOADED
        if self._error == "server_error":
            return Cause.SERVER_ERROR if status else Cause.CONNECTION
        return cause_of(status) if isinstance(status, int) else Cause.CLI_ERROR

    def _finished(self) -> Run | Failure:
        if "Skill" not in as_list(self._init.get("tools")):
            return failure(Cause.SKILL_NOT_VISIBLE, "it had no Skill tool")
        named = [self._names.get(str(name)) for name in as_list(self._init.get("skills"))]
        for name in self._watched:
            if not self._listed and name not in named:
                return failure(Cause.SKILL_NOT_VISIBLE, name)
        return self._run()


def _skill_called(block: Event) -> str:
    arguments = as_map(block.get("input")) if block.get("type") == "tool_use" else {}
    if block.get("name") == "Skill":
        return str(arguments.get("skill", "")).strip().removeprefix("/")
    if block.get("name") == "Read":
        parts = str(arguments.get("file_path", "")).replace("\\", "/").split("/")
        return parts[-2] if len(parts) > 1 and parts[-1] == "SKILL.md" else ""
    return ""


def outcome(lines: Iterable[bytes], skill: str) -> Run | Failure:
    reader = Reader((skill,))
    for line in lines:
        if ended := reader.feed(event_of(line)):
            return ended
    if reader.agent:
        return failure(Cause.TIMEOUT, "the stream has no result event")
    return failure(Cause.CLI_ERROR, "the stream has no events")
