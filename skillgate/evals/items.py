"""One item of an eval file, by what its keys mean."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from skillgate.evals import keys

# By role.
Item = dict[str, Any]

_NO_SKILL = ("none", "null")


def listed(value: Any) -> list[str]:
    values = value if isinstance(value, list) else str(value or "").replace(";", ",").split(",")
    return [text for item in values if isinstance(item, str) and (text := item.strip())]


def skill_names(value: Any) -> list[str]:
    return [name for name in listed(value) if name.lower() not in _NO_SKILL]


def skill_columns(data: Sequence[Any], is_skill_name: Callable[[str], bool]) -> set[str]:
    """The keys under which these items list skills. `expect` may as well hold the words of an answer."""
    names: dict[str, list[str]] = {}
    for original in data:
        if isinstance(original, dict):
            for key in keys.layout(tuple(original)).skill_lists:
                if keys.label(original[key]) is None:
                    names.setdefault(key, []).extend(skill_names(original[key]))
    columns = set()
    for key, found in names.items():
        are_names = all(re.fullmatch(r"[\w.:-]+", name) for name in found)
        if are_names and any(is_skill_name(name.rpartition(":")[2]) for name in found):
            columns.add(key)
    return columns


def item(original: Any, columns: Collection[str] = ()) -> Item:
    """Anything but a map is a bare query."""
    if not isinstance(original, dict):
        return {"query": original}
    layout = keys.layout(tuple(original))
    lists = {key: wanted for key, wanted in layout.skill_lists.items() if _lists_skills(original, key, columns)}
    found = {role: original[key] for role, key in layout.roles.items() if key not in lists}
    for key, is_wanted in lists.items():
        role = "expected skill" if is_wanted else "unexpected skill"
        found[role] = [*listed(found.get(role)), *listed(original[key])]
    for key, meaning in layout.labels.items():
        if "label" not in found and key not in lists:
            found |= _label(original[key], meaning)
    return found


def _lists_skills(original: dict[str, Any], key: str, columns: Collection[str]) -> bool:
    """An empty cell is a missing label. An empty list says that no skill is expected."""
    return key in columns and original[key] != "" and keys.label(original[key]) is None


def _label(value: Any, meaning: keys.Meaning) -> Item:
    if (label := keys.label(value)) is not None:
        return {"label": label == meaning.should_trigger}
    is_misspelt = meaning.is_certain and not isinstance(value, list | dict)
    return {"label": value} if is_misspelt else {}


def is_labelled(found: Item) -> bool:
    if "label" in found:
        return "query" in found or not isinstance(found["label"], list)
    names_skills = "expected skill" in found or "unexpected skill" in found
    return "query" in found and (names_skills or keys.label(found.get("loose label")) is not None)


def has_query(found: Item) -> bool:
    query = found.get("query")
    return isinstance(query, str) and bool(query.strip())
