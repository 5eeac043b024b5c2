"""The matcher's ranking, for `detect` and the MCP server alike."""

from typing import Any

from skillgate.triggers.matcher import TriggerMatch

HEADER = ("skill", "score", "files", "keywords")
NONE = "No skill matches."


def rows(matches: list[TriggerMatch]) -> list[list[str]]:
    return [[match.name, f"{match.score:g}", ", ".join(match.files), ", ".join(match.keywords)] for match in matches]


def data(matches: list[TriggerMatch]) -> dict[str, Any]:
    return {"matches": [match._asdict() for match in matches]}
