"""What every runner offers, and what comes of a run."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.evals.prompts import Workspace
from skillgate.skills.plugins import command_name
from skillgate.skills.skill import Entry

MOST_TURNS = 8
STUB_BODY = "This skill has nothing more to add. Carry on with the request."

# The entries that an agent chooses from, in order of name.
Entries = tuple[Entry, ...]
# The listed skills that one run chose, in order.
Chosen = tuple[str, ...]


class Usage(NamedTuple):
    input_tokens: int = 0
    output_tokens: int = 0


def total(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*usages, strict=True)))


class Run(NamedTuple):
    """A run that gave an answer."""

    chosen: Chosen
    usage: Usage = Usage()
    # The model that the reply names.
    model: str = ""
    # The model's last words. They are never cached or recorded.
    reply: str = ""


class Agent(NamedTuple):
    # The model that it asks for, which may be an alias.
    model: str
    version: str
    # The model that its replies name. Empty until it has answered, and in a recording of format 1.
    answered_by: str = ""
    # What the settings asked for.
    pinned_model: str | None = None

    @property
    def shown_model(self) -> str:
        return self.answered_by or self.model

    def suits(self, pinned_model: str | None) -> bool:
        return pinned_model in (None, self.model, self.answered_by, self.pinned_model)

    def models(self, other: "Agent") -> tuple[str, str]:
        """The two names that can be compared: an alias is not unlike the model that it stands for."""
        if self.answered_by and other.answered_by:
            return self.answered_by, other.answered_by
        return self.model, other.model

    def is_same(self, other: "Agent") -> bool:
        own_model, other_model = self.models(other)
        return own_model == other_model and self.version == other.version


class Caveat(NamedTuple):
    """Something about this machine's agent, or this model, that a reader of its figures has to know."""

    text: str
    mend: str


class Runner(Protocol):
    """`run` is called from several threads. The other calls raise `NoAnswer`."""

    # Those that have come to light so far.
    caveats: list[Caveat]

    def identify(self, listing: Entries) -> Agent:
        """Who would answer, and proof that they see this listing. It costs no run."""

    def run(self, listing: Entries, query: str, watched: Collection[str], workspace: Workspace = ...) -> Run | Failure:
        """The run ends early once it has chosen every watched skill."""

    def complete(self, prompt: str) -> str: ...

    def close(self) -> None: ...


def has_chosen_all(watched: Collection[str], chosen: Collection[str]) -> bool:
    return bool(watched) and all(name in chosen for name in watched)


def change_of_model(models: Iterable[str]) -> Failure | None:
    """`models` are those that the replies of one run name. An agent or a gateway may switch at any turn."""
    named = list(dict.fromkeys(filter(None, models)))
    return failure(Cause.MODEL_FALLBACK, ", then ".join(named)) if len(named) > 1 else None


def callable_names(listing: Entries) -> dict[str, str]:
    """Each name that a call may use, with the skill that it means. The listed names win over the others."""
    names = {entry.alias: entry.name for entry in listing if entry.alias}
    names |= {entry.own_name: entry.name for entry in reversed(listing)}
    for entry in listing:
        if entry.plugin:
            spellings = filter(None, (entry.alias, command_name(entry.own_name)))
            names |= {f"{entry.plugin}:{spelling}": entry.name for spelling in spellings}
    return names | {entry.listed_name: entry.name for entry in listing}
