"""What an API's statuses, errors and reasons for stopping mean, whichever runner hears of them."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import parsed
from skillgate.skills.nested import as_map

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
# An empty account, a spending cap or a subscription's limit. In lower case.
_SPENT = (
    r"insufficient_quota|billing_hard_limit|credit.balance.(is too low|exhausted)",
    r"credits are depleted|out of (usage )?credits",
    # OpenAI's empty account, where an agent passes the message on without its code. Google words a rate limit alike.
    r"(?s)^(?!.*(rate-limits|resource_exhausted|ai studio)).*exceeded your current quota",
    r"(?s)^(?!.*per.(min|sec)).*(usage|spend|spending)[_ ](limit|cap)(?![a-z]{2})",
    r"your (session|\d+-hour|daily|weekly|monthly) (rate )?(limit|quota)|weekly_rate_limited",
    # Claude Code names a limit after its period or its model, and Google says only how long the wait is.
    r"limit( reached)? [·∙] resets|quota will reset after (\d+h|\d\dm)",
)
# Claude Code puts this before any 429 that is not a subscription's. The server's own words follow, and they decide.
_DISCLAIMER = re.compile(r"(?s)^.*\(not your usage limit\)[ ·]*")
_END_IN_WORDS = re.compile(r"(?i)\b(regain access|try again|resets?|resumes) [\w ]{0,20}\d[^.\n\"\]]{0,40}")
_END_AS_A_NUMBER = re.compile(r"(?:resets_at\W{1,4}|limit reached\|)(\d{10})\b")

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
    """The HTTP status, if the value is one. Where an event should hold a status, it may hold anything."""
    return value if isinstance(value, int) else None


def cause_of(status: int | None, message: str = "") -> Cause:
    if cause := named_in(message, status):
        return cause
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status in range(400, 500):
        return Cause.BAD_REQUEST
    return Cause.SERVER_ERROR


def named_in(message: str, status: object) -> Cause | None:
    """A cause in the message that the status would hide."""
    if status not in _HIDING:
        return None
    # A flagged input is quoted, and may hold any words. So it is looked for first.
    if _FLAGGED.search(message):
        return Cause.REFUSAL
    words = _DISCLAIMER.sub("", message).lower()
    if any(re.search(sign, words) for sign in _SPENT):
        return Cause.BILLING
    return None


def failure_in(message: str, signs: Mapping[str, Cause], status: object = None) -> Failure:
    """Reads an agent's error that may give its cause in words alone. `signs` are patterns, and the first match wins."""
    if not isinstance(status, int):
        quoted = re.search(r'(?:status|"code"):? ?([45]\d\d)\b', message)
        status = int(quoted[1]) if quoted else None
    by_sign = next((cause for sign, cause in signs.items() if re.search(sign, message)), None)
    return of_error(named_in(message, status) or by_sign or cause_of(status), message, status)


def of_error(cause: Cause, message: str, status: int | None) -> Failure:
    """The failure for an API's error that an agent passes on."""
    if cause is Cause.BILLING:
        return spent(message, status)
    if cause is Cause.AUTH and status is not None:
        # A refusal of a key may quote it, and one from the agent's own files is not known here to be hidden.
        return failure(cause, f"HTTP {status}", status)
    return failure(cause, message, status)


def spent(said: str, status: int | None, ends_at: str = "") -> Failure:
    """The failure for an empty account or a limit, with the limit's end however long the service's words are.

    `ends_at` is a Unix time.
    """
    body = as_map(parsed(said))
    error = as_map(body.get("error")) or body
    words = _DISCLAIMER.sub("", str(error.get("message") or said))
    if number := _END_AS_A_NUMBER.search(said):
        ends_at = number[1]
    end = ""
    if re.fullmatch(r"\d{10}", ends_at):
        end = f"resets {datetime.fromtimestamp(int(ends_at), UTC):%Y-%m-%d at %H:%M} UTC"
    elif phrase := _END_IN_WORDS.search(words):
        end = failure(Cause.BILLING, phrase[0]).evidence
    evidence = failure(Cause.BILLING, words).evidence
    if end not in evidence:
        evidence = f"{evidence.rstrip('.')}; {end}"
    return Failure(Cause.BILLING, evidence, status)


def unfinished(stop_reason: object) -> Failure | None:
    """Why a reply that stopped so does not count. It has to be known to be whole, so an unknown reason is a failure."""
    given = str(stop_reason or "no reason")
    reason = given.lower().replace("-", "_")
    if reason in _FINISHED:
        return None
    return failure(_BY_STOP_REASON.get(reason, Cause.SERVER_ERROR), f"it ended with {given}")
