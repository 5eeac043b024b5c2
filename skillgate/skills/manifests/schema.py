"""What the agents' schemas are written with and share, and the words for a value that does not fit one.

A schema has only the fields for which the agent refuses a manifest. A field with a default may be left out, but may
not be null unless its type says so.
"""

import re
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, UnsetType, field

from skillgate.skills.nested import value_at


class Object(msgspec.Struct, rename="camel"):
    pass


class Closed(Object, forbid_unknown_fields=True):
    pass


class Named(Object):
    name: str


class Metadata(Object):
    """Of a marketplace."""

    plugin_root: str = ""
    version: str = ""
    description: str = ""


def rule(words: str, pattern: str) -> msgspec.Meta:
    """The words follow "must". They go along as a comment in the pattern, which is all that an error repeats."""
    return msgspec.Meta(pattern=rf"(?#{words})(?s:\A(?:{pattern})\Z)")


def one_of(*choices: str) -> msgspec.Meta:
    return rule(f"be one of {', '.join(choices)}", "|".join(choices))


Filled = Annotated[str, msgspec.Meta(min_length=1)]
# For a field whose object is checked, while a value of another type is ignored.
Ignored = list[Any] | str | float | bool
Positive = Annotated[float, msgspec.Meta(gt=0)]
_PORTABLE_NAME = r"(?!.*(--|\.\.))[a-z0-9]([a-z0-9.-]{0,62}[a-z0-9])?"


class Author(Closed):
    name: str = ""
    email: str = ""
    url: str = ""


class Portable(Object):
    """The plugin.json of agent-plugins.org, which Codex and Copilot read before any other. Skills lie in `skills/`."""

    name: Annotated[
        str, rule("be up to 64 small letters and digits, with single hyphens or dots between", _PORTABLE_NAME)
    ]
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


def is_portable(data: Any) -> bool:
    return str(value_at(data, "$schema")).startswith("https://agent-plugins.org/schemas/")


_TYPES = {
    "str": "a string",
    "int": "a number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
}
# msgspec's words, and ours. A schema's own checks raise theirs ready to follow the field's name.
_WORDS = (
    (r".* matching regex .\(\?#(.*?)\).*", r"must \1. Write it so."),
    (r".* of length >= 1", "is empty. Fill it in."),
    (r"Object missing required field `(.*)`", r"has no \1. Add that."),
    (r"Object contains unknown field `(.*)`", r"has the unknown field \1. Remove that."),
    (r"Invalid value (.*)", r"is \1, which it does not know. Mend that."),
    (r"Expected `\w+` (>=? \d+).*", r"must be \1. Write it so."),
)


def misfit(data: Any, schema: Any) -> str:
    """Names the first field that does not fit, and the mend."""
    try:
        msgspec.convert(data, schema)
        return ""
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `")
    name = place.partition("$")[2].removesuffix("`").removeprefix(".").replace("[...]", ".*") or "it"
    if place.startswith("key"):
        name = f"a key of {name}"
    if types := re.fullmatch(r"Expected `(.*)`, got `(.*)`", problem):
        wanted = " or ".join(_TYPES.get(kind, kind) for kind in types[1].split(" | "))
        return f"{name} is {_TYPES.get(types[2], types[2])}. Make it {wanted}."
    for pattern, words in _WORDS:
        if found := re.fullmatch(pattern, problem, re.DOTALL):
            return f"{name} {found.expand(words)}"
    return f"{name} {problem}"
