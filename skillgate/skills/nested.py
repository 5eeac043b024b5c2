"""Look-ups in parsed data that may have any shape."""

from typing import Any


def as_map(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def one_or_many(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def value_at(data: Any, *keys: str) -> Any:
    """None where a key is missing, or something else than a map stands in the way."""
    for key in keys:
        data = as_map(data).get(key)
    return data
