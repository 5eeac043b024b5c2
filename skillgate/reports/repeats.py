"""What repeats, given once with a count. That is for the formats that people read: the others keep every item."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from skillgate.reports.result import Note

if TYPE_CHECKING:
    from skillgate.lint.findings import Finding

# Fewer are as quickly read one by one.
FEWEST = 4
# All between the first quote and the last, as a user's text may hold quotes. Or a word, which may be a path.
_WORD = r'".*"|\.?\w+(?:[./-]+\w+)*'

T = TypeVar("T")


def grouped(items: Sequence[T], key: Callable[[T], Hashable | None]) -> list[list[T]]:
    """Each group stands where its first item stood. An item whose key is None stands alone."""
    keys = list(map(key, items)) if len(items) >= FEWEST else [None] * len(items)
    alike: dict[Hashable, list[T]] = {}
    for item, found in zip(items, keys, strict=True):
        alike.setdefault(found, []).append(item)
    groups = []
    for item, found in zip(items, keys, strict=True):
        if found is None or 0 < len(alike[found]) < FEWEST:
            groups.append([item])
        elif alike[found]:
            groups.append(alike[found])
            alike[found] = []
    return groups


def gist(text: str, names: Collection[str] = ()) -> tuple[str, ...]:
    """The words of a message, with a blank for each that is the user's: quotations, paths, counts and these names."""
    words = []
    for place, word in enumerate(re.findall(_WORD, text)):
        is_a_name = word in names or (not place and not word.istitle())
        if is_a_name or re.search(r'["/\d]', word):
            words.append("")
        else:
            # "1 case" is like "2 cases".
            words.append(word.removesuffix("s"))
    return tuple(words)


def of_findings(findings: "Sequence[Finding]") -> "list[tuple[Finding, list[str]]]":
    """The first of each kind, with the places of the others."""

    def kind(finding: "Finding") -> Hashable:
        return finding.rule, finding.severity, gist(finding.message, [*finding.path.split("/"), finding.subject])

    return [(first, [f"{other.path}:{other.line}" for other in others]) for first, *others in grouped(findings, kind)]


def of_notes(notes: Iterable[Note]) -> list[Note]:
    """The first of each kind, with the words in which each of the others differs."""
    distinct = list(dict.fromkeys(notes))
    folded = []
    for first, *others in grouped(distinct, lambda note: (gist(note.text), note.command)):
        shared = set(re.findall(_WORD, first.text))
        differing = [[word for word in re.findall(_WORD, note.text) if word not in shared] for note in others]
        folded.append(first._replace(others=list(map(" ".join, differing))))
    return folded
