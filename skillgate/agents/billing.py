"""An empty account, a spending cap or a subscription's limit, which services send with the status of a rate limit."""

import re
from datetime import UTC, datetime

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import parsed
from skillgate.skills.nested import as_map

# In lower case.
_SIGNS = (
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


def is_named_in(said: str) -> bool:
    words = _DISCLAIMER.sub("", said).lower()
    return any(re.search(sign, words) for sign in _SIGNS)


def with_its_end(said: str, status: int | None, ends_at: str = "") -> Failure:
    """Quotes the service, and keeps the limit's end however long the rest is. `ends_at` is a Unix time."""
    body = as_map(parsed(said))
    error = as_map(body.get("error")) or body
    words = _DISCLAIMER.sub("", str(error.get("message") or said))
    problem = failure(Cause.BILLING, words, status)
    if number := _END_AS_A_NUMBER.search(said):
        ends_at = number[1]
    if re.fullmatch(r"\d{10}", ends_at):
        end = f"resets {datetime.fromtimestamp(int(ends_at), UTC):%Y-%m-%d at %H:%M} UTC"
    elif phrase := _END_IN_WORDS.search(words):
        end = failure(Cause.BILLING, phrase[0]).evidence
    else:
        return problem
    if end in problem.evidence:
        return problem
    return problem._replace(evidence=f"{problem.evidence.rstrip('.')}; {end}")
