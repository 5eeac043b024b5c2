"""A quick way to read the usual eval set: a list of queries, each with true or false.

Its rows are those that `structure.py` would find. It works a column at a time, as `lint` reads thousands of cases.
"""

from functools import lru_cache
from itertools import repeat
from typing import Any

from skillgate.evals import keys
from skillgate.evals.cases import Case, Row, as_query
from skillgate.evals.prompts import NO_WORKSPACE
from skillgate.skills.faults import Unreadable


def plain_rows(data: Any) -> list[Row]:
    """Empty unless `data` is such a list."""
    if not isinstance(data, list) or set(map(type, data)) != {dict}:
        return []
    columns = _columns(frozenset().union(*data))
    if columns is None:
        return []
    query_key, label_key = columns
    queries = [item.get(query_key) for item in data]
    labels = [item.get(label_key) for item in data]
    if set(map(type, labels)) != {bool} or not _are_clean(queries):
        return []
    return _rows(queries, labels)


@lru_cache(maxsize=256)
def _columns(all_keys: frozenset[str]) -> tuple[str, str] | None:
    """The keys of the query and the label. None if another key has a meaning, or one has two spellings."""
    try:
        layout = keys.layout(tuple(all_keys))
    except Unreadable:
        return None
    # `should_trigger` also names a list of positives.
    roles = layout.roles.keys() - {"positives"}
    if roles != {"query", "label"} or len(layout.skill_lists) > 1:
        return None
    return layout.roles["query"], layout.roles["label"]


def _are_clean(queries: list[Any]) -> bool:
    """Whether `as_query` would leave each as it is."""
    if set(map(type, queries)) != {str} or not all(queries):
        return False
    together = "".join(queries)
    return as_query(together) == together and queries == list(map(str.strip, queries))


def _rows(queries: list[str], labels: list[bool]) -> list[Row]:
    """Made without the classes' own constructors, which take twice as long, and show in the time of `lint`."""
    cases = map(tuple.__new__, repeat(Case), zip(queries, labels, repeat(()), repeat(NO_WORKSPACE), repeat(False)))
    return list(map(tuple.__new__, repeat(Row), zip(cases, repeat(None), repeat(False))))
