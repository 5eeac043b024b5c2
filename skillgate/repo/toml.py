"""TOML from a repository, which may hold anything."""

import re
import tomllib
from typing import Any

# tomllib takes a time, and memory, that grow with the square of a key's parts.
MOST_PARTS = 20

_PART = r"""[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{_PART}\.){{{MOST_PARTS}}}"


def loads(text: str) -> dict[str, Any]:
    """Every failure is a ValueError."""
    if re.search(_LONG_KEY, text):
        raise ValueError(f"a key has over {MOST_PARTS} parts")
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
