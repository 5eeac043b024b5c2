"""What an API's statuses, errors and reasons for stopping mean, whichever runner hears of them."""

import re
from collections.abc import Mapping

from skillgate.agents import billing
from skillgate.agents.causes import Cause, Failure, failure

_BY_STATUS = {
    401: Cause.AUTH,
    402: Cause.BILLING,
    403: Cause.AUTH,
    404: Cause.MODEL_NOT_FOUND,
    429: Cause.RATE_LIMIT,
    529: Cause.OVERLOADED,
}
# The statuses that servers also send for a flagged input, an empty account or a spending cap.
_HIDING = (400, 403, 429, None)
_FLAGGED = re.compile(r"(?i)flagged|moderation|content[_ ](policy|filter|management)")
# In the words of Chat Completions, of the Messages API, and of the servers that imitate them.
_FINISHED = ("stop", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence", "eos", "eos_token")
_BY_STOP_REASON = {
    "length": Cause.MAX_TOKENS,
    "model_length": Cause.MAX_TOKENS,
    "max_tokens": Cause.MAX_TOKENS,
    "model_context_window_exceeded": Cause.MAX_TOKENS,
    "content_filter": Cause.REFUSAL,
    "refusal": Cause.REFUSAL,
    # Gemini's.
    **dict.fromkeys(("safety", "recitation", "language", "blocklist", "prohibited_content", "spii"), Cause.REFUSAL),
    **dict.fromkeys(("malformed_function_call", "unexpected_tool_call"), Cause.MALFORMED),
}


def status_in(value: object) -> int | None:
    """Where an event should hold an HTTP status, it may hold anything."""
    if isinstance(value, int):
        return value
    return None


def named_in(message: str, status: object) -> Cause | None:
    """A cause that the status would hide."""
    if status not in _HIDING:
        return None
    # A flagged input is quoted, and may hold any words. So it is looked for first.
    if _FLAGGED.search(message):
        return Cause.REFUSAL
    if billing.is_named_in(message):
        return Cause.BILLING
    return None


def cause_of(status: int | None, message: str = "") -> Cause:
    if cause := named_in(message, status):
        return cause
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status in range(400, 500):
        return Cause.BAD_REQUEST
    return Cause.SERVER_ERROR


def of_error(cause: Cause, message: str, status: object) -> Failure:
    """An error that an agent passes on."""
    if cause is Cause.BILLING:
        return billing.with_its_end(message, status_in(status))
    if not isinstance(status, int):
        return failure(cause, message)
    if cause is Cause.AUTH:
        # A refusal of a key may quote it, and one from the agent's own files is not known here to be hidden.
        return failure(cause, f"HTTP {status}", status)
    return failure(cause, message, status)


def failure_in(message: str, signs: Mapping[str, Cause], status: object = None) -> Failure:
    """For an agent that gives the cause in its message alone. `signs` are patterns, and the first that matches wins."""
    if not isinstance(status, int):
        status = _quoted_status(message)
    cause = named_in(message, status) or _first(signs, message) or cause_of(status)
    return of_error(cause, message, status)


def _quoted_status(message: str) -> int | None:
    if quoted := re.search(r'(?:status|"code"):? ?([45]\d\d)\b', message):
        return int(quoted[1])
    return None


def unfinished(stop_reason: object) -> Failure | None:
    """A reply counts only if it is known to be whole, so a reason that is not listed here is a failure."""
    given = str(stop_reason or "no reason")
    reason = given.lower().replace("-", "_")
    if reason in _FINISHED:
        return None
    return failure(_BY_STOP_REASON.get(reason, Cause.SERVER_ERROR), f"it ended with {given}")


def _first(signs: Mapping[str, Cause], message: str) -> Cause | None:
    for sign, cause in signs.items():
        if re.search(sign, message):
            return cause
    return None
