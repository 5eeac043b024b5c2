"""Wording coverage: a hint for when nothing could be measured. It is no recall, and decides nothing."""

import math
import re
from collections.abc import Sequence

from skillgate.skills.skill import Entry
from skillgate.skills.words import stems


def drop(before: Entry, after: Entry, positives: Sequence[str]) -> float | None:
    """The share of the positives' wording that the entry no longer covers."""
    old = _score(before, positives)
    return 1 - _score(after, positives) / old if old else None


def _score(entry: Entry, positives: Sequence[str]) -> float:
    sentences = re.split(r"(?<=[.!?])\s+", f"{entry.description}. {entry.when_to_use}")
    text = " ".join(re.split(r"do not use|not for", sentence, flags=re.IGNORECASE)[0] for sentence in sentences)
    covered = stems(re.sub(rf"\b{re.escape(entry.name)}\b", " ", text))
    wanted = [found for query in positives if (found := stems(query))]
    return sum(math.sqrt(len(found & covered) / len(found)) for found in wanted)
