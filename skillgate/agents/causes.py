"""Why an agent gave no answer. None of these says anything about a description."""

import os
import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from skillgate.errors import SkillgateError, Unmeasured


class Reach(Enum):
    """How much else a failure puts in doubt."""

    # A working API declined this one query.
    QUERY = auto()
    # The agent does not show these skills. Other listings may be fine.
    LISTING = auto()
    # The API or the agent failed. Many of these in a row are an outage.
    RUN = auto()
    # No later run can fare better.
    CALL = auto()


class Cause(Enum):
    NO_AGENT = Reach.CALL, "no agent", "Install {agent}, or point {variable} at it."
    NO_SDK = Reach.CALL, "the runner needs its SDK", "Do that, and run doctor again."
    NO_MODEL = Reach.CALL, "no model is chosen", "Set model, or pass --model."
    NO_SANDBOX = Reach.CALL, "the agent cannot be confined to its folder here", "Run it where its sandbox works."
    BAD_CONFIG = Reach.CALL, "the agent's own settings cannot be read", "Mend that file."
    AUTH = Reach.CALL, "not logged in, or the key was refused", "Log in, or set the runner's key."
    BILLING = Reach.CALL, "the account has no credit", "Add credit to the account."
    BUDGET = Reach.CALL, "the agent's spending cap was reached", "Raise the cap."
    MODEL_NOT_FOUND = Reach.CALL, "the API does not know the model", "Set model to one that this account can use."
    CONTEXT_CHANGED = Reach.CALL, "the agent's version or model changed in mid-measurement"
    SKILL_NOT_VISIBLE = Reach.LISTING, "the agent did not list the skill", "Look for a policy that turns skills off."
    NAME_COLLISION = Reach.LISTING, "another skill of the same name hides it", "Rename one of the two."
    RATE_LIMIT = Reach.RUN, "the API's rate limit was reached"
    OVERLOADED = Reach.RUN, "the API is overloaded"
    SERVER_ERROR = Reach.RUN, "the API failed"
    CONNECTION = Reach.RUN, "no connection to the API", "Check the network, the proxy and the API's base URL."
    BAD_REQUEST = Reach.RUN, "the API refused the request"
    TIMEOUT = Reach.RUN, "the run timed out", "Check the network, or raise timeout."
    EMPTY_REPLY = Reach.RUN, "the reply was empty"
    MODEL_FALLBACK = Reach.RUN, "another model answered"
    NO_MODEL_CALL = Reach.RUN, "the query never reached the model"
    CLI_ERROR = Reach.RUN, "the agent failed", "Install {agent} again, or point {variable} at it."
    REFUSAL = Reach.QUERY, "the model refused"
    MAX_TOKENS = Reach.QUERY, "the reply was cut off"
    MALFORMED = Reach.QUERY, "the model's tool call was malformed"
    AMBIGUOUS = Reach.QUERY, "one command read several skills"

    def __init__(self, reach: Reach, meaning: str, mend: str = "Try again later.") -> None:
        self.reach = reach
        self.meaning = meaning
        self.mend = mend

    @property
    def worth_retrying(self) -> bool:
        return self.reach is not Reach.CALL

    def __str__(self) -> str:
        return self.name.lower()


_BY_STATUS = {
    401: Cause.AUTH,
    402: Cause.BILLING,
    403: Cause.AUTH,
    404: Cause.MODEL_NOT_FOUND,
    429: Cause.RATE_LIMIT,
    529: Cause.OVERLOADED,
}


# In the words of Chat Completions, which Gemini CLI and Copilot use in their logs too.
BY_FINISH_REASON = {"length": Cause.MAX_TOKENS, "content_filter": Cause.REFUSAL}


class Failure(NamedTuple):
    cause: Cause
    # What the agent or the API said, with any key hidden.
    evidence: str = ""

    @property
    def explanation(self) -> str:
        if self.cause in (Cause.NO_AGENT, Cause.NO_SDK):
            return f"{self.cause.meaning}: {self.evidence}"
        said = f" ({self.evidence})" if self.evidence else ""
        return f"{self.cause}: {self.cause.meaning}{said}"


class NoAnswer(Unmeasured):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.explanation)
        self.failure = failure


class NoModel(SkillgateError):
    def __init__(self, runner: str) -> None:
        super().__init__(f"the {runner} runner needs a model. Set model, or pass --model.")


def failure(cause: Cause, evidence: str = "") -> Failure:
    return Failure(cause, " ".join(redact(evidence).split())[:240])


def cause_of(status: int) -> Cause:
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    return Cause.SERVER_ERROR if status >= 500 else Cause.BAD_REQUEST


def failure_in(message: str, signs: Mapping[str, Cause], status: object = None) -> Failure:
    """For an agent that gives the cause in its message alone. `signs` are patterns, and the first that matches wins."""
    if not isinstance(status, int):
        quoted = re.search(r'(?:status|"code"):? ?([45]\d\d)\b', message)
        status = int(quoted[1]) if quoted else None
    cause = next((cause for sign, cause in signs.items() if re.search(sign, message)), None)
    cause = cause or (cause_of(status) if status else Cause.SERVER_ERROR)
    # A refusal of a key may quote it, and one from the agent's own files is not known here to be hidden.
    return failure(cause, f"HTTP {status}" if cause is Cause.AUTH and status else message)


def redact(text: str, environment: Mapping[str, str] = os.environ) -> str:
    """Servers and proxies quote the key back in their errors."""
    for name, value in environment.items():
        if len(value) >= 5 and re.search("KEY|TOKEN|SECRET|PASSWORD|HEADERS", name):
            text = text.replace(value, "[hidden]")
    return re.sub(
        r"\b(sk-|AIza|gh[opsu]_|github_pat_)[\w*-]{8,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)", "[hidden]", text
    )
