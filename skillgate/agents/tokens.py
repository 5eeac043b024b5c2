"""What each of a model's replies used, in the detail that its price depends on."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from skillgate.agents.run import Usage, total
from skillgate.skills.nested import value_at

CHARACTERS_A_TOKEN = 4
# The APIs cache no prompt of fewer tokens.
SHORTEST_CACHED = 1024


class Tokens(NamedTuple):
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


def usage_of(replies: Iterable[Tokens]) -> Usage:
    return total(Usage(tokens.input, tokens.output) for tokens in replies)


def number(counts: Any, *path: str) -> int:
    """Local servers and gateways leave counts out."""
    count = value_at(counts, *path)
    if type(count) is not int:
        return 0
    return max(count, 0)


def of_message(model: str, usage: Any) -> Tokens:
    """From the `usage` of the Messages API."""
    read = number(usage, "cache_read_input_tokens")
    written = number(usage, "cache_creation_input_tokens")
    return Tokens(
        model=model,
        input=number(usage, "input_tokens") + read + written,
        output=number(usage, "output_tokens"),
        cache_read=read,
        cache_write=written,
        cache_write_1h=number(usage, "cache_creation", "ephemeral_1h_input_tokens"),
    )
