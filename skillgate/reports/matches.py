"""The matcher's ranking, for `detect` and the MCP server alike."""

from typing import Any

from skillgate.triggers.matcher import Match

HEADER = ("skill", "score", "files", "keywords")
NONE = "No skill matches."


def rows(matches: list[Match]) -> list[list[str]]:
    return [[match.name, f"{match.score:g}", ", ".join(match.files), ", ".join(match.keywords)] for match in matches]


def data(matches: list[Match]) -> dict[str, Any]:
    return {"matches": [match._asdict() for match in matches]}
