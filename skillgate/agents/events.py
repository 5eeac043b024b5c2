"""The JSON that an agent prints or an API sends. Any of its values may be missing, or of another type."""

import json
from typing import Any

from skillgate.agents.run import Tokens
from skillgate.skills.nested import as_list, as_map, value_at

Event = dict[str, Any]


def event_of(line: bytes) -> Event:
    """The event on a line. Anything else that an agent prints is an empty one."""
    return as_map(parsed(line))


def parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def maps_in(items: Any) -> list[Event]:
    """The items of a list. One that is no map is an empty one."""
    return [as_map(item) for item in as_list(items)]


def parts_of(content: Any, kind: str) -> list[Event]:
    return [part for part in maps_in(content) if part.get("type") == kind]


def text_of(content: Any) -> str:
    """A message's content is a text, or a list of parts of which some are."""
    if isinstance(content, str):
        return content
    return "".join(str(part.get("text") or "") for part in parts_of(content, "text"))


def number(counts: Any, *path: str) -> int:
    """The count at that path, or 0. Local servers and gateways leave counts out."""
    count = value_at(counts, *path)
    if type(count) is not int:
        return 0
    return max(count, 0)


def message_tokens(model: str, usage: Any) -> Tokens:
    """Reads the `usage` of the Messages API."""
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
