"""Finding the texts that share most words with another, in a time that does not grow with their number."""

import math
from collections.abc import Mapping
from typing import Generic, TypeVar

from skillgate.skills.words import stems

Item = TypeVar("Item")

# Stems are looked up rarest first, until this many texts have been met. Common ones say little anyway.
_MOST_VISITS = 400


class Nearness(Generic[Item]):
    def __init__(self, texts: Mapping[Item, str]) -> None:
        self.items = list(texts)
        self._lengths = []
        self._holders: dict[str, list[int]] = {}
        for index, text in enumerate(texts.values()):
            held = stems(text)
            self._lengths.append(math.sqrt(len(held)))
            for stem in held:
                self._holders.setdefault(stem, []).append(index)

    def nearest(self, wanted: Mapping[str, float]) -> list[Item]:
        """Those that hold a wanted stem, the nearest first. Rare stems count for more, and long texts for less."""
        rarest_first = sorted((len(self._holders[stem]), stem) for stem in wanted.keys() & self._holders.keys())
        scores: dict[int, float] = {}
        visits = 0
        for count, stem in rarest_first:
            if visits >= _MOST_VISITS:
                break
            visits += count
            weight = wanted[stem] * math.log(1 + len(self.items) / count)
            for index in self._holders[stem][:_MOST_VISITS]:
                scores[index] = scores.get(index, 0) + weight
        ranked = sorted((-score / self._lengths[index], index) for index, score in scores.items())
        return [self.items[index] for _, index in ranked]
