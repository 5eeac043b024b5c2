"""Following a skill through a rename. Skills are looked up by what they share, so no pair is compared in vain."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.repo.snapshot import basename, parent

# A name, description or query that more skills than this share tells them apart no better than their order does.
_MOST_ALIKE = 20
# Of a body, the words that are compared, and the fewest phrases that can show it to be another's.
_BODY_WORDS = 400
_FEWEST_PHRASES = 4


class Marks(NamedTuple):
    """What a skill is known by, wherever it lies."""

    names: set[str]
    description: str
    # Its positive queries, or the phrases of its body.
    texts: set[str]
    # Skills that it was seen beside, so that it cannot have become one of them.
    beside: tuple[str, ...] = ()
    is_command: bool = False

    @property
    def signs(self) -> list[tuple[str, str]]:
        signs = [("name", name) for name in self.names] + [("text", text) for text in self.texts]
        if self.description:
            signs.append(("description", self.description))
        return signs


def marks_of(catalog: Catalog, folder: str) -> Marks:
    skill = catalog.skill(folder)
    positives = {case.prompt for case in catalog.eval_set(folder).cases if case.should_trigger}
    # A disk may ignore the case of letters, and a skill that changes only that is the same skill.
    names = {name.casefold() for name in skill.names}
    return Marks(names, skill.entry.description if skill.entry else "", positives, is_command=skill.is_command)


def renames(before: Catalog, after: Catalog) -> dict[str, str]:
    """Old folders by new ones."""
    gone = _without(before.listable, after.listable)
    added = _without(after.listable, before.listable)
    # A name that one folder on each side has pairs a moved skill with no file read.
    old_folders = _by_unique_name(gone)
    found = {folder: old_folders[name] for name, folder in _by_unique_name(added).items() if name in old_folders}
    gone = _without(gone, set(found.values()))
    added = _without(added, found)
    if not gone or not added:
        return found
    new_marks = {folder: marks_of(after, folder) for folder in added}
    old_marks = {folder: marks_of(before, folder) for folder in gone}
    found |= by_marks(new_marks, old_marks)

    gone = _without(gone, {*found.values(), *before.commands})
    added = _without(added, {*found, *after.commands})
    if not gone or not added:
        return found
    by_body = by_marks(_by_body(after, added, before.files), _by_body(before, gone, after.files))
    # Two that have different cases are two skills.
    return found | {new: old for new, old in by_body.items() if not new_marks[new].texts or not old_marks[old].texts}


def _by_body(catalog: Catalog, folders: Sequence[str], on_both_sides: Container[str]) -> dict[str, Marks]:
    """What a neighbour's body says too comes from a template, and tells nothing."""

    def phrases(folder: str) -> set[tuple[str, ...]]:
        words = re.findall(r"\w+", catalog.body(folder).casefold())[:_BODY_WORDS]
        return set(zip(words, words[1:], words[2:], strict=False))

    places = set(map(parent, folders))
    neighbours = (folder for folder in catalog.files if folder in on_both_sides and parent(folder) in places)
    common = set().union(*map(phrases, islice(neighbours, _MOST_ALIKE)))
    marks = {folder: Marks(set(), "", set(map(" ".join, phrases(folder) - common))) for folder in folders}
    return {folder: found for folder, found in marks.items() if len(found.texts) >= _FEWEST_PHRASES}


def _without(folders: Iterable[str], others: Container[str]) -> list[str]:
    return [folder for folder in folders if folder not in others]


def _by_unique_name(folders: Sequence[str]) -> dict[str, str]:
    """The skill at the root has no name to go by."""
    counts = Counter(map(basename, folders))
    return {basename(folder): folder for folder in folders if folder and counts[basename(folder)] == 1}


def by_marks(new: Mapping[str, Marks], old: Mapping[str, Marks]) -> dict[str, str]:
    """Old keys by new ones. Two are one skill if they share a name, most texts or the description."""
    found: dict[str, str] = {}
    while matches := _best_matches(new, old):
        found |= matches
        taken = set(matches.values())
        new = {key: marks for key, marks in new.items() if key not in matches}
        old = {key: marks for key, marks in old.items() if key not in taken}
    return found


def _best_matches(new: Mapping[str, Marks], old: Mapping[str, Marks]) -> dict[str, str]:
    """One round: of the pairs that share a sign, the likest first, and each skill once."""
    old_holders = _holders(old)
    pairs: set[tuple[str, str]] = set()
    for sign, keys in _holders(new).items():
        others = old_holders.get(sign, [])
        is_common = min(len(keys), len(others)) > _MOST_ALIKE
        pairs.update(zip(keys, others, strict=False) if is_common else product(keys, others))
    ranked = [(likeness, key, other) for key, other in pairs if (likeness := _likeness(new[key], old[other]))]

    found: dict[str, str] = {}
    taken = set()
    for _, key, other in sorted(ranked, reverse=True):
        if key not in found and other not in taken:
            found[key] = other
            taken.add(other)
    return found


def _holders(skills: Mapping[str, Marks]) -> dict[tuple[str, str], list[str]]:
    holders: dict[tuple[str, str], list[str]] = {}
    for key, marks in skills.items():
        for sign in marks.signs:
            holders.setdefault(sign, []).append(key)
    return holders


def _likeness(now: Marks, was: Marks) -> tuple[float, ...]:
    """Empty if they are not one skill."""
    fewer = min(len(now.texts), len(was.texts))
    shared = len(now.texts & was.texts) / max(fewer, 1)
    has_its_name = bool(now.names & was.names)
    has_its_description = bool(now.description) and now.description == was.description
    signs = (has_its_name, shared > 0.5, has_its_description)
    if now.is_command != was.is_command or not any(signs) or not now.names.isdisjoint(was.beside):
        return ()
    return (*signs, shared)
