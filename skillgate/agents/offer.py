"""What the two API runners show a model: the listing, and the Skill tool."""

from typing import Any, NamedTuple

from skillgate.agents.run import Entries
from skillgate.skills.skill import ENTRY_CAP

# Stands for the agent's version in a recording. Raise it when the request changes.
REQUEST_VERSION = "2"
TOOL_NAME = "Skill"
TOOL_DESCRIPTION = "Load one of the listed skills by its name."
_INSTRUCTIONS = (
    "You are an assistant with skills. When one fits the user's request, load it with the Skill tool before "
    "you answer. When none fits, answer without one.\n\nThese skills can be loaded with the Skill tool:\n\n"
)


class Offer(NamedTuple):
    system: str
    # The JSON schema of the tool's arguments.
    tool_input: dict[str, Any]


def offer_of(listing: Entries) -> Offer:
    lines = (f"- {entry.listed_name}: {entry.text[:ENTRY_CAP]}" for entry in listing)
    skill: dict[str, Any] = {"type": "string", "description": "The skill's name, as listed."}
    if listing:
        skill["enum"] = [entry.listed_name for entry in listing]
    tool_input = {"type": "object", "properties": {"skill": skill}, "required": ["skill"]}
    return Offer(_INSTRUCTIONS + "\n".join(lines), tool_input)
