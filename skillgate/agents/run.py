"""What comes of a run, and who answered it. A replay loads this file, so it imports no runner."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from skillgate.skills.skill import Entry

# The entries that an agent chooses from, in order of name.
Entries = tuple[Entry, ...]
# The listed skills that one run chose, in order.
Chosen = tuple[str, ...]

CHARACTERS_A_TOKEN = 4
# The APIs cache no prompt of fewer tokens.
SHORTEST_CACHED = 1024
# The API runners have no program, so this stands for the agent's version. Raise it when their request changes.
REQUEST_VERSION = "2"


class Tokens(NamedTuple):
    """What one of a model's replies used, in the detail that its price depends on."""

    model: str
    # With those that were read from the API's cache, or written to it.
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    # The part of `cache_write` that is kept for an hour, which costs more.
    cache_write_1h: int = 0


# A runner calls it for every reply, also for those of a run that fails or is ended early.
Report = Callable[[Tokens], None]


class Usage(NamedTuple):
    input_tokens: int = 0
    output_tokens: int = 0


def total(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*usages, strict=True)))


def usage_of(replies: Iterable[Tokens]) -> Usage:
    return total(Usage(tokens.input, tokens.output) for tokens in replies)


class Run(NamedTuple):
    """A run that gave an answer."""

    chosen: Chosen
    usage: Usage = Usage()
    # The model that the reply names.
    model: str = ""
    # The model's last words. They are never cached or recorded.
    reply: str = ""


class Hunch(NamedTuple):
    """A sign that a run in flight will choose no more skills than it has."""

    chosen: Chosen
    # Whether the model is well into its answer. Otherwise it has only called another tool, as before one hit in six.
    is_strong: bool


OnHunch = Callable[[Hunch], None]


def has_chosen_all(watched: Collection[str], chosen: Collection[str]) -> bool:
    return bool(watched) and all(name in chosen for name in watched)


class Agent(NamedTuple):
    # The model that it asks for, which may be an alias.
    model: str
    version: str
    # The model that its replies name. Empty until it has answered, and in a recording of format 1.
    answered_by: str = ""
    # What the settings asked for.
    pinned_model: str | None = None
    # A digest of the user's settings for how the model thinks. Empty when none is set.
    settings: str = ""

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
        return own_model == other_model and self.version == other.version and self.settings == other.settings


class Caveat(NamedTuple):
    """Something about this machine's agent, or this model, that a reader of its figures has to know."""

    text: str
    mend: str
