"""What every runner offers, and what comes of a run."""

import os
import re
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple, Protocol

from skillgate.skills.skill import Entry

MOST_TURNS = 8
STUB_BODY = "This skill has nothing more to add. Carry on with the request."

# The entries that an agent chooses from, in order of name.
Listing = tuple[Entry, ...]

# What each cause means, and whether trying again can help.
CAUSES: dict[str, tuple[str, bool]] = {
    "auth": ("not logged in, or the key was refused", False),
    "billing": ("the account has no credit", False),
    "budget": ("the agent's spending cap was reached", False),
    "model_not_found": ("the API does not know the model", False),
    "skill_not_visible": ("the agent did not list the skill", True),
    "name_collision": ("another skill of the same name hides it", True),
    "context_changed": ("the agent's version or model changed in mid-measurement", False),
    "rate_limit": ("the API's rate limit was reached", True),
    "overloaded": ("the API is overloaded", True),
    "server_error": ("the API failed", True),
    "connection": ("no connection to the API", True),
    "bad_request": ("the API refused the request", True),
    "timeout": ("the run timed out", True),
    "refusal": ("the model refused", True),
    "max_tokens": ("the reply was cut off", True),
    "empty_reply": ("the reply was empty", True),
    "malformed": ("the model's tool call was malformed", True),
    "model_fallback": ("another model answered", True),
    "no_model_call": ("the query never reached the model", True),
    "cli_error": ("the agent failed", True),
}
_BY_STATUS = {
    401: "auth",
    402: "billing",
    403: "auth",
    404: "model_not_found",
    429: "rate_limit",
    529: "overloaded",
}


class Outcome(StrEnum):
    HIT = "hit"
    MISS = "miss"
    INCONCLUSIVE = "inconclusive"


class Run(NamedTuple):
    outcome: Outcome
    # The listed skills that the agent chose, in order.
    chosen: tuple[str, ...] = ()
    cause: str = ""
    evidence: str = ""

    @property
    def explanation(self) -> str:
        return f"{self.cause}: {CAUSES[self.cause][0]}" + (f" ({self.evidence})" if self.evidence else "")

    @property
    def worth_retrying(self) -> bool:
        return self.outcome is Outcome.INCONCLUSIVE and CAUSES[self.cause][1]


class Agent(NamedTuple):
    model: str
    version: str


class Runner(Protocol):
    """`run` is called from several threads. The other calls raise `Unmeasured` when they get no answer."""

    def identify(self, listing: Listing) -> Agent:
        """Who would answer, and proof that they see this listing. It costs no run."""

    def run(self, listing: Listing, target: str, query: str) -> Run: ...

    def complete(self, prompt: str) -> str: ...

    def close(self) -> None: ...


def inconclusive(cause: str, evidence: str = "") -> Run:
    return Run(Outcome.INCONCLUSIVE, cause=cause, evidence=" ".join(redact(evidence).split())[:240])


def cause_of(status: int) -> str:
    return _BY_STATUS.get(status, "server_error" if status >= 500 else "bad_request")


def redact(text: str, environment: Mapping[str, str] = os.environ) -> str:
    """Servers and proxies quote the key back in their errors."""
    for name, value in environment.items():
        if len(value) >= 5 and re.search("KEY|TOKEN|SECRET|PASSWORD|HEADERS", name):
            text = text.replace(value, "[hidden]")
    return re.sub(r"\bsk-[\w*-]{8,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)", "[hidden]", text)
