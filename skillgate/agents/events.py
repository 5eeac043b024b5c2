"""The events that an agent prints, one JSON object a line. Any of their values may be missing, or of another type."""

import json
from typing import Any

from skillgate.skills.nested import as_list, as_map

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
