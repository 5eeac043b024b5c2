"""The plugin.json of agent-plugins.org, which Codex and Copilot read before any other. Its skills are in `skills/`."""

from typing import Annotated, Any

from msgspec import UNSET, UnsetType, field

from skillgate.skills.manifests.schema import Closed, Object, rule
from skillgate.skills.nested import value_at

_SCHEMAS = "https://agent-plugins.org/schemas/"
_NAME = r"(?!.*(--|\.\.))[a-z0-9]([a-z0-9.-]{0,62}[a-z0-9])?"


def is_portable(data: Any) -> bool:
    return str(value_at(data, "$schema")).startswith(_SCHEMAS)


class Author(Closed):
    name: str = ""
    email: str = ""
    url: str = ""


class Portable(Object):
    name: Annotated[str, rule("be up to 64 small letters and digits, with single hyphens or dots between", _NAME)]
    schema: Annotated[str, rule("name version 1.0.0 or 1.1.0", r".*/1\.[01]\.0/plugin\.schema\.json")] = field(
        name="$schema"
    )
    version: str = ""
    description: str = ""
    author: Author | UnsetType = UNSET
    homepage: str = ""
    repository: str = ""
    license: str = ""
    keywords: tuple[str, ...] = ()
