"""What every runner offers, and the rules of a run that they all share."""

from collections.abc import Collection, Iterable
from typing import Protocol

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.run import Agent, Caveat, Entries, OnHunch, Run
from skillgate.agents.throttle import Throttle
from skillgate.evals.prompts import Context
from skillgate.skills.plugins import command_name
from skillgate.skills.skill import Entry

MOST_TURNS = 8
STUB_BODY = "This skill has nothing more to add. Carry on with the request."


class Runner(Protocol):
    """Several calls may be in flight at once. One that is cancelled leaves no process behind."""

    # Those that have come to light so far.
    caveats: list[Caveat]
    # The runner tells it of each 429 that is tried again within a run.
    throttle: Throttle

    async def identify(self, listing: Entries) -> Agent:
        """Who would answer, and proof that they see this listing. It costs no run. Raises `NoAnswer`."""

    async def run(
        self,
        listing: Entries,
        query: str,
        watched: Collection[str],
        context: Context = ...,
        on_hunch: OnHunch | None = ...,
    ) -> Run | Failure:
        """The run ends early once it has chosen every watched skill."""

    async def complete(self, prompt: str) -> str | Failure:
        """The model's reply, with no skills and no tools."""

    async def close(self) -> None:
        """Once no call is in flight."""


def timed_out(seconds: float) -> Failure:
    return failure(Cause.TIMEOUT, f"after {seconds:g} s")


def change_of_model(models: Iterable[str]) -> Failure | None:
    """`models` are those that the replies of one run name. An agent or a gateway may switch at any turn."""
    named = list(dict.fromkeys(filter(None, models)))
    if len(named) > 1:
        return failure(Cause.MODEL_FALLBACK, ", then ".join(named))
    return None


def callable_names(listing: Entries) -> dict[str, str]:
    """Each name that a call may use, with the skill that it means. The listed names win over the others."""
    names = {entry.alias: entry.name for entry in listing if entry.alias}
    names |= {entry.own_name: entry.name for entry in reversed(listing)}
    for entry in listing:
        names |= dict.fromkeys(_names_in_its_plugin(entry), entry.name)
    return names | {entry.listed_name: entry.name for entry in listing}


def _names_in_its_plugin(entry: Entry) -> list[str]:
    if not entry.plugin:
        return []
    spellings = (entry.alias, command_name(entry.own_name))
    return [f"{entry.plugin}:{spelling}" for spelling in spellings if spelling]
