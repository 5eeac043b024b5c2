"""Which siblings are staged with a skill, and which of their queries are tried on it."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from skillgate.measure.measurement import Question
from skillgate.skills.skill import LISTING_BUDGET, Entry
from skillgate.skills.words import stems

PROBES = 6


def _nearness(texts: Sequence[str], wanted: Mapping[str, float]) -> list[float]:
    """The weight of the wanted stems in each text. Rare stems count for more, and long texts for less."""
    held = [stems(text) for text in texts]
    spread = Counter(stem for found in held for stem in found if stem in wanted)
    weights = {stem: wanted[stem] * math.log(1 + len(texts) / count) for stem, count in spread.items()}
    return [math.fsum(weights[s] for s in found if s in weights) / math.sqrt(len(found) or 1) for found in held]


def nearest_queries(entry: Entry, before: Entry | None, positives: Mapping[str, Sequence[str]]) -> list[Question]:
    """The siblings' positive queries that are most at risk. Words that the edit brought in count triple."""
    old = stems(before.text) if before else frozenset()
    wanted = {stem: 1.0 if stem in old else 3.0 for stem in stems(f"{entry.name} {entry.text}")}
    offered = [(turn, Question(query, owner)) for owner in positives for turn, query in enumerate(positives[owner])]
    scores = _nearness([question.query for _, question in offered], wanted)
    # Among equals, every sibling's first case comes before any sibling's second.
    ranked = sorted(zip(scores, offered, strict=True), key=lambda pair: (-pair[0], pair[1]))
    return [question for _, (_, question) in ranked[:PROBES]]


def fit(entries: Iterable[Entry]) -> bool:
    return sum(len(entry.line) + 1 for entry in entries) <= LISTING_BUDGET


def staged(siblings: Sequence[Entry], queries: Iterable[str], *, first: Collection[str] = ()) -> tuple[Entry, ...]:
    """All of them where they fit a real listing; else `first`, then those nearest to the queries."""
    if fit(siblings):
        return tuple(sorted(siblings))
    wanted = Counter(stem for query in queries for stem in stems(query))
    scores = _nearness([f"{entry.name} {entry.text}" for entry in siblings], wanted)
    kept, left = [], LISTING_BUDGET
    for _, entry in sorted(zip(scores, siblings, strict=True), key=lambda p: (p[1].name not in first, -p[0], p[1])):
        left -= len(entry.line) + 1
        if left < 0 and entry.name not in first:
            break
        kept.append(entry)
    return tuple(sorted(kept))
