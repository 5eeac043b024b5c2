"""The events that an agent prints, one JSON object a line. Any of their values may be missing, or of another type."""

import json
from typing import Any

Event = dict[str, Any]


def event_of(line: bytes) -> Event:
    """The event on a line. Anything else that an agent prints is an empty one."""
    return as_map(parsed(line))


def parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def as_map(value: Any) -> Event:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
