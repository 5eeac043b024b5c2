"""Finding the texts that share most words with another, in a time that does not grow with their number."""

import math
from collections.abc import Mapping
from typing import Generic, TypeVar

from skillgate.skills.words import stems

Item = TypeVar("Item")

# Stems are looked up rarest first, until this many texts have been met. Common ones say little anyway.
_MOST_VISITS = 150


class Nearness(Generic[Item]):
    def __init__(self, texts: Mapping[Item, str]) -> None:
        self.items = list(texts)
        self._lengths = []
        holders: dict[str, list[int]] = {}
        for index, text in enumerate(texts.values()):
            its_stems = stems(text)
            self._lengths.append(math.sqrt(len(its_stems)))
            for stem in its_stems:
                holders.setdefault(stem, []).append(index)
        self._rarest_first = sorted(holders.items(), key=lambda item: (len(item[1]), item[0]))
        self._ranks = {stem: rank for rank, (stem, _) in enumerate(self._rarest_first)}

    def nearest(self, wanted: Mapping[str, float]) -> list[Item]:
        """Those that hold a wanted stem, the nearest first. Rare stems count for more, and long texts for less."""
        scores: dict[int, float] = {}
        visits = 0
        for rank in sorted([self._ranks[stem] for stem in wanted if stem in self._ranks]):
            if visits >= _MOST_VISITS:
                break
            stem, holders = self._rarest_first[rank]
            visits += len(holders)
            weight = wanted[stem] * math.log(1 + len(self.items) / len(holders))
            for index in holders[:_MOST_VISITS]:
                scores[index] = scores.get(index, 0) + weight / self._lengths[index]
        return [self.items[index] for index in sorted(scores, key=scores.__getitem__, reverse=True)]
