"""Why an agent gave no answer. None of these says anything about a description."""

from enum import Enum, auto
from typing import NamedTuple

from skillgate.errors import SkillgateError, Unmeasured
from skillgate.redaction import redact

_MOST_EVIDENCE = 240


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
    OLD_AGENT = Reach.CALL, "the agent is too old", "Update {agent}, or point {variable} at a newer one."
    NO_SDK = Reach.CALL, "the runner needs its SDK", "Do that, and run doctor again."
    NO_MODEL = Reach.CALL, "no model is chosen", "Set model, or pass --model."
    NO_SANDBOX = Reach.CALL, "the agent cannot be confined to its folder here", "Run it where its sandbox works."
    BAD_CONFIG = Reach.CALL, "the agent's own settings cannot be read", "Mend that file."
    BAD_VARIABLE = Reach.CALL, "a variable cannot be used as it is", "Mend that variable."
    AUTH = Reach.CALL, "not logged in, or the key was refused", "Log in, or set the runner's key."
    BILLING = (
        Reach.CALL,
        "the account has no credit, or has reached a limit",
        "Add credit to the account, raise its limit, or wait for the limit to end.",
    )
    BUDGET = Reach.CALL, "the agent's spending cap was reached", "Raise the cap."
    MODEL_NOT_FOUND = Reach.CALL, "the API does not know the model", "Check the model's name and the API's base URL."
    CONTEXT_CHANGED = Reach.CALL, "the agent's version or model changed in mid-measurement"
    FOREIGN_SKILL = (
        Reach.CALL,
        "the agent lists a skill that skillgate did not give it",
        "If a script starts {agent} with more skills, point {variable} at the program itself.",
    )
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
    FORBIDDEN = Reach.QUERY, "the API takes the login, but not this query"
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

    @property
    def asks_to_back_off(self) -> bool:
        return self in (Cause.RATE_LIMIT, Cause.OVERLOADED)

    def __str__(self) -> str:
        return self.name.lower()


class Failure(NamedTuple):
    cause: Cause
    # What the agent or the API said, with any key hidden.
    evidence: str = ""
    # Of the API's answer, where that is known.
    status: int | None = None

    @property
    def explanation(self) -> str:
        if self.cause in (Cause.NO_AGENT, Cause.NO_SDK):
            return f"{self.cause.meaning}: {self.evidence}"
        if self.evidence:
            return f"{self.cause}: {self.cause.meaning} ({self.evidence})"
        return f"{self.cause}: {self.cause.meaning}"


class NoAnswer(Unmeasured):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.explanation)
        self.failure = failure


class NoModel(SkillgateError):
    def __init__(self, runner: str) -> None:
        super().__init__(f"the {runner} runner needs a model. Set model, or pass --model.")


def failure(cause: Cause, evidence: str = "", status: int | None = None) -> Failure:
    """A failure whose evidence is fit to print: on one line, short, and with no key."""
    line = " ".join(redact(evidence).split())
    return Failure(cause, line[:_MOST_EVIDENCE], status)


def timed_out(seconds: float) -> Failure:
    return failure(Cause.TIMEOUT, f"after {seconds:g} s")
