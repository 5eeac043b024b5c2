"""The events of Claude Code's `stream-json` output. Any of their values may be missing, or of another type."""

import json
from typing import Any

Event = dict[str, Any]


def event_of(line: bytes) -> Event:
    """The event on a line. Anything else that an agent prints is an empty one."""
    try:
        return as_map(json.loads(line))
    except (ValueError, RecursionError):
        return {}


def as_map(value: Any) -> Event:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
