"""A quick way to read the usual eval set: a list of one-line queries, each with true or false.

Its rows are those that `structure.py` would find. It works a column at a time, as `lint` reads thousands of cases.
"""

from functools import lru_cache
from itertools import repeat
from operator import itemgetter
from typing import Any

from skillgate.evals import keys
from skillgate.evals.cases import Case, Row
from skillgate.evals.prompts import NO_WORKSPACE


def plain_rows(data: Any) -> list[Row]:
    """Empty unless `data` is such a list."""
    if not isinstance(data, list) or set(map(type, data)) != {dict}:
        return []
    columns = set(map(_columns, set(map(tuple, data))))
    if len(columns) > 1:
        return []
    names = columns.pop()
    if names is None:
        return []
    query_key, label_key = names
    queries = list(map(itemgetter(query_key), data))
    labels = list(map(itemgetter(label_key), data))
    if set(map(type, labels)) != {bool} or not _are_clean(queries):
        return []
    return _rows(queries, labels)


@lru_cache(maxsize=256)
def _columns(item_keys: tuple[str, ...]) -> tuple[str, str] | None:
    """The keys of an item's query and label. None if another of its keys has a meaning."""
    layout = keys.layout(item_keys)
    # `should_trigger` also names a list of positives.
    roles = layout.roles.keys() - {"positives"}
    if roles != {"query", "label"} or len(layout.skill_lists) > 1:
        return None
    return layout.roles["query"], layout.roles["label"]


def _are_clean(queries: list[Any]) -> bool:
    """Whether `as_query` would leave each as it is."""
    if set(map(type, queries)) != {str} or not all(queries):
        return False
    return "".join(queries).isprintable() and queries == list(map(str.strip, queries))


def _rows(queries: list[str], labels: list[bool]) -> list[Row]:
    """Made without the classes' own constructors, which are slow enough to show in the time of `lint`."""
    cases = map(tuple.__new__, repeat(Case), zip(queries, labels, repeat(()), repeat(NO_WORKSPACE), repeat(False)))
    return list(map(tuple.__new__, repeat(Row), zip(cases, repeat(None), repeat(False))))
