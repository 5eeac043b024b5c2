"""A guess at what the unknown keys of an eval file mean, for the `eval-keys` line that a message proposes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from skillgate.evals import items, keys
from skillgate.evals.items import ItemReader
from skillgate.skills.nested import as_list

# Of a file's lists and maps. Its first cases show its keys.
_MOST_SEARCHED = 500


def guess(data: Any, reader: ItemReader) -> dict[str, list[str]]:
    """Guesses spellings by role, and adds those that the settings have. Empty if no key suggests a role."""
    maps = list(_maps(data))
    added = _of_two_lists(maps, reader) or _of_items(maps, reader)
    if not added:
        return {}
    given = reader.keys.given
    return {role: [*given.get(role, ()), *added.get(role, ())] for role in {**given, **added}}


def setting(spellings: Mapping[str, Sequence[str]]) -> str:
    roles = ", ".join(f"{role} = {json.dumps(found, ensure_ascii=False)}" for role, found in spellings.items())
    return f"eval-keys = {{{roles}}}"


def may_be_header(row: Sequence[str]) -> bool:
    """Guesses whether a row is the header, in a table in which no known key marks one."""
    names = list(filter(None, row))
    has_a_label = any(keys.label(name) is not None and not keys.KNOWN.plays(name, "label") for name in names)
    return len(names) > 1 and not has_a_label and all(len(name.split()) <= 3 for name in names)


def _maps(data: Any) -> Iterator[dict[str, Any]]:
    """Finds the maps in it, the outer ones first."""
    values = [data]
    for value in values:
        value = items.flat(value)
        if isinstance(value, dict):
            yield value
            value = list(value.values())
        if isinstance(value, list) and len(values) < _MOST_SEARCHED:
            values += [inner for inner in value if isinstance(inner, list | dict)][:_MOST_SEARCHED]


def _of_two_lists(maps: Sequence[dict[str, Any]], reader: ItemReader) -> dict[str, list[str]]:
    """Takes two lists of sentences in one map for the positives, which mostly come first, and the negatives."""
    for written in maps:
        lists = [key for key in written if any(map(items.is_sentence, as_list(written[key])))]
        lists = [key for key in lists if not keys.is_remark(key)]
        if len(lists) == 2 and not any(map(reader.is_skill_name, lists)) and "query" not in reader.one(written):
            positives, negatives = sorted(lists, key=keys.is_negating)
            return {"positives": [positives], "negatives": [negatives]}
    return {}


def _of_items(maps: Sequence[dict[str, Any]], reader: ItemReader) -> dict[str, list[str]]:
    """Guesses each unknown key's role from its values in all the items: labels, skills' names, or the longest texts."""
    # The map around the cases has a title and a skill, which are no query and no label.
    inner = [
        (written, item)
        for written, item in zip(maps, reader.of_list(maps), strict=True)
        if not any(dict in map(type, as_list(value)) for value in written.values())
    ]
    columns: dict[str, list[Any]] = {}
    for written, _ in inner:
        for key, value in written.items():
            if not reader.keys.plays(key, "query", "label", "required", "files", *keys.SKILL_ROLES):
                columns.setdefault(key, []).append(value)

    added: dict[str, list[str]] = {}
    texts = []
    has_labels = any("label" in item or items.is_labelled_by_skills(item) for _, item in inner)
    checks_answers = any("expected output" in item for _, item in inner)
    for key, values in columns.items():
        labels = {keys.label(value) for value in values if value not in (None, "")}
        if keys.is_remark(key) and not any(map(items.is_sentence, values)):
            continue
        if labels and None not in labels:
            if not has_labels and (len(labels) == 2 or not checks_answers):
                added.setdefault("label", [key])
        elif reader.are_skills([name for value in values for name in reader.skill_names(value)]):
            is_banned = keys.is_negating(key) or "expect" in added
            if is_banned or not (has_labels or checks_answers):
                added.setdefault("forbid" if is_banned else "expect", []).append(key)
        elif all(isinstance(value, str) for value in values):
            texts.append((not keys.is_remark(key), sum(map(len, values)), key))
    if texts and not any("query" in item for _, item in inner):
        added = {"query": [max(texts)[-1]], **added}
    return added
